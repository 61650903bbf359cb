"""How often each kind of unasked word was due, and how often it was said: a file of one byte for each run."""

import os
from contextlib import suppress

from threadkeep.base.settings import Settings
from threadkeep.fs.private import make_folder, open_regular
from threadkeep.tuples import NamedTuple

# Each kind, with the setting that switches it.
SWITCHES = {
    "start": "reminder",
    "brief": "compaction_brief",
    "prompt": "prompt_hints",
    "failure": "failure_hints",
}

_FOLDER = "hook-counts"
_SPOKE, _SILENT = b"+", b"-"


class HookCount(NamedTuple):
    kind: str
    is_on: bool
    runs: int
    spoke: int


def is_on(settings: Settings, kind: str) -> bool:
    return bool(getattr(settings, SWITCHES[kind]))


def record(store: str, kind: str, has_spoken: bool) -> None:
    """An append needs no lock, and a count that is lost is no failure."""
    with suppress(OSError):
        make_folder(f"{store}/{_FOLDER}")
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK
        with open(os.open(f"{store}/{_FOLDER}/{kind}", flags, 0o600), "wb") as file:
            file.write(_SPOKE if has_spoken else _SILENT)


def counts(settings: Settings) -> list[HookCount]:
    found = []
    for kind in SWITCHES:
        runs = b""
        with suppress(OSError), open_regular(f"{settings.store}/{_FOLDER}/{kind}") as file:
            runs = file.read()
        found.append(HookCount(kind, is_on(settings, kind), len(runs), runs.count(_SPOKE)))
    return found
