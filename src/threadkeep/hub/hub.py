"""One hub process: its database, its index, and the feeder between them."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from contextvars import copy_context
from threading import Lock
from typing import TypeVar

from threadkeep.base.masking import Masker
from threadkeep.base.settings import Settings
from threadkeep.hub.errors import Unavailable
from threadkeep.hub.index.engine import Engine, engine_for
from threadkeep.hub.index.feeder import Feeder
from threadkeep.hub.store.database import Database
from threadkeep.tuples import NamedTuple

_TIMEOUT_SECONDS = 10
_Result = TypeVar("_Result")


class Scheduler:
    """Limits what runs at once in one process, so that no one kind of request holds every connection."""

    def __init__(self, searches_at_once: int) -> None:
        self._searches = ThreadPoolExecutor(searches_at_once, "search")
        self._writers: dict[int, Lock] = {}

    def close(self) -> None:
        self._searches.shutdown(wait=False, cancel_futures=True)

    def run_search(self, search: Callable[[], _Result]) -> _Result:
        """Run a search in its order of arrival. More at once would only contend for the interpreter."""
        running = self._searches.submit(copy_context().run, search)  # It has the reader's zone.
        if not wait([running], _TIMEOUT_SECONDS).done and running.cancel():
            raise Unavailable("The hub has too many searches waiting")
        return running.result()

    def write_lock(self, owner: int) -> Lock:
        """The lock for one person's writes, which PostgreSQL lets through one by one anyway."""
        return self._writers.setdefault(owner, Lock())


class Hub(NamedTuple):
    settings: Settings
    database: Database
    engine: Engine
    feeder: Feeder
    masker: Masker
    scheduler: Scheduler


@contextmanager
def open_hub(settings: Settings) -> Iterator[Hub]:
    masker, engine = Masker(settings.secret_patterns), engine_for(settings)
    masker.mask("")  # A pattern that cannot be used should stop the start, not the first push.
    with (
        closing(Database(settings.hub_database_url)) as database,
        closing(Feeder(database, engine)) as feeder,
        closing(Scheduler(engine.searches_at_once)) as scheduler,
    ):
        yield Hub(
            settings=settings,
            database=database,
            engine=engine,
            feeder=feeder,
            masker=masker,
            scheduler=scheduler,
        )
