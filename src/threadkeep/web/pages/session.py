"""The transcript reader, and the ways out of it: handoff, export and restore."""

import re

from starlette.responses import PlainTextResponse, Response

from threadkeep.base.model import NOTE_PREFIX
from threadkeep.continuity.handoff.brief import DEFAULT_TOKENS
from threadkeep.web.steps import steps
from threadkeep.web.templating import name_of
from threadkeep.web.visit import Reading, Visit, go_to, route

_PAGE = 60
_SUFFIXES = {"markdown": "md"}


def _read(visit: Reading) -> Response:
    """`ref` is a session's name, or a message's ref, which opens the messages around it."""
    ref, warnings = visit.required("ref"), visit.catch_up()
    if ref.startswith(NOTE_PREFIX):
        return go_to("/note", ref=ref.removeprefix(NOTE_PREFIX))
    limit = min(visit.count("limit", _PAGE), _PAGE)
    transcript = visit.memory.show(ref, context=_PAGE // 2, offset=visit.count("offset", 0), limit=limit)
    session, offset = transcript.session, min(transcript.offset, transcript.session.messages)
    if ref != name_of(session) and all(message.ref != ref for message in transcript.messages):
        # A message that has grown since its link was made has another ref now.
        ref = next((message.ref for message in visit.memory.show(ref, context=0, limit=0).messages), ref)
    return visit.page(
        "session",
        transcript=transcript,
        session=session,
        steps=list(steps(transcript.messages, ref)),
        offset=offset,
        earlier=max(offset - _PAGE, 0),
        later=offset + len(transcript.messages),
        last=max(session.messages - _PAGE, 0),
        warnings=[*warnings, *transcript.warnings],
    )


def _whole_message(visit: Reading) -> Response:
    found = visit.memory.show(ref := visit.required("ref"), context=0, limit=0)
    return PlainTextResponse(found.messages[0].text) if found.messages else go_to("/session", ref=ref)


def _handoff(visit: Reading) -> Response:
    session, tokens = (
        visit.memory.show(visit.required("ref"), limit=0).session,
        visit.count("tokens", DEFAULT_TOKENS),
    )
    brief = visit.memory.handoff(name_of(session), tokens=tokens)
    return visit.page("handoff", session=session, brief=brief, tokens=tokens)


def _export(visit: Reading) -> Response:
    ref, format = visit.required("ref"), visit.text("format") or "markdown"
    text, session = visit.memory.export(ref, format), visit.memory.show(ref, limit=0).session
    stem = re.sub(r"[^A-Za-z0-9]+", "-", name_of(session))[:100]
    saved_as = f'attachment; filename="{stem}.{_SUFFIXES.get(format, format)}"'
    return Response(
        text.encode(errors="replace"),
        headers={"Content-Disposition": saved_as},
        media_type="application/octet-stream",
    )


def _restore(visit: Visit) -> Response:
    files = visit.memory.restore(ref := visit.required("ref"))
    found = visit.memory.show(ref, limit=0)
    return visit.page("restored", session=found.session, resume=found.resume, files=files)


READING_ROUTES = [
    route("/session", _read),
    route("/session/message", _whole_message),
    route("/session/handoff", _handoff),
    route("/session/export", _export),
]
ROUTES = [*READING_ROUTES, route("/session/restore", _restore, "POST")]
