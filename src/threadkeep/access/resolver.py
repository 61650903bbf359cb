"""The one way from any name of a session to the session, and its lookup in the catalog."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal, TypeVar, get_args

from threadkeep.agents import CLIENTS
from threadkeep.archive import catalog, messages
from threadkeep.archive.catalog import Entry
from threadkeep.archive.database import Connection
from threadkeep.archive.messages import Row
from threadkeep.base.errors import AmbiguousName, NotFound
from threadkeep.base.model import Session
from threadkeep.formats.keys import agent_id, preferred_keys, split_key
from threadkeep.formats.summary import Summary
from threadkeep.fs.encoding import well_formed

_Found = TypeVar("_Found")

# What a name may be, in the order that is tried. A loose one may differ in case, or be a key's last part.
NameKind = Literal["key", "id", "run", "title", "loose key", "loose title", "prefix"]
# Gives the sessions that have a name of one kind, of one client or of any, by their exact names.
Lookup = Callable[[NameKind, str, str | None], Mapping[str, _Found]]
# Gives the same for the sessions of one `Session.agent`.
Narrowing = Callable[[str], Lookup[_Found]]

_SHORTEST_PREFIX = 4
_CANDIDATES_LISTED = 10
_CONDITIONS = {
    "id": "name = ?",
    "title": "title = ?1 COLLATE NOCASE AND +title = ?1",
    "loose title": "title = ? COLLATE NOCASE",
    "prefix": "name BETWEEN ?1 AND ?1 || x'ff'",
}


def resolve_in(lookup: Lookup[_Found], name: str, of_agent: Narrowing[_Found] | None = None) -> _Found:
    """The one session that has `name`, or `client:name`, as the first kind of name that fits any.

    Where nothing else fits, `agent:ID:name` is sought among that agent's sessions.
    """
    name = well_formed(name).strip()
    for found in _attempts(lookup, name, of_agent):
        if len(found) > 1:
            raise _ambiguous(name, found)
        for session in found.values():
            return session
    raise not_found(name)


def resolve(db: Connection, name: str, visible: set[int] | None) -> Entry:
    """Resolve in the catalog. A session outside `visible` is treated exactly like one that does not exist."""
    return locate(db, name, visible)[0]


def locate(db: Connection, name: str, visible: set[int] | None) -> tuple[Entry, Row | None]:
    """The session that a name or a ref leads to, and the ref's message."""
    row = messages.by_ref(db, name.strip())
    if row and (visible is None or row.session in visible) and (entry := catalog.entry(db, row.session)):
        return entry, row
    lookup = _CatalogLookup(db, visible)
    return resolve_in(lookup, name, lookup.of_agent), None


def resolve_strictly(db: Connection, name: str) -> Entry:
    """Resolve for what cannot be undone: a name must be an id, or else fit only one session in any way.

    A ref will not do, since whoever gives one may mean only its message.
    """
    lookup = _CatalogLookup(db, None)
    entry = resolve_in(lookup, name, lookup.of_agent)
    if (name := well_formed(name).strip()) not in (entry.key.id, str(entry.key)):
        keys = {key for found in _attempts(lookup, name, lookup.of_agent) for key in found}
        if len(keys) > 1:
            raise _ambiguous(name, keys)
    return entry


def may_be_named(db: Connection, name: str) -> set[int]:
    """The sessions whose id, title or own key could make `name` theirs, in any reading of it."""
    name = well_formed(name).strip()
    readings = {name, name.partition(":")[2]}
    readings |= {split_key(bare)[1] for bare in readings}
    found: set[int] = set()
    for bare in filter(None, readings):
        for kind in ("prefix" if len(bare) >= _SHORTEST_PREFIX else "id", "title"):
            found.update(entry.row for entry in catalog.entries(db, _CONDITIONS[kind], bare))
        found.update(row for (row,) in db.execute("SELECT session FROM catalog WHERE key = ?", (bare,)))
    return found


def not_found(name: str) -> NotFound:
    return NotFound(
        f"No session or message is called {name!r}", "List the sessions, or search, for an id or a ref"
    )


def is_of_agent(session: Session, agent: str | None) -> bool:
    return agent is None or _is_same_agent(session.agent, agent)


def _is_same_agent(one: str | None, other: str) -> bool:
    """A gateway's ids are its agents' names in a plain form, which leaves nothing of other alphabets."""
    return one is not None and _plain(one) == _plain(other)


def _plain(agent: str) -> str:
    return agent_id(agent) if agent.isascii() and any(map(str.isalnum, agent)) else agent.casefold()


