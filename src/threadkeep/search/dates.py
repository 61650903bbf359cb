"""Reading the period that a question or a filter names, such as "in March" or "last week"."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta

from threadkeep.base.model import to_milliseconds
from threadkeep.base.zone import zoned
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
_AGE = rf"(\d+|(?:{'|'.join(_NUMBERS)})(?= )) ?([a-z]+?)s?(?: ago)?"
_UNITS = {
    **dict.fromkeys(("min", "minute"), timedelta(minutes=1)),
    **dict.fromkeys(("h", "hour"), timedelta(hours=1)),
    **{name: timedelta(days) for unit, days in _DAYS_IN.items() for name in (unit, unit[0])},
    "mo": timedelta(_DAYS_IN["month"]),
}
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
                return Period(*map(midnight, days))
    return None


def midnight(day: date) -> int:
    """The first millisecond of a local day."""
    return to_milliseconds(zoned(datetime(day.year, day.month, day.day)))


def named_moment(text: str, now: datetime) -> datetime | tuple[date, date]:
    """The time that all of `text` names, or its days: the first, and the one after the last.

    Raises ValueError if it names neither.
    """
    words, today = " ".join(text.lower().split()), now.date()
    if (age := re.fullmatch(_AGE, words)) and age[2] in _UNITS:
        moment = now - (_NUMBERS.get(age[1]) or int(age[1])) * _UNITS[age[2]]
        is_day = words.endswith("ago") and _UNITS[age[2]].days
        return _days(moment.date(), 1) if is_day else moment
    if match := re.fullmatch(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?", words):
        first = date(*(int(part or 1) for part in match.groups()))
        return _days(first, 1) if match[3] else _month(first) if match[2] else _year(first.year)
    if weekday := [at for at, name in enumerate(_WEEKDAYS) if words in (name, name[:3])]:
        return _days(today - timedelta((today.weekday() - weekday[0]) % 7), 1)
    if match := re.fullmatch(_NAMED, words):
        return _named(match, match[5], today)
    if days := _relative(words, today, re.fullmatch):
        return days
    if len(text) <= len("2026-03-14"):
        return _days(date.fromisoformat(text), 1)
    return datetime.fromisoformat(text)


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
        return _year(int(match[1]))
    return None


def _named(match: re.Match[str], year: str | None, today: date) -> tuple[date, date]:
    day, month = match[2] or match[4], [name[:3] for name in _MONTHS].index(match[3][:3]) + 1
    latest = today.year - ((month, int(day or 1)) > (today.month, today.day))
    first = date(int(year or latest), month, int(day or 1))
    return _days(first, 1) if day else _month(first)


def _relative(
    text: str, today: date, find: Callable[[str, str], re.Match[str] | None] = re.search
) -> tuple[date, date] | None:
    if match := find(r"\b(?:today|this morning|(yesterday|last night))\b", text):
        return _days(today - timedelta(bool(match[1])), 1)
    if match := find(rf"\b(\d+|{'|'.join(_NUMBERS)}) (day|week|month|year)s? ago\b", text):
        size = _DAYS_IN[match[2]]
        return _days(today - timedelta((_NUMBERS.get(match[1]) or int(match[1])) * size + size // 2), size)
    if match := find(rf"\b(?:on|last) ({'|'.join(_WEEKDAYS)})\b", text):
        return _days(today - timedelta((today.weekday() - _WEEKDAYS.index(match[1]) - 1) % 7 + 1), 1)
    if not (match := find(r"\b(this|last) (week|month|year)\b", text)):
        return None
    back = match[1] == "last"
    if match[2] == "week":
        return _days(today - timedelta(today.weekday() + 7 * back), 7)
    if match[2] == "month":
        return _month((today.replace(day=1) - timedelta(back)).replace(day=1))
    return _year(today.year - back)


def _days(first: date, count: int) -> tuple[date, date]:
    return first, first + timedelta(count)


def _month(first: date) -> tuple[date, date]:
    return first, (first + timedelta(32)).replace(day=1)


def _year(year: int) -> tuple[date, date]:
    return date(year, 1, 1), date(year + 1, 1, 1)
