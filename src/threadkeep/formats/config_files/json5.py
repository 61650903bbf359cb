"""JSON, with or without comments. pyjson5 reads it; this only finds where each value lies."""

import json
import re
from collections.abc import Iterator

import pyjson5

from threadkeep.base.model import Json
from threadkeep.formats.config_files.base import ConfigFile, Malformed, Path
from threadkeep.tuples import NamedTuple

_TOKEN = re.compile(
    r"""//[^\r\n]*|/\*.*?\*/|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[][{}:,]|[^][{}:,\s"'/]+""", re.DOTALL
)
_COMMENTS = ("//", "/*")


class _Node(NamedTuple):
    """A value's span. As a member it begins at `lead`, with its key, and may have a `comma` after it."""

    start: int
    end: int
    members: dict[str | int, "_Node"]
    lead: int = 0
    comma: int | None = None


class Json5(ConfigFile):
    def __init__(self, text: str) -> None:
        is_blank = next(_tokens(text), None) is None
        super().__init__(text + "\n" * (text[-1:] not in "\n") + "{}\n" if is_blank else text)

    def _parse(self, text: str) -> Json:
        try:
            return pyjson5.decode(text, maxdepth=200)
        except pyjson5.Json5Exception as error:
            raise Malformed(f"is not valid JSON ({error.message})") from None

    def _put(self, path: Path, value: Json) -> str:
        text, holder = self.text, self._find(path[:-1])
        if old := holder.members.get(path[-1]):
            return text[: old.start] + self._laid_out(value, self._indent(old.lead)) + text[old.end :]
        last = max(holder.members.values(), default=None, key=lambda member: member.start)
        outer = self._indent(holder.start)
        indent = self._indent(last.lead) if last and "\n" in text[holder.start : last.lead] else None
        indent = outer + self._unit() if indent is None else indent
        key = f"{json.dumps(path[-1])}: " if isinstance(path[-1], str) else ""
        member = self._newline + indent + key + self._laid_out(value, indent)
        # After any comment, which thus stays beside what it speaks of.
        place = len(text[: holder.end - 1].rstrip())
        if last is None:
            return text[:place] + member + self._newline + outer + text[holder.end - 1 :]
        if last.comma:
            return f"{text[:place]}{member},{text[place:]}"
        return f"{text[: last.end]},{text[last.end : place]}{member}{text[place:]}"

    def _cut(self, path: Path) -> str:
        text, holder = self.text, self._find(path[:-1])
        gone = holder.members[path[-1]]
        head, tail = text[: gone.lead], text[gone.end :]
        commas = [one.comma for one in holder.members.values() if one.comma and one.start < gone.start]
        if gone.comma:
            tail = text[gone.end : gone.comma] + text[gone.comma + 1 :]
        elif commas:
            head = head[: max(commas)] + head[max(commas) + 1 :]
        # A line comment before it must keep a line break.
        has_own_line = re.match(r"[ \t]*[\r\n]", tail) or "//" not in head.rstrip().rpartition("\n")[2]
        return (head.rstrip() if has_own_line else head) + tail

    def _may_prune(self, path: Path) -> bool:
        node = self._find(path)
        return not any(word.startswith(_COMMENTS) for word in _TOKEN.findall(self.text, node.lead, node.end))

    def _find(self, path: Path) -> _Node:
        tokens = _tokens(self.text)
        node = _read(next(tokens), tokens)
        for step in path:
            node = node.members[step]
        return node

    def _laid_out(self, value: Json, indent: str) -> str:
        return json.dumps(value, indent=self._unit(), ensure_ascii=False).replace(
            "\n", self._newline + indent
        )

    def _unit(self) -> str:
        found = re.search(r"""^([ \t]+)["'\w]""", self.text, re.MULTILINE)
        return found[1] if found else "  "

    def _indent(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]


def _tokens(text: str) -> Iterator[re.Match[str]]:
    return (token for token in _TOKEN.finditer(text) if not token[0].startswith(_COMMENTS))


def _read(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> _Node:
    """The value that begins at `first`, in a text known to be valid."""
    members: dict[str | int, _Node] = {}
    if first[0] not in ("{", "["):
        return _Node(*first.span(), members)
    token = next(tokens)
    while token[0] not in ("}", "]"):
        lead = token.start()
        key: str | int = len(members)
        if first[0] == "{":
            (key,) = pyjson5.decode(f"{{{token[0]}:0}}")
            _, token = next(tokens), next(tokens)
        node, token = _read(token, tokens), next(tokens)
        members[key] = node._replace(lead=lead, comma=token.start() if token[0] == "," else None)
        token = next(tokens) if token[0] == "," else token
    return _Node(first.start(), token.end(), members)
