"""From what a person types to what the index is asked. Nothing is a syntax error."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from tantivy import Occur, Query

from threadkeep.base.errors import BadRequest
from threadkeep.fs.encoding import well_formed
from threadkeep.search.analysis import identifier_parts, is_unspaced, searchable
from threadkeep.search.english import STOP_WORDS, irregular_forms
from threadkeep.search.index import analyzer, schema

QUERY_LIMIT = 16 << 10

_QUOTES = {ord(mark): '"' for mark in "“”„«»"}
_SENTENCE_MARKS = "?!,;:()[]{}'`"
_PART_WEIGHT, _IDENTIFIER_WEIGHT = 0.5, 2.0
_IDENTIFIER = r"\w[_/.:]+\w|[A-Za-z]-?\d{2}|\d[a-f]\d"
_SHORTEST_TYPO, _LONGEST_TYPO = 5, 24
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_PASTED_WORDS, _PASTED_WEIGHT = 4, 2.0
_MOST_TERMS = 96

# A factor for the weight of some tokens in a field.
Correction = Callable[[str, tuple[str, ...]], float]


class Term(NamedTuple):
    """One word, or several that must be adjacent."""

    tokens: tuple[str, ...]
    weight: float = 1.0
    required: bool = False
    is_pasted: bool = False


class Clause(NamedTuple):
    """Adjacent tokens that add to a score. `field` is "words", "stems" or "parts" (of identifiers)."""

    field: str
    tokens: tuple[str, ...]
    weight: float
    required: bool = False


class Parsed(NamedTuple):
    """A query's terms, and its `literals`: words whose punctuation the index drops, such as `--force`."""

    text: str
    terms: list[Term]
    literals: list[str]


def parse_query(text: str) -> Parsed:
    text = well_formed(text)
    if len(text.encode()) > QUERY_LIMIT:
        raise BadRequest("The query is longer than the limit of 16 KiB", "Search for its most telling part")
    pieces = text.translate(_QUOTES).split('"')
    if len(pieces) % 2 == 0:
        pieces[-2:] = [" ".join(pieces[-2:])]  # The last quote never closes.
    phrases = [Term(found, required=True) for piece in pieces[1::2] if (found := tokens(piece))]
    unquoted = " ".join(pieces[::2])
    words = unquoted.split()
    terms = [term for word in words for term in _terms(word)]
    telling = [term for term in terms if len(term.tokens) > 1 or term.tokens[0] not in STOP_WORDS]
    weights: dict[tuple[str, ...], float] = {}
    for term in telling if telling or phrases else terms:
        weights[term.tokens] = max(term.weight, weights.get(term.tokens, 0))
    ranked = [Term(*weighted) for weighted in weights.items()][:_MOST_TERMS]
    bare = (word.strip(_SENTENCE_MARKS).rstrip(".").lower() for word in words)
    literals = [word for word in bare if word.isascii() and re.search(r"^[-#.@$/]+\w|\w[+#]+$", word)]
    if len(pasted := tokens(unquoted)) >= _PASTED_WORDS and not text.rstrip().endswith("?"):
        ranked.append(Term(pasted[:_MOST_TERMS], _PASTED_WEIGHT, is_pasted=True))  # Such as an error message.
    return Parsed(unquoted, [*dict.fromkeys(phrases), *ranked], literals)


def tokens(text: str) -> tuple[str, ...]:
    return tuple(analyzer("words").analyze(searchable(text)))


@lru_cache(maxsize=4096)
def stem(token: str) -> str:
    return next(iter(analyzer("stems").analyze(token)), token)


def _terms(word: str) -> Iterator[Term]:
    found = tokens(word)
    if any(map(is_unspaced, found)):
        yield from _unspaced_terms(found)
    elif len(found) > 1 and re.fullmatch(r"\W*\w+['’]s\W*", word):
        yield Term(found[:1])
    elif found:
        parts = tokens(identifier_parts(word))
        yield Term(found, _IDENTIFIER_WEIGHT if parts or re.search(_IDENTIFIER, word) else 1.0)
        if len(found) == 1 and parts:
            yield Term(parts, _PART_WEIGHT)  # maxRetries also finds max_retries.
        pieces = (*found, *parts) if len(found) > 1 else parts
        yield from (Term((piece,), _PART_WEIGHT) for piece in pieces if len(piece) > 1)


def _unspaced_terms(found: tuple[str, ...]) -> Iterator[Term]:
    """The terms of a script without spaces, where every pair of neighbouring characters may be a word."""
    for unspaced, group in groupby(found, is_unspaced):
        run = tuple(group)
        yield from [Term(run), *map(Term, pairwise(run))] if unspaced else (Term((token,)) for token in run)


def text_query(terms: Iterable[Term], correction: Correction | None = None) -> Query:
    parts = []
    for field, found, weight, required in (clause for term in terms for clause in clauses(term)):
        if len(found) > 1:
            query = Query.phrase_query(schema(), field, list(found))
        else:
            query = Query.term_query(schema(), field, found[0], "freq")
        boost = weight * correction(field, found) if correction else weight
        parts.append((Occur.Must if required else Occur.Should, Query.boost_query(query, boost)))
    return Query.boolean_query(parts)


def presence_query(term: Term) -> Query:
    """Matches whatever holds a term, in any form unless it is quoted."""
    if len(term.tokens) > 1:
        return Query.phrase_query(schema(), "words", list(term.tokens))
    if term.required:
        return Query.term_query(schema(), "words", term.tokens[0], "basic")
    (token,) = term.tokens
    forms = [("words", token), ("parts", stem(token)), *(("stems", root) for root in stems(token))]
    return Query.boolean_query([(Occur.Should, Query.term_query(schema(), *form, "basic")) for form in forms])


def stems(token: str) -> list[str]:
    """The stem of a word, and then those of its irregular forms."""
    return [stem(form) for form in (token, *irregular_forms(token))]


def misspellings(word: str) -> set[str]:
    """All that is one letter away. Short words and ids are too easily mistaken for others."""
    if not (_SHORTEST_TYPO <= len(word) <= _LONGEST_TYPO and word.isascii() and word.isalpha()):
        return set()
    splits = [(word[:cut], word[cut:]) for cut in range(len(word) + 1)]
    dropped_or_swapped = {
        head + rest for head, tail in splits for rest in (tail[1:], tail[1:2] + tail[:1] + tail[2:])
    }
    typed = {head + letter + tail[skip:] for head, tail in splits for letter in _LETTERS for skip in (0, 1)}
    return (dropped_or_swapped | typed) - {word}


def clauses(term: Term) -> Iterator[Clause]:
    yield Clause("words", term.tokens, term.weight, term.required)
    if len(term.tokens) == 1 and not term.required:
        (token,) = term.tokens
        root = stem(token)
        yield from (Clause("stems", (other,), term.weight) for other in stems(token))
        yield Clause("parts", (root,), term.weight * _PART_WEIGHT)
        # Tool output is not stemmed, so the commonest other forms are asked for by name.
        forms = {root, token.removesuffix("s"), f"{token}s", f"{root}e", f"{root}ed", f"{root}ing"} - {token}
        for form in sorted(forms) if token.isalpha() else ():
            if stem(form) == root:
                yield Clause("words", (form,), term.weight * _PART_WEIGHT)
