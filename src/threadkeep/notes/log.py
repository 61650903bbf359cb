"""The bundle's log.md: a heading for each day, the newest entry first. Other people's lines stay."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from urllib.parse import quote

from threadkeep.base.errors import ThreadkeepError
from threadkeep.base.settings import Settings
from threadkeep.fs.durable import opened_folder, write_file
from threadkeep.fs.encoding import decode, wide_encoding
from threadkeep.notes.bundle import file_mode, is_guest, read_file
from threadkeep.notes.front_matter import clean_text
from threadkeep.tuples import NamedTuple

_NAME = "log.md"
_DAY = re.compile(rb"^## +(\d{4}-\d\d-\d\d)\b.*\n?(?:[ \t\r]*\n)*", re.M)
_ENTRY = re.compile(rb"\* \*\*\w+\*\*: ")
_LINE = re.compile(r"^(?:## +(\d{4}-\d\d-\d\d)\b.*|[*-] +\*\*(\w+)\*\*:? *(.*))", re.M)
_LIMIT_MB = 256


class LogEntry(NamedTuple):
    date: str
    action: str
    summary: str


def entries(notes_dir: str) -> Iterator[LogEntry]:
    """The log's entries, the newest first, whoever wrote them. A log that cannot be read has none."""
    text, day = "", None
    with suppress(OSError, ThreadkeepError), opened_folder(notes_dir) as root:
        text = clean_text(read_file(root, _NAME, _LIMIT_MB).data)
    for line in _LINE.finditer(text):
        if (day := line[1] or day) and line[2]:
            yield LogEntry(date=day, action=line[2], summary=line[3].strip())


def record(settings: Settings, root: int, day: date, entry: str) -> None:
    data = b"# Directory Update Log\n" if is_guest(settings) else b"# Notes log\n"
    with suppress(FileNotFoundError):
        data = read_file(root, _NAME, _LIMIT_MB).data or data
    if wide_encoding(data[:4]):
        data = decode(data).encode()
    newline = b"\r\n" if b"\r\n" in data[:1000] else b"\n"
    if not data.endswith(b"\n"):
        data += newline
    today, bullet = day.isoformat().encode(), b"* " + entry.encode() + newline
    section = b"## " + today + newline * 2 + bullet
    found = next((match for match in _DAY.finditer(data) if match[1] <= today), None)
    if found is None:
        position, added = len(data), newline + section
    elif found[1] == today:
        position, added = found.end(), bullet
    else:
        position, added = found.start(), section + newline
    write_file(
        root, _NAME, [data[:position], added, data[position:]], mode=file_mode(settings), keeps_mode=True
    )


def without_entries(data: bytes, paths: Iterable[str]) -> bytes:
    """A log without what we wrote about these notes. A deletion is logged by title alone."""
    links = [f"]({quote(path)})".encode() for path in paths]
    lines = data.splitlines(keepends=True)
    about = [line for line in lines if _ENTRY.match(line) and any(link in line for link in links)]
    titles = (title for line in about for title in re.findall(rb"\[((?:\\.|[^]\\])*)\]\(", line))
    deletions = {b"* **Deletion**: " + title for title in titles}
    return b"".join(line for line in lines if line not in about and line.rstrip() not in deletions)
