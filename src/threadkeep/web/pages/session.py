"""The transcript reader, and the ways out of it: handoff, export and restore."""

import re
from contextlib import suppress

from starlette.responses import PlainTextResponse, Response

from threadkeep.api.maintenance import restore
from threadkeep.archive.messages import is_ref
from threadkeep.base.errors import AmbiguousName, NotFound
from threadkeep.base.model import NOTE_PREFIX, Session, exact_name
from threadkeep.continuity.export.documents import document
from threadkeep.continuity.handoff.brief import DEFAULT_TOKENS
from threadkeep.web.message_groups import REACH, grouped
from threadkeep.web.request import LocalRequest, WebRequest, go_to, route

_PAGE = 60
_SUFFIXES = {"markdown": "md"}


def _read(request: WebRequest) -> Response:
    """Show the session that `ref` names, or the messages around the one that it is the ref of."""
    ref, warnings = request.required("ref"), request.catch_up()
    if ref.startswith(NOTE_PREFIX):
        return go_to("/note", ref=ref.removeprefix(NOTE_PREFIX))
    offset, limit = request.count("offset", 0), min(request.count("limit", _PAGE), _PAGE)
    # More is read than is shown, since a call and its output may lie on either side of a page's edge.
    lead = min(offset, REACH)
    transcript = request.corpus.read(
        request.located(ref), _PAGE // 2 + REACH, offset - lead, lead + limit + REACH
    )
    session, refs = transcript.session, [message.ref for message in transcript.messages]
    if is_ref(ref) and ref not in refs:
        # A message that has grown since its link was made has another ref now.
        ref = next((message.ref for message in request.corpus.read(ref, context=0, limit=0).messages), ref)
    if ref in refs:
        lead = max(refs.index(ref) - _PAGE // 2, 0)
        limit = refs.index(ref) + _PAGE // 2 + 1 - lead
    page, query = range(len(refs))[lead : lead + limit], request.text("q") or ""
    details = request.details.calls(session, list(filter(is_ref, refs)))
    offset = min(transcript.offset + lead, session.messages)
    return request.page(
        "session",
        transcript=transcript,
        session=session,
        steps=list(grouped(transcript.messages, page, details, ref, query)),
        target=ref,
        query=query,
        parent=_parent(request, session),
        spawning_call=session.relation == "subagent" and request.details.spawning_call(session),
        offset=offset,
        earlier=max(offset - _PAGE, 0),
        later=offset + len(page) if page else session.messages,
        last=max(session.messages - _PAGE, 0),
        warnings=[*warnings, *transcript.warnings],
    )


def _parent(request: WebRequest, session: Session) -> Session | None:
    """The session that a sub-agent works for, if it can be read. It may be another agent's."""
    if session.relation != "subagent" or not session.parent:
        return None
    author = f"@{session.author}/" if session.author else ""
    for name in (f"{session.client}:{session.parent}", session.parent):
        with suppress(AmbiguousName, NotFound):
            return request.corpus.read(author + name, limit=0).session
    return None


def _whole_message(request: WebRequest) -> Response:
    found = request.corpus.read(ref := request.required("ref"), context=0, limit=0)
    return PlainTextResponse(found.messages[0].text) if found.messages else go_to("/session", ref=ref)


def _handoff(request: WebRequest) -> Response:
    session = request.corpus.read(request.required("ref"), limit=0).session
    tokens = request.count("tokens", DEFAULT_TOKENS)
    brief = request.corpus.brief(exact_name(session), tokens=tokens)
    return request.page("handoff", session=session, brief=brief, tokens=tokens)


def _export(request: WebRequest) -> Response:
    ref, format = request.required("ref"), request.text("format") or "markdown"
    transcript = request.corpus.read(ref)
    text, session = document(transcript, format), transcript.session
    stem = re.sub(r"[^A-Za-z0-9]+", "-", f"{session.client}:{session.id}")[:100]
    saved_as = f'attachment; filename="{stem}.{_SUFFIXES.get(format, format)}"'
    return Response(
        text.encode(errors="replace"),
        headers={"Content-Disposition": saved_as},
        media_type="application/octet-stream",
    )


def _restore(request: LocalRequest) -> Response:
    files = restore(request.store, ref := request.required("ref"))
    request.catch_up(0)  # The resume command depends on where the files are now.
    found = request.corpus.read(ref, limit=0)
    return request.page("restored", session=found.session, resume=found.resume, files=files)


READING_ROUTES = [
    route("/session", _read),
    route("/session/message", _whole_message),
    route("/session/handoff", _handoff),
    route("/session/export", _export),
]
ROUTES = [*READING_ROUTES, route("/session/restore", _restore, "POST")]
