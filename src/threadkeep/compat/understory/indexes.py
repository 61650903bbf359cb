"""Keeping up the index.md files that understory generated, in its form.

To our own indexer they are a person's, so they would go stale. Only the lines of what changed are touched.
In a guest bundle, an index that our indexer has just made is rewritten in that form too.
"""

import os
import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import unquote

from threadkeep.base.errors import NotFound
from threadkeep.compat.understory.overview import counted
from threadkeep.fs.durable import write_file
from threadkeep.fs.folders import subfolder
from threadkeep.fs.paths import is_within
from threadkeep.librarian.concepts import Concepts
from threadkeep.notes import bundle
from threadkeep.notes.front_matter import clean_text
from threadkeep.notes.indexes import is_generated
from threadkeep.notes.listing import is_visible
from threadkeep.notes.markdown import bullet, literal
from threadkeep.notes.paths import names_by_folder

_NAME = "index.md"
_ROOT_OPENING = '---\nokf_version: "0.1"\n---\n\n# Knowledge Base\n'
_BULLET = re.compile(r"\* \[.*?\]\(([^/]+?(?:\.md|/))\)(?: - .*)?")
_TITLES = 3


def update(concepts: Concepts, root: int, paths: Iterable[str]) -> None:
    """Rewrite the lines that lead to these notes. For the holder of the bundle's lock."""
    notes = set(paths)
    for folder, names in names_by_folder(notes).items():
        targets = {name if posixpath.join(folder, name) in notes else f"{name}/" for name in names}
        with suppress(NotFound):
            _update(concepts, root, folder, targets)


def _update(concepts: Concepts, root: int, folder: str, names: set[str]) -> None:
    settings, path = concepts.settings, posixpath.join(folder, _NAME)
    stored, title = bundle.load(settings, path), posixpath.basename(folder)
    opening = f"# {title[0].upper()}{title[1:]}\n" if title else _ROOT_OPENING
    divider = "## Subdirectories" if title else "## Memory Segments"
    lines = _bullets(clean_text(stored.data), opening, divider)
    if bundle.is_guest(settings) and is_generated(settings.notes_dir + path):
        lines, names = {}, _names(root, folder)
    if lines is None:
        return
    lines |= {name: _bullet(concepts, posixpath.join(folder, name), name) for name in names}
    listed = [(name, lines[name]) for name in sorted(lines, key=str.casefold) if lines[name]]
    files, folders = (
        "".join(f"{line}\n" for name, line in listed if name.endswith(end)) for end in (".md", "/")
    )
    text = "\n".join(filter(None, (opening, files, folders and f"{divider}\n\n{folders}")))
    with subfolder(root, folder) as descriptor:
        write_file(descriptor, _NAME, [text.encode()], keeps_mode=True)


def _names(root: int, folder: str) -> set[str]:
    """What a folder's index may link to."""
    with subfolder(root, folder) as descriptor, os.scandir(descriptor) as entries:
        visible = (entry for entry in entries if is_visible(entry.name))
        return {entry.name + ("/" if entry.is_dir(follow_symlinks=False) else "") for entry in visible}


def _bullets(text: str, opening: str, divider: str) -> dict[str, str] | None:
    """Each line by what it links to, or None if the index has anything that understory does not write."""
    lines = [line for line in text.removeprefix(opening).split("\n") if line not in ("", divider)]
    found = {unquote(match[1]): match[0] for match in map(_BULLET.fullmatch, lines) if match}
    return found if text.startswith(opening) and len(found) == len(lines) else None


def _bullet(concepts: Concepts, path: str, name: str) -> str:
    masker = concepts.masker
    if name.endswith("/"):
        within = [concept for concept in concepts if is_within(concept.path, path[:-1])]
        titles = [literal(each.title or each.name[:-3], masker) for each in within[:_TITLES]]
        if len(within) > _TITLES:
            titles.append("…")
        about = f"{counted(within)}: {', '.join(titles)}" if within else "empty"
        return bullet(name[:-1], name, about, masker)
    if not (concept := concepts.by_path.get(path)):
        return ""
    return bullet(concept.title or name[:-3], name, literal(concept.description or "", masker, 1000), masker)
