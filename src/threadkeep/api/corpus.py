"""What can be asked of any body of history."""

from typing import Protocol

from threadkeep.base.model import Brief, Hit, Results, Session, Transcript
from threadkeep.search.request import Query


class Corpus(Protocol):
    """History as one scope sees it: this machine's, a hub's, or both together."""

    def search(self, query: Query) -> Results[Hit]:
        """The best hits, the best first."""

    def sessions(self, query: Query) -> Results[Session]:
        """The sessions that the query's filters leave, the most recently active first."""

    def read(
        self, name: str, context: int | None = None, offset: int = 0, limit: int | None = None
    ) -> Transcript:
        """A page of the session with that name, or a ref's message with `context` others on each side."""

    def brief(self, name: str, tokens: int) -> Brief:
        """A brief for carrying on with the session that a name or a ref leads to."""
