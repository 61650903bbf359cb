"""Values as agent-memory writes them."""

import json
import re
from datetime import UTC, datetime

from threadkeep.base.model import Json
from threadkeep.notes.note import moment

_LONGEST_ID = 128
_CONTROL = r"[\x00-\x1f\x7f-\x9f]"


def as_json(value: Json) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def stamp() -> str:
    """The time, for a file's name."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}"


def instant(time: str) -> datetime:
    """A time to sort by. What is not a time comes before all others."""
    return moment(time) or datetime.min.replace(tzinfo=UTC)


def new_id() -> str:
    from ulid import ULID

    return str(ULID())


def is_id(text: str) -> bool:
    """Whether it may name a user or a session, and so a folder."""
    fits = 0 < len(text.encode(errors="replace")) <= _LONGEST_ID
    return fits and text != "." and not re.search(rf"[/\\\ud800-\udfff]|\.\.|{_CONTROL}", text)


def one_line(text: str) -> str:
    return re.sub(_CONTROL, " ", text)
