"""Finding sessions by their titles. Those change, and depend on other sessions, so the index has none."""

from collections.abc import Callable, Iterable

from threadkeep.search.analysis import searchable
from threadkeep.search.query import Parsed, common_start, content_stems, tokens
from threadkeep.search.retrieval import Retriever

# Letters that the index folds and a database's LIKE does not: accented ones, Greek and Cyrillic.
FOLDED_LETTERS = "[À-῿]"

_MOST = 8
_FEWEST_WORDS = 2

# Gives the sessions whose title holds any of some fragments or `FOLDED_LETTERS`, the latest first.
TitleLookup = Callable[[list[str]], Iterable[tuple[int, str]]]


def titled(query: Parsed, retriever: Retriever, lookup: TitleLookup) -> list[int]:
    """Sessions whose title has all of a query's words, or is all in the query."""
    terms = [term for term in query.terms if term.weight >= 1 and not (term.is_pasted or term.is_prefix)]
    if query.is_pasted or not terms:
        return []
    wanted = content_stems(token for term in terms for token in term.tokens)
    phrases = [f" {' '.join(term.tokens)} " for term in terms if term.required]
    # A word that no message has is the rarest of all.
    rarest = sorted(
        zip(retriever.rarities(terms), terms, strict=True), key=lambda pair: (pair[0] > 0, -pair[0])
    )
    fragments = [common_start(max(term.tokens, key=len)) for _, term in rarest[:2]]

    def fits(title: str) -> bool:
        folded = searchable(title)
        if not any(fragment in folded for fragment in fragments):
            return False
        words = tokens(title)
        held = content_stems(words)
        is_named = wanted <= held or (len(held) >= _FEWEST_WORDS and held <= wanted)
        return is_named and all(phrase in f" {' '.join(words)} " for phrase in phrases)

    return [session for session, title in lookup(fragments) if fits(title)][:_MOST] if wanted else []
