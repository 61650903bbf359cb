"""YAML mappings of plain values. Loading and dumping would reflow the file, so its text is spliced."""

import json
import re
import warnings

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from threadkeep.base.model import Json
from threadkeep.formats.config_files.base import ConfigFile, Malformed, Path


class Yaml(ConfigFile):
    def _parse(self, text: str) -> Json:
        try:
            with warnings.catch_warnings(action="ignore"):
                data = YAML(typ="safe", pure=True).load(text)
        except (YAMLError, ValueError) as error:
            mark = getattr(error, "problem_mark", None)
            raise Malformed("is not valid YAML" + (f" (line {mark.line + 1})" if mark else "")) from None
        return {} if data is None else data

    def _put(self, path: Path, value: Json) -> str:
        text, (holder, key, old) = self.text, self._find(path)
        if key and holder.flow_style:
            return f"{text[: key.end_mark.index]}: {json.dumps(value)}{text[old.end_mark.index :]}"
        if key:
            end = text.index(":", key.end_mark.index) + 1
            rest = text[_end(old) if old.value or old.start_mark.index < old.end_mark.index else end :]
            if not isinstance(value, dict):
                return f"{text[:end]} {_scalar(value)}{rest}"
            remark, _, rest = rest.partition(self._newline)
            return text[:end] + remark + self._newline + self._block(value, key.start_mark.column + 2) + rest
        if holder and holder.flow_style:
            start = text.index("{", holder.start_mark.index) + 1
            member = f"{path[-1]}: {json.dumps(value)}" + ", " * bool(holder.value)
            return text[:start] + member + text[start:]
        column = holder.value[0][0].start_mark.column if holder else 0
        if len(path) == 1:
            return text + self._newline * (text[-1:] not in "\r\n") + self._block({path[0]: value}, column)
        # Right below the heading, so that no comment is parted from its key.
        start = _next_line(text, self._find(path[:-1])[1].end_mark.index)
        return text[:start] + self._block({path[-1]: value}, column) + text[start:]

    def _cut(self, path: Path) -> str:
        text, (holder, key, last) = self.text, self._find(path)
        if key is None:
            return text  # It comes from an alias. Reading back will say so.
        start, end = key.start_mark.index, _end(last)
        if holder.flow_style:
            return text[:start] + re.sub(r"^\s*,\s*", "", text[end:])
        span = text[start - key.start_mark.column : _next_line(text, end)]
        remarks = "".join(re.findall(r"(?:(?<![^\r\n])[ \t]*|(?<=[ \t]))#[^\r\n]*\r?\n?", span))
        start -= key.start_mark.column
        return text[:start] + remarks + text[start + len(span) :]

    def _find(self, path: Path) -> tuple[Json, Json, Json]:
        """The nodes of the holder, the key and the value. Any may be None."""
        holder, key, node = None, None, YAML(typ="safe", pure=True).compose(self.text)
        for step in path:
            holder = node if node and isinstance(node.value, list) else None
            pairs = (pair for pair in (holder.value if holder else ()) if pair[0].value == step)
            key, node = next(pairs, (None, None))
        return holder, key, node

    def _block(self, mapping: Json, column: int) -> str:
        lines = ""
        for name, value in mapping.items():
            lines += f"{' ' * column}{name}:"
            if isinstance(value, dict):
                lines += self._newline + self._block(value, column + 2)
            else:
                lines += f" {_scalar(value)}{self._newline}"
        return lines


def _end(node: Json) -> int:
    """Where a value's text ends. A block's own end lies after the blank lines and comments below it."""
    while isinstance(node.value, list) and not node.flow_style:
        node = node.value[-1][1] if node.id == "mapping" else node.value[-1]
    return int(node.end_mark.index)


def _next_line(text: str, position: int) -> int:
    """Where the line after the one at `position` starts, or the text's end."""
    found = re.compile(r"\r\n?|\n").search(text, position)
    return found.end() if found else len(text)


def _scalar(value: Json) -> str:
    # The words that YAML takes for something else, such as `off` or `false`, are all shorter.
    is_plain = isinstance(value, str) and re.fullmatch(r"[a-z]{6,}", value)
    return str(value) if is_plain else json.dumps(value)
