"""Searching a store with our own ranking, and answering in agent-memory's form."""

import logging
import math
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from itertools import chain, islice
from typing import TYPE_CHECKING

from tantivy import Searcher

from threadkeep.compat.anolisa import page
from threadkeep.compat.anolisa.background import BackgroundIndexer
from threadkeep.compat.anolisa.catalog import Catalog, IndexedFile
from threadkeep.compat.anolisa.errors import Invalid, Refusal, ToolFailure
from threadkeep.compat.anolisa.file_states import FileState, FileStates
from threadkeep.compat.anolisa.hits import FileHit, fused, hit_in
from threadkeep.compat.anolisa.index import KeywordIndex
from threadkeep.compat.anolisa.layout import StoreLayout
from threadkeep.compat.anolisa.paths import category_of
from threadkeep.compat.anolisa.safety import LabelingRedactor
from threadkeep.compat.anolisa.tree import FileTree
from threadkeep.compat.anolisa.wire import as_json
from threadkeep.search.index import IndexDamaged
from threadkeep.search.layers import LayeredRetriever, completions
from threadkeep.search.query import Parsed, Term, parse_query, stem
from threadkeep.search.ranking import scores
from threadkeep.search.ranking.shortlist import Shortlist
from threadkeep.search.semantic.errors import INSTALL, SemanticUnavailable

if TYPE_CHECKING:
    from threadkeep.compat.anolisa.vectors import Vectors

Wanted = Callable[[IndexedFile], bool]

_DAY_SECONDS = 86400
_SHORTEST_START, _MOST_COMPLETIONS, _MOST_COMPLETED = 3, 4, 8
_COMPLETION_WEIGHT = 0.3
_EMBEDDING_SECONDS = 20
_UNKNOWN = FileState()

_log = logging.getLogger(__name__)


