"""Which project one of Claude Code's memory files is about, and which session wrote a plan."""

import os
import re
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from threadkeep.formats.agent_files import Origin
from threadkeep.formats.values import objects, string
from threadkeep.fs.private import open_regular

_HEAD_LINES = 200
_TAIL_BYTES = 1 << 18
_NEAREST_TRANSCRIPTS = 200
_PLAN_NAME = rb'"slug": ?"([\w-]+)"|"(?:file_path|planFilePath)": ?"[^"]*/plans/([^"/]+)\.md"'


def origin_of_memory(project: str, path: str, within: str = "") -> Origin:
    """The name of the folder `project` has lost its punctuation, so it takes other evidence to undo.

    Its transcripts give that. They lie in it, or in its subfolder `within`.
    """
    name, other = os.path.basename(project), None
    for transcript in transcripts_in(os.path.join(project, within)):
        if (folder := folder_of(transcript.path)) and _slug(folder) == name:
            return Origin(folder)
        other = other or folder
    # Even a guess is better than none: rules for folders then apply, and it is no other project's.
    return Origin(_folder_named("/", name) or other or name.replace("-", "/"))


def origin_of_plan(projects: str, path: str) -> Origin:
    """All projects' plans share one folder. A session's records name its plan."""
    name = re.sub(r"(?:-agent-\w+)?\.md$", "", os.path.basename(path))
    written = os.lstat(path).st_mtime
    times = {
        transcript.path: status.st_mtime
        for project in _entries(projects)
        if project.is_dir(follow_symlinks=False)
        for transcript in transcripts_in(project.path)
        if (status := _status(transcript))
    }
    # The session that wrote it ended later, most likely soon.
    nearest = sorted(times, key=lambda one: (times[one] < written - 60, abs(times[one] - written)))
    for transcript in nearest[:_NEAREST_TRANSCRIPTS]:
        if name in _plans_in(transcript, times[transcript]):
            return Origin(folder_of(transcript), os.path.basename(transcript).removesuffix(".jsonl"))
    return Origin()


def _slug(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path)


def _folder_named(within: str, slug: str) -> str | None:
    for entry in _entries(within):
        if not (f"{slug}-".startswith(f"{_slug(entry.path)}-") and os.path.isdir(entry.path)):
            continue
        if found := entry.path if _slug(entry.path) == slug else _folder_named(entry.path, slug):
            return found
    return None


def folder_of(transcript: str) -> str | None:
    """The folder that a transcript began in."""
    with suppress(OSError), open_regular(transcript) as file:
        lines = islice(iter(lambda: file.readline(_TAIL_BYTES), b""), _HEAD_LINES)
        return next(filter(None, (string(record.get("cwd")) for record in objects(lines))), None)
    return None


@lru_cache(maxsize=4096)
def _plans_in(transcript: str, modified: float) -> set[str]:
    """Once a session has a plan, every record names it. `modified` only keys the cache."""
    with suppress(OSError), open_regular(transcript) as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        named = re.findall(_PLAN_NAME, file.read())
        # One that has a plan of its own may also read another's.
        names = {slug for slug, _ in named if slug} or {file_name for _, file_name in named}
        return set(map(os.fsdecode, names))
    return set()


def transcripts_in(project: str) -> list[os.DirEntry[str]]:
    return [entry for entry in _entries(project) if entry.name.endswith(".jsonl")]


def _status(entry: os.DirEntry[str]) -> os.stat_result | None:
    with suppress(OSError):
        return entry.stat(follow_symlinks=False)
    return None


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []
