"""Session history as the librarian may use it: within one scope, and masked."""

import re
from collections.abc import Iterator
from contextlib import suppress

from threadkeep.access.scope import Scope
from threadkeep.api.corpus import Corpus
from threadkeep.api.recall import Recall
from threadkeep.base.errors import ThreadkeepError
from threadkeep.base.model import NOTE_PREFIX, Hit, Results
from threadkeep.notes.markdown import one_line
from threadkeep.search.filters import Filters
from threadkeep.search.request import Query

MESSAGE_REF = r"\bm[0-9a-f]{16}\b"

_HITS = 8
_CONTEXT = 3
_SNIPPET_LENGTH = 300


class ScopedHistory:
    """`filters` are the user's, and the model can only add to them."""

    def __init__(self, history: Corpus, scope: Scope, filters: Filters) -> None:
        self._history, self._scope, self._filters = history, scope, filters
        self._recall = Recall(history, scope)

    def hits(self, query: str, limit: int) -> Results[Hit]:
        return self._history.search(Query(query, self._filters, limit))

    def search(self, query: str, offset: int, wanted: Filters) -> str:
        filters = Filters._make(ours or theirs for ours, theirs in zip(self._filters, wanted, strict=True))
        return self._recall.search(query, _HITS, offset, filters, self._scope.settings.cross_project)

    def read(self, ref: str, start: int) -> str:
        return self._recall.read(ref, _CONTEXT, 0, start)

    def cited(self, ref: str) -> Iterator[Hit]:
        """What a ref names, if the caller may see it."""
        with suppress(ThreadkeepError):
            session, messages, *_ = self._history.read(ref, 0, 0, 1)
            for message in messages:
                kind = "note" if ref.startswith(NOTE_PREFIX) else "message"
                text = one_line(message.text[: _SNIPPET_LENGTH * 4])[:_SNIPPET_LENGTH]
                where = session.id, session.client, session.project
                yield Hit(kind, ref, *where, message.role, message.time, text, 0, session.title, None)


def is_ref(text: str) -> bool:
    return text.startswith(NOTE_PREFIX) or bool(re.fullmatch(MESSAGE_REF, text))
