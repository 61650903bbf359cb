"""The list of sessions, derived from their records."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import date

from threadkeep.archive.database import Connection
from threadkeep.base.model import AGENT_FILE, Json, Relation, Session, SessionKey, to_datetime
from threadkeep.formats.summary import Summary
from threadkeep.fs.encoding import well_formed
from threadkeep.fs.paths import is_from_windows
from threadkeep.tuples import NamedTuple


class Placement(NamedTuple):
    """What a session is, once its relatives are taken into account.

    `origin` is the session that its inherited turns are credited to: the parent, or failing that
    an older copy of the same history. A session `stands` unless it is deleted or its parent is in dispute.
    """

    title: str | None
    cwd: str | None
    project: str | None
    channel: str | None
    peer: str | None
    relation: Relation
    parent_name: str | None
    parent: int | None
    origin: int | None
    depth: int
    chosen_name: str | None
    stands: bool
    dispute: str | None
    machine: str | None
    repository: str | None
    folders: tuple[str, ...]
    visited: tuple[str, ...]


class Entry(NamedTuple):
    """A session with its place in the database."""

    row: int
    parent: int | None
    origin: int | None
    name: str | None
    stands: bool
    session: Session
    folders: tuple[str, ...]
    visited: tuple[str, ...]

    @property
    def key(self) -> SessionKey:
        return SessionKey(self.session.client, self.session.id)

    @property
    def place(self) -> "Place":
        return place_of(self.session)._replace(row=self.row, folders=self.folders, visited=self.visited)


class Place(NamedTuple):
    """The few columns that decide who may see a session, which are quick to load for all.

    `folders` are the others that it or its ancestors ran in, and `visited` those that their commands entered.
    """

    row: int
    client: str
    project: str | None
    cwd: str | None
    path: str | None
    channel: str | None
    peer: str | None
    machine: str | None = None
    repository: str | None = None
    folders: tuple[str, ...] = ()
    visited: tuple[str, ...] = ()


_FROM = "FROM catalog JOIN sessions ON sessions.id = session WHERE listed"
IS_CONVERSATION = f"channel IS NOT '{AGENT_FILE}'"
IS_AMONG = "session IN (SELECT value FROM json_each(?))"  # Takes what `among` gives.
_PLACES = "SELECT session, client, project, cwd, path, channel, peer, machine, repository, folders, visited"
_SUMMARIES = (
    "SELECT session, client, facts FROM facts JOIN catalog USING (session) JOIN sessions ON id = session"
)
# As the index `facts_with_keys` has it.
_HAS_KEYS = """(instr(facts, '"key:') OR instr(facts, '"run:') OR instr(facts, '"runs"'))"""
_AS_STORED = (
    "client", "agent", "key", "title", "cwd", "project", "relation", "depth", "messages", "channel", "peer",
    "machine", "repository",
)  # fmt: skip
_ENTRIES = f"""
SELECT catalog.*, client, name, coalesce(
    (SELECT path FROM sources WHERE session = catalog.session AND present AND is_transcript),
    (SELECT path FROM sources WHERE path = CAST(catalog.path AS BLOB) AND present AND session IS NULL
        AND NOT EXISTS (SELECT 1 FROM departed WHERE session = catalog.session AND source = sources.id))
) AS present_path, path IS NULL AND relation = 'subagent' AND EXISTS (
    SELECT 1 FROM sources WHERE session = catalog.parent AND present AND is_transcript
) AS is_in_parents_file
{_FROM}
"""


def among(rows: Iterable[int]) -> str:
    return json.dumps(list(rows))


def entries(db: Connection, condition: str = "1", *values: Json) -> list[Entry]:
    """Listed conversations that meet an SQL condition, the latest first."""
    return entries_and_files(db, f"{IS_CONVERSATION} AND ({condition})", *values)


def entries_and_files(db: Connection, condition: str = "1", *values: Json) -> list[Entry]:
    """The same, with the agents' own memory and plan files."""
    # The plus sign keeps SQLite from walking the whole index by time, only to spare a sort.
    rows = db.execute(f"{_ENTRIES} AND ({condition}) ORDER BY +updated DESC, name", values)
    names = [column[0] for column in rows.description]
    return [_entry(dict(zip(names, row, strict=True))) for row in rows]


