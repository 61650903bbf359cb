"""The one way from any name of a session to the session."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from threadkeep.agents import CLIENTS
from threadkeep.archive import catalog
from threadkeep.archive.catalog import Entry
from threadkeep.archive.database import Connection
from threadkeep.base.errors import AmbiguousName, NotFound
from threadkeep.formats.spec import Facts
from threadkeep.fs.encoding import well_formed

if TYPE_CHECKING:
    from threadkeep.family.tree import Member

_SHORTEST_PREFIX = 4
_CANDIDATES_LISTED = 10


def resolve(db: Connection, name: str, visible: set[int] | None) -> Entry:
    """Try `name` as a key, id, run id, title and id prefix, each also as `client:name`.

    A session outside `visible` is treated exactly like one that does not exist.
    """
    name = well_formed(name).strip()
    prefix, _, rest = name.partition(":")
    readings = [(prefix, rest), (None, name)] if prefix in CLIENTS else [(None, name)]
    for client, bare in readings:

        def admitted(entry: Entry, client: str | None = client) -> bool:
            return (visible is None or entry.row in visible) and client in (None, entry.session.client)

        for found in _Lookup(db, admitted).attempts(bare) if bare else ():
            if len(found) > 1:
                raise _ambiguous(name, [f"{entry.session.client}:{entry.session.id}" for entry in found])
            if found:
                return found[0]
    raise not_found(name)


def resolve_strictly(db: Connection, name: str) -> Entry:
    """For what cannot be undone: a name must be an id, or else fit only one session in any way."""
    entry = resolve(db, name, None)
    if (name := well_formed(name).strip()) not in (entry.key.id, str(entry.key)):
        attempts = _Lookup(db, lambda entry: True).attempts(name)
        if len(keys := {str(other.key) for found in attempts for other in found} | {str(entry.key)}) > 1:
            raise _ambiguous(name, list(keys))
    return entry


def choose(name: str, members: Sequence["Member"]) -> "Member":
    """Resolve among members of a tree, which may hold sessions that no sync has seen."""
    name = name.strip()
    client, _, rest = name.partition(":")
    if client in CLIENTS:
        members, name = [member for member in members if member.session.client == client], rest
    if not name:
        raise not_found(name)
    tests: list[Callable[[Member], bool]] = [
        lambda member: member.session.id == name,
        lambda member: member.session.key == name and member.session.on_disk,
        lambda member: name in (member.name, member.session.title) and member.has_reach,
        lambda member: name in (member.session.key, member.name, member.session.title),
        lambda member: len(name) >= _SHORTEST_PREFIX and member.session.id.startswith(name),
    ]
    for test in tests:
        if len(found := list(filter(test, members))) > 1:
            raise _ambiguous(name, [str(member.key) for member in found])
        if found:
            return found[0]
    raise not_found(name)


class _Lookup:
    def __init__(self, db: Connection, admitted: Callable[[Entry], bool]) -> None:
        self._db = db
        self._admitted = admitted

    def attempts(self, name: str) -> Iterator[list[Entry]]:
        yield self._by_key(name)
        yield self._by_id(name)
        yield self._by_run(name)
        yield self._where("title = ?", name)
        yield self._by_key(name, loosely=True)
        yield self._where("title = ? COLLATE NOCASE", name)
        if len(name) >= _SHORTEST_PREFIX:
            yield self._where("substr(name, 1, length(?1)) = ?1", name)

    def _where(self, condition: str, value: str | int) -> list[Entry]:
        return [entry for entry in catalog.entries(self._db, condition, value) if self._admitted(entry)]

    def _mentioning(self, text: str) -> Iterator[tuple[Entry, Facts]]:
        for row, _, facts in list(catalog.all_facts(self._db, text)):
            for entry in self._where("session = ?", row):
                yield entry, facts

    def _by_key(self, name: str, loosely: bool = False) -> list[Entry]:
        """A key outlives resets: it names its present holder, or else its last.

        Taken `loosely`, it may differ in case or lack its `agent:<id>:`.
        """
        from threadkeep.agents.openclaw.keys import split_key

        holders: dict[str, tuple[tuple[int, ...], Entry]] = {}
        for entry, facts in self._mentioning("key:" if loosely else f"key:{name}"):
            for key in (alias.removeprefix("key:") for alias in facts.aliases if alias.startswith("key:")):
                if key == name or (loosely and name.lower() in (key.lower(), split_key(key)[1].lower())):
                    rank = (facts.key_updates().get(key, -1), facts.updated or 0)
                    if key not in holders or rank > holders[key][0]:
                        holders[key] = rank, entry._replace(session=entry.session._replace(key=key))
        return list({entry.row: entry for _, entry in holders.values()}.values())

    def _by_id(self, name: str) -> list[Entry]:
        from threadkeep.agents.openclaw.keys import preferred_keys

        found = self._where("name = ?", name)
        if len(found) == 1 and found[0].session.key and (known := catalog.load_facts(self._db, found[0].row)):
            keys = preferred_keys(name, known.key_updates())
            if len(keys) > 1:
                raise _ambiguous(name, keys)
        return found

    def _by_run(self, name: str) -> list[Entry]:
        found = []
        for entry, facts in self._mentioning(name):
            if f"run:{name}" in facts.aliases:
                found.append(entry)
            elif name in facts.runs:
                found += self._by_key(facts.runs[name])
        return list({entry.row: entry for entry in found}.values())


def not_found(name: str) -> NotFound:
    return NotFound(
        f"No session or message is called {name!r}", "List the sessions, or search, for an id or a ref"
    )


def _ambiguous(name: str, candidates: list[str]) -> AmbiguousName:
    listed = ", ".join(sorted(candidates)[:_CANDIDATES_LISTED])
    more = f" and {len(candidates) - _CANDIDATES_LISTED} more" if len(candidates) > _CANDIDATES_LISTED else ""
    return AmbiguousName(f"{name!r} is ambiguous: {listed}{more}", "Use one of those")
