"""The Markdown files in which an agent keeps its own memory and plans.

Each is stored as a session of its own, with a record for each version. So scope, search, `forget`, backup and
`pull` need nothing more, and only listings have to leave it out.
"""

import os
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

from threadkeep.base.model import AGENT_FILE, Json
from threadkeep.formats.items import Item, Title, Turn
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Collection, Owner, Rows
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import OUTPUT
from threadkeep.formats.values import read_bytes, timestamp
from threadkeep.fs.encoding import decode, well_formed
from threadkeep.tuples import NamedTuple

Purpose = Literal["memory", "plan"]

_LIMIT = 16 << 20


class Origin(NamedTuple):
    """The folder that a file is about, and the session that wrote it, whose seals and fate it shares."""

    cwd: str | None = None
    session: str | None = None


def find_markdown(
    scan: Scan,
    folder: str,
    purpose: Purpose,
    origin_of: Callable[[str], Origin] = lambda path: Origin(),
    names: tuple[str, ...] = (),
) -> None:
    """Report the Markdown files with these `names` in a folder, or else all of them, at any depth.

    A link is passed over, since it could lead to a credential.
    """
    if scan.focus or os.path.islink(folder):
        return
    for entry in scan.entries(folder):
        if entry.name.startswith(".") or (names and entry.name not in names):
            continue
        if entry.is_dir(follow_symlinks=False):
            find_markdown(scan, entry.path, purpose, origin_of)
        elif entry.name.endswith(".md") and entry.is_file(follow_symlinks=False):
            scan.file(entry.path, Collection(partial(_extract, purpose, origin_of), holds_transcripts=True))


def read_version(record: Json, session: Summary) -> Iterator[Item]:
    from threadkeep.formats.work import Edit  # Discovery, which every search runs, does not need it.

    path, text, time = record["path"], record["text"], timestamp(record["timestamp"])
    yield Title(f"{record['type'].capitalize()} file {os.path.basename(path)}")
    # As a write too, so that `threadkeep versions` has the earlier ones.
    yield Turn(1, "tool", path, time, str(time), "write", work=[Edit(path, "write", after=text)])
    yield Turn(2, "tool", "", time, str(time), OUTPUT)
    yield Turn(0, "summary", text, time, label=record["type"], is_version=True)


def _extract(
    purpose: Purpose, origin_of: Callable[[str], Origin], path: str, cursor: dict[str, Json]
) -> Iterator[Rows]:
    data, changed = read_bytes(path, _LIMIT), os.lstat(path).st_mtime_ns // 1_000_000
    if not data.strip() or cursor.get("checksum") == (checksum := zlib.crc32(data)):
        return
    origin, observed = origin_of(path), dict[str, Json](channel=AGENT_FILE)
    if origin.session:
        observed |= {"relation": "subagent", "parents": [origin.session]}
    name = f"{purpose}-{os.path.basename(path).removesuffix('.md')}-{zlib.crc32(os.fsencode(path)):08x}"
    record = {"type": purpose, "timestamp": changed, "path": well_formed(path), "text": decode(data)}
    yield Rows(Owner(name, origin.cwd, observed), AGENT_FILE, [record])
    cursor["checksum"] = checksum