def latest_entries(
    db: Connection, rows: Iterable[int] | None, since: int, until: int, enough: int | None
) -> tuple[list[Entry], tuple[int, int]]:
    """Conversations that overlap a period, of `rows` if given, until `enough` of them are no sub-agents.

    It also counts those that it omits: the others, and the sub-agents.
    """
    condition, values = "started <= ? AND +updated >= ?", list[Json]((until, since))
    if rows is not None:
        condition, values = f"{condition} AND {IS_AMONG}", [*values, among(rows)]
    chosen = f"FROM catalog WHERE listed AND {IS_CONVERSATION} AND {condition}"
    query = f"SELECT updated {chosen} AND relation != 'subagent' ORDER BY updated DESC LIMIT 1 OFFSET ?"
    if enough is None or not (last := db.execute(query, (*values, min(enough, 1 << 62))).fetchone()):
        return entries(db, condition, *values), (0, 0)
    query = f"SELECT count(*), total(relation = 'subagent') {chosen} AND +updated < ?"
    omitted, subagents = map(int, db.execute(query, (*values, *last)).fetchone())
    found = entries(db, f"{condition} AND likelihood(updated >= ?, 0.01)", *values, *last)
    return found, (omitted - subagents, subagents)


def entry(db: Connection, row: int) -> Entry | None:
    return next(iter(entries_and_files(db, "session = ?", row)), None)


def places(db: Connection) -> list[Place]:
    return list(map(_place, db.execute(f"{_PLACES} {_FROM}")))


def place_of(session: Session) -> Place:
    """For a session that is not in this catalog. One that is has `Entry.place`."""
    return Place(
        row=0,
        client=session.client,
        project=session.project,
        cwd=session.cwd,
        path=session.path,
        channel=session.channel,
        peer=session.peer,
        machine=session.machine,
        repository=session.repository,
    )


def gathered(db: Connection, by_path: bool, by_folders: bool) -> list[tuple[Place, list[int]]]:
    """The rows that share each place. Thousands of sessions have only a few, unless a rule needs detail."""
    path, others = "path" if by_path else "NULL", "folders, visited" if by_folders else "NULL, NULL"
    columns = f"client, project, cwd, {path}, channel, peer, machine, repository, {others}"
    found = db.execute(f"SELECT json_group_array(session), {columns} {_FROM} GROUP BY {columns}")
    return [(_place((0, *place)), json.loads(rows)) for rows, *place in found]


def project_places(db: Connection) -> list[Place]:
    """Each project with its repository and machine, as a place that has nothing else."""
    found = db.execute("SELECT DISTINCT project, repository, machine FROM catalog WHERE listed")
    return [
        Place(0, "", project, None, None, None, None, machine, remote) for project, remote, machine in found
    ]


def rows_in_project(db: Connection, place: Place) -> list[int]:
    query = "SELECT session FROM catalog WHERE project IS ? AND repository IS ? AND machine IS ? AND listed"
    return [row for (row,) in db.execute(query, (place.project, place.repository, place.machine))]


def rows_of_clients(db: Connection, clients: Sequence[str]) -> set[int]:
    query = f"SELECT session {_FROM} AND client IN (SELECT value FROM json_each(?))"
    return {row for (row,) in db.execute(query, (json.dumps(clients),))}


