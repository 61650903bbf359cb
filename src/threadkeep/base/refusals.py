"""What a model's server says when it refuses: why, and how long to wait."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

from threadkeep.base.masking import MASK
from threadkeep.base.model import Json

_DETAIL_LENGTH = 300


def error_detail(body: Json, key: str) -> str:
    """The message in an error's body, on one line and after a colon. Empty if it has none."""
    parameter = None
    for name in ("error", "message"):
        if isinstance(body, dict):
            parameter, body = body.get("param"), body.get(name, body)
    text = str(body or "")
    if parameter and str(parameter) not in text:
        text = f"{parameter}: {text}"
    # Some servers repeat the key that they refuse.
    text = " ".join((text.replace(key, MASK) if key else text).split())[:_DETAIL_LENGTH].rstrip(".")
    return text and f": {text}"


def retry_after(header: Callable[[str], str | None]) -> float:
    """The seconds that a response's `Retry-After` names, as a number or as a date. 0 if it names none."""
    text = header("retry-after") or ""
    with suppress(ValueError, OverflowError):
        seconds = mktime_tz(date) - time.time() if (date := parsedate_tz(text)) else float(text)
        if math.isfinite(seconds):
            return max(seconds, 0)
    return 0


def when_to_retry(seconds: float) -> str:
    """The remedy for a server that is busy."""
    return f"Try again in {math.ceil(seconds)} seconds" if seconds > 1 else "Try again later"
