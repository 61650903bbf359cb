"""The notes that one caller may see, which the model knows as concepts."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache

from threadkeep.access.scope import Scope, place_of_note
from threadkeep.archive.patterns import current_masker
from threadkeep.base.errors import NotFound, ThreadkeepError
from threadkeep.base.masking import Masker
from threadkeep.base.model import Json
from threadkeep.base.settings import Settings
from threadkeep.notes import bundle, front_matter, listing
from threadkeep.notes.check import Edge
from threadkeep.notes.links import NoteLink, links_of
from threadkeep.notes.markdown import one_line
from threadkeep.notes.note import parse_note
from threadkeep.notes.paths import CONVERSATIONS, PROJECTS, note_path
from threadkeep.search.analysis import identifier_parts
from threadkeep.search.query import stem, tokens
from threadkeep.tuples import NamedTuple

_OWNERS_FOLDER = re.compile(rf"{CONVERSATIONS}/[^/]+/|{PROJECTS}/[^/]+-[0-9a-f]{{8}}/", re.I)
_HEADING_WEIGHT = 3


class Concept:
    """A note, with what is worked out from it only once. Only `note`, `fields` and `links` are unmasked."""

    def __init__(self, path: str, data: bytes, modified: float, home: str, masker: Masker) -> None:
        self.note, self.path, self._masker = parse_note(path, data, modified, home), path, masker
        self._head = None if self.note.fault else front_matter.split(front_matter.clean_text(data))[0]

    @cached_property
    def fields(self) -> dict[str, Json]:
        """The front matter with its numbers and booleans, so that a model writes back what it read."""
        return front_matter.parse(self._head, is_typed=True) if self._head else self.note.fields

    @cached_property
    def title(self) -> str | None:
        """The title, if its front matter states one."""
        return self._line(self.note.title) if self.note.fields.get("title") else None

    @cached_property
    def type(self) -> str | None:
        return self._line(self.note.type)

    @cached_property
    def description(self) -> str | None:
        return self._line(self.note.description)

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @cached_property
    def text(self) -> str:
        return self._masker.mask(self.note.body)

    @cached_property
    def links(self) -> list[NoteLink]:
        return links_of(self.note)

    @cached_property
    def words(self) -> str:
        """Its tokens, each between spaces. Those that say what it is about are repeated, to count more."""
        about = (self.title, self.description, self._line(" ".join(self.note.tags)), self.path[:-3])
        text = "\n".join((*filter(None, about * _HEADING_WEIGHT), self.type or "", self.text))
        return f" {' '.join((*tokens(text), *tokens(identifier_parts(text))))} "

    @cached_property
    def stems(self) -> Counter[str]:
        return Counter(map(stem, self.words.split()))

    def _line(self, text: str | None) -> str | None:
        return one_line(self._masker.mask(text)) if text else None


class Graph(NamedTuple):
    """The links between concepts. An orphan is a concept that none links to."""

    links: list[Edge]
    orphans: list[Concept]
    broken_links: list[Edge]

    @property
    def is_healthy(self) -> bool:
        return not (self.orphans or self.broken_links)


class Concepts:
    """The visible notes as they were when this was made, but for what a changeset puts in `by_path`."""

    def __init__(self, settings: Settings, scope: Scope) -> None:
        self.settings, self.masker = settings, current_masker(settings)
        # In a guest bundle no key or folder names an owner. A chat, perhaps a stranger's, is still confined.
        self.is_plain = bundle.is_guest(settings) and not scope.conversation
        everything, self.unreadable = _load(settings, self.masker)
        owners = {
            (each.note.project, each.note.conversation, each.note.repository) for each in everything.values()
        }
        open_ones = {owner for owner in owners if self.is_plain or scope.admits(place_of_note(*owner))}
        self.by_path = {
            path: concept
            for path, concept in everything.items()
            if (concept.note.project, concept.note.conversation, concept.note.repository) in open_ones
        }
        self._on_disk = set(everything)
        self.hidden = self._on_disk - self.by_path.keys()
        # Such a caller may not learn even the names of files whose owner is unknown, or that are gone.
        self.is_restricted = not self.is_plain and (bool(self.hidden) or _is_confined(settings, scope))

    def __iter__(self) -> Iterator[Concept]:
        return (self.by_path[path] for path in sorted(self.by_path))

    def __len__(self) -> int:
        return len(self.by_path)

    def __getitem__(self, name: str) -> Concept:
        if (path := note_path(name)) not in self.by_path:
            raise NotFound(f"There is no concept {path}", "Search for it, or list the directory")
        return self.by_path[path]

    def types(self) -> list[str]:
        return sorted({concept.type for concept in self if concept.type})

    def graph(self) -> Graph:
        links, broken = [], []
        for concept in self:
            for link in concept.links:
                if link.path in self.by_path:
                    links.append(Edge(concept.path, link.path))
                elif not self._may_exist(link.path):
                    broken.append(Edge(concept.path, self.masker.mask(link.target)))
        targets = {link.target for link in links}
        return Graph(
            links=links,
            orphans=[concept for concept in self if concept.path not in targets],
            broken_links=broken,
        )

    def warnings(self) -> list[str]:
        if self.is_restricted and self.unreadable:
            return ["Some notes cannot be read, and are left out."]
        return [f"{path} is left out. {cause}." for path, cause in self.unreadable.items()]

    def _may_exist(self, path: str | None) -> bool:
        if path is None:
            return False
        if path in self.hidden or (self.is_restricted and is_in_owners_folder(path)):
            return True
        return path not in self._on_disk and os.path.lexists(self.settings.notes_dir + path)


def is_in_owners_folder(path: str) -> bool:
    """Whether it is where a project's or a conversation's notes are filed."""
    return bool(_OWNERS_FOLDER.match(path))


def _is_confined(settings: Settings, scope: Scope) -> bool:
    if scope.folder is None:
        return False
    has_rules = settings.sealed_projects or settings.exclude_projects or not settings.cross_project
    return bool(has_rules or scope.conversation or os.path.isdir(settings.notes_dir + CONVERSATIONS))


def _load(settings: Settings, masker: Masker) -> tuple[dict[str, Concept], dict[str, str]]:
    """The concepts, and why any cannot be read. Only files that changed since the last call are read."""
    known = _known(settings.notes_dir, tuple(masker.own_patterns))
    signatures, concepts, unreadable = listing.signatures(settings.notes_dir), {}, {}
    for path, signature in signatures.items():
        entry = known.get(path)
        try:
            if entry is None or entry[0] != signature:
                data, modified, _ = bundle.load(settings, path)
                entry = known[path] = signature, Concept(path, data, modified, settings.home, masker)
            concepts[path] = entry[1]
        except NotFound:
            continue
        except ThreadkeepError as error:
            unreadable[path] = error.cause
    for path in set(known) - signatures.keys():
        known.pop(path, None)
    return concepts, unreadable


@lru_cache(maxsize=2)
def _known(folder: str, patterns: tuple[str, ...]) -> dict[str, tuple[str, Concept]]:
    return {}
