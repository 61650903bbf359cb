"""The agent on the other end of a tool call. Only its host says who it is, never an argument."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import NamedTuple

from threadkeep.model import Json
from threadkeep.recall import Recall
from threadkeep.scope import Identity, Scope
from threadkeep.service import Service
from threadkeep.sync.watch import Follower

_PATIENCE_SECONDS = 2.0


class Caller(NamedTuple):
    memory: Service
    follower: Follower
    identity: Identity

    def with_request(self, meta: Mapping[str, Json]) -> "Caller":
        """The caller of one request, whose metadata may say more than the launch did."""
        return self._replace(identity=self.identity.with_request(meta))

    def refresh(self) -> list[str]:
        """Catch up briefly. Returns warnings for the reply."""
        return self.follower.refresh(_PATIENCE_SECONDS)

    def scope(self) -> Scope:
        return self.memory.history.agent_scope(self.memory.settings, self.identity)

    @property
    def recall(self) -> Recall:
        return Recall(self.memory.history, self.scope, self.refresh)


@contextmanager
def serving(memory: Service, identity: Identity) -> Iterator[Caller]:
    """Serve one agent, catching up in the background meanwhile."""
    with closing(memory.follow()) as follower:
        yield Caller(memory, follower, identity)
