"""The one way from any name of a session to the session, and its lookup in the catalog."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal, TypeVar, get_args

from threadkeep.agents import CLIENTS
from threadkeep.archive import catalog, messages
from threadkeep.archive.catalog import Entry
from threadkeep.archive.database import Connection
from threadkeep.archive.messages import Row
from threadkeep.base.errors import AmbiguousName, NotFound
from threadkeep.formats.keys import preferred_keys, split_key
from threadkeep.formats.summary import Summary
from threadkeep.fs.encoding import well_formed

_Found = TypeVar("_Found")

# What a name may be, in the order that is tried. A loose one may differ in case, or be a key's last part.
NameKind = Literal["key", "id", "run", "title", "loose key", "loose title", "prefix"]
# Gives the sessions that have a name of one kind, of one client or of any, by their exact names.
Lookup = Callable[[NameKind, str, str | None], Mapping[str, _Found]]

_SHORTEST_PREFIX = 4
_CANDIDATES_LISTED = 10
_CONDITIONS = {
    "id": "name = ?",
    "title": "title = ?",
    "loose title": "title = ? COLLATE NOCASE",
    "prefix": "substr(name, 1, length(?1)) = ?1",
}


def resolve_in(lookup: Lookup[_Found], name: str) -> _Found:
    """The one session that has `name`, or `client:name`, as the first kind of name that fits any."""
    name = well_formed(name).strip()
    for found in _attempts(lookup, name):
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
    return resolve_in(_CatalogLookup(db, visible), name), None


def resolve_strictly(db: Connection, name: str) -> Entry:
    """Resolve for what cannot be undone: a name must be an id, or else fit only one session in any way.

    A ref will not do, since whoever gives one may mean only its message.
    """
    entry = resolve_in(_CatalogLookup(db, None), name)
    if (name := well_formed(name).strip()) not in (entry.key.id, str(entry.key)):
        keys = {key for found in _attempts(_CatalogLookup(db, None), name) for key in found}
        if len(keys) > 1:
            raise _ambiguous(name, keys)
    return entry


def not_found(name: str) -> NotFound:
    return NotFound(
        f"No session or message is called {name!r}", "List the sessions, or search, for an id or a ref"
    )


def _attempts(lookup: Lookup[_Found], name: str) -> Iterator[Mapping[str, _Found]]:
    prefix, _, rest = name.partition(":")
    for client, bare in [(prefix, rest), (None, name)] if prefix in CLIENTS else [(None, name)]:
        for kind in get_args(NameKind):
            if len(bare) >= (_SHORTEST_PREFIX if kind == "prefix" else 1):
                yield lookup(kind, bare, client)


def _ambiguous(name: str, candidates: Iterable[str]) -> AmbiguousName:
    names = sorted(candidates)
    more = f" and {len(names) - _CANDIDATES_LISTED} more" if len(names) > _CANDIDATES_LISTED else ""
    listed = ", ".join(names[:_CANDIDATES_LISTED])
    return AmbiguousName(f"{name!r} is ambiguous: {listed}{more}", "Use one of those")


class _CatalogLookup:
    def __init__(self, db: Connection, visible: set[int] | None) -> None:
        self._db, self._visible = db, visible
        self._client: str | None = None

    def __call__(self, kind: NameKind, name: str, client: str | None) -> dict[str, Entry]:
        self._client = client
        if kind in _CONDITIONS:
            found = self._where(_CONDITIONS[kind], name, with_files=kind == "id")
        else:
            found = self._by_run(name) if kind == "run" else self._by_key(name, loosely=kind == "loose key")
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
        for row, _, summary in list(catalog.all_summaries(self._db, text)):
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

    def _require_one_key(self, entry: Entry) -> None:
        """An id that several keys share equally is ambiguous to its gateway too."""
        summary = catalog.load_summary(self._db, entry.row)
        if summary and len(keys := preferred_keys(entry.key.id, summary.keys)) > 1:
            raise _ambiguous(entry.key.id, keys)
