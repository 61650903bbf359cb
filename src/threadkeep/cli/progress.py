"""Telling the user what a long sync keeps, and how far it has come."""

import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Self

from threadkeep.api.store import Store
from threadkeep.base.model import count_text, size_text
from threadkeep.cli.terminal import note
from threadkeep.sync.batches import Progress

if TYPE_CHECKING:
    from threadkeep.sync.preview import Preview

_QUIET_SECONDS = 0.5
_BAR_WIDTH = 24


class ProgressLine:
    """One line that updates in place on a terminal, and a line every few seconds in a log."""

    def __init__(self) -> None:
        self._is_live = sys.stderr.isatty()
        self._due = time.monotonic() + _QUIET_SECONDS
        self._is_drawn = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def __call__(self, progress: Progress) -> None:
        amount = f"{size_text(progress.done)} of {size_text(progress.total)}"
        self._show("Indexing", progress.done / max(progress.total, 1), amount)

    def count(self, work: str, done: int, total: int) -> None:
        self._show(work, done / max(total, 1), f"{done:,} of {count_text(total, 'session')}")

    def _show(self, work: str, share: float, amount: str) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + (0.1 if self._is_live else 3)
        share = min(share, 1)
        text = f"{share:.0%} ({amount})"
        if self._is_live:
            bar = ("#" * int(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "-")
            print(f"\r{work} [{bar}] {text}\x1b[K", end="", file=sys.stderr, flush=True)
            self._is_drawn = True
        else:
            note(f"{work}: {text}")

    def clear(self) -> None:
        if self._is_drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._is_drawn = False


def describe(preview: "Preview") -> str:
    if not preview.files:
        return "There is nothing new to keep."
    clients = ", ".join(
        f"{name} ({count_text(count, 'file')})" for name, count in sorted(preview.files.items())
    )
    sent = "".join(f"\nSent: {line}" for line in preview.destinations) or " Nothing leaves this machine."
    return (
        f"To keep: {size_text(preview.bytes)} of history from {clients}.\n"
        f"Where: {preview.store}, which only you can read.{sent}\n"
        f"Space: about {size_text(preview.estimated_bytes)}, of {size_text(preview.free_bytes)} free."
    )


def announce_first_run(store: Store) -> None:
    if store.is_new() and (preview := store.preview()).files:
        note(f"{describe(preview)}\n")


def catch_up(
    store: Store, demo: bool, meanwhile: Callable[[Progress, ProgressLine], None] | None = None
) -> list[str]:
    """What every reading command does first. Returns its warnings."""
    if not demo:
        announce_first_run(store)
    with ProgressLine() as line:

        def observe(progress: Progress) -> None:
            if meanwhile:
                meanwhile(progress, line)
            line(progress)

        return [*store.catch_up(observe), *store.upgrade_in_background()]