def _attempts(
    lookup: Lookup[_Found], name: str, of_agent: Narrowing[_Found] | None
) -> Iterator[Mapping[str, _Found]]:
    prefix, _, rest = name.partition(":")
    readings = [(prefix, rest), (None, name)] if prefix in CLIENTS else [(None, name)]
    for client, bare in readings:
        yield from _of_each_kind(lookup, bare, client)
    client, bare = readings[0]
    agent, narrowed = split_key(bare)
    if agent and of_agent:
        yield from _of_each_kind(of_agent(agent), narrowed, client)


def _of_each_kind(lookup: Lookup[_Found], name: str, client: str | None) -> Iterator[Mapping[str, _Found]]:
    for kind in get_args(NameKind):
        if len(name) >= (_SHORTEST_PREFIX if kind == "prefix" else 1):
            yield lookup(kind, name, client)


def _ambiguous(name: str, candidates: Iterable[str]) -> AmbiguousName:
    names = sorted(candidates)
    more = f" and {len(names) - _CANDIDATES_LISTED} more" if len(names) > _CANDIDATES_LISTED else ""
    listed = ", ".join(names[:_CANDIDATES_LISTED])
    return AmbiguousName(f"{name!r} is ambiguous: {listed}{more}", "Use one of those")


class _CatalogLookup:
    def __init__(self, db: Connection, visible: set[int] | None, agent: str | None = None) -> None:
        self._db, self._visible, self._agent = db, visible, agent
        self._client: str | None = None

    def of_agent(self, agent: str) -> "_CatalogLookup":
        return _CatalogLookup(self._db, self._visible, agent)

    def __call__(self, kind: NameKind, name: str, client: str | None) -> dict[str, Entry]:
        self._client = client
        if kind in _CONDITIONS:
            found = self._where(_CONDITIONS[kind], name, with_files=kind == "id")
        else:
            found = self._by_run(name) if kind == "run" else self._by_key(name, loosely=kind == "loose key")
        if self._agent:
            found = [own for entry in found if (own := self._as_agents_own(entry))]
        if kind == "id" and len(found) == 1 and found[0].session.key:
            self._require_one_key(found[0])
        return {str(entry.key): entry for entry in found}

    def _where(self, condition: str, value: str | int, with_files: bool = False) -> list[Entry]:
        entries = catalog.entries_and_files if with_files else catalog.entries
        return [
            entry
            for entry in entries(self._db, condition, value)
            if (self._visible is None or entry.row in self._visible)
            and self._client in (None, entry.key.client)
        ]

    def _mentioning(self, text: str) -> Iterator[tuple[Entry, Summary]]:
        for row, _, summary in list(catalog.summaries_with_keys(self._db, text)):
            for entry in self._where("session = ?", row):
                yield entry, summary

    def _by_key(self, name: str, loosely: bool = False) -> list[Entry]:
        """A key's present holder, or else its last: a key outlives resets."""
        holders: dict[str, tuple[tuple[int, ...], Entry]] = {}
        for entry, summary in self._mentioning("key:" if loosely else f"key:{name}"):
            for key in (alias[4:] for alias in summary.links.aliases if alias.startswith("key:")):
                if key == name or (loosely and name.lower() in (key.lower(), split_key(key)[1].lower())):
                    rank = (summary.keys.get(key, -1), summary.tally.updated or 0)
                    if key not in holders or rank > holders[key][0]:
                        holders[key] = rank, entry._replace(session=entry.session._replace(key=key))
        return [entry for _, entry in holders.values()]

    def _by_run(self, name: str) -> list[Entry]:
        found = []
        for entry, summary in self._mentioning(name):
            if f"run:{name}" in summary.links.aliases:
                found.append(entry)
            elif name in summary.links.runs:
                found += self._by_key(summary.links.runs[name])
        return found

    def _as_agents_own(self, entry: Entry) -> Entry | None:
        """A session as the agent that is asked for has it. Several may have a key to one session."""
        if keys := self._keys(entry):
            key = entry.session.key if entry.session.key in keys else keys[0]
            return entry._replace(session=entry.session._replace(key=key, agent=split_key(key or "")[0]))
        return entry if is_of_agent(entry.session, self._agent) else None

    def _keys(self, entry: Entry) -> list[str]:
        """The keys that a session's id stands for, of the agent that is asked for."""
        summary = catalog.load_summary(self._db, entry.row)
        own = {
            key: updated
            for key, updated in (summary.keys.items() if summary else ())
            if self._agent is None or _is_same_agent(split_key(key)[0], self._agent)
        }
        return preferred_keys(entry.key.id, own)

    def _require_one_key(self, entry: Entry) -> None:
        """An id that several keys share equally is ambiguous to its gateway too."""
        if len(keys := self._keys(entry)) > 1:
            raise _ambiguous(entry.key.id, keys)
