"""What a tool call does, as far as its arguments say. Its result says whether it succeeded."""

from collections.abc import Sequence
from typing import Literal

from threadkeep.tuples import NamedTuple


class Command(NamedTuple):
    """A shell command. `folder` is None if it runs in the session's."""

    text: str
    folder: str | None = None


class Edit(NamedTuple):
    """A change to one file. Either text is None where the call does not show it.

    A `replace` has a stretch of the file before and after, and a `write` all of its new content.
    """

    path: str
    kind: Literal["replace", "write", "append", "delete"]
    before: str | None = None
    after: str | None = None
    replaces_all: bool = False


class FileRead(NamedTuple):
    """`is_whole` if the call asks for all of the file, and for nothing else."""

    path: str
    is_whole: bool = False


class FileSnapshot(NamedTuple):
    """A file as a call found it, which some agents record with the call's result.

    Unless it `is_whole`, `text` is some lines, the first of which is number `line`. `applied` is the edit
    as the agent made it, where that may differ from what the call asked for.
    """

    text: str
    is_whole: bool = True
    line: int = 1
    applied: Edit | None = None


class Task(NamedTuple):
    """An item of a task list. One with no text changes the status of the task that has its `id`."""

    text: str | None
    status: Literal["pending", "in_progress", "completed", "cancelled"] | None = "pending"
    id: str | None = None


class Tasks(NamedTuple):
    """The whole list, or if not `is_whole`, tasks that are added or changed."""

    tasks: Sequence[Task]
    is_whole: bool = True


class Plan(NamedTuple):
    text: str


Work = Command | Edit | FileRead | Tasks | Plan
