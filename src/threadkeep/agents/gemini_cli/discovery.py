"""Finding Gemini CLI's files."""

import os
from collections.abc import Iterator
from functools import partial
from itertools import islice

from threadkeep.base.errors import UNKNOWN_FORMAT, Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.agent_files import Origin, Purpose, find_markdown
from threadkeep.formats.scan import Scan, Source
from threadkeep.formats.sources import Document, Log, Owner
from threadkeep.formats.unfolding import Unfolding, fields_of
from threadkeep.formats.values import file_name, mapping, read_bytes, read_settings, string
from threadkeep.fs.encoding import decode

SANDBOXED = ".cache/.gemini"  # Under macOS's sandbox, which may not write to the usual folder.

_HEAD_LINES = 8


def find(scan: Scan) -> None:
    home = scan.variable("GEMINI_CLI_HOME")
    for folder in (
        found for name in (".gemini", SANDBOXED) for found in scan.folders(name, home and f"{home}/{name}")
    ):
        find_markdown(scan, folder, "memory", names=("GEMINI.md",))
        for project in scan.subfolders(f"{folder}/tmp"):
            for entry in scan.entries(project.path):
                if entry.name == "chats" and scan.is_folder(entry):
                    _find_chats(scan, entry.path)
                elif entry.name == "tool-outputs" and scan.is_folder(entry):
                    _find_outputs(scan, entry.path)
                elif entry.is_dir(follow_symlinks=False):
                    _find_own_files(scan, project.path, entry.name)


def place(path: str, scan: Scan) -> str | None:
    home = scan.variable("GEMINI_CLI_HOME")
    name = SANDBOXED if f"/{SANDBOXED}/" in path else ".gemini"
    return scan.moved(path, "tmp/[^/]+/(?:chats|tool-outputs)/.+", name, home and f"{home}/{name}")


def files_of(session: str, found: list[Source]) -> list[Source]:
    """A session's files. A transcript's name has only the start of its id."""
    return [source for source in found if session in source.path or f"-{session[:8]}.json" in source.path]


def retention(folder: str) -> str | None:
    path = f"{folder}/settings.json".replace(f"/{SANDBOXED}/settings", "/.gemini/settings")
    rule = mapping(mapping(read_settings(path).get("general")).get("sessionRetention"))
    if rule.get("enabled") is False:
        return None
    age = rule.get("maxAge", "30d")
    return f"Gemini CLI deletes sessions after {age} (general.sessionRetention in {path})"


def _find_chats(scan: Scan, folder: str) -> None:
    for entry in scan.entries(folder):
        if entry.name.endswith((".jsonl", ".json")):
            scan.file(entry.path, _LOG if entry.name.endswith(".jsonl") else _DOCUMENT)
        elif scan.is_folder(entry):
            _find_chats(scan, entry.path)


def _find_outputs(scan: Scan, folder: str) -> None:
    for session in scan.subfolders(folder):
        for entry in scan.entries(session.path):
            if entry.name.endswith(".txt"):
                scan.file(entry.path, _OUTPUT)


def _find_own_files(scan: Scan, project: str, name: str) -> None:
    """Plans lie in a folder named after their session, or in earlier releases in the project's."""
    if name in ("memory", "plans"):
        purpose: Purpose = "memory" if name == "memory" else "plan"
        find_markdown(scan, f"{project}/{name}", purpose, partial(_origin, project, None))
    else:
        find_markdown(scan, f"{project}/{name}/plans", "plan", partial(_origin, project, name))


def _origin(project: str, session: str | None, path: str) -> Origin:
    return Origin(_project_root(project, None), session)


def _identify(path: str, records: Iterator[Json]) -> Owner | None:
    project, _, within = path.rpartition("/chats/")
    head = [mapping(record.get("$set", record)) for record in islice(map(mapping, records), _HEAD_LINES)]
    header = next((record for record in head if string(record.get("sessionId"))), None)
    if header is None and any("id" in record and "content" in record for record in head):
        header = {"sessionId": os.path.basename(within).partition(".")[0]}  # Its own line is garbled.
    if header is None:
        if head:
            raise Unreadable("does not start with a session header", UNKNOWN_FORMAT)
        return None
    observed: dict[str, Json] = {"aliases": [f"file:{file_name(path)}"]}
    if parent := os.path.basename(os.path.dirname(within)):
        observed |= {"relation": "subagent", "parents": [parent]}
    cwd = _project_root(project, header.get("projectHash")) or next(
        iter(header.get("directories") or ()), None
    )
    return Owner(header["sessionId"], cwd, observed)


def _project_root(folder: str, digest: Json) -> str | None:
    try:
        return decode(read_bytes(f"{folder}/.project_root", 1 << 16)).strip()
    except OSError:
        known = mapping(
            read_settings(f"{os.path.dirname(os.path.dirname(folder))}/projects.json").get("projects")
        )
    from hashlib import sha256

    slug = os.path.basename(folder)
    for path, name in known.items():
        if name == slug or sha256(path.encode(errors="replace")).hexdigest() in (slug, digest):
            return path
    return None


_LOG = Log("transcript", _identify)
_DOCUMENT = Log(
    "document",
    lambda path, records: _identify(path, (fields_of(record) or record for record in records)),
    unfolding=Unfolding("messages"),
)
_OUTPUT = Document(
    "output", lambda path, data: Owner(path.split("/")[-2].removeprefix("session-")), is_json=False
)
