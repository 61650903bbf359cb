"""Reading and changing the YAML at the top of a note."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from types import UnionType
from typing import Any

from threadkeep.base.model import Json
from threadkeep.fs.encoding import decode, well_formed
from threadkeep.notes import yaml_values

_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^---[ \t]*(?:\n|\Z)", re.M)
_TOP_KEY = re.compile(r"""^["']?([\w@$][\w .:/-]{0,100}?)["']? *:(?=\s|\Z)""", re.M)
_LONGEST = 64 << 10


class BadFrontMatter(ValueError):
    """Front matter that is not a YAML mapping."""


def clean_text(data: bytes) -> str:
    return with_newlines(decode(data))


def with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def split(text: str) -> tuple[str | None, str]:
    """The front matter, if there is any, and the body. If it is never closed, the body is empty."""
    if not (opening := _OPENING.match(text)):
        return None, text
    if not (closing := _CLOSING.search(text, opening.end())):
        return text[opening.end() :], ""
    return text[opening.end() : closing.start()], text[closing.end() :]


def is_unclosed(text: str) -> bool:
    return bool((opening := _OPENING.match(text)) and not _CLOSING.search(text, opening.end()))


def join(head: str, body: str) -> bytes:
    return well_formed(f"---\n{head}---\n{body}").encode()


def parse(head: str, is_typed: bool = False) -> dict[str, Json]:
    if len(head) > _LONGEST:
        raise BadFrontMatter(f"it is over {_LONGEST >> 10} KiB")
    try:
        fields = yaml_values.load(head, is_typed)
    except ValueError as error:
        raise BadFrontMatter(str(error)) from error
    if not isinstance(fields, dict):
        raise BadFrontMatter("it is not a mapping")
    return fields


def salvage(head: str) -> dict[str, Json]:
    """Read broken front matter key by key, so that one typo does not cost a note its owner."""
    fields: dict[str, Json] = {}
    head = head[:_LONGEST]
    for key, start, end in _entries(head):
        fields[key] = head[start:end].partition("\n")[0].partition(":")[2].strip(" \t\"'") or "?"
        with suppress(BadFrontMatter):
            fields |= parse(head[start:end])
    return fields


def updated(head: str, changes: Mapping[str, Json]) -> str:
    """Set keys, or remove those given as None. Every other line stays as it is, comments included."""
    expected = parse(head)
    for key, value in changes.items():
        line = "" if value is None else f"{yaml_values.dump(key)}: {yaml_values.dump(value)}\n"
        start, end = next(((a, b) for name, a, b in _entries(head) if name == key), (len(head), len(head)))
        head = head[:start] + line + head[end:]
        expected[key] = with_leaves(value, yaml_values.dump, int | float)  # Only text is read back.
        if value is None:
            del expected[key]
    if parse(head) != expected:
        raise BadFrontMatter("its keys do not each start a line")
    return head


def with_leaves(value: Json, change: Callable[[Any], Json], kind: type | UnionType = str) -> Json:
    """A copy of a key's value, with `change` applied to each scalar of that `kind` within it."""
    if isinstance(value, dict):
        return {key: with_leaves(item, change, kind) for key, item in value.items()}
    if isinstance(value, list):
        return [with_leaves(item, change, kind) for item in value]
    return change(value) if isinstance(value, kind) else value


def _entries(head: str) -> Iterator[tuple[str, int, int]]:
    """Each top-level key and its span, without the comments and blank lines that follow it."""
    keys = list(_TOP_KEY.finditer(head))
    for match, end in zip(keys, [*(key.start() for key in keys[1:]), len(head)], strict=False):
        lines = head[match.start() : end].splitlines(keepends=True)
        while lines[-1].startswith("#") or lines[-1].isspace():
            end -= len(lines.pop())
        yield match[1], match.start(), end
