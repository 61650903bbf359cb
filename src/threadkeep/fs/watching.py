"""Noticing changes in folders: by the system's events where it has them, and by polling where it fails."""

import time
from collections.abc import Callable, Set
from threading import Event

from threadkeep.tuples import NamedTuple

_POLL_SECONDS = 3
_MANY_EVENTS = 500
_RESCAN_SHARE = 0.002  # Of a core. A rescan must stay cheap in a big home.


class Watcher(NamedTuple):
    """Calls `changed` with the paths that events name, or with None when anything may have changed.

    That is at first, after a flood of events, and every `rescan_seconds` for what no event told of.
    `folders` is asked again after each change. None is watched recursively, which would follow symlinks and
    enter whole workspaces.
    """

    folders: Callable[[], Set[str]]
    changed: Callable[[set[str] | None], object]
    rescan_seconds: float
    debounce_ms: int = 500
    skips_unreadable: bool = False

    def run(self, stop: Event) -> None:
        while not stop.is_set():
            try:
                self._until_folders_change(stop)
            except (OSError, RuntimeError, ValueError):  # Such as too few inotify watches.
                self.changed(None)
                stop.wait(_POLL_SECONDS)

    def _until_folders_change(self, stop: Event) -> None:
        from watchfiles import Change, watch

        began, watched, due = time.thread_time(), self.folders(), 0.0
        period = max(self.rescan_seconds, (time.thread_time() - began) / _RESCAN_SHARE)
        for events in watch(
            *watched, watch_filter=None, debounce=self.debounce_ms, step=100, recursive=False,
            stop_event=stop, rust_timeout=1000, yield_on_timeout=True, raise_interrupt=False,
            ignore_permission_denied=self.skips_unreadable,
        ):  # fmt: skip
            if time.monotonic() >= due or len(events) > _MANY_EVENTS:
                self.changed(None)
                due = time.monotonic() + period
            elif events:
                self.changed({path for _, path in events})
            else:
                continue
            # A folder that was swapped for another has lost its watch.
            is_swapped = any(kind != Change.modified and path in watched for kind, path in events)
            if is_swapped or self.folders() != watched:
                return
