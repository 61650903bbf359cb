"""What is known about a session from its records so far. It is stored between syncs."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from threadkeep.base.model import Json, Relation
from threadkeep.formats.items import Details, Links, Title
from threadkeep.tuples import NamedTuple


class Lineage(NamedTuple):
    """What a session claims about where it came from, and where it has been."""

    relation: Relation = "root"
    parents: Sequence[str] = ()  # Ids or aliases, the surest first.
    recorded_parent: Sequence[str] | None = None
    continues: str | None = None
    is_deleted: bool = False
    created: int | None = None
    folders: Sequence[str] = ()
    visited: Sequence[str] = ()


class Tally(NamedTuple):
    """What a session's messages add up to."""

    listed: bool = False  # A session with no messages is listed only if its reader yields `Began`.
    started: int | None = None
    updated: int | None = None
    numbered: int = 0  # Its messages, of which some were `replaced` by longer ones.
    replaced: int = 0
    prose: int = 0
    exchange: int = 0  # The number, among its prose, of its latest prompt.
    compacted: int = 0  # The time before which its agent no longer sees its messages.
    prompt: str | None = None  # The first that says most, as a title.
    prompt_rank: int = 0
    branch: str | None = None  # Its first.
    folder: str | None = None  # The one that it is in now.
    provisional: Sequence[Sequence[int]] = ()  # The id and fingerprint of each turn that may be replaced.
    current: int = 0  # For a file, the message that holds its latest version.
    opening: Sequence[int] | None = None  # The fingerprint, anchor and time of its first message.
    growing: Sequence[Sequence[int]] = ()  # The latest turns that may still grow.
    unknown: Mapping[str, int] = {}  # Record types that its reader does not know.

    def spanning(self, time: int | None) -> "Tally":
        """This, with its period widened to take in `time`."""
        if time is None:
            return self
        return self._replace(started=min(self.started or time, time), updated=max(self.updated or time, time))


class Summary(NamedTuple):
    """One session. A reader may consult all of it, and sets keys in `state`, which is its own."""

    id: str
    state: dict[str, Json]
    title: Title = Title(None, 0)
    details: Details = Details()
    lineage: Lineage = Lineage()
    links: Links = Links()
    keys: Mapping[str, int] = {}
    tally: Tally = Tally()
    version: int = 1  # Of the reader that made it.

    def to_json(self) -> dict[str, Json]:
        """One flat object, without the parts' defaults."""
        parts = (self.details, self.lineage, self.links, self.tally)
        fields = {name: value for part in parts for name, value in part._asdict().items() if value}
        title = {"title": self.title.text, "title_rank": self.title.rank, "title_time": self.title.time}
        own = {"session": self.id, "state": self.state, "keys": self.keys, "version": self.version}
        return fields | title | own

    @classmethod
    def from_json(cls, stored: Mapping[str, Json]) -> "Summary":
        """It also takes what an earlier release stored, which is read until the next sync replaces it."""
        return cls(
            id=stored["session"],
            state=stored["state"],
            title=Title(stored.get("title"), stored.get("title_rank", 0), stored.get("title_time", 0)),
            details=_part(Details, stored),
            lineage=_part(Lineage, stored),
            links=_part(Links, stored),
            keys=stored.get("keys", {}),
            tally=_part(Tally, stored),
            version=stored.get("version", 1),
        )


_Part = TypeVar("_Part", Details, Lineage, Links, Tally)


def _part(kind: type[_Part], stored: Mapping[str, Json]) -> _Part:
    return kind(**{name: stored[name] for name in kind._fields if stored.get(name)})
