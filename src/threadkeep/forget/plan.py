"""Working out what a request to forget would remove, and what would remain. Nothing is changed."""

from collections.abc import Iterable
from typing import NamedTuple

from threadkeep.archive import catalog
from threadkeep.archive.catalog import Entry
from threadkeep.archive.database import Connection
from threadkeep.archive.records import load_chunk, original
from threadkeep.archive.tombstones import Text, Tombstones, name_digest, spellings
from threadkeep.config import Settings
from threadkeep.errors import BadRequest, NotFound, StoreError
from threadkeep.family.resolver import resolve
from threadkeep.masking import MASK, Masker
from threadkeep.model import Forgotten, SessionKey, count_text, now_milliseconds, to_milliseconds
from threadkeep.notes.markdown import literal, url
from threadkeep.notes.note import Note
from threadkeep.notes.paths import slug
from threadkeep.scope import Scope, places
from threadkeep.search.filters import Filters, Moment, select

_SHORTEST_TEXT = 4


class Request(NamedTuple):
    """One of: a session, a project, a peer, a text, or a period."""

    session: str | None = None
    project: str | None = None
    peer: str | None = None
    text: str | None = None
    since: Moment | None = None
    until: Moment | None = None
    with_forks: bool = False


class Plan(NamedTuple):
    """`emptied` sessions lose all their records, and `cut` ones some. `notes` are deleted."""

    tombstones: Tombstones
    emptied: list[SessionKey]
    cut: list[SessionKey]
    notes: list[str]
    summary: Forgotten


def make_plan(db: Connection, settings: Settings, request: Request, notes: Iterable[Note]) -> Plan:
    is_period = request.since is not None or request.until is not None
    named = [value for value in request[:4] if value is not None]
    if len(named) + is_period != 1 or not all(value.strip() for value in named):
        raise BadRequest("Say one thing to forget", "Name a session, a project, a peer, a text or a period")
    # What the user excludes is hidden, but can still be forgotten.
    scope = Scope(settings._replace(exclude_clients=(), exclude_projects=(), exclude_paths=()))
    entries = catalog.entries(db)
    if request.text is not None:
        return _for_text(db, request.text, entries, notes)
    if is_period:
        return _for_period(db, scope, request, entries, notes)
    rows = with_heirs(_chosen(db, scope, request), entries, request.with_forks)
    going = [entry for entry in entries if entry.row in rows]
    tombstones = Tombstones()
    tombstones.sessions = set(map(_key, going))
    shelves = {
        (place.project, place.peer)
        for place in places(db)
        if place.row in rows and place.row not in {entry.row for entry in going}
    }
    origins = {name for key in tombstones.sessions for name in (str(key), key.id)}
    paths = [
        note.path
        for note in notes
        if note.session in origins or (note.project, note.conversation and note.conversation[2]) in shelves
    ]
    if not going and not paths:
        raise NotFound(f"Nothing is kept for {named[0]!r}", "See `threadkeep sessions`")
    if request.project is not None:
        staying = _project_names(entry for entry in entries if entry.row not in rows)
        tombstones.projects = as_of_now(_project_names(going) - staying)
    tombstones.notes = as_of_now(paths)
    messages = sum(entry.session.messages for entry in going)
    summary = Forgotten([entry.session for entry in going], messages, paths, _remains(db, going, entries))
    return Plan(tombstones, list(tombstones.sessions), [], paths, summary)


def as_of_now(names: Iterable[str]) -> dict[str, int]:
    return dict.fromkeys(map(name_digest, names), now_milliseconds())


def _project_names(entries: Iterable[Entry]) -> set[str]:
    return {name for entry in entries for name in (entry.session.project, entry.session.repository) if name}


def _chosen(db: Connection, scope: Scope, request: Request) -> set[int]:
    if request.session is not None:
        return {resolve(db, request.session, None).row}
    if request.project is not None:
        return select(db, Filters(project=request.project), scope).rows or set()
    return {
        place.row
        for place in places(db)
        if place.peer and request.peer in (place.peer, f"{place.channel}:{place.peer}")
    }


def with_heirs(rows: set[int], entries: list[Entry], with_forks: bool) -> set[int]:
    while heirs := {
        entry.row
        for entry in entries
        if entry.elder in rows
        and entry.row not in rows
        and (with_forks or entry.session.relation == "subagent")
    }:
        rows = rows | heirs
    return rows


