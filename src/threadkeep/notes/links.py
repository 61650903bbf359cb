"""The links in a note's body. Code that only looks like a link is not one."""

import re
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import unquote

from threadkeep.base.model import NOTE_PREFIX
from threadkeep.notes.note import Note
from threadkeep.notes.paths import resolve
from threadkeep.tuples import NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

ELSEWHERE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
# CommonMark has no footnotes, and would take `[^id]: word` for a link's definition.
_FOOTNOTE = re.compile(r"^( {0,3})\[\^[^\]\n]{1,200}\]:", re.M)


class NoteLink(NamedTuple):
    """A link. `target` is as written, and `path` is where it leads: None if that is outside the bundle."""

    target: str
    path: str | None


def links_of(note: Note) -> list[NoteLink]:
    """Links to other files of the bundle, each once."""
    if "](" not in note.body and "]:" not in note.body:
        return []
    found: dict[str, NoteLink] = {}
    for block in _parser().parse(_FOOTNOTE.sub(r"\1", note.body)):
        for token in block.children or ():
            if token.type != "link_open":
                continue
            address = str(token.attrs["href"]).removeprefix(NOTE_PREFIX)
            target = unquote(re.split("[#?]", address)[0])
            if target and not ELSEWHERE.match(address) and (path := resolve(target, note.path)) != note.path:
                found.setdefault(path or target, NoteLink(target, path))
    return list(found.values())


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table")
