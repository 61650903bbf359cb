"""This machine's store, as one side of an exchange with another machine or the hub."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from threadkeep.archive import marks
from threadkeep.archive.database import Archive
from threadkeep.base.masking.masker import Masker
from threadkeep.base.model import Json
from threadkeep.base.settings import Settings
from threadkeep.sync.run import Syncer
from threadkeep.tuples import NamedTuple

if TYPE_CHECKING:
    from threadkeep.notes.notebook import Notebook
    from threadkeep.upkeep.forget.run import Forgetter

HUB_PEER = "hub "  # Its address and the user's name follow.
LAST_PUSH = "pushed"


class Replica(NamedTuple):
    settings: Settings
    archive: Archive
    syncer: Syncer
    is_signed_in: bool

    @property
    def masker(self) -> Masker:
        with self.archive.reading() as db:
            return self.syncer.masker(db)

    @property
    def notebook(self) -> "Notebook":
        from threadkeep.notes.notebook import Notebook

        return Notebook(self.settings, self.syncer.notes_changed)

    @property
    def forgetter(self) -> "Forgetter":
        from threadkeep.upkeep.forget.run import Forgetter

        return Forgetter(self.settings, self.archive, self.syncer)

    def left_on_hubs(self) -> list[str]:
        """Warnings for a `forget` on a store that has pushed, and is signed out."""
        with self.archive.reading() as db:
            peers = [peer.split() for peer in marks.peers_with(db, LAST_PUSH) if peer.startswith(HUB_PEER)]
        return [f"{url} keeps its copy until you sign in to it again as {user}." for _, url, user in peers]


class Marks(NamedTuple):
    """The values that are kept about one peer, such as what was chosen for it or how far it has come."""

    archive: Archive
    peer: str

    def get(self, name: str) -> Json:
        with self.archive.reading() as db:
            return marks.get(db, self.peer, name)

    def under(self, prefix: str) -> dict[str, Json]:
        with self.archive.reading() as db:
            return marks.under(db, self.peer, prefix)

    def save(self, values: Mapping[str, str | bytes | int | None]) -> None:
        if values:
            with self.archive.writing() as db:
                marks.put(db, self.peer, values)
