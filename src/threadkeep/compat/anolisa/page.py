"""A Markdown file as agent-memory reads it. Its front matter is not YAML: a line is split at `: `."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from threadkeep.compat.anolisa.errors import ToolFailure, left_out
from threadkeep.compat.anolisa.paths import category_of
from threadkeep.compat.anolisa.tree import FileTree
from threadkeep.compat.anolisa.wire import one_line
from threadkeep.notes import front_matter
from threadkeep.tuples import NamedTuple

Fields = dict[str, str | list[str]]

_ESCAPED = re.compile(r'(?:[^"\\]|\\["\\])*')


class Page(NamedTuple):
    """A parsed file. `fields` keep their quotes, and `rest` is all after `head`, blank line and all."""

    path: str
    head: str | None
    fields: Fields
    rest: str
    size: int = 0

    @property
    def body(self) -> str:
        return self.rest.strip()

    @property
    def title(self) -> str:
        return self.value("title") or self.path

    @property
    def category(self) -> str:
        return self.value("category") or category_of(self.path) or "uncategorized"

    @property
    def is_superseded(self) -> bool:
        """Whether it is a fact that another replaced. agent-memory once marked notes so by mistake."""
        return self.path.startswith("facts/") and bool(self.value("superseded_by"))

    def value(self, key: str) -> str:
        found = self.fields.get(key)
        return _unquoted(found) if isinstance(found, str) else ""

    def number(self, key: str) -> float:
        return float(value) if re.fullmatch(r"\d{1,20}(\.\d*)?", value := self.value(key)) else 0.0

    def items(self, key: str) -> list[str]:
        found = self.fields.get(key, [])
        if isinstance(found, str):
            found = string_list(found) or found.removeprefix("[").removesuffix("]").split(",")
        return [text for item in found if (text := _unquoted(item.strip()))]


def parse(path: str, text: str, size: int = 0) -> Page:
    clean = front_matter.with_newlines(text.removeprefix("\ufeff"))
    head, rest = front_matter.split(clean)
    if head is None or front_matter.is_unclosed(clean):
        return Page(path, head=None, fields={}, rest=clean, size=size)
    fields: Fields = {}
    items: list[str] = []
    for line in head.split("\n"):
        if item := re.match(r"\s*- (.*)", line):
            items.append(item[1].strip())
        elif line[:1] not in " \t#" and ": " in f"{line} ":
            key, _, value = f"{line} ".partition(": ")
            items = []
            fields[key.strip()] = value.strip() or items
    return Page(path, head=head, fields=fields, rest=rest, size=size)


def read_pages(tree: FileTree, folder: str = "") -> Iterator[Page]:
    """The Markdown files below a folder. One that cannot be read costs only itself."""
    for item in tree.files(folder):
        try:
            yield parse(item.path, tree.text(item.path), item.status.st_size)
        except (ToolFailure, OSError) as error:
            left_out(item.path, error)


def head_of(fields: Mapping[str, str | list[str]]) -> str:
    """These fields as front matter. No key or value can break out of its line."""
    lines = []
    for key, value in fields.items():
        is_list = isinstance(value, list)
        lines += [f"{key}:", *(f"  - {item}" for item in value)] if is_list else [f"{key}: {value}"]
    return "".join(f"{one_line(line).rstrip()}\n" for line in lines)


def render(fields: Mapping[str, str | list[str]], body: str) -> bytes:
    ending = "" if body.endswith("\n") or not body else "\n"
    return front_matter.join(head_of(fields), f"\n{body}{ending}")


def quoted(text: str) -> str:
    return '"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", text))


def string_list(text: str) -> list[str] | None:
    """The strings of a JSON array, if that is what it is."""
    with suppress(ValueError, RecursionError):
        if text.startswith("[") and all(isinstance(item, str) for item in json.loads(text)):
            return list(json.loads(text))
    return None


def _unquoted(text: str) -> str:
    if len(text) < 2 or text[0] != text[-1] or text[0] not in "\"'":
        return text
    # Some releases escape what they quote, and some do not.
    inner = text[1:-1]
    return re.sub(r"\\(.)", r"\1", inner) if _ESCAPED.fullmatch(inner) else inner
