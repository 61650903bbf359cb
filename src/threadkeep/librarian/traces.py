"""What each run did, as a JSON file. It may quote history, so it is kept in the store, not the bundle."""

import json
import os
import posixpath
import sys
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from threadkeep.archive.patterns import current_masker
from threadkeep.base.errors import NotFound, ThreadkeepError
from threadkeep.base.settings import Settings
from threadkeep.fs.durable import opened_folder, private_folder, remove_litter, write_file
from threadkeep.fs.encoding import decode
from threadkeep.fs.folders import subfolder
from threadkeep.notes.bundle import read_file
from threadkeep.notes.note import moment
from threadkeep.notes.paths import bundle_name

FOLDER = "traces"

_INHERITED = ".traces"
_KEPT = 50
_LIMIT_MB = 4
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_ENDINGS = {"success": "✓", "partial": "⚠ partial", "failed": "✗"}
_SEARCHES = {"search_knowledge": "search", "memory_recall": "recall"}
_OVERVIEWS = {"list_directory": "browse layout", "lint_knowledge": "lint graph"}


class TraceStep(msgspec.Struct):
    """One tool call of a run. `paths` has concepts' paths and messages' refs."""

    seq: int
    tool: str
    summary: str = ""
    paths: list[str] = []
    write: bool = False
    error: str | msgspec.UnsetType = msgspec.UNSET

    @property
    def notation(self) -> str:
        if self.error:
            return f"refused {self.tool}"
        if self.tool in _SEARCHES:
            return f'{_SEARCHES[self.tool]} "{self.summary[:30]}" ({len(self.paths)})'
        verb = self.tool.removesuffix("_concept").removeprefix("memory_")
        return _OVERVIEWS.get(self.tool) or f"{verb} {posixpath.basename(self.summary)}"


class Trace(msgspec.Struct, rename="camel"):
    id: str
    kind: str
    input: str
    started_at: str
    duration_ms: float = 0
    steps: list[TraceStep] = []
    answer: str = ""
    notation: str = ""
    outcome: str = "success"
    model_chain: list[str] = []

    @classmethod
    def begin(cls, kind: str, input: str) -> "Trace":
        now = datetime.now(UTC)
        number, digits = int(now.timestamp() * 1000), ""
        while number:
            number, digits = number // 36, _DIGITS[number % 36] + digits
        started = now.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        return cls(f"{digits}-{os.urandom(3).hex()[:5]}", kind, input[:300], started)

    @property
    def time(self) -> datetime:
        return moment(self.started_at) or datetime.fromtimestamp(0, UTC)

    def end(self, outcome: str, answer: str, chain: list[str]) -> None:
        self.outcome, self.answer, self.model_chain = outcome, answer[:500], chain
        self.duration_ms = round((datetime.now(UTC) - self.time).total_seconds() * 1000)
        self.notation = " → ".join((*(step.notation for step in self.steps), _ENDINGS[outcome]))


class Traces:
    """The latest traces. Those that another program left in the bundle are read too, and never changed."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._name = f"@{bundle_name(settings.guest_bundle)}" if settings.guest_bundle else "own"

    def save(self, trace: Trace) -> None:
        """Keep a trace. The run is over by now, so a failure only warns."""
        try:
            with (
                opened_folder(self._settings.store) as store,
                private_folder(store, FOLDER) as traces,
                private_folder(traces, self._name) as folder,
            ):
                write_file(folder, f"{trace.id}.json", [msgspec.json.encode(self._masked(trace))])
                remove_litter(folder, names := os.listdir(folder))
                for name in _newest(names)[_KEPT:]:
                    with suppress(FileNotFoundError):
                        os.unlink(name, dir_fd=folder)
        except OSError as error:
            print(f"warning: the trace was not saved: {error.strerror}", file=sys.stderr)

    def newest_first(self) -> list[Trace]:
        settings = self._settings
        found = self._in(settings.store, f"{FOLDER}/{self._name}") + self._in(settings.notes_dir, _INHERITED)
        return sorted(found, key=lambda trace: (trace.time, trace.id), reverse=True)

    def __getitem__(self, id: str) -> Trace:
        for trace in self.newest_first():
            if trace.id == id:
                return trace
        raise NotFound(f"There is no trace {id!r}", f"Only the newest {_KEPT} are kept")

    def _in(self, top: str, path: str) -> list[Trace]:
        traces = []
        with suppress(OSError), subfolder(top, path) as folder:
            for name in _newest(os.listdir(folder))[:_KEPT]:
                with suppress(OSError, ValueError, RecursionError, ThreadkeepError):
                    text = decode(read_file(folder, name, _LIMIT_MB).data)
                    traces.append(self._masked(msgspec.convert(json.loads(text), Trace)))
        return traces

    def _masked(self, trace: Trace) -> Trace:
        return msgspec.convert(current_masker(self._settings).mask_json(msgspec.to_builtins(trace)), Trace)


def _newest(names: list[str]) -> list[str]:
    return sorted((name for name in names if name.endswith(".json")), reverse=True)
