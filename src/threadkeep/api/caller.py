"""The agent on the other end of a tool call. Only its host says who it is, never an argument."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress

from threadkeep.access.identity import Conversation, Identity
from threadkeep.access.scope import Scope
from threadkeep.api.checkpoints import save_for
from threadkeep.api.overview import current_notes, overview
from threadkeep.api.recall import Recall
from threadkeep.api.store import Store
from threadkeep.api.view import LiveView, View
from threadkeep.base.errors import BadRequest, ThreadkeepError
from threadkeep.base.model import Brief, Json
from threadkeep.notes.note import Note
from threadkeep.notes.scoped import AgentNotes
from threadkeep.notes.scratch.call_log import LoggedCall
from threadkeep.notes.scratch.run import Run
from threadkeep.notes.scratch.workspace import Workspace
from threadkeep.sync.watch import Follower
from threadkeep.tuples import NamedTuple

_TIMEOUT_SECONDS = 2.0
_ADVICE = "memory_read opens a [ref], memory_handoff resumes a session, and memory_browse lists the rest."


class Caller(NamedTuple):
    store: Store
    follower: Follower | None  # Without one, each call catches up by itself.
    identity: Identity
    run: Run | None = None

    def with_request(self, meta: Mapping[str, Json]) -> "Caller":
        """The caller of one request, whose metadata may say more than the launch did."""
        return self._replace(identity=self.identity.with_request(meta))

    def refresh(self) -> list[str]:
        """Catch up briefly. Returns warnings for the reply."""
        return self.follower.refresh(_TIMEOUT_SECONDS) if self.follower else self.store.catch_up()

    def view(self) -> View:
        return LiveView.for_agent(self.store, self.identity)

    def scope(self) -> Scope:
        return self.view().scope

    def recall(self) -> Recall:
        warnings, view = self.refresh(), self.view()
        return Recall(view, view.scope, [*warnings, *view.scope.warnings], view.work, self.identity.session)

    def handoff(self, session: str | None, tokens: int) -> Brief:
        self.refresh()
        if session:
            return self.view().brief(session, tokens)
        return self.view().latest_brief(None, tokens, other_than=self.identity.session)

    def overview(self) -> str:
        warnings = [f"Note: {warning}" for warning in self.refresh()]
        return "\n\n".join((overview(self.view(), _ADVICE, self.identity.session), *warnings))

    def current_notes(self, all_projects: bool, limit: int) -> tuple[list[Note], int]:
        return current_notes(self.view(), all_projects, limit)

    def save_checkpoint(self, session: str, messages: list[Json]) -> str:
        return save_for(self.store, self.identity, session, messages).path

    def note_keeper(self) -> AgentNotes:
        view = self.view()
        return AgentNotes(view.notes, view.scope, self.identity.session)

    @property
    def shares_server(self) -> bool:
        """Whether other people's calls may reach this same server."""
        return self.identity.is_gateway or self.identity.conversation is not None

    @property
    def workspace(self) -> Workspace:
        if self.run is None:
            raise BadRequest("This server keeps no working folder", "Use `threadkeep mcp` for this tool")
        return self.run.workspace(self._party())

    def log(self, call: LoggedCall) -> None:
        # A call that names no conversation belongs in nobody's log.
        with suppress(ThreadkeepError):
            if self.run:
                self.run.record(
                    self._party(), call, self.note_keeper() if self.store.settings.consolidate_log else None
                )

    def _party(self) -> Conversation | None:
        return self.scope().conversation if self.shares_server else None


@contextmanager
def serving(store: Store, identity: Identity) -> Iterator[Caller]:
    """Serve one agent, catching up and pushing in the background meanwhile."""
    with closing(store.follow()) as follower, store.pushing():
        yield Caller(store, follower, identity)
