"""Finding a query's words in a message, and choosing the stretch that shows the most of them."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

from threadkeep.search.analysis import NON_ASCII, composed, fold, is_unspaced
from threadkeep.search.english import irregular_forms
from threadkeep.search.query import Term, common_start, parse_query, stem
from threadkeep.tuples import NamedTuple

SNIPPET_LENGTH = 280
SENTENCE_END = r"\n\s*|(?<=[.!?。]) +"

_LEAD = 90
_MATCHES_PER_TERM = 40
_CONTROLS = dict.fromkeys(
    (*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)), " "
)


class Occurrence(NamedTuple):
    start: int
    end: int
    term: Term
    worth: float


def snippet(text: str, terms: list[Term], length: int = SNIPPET_LENGTH) -> str:
    """One line of plain text."""
    text = text if text.isascii() else composed(text)
    if len(text) <= length:
        return excerpt(text, 0, length)
    first, last = best_stretch(matches(text, terms), length)
    start = _sentence_start(text, first, min(_LEAD, max(length - (last - first), 0)))
    return excerpt(text, start, length, last)


def excerpt(text: str, start: int, length: int, at_least: int = 0) -> str:
    """A stretch as one line, which ends with a word, `at_least` so far into the text."""
    end = _word_end(text, max(start + length, at_least), max(start, at_least))
    line = " ".join(text[start:end].translate(_CONTROLS).split())
    return f"{'… ' if start else ''}{line}{' …' if end < len(text) else ''}"


def sentences(text: str) -> list[str]:
    """A text's lines, cut where a sentence ends."""
    return [sentence for piece in re.split(SENTENCE_END, text) if (sentence := piece.strip())]


def closing_question(text: str, length: int) -> str | None:
    """The last question near a reply's end, as one line."""
    questions = [
        sentence for sentence in sentences(text[-8 * length :]) if sentence.rstrip("*_ ").endswith("?")
    ]
    return snippet(questions[-1], [], length) if questions else None


def highlights(text: str, query: str) -> Iterator[tuple[str, bool]]:
    """Split a snippet into stretches, each marked by whether it matches the query."""
    return stretches(text, parse_query(query).terms)


def stretches(text: str, terms: list[Term]) -> Iterator[tuple[str, bool]]:
    position = 0
    for match in matches(text, terms):
        if match.end > position:
            yield text[position : match.start], False
            yield text[max(match.start, position) : match.end], True
            position = match.end
    yield text[position:], False


def matches(text: str, terms: list[Term]) -> list[Occurrence]:
    """Where the terms occur, in order."""
    folded, original = _folded(text)
    words = [term for term in terms if len(term.tokens) == 1 and not term.required]
    terms = [
        *terms,
        *(Term((form,), term.weight) for term in words for form in irregular_forms(term.tokens[0])),
    ]
    found = (
        match
        for term in terms
        if _needle(term)[0] in folded
        for match in islice(_occurrences(text, folded, original, term), _MATCHES_PER_TERM)
    )
    return sorted(found)


def _folded(text: str) -> tuple[str, Callable[[int], int]]:
    """`text` as the index sees it, and a way back from its positions."""
    if text.isascii():
        return text.lower(), int
    if all(fold(sign) == sign for sign in set(re.findall(NON_ASCII, text))):
        return text.encode().lower().decode(), int
    marks, shifts = [0], [0]

    def replace(run: re.Match[str]) -> str:
        plain = fold(run[0])
        if len(plain) != len(run[0]):
            shifts.append(shifts[-1] + len(run[0]) - len(plain))
            marks.append(run.end() - shifts[-1])
        return plain

    folded = re.sub(NON_ASCII, replace, text).lower()
    return folded, lambda position: min(position + shifts[bisect_right(marks, position) - 1], len(text))


def _occurrences(text: str, folded: str, original: Callable[[int], int], term: Term) -> Iterator[Occurrence]:
    needle, root, first, rest = _needle(term)
    found = folded.find(needle)
    while found >= 0:
        start, end = original(found), _phrase_end(folded, found + len(needle), rest)
        inside_word = (
            found and folded[found - 1].isalnum() and first[0].isalnum() and not is_unspaced(first[0])
        )
        if end and (not inside_word or text[start : start + 1].isupper() or is_unspaced(folded[found - 1])):
            if not is_unspaced(folded[end - 1]):
                while (
                    end < len(folded)
                    and folded[end].isalpha()
                    and text[original(end) : original(end) + 1].islower()
                ):
                    end += 1
            word = folded[found:end]
            if rest or word == first or term.is_prefix or stem(word) == root:
                yield Occurrence(
                    start, original(end), term, term.weight * len(term.tokens) * (10 if term.required else 1)
                )
        found = folded.find(needle, found + 1)


@lru_cache(256)
def _needle(term: Term) -> tuple[str, str | None, str, list[str]]:
    """What all of a term's forms start with, its stem if it may vary, its first word, and the others."""
    first, *rest = map(_as_written, term.tokens)
    if rest or term.required or term.is_prefix or is_unspaced(first):
        return first, None, first, rest
    return common_start(first), stem(first), first, rest


def _as_written(token: str) -> str:
    is_emoji = token.startswith("emoji") and re.fullmatch(r"emoji(?:1f[0-9a-f]{3}|2[67][0-9a-f]{2})", token)
    return chr(int(token[5:], 16)) if is_emoji else token


def _phrase_end(folded: str, position: int, rest: list[str]) -> int | None:
    for token in rest:
        while not folded.startswith(token, position):
            if position >= len(folded) or folded[position].isalnum():
                return None
            position += 1
        position += len(token)
    return position


def best_stretch(found: list[Occurrence], length: int) -> tuple[int, int]:
    """A term that occurs seldom in the message says more about where to look than one all over it."""
    counts: dict[Term, int] = {}
    for match in found:
        counts[match.term] = counts.get(match.term, 0) + 1
    best, stretch = 0.0, (0, 0)
    for number, first in enumerate(found):
        seen, last = {first.term: first.worth}, first.end
        for other in islice(found, number + 1, None):
            if other.end - first.start > length - _LEAD // 3:
                break
            if other.term not in seen:
                seen[other.term], last = other.worth, max(last, other.end)
        worth = sum(value * (1 + 1 / counts[term]) for term, value in seen.items())
        if worth > best:
            best, stretch = worth, (first.start, min(last, first.start + 2 * length))
    return stretch


def _sentence_start(text: str, position: int, room: int) -> int:
    if position <= room:
        return 0
    earliest = position - room
    breaks = (text.rfind(mark, earliest, position) + len(mark) for mark in ("\n", ". ", "? ", "! ", "。"))
    if (start := max(breaks)) > max(earliest, 2):
        return start
    return text.find(" ", earliest, position) + 1 or earliest


def _word_end(text: str, position: int, at_least: int) -> int:
    if position >= len(text):
        return len(text)
    space = text.rfind(" ", max(at_least, position - 30), position)
    return space if space > 0 else position
