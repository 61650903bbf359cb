"""Whether the person rejected a remedy afterwards. Sync keeps the words, so that a hook reads no record."""

import re

from threadkeep.archive import messages
from threadkeep.archive.messages import Row
from threadkeep.work.excerpts import shortened
from threadkeep.work.history import History

_READ, _LENGTH = 600, 300  # An objection comes early in a prompt.
_PROMPTS = 3  # After a remedy, in which an objection may name it.
_RECENT_CALLS = 12  # After more, "undo that" is about something else.

# These reject what was just done, without having to name it.
_REJECTS = (
    r"^\W*(?:no+|nein|non|não|нет|stop)\s*!"
    r"|\bwrong (?:fix|way|approach|solution)"
    r"|\b(?:that|this)(?:['’]s| is| was) (?:wrong|not (?:the fix|what i))"
    r"|\b(?:revert|undo|roll back|(?:never|don['’]?t|do not)(?: ever)? do) (?:that|this|it)\b"
    r"|\bshould(?:n['’]?t| not) have\b|\byou(?: just|['’]ve| have)? (?:deleted|dropped|wiped|destroyed|broke)"
    r"|\b(?:war falsch|rückgängig|nie wieder|deshaz|desfaça|annule ça|отмени|откати)"
    r"|撤销|你错了|元に戻して|되돌려"
)
# These are about a remedy only if they name it.
_FORBIDS = (
    r"\b(?:never(?! ?mind)|(?:don['’]?t|do not)(?! (?:forget|worry|know|see|think|understand))|stop \w+ing"
    r"|must not|should(?:n['’]?t| not)|why did you|revert|undo|nie(?:mals)?|nunca|jamais|никогда|нельзя)\b"
    r"|不要|禁止|ないで|하지 ?마"
)
_VAGUE = frozenset(("edit", "run", "git", "test", "tests", "the", "and", "for", "not", "use", "with"))

_LATER = """
SELECT id, time, text FROM objections JOIN messages ON id = message
WHERE session = ? AND (time, id) > (?, ?) AND time <= ? ORDER BY time, id LIMIT ?
"""
_CALLS_BETWEEN = """
SELECT count(*) FROM calls JOIN messages ON id = message
WHERE session IN (?, ?) AND kind IN ('command', 'commit', 'edit') AND time > ? AND time < ?
"""


def objection_in(prompt: str) -> str | None:
    """The sentences of a prompt that reject or forbid something."""
    opening = prompt[:_READ]
    if not _objects(opening):
        return None
    sentences = re.split(r"(?<=[.!?])\s+|(?<=[。！？])|\n", opening)
    return shortened(" ".join(filter(_objects, sentences)), _LENGTH) or None


def objection_to(history: History, failure: Row, done: int, ways: list[str]) -> str | None:
    """What the person said against the ways in which a failure was mended at the time `done`."""
    top = history.top(failure.session)
    if not (later := history.db.execute(_LATER, (top, done, failure.id, history.until, _PROMPTS)).fetchall()):
        return None
    # A sub-agent's remedy is answered in the session above it.
    start = failure._replace(
        id=failure.id if top == failure.session else messages.id_range(top)[0], time=done
    )
    prompts = [row.id for row in messages.said_after(history.db, start, "user", history.until, _PROMPTS)]
    for prompt, time, text in later:
        if prompt in prompts and any(names(text, way) for way in ways):
            return str(history.masked_again(text))
        if [prompt] == prompts[:1] and re.search(_REJECTS, text.lower()):
            (calls,) = history.db.execute(_CALLS_BETWEEN, (top, failure.session, done, time)).fetchone()
            if calls <= _RECENT_CALLS:
                return str(history.masked_again(text))
    return None


def names(objection: str, way: str) -> bool:
    """Whether an objection has a word of a way, or the start of one, as "drop" is of `dropdb`."""
    said, done = (set(re.findall(r"\w{3,}", text.lower(), re.ASCII)) - _VAGUE for text in (objection, way))
    return any(own == word or (len(word) > 3 and own.startswith(word)) for word in said for own in done)


def _objects(text: str) -> bool:
    return bool(re.search(f"{_REJECTS}|{_FORBIDS}", text.lower()))
