"""The hub as one token's holder has it. Every route, page and tool goes through here."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property

from threadkeep.base.model import HUB_NOTE_PREFIX, Brief, Hit, Results, Session, Transcript
from threadkeep.hub.errors import Forbidden, Unavailable
from threadkeep.hub.hub import Hub
from threadkeep.hub.notebook import SharedNotes
from threadkeep.hub.recollection import recollect
from threadkeep.hub.search import search
from threadkeep.hub.store import accounts, briefs, erasing, intake, selecting, sessions, spaces, work
from threadkeep.hub.store.accounts import Grant
from threadkeep.hub.store.database import Connection, one
from threadkeep.hub.store.forgetting import forget
from threadkeep.hub.store.outbox import Changes
from threadkeep.hub.store.tombstones import UserTombstones
from threadkeep.remote import wire, work_wire
from threadkeep.search.filters import Filters
from threadkeep.search.hits import note_transcript
from threadkeep.search.index import IndexDamaged
from threadkeep.search.query import Parsed
from threadkeep.search.request import Query
from threadkeep.search.sorting import sorted_hits
from threadkeep.tuples import NamedTuple
from threadkeep.web.failures import Refused

_MOST_HITS = 1000


class Reach(NamedTuple):
    """How a request narrows its token. `home` is the project of an agent that asks about only its own."""

    conversations: bool = True
    home: str | None = None


class HubMember:
    """A `Corpus`, and all else that a token allows. Each call is one transaction that knows who asks."""

    def __init__(self, hub: Hub, grant: Grant, reach: Reach | None = None) -> None:
        self.hub, self.grant, self._reach = hub, grant, reach or Reach()

    def within(self, reach: Reach) -> "HubMember":
        return HubMember(self.hub, self.grant, reach)

    def me(self) -> wire.Me:
        with self._transaction() as db:
            teams = accounts.teams_of(db, self.grant.person)
        batch_bytes = self.hub.settings.hub_request_limit_mb << 20
        return wire.Me(
            self.grant.name, teams, batch_bytes=batch_bytes, takes_repeated_filters=True, takes_work=True
        )

    def search(self, query: Query) -> Results[Hit]:
        return sorted_hits(self._best_hits, query)

    def sessions(self, query: Query) -> Results[Session]:
        with self.reading() as db:
            return selecting.listing(db, selecting.select(db, query.filters, self._reach.home))

    def read(
        self, name: str, context: int | None = None, offset: int = 0, limit: int | None = None
    ) -> Transcript:
        if name.startswith(HUB_NOTE_PREFIX):
            held = self.notes.read(name)
            return note_transcript(note := held.note, held.ref, held.as_session(note), note.body)
        with self.reading() as db:
            return sessions.transcript(db, name, context, offset, limit)

    def brief(self, name: str, tokens: int) -> Brief:
        with self.reading() as db:
            return Brief(briefs.make_brief(db, name, tokens))

    def checkpoint(self, session: str) -> wire.PushedCheckpoint:
        with self.reading() as db:
            return sessions.latest_checkpoint(db, session)

    def is_new(self) -> bool:
        with self.reading() as db:
            return not one(db, f"SELECT sum(documents) FROM spaces WHERE id = {spaces.READABLE}")

    @cached_property
    def notes(self) -> SharedNotes:
        return SharedNotes(self.hub, self.grant.name, self.reading, self.writing)

    def projects(self) -> wire.ProjectList:
        with self.reading() as db:
            return spaces.projects(db)

    def holdings(self) -> wire.Holdings:
        with self._transaction("read", "write") as db:
            return intake.holdings(db)

    def push(self, batch: wire.Batch) -> wire.Receipt:
        if sum(len(session.messages) for session in batch.sessions) > wire.BATCH_MESSAGES:
            raise Refused(413, f"The batch has over {wire.BATCH_MESSAGES:,} messages", "Send it in parts")
        return self.store(batch)

    def store(self, batch: wire.Batch) -> wire.Receipt:
        with self.writing() as changes:
            taking = intake.Intake(changes, self.hub.masker, self.grant.name, batch.machine)
            for session in batch.sessions:
                taking.add_session(session)
            for note in batch.notes:
                taking.add_note(note)
        return taking.receipt

    def work_holdings(self) -> work_wire.WorkHoldings:
        with self._transaction("read", "write") as db:
            return work.holdings(db)

    def push_work(self, batch: work_wire.WorkBatch) -> wire.Receipt:
        with self.writing() as changes:
            gone = UserTombstones.load(changes.db, changes.owner).tombstones
            stored = work.add(changes.db, batch, gone, self.hub.masker)
        return wire.Receipt(stored=stored, refused=sum(len(one.records) for one in batch.work) - stored)

    def work(self, query: work.WorkQuery) -> work_wire.FoundWork:
        with self.reading() as db:
            return work.find(db, query)

    def recollect(self, prompt: work_wire.Prompt) -> work_wire.Recollection:
        def search() -> work_wire.Recollection:
            # The next search has a damaged index made again.
            with suppress(IndexDamaged), self.reading() as db:
                return recollect(db, self.hub.engine, prompt)
            return work_wire.Recollection()

        return self.hub.scheduler.run_search(search)

    def forget(self, told: wire.PackedTombstones) -> wire.PackedTombstones:
        """Carry out new tombstones, and return all. Each push tells of them, so only news needs `manage`."""
        with self._transaction(*accounts.SCOPES) as db:
            known = UserTombstones.load(db, self.grant.person)
        if new := known.unknown(told):
            with self.writing(scope="manage") as changes:
                forget(changes, new)
                known = UserTombstones.load(changes.db, self.grant.person)
        reply = wire.PackedTombstones.of(known.tombstones)
        return reply if told.format >= wire.TOMBSTONE_FORMAT else reply.for_format_1()

    def share(self, request: wire.Share) -> None:
        with self.writing(scope="manage") as changes:
            spaces.share(changes.db, changes.owner, request)

    def withdraw(self, key: str) -> None:
        with self.writing(scope="manage") as changes:
            erasing.erase_spaces(changes, spaces.own_spaces(changes.db, changes.owner, key))

    def reading(self) -> AbstractContextManager[Connection]:
        return self._transaction("read", only_reads=True)

    @contextmanager
    def writing(self, owner: int | None = None, scope: str = "write") -> Iterator[Changes]:
        """A transaction that ends durable and as a rule searchable. Only a shared note has an `owner`."""
        owner = owner or self.grant.person
        with self.hub.scheduler.write_lock(owner), self._transaction(scope) as db:
            yield (changes := Changes(db, owner))
            entries = changes.queue()
        self.hub.feeder.wait_for(entries)

    def _best_hits(self, query: Query) -> Results[Hit]:
        parsed, limit = query.parsed(), min(query.limit, _MOST_HITS)
        hits = self.hub.scheduler.run_search(lambda: self._search(parsed, limit, query.filters))
        if len(hits) == _MOST_HITS < query.limit:
            hits.warnings.append(f"The hub gives at most {_MOST_HITS:,} hits.")
        return hits

    def _search(self, query: Parsed, limit: int, filters: Filters) -> Results[Hit]:
        try:
            with self.reading() as db:
                selected = selecting.select(db, filters, self._reach.home, bool(self.hub.feeder.problem))
                if selected.spaces and not selected.generation:
                    raise Unavailable("The hub has no search index yet")
                return search(db, self.hub.engine, selected, query, limit)
        except IndexDamaged as damage:
            self.hub.feeder.discard(selected.generation)
            raise Unavailable("The hub's search index is being made again") from damage

    def _transaction(self, *scopes: str, only_reads: bool = False) -> AbstractContextManager[Connection]:
        """A transaction for this person, whose token must have any one of `scopes`."""
        if scopes and not set(scopes) & set(self.grant.scopes):
            raise Forbidden(f"This token lacks the scope `{scopes[0]}`")
        # A token for one project is an agent's, and chats are sealed against agents.
        grant, conversations = self.grant, self._reach.conversations and not self.grant.project
        return self.hub.database.as_person(grant.person, grant.project, conversations, only_reads)
