"""Session history as the librarian may use it: within one scope, and masked."""

import re
from contextlib import suppress

from threadkeep.access.scope import Scope
from threadkeep.api.corpus import Corpus
from threadkeep.api.recall import Recall
from threadkeep.base.errors import BadRequest, ThreadkeepError
from threadkeep.base.model import NOTE_PREFIX, Hit, Results
from threadkeep.notes.markdown import one_line
from threadkeep.search.filters import Filters
from threadkeep.search.request import Query

MESSAGE_REF = r"\bm[0-9a-f]{16}\b"

_SNIPPET_LENGTH = 300


class ScopedHistory(Recall):
    """Past sessions for one question. `filters` are the user's, and the model can only add to them."""

    def __init__(self, corpus: Corpus, scope: Scope, filters: Filters) -> None:
        super().__init__(corpus, scope)
        self._filters = filters

    def hits(self, query: str, limit: int) -> Results[Hit]:
        return self._corpus.search(Query(query, self._filters, limit))

    def search(
        self, text: str, limit: int, offset: int, filters: Filters, all_projects: bool, sort: str
    ) -> str:
        """Search every project that is open, as a question is about no project in particular."""
        both = Filters._make(ours or theirs for ours, theirs in zip(self._filters, filters, strict=True))
        return super().search(text, limit, offset, both, self._scope.settings.cross_project, sort)

    def read(self, name: str, context: int, offset: int, start: int) -> str:
        """Read a hit. Reading a session by its name would get round the user's filters."""
        if not ((ref := name.strip()).startswith(NOTE_PREFIX) or re.fullmatch(MESSAGE_REF, ref)):
            raise BadRequest(f"{ref[:100]!r} is not a ref", "Give the ref of a hit")
        return super().read(ref, context, offset, start)

    def cited(self, ref: str) -> Hit | None:
        """What a ref names, if the caller may see it."""
        with suppress(ThreadkeepError):
            session, messages, *_ = self._corpus.read(ref, 0, 0, 1)
            for message in messages:
                return Hit(
                    kind="note" if ref.startswith(NOTE_PREFIX) else "message",
                    ref=ref,
                    session=session.id,
                    client=session.client,
                    project=session.project,
                    role=message.role,
                    time=message.time,
                    snippet=opening(message.text),
                    score=0,
                    title=session.title,
                    root=None,
                )
        return None


def opening(text: str) -> str:
    """The snippet of a source that an answer cites."""
    return one_line(text[: _SNIPPET_LENGTH * 4])[:_SNIPPET_LENGTH]
