"""The agent on the other end of a tool call. Only its host says who it is, never an argument."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from threadkeep.access.scope import Conversation, Identity, Scope
from threadkeep.api.recall import Recall
from threadkeep.api.service import Service
from threadkeep.base.errors import BadRequest, ThreadkeepError
from threadkeep.base.model import Brief, Json
from threadkeep.notes.scoped import AgentNotes
from threadkeep.notes.scratch.call_log import LoggedCall
from threadkeep.notes.scratch.run import Run
from threadkeep.notes.scratch.workspace import Workspace
from threadkeep.sync.watch import Follower

_TIMEOUT_SECONDS = 2.0


class Caller(NamedTuple):
    memory: Service
    follower: Follower
    identity: Identity
    run: Run | None = None

    def with_request(self, meta: Mapping[str, Json]) -> "Caller":
        """The caller of one request, whose metadata may say more than the launch did."""
        return self._replace(identity=self.identity.with_request(meta))

    def refresh(self) -> list[str]:
        """Catch up briefly. Returns warnings for the reply."""
        return self.follower.refresh(_TIMEOUT_SECONDS)

    def scope(self) -> Scope:
        return self.memory.history.agent_scope(self.memory.settings, self.identity)

    def recall(self) -> Recall:
        return Recall(self.memory.past, self.scope, self.refresh)

    def brief(self, session: str | None, tokens: int) -> Brief:
        self.refresh()
        continuity, scope = self.memory.continuity, self.scope()
        if session:
            return continuity.brief(scope, session, tokens)
        return continuity.latest_brief(scope, None, tokens, self.identity.session)

    def save_checkpoint(self, session: str, messages: list[Json]) -> str:
        return self.memory.continuity.save_for(self.identity, session, messages).path

    @property
    def notes(self) -> AgentNotes:
        scope = self.scope()
        return AgentNotes(self.memory.notebook(scope), scope, self.identity.session)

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
                    self._party(), call, self.notes if self.memory.settings.consolidate_log else None
                )

    def _party(self) -> Conversation | None:
        return self.scope().conversation if self.shares_server else None


@contextmanager
def serving(memory: Service, identity: Identity) -> Iterator[Caller]:
    """Serve one agent, catching up in the background meanwhile."""
    with closing(memory.follow()) as follower:
        yield Caller(memory, follower, identity)
