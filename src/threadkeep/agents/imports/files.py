"""Opening a file that is handed to `import`, and recognising whose export it is."""

import io
import os
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from tempfile import TemporaryFile
from typing import IO, TextIO

from threadkeep.agents.imports.items import Items, read_items
from threadkeep.agents.imports.sessions import plain_sessions, web_sessions
from threadkeep.agents.imports.shapes import EXPORTS, client_of
from threadkeep.agents.imports.spool import Spooled
from threadkeep.base.errors import Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.scan import Source
from threadkeep.formats.sources import Collection, Rows
from threadkeep.fs.encoding import codec_of

_EXPECTED = "Give a ChatGPT or Claude export (zip or JSON), or JSON or JSON lines of {role, content}"
_REPAIR = "Export or download it again, and import that"
_FAULTS_NAMED = 20
_ZIP_DEPTH = 2
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError)


@contextmanager
def import_source(path: str, scratch: str, limit_mb: int) -> Iterator[Source]:
    """Read `path` and say how to take it in. Raises `Unreadable`, having changed nothing.

    Its text waits in an unnamed file in `scratch`, so memory holds one conversation at a time.
    """
    if not os.path.isfile(path):
        raise Unreadable(f"{path} is not a file", "Check the path")
    with TemporaryFile(dir=scratch) as file:
        status, listed = os.stat(path), Spooled(file)
        parts = _read_parts(path, scratch, listed, max(limit_mb, 1) << 20)
        for part in parts:
            listed.extend(part.listed)
        wholes = [part.whole for part in parts if part.whole]
        faults = [fault for part in parts for fault in part.faults]
        client = _recognise(chain(listed, wholes))
        if not client:
            if faults:
                raise Unreadable(f"{path}: {_summary(faults)}", _REPAIR)
            raise Unreadable(f"{path} holds no conversation", _EXPECTED)

        def extract(_: str, cursor: dict[str, Json]) -> Iterator[Rows]:
            lost = list(faults)
            if client in EXPORTS:
                yield from web_sessions(client, chain(listed, wholes), lost)
            else:
                yield from plain_sessions(listed, wholes, cursor)
            if lost:
                raise Unreadable(_summary(lost), f"All else is kept. {_REPAIR}")

        format = Collection(extract, holds_transcripts=True)
        yield Source(
            client, os.path.realpath(path), format, "imported", status.st_size, status.st_mtime_ns, 0
        )


def _read_parts(path: str, scratch: str, spool: Spooled, limit: int) -> list[Items]:
    """The items of the file, or of each file of conversations in a zip."""
    try:
        with open(path, "rb") as file:
            is_zip = file.read(2) == b"PK"
    except OSError as error:
        raise Unreadable(f"{path} cannot be read ({error.strerror})", "Make it readable") from error
    try:
        if not is_zip:
            return [read_items(partial(_as_text, lambda: open(path, "rb")), spool, limit)]
        if not zipfile.is_zipfile(path):
            raise Unreadable(f"{path} is a zip file that is cut off", "Download it again")
        with zipfile.ZipFile(path) as archive:
            return list(_zip_parts(archive, scratch, spool, limit, _ZIP_DEPTH))
    except _ZIP_ERRORS as error:
        raise Unreadable(
            f"{path} is a zip file that cannot be opened ({error})", "Download it again"
        ) from error
    except OSError as error:
        raise Unreadable(
            f"{path} cannot be copied into the store ({error.strerror or error})",
            "Check both disks; the store's needs room for the export, unpacked",
        ) from error
    except MemoryError:
        raise Unreadable(f"{path} has a conversation that does not fit in memory", "Allow more") from None


def _zip_parts(
    archive: zipfile.ZipFile, scratch: str, spool: Spooled, limit: int, depth: int
) -> Iterator[Items]:
    """The items of each file of conversations. A privacy portal's export has them in further zips."""
    members = [member for member in archive.infolist() if _is_conversations(member.filename)]
    for member in members:
        yield _named(member, read_items(partial(_as_text, partial(archive.open, member)), spool, limit))
    # Beside conversations, a zip is something that the person uploaded.
    inner = (
        []
        if members or not depth
        else [one for one in archive.infolist() if one.filename.lower().endswith(".zip")]
    )
    for member in [
        one for one in inner if "conversations" in os.path.basename(one.filename).lower()
    ] or inner:
        # Copied out, since seeking back within a packed member unpacks it again.
        with TemporaryFile(dir=scratch) as copy:
            try:
                with archive.open(member) as packed:
                    shutil.copyfileobj(packed, copy)
                with zipfile.ZipFile(copy) as nested:
                    yield from _zip_parts(nested, scratch, spool, limit, depth - 1)
            except _ZIP_ERRORS:
                yield _named(member, Items(spool.sibling(), None, ["is a zip file that cannot be opened"]))


def _named(member: zipfile.ZipInfo, part: Items) -> Items:
    return part._replace(faults=[f"{os.path.basename(member.filename)} {fault}" for fault in part.faults])


def _is_conversations(member: str) -> bool:
    name = os.path.basename(member)
    return name.startswith("conversations") and name.endswith((".json", ".jsonl"))


@contextmanager
def _as_text(opened: Callable[[], IO[bytes]]) -> Iterator[TextIO]:
    with opened() as file:
        encoding, errors = codec_of(file.read(4))
    with opened() as file, io.TextIOWrapper(file, encoding, errors, newline="") as text:
        yield text


def _recognise(items: Iterator[Json]) -> str | None:
    """The client of an export. A web conversation anywhere in it decides, and ChatGPT's first."""
    seen = set()
    for client in map(client_of, items):
        if client == "chatgpt":
            return client
        seen.add(client)
    return next((client for client in (*EXPORTS, "custom") if client in seen), None)


def _summary(faults: list[str]) -> str:
    more = [f"and {len(faults) - _FAULTS_NAMED} more"] if len(faults) > _FAULTS_NAMED else []
    return "; ".join((*faults[:_FAULTS_NAMED], *more))
