"""People, their teams and their tokens. Only a token's digest is kept. All of this is the operator's."""

import re
import secrets
from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256

from threadkeep.base.errors import BadRequest, NameTaken, NotFound
from threadkeep.hub.store.database import Connection, column, first_record, one, records, storable
from threadkeep.tuples import NamedTuple

SCOPES = ("read", "write", "manage")
SIGN_IN_DAYS = 30

_NAME = r"\w[\w.@+-]{0,63}"
_LONGEST_DAYS = 36_500
_GRANT = """
SELECT tokens.id AS token, person, name, scopes, project FROM tokens JOIN people ON people.id = person
WHERE (expires IS NULL OR expires > now()) AND
"""


class Grant(NamedTuple):
    """What a token allows. With a `project`, which is a key, it reaches no other."""

    token: int
    person: int
    name: str
    scopes: list[str]
    project: str


class TokenSummary(NamedTuple):
    id: int
    label: str
    scopes: list[str]
    project: str
    made: datetime
    expires: datetime | None


class User(NamedTuple):
    name: str
    teams: list[str]
    tokens: list[TokenSummary]


def add_user(db: Connection, name: str) -> None:
    query = "INSERT INTO people (name) VALUES (%s) ON CONFLICT DO NOTHING RETURNING id"
    if not one(db, query, _checked("user", name)):
        raise NameTaken(f"There is already a user {name!r}", "`threadkeep hub add-token` makes another token")


def person_called(db: Connection, name: str) -> int:
    if not (person := one(db, "SELECT id FROM people WHERE name = %s", storable(name))):
        raise NotFound(f"There is no user {name!r}", "`threadkeep hub users` lists them")
    return int(person)


def users(db: Connection) -> list[User]:
    query = f"SELECT {', '.join(TokenSummary._fields)} FROM tokens WHERE person = %s ORDER BY id"
    return [
        User(name=name, teams=teams_of(db, person), tokens=records(db, TokenSummary, query, person))
        for person, name in db.execute("SELECT id, name FROM people ORDER BY name").fetchall()
    ]


def join(db: Connection, team: str, name: str) -> None:
    """A team exists for as long as it has a member."""
    values = person_called(db, name), _checked("team", team)
    db.execute("INSERT INTO members VALUES (%s, %s) ON CONFLICT DO NOTHING", values)


def leave(db: Connection, team: str, name: str) -> None:
    """What they shared with the team is private again."""
    values = person_called(db, name), storable(team)
    if not db.execute("DELETE FROM members WHERE person = %s AND team = %s", values).rowcount:
        raise NotFound(f"{name} is in no team {team!r}", "`threadkeep hub users` lists each one's teams")


def teams_of(db: Connection, person: int) -> list[str]:
    return column(db, "SELECT team FROM members WHERE person = %s ORDER BY team", person)


def add_token(
    db: Connection, name: str, scopes: Sequence[str] = (), project: str = "", label: str = "", days: int = 0
) -> str:
    """Make a token. With no `scopes`, it has all that it can have."""
    scopes = scopes or (SCOPES[:2] if project else SCOPES)
    for unknown in set(scopes) - set(SCOPES):
        raise BadRequest(f"There is no scope {unknown!r}", f"Use a comma list of: {', '.join(SCOPES)}")
    if project and "manage" in scopes:
        raise BadRequest("Forgetting reaches every project, so this token cannot manage", "Leave out manage")
    if days > _LONGEST_DAYS:
        raise BadRequest(f"A token cannot last {days} days", "Leave out --days for one that never expires")
    token = f"tkh_{secrets.token_hex(24)}"
    db.execute(
        "INSERT INTO tokens (person, digest, label, scopes, project, expires)"
        " VALUES (%s, %s, %s, %s, %s, now() + nullif(%s, 0) * interval '1 day')",
        (person_called(db, name), _digest(token), storable(label), list(scopes), storable(project), days),
    )
    return token


def revoke(db: Connection, name: str, token: int | None) -> int:
    """One of a user's tokens, or all. Returns how many there were."""
    query = "DELETE FROM tokens WHERE person = %s AND id = coalesce(%s::numeric, id)"
    count = db.execute(query, (person_called(db, name), token)).rowcount
    if token is not None and not count:
        raise NotFound(f"{name} has no token {token}", "`threadkeep hub users` lists their numbers")
    return count


def grant_of_token(db: Connection, token: str) -> Grant | None:
    return first_record(db, Grant, f"{_GRANT} digest = %s", _digest(token))


def grant_of_cookie(db: Connection, cookie: str) -> Grant | None:
    query = f"{_GRANT} tokens.id = (SELECT token FROM sign_ins WHERE digest = %s AND expires > now())"
    return first_record(db, Grant, query, _digest(cookie))


def sign_in(db: Connection, grant: Grant) -> str:
    """A browser's cookie. It is no token, and ends with the token that it stands for."""
    cookie = secrets.token_urlsafe(32)
    db.execute("DELETE FROM sign_ins WHERE expires < now()")
    query = "INSERT INTO sign_ins VALUES (%s, %s, now() + %s * interval '1 day')"
    db.execute(query, (_digest(cookie), grant.token, SIGN_IN_DAYS))
    return cookie


def sign_out(db: Connection, cookie: str) -> None:
    db.execute("DELETE FROM sign_ins WHERE digest = %s", (_digest(cookie),))


def _digest(secret: str) -> bytes:
    """A random secret of 192 bits needs no slow hash."""
    return sha256(secret.encode(errors="replace")).digest()


def _checked(what: str, name: str) -> str:
    if not re.fullmatch(_NAME, name):
        raise BadRequest(f"A {what} cannot be called {name!r}", "Use up to 64 letters, digits and . _ @ + -")
    return name