def _for_text(db: Connection, text: str, entries: list[Entry], notes: Iterable[Note]) -> Plan:
    if len(text.strip()) < _SHORTEST_TEXT:
        raise BadRequest(
            "That text is too short to forget safely", f"Give at least {_SHORTEST_TEXT} characters"
        )
    tombstones, rows, records = Tombstones(_forms(text.strip())), set(), 0
    for (number,) in db.execute("SELECT id FROM chunks").fetchall():
        try:
            chunk = original(db, load_chunk(db, number))
        except StoreError:
            continue
        if (clean := tombstones.without_texts(chunk.data, chunk.shape != "text")) != chunk.data:
            rows.add(chunk.session)
            records += sum(
                old != new
                for old, new in zip(chunk.records(), chunk._replace(data=clean).records(), strict=False)
            )
    holding = [entry for entry in entries if entry.row in rows]
    edited = [note.path for note in notes if text.strip().lower() in f"{note.text} {note.fields}".lower()]
    return Plan(
        tombstones,
        [],
        [],
        [],
        Forgotten([entry.session for entry in holding], records, edited, _remains(db, holding, [])),
    )


def _forms(text: str) -> list[Text]:
    """A note's title is also in its file's name, and escaped in the bundle's index and log."""
    in_name, in_markdown = slug(text), literal(text, Masker(), len(text))
    cases = () if text.isascii() else (text.upper(), text.lower())
    forms = {text, in_markdown, *cases} | (
        {in_name, url(in_name)} if len(in_name) >= 0.8 * len(text) else set()
    )
    return [
        spelling
        for form in sorted(
            (form for form in forms if form == text or MASK not in form), key=len, reverse=True
        )
        for spelling in spellings(form)
    ]


def _for_period(
    db: Connection, scope: Scope, request: Request, entries: list[Entry], notes: Iterable[Note]
) -> Plan:
    """A period ends now at the latest, or it would swallow the future."""
    selection = select(db, Filters(since=request.since, until=request.until), scope)
    now = now_milliseconds()
    latest = max(now, db.execute("SELECT coalesce(max(updated), 0) FROM catalog").fetchone()[0])
    period = selection.since, min(selection.until, latest)
    counts = dict(
        db.execute("SELECT id >> 32, count(*) FROM messages WHERE time BETWEEN ? AND ? GROUP BY 1", period)
    )
    touched = [entry for entry in entries if entry.row in counts]
    emptied = [_key(entry) for entry in touched if counts[entry.row] >= entry.session.messages]
    tombstones = Tombstones(periods=[period])
    tombstones.faded = dict.fromkeys(emptied, 0)
    tombstones.cuts = {_key(entry): [period] for entry in touched}
    paths = [note.path for note in notes if tombstones.covers(to_milliseconds(note.time))]
    tombstones.notes = as_of_now(paths)
    cut = [key for key in map(_key, touched) if key not in tombstones.faded]
    remains = _remains(db, touched, [])
    if cut:
        remains.append(
            f"The rest of {count_text(len(cut), 'session')}, whose summaries may quote the period."
        )
    return Plan(
        tombstones,
        emptied,
        cut,
        paths,
        Forgotten([entry.session for entry in touched], sum(counts.values()), paths, remains),
    )


def _remains(db: Connection, going: list[Entry], others: list[Entry]) -> list[str]:
    rows, ids = {entry.row for entry in going}, {entry.session.id for entry in going}
    remains = [
        f"The agent's own file: {path}"
        for path in sorted({entry.session.path or "" for entry in going if entry.session.on_disk})
    ]
    for entry in others:
        if entry.row not in rows and entry.elder in rows:
            facts = catalog.load_facts(db, entry.row)
            needs_it = facts and ids.intersection(facts.needs)
            fate = (
                "can no longer be restored" if needs_it else "may hold copies; include forks to forget it too"
            )
            remains.append(f"The {entry.session.relation} {_key(entry)}, which {fate}.")
    return [*remains, "Any backup or export, and the git history of the notes."]


def _key(entry: Entry) -> SessionKey:
    return SessionKey(entry.session.client, entry.session.id)
