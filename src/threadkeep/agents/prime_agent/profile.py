"""Reading what states Prime Agent's topology: headers, registries and the ledger. No body is read."""

import os
import stat
import time
from collections.abc import Callable
from functools import partial

from threadkeep.base.model import DEPTH_LIMIT, Json, size_text
from threadkeep.formats.values import parse
from threadkeep.fs.anchored import TooLong, open_listed, read_listed, signature
from threadkeep.fs.durable import opened_folder
from threadkeep.fs.encoding import decode
from threadkeep.tuples import NamedTuple

ARTIFACTS = "session-artifacts"
REGISTRY = "rlm-subagents.jsonl"

_HEADER_BYTES = 256 << 10
_REGISTRY_BYTES, _REGISTRY_RECORDS = 16 << 20, 50_000
_LEDGER_BYTES, _LEDGER_RECORDS = 32 << 20, 200_000
_FILE_LIMIT = 100_000
_CLOCK_TICK_NS = 12_000_000


class TranscriptHead(NamedTuple):
    """`header` is None if it could not be read."""

    header: Json
    modified_ms: int


class ProfileFiles:
    """One sessions folder and its siblings. Paths are relative to the folder that holds them all."""

    def __init__(self, sessions: str, earlier: "ProfileFiles | None" = None) -> None:
        """Files that are as they were in `earlier` are not read again."""
        self.base, self.sessions = os.path.split(sessions)
        self.roots: dict[str, TranscriptHead] = {}
        self.children: dict[str, TranscriptHead] = {}
        self.registries: dict[str, list[Json]] = {}
        self.ledger: list[Json] = []
        self.faults: dict[str, str] = {}
        self._seen: dict[str, tuple[int, ...] | None] = {}
        self._parsed: dict[tuple[int, ...], Json] = {}
        self._earlier = earlier._parsed if earlier else {}
        self._settled_ns = time.time_ns() - _CLOCK_TICK_NS
        self._is_settled = True
        self._top(self.sessions, self._list_roots)
        self._top(ARTIFACTS, self._list_artifacts)
        self._top("rlm-ledger", self._list_ledgers)
        self._earlier = {}

    def is_current(self) -> bool:
        """Whether nothing that was looked at has changed. A new file changes its folder."""
        try:
            with opened_folder(self.base) as base:
                for path, seen in self._seen.items():
                    if seen is None:
                        if os.access(path, os.F_OK, dir_fd=base):
                            return False
                    elif signature(os.stat(path, dir_fd=base)) != seen:
                        return False
        except OSError:
            return False
        return self._is_settled

    def _top(self, name: str, visit: Callable[[int, str], None]) -> None:
        """These three may be symlinks, as the user chose them. Nothing below them may."""
        try:
            with opened_folder(os.path.join(self.base, name)) as folder:
                self._note(name, os.fstat(folder))
                visit(folder, name)
        except FileNotFoundError:
            self._seen[name] = None
        except OSError as error:
            self._fail(name, error)

    def _list_roots(self, folder: int, path: str) -> None:
        for name, status in self._entries(folder, path, lambda name: True):
            if name.endswith(".jsonl"):
                self._take_transcript(self.roots, folder, path, name, status)
            elif name.startswith("--") and path == self.sessions:  # Early releases used pi's folders.
                self._enter(folder, path, name, status, self._list_roots)

    def _list_artifacts(self, folder: int, path: str) -> None:
        for name, status in self._entries(folder, path, lambda name: True):
            self._enter(folder, path, name, status, self._list_children)

    def _list_children(self, folder: int, path: str) -> None:
        for name, status in self._entries(folder, path, partial(_may_hold_topology, folder)):
            if name == REGISTRY:
                records = self._records(folder, path, name, status, _REGISTRY_BYTES, _REGISTRY_RECORDS)
                self.registries[f"{path}/{name}"] = records
            elif name.endswith(".jsonl"):
                if path.split("/")[-2] != ARTIFACTS:
                    self._take_transcript(self.children, folder, path, name, status)
            else:
                visit = self._list_artifacts if name == ARTIFACTS else self._list_children
                self._enter(folder, path, name, status, visit)

    def _list_ledgers(self, folder: int, path: str) -> None:
        for name, status in self._entries(folder, path, lambda name: name.endswith(".jsonl")):
            self.ledger += self._records(folder, path, name, status, _LEDGER_BYTES, _LEDGER_RECORDS)

    def _entries(
        self, folder: int, path: str, wanted: Callable[[str], bool]
    ) -> list[tuple[str, os.stat_result]]:
        entries = []
        for name in sorted(filter(wanted, os.listdir(folder))):
            try:
                status = os.stat(name, dir_fd=folder, follow_symlinks=False)
            except FileNotFoundError:
                continue
            if stat.S_ISLNK(status.st_mode):
                self.faults[f"{path}/{name}"] = "is a symlink, which is not followed"
            else:
                entries.append((name, status))
        return entries

    def _enter(
        self, folder: int, path: str, name: str, status: os.stat_result, visit: Callable[[int, str], None]
    ) -> None:
        path = f"{path}/{name}"
        if not stat.S_ISDIR(status.st_mode):
            return
        if path.count("/") > DEPTH_LIMIT + 1 and ARTIFACTS not in path.split("/")[-2:]:
            self.faults[path] = f"is nested more than the limit of {DEPTH_LIMIT} levels"
            return
        try:
            inner = open_listed(folder, name, status)
            try:
                self._note(path, status)
                visit(inner, path)
            finally:
                os.close(inner)
        except OSError as error:
            self._fail(path, error)

    def _take_transcript(
        self, found: dict[str, TranscriptHead], folder: int, path: str, name: str, status: os.stat_result
    ) -> None:
        if len(self.roots) + len(self.children) >= _FILE_LIMIT:
            self.faults[self.sessions] = f"has more than the limit of {_FILE_LIMIT:,} sessions"
            return
        header = self._read(folder, path, name, status, _HEADER_BYTES, _header)
        if header is not None or f"{path}/{name}" in self.faults:
            found[f"{path}/{name}"] = TranscriptHead(header, status.st_mtime_ns // 1_000_000)

    def _records(
        self, folder: int, path: str, name: str, status: os.stat_result, budget: int, limit: int
    ) -> list[Json]:
        records: list[Json] = self._read(folder, path, name, status, budget, _lines) or []
        if len(records) > limit:
            self.faults[f"{path}/{name}"] = f"has more than the limit of {limit:,} records"
            return []
        if None in records:
            self.faults[f"{path}/{name}"] = (
                f"has a record that cannot be read (number {records.index(None) + 1})"
            )
        return [record for record in records if record]

    def _read(
        self,
        folder: int,
        path: str,
        name: str,
        status: os.stat_result,
        budget: int,
        read: Callable[[bytes], Json],
    ) -> Json:
        path, key = f"{path}/{name}", signature(status)
        is_settled = self._note(path, status)
        try:
            if not stat.S_ISREG(status.st_mode):
                raise ValueError("is not a regular file")
            if (value := self._earlier.get(key)) is None:
                value = read(read_listed(folder, name, status, budget, first_line=read is _header))
        except TooLong:
            self.faults[path] = (
                f"{'has a header' if read is _header else 'is'} over the limit of {size_text(budget)}"
            )
        except ValueError as error:
            self.faults[path] = str(error)
        except OSError as error:
            self._fail(path, error)
        else:
            if is_settled:
                self._parsed[key] = value
            return value
        return None

    def _note(self, path: str, status: os.stat_result) -> bool:
        """A file written within the last clock tick could change again and keep its signature."""
        self._seen[path] = signature(status)
        is_settled = status.st_ctime_ns < self._settled_ns
        self._is_settled &= is_settled
        return is_settled

    def _fail(self, path: str, error: OSError) -> None:
        self._is_settled = False
        if not isinstance(error, FileNotFoundError):
            self.faults[path] = f"cannot be read ({error.strerror})"


def _may_hold_topology(folder: int, name: str) -> bool:
    """A child's folder is named `sub-…`, or else after the transcript in it."""
    is_named = name.endswith(".jsonl") or name.startswith("sub-") or name == ARTIFACTS
    return is_named or os.access(f"{name}/{name}.jsonl", os.F_OK, dir_fd=folder)


def _header(data: bytes) -> Json:
    """None while the first line is still being written."""
    line, is_complete, _ = decode(data).lstrip().partition("\n")
    try:
        header = parse(line)
    except ValueError:
        if not is_complete:
            return None
        header = None
    if not isinstance(header, dict) or header.get("type") != "session":
        raise ValueError("does not start with a session header")
    return header


def _lines(data: bytes) -> list[Json]:
    """None stands for a broken line. An unfinished last one is normal."""
    records = []
    *complete, last = decode(data).split("\n")
    for line in filter(str.strip, (*complete, last)):
        try:
            record = parse(line)
        except ValueError:
            if line is last:
                break
            record = None
        records.append(record if isinstance(record, dict) else None)
    return records