def has_chats(db: Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM catalog WHERE peer IS NOT NULL").fetchone())


def family_of(db: Connection, row: int) -> set[int]:
    """Every session in the same tree."""
    query = """
        WITH RECURSIVE above (id) AS (SELECT ? UNION SELECT parent FROM catalog JOIN above ON session = id),
        below (id) AS (
            SELECT session FROM catalog JOIN above ON session = id
            UNION SELECT session FROM catalog JOIN below ON parent = id
        ) SELECT id FROM below
    """
    return {member for (member,) in db.execute(query, (row,))}


def local_folders(db: Connection) -> list[str]:
    """Those that sessions on this machine began in."""
    query = "SELECT DISTINCT cwd FROM catalog WHERE cwd IS NOT NULL AND machine IS NULL"
    return [folder for (folder,) in db.execute(query)]


def last_day(db: Connection) -> date:
    return to_datetime(db.execute("SELECT max(updated) FROM catalog").fetchone()[0] or 0).astimezone().date()


def is_project(db: Connection, folder: str) -> bool:
    """Whether a session has that project, as this machine or as Windows spells it."""
    folder = well_formed(folder)
    condition = "project = ?1"
    if folder.startswith("/mnt/") and is_from_windows(folder):
        condition = "project COLLATE NOCASE IN (?1, substr(?1, 6, 1) || ':' || substr(?1, 7))"
    return bool(db.execute(f"SELECT 1 FROM catalog WHERE {condition}", (folder,)).fetchone())


def touched_like(db: Connection, name: str) -> Iterator[tuple[int, str]]:
    """Each session and path where the path holds `name` in any case, and perhaps a few more."""
    pattern = "".join(letter if letter.isascii() else "_" for letter in name)
    return db.execute("SELECT session, path FROM touches WHERE path LIKE ?", (f"%{pattern}%",))


def load_summary(db: Connection, row: int) -> Summary | None:
    found = db.execute("SELECT facts FROM facts WHERE session = ?", (row,)).fetchone()
    return Summary.from_json(json.loads(found[0])) if found else None


def row_of(db: Connection, key: SessionKey) -> int | None:
    found = db.execute(
        "SELECT id FROM sessions WHERE client = ? AND name = ?", (key.client, well_formed(key.id))
    ).fetchone()
    return int(found[0]) if found else None


def summary_of(db: Connection, key: SessionKey) -> Summary | None:
    return load_summary(db, row_of(db, key) or 0)


def disputes(db: Connection) -> dict[SessionKey, str]:
    rows = db.execute(f"SELECT client, name, dispute {_FROM} AND dispute IS NOT NULL")
    return {SessionKey(client, name): dispute for client, name, dispute in rows}


def all_summaries(db: Connection, unlisted_too: bool = False) -> Iterator[tuple[int, str, Summary]]:
    """Each listed session's row, client and summary."""
    return _summaries(db, "listed OR ?", unlisted_too)


def summaries_with_keys(db: Connection, mentioning: str) -> Iterator[tuple[int, str, Summary]]:
    """The same for those that mention a text, among the sessions that have a key or know of a run."""
    condition = f"listed AND session IN (SELECT session FROM facts WHERE {_HAS_KEYS}) AND instr(facts, ?)"
    return _summaries(db, condition, json.dumps(mentioning)[1:-1])


def summaries(db: Connection, rows: Iterable[int]) -> dict[int, tuple[str, Summary]]:
    """The client and summary of those of these sessions that are listed."""
    found = _summaries(db, f"listed AND {IS_AMONG}", among(rows))
    return {row: (client, summary) for row, client, summary in found}


def pulled_elsewhere(db: Connection, repository: str, folder: str | None) -> list[int]:
    """Other machines' sessions in a repository that do not have `folder` as their project."""
    query = "SELECT session FROM catalog WHERE machine IS NOT NULL AND repository = ? AND project IS NOT ?"
    return [row for (row,) in db.execute(query, (repository, folder))]


def save(db: Connection, row: int, summary: Summary) -> None:
    details, tally = summary.details, summary.tally
    columns = {
        "listed": tally.listed,
        "messages": tally.numbered - tally.replaced,
        "started": tally.started or 0,
        "updated": tally.updated or 0,
        "agent": details.agent,
        "key": details.key,
        "path": details.path,
        "acp": json.dumps(details.acp) if details.acp else None,
    }
    names, marks = ", ".join(columns), ", ".join(f":{name}" for name in columns)
    db.execute(
        f"INSERT INTO catalog (session, {names}) VALUES (:row, {marks})"
        f" ON CONFLICT (session) DO UPDATE SET ({names}) = ({marks})",
        {"row": row, **{name: _storable(value) for name, value in columns.items()}},
    )
    db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (row, json.dumps(summary.to_json())))


def save_placements(db: Connection, placements: dict[int, Placement]) -> None:
    columns, marks = ", ".join(Placement._fields), ", ".join("?" * len(Placement._fields))
    found = db.execute(f"SELECT session, {columns} FROM catalog WHERE {IS_AMONG}", (among(placements),))
    before = {row[0]: row[1:] for row in found}
    stored = ((*map(_storable, now), row) for row, now in placements.items())
    changed = (now for now in stored if before[now[-1]] != now[:-1])
    db.executemany(f"UPDATE catalog SET ({columns}) = ({marks}) WHERE session = ?", changed)


def _summaries(db: Connection, condition: str, value: Json) -> Iterator[tuple[int, str, Summary]]:
    rows = db.execute(f"{_SUMMARIES} WHERE {condition}", (value,))
    return ((row, client, Summary.from_json(json.loads(stored))) for row, client, stored in rows)


def _place(row: Sequence[Json]) -> Place:
    return Place._make((*row[:-2], _split(row[-2]), _split(row[-1])))


def _split(folders: str | None) -> tuple[str, ...]:
    return tuple(json.loads(folders)) if folders else ()


def _storable(value: Json) -> Json:
    if isinstance(value, tuple):
        return json.dumps(value) if value else None
    return well_formed(value) if isinstance(value, str) else value


def _entry(row: dict[str, Json]) -> Entry:
    present_path = row["present_path"] and row["present_path"].decode(errors="replace")
    session = Session(
        id=row["name"],
        parent=row["parent_name"],
        started=to_datetime(row["started"]),
        updated=to_datetime(row["updated"]),
        path=present_path or row["path"],
        on_disk=bool(present_path or row["is_in_parents_file"]),
        acp=row["acp"] and json.loads(row["acp"]),
        **{name: row[name] for name in _AS_STORED},
    )
    return Entry(
        row=row["session"],
        parent=row["parent"],
        origin=row["origin"],
        name=row["chosen_name"],
        stands=row["stands"],
        session=session,
        folders=_split(row["folders"]),
        visited=_split(row["visited"]),
    )
