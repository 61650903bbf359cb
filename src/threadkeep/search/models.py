"""What a model filter means: in which sessions which model answered."""

import re

from threadkeep.archive.database import Connection

# So `gpt5` is `gpt-5` and `opus-4.5` is `opus-4-5`, but `gpt-4` is not `gpt-4o`.
_WORD = r"[^\W\d_]+|\d[^\W_]*"


def sessions_by_model(db: Connection, visible: set[int] | None) -> dict[str, set[int]]:
    """The visible sessions in which each answered. A sub-agent has only its own, as it often has another."""
    sessions: dict[str, set[int]] = {}
    for row, model in db.execute("SELECT DISTINCT session, model FROM usage WHERE model IS NOT NULL"):
        if visible is None or row in visible:
            sessions.setdefault(model, set()).add(row)
    return sessions


def answered_by(sessions: dict[str, set[int]], model: str) -> set[int]:
    return {row for name, rows in sessions.items() if is_model(name, model) for row in rows}


def is_model(name: str, typed: str) -> bool:
    """Whether a model's id has these words in a row, such as `opus` or `gpt-5`."""
    return "-".join(_words(typed)) in short_names(name)


def short_names(model: str) -> list[str]:
    """All that a person may type for a model: each run of its id's words."""
    words = _words(model)[:16]  # An id comes from a transcript, and may be of any length.
    return ["-".join(words[start:end]) for end in range(len(words) + 1) for start in range(end)]


def _words(model: str) -> list[str]:
    return re.findall(_WORD, model.casefold())
