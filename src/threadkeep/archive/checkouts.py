"""Where each repository has been seen, and where the user says that a project went.

Both are kept data: once a folder is renamed, nothing else says what it held.
"""

from collections.abc import Callable, Iterable

from threadkeep.archive.database import Connection
from threadkeep.fs.encoding import well_formed
from threadkeep.tuples import NamedTuple


class Checkout(NamedTuple):
    """A repository as it was seen in `folder`, which differs from `project` for a worktree.

    `stamp` outlasts a rename and a change of remote, and differs between clones. It and `remote` may be "".
    """

    folder: str
    project: str
    remote: str
    stamp: str


class Move(NamedTuple):
    """What began in `old` up to `time` belongs to `new`. Later sessions there are another project's."""

    old: str
    new: str
    time: int


def load(db: Connection, with_worktrees: bool) -> list[Checkout]:
    """The latest last."""
    only_main = "" if with_worktrees else "INDEXED BY main_checkouts WHERE folder = project"
    return list(map(Checkout._make, db.execute(f"SELECT * FROM checkouts {only_main} ORDER BY rowid")))


def save(db: Connection, seen: Iterable[Checkout], erased: Callable[[str], str]) -> None:
    """`erased` takes out what the user has forgotten."""
    rows = ([*(erased(well_formed(name)) for name in one[:-1]), one.stamp] for one in seen)
    db.executemany("INSERT OR REPLACE INTO checkouts VALUES (?, ?, ?, ?)", rows)


def moves(db: Connection) -> list[Move]:
    """The latest last."""
    return list(map(Move._make, db.execute("SELECT * FROM moves ORDER BY rowid")))


def add_move(db: Connection, move: Move) -> None:
    db.execute(
        "INSERT INTO moves VALUES (?, ?, ?)", (well_formed(move.old), well_formed(move.new), move.time)
    )


def remove(db: Connection, gone: Iterable[Checkout | Move]) -> None:
    for one in gone:
        if isinstance(one, Move):
            db.execute("DELETE FROM moves WHERE (old, new, time) = (?, ?, ?)", one)
        else:
            db.execute("DELETE FROM checkouts WHERE (folder, project, remote, stamp) = (?, ?, ?, ?)", one)


def erase(db: Connection, erased: Callable[[str], str]) -> None:
    """Take forgotten texts out of every name."""
    seen, moved = load(db, with_worktrees=True), moves(db)
    remove(db, [*seen, *moved])
    save(db, seen, erased)
    for move in moved:
        add_move(db, Move(erased(move.old), erased(move.new), move.time))
