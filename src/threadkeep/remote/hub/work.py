"""Reading the work that the hub has and this machine lacks, within one scope."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar, cast
from urllib.parse import quote

import msgspec

from threadkeep.archive import catalog
from threadkeep.base.errors import NotFound, Unreachable
from threadkeep.base.model import (
    Json,
    Message,
    Results,
    Session,
    SessionKey,
    count_text,
    exact_name,
    to_milliseconds,
)
from threadkeep.fs.encoding import well_formed
from threadkeep.remote import wire
from threadkeep.remote.hub.client import Down, Parameter
from threadkeep.remote.hub.corpus import HubCorpus, record
from threadkeep.remote.hub.screen import Screen
from threadkeep.remote.work_wire import DAY, EDIT, FIX, USAGE, FoundWork, WorkOfSession, WorkRecord
from threadkeep.search.filters import Filters
from threadkeep.search.request import Query
from threadkeep.search.selection import ALL_TIME
from threadkeep.tuples import NamedTuple
from threadkeep.work.precedents import signatures_in
from threadkeep.work.results import Attribution, Fix, FixStep, Mending
from threadkeep.work.shared import SharedEdit, SharedFix, SharedRecord
from threadkeep.work.symptoms import plain

_Body = TypeVar("_Body")
_LIMITS = {EDIT: 3000, FIX: 300, DAY: 50_000, USAGE: 100_000}
_LONGEST_NAMES = 4000  # A proxy may take no longer address.
_MOST_SIGNATURES = 12
_QUEUED = "Your other machines' work is left out until the hub has heard of your last `forget`."
_INNER: tuple[Any, ...] = (Attribution, Fix, FixStep, Mending, Message)


class HeldWork(NamedTuple):
    """A record with its session. It `is_chosen` by the filters, times aside."""

    session: Session
    is_chosen: bool
    record: WorkRecord


class HubWork:
    """Each method gives what the filters leave out too, marked, as it may still have written a line."""

    def __init__(self, screen: Screen, filters: Filters, own_only: bool = False) -> None:
        self._screen, self._link = screen, screen.link
        self._query = Query(filters=filters._replace(since=None, until=None, role=()), own_only=own_only)
        self.warnings: list[str] = []

    def edits(self, project: str, paths: Iterable[str]) -> Results[SharedRecord]:
        """Those of some files in the project with a key, by their paths from its top."""
        if not self._link.has_project(project):
            return Results()
        found = self._found(EDIT, [{"project": project, "name": names} for names in self._runs(paths)])
        return self._shared(found, SharedEdit)

    def fixes(self, output: str, exactly: bool = True) -> Results[SharedRecord]:
        """Those of an output's errors. Unless asked for `exactly`, a part of the first is enough."""
        # In a signature's lower-case words, a secret would no longer be known as one.
        signatures = signatures_in(self._link.replica.masker.mask(well_formed(plain(output))))
        found = self._found(FIX, [{"name": names} for names in self._runs(signatures[:_MOST_SIGNATURES])])
        if signatures and not (found or exactly):
            found = self._found(FIX, [{"like": names[0]} for names in self._runs(signatures[:1])])
        return self._shared(found, SharedFix)

    def in_period(
        self, kind: str, body: type[_Body], since: int, until: int, *inner: type
    ) -> Results[tuple[Session, int, _Body]]:
        """The chosen records of a kind, in order, each with its session and time. `body` holds `inner`."""
        found = self._found(
            kind, [{"since": max(since, 0), "until": None if until == ALL_TIME[1] else max(until, 0)}]
        )
        found.sort(key=lambda one: (one.session.started, one.record.time, one.record.name))
        read = self._read([one for one in found if one.is_chosen], body, *inner)
        return Results(
            ((self._filed(one.session), one.record.time, body) for one, body in read), self.warnings
        )

    def _filed(self, session: Session) -> Session:
        """A repository that has no folder here is one project, whichever folders its members have it in."""
        place = catalog.place_of(session)._replace(project=session.repository or session.project)
        return session._replace(project=self._screen.rehomed(place).project)

    def _shared(
        self, found: list[HeldWork], kind: type[SharedEdit] | type[SharedFix]
    ) -> Results[SharedRecord]:
        read: list[tuple[HeldWork, Any]] = self._read(found, kind, *_INNER)
        records = [
            SharedRecord(one.session, one.is_chosen, one.record.name, one.record.time, body)
            for one, body in read
        ]
        return Results(records, self.warnings)

    def _runs(self, names: Iterable[str]) -> Iterator[tuple[str, ...]]:
        """The names, masked, in runs that each fit an address."""
        run, length, masker = list[str](), 0, self._link.replica.masker
        for name in dict.fromkeys(masker.mask(well_formed(name)) for name in names):
            if (size := len(quote(name)) + len("&name=")) > _LONGEST_NAMES:
                continue
            if length + size > _LONGEST_NAMES:
                yield tuple(run)
                run, length = [], 0
            run.append(name)
            length += size
        if run:
            yield tuple(run)

    def _found(self, kind: str, requests: Sequence[dict[str, Parameter]]) -> list[HeldWork]:
        replies = [self._get(kind, values) for values in requests]
        if kind != FIX and any(reply.is_cut for reply in replies):
            self.warnings.append("The hub gave only its latest work; ask about a shorter period or one file.")
        # The count covers all that the user may see, which is more than an agent may.
        if self._screen.scope.sees_everything and (
            lacking := max((one.lacking for one in replies), default=0)
        ):
            self.warnings.append(
                f"The hub lacks the work of {count_text(lacking, 'shared session')}."
                " It comes with their machines' next push, from a release after 0.1.0."
            )
        news = [one for reply in replies for each in reply.sessions for one in self._news(each)]
        # Two people may have pushed one session, if one pulled it from the other.
        holders = {_identity(session): session.author for session, _ in news}
        chosen = self._chosen() if news else None
        return [
            HeldWork(session, chosen is None or exact_name(session) in chosen, one)
            for session, one in news
            if holders[_identity(session)] == session.author
        ]

    def _get(self, kind: str, values: dict[str, Parameter]) -> FoundWork:
        client, conversations = self._link.client, self._screen.conversations
        try:
            return client.get(
                "work", FoundWork, kind=kind, limit=_LIMITS[kind], conversations=conversations, **values
            )
        except (NotFound, Unreachable) as error:
            if isinstance(error, Down) or client.get("me", wire.Me).takes_work:
                raise
            raise Unreachable("The hub is too old to hold work", "Ask its operator to upgrade it") from None

    def _news(self, found: WorkOfSession) -> list[tuple[Session, WorkRecord]]:
        """The records that the scope admits, less those that this machine has the transcript of."""
        screen = self._screen
        if not (session := screen.session(record(Session, found.session))):
            return []
        # Any record may tell of a sub-agent, and one may have run in a folder that is sealed here.
        if not all(screen.admits(catalog.place_of(record(Session, one))) for one in found.subagents):
            return []
        key, known = SessionKey(session.client, session.id), -1
        with self._link.replica.archive.reading() as db:
            twin = catalog.entry(db, catalog.row_of(db, key) or 0)
        if twin and (session.author == self._link.user or twin.session.started == session.started):
            if twin.session.updated >= session.updated:
                return []
            known = to_milliseconds(twin.session.updated)
        if screen.may_quote_forgotten(session):
            self.warnings += [] if _QUEUED in self.warnings else [_QUEUED]
            return []
        return [(session, one) for one in found.records if one.began > known]

    def _chosen(self) -> set[str] | None:
        if self._query.filters == Filters() and not self._query.own_only:
            return None
        listed = HubCorpus(self._screen).sessions(self._query)
        self.warnings += listed.warnings
        return set(map(exact_name, listed))

    def _read(self, found: list[HeldWork], kind: type[_Body], *inner: type) -> list[tuple[HeldWork, _Body]]:
        """A hub does not look into a body, so one that cannot be read costs only itself."""
        read, tuples = [], {one.__name__: one for one in (kind, *inner)}

        shape = wire.json_type(cast(Any, kind))

        def rebuilt(value: Json) -> Json:
            if isinstance(value, msgspec.Struct):
                return tuples[type(value).__name__](*map(rebuilt, msgspec.structs.astuple(value)))
            if isinstance(value, list | tuple):
                return type(value)(map(rebuilt, value))
            return self._screen.text(value) if isinstance(value, str) else value

        for one in found:
            with suppress(ValueError):
                if one.record.time < wire.LAST_TIME:
                    read.append((one, rebuilt(msgspec.convert(one.record.body, shape))))
        if len(read) < len(found):
            self.warnings.append("Some work on the hub cannot be read. Upgrade threadkeep.")
        return read


def _identity(session: Session) -> tuple[str, str, int]:
    return session.client, session.id, to_milliseconds(session.started)
