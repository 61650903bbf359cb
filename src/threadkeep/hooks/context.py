"""The hooks that speak to the model: a reminder at the start, and a brief after compaction."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from threadkeep.archive import patterns
from threadkeep.archive.database import Archive, Connection
from threadkeep.base.settings import Settings
from threadkeep.hooks.event import Event

_TIMEOUT_SECONDS = 0.5
# The agents move what is longer than about 10 KB out of the model's sight.
_BRIEF_TOKENS = 1500


def start(settings: Settings, event: Event) -> str | None:
    if event.source == "compact":
        return brief(settings, event)
    # A session that is resumed or forked has had its reminder, and a sub-agent has its task.
    if not settings.reminder or event.parent or event.source in ("resume", "fork"):
        return None
    from threadkeep.hooks.reminder import reminder

    with _reading(settings) as db:
        return reminder(db, settings, patterns.masker(db, settings), event)


def prompt(settings: Settings, event: Event) -> str | None:
    """The brief, if the transcript shows a compaction that the agent did not announce."""
    from threadkeep.hooks import snapshots

    if not (snapshot := snapshots.unbriefed(settings.store, event)):
        return None
    text = brief(settings, event)
    snapshots.mark_briefed(settings.store, event, snapshot)
    return text


def brief(settings: Settings, event: Event) -> str | None:
    """It takes no lock, and reads what is not synced from the transcript."""
    from threadkeep.continuity.handoff.make import make_brief
    from threadkeep.continuity.handoff.steps import unsynced_steps

    with _reading(settings) as db:
        masker = patterns.masker(db, settings)
        path = event.transcript
        unsynced = unsynced_steps(db, settings, masker, event.session, path) if path else ()
        return make_brief(db, masker, event.session, None, _BRIEF_TOKENS, unsynced)


@contextmanager
def _reading(settings: Settings) -> Iterator[Connection]:
    """`Service` would wait a minute for a locked database."""
    with closing(Archive(settings.store, _TIMEOUT_SECONDS)) as archive, archive.reading() as db:
        yield db
