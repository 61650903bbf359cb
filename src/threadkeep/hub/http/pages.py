"""The pages that only a hub has: signing in, projects and shared notes. The rest are the local server's."""

import re

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from threadkeep.base.model import HUB_NOTE_PREFIX, NOTE_PREFIX, to_datetime
from threadkeep.hub.http.guard import COOKIE, SIGN_IN
from threadkeep.hub.http.request import HubRequest
from threadkeep.hub.store import accounts
from threadkeep.hub.store.database import Database
from threadkeep.notes.front_matter import clean_text
from threadkeep.notes.likeness import Saved
from threadkeep.notes.note import parse_note
from threadkeep.remote import wire
from threadkeep.web import diffs, markup
from threadkeep.web.editing import Fields, NoteEditor, OpenNote, tags_in
from threadkeep.web.failures import Refused
from threadkeep.web.pages import search, session, timeline
from threadkeep.web.pages.note_editor import marks_of
from threadkeep.web.request import form_of, go_to, route

_NOTES = 50


async def _sign_in(request: Request) -> Response:
    """The token comes in a form, as an address would reach proxies' logs."""
    form, database = await form_of(request), request.app.state.hub.database
    cookie = await run_in_threadpool(_new_cookie, database, form.get("token", "").strip())
    onward = form.get("onward", "/")
    # A browser reads two leading slashes, of either kind, as another host.
    is_ours = re.match(r"/(?!sign-|mcp)[a-z?]", onward)
    response = RedirectResponse(onward if is_ours else "/", 303)
    is_secure = request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, cookie, accounts.SIGN_IN_DAYS * 86400, secure=is_secure, httponly=True)
    return response


def _new_cookie(database: Database, token: str) -> str:
    with database.as_operator() as db:
        if not (grant := accounts.grant_of_token(db, token)):
            raise Refused(401, "That token is wrong, expired or revoked", "Ask the hub's operator for one")
        return accounts.sign_in(db, grant)


def _sign_out(request: Request) -> Response:
    with request.app.state.hub.database.as_operator() as db:
        accounts.sign_out(db, request.cookies.get(COOKIE, ""))
    response = go_to("/")
    response.delete_cookie(COOKIE)
    return response


def _projects(request: HubRequest) -> Response:
    member = request.member
    return request.page(
        "hub/projects",
        projects=member.projects().projects,
        teams=member.me().teams if "manage" in member.grant.scopes else [],
    )


def _share(request: HubRequest) -> Response:
    is_shared = request.required("shared") == "yes"
    request.member.share(wire.Share(request.required("project"), request.required("team"), is_shared))
    return go_to("/projects")


def _notes(request: HubRequest) -> Response:
    offset = request.count("offset", 0)
    found = request.member.notes.latest(_NOTES + 1, offset)
    return request.page(
        "hub/notes",
        notes=[(held, held.note, to_datetime(held.time)) for held in found[:_NOTES]],
        older=len(found) > _NOTES and request.changed(offset=offset + _NOTES),
    )


def _note(request: HubRequest) -> Response:
    held = request.member.notes.read(_ref(request))
    history, later = [], held.data
    for earlier in request.member.notes.revisions(held):
        changes = diffs.between(earlier.data.decode(errors="replace"), later.decode(errors="replace"))
        history.append((earlier.editor, to_datetime(earlier.time), changes))
        later = earlier.data
    body = markup.prose(held.note.body, held.path, prefix=f"@{held.author}")
    return request.page(
        "hub/note",
        held=held,
        note=held.note,
        time=to_datetime(held.time),
        body=body,
        history=history,
        namesakes=request.member.notes.namesakes(held),
    )


def _mark(request: HubRequest) -> Response:
    held = request.member.notes.mark(_ref(request), request.text("version"), marks_of(request))
    return go_to("/note", ref=held.ref)


class _Editor(NoteEditor):
    """An existing note is edited as its whole file."""

    _request: HubRequest

    def _read(self) -> OpenNote:
        held = self._request.member.notes.read(_ref(self._request))
        text = clean_text(held.data)
        return OpenNote(held.ref, held.version, {"body": text}, {"project": held.project.key}, held.editor)

    def _add(self, form: Fields) -> Saved:
        project, tags = wire.Project.with_key(self._request.text("project") or ""), form.get("tags", "")
        return self._request.member.notes.add(form.get("body", ""), form.get("title"), tags_in(tags), project)

    def _write(self, note: OpenNote, fields: Fields) -> None:
        self._request.member.notes.write(note.ref, fields["body"], note.version)

    def _as_new(self, form: Fields) -> Fields:
        note = parse_note(form["ref"], form.get("body", "").encode(), 0, "")
        about = {"title": note.title, "tags": ", ".join(note.tags), "project": form.get("project", "")}
        return about | {"body": note.body}

    def _page(self, status: int, **context: object) -> Response:
        keys = sorted({held.key for held in self._request.member.projects().projects} - {""})
        return self._request.page("hub/editor", status, projects=keys, **context)


def _ref(request: HubRequest) -> str:
    """The reader leaves out `note:` when it sends a hit here."""
    ref = request.required("ref")
    return ref if ref.startswith(HUB_NOTE_PREFIX) else NOTE_PREFIX + ref


ROUTES = [
    *search.ROUTES,
    *session.READING_ROUTES,
    *timeline.ROUTES,
    Route(SIGN_IN, _sign_in, methods=["POST"]),
    Route(SIGN_IN, lambda _: go_to("/")),  # Which asks for a token, if need be.
    Route("/sign-out", _sign_out, methods=["POST"]),
    route("/projects", _projects),
    route("/projects/share", _share, "POST"),
    route("/notes", _notes),
    route("/note", _note),
    route("/note/edit", lambda request: _Editor(request).open()),
    route("/note/edit", lambda request: _Editor(request).save(), "POST"),
    route("/note/mark", _mark, "POST"),
]
