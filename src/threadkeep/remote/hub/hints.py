"""What the hub can add to a hint. A hook waits only so long, and one that hears nothing stays silent."""

import os
import re
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime
from typing import TypeVar

from threadkeep.access.scope import ANY_CLIENT, Scope, place_on_disk
from threadkeep.archive import catalog, messages
from threadkeep.archive.database import Archive
from threadkeep.base.errors import ThreadkeepError
from threadkeep.base.model import Session, SessionKey, exact_name, to_datetime
from threadkeep.derive.titles import subject_of
from threadkeep.fs.encoding import well_formed
from threadkeep.remote.hub.client import Down
from threadkeep.remote.hub.future import Future
from threadkeep.remote.hub.link import Link
from threadkeep.remote.hub.screen import Screen
from threadkeep.remote.projects import key_of_folder
from threadkeep.remote.replica import Replica
from threadkeep.remote.work_wire import Prompt, Recollection
from threadkeep.search.english import is_english
from threadkeep.search.index import Index
from threadkeep.search.query import tokens
from threadkeep.sync.run import Syncer
from threadkeep.tuples import NamedTuple
from threadkeep.work.shared import SharedFix, SharedRecord, SharedWork

SILENCE = "hub-silent"  # In the store. Its time is when the hub last failed a hint.

_Answer = TypeVar("_Answer")
_LONGEST_SECONDS = 1.2  # A hook that waits much longer takes itself for stuck.
_REST_SECONDS = 60


class HubExchange(NamedTuple):
    """Earlier work on the hub. `ref` and `time` are its conclusion's."""

    session: Session
    ref: str
    time: datetime
    quotes: list[str]


def shared_fixes(scope: Scope, family: set[int], output: str) -> SharedWork | None:
    """What became of an output's errors on other machines. `family` has the rows of the asker's."""
    from threadkeep.remote.hub.work import HubWork
    from threadkeep.search.filters import Filters

    found = _ask(scope, family, lambda screen, project: HubWork(screen, Filters()).fixes(output))
    named = [one for one in found or () if _is_plain(one.session, *_refs(one))]
    return SharedWork(named) if named else None


def earlier_on_hub(
    scope: Scope, family: set[int], prompt: str, askers: list[SessionKey]
) -> HubExchange | None:
    """The exchange that a prompt takes up, if this machine lacks it."""

    def ask(screen: Screen, project: str) -> HubExchange | None:
        link = screen.link
        # The filler may be what marks a secret.
        subject = subject_of(link.replica.masker.mask(well_formed(prompt)))
        sent = Prompt(subject, project, is_english(tokens(prompt)), askers)
        found = link.client.send("POST", "earlier", sent, Recollection)
        if not found.sessions:
            return None
        from threadkeep.remote.hub.corpus import record  # Most prompts get no hint, and are spared it.

        quoted = [record(Session, fields) for fields in found.sessions]
        if any(not screen.session(one) or screen.may_quote_forgotten(one) for one in quoted):
            return None
        with link.replica.archive.reading() as db:
            if messages.by_ref(db, found.ref) or not _is_plain(quoted[0], found.ref):
                return None
        return HubExchange(
            quoted[0], found.ref, to_datetime(found.time), list(map(screen.text, found.quotes))
        )

    return _ask(scope, family, ask)


def _refs(record: SharedRecord) -> list[str]:
    mending = record.body.mending if isinstance(record.body, SharedFix) else None
    return [mending.ref] if mending else []


def _is_plain(session: Session, *refs: str) -> bool:
    """A hint gives these outside its quotes, so a teammate's machine must not put words into them."""
    return all(re.fullmatch(r"\S{0,200}", name) for name in (exact_name(session), *refs))


def _ask(scope: Scope, family: set[int], ask: Callable[[Screen, str], _Answer]) -> _Answer | None:
    settings = scope.settings
    timeout = min(settings.hub_hint_ms / 1000, _LONGEST_SECONDS)
    silence = os.path.join(settings.store, SILENCE)
    with suppress(OSError):
        if 0 <= time.time() - os.path.getmtime(silence) < _REST_SECONDS:
            return None
    try:
        return Future(_ask_if_held, scope, family, ask, 2 * timeout).result(timeout)
    except (TimeoutError, Down):
        with suppress(OSError):  # So that a hub that is away does not delay every prompt.
            os.close(os.open(silence, os.O_CREAT | os.O_WRONLY | os.O_NOFOLLOW, 0o600))
            os.utime(silence)
    except ThreadkeepError:
        pass  # `doctor` asks the hub too, and reports a token that it refuses.
    return None


def _ask_if_held(
    scope: Scope, family: set[int], ask: Callable[[Screen, str], _Answer], timeout: float
) -> _Answer | None:
    """Nobody asked for a hint, so nothing of a project is sent to a hub that does not have that."""
    settings = scope.settings
    with closing(Archive(settings.store, timeout)) as archive:
        replica = Replica(settings, archive, Syncer(settings, archive, Index(settings.store), False), True)
        link, project = Link.of(replica).waiting(timeout), key_of_folder(scope.folder or "/", settings)
        if _is_under_seal(link, scope, family) or not link.has_project(project):
            return None
        return ask(Screen(link, scope, delivers_queued=False), project)


def _is_under_seal(link: Link, scope: Scope, family: set[int]) -> bool:
    """Whether the asker is or has been in a sealed folder that was not chosen for pushing."""
    if not scope.settings.sealed_projects:
        return False
    with link.replica.archive.reading() as db:
        earlier = [entry.place for row in family if (entry := catalog.entry(db, row))]
    return any(
        scope.is_sealed(place) and not (scope.is_wholly_sealed(place) and link.choice.covers(place, True))
        for place in (place_on_disk(scope.projects, ANY_CLIENT, scope.folder or "/"), *earlier)
    )