class Finder:
    """Searches one store, and owns its catalog, index and vectors."""

    def __init__(self, layout: StoreLayout, tree: FileTree, redactor: LabelingRedactor) -> None:
        self._layout, self._config, self._redactor = layout, layout.config.index, redactor
        self._catalog, self.states = Catalog(tree), FileStates(layout)
        self._index = KeywordIndex(layout.settings.store, tree, self._catalog, redactor)
        self._vectors = self._chosen_vectors()
        self._background = BackgroundIndexer(layout.root, self._catalog, self._index, self._vectors)
        self._background.start(self._adopt)
        tree.on_creating, tree.on_change = self.states.claim, self._catalog.refresh

    @property
    def is_ready(self) -> bool:
        return self._background.ready.is_set()

    def close(self) -> None:
        self._background.close()

    def rescan(self) -> None:
        self._catalog.rescan()

    def search(
        self,
        query: str,
        limit: int,
        mode: str = "bm25",
        category: str | None = None,
        scope: str | None = None,
    ) -> list[FileHit]:
        """The best hits. `deep` adds cold files. With a scope or no vectors, any mode is `bm25`."""
        self._background.ready.wait()
        is_visible = self._scope(scope)
        states, is_deep = self.states.current(), mode == "deep" or not self._config.exclude_cold_on_search

        def wanted(entry: IndexedFile) -> bool:
            state = states.get(entry.path, _UNKNOWN)
            return (
                (is_deep or not state.is_cold(entry))
                and (not category or category_of(entry.path) == category)
                and (not is_visible or is_visible(state))
            )

        if mode in ("bm25", "deep") or is_visible or not self._vectors:
            hits = self.by_keywords(query, limit, wanted)
        elif mode == "vector":
            hits = self._by_vectors(self._vectors, query, limit, wanted)
        else:
            sides = (
                self.by_keywords(query, 2 * limit, wanted),
                self._by_vectors(self._vectors, query, 2 * limit, wanted),
            )
            hits = fused(sides)[:limit]
        self.states.use(hit.path for hit in hits)
        return hits

    def in_scope(self) -> Wanted:
        """Whether a file is one that this agent's searches see."""
        self._background.ready.wait()
        is_visible, states = self._scope(None), self.states.current()
        return lambda entry: not is_visible or is_visible(states.get(entry.path, _UNKNOWN))

    def forgettable(self) -> Wanted:
        """Like `in_scope`, but refused to an isolated agent with no name, since it owns no file."""
        if self._layout.config.agent_scope == "isolated" and not self._layout.agent:
            raise Refusal("agent_scope is isolated and this agent has no name; set MCP_CLIENT_NAME to forget")
        return self.in_scope()

    def by_keywords(
        self, query: str, limit: int, wanted: Wanted, with_superseded: bool = False
    ) -> list[FileHit]:
        """Files that hold every word, or failing that, any."""
        if not query.strip():
            raise Invalid("empty search query")
        self._background.ready.wait()
        parsed = _with_whole_identifiers(parse_query(query))
        try:
            return self._by_keywords(parsed, limit, wanted, with_superseded)
        except IndexDamaged:
            self._index.erase(is_damaged=True)
            return self._by_keywords(parsed, limit, wanted, with_superseded)

    def similar(self, text: str, wanted: Wanted, most: int) -> list[tuple[str, float]]:
        """The paths most like a text, each with its plain BM25 score."""
        terms = [term._replace(required=False) for term in parse_query(text).terms]
        found = LayeredRetriever(self._index.searchers(), terms, self._by_id(wanted)).best(most)
        return [(entry.path, one.match) for one in found if (entry := self._catalog.get(one.id))]

    def is_current(self, entry: IndexedFile) -> bool:
        self._catalog.refresh(entry.path)
        return self._catalog.get(entry.id) is not None

    def compact(self) -> int:
        self._background.ready.wait()
        self._catalog.rescan()
        cutoff = time.time() - self._config.cold_after_days * _DAY_SECONDS
        return self.states.flag_cold(
            entry for entry in self._catalog.entries().values() if entry.modified < cutoff
        )

    def erase(self, paths: list[str]) -> None:
        self._index.erase()
        if self._vectors:
            self._vectors.erase(paths)

    def _by_keywords(self, query: Parsed, limit: int, wanted: Wanted, with_superseded: bool) -> list[FileHit]:
        searchers = self._index.searchers()
        choices = _choices(query, searchers)
        terms = list(dict.fromkeys((*query.terms, *chain(*choices))))
        attempts = [(terms, choices)] if len(choices) > 1 else []
        attempts.append(([term._replace(required=False) for term in terms], []))
        for asked, needed in attempts if terms else ():
            retriever = LayeredRetriever(searchers, asked, self._by_id(wanted), needed)
            scored = self._ranked(retriever, query._replace(terms=asked))
            if hits := list(islice(self._hits(scored, asked, with_superseded), limit)):
                return sorted(hits, key=lambda hit: -hit.score)
        return []

    def _ranked(self, retriever: LayeredRetriever, query: Parsed) -> Iterator[tuple[IndexedFile, float]]:
        shortlist = Shortlist(retriever, query, scores.period_of(query, date.today))
        seen: set[int] = set()
        for candidates in chain([scores.scored(shortlist)], scores.later_pages(retriever, shortlist)):
            fresh = ((self._catalog.get(one.id), one.score) for one in candidates if one.id not in seen)
            scored = [(entry, score + self._recency(entry)) for entry, score in fresh if entry]
            seen.update(candidate.id for candidate in candidates)
            yield from sorted(scored, key=lambda pair: (-pair[1], pair[0].path))

    def _by_vectors(self, vectors: "Vectors", query: str, limit: int, wanted: Wanted) -> list[FileHit]:
        if not query.strip():
            raise Invalid("empty search query")
        try:
            if not vectors.catch_up(_EMBEDDING_SECONDS):
                _log.warning("some files have no vector yet, and are found only by keywords")
            nearest = vectors.nearest(self._redactor.shown(query))
        except SemanticUnavailable as error:
            raise ToolFailure(f"other: embedding failed: {error.cause}") from error
        known = ((self._catalog.get(id), cosine) for id, cosine in nearest)
        scored = [(one, cosine * (1 + self._recency(one))) for one, cosine in known if one and wanted(one)]
        scored.sort(key=lambda pair: -pair[1])
        return list(islice(self._hits(scored, parse_query(query).terms, False), limit))

    def _hits(
        self, scored: Iterable[tuple[IndexedFile, float]], terms: list[Term], with_superseded: bool
    ) -> Iterator[FileHit]:
        for entry, score in scored:
            if (text := self._index.text(entry)) is None:
                continue
            found = page.parse(entry.path, text)
            if with_superseded or not found.is_superseded:
                yield hit_in(entry, text, found, terms, score)

    def _by_id(self, wanted: Wanted) -> Callable[[int], bool]:
        return lambda id: (entry := self._catalog.get(id)) is not None and wanted(entry)

    def _recency(self, entry: IndexedFile) -> float:
        days = max(time.time() - entry.modified, 0) / _DAY_SECONDS
        return self._config.time_decay_alpha * math.exp(-self._config.time_decay_lambda * days)

    def _scope(self, scope: str | None) -> Callable[[FileState], bool] | None:
        """A test of what an agent sees, or None for all. One with no name sees only the files of no agent."""
        kind: str = self._layout.config.agent_scope
        agent = self._layout.agent
        if scope:
            named, colon, agent = scope.partition(":")
            kind = named if colon else "shared"
        if kind not in ("isolated", "filter"):
            return None
        if re.search(r"""['";/\\\0\r\n]""", agent or ""):
            raise Invalid(f"agent_scope contains invalid characters: {as_json(agent)}")
        self._adopt()
        return lambda state: state.agent == agent or (kind == "filter" and state.agent is None)

    def _adopt(self) -> None:
        self.states.adopt(entry.path for entry in self._catalog.entries().values())

    def _chosen_vectors(self) -> "Vectors | None":
        config = self._layout.config.embedding
        if config.backend == "none":
            return None
        reason = "Set MEMORY_OPENAI_API_KEY"
        if config.backend == "ollama" or config.api_key:
            try:
                from threadkeep.compat.anolisa.vectors import Vectors

                return Vectors(self._layout.settings, config, self._catalog, self._index.text)
            except ImportError:
                reason = INSTALL
            except SemanticUnavailable as error:
                reason = f"{error.cause}: check base_url and api_key"
        _log.warning("vector and hybrid searches run as bm25. %s", reason)
        return None


def _with_whole_identifiers(query: Parsed) -> Parsed:
    """The query without the lone parts of its identifiers, or forgetting `old_folder` would take "folder"."""
    return query._replace(terms=[term for term in query.terms if term.weight >= 1 or len(term.tokens) > 1])


def _choices(query: Parsed, searchers: Sequence[Searcher]) -> list[list[Term]]:
    """For each word, the terms that may stand for it: itself, and longer words that it begins."""
    words = [term for term in query.terms if term.weight >= 1 and not term.is_pasted]
    choices = [[term] for term in words]
    for term, choice in islice(zip(words, choices, strict=True), _MOST_COMPLETED):
        start = term.tokens[0]
        if len(term.tokens) == 1 and not term.required and len(start) >= _SHORTEST_START and start.isalpha():
            longer = completions(searchers, start, _MOST_COMPLETIONS)
            choice += (Term((word,), _COMPLETION_WEIGHT) for word in longer if stem(word) != stem(start))
    return choices
