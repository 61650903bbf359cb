"""Connections, migrations and transactions. Every transaction says who it is for."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from psycopg import errors, sql
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import kwargs_row
from psycopg_pool import ConnectionPool, PoolTimeout

from threadkeep.base.errors import BadSetting, StoreError
from threadkeep.fs.encoding import well_formed
from threadkeep.hub.errors import OUTSIDE_PROJECT, Forbidden, Unavailable, reason
from threadkeep.hub.store.schema import MIGRATIONS
from threadkeep.remote.wire import digest

Connection = psycopg.Connection[tuple[Any, ...]]

# The first halves of our advisory locks' keys.
MIGRATING, SERVING, FEEDING, WRITING = range(0x746B0000, 0x746B0004)

_Record = TypeVar("_Record")
_ROLE = "threadkeep_hub"
_CONNECTIONS = 12
_TIMEOUT_SECONDS = 5
_SETTING = "THREADKEEP_HUB_DATABASE_URL"
_ONLY_READS = (
    "SET TRANSACTION READ ONLY; SELECT set_config('threadkeep.readable', readable()::text, true) IS NULL"
)
# Unless the URL says otherwise. A server that vanishes must not hold a thread for hours.
_DEFAULTS = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
}


class Database:
    """The hub's pool of connections. Opening it brings the schema up to date."""

    def __init__(self, url: str) -> None:
        self._options = _options(url)
        try:
            with self.connect() as db, db.transaction():
                self._opening = _prepare(db)
        except psycopg.OperationalError as error:
            raise StoreError(
                f"Cannot reach PostgreSQL: {reason(error)}", f"Check {_SETTING}, and that the server runs"
            ) from error
        except errors.InsufficientPrivilege as error:
            raise StoreError(
                f"Cannot set the database up: {reason(error)}",
                "Connect as the database's owner, who needs CREATEROLE if it has BYPASSRLS",
            ) from error
        logging.getLogger("psycopg").setLevel(logging.ERROR)  # An outage is logged once, by the feeder.
        self._pool: ConnectionPool[Connection] = ConnectionPool(
            kwargs=self._options,
            min_size=1,
            max_size=_CONNECTIONS,
            timeout=_TIMEOUT_SECONDS,
            reconnect_timeout=2,  # Its pauses would otherwise double for as long as an outage lasts.
            open=True,
        )

    def close(self) -> None:
        self._pool.close()

    def connect(self) -> Connection:
        """Outside the pool, for a lock that outlasts a transaction."""
        return psycopg.connect(**self._options)

    def as_person(
        self, person: int, project: str, conversations: bool, only_reads: bool = False
    ) -> AbstractContextManager[Connection]:
        """PostgreSQL itself hides what the person may not see, and with a key, every other project."""
        statements = [
            f"SET LOCAL threadkeep.person = {person:d}",
            f"SET LOCAL threadkeep.project = '{project and digest(project)}'",
            f"SET LOCAL threadkeep.conversations = {'on' if conversations else 'off'}",
        ]
        if only_reads:
            statements.append(_ONLY_READS)
        return self._transaction("; ".join(statements))

    def as_operator(self) -> AbstractContextManager[Connection]:
        return self._transaction("SET LOCAL threadkeep.operator = on")

    @contextmanager
    def _transaction(self, identity: str) -> Iterator[Connection]:
        try:
            db = self._begin(identity)
            try:
                yield db
                db.commit()
            finally:
                with suppress(psycopg.OperationalError):
                    db.rollback()
                self._pool.putconn(db)
        except (psycopg.OperationalError, errors.ReadOnlySqlTransaction) as error:
            raise Unavailable("The hub's database does not answer") from error
        except errors.InsufficientPrivilege as error:
            raise Forbidden(OUTSIDE_PROJECT) from error

    def _begin(self, identity: str) -> Connection:
        """Begin on a live connection. After a restart all idle ones are dead, and only using one tells."""
        for _ in range(_CONNECTIONS + 1):
            db = self._pool.getconn()
            try:
                db.execute(
                    f"BEGIN ISOLATION LEVEL READ COMMITTED; {self._opening}; {identity}", prepare=False
                )
            except psycopg.OperationalError:
                db.close()
                self._pool.putconn(db)
            else:
                return db
        raise PoolTimeout("no connection works")


@contextmanager
def operating(url: str) -> Iterator[Connection]:
    """One transaction of the operator's, for a process that is no hub."""
    with closing(Database(url)) as database, database.as_operator() as db:
        yield db


