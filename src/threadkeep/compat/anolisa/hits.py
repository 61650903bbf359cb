"""A hit in agent-memory's form, and fusing two rankings of them."""

from collections import defaultdict
from collections.abc import Iterable

from threadkeep.compat.anolisa import page
from threadkeep.compat.anolisa.catalog import IndexedFile
from threadkeep.compat.anolisa.safety import is_suspicious
from threadkeep.search.query import Term
from threadkeep.search.snippets import matches, snippet, stretches
from threadkeep.tuples import NamedTuple

_FUSION_RANK = 60
_LONG_TEXT, _AROUND = 64 << 10, 4 << 10


class FileHit(NamedTuple):
    entry: IndexedFile
    snippet: str
    score: float
    suspicious: bool

    @property
    def path(self) -> str:
        return self.entry.path


def hit_in(entry: IndexedFile, text: str, found: page.Page, terms: list[Term], score: float) -> FileHit:
    # Only the snippet reaches a prompt, so bookkeeping is shown only if nothing else matched.
    is_in_head = found.head and matches(found.head, terms) and not matches(found.rest, terms)
    shown = snippet(_stretch(text if is_in_head else found.body, terms), terms)
    return FileHit(
        entry,
        snippet=_highlighted(shown, terms),
        score=round(score, 6),
        suspicious=is_suspicious(shown, text),
    )


def fused(sides: Iterable[list[FileHit]]) -> list[FileHit]:
    """Merge rankings by rank alone. Each side has already allowed for age."""
    hits: dict[str, FileHit] = {}
    scores: defaultdict[str, float] = defaultdict(float)
    for side in sides:
        for rank, hit in enumerate(side, 1):
            hits.setdefault(hit.path, hit)
            scores[hit.path] += 1 / (_FUSION_RANK + rank)
    fused = (hit._replace(score=round(scores[path], 6)) for path, hit in hits.items())
    return sorted(fused, key=lambda hit: -hit.score)


def _stretch(text: str, terms: list[Term]) -> str:
    """The part to take a snippet from: of a long text, that around the word which first occurs last."""
    if len(text) < _LONG_TEXT:
        return text
    rarest = max((text.find(term.tokens[0]) for term in terms if term.weight >= 1), default=-1)
    return text if rarest < 0 else text[max(rarest - _AROUND, 0) : rarest + _AROUND]


def _highlighted(text: str, terms: list[Term]) -> str:
    return "".join(f"«{part}»" if is_match else part for part, is_match in stretches(text, terms)).replace(
        "»«", ""
    )
