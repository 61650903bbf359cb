"""One run of a hook. Whatever goes wrong is recorded for `doctor`, and never raised."""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress

from threadkeep.access.scope import is_excluded
from threadkeep.agents import AGENTS
from threadkeep.archive.tombstones import table
from threadkeep.base.errors import BadRequest, StoreError, ThreadkeepError
from threadkeep.base.masking import Masker
from threadkeep.base.settings import Settings, load_settings
from threadkeep.hooks import background, context, reading, saving
from threadkeep.hooks.event import Event, parse_event, parse_input, real_caller
from threadkeep.hooks.mail import mail_notice
from threadkeep.hooks.watchdog import watched
from threadkeep.tuples import NamedTuple
from threadkeep.upkeep.doctor import hook_failures

EVENTS: dict[str, Callable[[Settings, Event], str | None]] = {
    "start": context.start,
    "prompt": context.prompt,
    "failure": context.failure,
    "end": background.end,
    "checkpoint": saving.checkpoint,
    "subagent": saving.note_subagent,
}

_HEARD = ("start", "prompt", "failure")  # A plugin passes on what these say.
_INPUT_SECONDS, _LOCK_SECONDS, _PEEK_SECONDS = 3.0, 1.5, 0.05


class HookOutput(NamedTuple):
    """For standard output and standard error."""

    reply: str
    complaint: str = ""


def run_hook(env: Mapping[str, str], client: str, name: str) -> HookOutput:
    """Handle the event on standard input."""
    # An agent that runs its hooks itself names their events. Our plugins take plain JSON.
    hook, events = f"{client}.{name}", AGENTS[client].host.events
    try:
        fields = parse_input(_read_input())
        if not (caller := real_caller(client, fields, env)):
            return HookOutput("")
        with watched(_LOCK_SECONDS, StoreError("The store is locked", "Close the program that holds it")):
            settings, event = load_settings(env), parse_event(caller, fields)
            said = None if _is_kept_out(settings, event) else _handle(name, settings, event)
    except (Exception, KeyboardInterrupt) as error:
        reason, is_recorded = report(env, hook, error)
        reply = "" if events else json.dumps({"ok": False, "error": reason})
        return HookOutput(reply, "" if is_recorded and not os.isatty(2) else reason)
    finally:
        reading.close()
    hook_failures.clear(settings.store, hook)
    if not events:
        return HookOutput(json.dumps({"ok": True, "context": said}))
    if not said:
        return HookOutput("")
    host = AGENTS[caller].host
    output = host.reply(event.fields.get("hook_event_name") or host.events.get(name, name), said)
    return HookOutput(output if isinstance(output, str) else json.dumps(output, ensure_ascii=False))


def report(env: Mapping[str, str], hook: str, error: BaseException) -> tuple[str, bool]:
    """Gives the reason, and whether `doctor` will find it."""
    if isinstance(error, ThreadkeepError):
        reason = str(error)
    elif isinstance(error, OSError):
        reason = f"Cannot use {error.filename or 'a file'}: {error.strerror}. Check that path and its disk."
    else:
        # Its text may quote the conversation.
        reason = f"Unexpected {type(error).__name__}. Upgrade threadkeep, or report it."
    # The settings may be what is wrong, so only the store's place is asked of them.
    places = {name: env[name] for name in ("HOME", "XDG_DATA_HOME", "THREADKEEP_HOME") if name in env}
    reason = Masker().mask(reason.encode(errors="replace").decode())
    with suppress(ThreadkeepError, OSError):
        store = load_settings(places | {"THREADKEEP_CONFIG": os.devnull}).store
        return reason, hook_failures.record(store, hook, reason)
    return reason, False


def _handle(name: str, settings: Settings, event: Event) -> str | None:
    said = EVENTS[name](settings, event)
    is_heard = name in (AGENTS[event.session.client].host.events or _HEARD)
    notice = mail_notice(settings, event) if is_heard else None
    return f"{said}\n\n{notice}" if said and notice else said or notice


def _read_input() -> bytes:
    pieces: list[bytes] = []
    try:
        with watched(
            _INPUT_SECONDS, BadRequest("The hook was given no input", "Give it JSON on standard input")
        ):
            while piece := os.read(0, 1 << 20):
                pieces.append(piece)
    except BadRequest:
        # A busy agent may have written all of it, and be late only in closing.
        if not pieces:
            raise
    return b"".join(pieces)


def _is_kept_out(settings: Settings, event: Event) -> bool:
    """Whether a session is excluded or forgotten, although its agent goes on with it."""
    if is_excluded(settings, event.session.client, event.cwd, event.transcript):
        return True
    forgotten = reading.peek(settings.store, _PEEK_SECONDS, table.load)
    return bool(forgotten and not forgotten.sessions.isdisjoint((event.session, event.parent)))
