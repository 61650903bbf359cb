"""Pushing unasked, once the user has opted in. Nobody is watching, so trouble is kept for `doctor`."""

import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from threadkeep.base.errors import ThreadkeepError
from threadkeep.remote.hub.link import Link
from threadkeep.remote.hub.push import Pusher
from threadkeep.remote.projects import ChoiceRequest
from threadkeep.remote.replica import Replica

_AUTOMATIC, _TROUBLE = "automatic", "trouble"
_LOOK_SECONDS, _REST_SECONDS = 2, 20
_IDLE_SECONDS = 300  # Edits and tombstones also come the other way.
_CLOSE_SECONDS = 2
_CHANGES = """
SELECT count(*), total(messages), max(updated), (SELECT group_concat(signature) FROM notes) FROM catalog
"""


def is_automatic(link: Link) -> bool:
    return bool(link.marks.get(_AUTOMATIC))


def set_automatic(link: Link, is_on: bool) -> None:
    link.marks.save({_AUTOMATIC: is_on or None})


def is_wanted(replica: Replica) -> bool:
    with suppress(ThreadkeepError):  # `doctor` reports a login that cannot be read.
        link = Link.of(replica)
        return is_automatic(link) and not link.choice.is_empty
    return False


def trouble(link: Link) -> list[str]:
    """What the last automatic push would have told the user."""
    return list(json.loads(link.marks.get(_TROUBLE) or "[]"))


def keep_trouble(link: Link, warnings: list[str]) -> None:
    if warnings != trouble(link):
        link.marks.save({_TROUBLE: json.dumps(warnings) if warnings else None})


def push_if_wanted(replica: Replica) -> list[str]:
    """Push what is chosen, if the user has opted in. Returns warnings instead of failing."""
    if not is_wanted(replica):
        return []
    link = Link.of(replica).with_kept_restrictions()
    try:
        # With no retries, since the next sync tries again and syncs must not pile up behind a hub.
        warnings = Pusher(link, lambda done, total: None, retries=0).push(ChoiceRequest()).warnings
    except ThreadkeepError as error:
        warnings = [f"The last automatic push failed. {error}"]
    keep_trouble(link, warnings)
    return warnings


class BackgroundPusher:
    """A server's thread, which pushes after the store has changed. `close` stops it."""

    def __init__(self, replica: Callable[[], Replica]) -> None:
        """Start it. `replica` is asked each time, so that it follows a login and the settings."""
        self._replica, self._closed = replica, threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        # A silent hub cannot be interrupted, and abandoning a push loses nothing.
        self._thread.join(_CLOSE_SECONDS)

    def _run(self) -> None:
        pushed: object = None
        due, pause = 0.0, _LOOK_SECONDS
        while not self._closed.wait(pause):
            # The thread must live on. `doctor` shows how far behind that leaves the hub.
            with suppress(Exception):
                pause = _LOOK_SECONDS
                if not ((replica := self._replica()).is_signed_in and is_wanted(replica)):
                    pause = _REST_SECONDS
                    continue
                with replica.archive.reading() as db:
                    state = db.execute(_CHANGES).fetchone()
                if state != pushed or time.monotonic() > due:
                    pause = _REST_SECONDS
                    push_if_wanted(replica)
                    pushed, due = state, time.monotonic() + _IDLE_SECONDS
