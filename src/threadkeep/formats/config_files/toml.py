"""TOML, through tomlkit, which keeps comments and layout."""

import tomllib

import tomlkit
from tomlkit.items import Array, InlineTable

from threadkeep.base.model import Json
from threadkeep.formats.config_files.base import ConfigFile, Malformed, Path


class Toml(ConfigFile):
    def _parse(self, text: str) -> Json:
        try:
            return tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise Malformed(f"is not valid TOML ({error})") from None

    def _put(self, path: Path, value: Json) -> str:
        document, holder = self._opened(path)
        if isinstance(holder, InlineTable | Array) and isinstance(value, dict):
            value = _inline(value)
        if path[-1] == len(holder):
            holder.append(value)
        else:
            holder[path[-1]] = value
        text = tomlkit.dumps(document)
        return text.replace("\r\n", "\n").replace("\n", self._newline)

    def _cut(self, path: Path) -> str:
        document, holder = self._opened(path)
        # tomlkit gives a table the comments that follow it, though they speak of the next one.
        lines = tomlkit.dumps(gone).splitlines(True) if isinstance(gone := holder[path[-1]], dict) else []
        following = ""
        while lines and lines[-1].lstrip()[:1] in ("", "#"):
            following = lines.pop() + following
        del holder[path[-1]]
        text = tomlkit.dumps(document)
        if "#" not in following:
            return text
        after = self.text.rpartition(following)[2]
        return (
            text.removesuffix(after) + following.lstrip() + after
            if text.endswith(after)
            else text + following
        )

    def _opened(self, path: Path) -> tuple[tomlkit.TOMLDocument, Json]:
        holder: Json = (document := tomlkit.parse(self.text))
        for step in path[:-1]:
            holder = holder[step]
        return document, holder


def _inline(value: dict[str, Json]) -> InlineTable:
    table = tomlkit.inline_table()
    table.update({name: _inline(item) if isinstance(item, dict) else item for name, item in value.items()})
    return table
