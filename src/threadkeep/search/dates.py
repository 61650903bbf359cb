"""Reading the period that a question names, such as "in March" or "last week"."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta

from threadkeep.base.model import to_milliseconds
from threadkeep.tuples import NamedTuple

_MONTHS = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_CUES = frozenset(
    (*_MONTHS, *(month[:3] for month in _MONTHS), *_WEEKDAYS, "today", "yesterday", "last", "this", "ago")
)
_NUMBERS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}
_MONTH = rf"({'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in _MONTHS)})"
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?"
_LEAD = r"(?:(in|during|between|from|since|of|early|late|mid|last) )?"
_NAMED = rf"\b{_LEAD}(?:{_DAY} (?:of )?)?{_MONTH}\b\.?(?: {_DAY}\b)?(?:,? ?(\d{{4}})\b)?"
_DAY_MS = 86_400_000
_FADE_AFTER_DAYS = 7  # Things get talked about for a while after they happen, but hardly before.


class Period(NamedTuple):
    start: int
    end: int

    def closeness(self, time: int) -> float:
        if time < self.start:
            return math.exp((time - self.start) / _DAY_MS)
        return 1.0 if time < self.end else math.exp((self.end - time) / (_FADE_AFTER_DAYS * _DAY_MS))

    @property
    def widened(self) -> tuple[int, int]:
        return self.start - _DAY_MS, self.end + _FADE_AFTER_DAYS * _DAY_MS


def named_period(text: str, words: tuple[str, ...], today: date, latest: Callable[[], date]) -> Period | None:
    """The period that `text` names, if any. Its tokens, `words`, spare most queries the patterns.

    A month with no year is the last one up to the `latest` day that has history.
    """
    if not any(word in _CUES or (len(word) == 4 and word.isdecimal()) for word in words):
        return None
    for read, end in ((_absolute, min(today, latest())), (_relative, today)):
        with suppress(ValueError, OverflowError):
            if days := read(text.lower(), end):
                return Period(*(to_milliseconds(datetime(day.year, day.month, day.day)) for day in days))
    return None


def _absolute(text: str, today: date) -> tuple[date, date] | None:
    if match := re.search(r"\b(\d{4})-(\d\d)-(\d\d)\b", text):
        return _days(date(*map(int, match.groups())), 1)
    # "may" and "march" alone are ordinary words.
    if named := [
        match for match in re.finditer(_NAMED, text) if match[1] or match[2] or match[4] or match[5]
    ]:
        periods = [_named(match, match[5] or named[-1][5], today) for match in named]
        return min(start for start, _ in periods), max(end for _, end in periods)
    if match := re.search(r"\b(?:in|during|of) (20\d\d)\b", text):
        return date(int(match[1]), 1, 1), date(int(match[1]) + 1, 1, 1)
    return None


def _named(match: re.Match[str], year: str | None, today: date) -> tuple[date, date]:
    day, month = match[2] or match[4], [name[:3] for name in _MONTHS].index(match[3][:3]) + 1
    latest = today.year - ((month, int(day or 1)) > (today.month, today.day))
    first = date(int(year or latest), month, int(day or 1))
    return _days(first, 1) if day else _month(first)


def _relative(text: str, today: date) -> tuple[date, date] | None:
    if match := re.search(r"\b(?:today|this morning|(yesterday|last night))\b", text):
        return _days(today - timedelta(bool(match[1])), 1)
    if match := re.search(rf"\b(\d+|{'|'.join(_NUMBERS)}) (day|week|month|year)s? ago\b", text):
        size = _DAYS_IN[match[2]]
        return _days(today - timedelta((_NUMBERS.get(match[1]) or int(match[1])) * size + size // 2), size)
    if match := re.search(rf"\b(?:on|last) ({'|'.join(_WEEKDAYS)})\b", text):
        return _days(today - timedelta((today.weekday() - _WEEKDAYS.index(match[1]) - 1) % 7 + 1), 1)
    if not (match := re.search(r"\b(this|last) (week|month|year)\b", text)):
        return None
    back = match[1] == "last"
    if match[2] == "week":
        return _days(today - timedelta(today.weekday() + 7 * back), 7)
    if match[2] == "month":
        return _month((today.replace(day=1) - timedelta(back)).replace(day=1))
    return date(today.year - back, 1, 1), date(today.year - back + 1, 1, 1)


def _days(first: date, count: int) -> tuple[date, date]:
    return first, first + timedelta(count)


def _month(first: date) -> tuple[date, date]:
    return first, (first + timedelta(32)).replace(day=1)
