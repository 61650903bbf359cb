"""An export's values, held in a temporary file so that they can be read again and regrouped."""

from array import array
from collections.abc import Iterator
from typing import BinaryIO

from threadkeep.base.model import Json
from threadkeep.formats.values import parse
from threadkeep.tuples import NamedTuple

_SIZE_BYTES = 8


class Garbled(NamedTuple):
    """A line that is not JSON."""

    line: bytes


class Spooled:
    """A list of JSON values, of which only the offsets are in memory. Several can share one file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._offsets = array("q")

    def sibling(self) -> "Spooled":
        """An empty list in the same file."""
        return Spooled(self._file)

    def append(self, text: str) -> None:
        data = text.encode()
        self._offsets.append(self._file.seek(0, 2))
        self._file.writelines((len(data).to_bytes(_SIZE_BYTES), data))

    def append_from(self, sibling: "Spooled", position: int) -> None:
        self._offsets.append(sibling._offsets[position])

    def extend(self, sibling: "Spooled") -> None:
        self._offsets += sibling._offsets

    def __len__(self) -> int:
        return len(self._offsets)

    def __iter__(self) -> Iterator[Json]:
        return map(self._read, self._offsets)

    def __getitem__(self, position: int) -> Json:
        return self._read(self._offsets[position])

    def _read(self, offset: int) -> Json:
        self._file.seek(offset)
        data = self._file.read(int.from_bytes(self._file.read(_SIZE_BYTES)))
        try:
            return parse(data.decode().lstrip("\ufeff"))
        except ValueError:
            return Garbled(data)
