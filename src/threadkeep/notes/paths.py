"""Paths within the bundle, which are canonical as `/folder/name.md`, and the names that new notes get."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import count

from threadkeep.base.errors import BadRequest
from threadkeep.base.model import NOTE_PREFIX
from threadkeep.notes.listing import DEEPEST, RESERVED, is_visible

PROJECTS, CONVERSATIONS = "/projects", "/conversations"

Conversation = tuple[str, str | None, str]

_SLUG_BYTES = 80
_NAME_BYTES = 255


def file_path(name: str) -> str:
    """The canonical form of a ref or path, which may name a file of any type."""
    parts = name.removeprefix(NOTE_PREFIX).removeprefix("./").removeprefix("/").split("/")
    if ".." in parts:
        raise BadRequest(f"{name!r} leads outside the notes folder", "Give a path within it, without ..")
    if "\0" in name or not all(map(is_visible, parts)):
        raise BadRequest(
            f"{name!r} is not a note's path", "Use one like /topic/name.md, with no part empty or hidden"
        )
    if len(parts) > DEEPEST + 1 or any(len(part.encode()) > _NAME_BYTES for part in parts):
        raise BadRequest(f"The path {name[:80]!r} is too long", "Use shorter names and fewer folders")
    if any(part in RESERVED for part in parts):
        raise BadRequest(f"{name!r} is reserved for a folder's index or log", "Choose another name")
    return "/" + "/".join(parts)


def note_path(name: str) -> str:
    if not (path := file_path(name)).endswith(".md"):
        raise BadRequest(f"{name!r} is not a Markdown file", "Give a note's ref, or a path that ends in .md")
    return path


def resolve(target: str, source: str) -> str | None:
    """Where a rooted or relative path in the note `source` leads. None if it leaves the bundle."""
    joined = target if target.startswith("/") else f"{posixpath.dirname(source)}/{target}"
    inner = posixpath.normpath(joined.lstrip("/"))
    if inner == ".." or inner.startswith("../"):
        return None
    return "/" if inner == "." else f"/{inner}"


def slug(title: str) -> str:
    import unicodedata

    # Marks are the vowels of many scripts, and `\w` leaves them out.
    kept = (
        character if unicodedata.category(character)[0] in "LNM" else "-"
        for character in unicodedata.normalize("NFKC", title[:400]).lower()
    )
    words = re.sub("-+", "-", "".join(kept)).strip("-")
    return words.encode()[:_SLUG_BYTES].decode(errors="ignore").rstrip("-") or "note"


def numbered(stem: str) -> Iterator[str]:
    """`stem.md`, `stem-2.md`, and so on without end."""
    return (f"{stem}.md" if number == 1 else f"{stem}-{number}.md" for number in count(1))


def names_by_folder(paths: Iterable[str]) -> dict[str, set[str]]:
    """Each folder above these paths, with the names in it that lead to them."""
    names: dict[str, set[str]] = {}
    for path in paths:
        while path != "/":
            path, name = posixpath.split(path)
            names.setdefault(path, set()).add(name)
    return names


def home_folder(project: str | None, conversation: Conversation | None) -> str:
    """Where new notes go, without a closing slash.

    Each owner has a folder, so that a numbered name never betrays another owner's title.
    """
    if conversation:
        return f"{CONVERSATIONS}/{conversation_name(conversation)}"
    if project:
        return f"{PROJECTS}/{slug(posixpath.basename(project))}-{_digest(project)[:8]}"
    return ""


def conversation_name(conversation: Conversation) -> str:
    client, channel, _ = conversation
    return f"{slug(channel or client)}-{_digest(ascii(tuple(conversation)))[:16]}"


def bundle_name(folder: str) -> str:
    """What the store files a bundle's versions and traces under."""
    return _digest(folder)[:16]


def _digest(text: str) -> str:
    from hashlib import sha256

    return sha256(text.encode(errors="backslashreplace")).hexdigest()
