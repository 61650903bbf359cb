"""The hooks that speak to the model: a reminder at the start, and a brief after compaction."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from threadkeep.archive.database import Archive
from threadkeep.config import Settings
from threadkeep.continuity import Continuity
from threadkeep.history import History
from threadkeep.hooks.event import Event
from threadkeep.search.index import Index
from threadkeep.sync.run import Syncer

_PATIENCE_SECONDS = 0.5
# The agents move what is longer than about 10 KB out of the model's sight.
_BRIEF_TOKENS = 1500


def start(settings: Settings, event: Event) -> str | None:
    if event.source == "compact":
        return brief(settings, event)
    # A session that is resumed or forked has had its reminder, and a sub-agent has its task.
    if not settings.reminder or event.parent or event.source in ("resume", "fork"):
        return None
    from threadkeep.hooks.reminder import reminder

    with _opened(settings) as (archive, syncer, _), archive.reading() as db:
        return reminder(db, settings, syncer.masker(db), event)


def prompt(settings: Settings, event: Event) -> str | None:
    """Gemini CLI announces no compaction, so its transcript is asked at each prompt."""
    from threadkeep.hooks import snapshots

    if not (snapshot := snapshots.unbriefed(settings.store, event)):
        return None
    text = brief(settings, event)
    snapshots.mark_briefed(settings.store, event, snapshot)
    return text


def brief(settings: Settings, event: Event) -> str | None:
    with _opened(settings) as (archive, syncer, index):
        continuity = Continuity(settings, archive, syncer, History(settings, archive, index, syncer))
        return continuity.live_brief(event.session, event.transcript, _BRIEF_TOKENS)


@contextmanager
def _opened(settings: Settings) -> Iterator[tuple[Archive, Syncer, Index]]:
    """`Service` would wait a minute for a locked database."""
    with closing(Archive(settings.store, _PATIENCE_SECONDS)) as archive:
        index = Index(settings.store)
        yield archive, Syncer(settings, archive, index, False), index
