"""Taking records out of OpenCode's database and its older trees of files, in one shape."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from threadkeep.base.errors import REREAD, Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.agent_files import find_markdown
from threadkeep.formats.database import COMPARED_BYTES, AgentDatabase, checksum, open_database
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Collection, Contents, Owner, Rows
from threadkeep.formats.values import decoded, file_name, mapping, parse, parse_document, read_bytes, string
from threadkeep.fs.encoding import decode

_FILE_LIMIT = 256 << 20
_SECRET_COLUMNS = ("share_url",)
_LIVE_SESSIONS = 5


def find(scan: Scan) -> None:
    for path in find_store(scan, "opencode", "OPENCODE_DB"):
        scan.database(path, Collection(extract_database, holds_transcripts=True))


def find_store(scan: Scan, name: str, variable: str) -> list[str]:
    """Report the trees and plans of OpenCode, or of a fork with this `name`, and give its databases."""
    data_home = scan.variable("XDG_DATA_HOME")
    folders = scan.folders(f".local/share/{name}", data_home and f"{data_home}/{name}")
    paths = set()
    for folder in folders:
        found = (entry for entry in scan.entries(folder) if entry.name.startswith((name, "opencode")))
        paths |= {entry.path for entry in found if entry.name.endswith(".db")}
        _find_tree(scan, f"{folder}/storage", "session")
        find_markdown(scan, f"{folder}/plans", "plan")
        for project in scan.subfolders(f"{folder}/project"):
            _find_tree(scan, f"{project.path}/storage/session", "info")
    if chosen := scan.env.get(variable, "").strip():
        paths.add(os.path.join(folders[0] if folders else "/", chosen))
    return sorted(paths)


def _find_tree(scan: Scan, root: str, sessions: str) -> None:
    """A session stands for its many files. Only the latest few can have parts still being written."""
    folders = [f"{root}/{sessions}", *(folder.path for folder in scan.subfolders(f"{root}/{sessions}"))]
    entries = [entry for folder in folders for entry in scan.entries(folder) if entry.name.endswith(".json")]
    entries.sort(key=lambda entry: entry.name)  # Ids sort newest first.
    format = Collection(partial(_extract_tree, root), holds_transcripts=True)
    for position, entry in enumerate(entries):
        session = entry.name.removesuffix(".json")
        companions = [f"{root}/message/{session}"]
        if position < _LIVE_SESSIONS:
            for message in sorted(message.name for message in scan.entries(companions[0]))[-2:]:
                companions += _part_files(root, session, message.removesuffix(".json"))
        scan.file(entry.path, format, companions)


def _part_files(root: str, session: str, message: str) -> list[str]:
    return _json_files(f"{root}/part/{message}") or _json_files(f"{root}/part/{session}/{message}")


def _json_files(folder: str) -> list[str]:
    try:
        return [f"{folder}/{name}" for name in sorted(os.listdir(folder)) if name.endswith(".json")]
    except FileNotFoundError:
        return []


def _extract_tree(root: str, path: str, cursor: dict[str, Json]) -> Iterator[Rows]:
    session = parse_document(read_bytes(path, _FILE_LIMIT))
    session.pop("share", None)
    broken: list[str] = []

    def load(files: list[str]) -> Iterator[Json]:
        for file in files:
            try:
                yield mapping(parse(read_bytes(file, _FILE_LIMIT)))
            except FileNotFoundError:
                continue
            except (OSError, ValueError):
                broken.append(file)

    def records() -> Iterator[Json]:
        for message in messages:
            yield {"message": message}
            for part in load(_part_files(root, session["id"], message["id"])):
                yield _part_record(os.path.dirname(root), part, message, None)

    messages = list(load(_json_files(f"{root}/message/{session['id']}")))
    messages.sort(key=lambda message: mapping(message.get("time")).get("created") or 0)
    folders = (mapping(message.get("path")).get("cwd") for message in messages)
    owner = Owner(session["id"], string(session.get("directory")) or next(filter(None, folders), None))
    yield Rows(owner, "session", [session])
    yield Rows(owner, "part", records())
    if broken:
        raise Unreadable(f"needs {broken[0]}, which cannot be read as JSON", REREAD)


def extract_database(path: str, cursor: dict[str, Json]) -> Iterator[Rows | Contents]:
    with open_database(path, ["session", "message", "part", "session_message"]) as db:
        db.require("session", "message", "part")
        sizes = "total(length(data))" if os.path.getsize(path) <= COMPARED_BYTES else "0"
        states: dict[str, list[float]] = {}
        for table in ("part", "message"):  # A message gets its usage after its last part.
            query = f"SELECT session_id, count(*), total(time_updated), {sizes} FROM {table} GROUP BY 1"
            for name, *state in db.tuples(query):
                states.setdefault(name, []).extend(state)
        columns = ", ".join(
            f'"{name}"' for name in sorted(db.columns("session")) if name not in _SECRET_COLUMNS
        )
        sessions = list(db.rows(f"SELECT {columns} FROM session ORDER BY time_updated DESC"))
        for row in sessions:
            name = row["id"]
            mark = [checksum(row), states.get(name)]
            if mark != cursor.get(name):
                owner = Owner(name, string(row.get("directory")))
                yield Rows(owner, "session", [row])
                yield Rows(owner, "part", _session_records(db, name, os.path.dirname(path)))
                cursor[name] = mark
        yield Contents({row["id"] for row in sessions})
        if "session_message" in db.tables:
            _require_parts(db)


def _require_parts(db: AgentDatabase) -> None:
    """That table is empty so far. Once it holds what `part` does not, the format has changed."""
    if "session_id" in db.columns("session_message") and any(
        db.tuples(
            "SELECT 1 FROM session_message WHERE session_id NOT IN (SELECT session_id FROM message) LIMIT 1"
        )
    ):
        raise Unreadable("has sessions in the table session_message, which is not read", "Upgrade threadkeep")


def _session_records(db: AgentDatabase, session: str, folder: str) -> Iterator[Json]:
    for row in list(db.rows("SELECT * FROM message WHERE session_id = ? ORDER BY time_created, id", session)):
        message = mapping(decoded(row.get("data")))
        yield {"message": {**row, "data": message or row.get("data")}}
        for part in db.rows("SELECT id, data FROM part WHERE message_id = ? ORDER BY id", row["id"]):
            data = decoded(part.get("data"))
            yield _part_record(folder, data, message, row.get("time_created")) | {"id": part["id"]}


def _part_record(folder: str, part: Json, message: Json, created: int | None) -> dict[str, Json]:
    """A part with what it needs from its message, and with its output if that was spilled to a file."""
    time = mapping(message.get("time")).get("created") or created
    record = {
        "part": part,
        "role": message.get("role"),
        "summary": message.get("summary") is True,
        "time": time,
    }
    if spilled := string(mapping(mapping(mapping(part).get("state")).get("metadata")).get("outputPath")):
        with suppress(OSError, Unreadable):  # OpenCode deletes these after a week.
            record["spilled"] = decode(read_bytes(f"{folder}/tool-output/{file_name(spilled)}", _FILE_LIMIT))
    return record
