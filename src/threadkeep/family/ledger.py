"""Our own record of who spawned, renamed or deleted whom. A plain file, so a hook needs no database."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from threadkeep.base.errors import ACKNOWLEDGE, StoreError, Unreadable
from threadkeep.base.model import Json, SessionKey
from threadkeep.derive.own_records import SPAWN
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Collection, Owner, Rows
from threadkeep.formats.values import objects
from threadkeep.fs.durable import flush, opened_folder, write_file
from threadkeep.fs.locks import holding
from threadkeep.fs.private import open_regular

FILE_NAME = "ledger.jsonl"

_APPEND = os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW


class Ledger:
    def __init__(self, store: str) -> None:
        self._store = store

    def find(self, scan: Scan) -> None:
        scan.file(f"{self._store}/{FILE_NAME}", Collection(_extract))

    @contextmanager
    def writing(self) -> Iterator["Entries"]:
        """Nobody else writes meanwhile, so a name that is found free stays free."""
        path = f"{self._store}/{FILE_NAME}"
        try:
            while True:
                with open(os.open(path, _APPEND, 0o600), "ab") as file, holding(file.fileno()):
                    if os.fstat(file.fileno()).st_nlink:  # Else it was rewritten while we waited.
                        yield Entries(file.fileno(), self._store)
                        return
        except OSError as error:
            raise StoreError(
                f"Cannot write {path}: {error.strerror}", "Check its disk and try again"
            ) from error

    def rewrite(self, change: Callable[[list[bytes]], list[bytes]]) -> None:
        """Only for forgetting."""
        with (
            self.writing(),
            open_regular(f"{self._store}/{FILE_NAME}") as file,
            opened_folder(self._store) as folder,
        ):
            lines = file.readlines()
            if (changed := change(lines)) != lines:
                write_file(folder, FILE_NAME, changed)


class Entries:
    def __init__(self, descriptor: int, store: str) -> None:
        self._descriptor, self._store = descriptor, store

    def add(
        self, operation: Literal["spawn", "rename", "delete"], session: SessionKey, **details: Json
    ) -> None:
        """`details` are any of `parent` (a key), `name`, `cwd`, `channel` and `peer`."""
        known = {name: value for name, value in details.items() if value is not None}
        record = {"v": 1, "op": operation, "at": time.time(), "client": session.client, "session": session.id}
        size = self._drop_torn_tail()
        line = json.dumps(record | known).encode() + b"\n"
        while line:
            line = line[os.write(self._descriptor, line) :]
        flush(self._descriptor)
        if not size:
            with opened_folder(self._store) as folder:
                flush(folder)

    def _drop_torn_tail(self) -> int:
        """A line that a crash cut short was never acknowledged."""
        size = os.fstat(self._descriptor).st_size
        if size and os.pread(self._descriptor, 1, size - 1) != b"\n":
            size = os.pread(self._descriptor, size, 0).rfind(b"\n") + 1
            os.ftruncate(self._descriptor, size)
        return size


def _extract(path: str, cursor: dict[str, Json]) -> Iterator[Rows]:
    with open_regular(path) as file:
        lines = file.read().split(b"\n")[:-1]
    by_session: dict[SessionKey, list[Json]] = {}
    for record in objects(lines):
        by_session.setdefault(SessionKey(record["client"], record["session"]), []).append(record)
    for key, records in by_session.items():
        if cursor.get(str(key)) != records[-1]["at"]:
            cwd = next((record["cwd"] for record in records if "cwd" in record), None)
            yield Rows(Owner(key.id, cwd, client=key.client), SPAWN, records)
            cursor[str(key)] = records[-1]["at"]
    if broken := len(lines) - sum(map(len, by_session.values())):
        raise Unreadable(f"has lines that are not valid JSON ({broken})", ACKNOWLEDGE)
