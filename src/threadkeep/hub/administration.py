"""What the operator does from the command line. A running hub heeds each change at its next request."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from threadkeep.base.settings import Settings
from threadkeep.hub.store import accounts
from threadkeep.hub.store.database import Connection, Database
from threadkeep.hub.store.erasing import erase_person
from threadkeep.hub.store.outbox import Changes


@contextmanager
def operating(settings: Settings) -> Iterator[Connection]:
    with closing(Database(settings.hub_database_url)) as database, database.as_operator() as db:
        yield db


def remove_user(db: Connection, name: str) -> None:
    erase_person(Changes(db, accounts.person_called(db, name)))


def reindex(db: Connection) -> None:
    db.execute("UPDATE search_index SET made_for = ''")
