"""From what a person types to the terms of a query. Nothing is a syntax error."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise

from threadkeep.base.errors import BadRequest
from threadkeep.fs.encoding import clipped, well_formed
from threadkeep.search.analysis import identifier_parts, is_unspaced, searchable
from threadkeep.search.english import STOP_WORDS
from threadkeep.search.index import analyzer
from threadkeep.tuples import NamedTuple

QUERY_LIMIT = 16 << 10

_QUOTES = {ord(mark): '"' for mark in "“”„«»"}
_SENTENCE_MARKS = "?!,;:()[]{}'`"
PART_WEIGHT, _IDENTIFIER_WEIGHT = 0.5, 2.0
_IDENTIFIER = r"\w[_/.:]+\w|[A-Za-z]-?\d{2}|\d[a-f]\d"
_SHORTEST_TYPO, _LONGEST_TYPO = 5, 24
_LONGEST_PREFIX = 200  # The index refuses a pattern of 1,000 bytes.
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_PASTED_WORDS, _PASTED_WEIGHT = 4, 2.0
_MOST_TERMS = 96
_SENTENCE_WORDS, _MOST_TYPED_WORDS = 5, 24
_HEADLINE_WEIGHT = 2.0
_MOST_CANDIDATES = 2000
_HASH = r"(?=.*\d)(?=.*[a-f])[0-9a-f]{4,64}"
_ABBREVIATED = range(7, 13)  # How long git prints a hash.


class Term(NamedTuple):
    """One word, or several that must be adjacent."""

    tokens: tuple[str, ...]
    weight: float = 1.0
    required: bool = False
    is_pasted: bool = False
    is_prefix: bool = False
    is_in_prose: bool = False  # Only prose is wanted, which takes a fifth of the clauses.


class Parsed(NamedTuple):
    """A query's terms, and its `literals`: words whose punctuation the index drops, such as `--force`.

    A text that `is_pasted` has more terms than are worth asking for. A search chooses among its `candidates`.
    One that `is_lookup` is just a name or phrases, and one that `is_sentence` has many words besides those.
    """

    text: str
    terms: list[Term]
    literals: list[str]
    candidates: Sequence[Term] = ()
    is_pasted: bool = False
    is_lookup: bool = False
    is_sentence: bool = False

    @property
    def has_phrase(self) -> bool:
        return any(term.required for term in self.terms)


def parse_query(text: str) -> Parsed:
    text = well_formed(text)
    if len(text.encode()) > QUERY_LIMIT:
        raise BadRequest("The query is longer than the limit of 16 KiB", "Search for its most telling part")
    pieces = text.translate(_QUOTES).split('"')
    if len(pieces) % 2 == 0:
        pieces[-2:] = [" ".join(pieces[-2:])]  # The last quote never closes.
    unquoted = " ".join(pieces[::2])
    if "\n" in unquoted.strip() or len(unquoted.split()) > _MOST_TYPED_WORDS:
        return _long_text(" ".join(pieces))
    phrases = [Term(found, required=True) for piece in pieces[1::2] if (found := tokens(piece))]
    words = unquoted.split()
    terms = [term for word in words for term in _terms(word)]
    prefixes = [term for word in words for term in _prefix_terms(word)]
    telling = [*filter(_is_telling, terms)]
    ranked = _distinct(telling if telling or phrases or prefixes else terms)
    bare = (word.strip(_SENTENCE_MARKS).rstrip(".").lower() for word in words)
    literals = [word for word in bare if word.isascii() and re.search(r"^[-#.@$/]+\w|\w[+#]+$", word)]
    optional = [*dict.fromkeys([*ranked, *prefixes])][:_MOST_TERMS]
    is_name = len(words) == 1 and bool(prefixes or literals or any(t.weight > 1 for t in terms))
    return Parsed(
        text=unquoted,
        terms=[*dict.fromkeys(phrases), *optional, *_as_pasted(unquoted)],
        literals=literals,
        is_lookup=is_name or not words,
        is_sentence=len(words) >= _SENTENCE_WORDS,
    )


def without_phrases(query: Parsed) -> Parsed:
    """The query as if it had no quotes."""
    phrases = (" ".join(term.tokens) for term in query.terms if term.required)
    return parse_query(clipped(" ".join((*phrases, query.text)), QUERY_LIMIT))


def fitted(text: str) -> str:
    """A text of any length as a query. A report says most at its start, and a log at its end."""
    data, half = well_formed(text).encode(), QUERY_LIMIT // 2 - 1
    return text if len(data) <= QUERY_LIMIT else (data[:half] + b"\n" + data[-half:]).decode(errors="ignore")


def _long_text(text: str) -> Parsed:
    """A pasted text, whose quotes and stars are its own.

    A term weighs more the more often it comes, and in the first line, which is often a title.
    """
    terms = [term for word in text.split() for term in _terms(word)]
    terms = [*filter(_is_telling, terms)] or terms
    counts = Counter(term.tokens for term in terms)
    headline = {term.tokens for word in text.strip().partition("\n")[0].split() for term in _terms(word)}

    def weighted(term: Term) -> Term:
        factor = (1 + math.log(counts[term.tokens])) * (_HEADLINE_WEIGHT if term.tokens in headline else 1)
        return term._replace(weight=term.weight * factor)

    candidates = sorted(map(weighted, _distinct(terms)), key=lambda term: -term.weight)[:_MOST_CANDIDATES]
    return Parsed(text, [*candidates[:_MOST_TERMS], *_as_pasted(text)], [], candidates, is_pasted=True)


def _is_telling(term: Term) -> bool:
    return len(term.tokens) > 1 or term.tokens[0] not in STOP_WORDS


def _distinct(terms: list[Term]) -> list[Term]:
    weights: dict[tuple[str, ...], float] = {}
    for term in terms:
        weights[term.tokens] = max(term.weight, weights.get(term.tokens, 0))
    return [Term(*weighted) for weighted in weights.items()]


def _as_pasted(text: str) -> list[Term]:
    """All of a text as one phrase, if it may be something like an error message."""
    if len(found := tokens(text)) < _PASTED_WORDS or text.rstrip().endswith("?"):
        return []
    return [Term(found[:_MOST_TERMS], _PASTED_WEIGHT, is_pasted=True)]


def _prefix_terms(word: str) -> Iterator[Term]:
    """The terms for `prefix*`, and for a commit's hash, which history may hold at another length."""
    found = tokens(word)
    if found and re.fullmatch(r"[^*]*[^\W_]{2}\*", word) and not is_unspaced(found[-1]):
        yield Term((found[-1][:_LONGEST_PREFIX],), is_prefix=True)
    elif len(found) == 1 and re.fullmatch(_HASH, found[0]):
        yield Term(found, is_prefix=True)
        yield from (Term((found[0][:length],)) for length in _ABBREVIATED if length < len(found[0]))


def tokens(text: str) -> tuple[str, ...]:
    return tuple(analyzer("words").analyze(searchable(text)))


@lru_cache(maxsize=4096)
def stem(token: str) -> str:
    return next(iter(analyzer("stems").analyze(token)), token)


def common_start(token: str) -> str:
    """What all of a word's forms start with."""
    root = stem(token)
    return root if token.startswith(root) else root[:-1] or token


def content_stems(words: Iterable[str]) -> set[str]:
    """The stems of those tokens that carry meaning."""
    return set(map(stem, set(words) - STOP_WORDS))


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
            yield Term(parts, PART_WEIGHT)  # maxRetries also finds max_retries.
        pieces = (*found, *parts) if len(found) > 1 else parts
        yield from (Term((piece,), PART_WEIGHT) for piece in pieces if len(piece) > 1)


def _unspaced_terms(found: tuple[str, ...]) -> Iterator[Term]:
    """The terms of a script without spaces, where every pair of neighbouring characters may be a word."""
    for unspaced, group in groupby(found, is_unspaced):
        run = tuple(group)
        yield from [Term(run), *map(Term, pairwise(run))] if unspaced else (Term((token,)) for token in run)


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
