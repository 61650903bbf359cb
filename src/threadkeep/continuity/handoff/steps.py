"""The parts of a session that a brief draws on: its opening and its latest stretch, indexed or not."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from threadkeep.access.exclusion import FolderFilter
from threadkeep.archive import catalog, messages, sources
from threadkeep.archive.database import Connection
from threadkeep.archive.images import extract
from threadkeep.archive.messages import Row
from threadkeep.archive.records import Chunk
from threadkeep.archive.tombstones import table
from threadkeep.base.masking import Masker
from threadkeep.base.model import Role, SessionKey
from threadkeep.base.settings import Settings
from threadkeep.derive.chunks import derive
from threadkeep.derive.filtering import TombstoneFilter
from threadkeep.derive.loading import Loader
from threadkeep.formats import tail
from threadkeep.formats.summary import Summary
from threadkeep.fs.private import open_regular

_LATEST_MESSAGES = 240
_LATEST_BYTES = 2 << 20
_OPENING_BYTES = 1 << 20
_TEXT_LENGTH = 8000


class Step(NamedTuple):
    """A tool's call and its result share an `anchor`."""

    ref: str
    role: Role
    label: str
    text: str
    anchor: int
    failed: bool
    files: list[str]


def stored_steps(db: Connection, masker: Masker, key: SessionKey) -> list[Step]:
    if not (rows := messages.latest(db, catalog.row_of(db, key) or 0, _LATEST_MESSAGES)):
        return []
    landmarks = {
        *messages.said_before(db, rows[0], "user"),
        *messages.said_before(db, rows[0], "summary")[-1:],
    }
    loader = Loader(db, masker)
    return [_step(loader, row) for row in (*sorted(landmarks), *rows)]


def reports(db: Connection, masker: Masker, children: list[int]) -> Iterator[tuple[int, Step]]:
    """Each sub-agent's last words."""
    loader = Loader(db, masker)
    for child in children:
        if row := messages.last_with_role(db, child, "assistant"):
            yield child, _step(loader, row)


def _step(loader: Loader, row: Row) -> Step:
    message = loader.load(row)
    _, failed, files = loader.details(row)
    return Step(message.ref, row.role, message.label, message.text[:_TEXT_LENGTH], row.anchor, failed, files)


def unsynced_steps(
    db: Connection, settings: Settings, masker: Masker, key: SessionKey, path: str
) -> Iterator[Step]:
    """From a transcript's lines that no sync has read. Their refs are the ones that a sync will give."""
    cursor = tail.stored_cursor(stored := sources.cursor_of(db, path))
    gate = FolderFilter(settings, key.client, stored)
    clean_up = TombstoneFilter(table.load(db), key, "transcript", "lines", 0)
    data = clean_up(gate(b"".join(_lines(path, cursor.offset if cursor else 0))))
    chunk = Chunk(0, 0, key.client, key.id, kind="transcript", shape="lines", time=0, data=extract(data)[0])
    for found in derive(chunk, Summary(key.id, {}), masker).turns:
        if not found.shown:
            continue
        yield Step(
            ref=messages.ref_text(found.ref),
            role=found.turn.role,
            label=found.turn.label,
            text=found.shown[:_TEXT_LENGTH],
            anchor=found.anchor,
            failed=found.turn.failed,
            files=found.files,
        )


def _lines(path: str, offset: int) -> list[bytes]:
    try:
        with open_regular(path) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(offset)
            if size - offset <= _OPENING_BYTES + _LATEST_BYTES:
                return file.readlines()
            opening = file.readlines(_OPENING_BYTES // 4)
            file.seek(size - _LATEST_BYTES)
            return opening + file.readlines()[1:]
    except OSError:
        return []