def storable(text: str) -> str:
    """PostgreSQL's text holds no NUL."""
    return well_formed(text).replace("\0", "\ufffd")


def one(db: Connection, query: str, *values: object) -> Any:
    """The first column of the first row, or None."""
    row = db.execute(query, values).fetchone()
    return row and row[0]


def records(db: Connection, kind: Callable[..., _Record], query: str, *values: object) -> list[_Record]:
    """The rows as records, whose fields have the names of the columns."""
    return db.cursor(row_factory=kwargs_row(kind)).execute(query, values).fetchall()


def first_record(db: Connection, kind: Callable[..., _Record], query: str, *values: object) -> _Record | None:
    return next(iter(records(db, kind, query, *values)), None)


def column(db: Connection, query: str, *values: object) -> list[Any]:
    return [row[0] for row in db.execute(query, values).fetchall()]


def _options(url: str) -> dict[str, Any]:
    example = "such as postgresql://threadkeep@localhost/threadkeep"
    if not url:
        raise BadSetting("The hub has no database", f"Set {_SETTING} to a URL {example}")
    try:
        return _DEFAULTS | conninfo_to_dict(url) | {"autocommit": True, "client_encoding": "UTF8"}
    except psycopg.ProgrammingError:
        # Its message may quote the password.
        raise BadSetting(f"{_SETTING} cannot be read", f"Set it to a URL {example}") from None


def _prepare(db: Connection) -> str:
    """Migrate, and return what each transaction must start with."""
    if (encoding := one(db, "SHOW server_encoding")) not in ("UTF8", "SQL_ASCII"):
        raise StoreError(f"The database's encoding is {encoding}", "Create one with `createdb -E UTF8`")
    db.execute("SELECT pg_advisory_xact_lock(%s, 0)", (MIGRATING,))
    # Compiling a query takes longer than any of ours runs.
    opening = ["SET LOCAL search_path = threadkeep", "SET LOCAL jit = off"]
    db.execute(opening[0])
    _migrate(db)
    if one(db, "SHOW synchronous_commit") == "off":
        opening.append("SET LOCAL synchronous_commit = on")
    if one(db, "SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = current_user"):
        opening.append(f"SET LOCAL ROLE {_bound_role(db)}")
    db.execute("; ".join(opening))
    if not one(db, "SELECT row_security_active('messages')"):
        role = one(db, "SELECT current_user")
        raise StoreError("Row-level security is not in force", f"Take SUPERUSER and BYPASSRLS from {role}")
    return "; ".join(opening)


def _migrate(db: Connection) -> None:
    if not one(db, "SELECT to_regclass('threadkeep.migrations')"):
        db.execute(
            "CREATE SCHEMA IF NOT EXISTS threadkeep; CREATE TABLE migrations (number integer PRIMARY KEY)"
        )
    done = one(db, "SELECT count(*) FROM migrations")
    if done > len(MIGRATIONS):
        raise StoreError("A newer threadkeep has migrated this database", "Upgrade threadkeep")
    for number, script in enumerate(MIGRATIONS[done:], done + 1):
        db.execute(script)
        db.execute("INSERT INTO migrations VALUES (%s)", (number,))


def _bound_role(db: Connection) -> str:
    """Make a role that the policies bind, for a login that passes them all. Returns its name, quoted."""
    # Roles belong to the whole server, so one for all logins would let each into the others' databases.
    query = "SELECT (%s || CASE WHEN rolsuper THEN '' ELSE '_' || rolname END)::name FROM pg_roles"
    name = one(db, f"{query} WHERE rolname = current_user", _ROLE)
    role = sql.Identifier(name).as_string(db)
    if not one(db, "SELECT to_regrole(%s)", role):
        # Another database's hub may be making it too.
        with suppress(errors.DuplicateObject, errors.UniqueViolation), db.transaction():
            db.execute(f"CREATE ROLE {role} NOLOGIN")
    # From version 16 on, whoever makes a role is its member, and yet may not become it.
    right = "SET" if db.info.server_version >= 160000 else "MEMBER"
    if not one(db, "SELECT pg_has_role(%s::name, %s)", name, right):
        db.execute(f"GRANT {role} TO CURRENT_USER")
    db.execute(
        f"GRANT USAGE ON SCHEMA threadkeep TO {role}; "
        f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA threadkeep TO {role}"
    )
    return role
