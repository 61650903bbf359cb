"""A list of tasks that an agent keeps as Markdown."""

import re
from collections.abc import Mapping

from threadkeep.base.model import Json
from threadkeep.formats.work import Task, Tasks

_STATUSES: Mapping[str, Json] = {" ": "pending", "/": "in_progress", "-": "in_progress"}


def tasks_in(markdown: str) -> Tasks:
    items = re.findall(r"(?m)^[ \t]*[-*] `?\[([ xX/-])\]`? +(.+)", markdown)
    return Tasks([Task(text.strip(), _STATUSES.get(mark, "completed")) for mark, text in items])
