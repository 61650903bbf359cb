"""What every format offers. An edit is read back before it counts, so a wrong one never reaches the disk."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable

from threadkeep.base.model import Json

Path = tuple[str | int, ...]


class Malformed(ValueError):
    """A file cannot be edited. The text never quotes the file, which may hold secrets."""


class ConfigFile(ABC):
    """`edits` says what was changed, for a person."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.edits: list[str] = []
        self._newline = next((ending for ending in ("\r\n", "\n", "\r") if ending in text), "\n")
        self._data = self._parse(text)
        if not isinstance(self._data, dict):
            raise Malformed("is not a table of settings")

    def get(self, *path: str | int) -> Json:
        """None if it is absent."""
        value: Json = self._data
        for position, step in enumerate(path):
            if value is None:
                return None
            if isinstance(step, str) and isinstance(value, dict):
                value = value.get(step)
            elif isinstance(step, int) and isinstance(value, list):
                value = value[step] if step < len(value) else None
            else:
                raise Malformed(f"has an unexpected kind of value at {_name(path[:position])}")
        return value

    def items(self, *path: str | int) -> list[Json]:
        self.get(*path, 0)
        return list(self.get(*path) or ())

    def set(self, path: Path, value: Json) -> None:
        """The index just past a list's end appends to it."""
        if self.get(*path) == value:
            return
        self.edits.append(f"set {_name(path)} = {json.dumps(value, ensure_ascii=False)}")
        while self.get(*path[:-1]) is None:
            path, value = path[:-1], [value] if isinstance(path[-1], int) else {path[-1]: value}
        expected = _copied(self._data)
        holder = _at(expected, path[:-1])
        if path[-1] == len(holder):
            holder.append(value)
        else:
            holder[path[-1]] = value
        self._accept(self._put(path, value), expected, path)

    def delete(self, path: Path) -> None:
        """What held nothing else goes with it."""
        if self.get(*path) is None:
            return
        self.edits.append(f"remove {_name(path)}")
        while len(path) > 1 and len(self.get(*path[:-1])) == 1 and self._may_prune(path[:-1]):
            path = path[:-1]
        expected = _copied(self._data)
        del _at(expected, path[:-1])[path[-1]]
        self._accept(self._cut(path), expected, path)

    def _accept(self, text: str, expected: Json, path: Path) -> None:
        try:
            # Compared as text, since NaN differs from itself.
            is_right = _copied(self._parse(text), repr) == _copied(expected, repr)
        except Malformed:
            is_right = False
        if not is_right:
            raise Malformed(f"is written in a way that would not survive a change to {_name(path)}")
        self.text, self._data = text, expected

    def _may_prune(self, path: Path) -> bool:
        return True

    @abstractmethod
    def _parse(self, text: str) -> Json: ...

    @abstractmethod
    def _put(self, path: Path, value: Json) -> str:
        """The text with `value` at `path`, whose holder exists."""

    @abstractmethod
    def _cut(self, path: Path) -> str: ...


def _at(value: Json, path: Path) -> Json:
    for step in path:
        value = value[step]
    return value


def _copied(value: Json, leaf: Callable[[Json], Json] = lambda value: value) -> Json:
    """Unlike `deepcopy`, it parts what a YAML alias shares, so an edit that hits both is caught."""
    if isinstance(value, dict):
        return {name: _copied(item, leaf) for name, item in value.items()}
    return [_copied(item, leaf) for item in value] if isinstance(value, list) else leaf(value)


def _name(path: Path) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")
