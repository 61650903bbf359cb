"""What a request to forget would remove, and what would remain. Nothing is changed."""

from collections.abc import Iterable, Mapping, Sequence

from threadkeep.archive import catalog
from threadkeep.archive.catalog import Entry
from threadkeep.archive.checkouts import Checkout, Move
from threadkeep.archive.database import Connection
from threadkeep.archive.tombstones.model import Kind, Period, Tombstone, Tombstones, name_digest
from threadkeep.archive.tombstones.texts import Text
from threadkeep.base.model import Forgotten, SessionKey, now_milliseconds
from threadkeep.search.filters import Moment
from threadkeep.tuples import NamedTuple


class TextScan:
    """How far the archive was read for one text, within one generation of the index.

    A generation outlasts no change to a chunk. `chunks` may hold the text, and the others up to `last` have
    it only within `longer_words`.
    """

    def __init__(self) -> None:
        self.restart(0)

    def restart(self, generation: int) -> None:
        self.generation, self.last, self.longer_words = generation, 0, 0
        self.chunks: list[int] = []


class Request(NamedTuple):
    """One of: a session, a project, a peer, a text, or a period.

    With a `scan`, a text that was previewed is not sought in the whole archive again.
    """

    session: str | None = None
    project: str | None = None
    peer: str | None = None
    text: str | None = None
    since: Moment | None = None
    until: Moment | None = None
    with_forks: bool = False
    scan: TextScan | None = None


class ForgetPlan(NamedTuple):
    """`emptied` sessions lose all their records, and `notes` are deleted.

    `cut` sessions lose some records, and the checkpoints that were saved within the period given.
    `slugs` are a text as the name of a note's file spells it. `folders` are those of projects that go whole.
    `chunks` are the only ones that may hold a text, if that is known.
    """

    tombstones: Tombstones
    summary: Forgotten
    emptied: Sequence[SessionKey] = ()
    cut: Mapping[SessionKey, Period] = {}
    notes: Sequence[str] = ()
    slugs: Sequence[Text] = ()
    folders: Sequence[Checkout | Move] = ()
    chunks: Sequence[int] | None = None


def as_of_now(kind: Kind, names: Iterable[str], cause: str | None = None) -> list[Tombstone]:
    """Tombstones for projects or notes, which leave later ones of the same name alone."""
    return [Tombstone(kind, (name_digest(name), now_milliseconds()), cause=cause) for name in names]


def as_one_act(items: list[Tombstone]) -> list[Tombstone]:
    """The first takes the others along, so that lifting it lifts them."""
    return [*items[:1], *(item._replace(cause=items[0].identity) for item in items[1:])]


def with_descendants(rows: set[int], entries: list[Entry], with_forks: bool) -> set[int]:
    while children := {
        entry.row
        for entry in entries
        if entry.origin in rows
        and entry.row not in rows
        and (with_forks or entry.session.relation == "subagent")
    }:
        rows = rows | children
    return rows


def remains(db: Connection, going: list[Entry], others: Iterable[Entry] = ()) -> list[str]:
    """In words, the copies that forgetting cannot reach. `others` may be forks of those `going`."""
    rows, ids = {entry.row for entry in going}, {entry.session.id for entry in going}
    paths = sorted({entry.session.path or "" for entry in going if entry.session.on_disk})
    found = [f"The agent's own file: {path}" for path in paths]
    for entry in others:
        if entry.row not in rows and entry.origin in rows:
            summary = catalog.load_summary(db, entry.row)
            needs_it = summary and ids.intersection(summary.links.needs)
            fate = (
                "can no longer be restored" if needs_it else "may hold copies; include forks to forget it too"
            )
            found.append(f"The {entry.session.relation} {entry.key}, which {fate}.")
    return [*found, "Any backup or export, and the git history of the notes."]
