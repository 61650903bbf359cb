"""Finding the folder that a chat ran in, which few of Cursor's records state."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from threadkeep.agents.editors import folder_of_uri, workspace_folder
from threadkeep.base.errors import Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.database import AgentDatabase, open_database
from threadkeep.formats.values import decoded, leaves, mapping, read_settings, string
from threadkeep.fs.encoding import decode

_LONGEST_PATH = 4096


def project_folder(project: str, records: Iterable[Json]) -> str | None:
    """The folder that one in `projects` is named after. Several paths have that name, so none is guessed."""
    if trusted := string(read_settings(f"{project}/.workspace-trusted").get("workspacePath")):
        return trusted
    name = os.path.basename(project)
    if len(present := list(_on_disk("", name))) == 1:
        return present[0]
    paths = (text for record in records for text in leaves(record) if re.match(r"/|[A-Za-z]:[\\/]", text))
    folders = (
        path[: end.start()] for path in paths for end in re.finditer(r"[\\/]|\Z", path[:_LONGEST_PATH])
    )
    return next((folder for folder in folders if _slug(folder).lower() == name.lower()), None)


def _slug(path: str) -> str:
    return re.sub("[^a-zA-Z0-9]+", "-", path).strip("-")


def _on_disk(folder: str, rest: str) -> Iterator[str]:
    """The folders below this one whose path from there has the slug `rest`."""
    with suppress(OSError):
        for name in os.listdir(folder or "/"):
            if (slug := _slug(name)) == rest and os.path.isdir(f"{folder}/{name}"):
                yield f"{folder}/{name}"
            elif slug and rest.startswith(f"{slug}-"):
                yield from _on_disk(f"{folder}/{name}", rest[len(slug) + 1 :])


def listed_chats(db: AgentDatabase, key: str) -> dict[str, Json]:
    """The chats in one list of the editor's, by id. Other rows of its table hold the login."""
    if "ItemTable" not in db.tables:
        return {}
    (value,) = next(db.tuples("SELECT CAST(value AS BLOB) FROM ItemTable WHERE key = ?", key), (None,))
    chats = mapping(decoded(decode(value or b""))).get("allComposers")
    return {str(mapping(chat).get("composerId")): chat for chat in (chats if isinstance(chats, list) else ())}


class Workspaces:
    """The editor's folder for each window. Before version 3, only these say where a chat belongs."""

    def __init__(self, storage: str) -> None:
        self._storage = storage
        self._unread = self._latest_first()
        self._holders: dict[str, str] = {}

    def folder_of(self, chat: str, workspace: Json) -> str | None:
        """`workspace` is the chat's `workspaceIdentifier`, if it has one."""
        uri = mapping(mapping(workspace).get("uri"))
        if folder := folder_of_uri(uri.get("external")) or string(uri.get("fsPath") or uri.get("path")):
            return folder
        name = string(mapping(workspace).get("id")) or self._holder(chat)
        return name and workspace_folder(f"{self._storage}/{os.path.basename(name)}")

    def _holder(self, chat: str) -> str | None:
        while chat not in self._holders and (name := next(self._unread, None)):
            with suppress(Unreadable), open_database(self._database(name), ["ItemTable"]) as db:
                self._holders = dict.fromkeys(listed_chats(db, "composer.composerData"), name) | self._holders
        return self._holders.get(chat)

    def _latest_first(self) -> Iterator[str]:
        times = {}
        with suppress(OSError):
            for name in os.listdir(self._storage):
                with suppress(OSError):
                    times[name] = os.path.getmtime(self._database(name))
        yield from sorted(times, key=times.__getitem__, reverse=True)

    def _database(self, name: str) -> str:
        return f"{self._storage}/{name}/state.vscdb"
