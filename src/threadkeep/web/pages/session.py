"""The transcript reader, and the ways out of it: handoff, export and restore."""

import re

from starlette.responses import PlainTextResponse, Response

from threadkeep.api.maintenance import restore
from threadkeep.base.model import NOTE_PREFIX
from threadkeep.continuity.export.documents import document
from threadkeep.continuity.handoff.brief import DEFAULT_TOKENS
from threadkeep.web.message_groups import grouped
from threadkeep.web.request import LocalRequest, WebRequest, go_to, route
from threadkeep.web.templating import name_of

_PAGE = 60
_SUFFIXES = {"markdown": "md"}


def _read(request: WebRequest) -> Response:
    """Show the session that `ref` names, or the messages around the one that it is the ref of."""
    ref, warnings = request.required("ref"), request.catch_up()
    if ref.startswith(NOTE_PREFIX):
        return go_to("/note", ref=ref.removeprefix(NOTE_PREFIX))
    limit = min(request.count("limit", _PAGE), _PAGE)
    transcript = request.corpus.read(ref, context=_PAGE // 2, offset=request.count("offset", 0), limit=limit)
    session, offset = transcript.session, min(transcript.offset, transcript.session.messages)
    if ref != name_of(session) and all(message.ref != ref for message in transcript.messages):
        # A message that has grown since its link was made has another ref now.
        ref = next((message.ref for message in request.corpus.read(ref, context=0, limit=0).messages), ref)
    return request.page(
        "session",
        transcript=transcript,
        session=session,
        steps=list(grouped(transcript.messages, ref)),
        offset=offset,
        earlier=max(offset - _PAGE, 0),
        later=offset + len(transcript.messages),
        last=max(session.messages - _PAGE, 0),
        warnings=[*warnings, *transcript.warnings],
    )


def _whole_message(request: WebRequest) -> Response:
    found = request.corpus.read(ref := request.required("ref"), context=0, limit=0)
    return PlainTextResponse(found.messages[0].text) if found.messages else go_to("/session", ref=ref)


def _handoff(request: WebRequest) -> Response:
    session = request.corpus.read(request.required("ref"), limit=0).session
    tokens = request.count("tokens", DEFAULT_TOKENS)
    brief = request.corpus.brief(name_of(session), tokens=tokens)
    return request.page("handoff", session=session, brief=brief, tokens=tokens)


def _export(request: WebRequest) -> Response:
    ref, format = request.required("ref"), request.text("format") or "markdown"
    transcript = request.corpus.read(ref)
    text, session = document(transcript, format), transcript.session
    stem = re.sub(r"[^A-Za-z0-9]+", "-", name_of(session))[:100]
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
