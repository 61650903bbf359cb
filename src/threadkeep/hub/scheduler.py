"""Limiting what runs at once in one process, so that no one kind of request holds every connection."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Lock
from typing import TypeVar

from threadkeep.hub.errors import Unavailable

_TIMEOUT_SECONDS = 10
_Result = TypeVar("_Result")


class Scheduler:
    def __init__(self, searches_at_once: int) -> None:
        self._searches = ThreadPoolExecutor(searches_at_once, "search")
        self._writers: dict[int, Lock] = {}

    def close(self) -> None:
        self._searches.shutdown(wait=False, cancel_futures=True)

    def run_search(self, search: Callable[[], _Result]) -> _Result:
        """Run a search in its order of arrival. More at once would only contend for the interpreter."""
        running = self._searches.submit(search)
        if not wait([running], _TIMEOUT_SECONDS).done and running.cancel():
            raise Unavailable("The hub has too many searches waiting")
        return running.result()

    def write_lock(self, owner: int) -> Lock:
        """The lock for one person's writes, which PostgreSQL lets through one by one anyway."""
        return self._writers.setdefault(owner, Lock())
