"""Copilot CLI's tasks: rows of a table that the model writes in SQL."""

import re
from collections.abc import Iterator, Mapping

from threadkeep.base.model import Json
from threadkeep.formats.work import Task, Tasks

_TEXT = r"'(?:[^']|'')*+'"
_STATEMENT = rf"(?:{_TEXT}|[^;'])++"
_INSERT = r"(?is)\s*INSERT\s+(?:OR\s+\w+\s+)?INTO\s+todos\s*\(([^)]*)\)\s*VALUES(.*)"
_ROW = rf"\(((?:{_TEXT}|[^()'])*+)\)"
_UPDATE = r"(?is)\s*UPDATE\s+todos\s+SET\b.*?\bstatus\s*=\s*'(\w+)'.*?\bWHERE\s+id\s*(?:=|IN\b)(.*)"
_STATUSES: Mapping[str, Json] = {"in_progress": "in_progress", "done": "completed"}


def tasks_in_sql(query: str) -> Iterator[Tasks]:
    """The tasks that plain statements add, or give a status by their id."""
    tasks: list[Task] = []
    for statement in re.findall(_STATEMENT, query):
        if inserted := re.match(_INSERT, statement):
            columns = re.findall(r"\w+", inserted[1].lower())
            for values in re.findall(_ROW, inserted[2]):
                row = dict(zip(columns, map(_unquoted, re.findall(rf"{_TEXT}|\w+", values)), strict=False))
                status = _STATUSES.get(row.get("status", ""), "pending")
                tasks += [Task(row["title"], status, row.get("id"))] if "title" in row else []
        elif changed := re.match(_UPDATE, statement):
            status = _STATUSES.get(changed[1], "pending")
            tasks += [Task(None, status, _unquoted(name)) for name in re.findall(_TEXT, changed[2])]
    if tasks:
        yield Tasks(tasks, is_whole=False)


def _unquoted(value: str) -> str:
    return value[1:-1].replace("''", "'") if value.startswith("'") else value
