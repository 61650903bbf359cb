"""Turns for a prompt that a harness has added to, and links that only a prompt's words can make."""

from collections.abc import Iterable, Iterator

from threadkeep.formats.items import Links, Turn
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import NOTICE
from threadkeep.formats.values import content_id

_ADDED = 1000  # From the part of a turn to that of the notice beside it.
_DAY = 86_400_000


def parted(turn: Turn, words: str, additions: Iterable[str], label: str = NOTICE) -> Iterator[Turn]:
    """A person's words and the harness's, as two turns. If only the harness spoke, it has the turn's part."""
    added = "\n".join(filter(None, map(str.strip, additions)))
    if not words.strip():
        yield turn._replace(role="tool", text=added, label=label)
        return
    if added:
        yield turn._replace(part=_ADDED + turn.part, role="tool", text=added, label=label)
    yield turn._replace(text=words)


def recurring_notice(part: int, text: str, time: int | None) -> Turn:
    """A notice that a harness may give every minute. Equal ones are shown once a day."""
    return Turn(part, "tool", text, time, f"day {(time or 0) // _DAY}", NOTICE)


def task_alias(task: str) -> str:
    """A name for the sub-agent that was given `task`, where no record pairs its id with a call."""
    return f"task:{content_id([task.strip()])}"


def task_given(session: Summary, task: str, call: str) -> Links:
    """The link from a task's sub-agent to its call. A task that two calls gave leads to neither."""
    alias = task_alias(task)
    return Links(spawns={alias: call if session.links.spawns.get(alias, call) == call else ""})
