"""Reading small files of an agent whole."""

from collections.abc import Iterable, Iterator

from threadkeep.base.errors import Unreadable
from threadkeep.base.model import Json, size_text
from threadkeep.formats.values import parse
from threadkeep.fs.encoding import decode
from threadkeep.fs.private import open_regular


def read_bytes(path: str, limit: int, remedy: str = "Move it away if the agent no longer needs it") -> bytes:
    with open_regular(path) as file:
        if file.seek(0, 2) > limit:
            raise Unreadable(f"is larger than the limit of {size_text(limit)}", remedy)
        file.seek(0)
        return file.read()


def read_json_lines(path: str, limit: int) -> Iterator[Json]:
    """The objects in an index of sessions. Like its agent, this passes over a broken line."""
    return objects(decode(read_bytes(path, limit)).split("\n"))


def first_object(lines: Iterable[bytes | str]) -> dict[str, Json]:
    return next(objects(lines), {})


def objects(lines: Iterable[bytes | str]) -> Iterator[dict[str, Json]]:
    for line in lines:
        try:
            record = parse(line)
        except ValueError:
            continue
        if isinstance(record, dict):
            yield record
