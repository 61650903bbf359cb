"""The tools for tasks: work that a later session can resume."""

import posixpath
import re
from collections.abc import Mapping

from pydantic import Field

from threadkeep.base.model import Json
from threadkeep.compat.anolisa import page
from threadkeep.compat.anolisa.errors import Invalid, Missing
from threadkeep.compat.anolisa.mount import Mount, within_limit
from threadkeep.compat.anolisa.page import Fields, Page, quoted
from threadkeep.compat.anolisa.tools.base import ChangingTool, Count, MountReply, MountTool
from threadkeep.compat.anolisa.tree import FileTree
from threadkeep.compat.anolisa.wire import as_json, instant, new_id, now

_OPEN = ("in-progress", "blocked")
_STATUSES = (*_OPEN, "done", "cancelled")
_SECTIONS = {
    "next_steps": ("Next Steps", "{number}. {item}"),
    "blockers": ("Blockers", "- {item}"),
    "files_modified": ("Files Modified", "- `{item}`"),
    "decisions": ("Decisions Made", "- {item}"),
}
_ORDER = ("id", "title", "status", "progress", *_SECTIONS, "session_history", "created_at", "updated_at")


class MemoryTaskSave(ChangingTool):
    """Create a task, or update the one with this id. Fields that are left out stay as they are."""

    title: str
    status: str | None = Field(None, description="in-progress, blocked, done or cancelled.")
    progress: Count | None = Field(None, description="0 to 100.")
    next_steps: list[str] | None = None
    blockers: list[str] | None = None
    files_modified: list[str] | None = None
    decisions: list[str] | None = None
    context: str | None = None
    id: str | None = None

    def run(self, mount: Mount) -> MountReply:
        task = _save(mount, self.id, self.model_dump(exclude_none=True))
        state = f"status={_status(task)}, progress={_progress(task)}%"
        return MountReply(f"task saved: {task.value('id')} ({state})", path=task.path)


class MemoryTaskResume(MountTool):
    """All that was saved of a task, as Markdown."""

    id: str

    def run(self, mount: Mount) -> str:
        task = _read(mount.tree, self.id)
        parts = [f"## Task: {task.value('title')} ({_status(task)} — {_progress(task)}%)"]
        for key, (heading, form) in _SECTIONS.items():
            if items := task.items(key):
                lines = (form.format(number=number, item=item) for number, item in enumerate(items, 1))
                parts.append("\n".join((f"### {heading}", *lines)))
        if task.body:
            parts.append(f"### Context\n{task.body}")
        return "\n\n".join(parts) + "\n"


class MemoryTaskList(MountTool):
    """List tasks as JSON: those with this status, or else those in progress or blocked."""

    status: str | None = None

    def run(self, mount: Mount) -> str:
        tasks = (
            task for task in page.read_pages(mount.tree, "tasks") if task.path.count("/") == 1 and task.fields
        )
        wanted = [task for task in tasks if _status(task) in ((self.status,) if self.status else _OPEN)]
        rows = [
            {
                "id": posixpath.basename(task.path).removesuffix(".md"),
                "title": task.value("title"),
                "status": _status(task),
                "progress": _progress(task),
                "next_steps_count": len(task.items("next_steps")),
                "files_count": len(task.items("files_modified")),
                "updated_at": task.value("updated_at"),
            }
            for task in sorted(wanted, key=lambda task: instant(task.value("updated_at")), reverse=True)
        ]
        return as_json(rows)


class MemoryTaskClose(ChangingTool):
    """Mark a task as done."""

    id: str
    reason: str | None = None

    def run(self, mount: Mount) -> MountReply:
        parts = (_read(mount.tree, self.id).body, self.reason and f"**Closed**: {self.reason}")
        closed = {"status": "done", "progress": 100, "context": "\n\n".join(filter(None, parts))}
        return MountReply(f"task {self.id} closed (done)", path=_save(mount, self.id, closed).path)


def _save(mount: Mount, id: str | None, given: Mapping[str, Json]) -> Page:
    """Write a task. `given` replaces those fields, and `context` the body. Other keys stay."""
    if (status := given.get("status", _OPEN[0])) not in _STATUSES:
        raise Invalid(f"unknown status '{status}'; expected in-progress, blocked, done, or cancelled")
    id = new_id() if id is None else id
    old = _read(mount.tree, id) if mount.tree.find(path := _path(id)) else page.parse(path, "")
    sessions = dict.fromkeys((*old.items("session_history"), mount.run.name))
    fields: Fields = {"title": '""', "status": _OPEN[0], "progress": "0", "created_at": now(), **old.fields}
    fields |= {"id": id, "updated_at": now(), "session_history": list(map(quoted, sessions))}
    fields |= {key: list(map(quoted, given[key])) for key in _SECTIONS if key in given}
    if given.get("title"):
        fields["title"] = quoted(given["title"])
    if "status" in given:
        fields["status"] = status
    if "progress" in given:
        fields["progress"] = str(min(given["progress"], 100))
    ordered = {key: fields[key] for key in (*_ORDER, *fields) if fields.get(key)}
    data = page.render(ordered, given.get("context", old.body))
    mount.tree.write(path, within_limit("task", data, mount.config.max_write_bytes), overwrite=True)
    return page.parse(path, data.decode())


def _read(tree: FileTree, id: str) -> Page:
    if not tree.find(path := _path(id)):
        raise Missing(f"task {id}")
    return page.parse(path, tree.text(path))


def _status(task: Page) -> str:
    return task.value("status") or _OPEN[0]


def _progress(task: Page) -> int:
    return min(int(task.number("progress")), 100)


def _path(id: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,128}", id):
        raise Invalid(f"invalid task id '{id}'; use 1 to 128 of A-Z a-z 0-9 _ -")
    return f"tasks/{id}.md"


TOOLS = (MemoryTaskSave, MemoryTaskResume, MemoryTaskList, MemoryTaskClose)
