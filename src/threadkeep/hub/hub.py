"""One hub process: its database, its index, and the feeder between them."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

from threadkeep.base.masking import Masker
from threadkeep.base.settings import Settings
from threadkeep.hub.index.engine import Engine, engine_for
from threadkeep.hub.index.feeder import Feeder
from threadkeep.hub.scheduler import Scheduler
from threadkeep.hub.store.database import Database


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
    with ExitStack() as stack:
        database = stack.enter_context(closing(Database(settings.hub_database_url)))
        feeder = stack.enter_context(closing(Feeder(database, engine)))
        scheduler = stack.enter_context(closing(Scheduler(engine.searches_at_once)))
        yield Hub(
            settings=settings,
            database=database,
            engine=engine,
            feeder=feeder,
            masker=masker,
            scheduler=scheduler,
        )
