"""What an index is asked for a query's terms: their forms in each field, and how rare they are."""

from collections.abc import Callable, Iterable, Iterator

from tantivy import Occur, Query

from threadkeep.search.english import irregular_forms
from threadkeep.search.index import schema
from threadkeep.search.query import PART_WEIGHT, Term, stem
from threadkeep.search.retrieval import inverse_frequency
from threadkeep.tuples import NamedTuple

# The words that a prefix stands for are not counted, so it scores as a fairly rare one.
PREFIX_RARITY = 6.0

# A factor for the weight of some tokens in a field.
Correction = Callable[[str, tuple[str, ...]], float]


class Clause(NamedTuple):
    """Adjacent tokens that add to a score. `field` is "words", "stems" or "parts" (of identifiers)."""

    field: str
    tokens: tuple[str, ...]
    weight: float
    required: bool = False
    is_prefix: bool = False


def clauses(term: Term) -> Iterator[Clause]:
    if term.is_in_prose and len(term.tokens) == 1 and not term.is_prefix:
        yield from (Clause("stems", (root,), term.weight) for root in stems(term.tokens[0]))
        return
    yield Clause("words", term.tokens, term.weight, term.required, term.is_prefix)
    if len(term.tokens) == 1 and not (term.required or term.is_prefix):
        (token,) = term.tokens
        root = stem(token)
        yield from (Clause("stems", (other,), term.weight) for other in stems(token))
        yield Clause("parts", (root,), term.weight * PART_WEIGHT)
        # Tool output is not stemmed, so the commonest other forms are asked for by name.
        forms = {root, token.removesuffix("s"), f"{token}s", f"{root}e", f"{root}ed", f"{root}ing"} - {token}
        for form in sorted(forms) if token.isalpha() else ():
            if stem(form) == root:
                yield Clause("words", (form,), term.weight * PART_WEIGHT)


def text_query(terms: Iterable[Term], correction: Correction | None = None) -> Query:
    parts = []
    for field, found, weight, required, is_prefix in (clause for term in terms for clause in clauses(term)):
        if is_prefix:
            parts.append((Occur.Should, Query.const_score_query(_starting(found[0]), weight * PREFIX_RARITY)))
            continue
        if len(found) > 1:
            query = Query.phrase_query(schema(), field, list(found))
        else:
            query = Query.term_query(schema(), field, found[0], "freq")
        boost = weight * correction(field, found) if correction else weight
        parts.append((Occur.Must if required else Occur.Should, Query.boost_query(query, boost)))
    return Query.boolean_query(parts)


def presence_query(term: Term) -> Query:
    """Matches whatever holds a term, in any form unless it is quoted."""
    if term.is_prefix:
        return _starting(term.tokens[0])
    if len(term.tokens) > 1:
        return Query.phrase_query(schema(), "words", list(term.tokens))
    if term.required:
        return Query.term_query(schema(), "words", term.tokens[0], "basic")
    (token,) = term.tokens
    forms = [("stems", root) for root in stems(token)]
    forms += () if term.is_in_prose else (("words", token), ("parts", stem(token)))
    return Query.boolean_query([(Occur.Should, Query.term_query(schema(), *form, "basic")) for form in forms])


def _starting(prefix: str) -> Query:
    return Query.regex_query(schema(), "words", f"{prefix}.*")  # A token has no punctuation to escape.


def stems(token: str) -> list[str]:
    """The stem of a word, and then those of its irregular forms."""
    return [stem(form) for form in (token, *irregular_forms(token))]


def counted_forms(token: str) -> list[tuple[str, str]]:
    """The fields and tokens whose counts say how rare a word is."""
    return [("words", token), *(("stems", root) for root in stems(token))]


def rarity(term: Term, count: Callable[[str, str], int], total: int) -> float:
    """One of `Retriever.rarities`, given how many of `total` documents hold a field's token."""
    if term.is_prefix:
        return PREFIX_RARITY
    rarest = min(max(count(*form) for form in counted_forms(token)) for token in term.tokens)
    return inverse_frequency(rarest, total) if rarest else 0.0
