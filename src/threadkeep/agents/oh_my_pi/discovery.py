"""Finding oh-my-pi's files."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from threadkeep.agents.oh_my_pi.identity import STEM, identify, lasting_part
from threadkeep.agents.pi import kin
from threadkeep.base.errors import REREAD, Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.agent_files import Origin, find_markdown
from threadkeep.formats.scan import Scan, Source
from threadkeep.formats.sources import Collection, Format, Log, Owner, Rows
from threadkeep.formats.values import objects, string
from threadkeep.fs.private import open_regular

_MEMORY_FILES = ("MEMORY.md", "memory_summary.md", "learned.md")
_HEAD_BYTES = 256 << 10
_LINE_LIMIT = 256 << 20


def find(scan: Scan) -> None:
    state_home = scan.variable("XDG_STATE_HOME")
    for folder in _own_folders(scan):
        _find_in(scan, folder, _TRANSCRIPT)
        if state_home and "/profiles/" not in folder:
            _find_memories(scan, f"{state_home}/omp", folder)
    if (shared := scan.variable("PI_CODING_AGENT_DIR")) and scan.store(shared):
        _find_in(scan, shared, _BESIDE_PI)
    if (shared := scan.variable("PI_CODING_AGENT_SESSION_DIR")) and scan.store(shared):
        _find_transcripts(scan, shared, _BESIDE_PI)


def root_name(scan: Scan) -> str:
    """The name in the home of the folder that has the agent's, and each profile's."""
    return scan.env.get("PI_CONFIG_DIR", "").strip().strip("/") or ".omp"


def place(path: str, scan: Scan) -> str | None:
    if chosen := scan.variable("PI_CODING_AGENT_SESSION_DIR"):
        return f"{chosen}/{lasting_part(path)}"
    if not (found := re.search(f"(?:(/profiles/[^/]+)(?:/agent)?)?(/sessions/[^/]+/{STEM}.*)", path)):
        return None
    profile, data_home = found[1] or "", scan.variable("XDG_DATA_HOME")
    folder = f"{scan.home}/{root_name(scan)}{profile}/agent"
    if data_home and os.path.isdir(f"{data_home}/omp{profile}"):
        folder = f"{data_home}/omp{profile}"
    return ((not profile and scan.variable("PI_CODING_AGENT_DIR")) or folder) + found[2]


def files_of(session: str, found: list[Source]) -> list[Source]:
    """A session's files, with its sub-agents'. A sub-agent's own are not named after its id."""
    return [source for source in found if session in source.path] or [
        source
        for source in found
        if "/" in lasting_part(source.path) and _header(source.path).get("id") == session
    ]


def _own_folders(scan: Scan) -> list[str]:
    """Those that pi never uses. Under XDG's folder there is no `agent` level."""
    data_home, root = scan.variable("XDG_DATA_HOME"), f"{scan.home}/{root_name(scan)}"
    moved = [f"{top}/omp" for top in (data_home, f"{scan.home}/.local/share") if top]
    profiles = [f"{entry.path}/agent" for entry in scan.subfolders(f"{root}/profiles")]
    profiles += [entry.path for top in dict.fromkeys(moved) for entry in scan.subfolders(f"{top}/profiles")]
    return scan.folders(".omp/agent", f"{root}/agent", *moved, *profiles)


def _find_in(scan: Scan, folder: str, format: Log) -> None:
    _find_transcripts(scan, f"{folder}/sessions", format)
    _find_transcripts(scan, f"{folder}/archive/sessions", _ARCHIVED)
    _find_memories(scan, folder, folder)


def _find_transcripts(scan: Scan, folder: str, format: Format, is_top: bool = True) -> None:
    """They lie in a sessions folder or one level down, and sub-agents' in the folder named after each."""
    for entry in scan.entries(folder):
        if entry.name.endswith(".jsonl") or (format is _ARCHIVED and entry.name.endswith(".jsonl.gz")):
            scan.file(entry.path, format)
        elif entry.name[:1].isdigit() and re.fullmatch(STEM, entry.name) and scan.is_folder(entry):
            _find_subagents(scan, entry.path, format)
        elif is_top and scan.is_folder(entry):
            _find_transcripts(scan, entry.path, format, is_top=False)


def _find_subagents(scan: Scan, folder: str, format: Format) -> None:
    """Any other folder there, such as `local`, holds whatever the model wrote."""
    entries = {entry.name: entry for entry in scan.entries(folder)}
    for name, entry in entries.items():
        if name.endswith(".jsonl"):
            scan.file(entry.path, format)
        elif f"{name}.jsonl" in entries and scan.is_folder(entry):
            _find_subagents(scan, entry.path, format)


def _find_memories(scan: Scan, folder: str, agent_folder: str) -> None:
    for entry in scan.entries(f"{folder}/memories"):
        find_markdown(scan, entry.path, "memory", partial(_origin_of_memory, agent_folder), _MEMORY_FILES)


def _origin_of_memory(agent_folder: str, path: str) -> Origin:
    """Its folder's name is a project's path with the slashes lost, so a session has to spell that path."""
    name = os.path.basename(os.path.dirname(path))
    with suppress(OSError):
        for project in os.listdir(sessions := f"{agent_folder}/sessions"):
            files = os.listdir(folder) if os.path.isdir(folder := f"{sessions}/{project}") else ()
            latest = max((file for file in files if file.endswith(".jsonl")), default=None)
            cwd = latest and string(_header(f"{folder}/{latest}").get("cwd"))
            if cwd and name == "--{}--".format(re.sub(r"[/\\:]", "-", cwd.removeprefix("/"))):
                return Origin(cwd)
    return Origin()


def _header(path: str) -> dict[str, Json]:
    with suppress(OSError, Unreadable), open_regular(path) as file:
        head = objects(file.readline(_HEAD_BYTES) for _ in range(2))
        return next((record for record in head if record.get("type") == "session"), {})
    return {}


def _identify_beside_pi(path: str, records: Iterator[Json]) -> Owner | None:
    head = list(islice(records, kin.HEAD_LINES))
    return identify(path, iter(head)) if kin.is_forks_transcript(head) else None


def _archived_lines(path: str, cursor: dict[str, Json]) -> Iterator[Rows]:
    """A session that `omp gc` has put away. Its place stays the one from which it can be resumed."""
    import gzip
    import zlib

    try:
        with open_regular(path) as stored:
            file = gzip.GzipFile(fileobj=stored) if path.endswith(".gz") else stored
            lines = iter(partial(file.readline, _LINE_LIMIT), b"")
            head = list(islice(lines, kin.HEAD_LINES))
            if owner := identify(path.removesuffix(".gz"), objects(head)):
                yield Rows(owner, "transcript", head + list(lines))
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise Unreadable("is a damaged archive", REREAD) from error


_TRANSCRIPT = Log("transcript", identify)
_BESIDE_PI = Log("transcript", _identify_beside_pi)
_ARCHIVED = Collection(_archived_lines)
