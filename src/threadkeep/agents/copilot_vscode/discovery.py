"""Finding VS Code's chats.

Never opened: `state.vscdb`, which has the editor's secrets, and the extension's `transcripts`, which are
passing copies for hooks.
"""

import os
from collections.abc import Iterator
from functools import partial

from threadkeep.agents.editors import editor_folders, workspace_folder
from threadkeep.base.model import Json
from threadkeep.formats.agent_files import Origin, find_markdown
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Collection, Rows

_BUILDS = ("Code", "VSCodium", ".vscode-server")  # Other editors have agents of their own.
_MEMORIES = "memory-tool/memories"


def user_folders(scan: Scan) -> list[str]:
    """The `User` folder of each build of VS Code. They need not exist."""
    return [
        folder
        for folder in editor_folders(scan.home, scan.env)
        if folder.removesuffix("/User").removesuffix("/data").rpartition("/")[2].startswith(_BUILDS)
    ]


def find(scan: Scan) -> None:
    for user in scan.among(*user_folders(scan)):
        _find_chats(scan, f"{user}/globalStorage/emptyWindowChatSessions")
        find_markdown(scan, f"{user}/globalStorage/github.copilot-chat/{_MEMORIES}", "memory")
        for storage in scan.subfolders(f"{user}/workspaceStorage"):
            if _find_chats(scan, f"{storage.path}/chatSessions"):
                memories = f"{storage.path}/GitHub.copilot-chat/{_MEMORIES}/repo"
                find_markdown(scan, memories, "memory", partial(_origin, storage.path))


def _find_chats(scan: Scan, folder: str) -> bool:
    """Whether it has any. An upgrade leaves a chat's old document beside its log."""
    names = {entry.name for entry in scan.entries(folder)}
    for name in names:
        if name.endswith(".jsonl") or (name.endswith(".json") and f"{name}l" not in names):
            scan.file(f"{folder}/{name}", _CHAT)
    return bool(names)


def _origin(storage: str, path: str) -> Origin:
    return Origin(workspace_folder(storage))


def _extract(path: str, cursor: dict[str, Json]) -> Iterator[Rows]:
    from threadkeep.agents.copilot_vscode.records import rows_of

    return rows_of(path, workspace_folder(os.path.dirname(os.path.dirname(path))), cursor)


_CHAT = Collection(_extract, holds_transcripts=True)
