"""What a person may search, narrowed by their filters."""

import posixpath

from threadkeep.archive.indexed_notes import FIRST_NOTE_GROUP
from threadkeep.base.errors import BadRequest
from threadkeep.base.model import Results, Session, count_text
from threadkeep.fs.paths import resolved
from threadkeep.hub.store import sessions
from threadkeep.hub.store.database import Connection, column, storable
from threadkeep.hub.store.spaces import READABLE
from threadkeep.search.filters import Filters, unscoped
from threadkeep.search.places import without_line
from threadkeep.search.selection import Selection
from threadkeep.tuples import NamedTuple

_MOST_LISTED = 10_000
_MOST_VALUES = 100  # Each costs a query.
_SPACES = f"""
SELECT id, key, documents, (SELECT generation FROM search_index),
    (SELECT sum(last - first + 1) FROM outbox WHERE %s OR queued < now() - interval '1 s')
FROM spaces WHERE id = {READABLE}
"""


class Selected(NamedTuple):
    """The selection's groups are spaces. `backlog` counts their documents that the index is late with."""

    selection: Selection
    generation: str
    backlog: int

    @property
    def spaces(self) -> list[int]:
        return list(self.selection.groups or ())


def select(db: Connection, filters: Filters, home: str | None, is_stalled: bool = False) -> Selected:
    """What belongs to no project counts as in the project `home`.

    A write of the last second is still unacknowledged, so it is late only if the index `is_stalled`.
    """
    _check(filters)
    # A newer member may have pushed an agent that this release does not know.
    query = f"SELECT DISTINCT client FROM sessions WHERE space = {READABLE} AND client = ANY (%s)"
    held = column(db, query, list(filters.client)) if filters.client else []
    selection = unscoped(filters._replace(client=tuple(set(filters.client) - set(held))))
    rows = db.execute(_SPACES, (is_stalled,)).fetchall()
    generation, backlog = rows[0][3:] if rows else ("", 0)
    spaces = [row[:3] for row in rows if not (home and row[1]) or is_called(row[1], home)]
    narrowings: list[list[int]] = []
    if filters.project:
        names = [storable(project).rstrip("/") for project in filters.project]
        in_folders = [found for name in names for found in _in_folder(db, name).items()]
        named = [space for space in spaces if any(is_called(space[1], name) for name in names)]
        named_ids = [space for space, *_ in named]
        if {space for space, _ in in_folders} <= set(named_ids):
            spaces = named
        else:
            query = f"""
                SELECT id FROM sessions WHERE space = ANY (%s)
                UNION SELECT {FIRST_NOTE_GROUP} + id FROM notes WHERE space = ANY (%s)
            """
            whole = column(db, query, named_ids, named_ids)
            narrowings.append([*whole, *(row for _, rows in in_folders for row in rows)])
    if filters.session:
        narrowings.append([sessions.locate(db, name)[0].id for name in filters.session])
    if filters.family:
        members = (sessions.locate(db, name)[0] for name in filters.family)
        narrowings.append([row for member in members for row in sessions.family(db, member)])
    if filters.client:
        query = f"SELECT id FROM sessions WHERE space = {READABLE} AND client = ANY (%s)"
        narrowings.append(column(db, query, list(filters.client)))
    if filters.file:
        files = (storable(without_line(file)).removeprefix("./") for file in filters.file)
        narrowings.append([row for file in files for row in _touching(db, file)])
    chosen = set.intersection(*map(set, narrowings)) if narrowings else None
    groups = {space: documents for space, _, documents in spaces}
    return Selected(selection._replace(rows=chosen, groups=groups), generation, backlog or 0)


def listing(db: Connection, selected: Selected) -> Results[Session]:
    """The most recently active first."""
    selection = selected.selection
    condition = """
        space = ANY (%s) AND (%s OR sessions.id = ANY (%s)) AND started <= %s AND updated >= %s
        ORDER BY updated DESC, sessions.id LIMIT %s
    """
    rows = selection.rows is None, list(selection.rows or ())
    found = sessions.select(
        db, condition, selected.spaces, *rows, selection.until, selection.since, _MOST_LISTED + 1
    )
    listed = Results(held.session for held in found[:_MOST_LISTED])
    if len(found) > _MOST_LISTED:
        latest = count_text(_MOST_LISTED, "session")
        listed.warnings.append(f"Only the latest {latest} are listed; filter by project or date.")
    return listed


def is_called(key: str, name: str) -> bool:
    return name in (key, posixpath.basename(key))


def _check(filters: Filters) -> None:
    if names := filters.not_on_hub:
        raise BadRequest(
            f"The hub knows no session's {' or '.join(names)}",
            "Drop that filter, or ask on the machine that has the sessions",
        )
    if len((*filters.project, *filters.session, *filters.family, *filters.file)) > _MOST_VALUES:
        raise BadRequest(f"The hub takes at most {_MOST_VALUES} projects, sessions and files", "Name fewer")


def _in_folder(db: Connection, name: str) -> dict[int, list[int]]:
    """The sessions and notes of each space whose folder is that, or is within it, or has that name."""
    query = f"""
        SELECT space, array_agg(id) FROM (
            SELECT space, id, folder FROM sessions
            UNION ALL SELECT space, {FIRST_NOTE_GROUP} + id, folder FROM notes
        ) AS held WHERE space = {READABLE}
        AND (starts_with(folder || '/', %(name)s || '/') OR right(folder, %(length)s) = '/' || %(name)s)
        GROUP BY space
    """
    return dict(db.execute(query, {"name": name, "length": len(name) + 1}).fetchall())


def _touching(db: Connection, file: str) -> list[int]:
    """Sessions that touched a path: the whole of it, or its last components. A folder ends in a slash."""
    query = f"""
        SELECT DISTINCT session FROM messages, jsonb_array_elements_text(files) AS path
        WHERE files IS NOT NULL AND space = {READABLE}
        AND (path = %s OR right(path, %s) = %s OR strpos('/' || path, %s) > 0)
    """
    folder = f"/{file}" if file.endswith("/") else None
    return [*column(db, query, file, len(file) + 1, f"/{file}", folder), *_naming_relatively(db, file)]


def _naming_relatively(db: Connection, file: str) -> list[int]:
    """Sessions whose relative path leads there from their folder. Paths are pushed as they were spelled."""
    query = f"""
        SELECT DISTINCT session, path, cwd
        FROM messages JOIN sessions ON id = session, jsonb_array_elements_text(files) AS path
        WHERE files IS NOT NULL AND messages.space = {READABLE} AND NOT starts_with(path, '/')
        AND strpos(cwd || '/' || path, %s) > 0
    """
    ending = file if file.startswith("/") else f"/{file}"
    found = db.execute(query, (posixpath.basename(file.rstrip("/")),))
    paths = ((session, resolved(path, cwd)) for session, path, cwd in found)
    return [row for row, path in paths if path.endswith(ending) or (file.endswith("/") and ending in path)]
