"""Tasks: work that a later session can resume."""

import posixpath
import re
from collections.abc import Mapping

from threadkeep.base.model import Json
from threadkeep.compat.anolisa import page
from threadkeep.compat.anolisa.errors import Invalid, Missing
from threadkeep.compat.anolisa.page import Fields, Page, quoted
from threadkeep.compat.anolisa.tree import FileTree
from threadkeep.compat.anolisa.wire import instant, new_id, now

_OPEN = ("in-progress", "blocked")
_STATUSES = (*_OPEN, "done", "cancelled")
_SECTIONS = {
    "next_steps": ("Next Steps", "{number}. {item}"),
    "blockers": ("Blockers", "- {item}"),
    "files_modified": ("Files Modified", "- `{item}`"),
    "decisions": ("Decisions Made", "- {item}"),
}
_ORDER = ("id", "title", "status", "progress", *_SECTIONS, "session_history", "created_at", "updated_at")


class Tasks:
    def __init__(self, tree: FileTree, session: str, cap: int) -> None:
        self._tree, self._session, self._cap = tree, session, cap

    def save(self, id: str | None, given: Mapping[str, Json]) -> Page:
        """`given` replaces those fields, and `context` the body. Keys that someone else added stay."""
        if (status := given.get("status", _OPEN[0])) not in _STATUSES:
            raise Invalid(f"unknown status '{status}'; expected in-progress, blocked, done, or cancelled")
        id = new_id() if id is None else id
        old = self._read(id) if self._tree.find(path := _path(id)) else page.parse(path, "")
        sessions = dict.fromkeys((*old.items("session_history"), self._session))
        fields: Fields = {
            "title": '""',
            "status": _OPEN[0],
            "progress": "0",
            "created_at": now(),
            **old.fields,
        }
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
        if len(data) > self._cap:
            raise Invalid(f"task content {len(data)} bytes exceeds limit {self._cap} bytes")
        self._tree.write(path, data, overwrite=True)
        return page.parse(path, data.decode())

    def close(self, id: str, reason: str | None) -> Page:
        context = "\n\n".join(filter(None, (self._read(id).body, reason and f"**Closed**: {reason}")))
        return self.save(id, {"status": "done", "progress": 100, "context": context})

    def resume(self, id: str) -> str:
        task = self._read(id)
        parts = [f"## Task: {task.value('title')} ({status_of(task)} — {progress_of(task)}%)"]
        for key, (heading, form) in _SECTIONS.items():
            if items := task.items(key):
                lines = (form.format(number=number, item=item) for number, item in enumerate(items, 1))
                parts.append("\n".join((f"### {heading}", *lines)))
        if task.body:
            parts.append(f"### Context\n{task.body}")
        return "\n\n".join(parts) + "\n"

    def listing(self, status: str | None) -> list[Json]:
        tasks = (
            task for task in page.read_pages(self._tree, "tasks") if task.path.count("/") == 1 and task.fields
        )
        wanted = [task for task in tasks if status_of(task) in ((status,) if status else _OPEN)]
        return [
            {
                "id": posixpath.basename(task.path).removesuffix(".md"),
                "title": task.value("title"),
                "status": status_of(task),
                "progress": progress_of(task),
                "next_steps_count": len(task.items("next_steps")),
                "files_count": len(task.items("files_modified")),
                "updated_at": task.value("updated_at"),
            }
            for task in sorted(wanted, key=lambda task: instant(task.value("updated_at")), reverse=True)
        ]

    def _read(self, id: str) -> Page:
        if not self._tree.find(path := _path(id)):
            raise Missing(f"task {id}")
        return page.parse(path, self._tree.text(path))


def status_of(task: Page) -> str:
    return task.value("status") or _OPEN[0]


def progress_of(task: Page) -> int:
    return min(int(task.number("progress")), 100)


def _path(id: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,128}", id):
        raise Invalid(f"invalid task id '{id}'; use 1 to 128 of A-Z a-z 0-9 _ -")
    return f"tasks/{id}.md"
