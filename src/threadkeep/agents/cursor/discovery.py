"""Finding Cursor's files. The modules that open them load only when one has changed."""

import os
from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.agent_files import find_markdown
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Bookmark, Collection, Contents, Log, Owner, Rows
from threadkeep.fs.places import app_folders

_FOLLOWED_BYTES = 1 << 20


def find(scan: Scan) -> None:
    apps = (
        f"{folder}/{name}" for folder in app_folders(scan.home, scan.env) for name in ("Cursor", "cursor")
    )
    chosen = (scan.variable("CURSOR_DATA_DIR"), scan.variable("CURSOR_CONFIG_DIR"))
    for folder in scan.folders(".cursor", *chosen, *apps):
        _find_editor(scan, f"{folder}/User/globalStorage/state.vscdb")
        for holder in (
            *(found.path for found in scan.subfolders(f"{folder}/chats")),
            f"{folder}/acp-sessions",
        ):
            for chat in scan.subfolders(holder):
                scan.file(
                    f"{chat.path}/store.db", _CHAT, [f"{chat.path}/store.db-wal", f"{chat.path}/meta.json"]
                )
        for project in scan.subfolders(f"{folder}/projects"):
            _find_transcripts(scan, f"{project.path}/agent-transcripts")
        find_markdown(scan, f"{folder}/plans", "plan")


def place(path: str, scan: Scan) -> str | None:
    return scan.moved(
        path, "projects/[^/]+/agent-transcripts/.+", ".cursor", scan.variable("CURSOR_DATA_DIR")
    )


def _find_editor(scan: Scan, path: str) -> None:
    """Once it has been read, its size says nothing of the work that is waiting."""
    before = len(scan.sources)
    if scan.database(path, _EDITOR) and len(scan.sources) > before and scan.known.has_path(path):
        scan.sources[-1] = scan.sources[-1]._replace(size=min(scan.sources[-1].size, _FOLLOWED_BYTES))


def _find_transcripts(scan: Scan, folder: str) -> None:
    for entry in scan.entries(folder):
        if entry.name.endswith(".jsonl"):
            scan.file(entry.path, _TRANSCRIPT)
        elif entry.name.endswith(".txt"):
            if not os.path.lexists(f"{entry.path.removesuffix('.txt')}.jsonl"):
                scan.file(entry.path, _TEXT)
        elif scan.is_folder(entry):
            _find_transcripts(scan, entry.path)


def _extract_editor(path: str, cursor: dict[str, Json]) -> Iterator[Rows | Contents | Bookmark]:
    from threadkeep.agents.cursor.editor_database import extract

    return extract(path, cursor)


def _extract_chat(path: str, cursor: dict[str, Json]) -> Iterator[Rows]:
    from threadkeep.agents.cursor.cli_database import extract

    return extract(path, cursor)


def _extract_text(path: str, cursor: dict[str, Json]) -> Iterator[Rows]:
    from threadkeep.agents.cursor.transcripts import extract_text

    return extract_text(path)


def _identify(path: str, records: Iterator[Json]) -> Owner:
    from threadkeep.agents.cursor.transcripts import identify

    return identify(path, records)


_EDITOR = Collection(_extract_editor, holds_transcripts=True)
_CHAT = Collection(_extract_chat, holds_transcripts=True)
_TEXT = Collection(_extract_text, holds_transcripts=True, is_export=True)
_TRANSCRIPT = Log("transcript", _identify, is_export=True)
