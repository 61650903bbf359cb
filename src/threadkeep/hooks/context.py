"""The hooks that speak to the model: a reminder at the start, a brief after compaction, and hints."""

import re
from collections.abc import Callable

from threadkeep.agents import AGENTS
from threadkeep.archive import patterns
from threadkeep.archive.database import Connection
from threadkeep.base.model import RECALL_MARK
from threadkeep.base.settings import Settings
from threadkeep.hooks import background
from threadkeep.hooks.event import Event
from threadkeep.hooks.reading import archive_of
from threadkeep.hooks.scoping import scope_of
from threadkeep.upkeep.doctor import hook_counts

# The agents move what is longer than about 10 KB out of the model's sight.
_BRIEF_TOKENS = 1500
_WRAPPED = rf"(?s)<(\w+)>\s*{re.escape(RECALL_MARK)}.*?</\1>"
_FEWEST_WORDS, _LONGEST_PROMPT = 3, 16_000


def start(settings: Settings, event: Event) -> str | None:
    if event.source == "compact":
        return brief(settings, event)
    # A session that is resumed or forked has had its reminder, and a sub-agent has its task.
    is_new = not (event.parent or event.source in ("resume", "fork"))
    try:
        return _counted("start", settings, lambda db: _reminder(db, settings, event)) if is_new else None
    finally:
        # An agent that was killed ran no `end` hook. Plugins name no transcript, and their server catches up.
        if event.transcript and not event.parent:
            background.catch_up(settings)


def prompt(settings: Settings, event: Event) -> str | None:
    """The brief, if the transcript shows a compaction that the agent did not announce. Otherwise a hint."""
    if AGENTS[event.session.client].host.last_summary:
        from threadkeep.hooks import snapshots

        if snapshot := snapshots.unbriefed(settings.store, event):
            text = brief(settings, event)
            snapshots.mark_briefed(settings.store, event, snapshot)
            return text
    asked = event.fields.get("prompt")
    # An agent may wrap what we said at the start into the first prompt. A pasted brief needs no hint.
    if not isinstance(asked, str) or RECALL_MARK in (asked := re.sub(_WRAPPED, "", asked[:_LONGEST_PROMPT])):
        return None
    from threadkeep.derive.titles import subject_of

    subject = subject_of(asked)
    # "Yes" and "run the tests again" are most prompts, and are not worth loading the index for.
    has_subject = len(re.findall(r"\w+", subject)) >= _FEWEST_WORDS or not subject.isascii()
    return _counted(
        "prompt",
        settings,
        lambda db: _prompt_hint(db, settings, event, asked, subject) if has_subject else None,
    )


def failure(settings: Settings, event: Event) -> str | None:
    """Some agents report every call, so one that did not fail loads nothing more."""
    if not (failed := AGENTS[event.session.client].host.failure(event.fields)):
        return None
    from threadkeep.hooks.failure import failure_hint
    from threadkeep.hooks.hints import hint

    return _counted(
        "failure", settings, lambda db: hint(db, settings, event, lambda asker: failure_hint(asker, *failed))
    )


def brief(settings: Settings, event: Event) -> str | None:
    return _counted("brief", settings, lambda db: _brief(db, settings, event))


def _prompt_hint(db: Connection, settings: Settings, event: Event, asked: str, subject: str) -> str | None:
    from threadkeep.hooks.hints import hint
    from threadkeep.hooks.prompt import prompt_hint

    return hint(db, settings, event, lambda asker: prompt_hint(asker, asked, subject))


def _reminder(db: Connection, settings: Settings, event: Event) -> str | None:
    from threadkeep.hooks.reminder import reminder

    return reminder(db, settings, patterns.masker(db, settings), event)


def _brief(db: Connection, settings: Settings, event: Event) -> str | None:
    """It takes no lock, and reads what is not synced from the transcript."""
    from threadkeep.continuity.handoff.make import make_brief
    from threadkeep.continuity.handoff.steps import unsynced_steps

    masker = patterns.masker(db, settings)
    path = event.transcript
    unsynced = unsynced_steps(db, settings, masker, event.session, path) if path else ()
    visible = scope_of(db, settings, event).rows(db)
    return make_brief(db, masker, event.session, visible, _BRIEF_TOKENS, unsynced)


def _counted(kind: str, settings: Settings, say: Callable[[Connection], str | None]) -> str | None:
    """What `say` says, if that kind is switched on."""
    if not hook_counts.is_on(settings, kind):
        return None
    with archive_of(settings.store).reading() as db:
        said = say(db)
    hook_counts.record(settings.store, kind, bool(said))
    return said
