"""Reading the JSON that agents store: their small files, lines and values."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime

from threadkeep.base.errors import ACKNOWLEDGE, REREAD, Unreadable
from threadkeep.base.model import Json, size_text, to_milliseconds
from threadkeep.fs.encoding import decode, well_formed
from threadkeep.fs.private import open_regular

NESTING_LIMIT = 200
_SETTINGS_LIMIT = 16 << 20
_LAST_MILLISECOND = 253_402_128_000_000  # Within year 9999 in every time zone.
_decoder = json.JSONDecoder(strict=False)


def parse(data: bytes | str) -> Json:
    """Parse JSON in any common encoding. Raises ValueError."""
    try:
        return _decoder.decode(decode(data) if isinstance(data, bytes) else data)
    except RecursionError:
        raise ValueError(f"nested more than {NESTING_LIMIT} levels deep") from None


class Several(list[Json]):
    """Records that share a line, because two writers met."""


def parse_line(data: bytes) -> Json:
    """Parse a line of a transcript, which is `Several` if objects follow each other. Raises ValueError."""
    try:
        return parse(data)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        text, records, position = error.doc.rstrip(), Several(), 0
        with suppress(ValueError, RecursionError):
            while (start := text.find("{", position)) >= 0 and not text[position:start].strip():
                record, position = _decoder.raw_decode(text, start)
                records.append(record)
        if position < len(text):
            raise
        return records


def count(value: Json) -> int:
    """A number of tokens. Anything else is none."""
    return value if type(value) is int and 0 < value < 1 << 53 else 0


def parse_document(data: bytes) -> Json:
    try:
        return parse(data)
    except ValueError as error:
        raise Unreadable(f"is not valid JSON ({error})", REREAD) from error


def read_settings(path: str) -> dict[str, Json]:
    """An agent's JSON settings, or none if it could not read them either."""
    try:
        if not os.path.isfile(path):
            return {}
        with open(path, "rb") as file:
            settings = parse(file.read(_SETTINGS_LIMIT))
    except (OSError, ValueError):
        return {}
    return settings if isinstance(settings, dict) else {}


def decoded(value: Json) -> Json:
    """Unwrap an object or array that was stored as JSON text. Anything else stays as it is."""
    if isinstance(value, str) and value[:1] in ("{", "["):
        try:
            return parse(value)
        except ValueError:
            pass
    return value


def file_name(path: str) -> str:
    """The last part of a stored path, which may come from another machine, even a Windows one."""
    return os.path.basename(path.replace("\\", "/"))


def content_id(messages: Iterable[Json]) -> str:
    """An id for a conversation that has none: a digest of its messages as one JSON array."""
    from hashlib import sha256

    digest = sha256(b"[")
    for position, message in enumerate(messages):
        digest.update(b", " if position else b"")
        digest.update(json.dumps(message, sort_keys=True, default=bytes.hex).encode())
    digest.update(b"]")
    return digest.hexdigest()[:16]


def string(value: Json) -> str | None:
    return value if isinstance(value, str) and value else None


def session_id(value: Json) -> str:
    """An id that a session can be named by, whatever a damaged record has in its place."""
    return well_formed(value) if isinstance(value, str) and value.strip() else ascii(value)


def mapping(value: Json) -> dict[str, Json]:
    return value if isinstance(value, dict) else {}


def timestamp(value: Json) -> int | None:
    """Milliseconds since the epoch, from ISO 8601 text or from epoch seconds or milliseconds."""
    if isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            return None
        time: float = to_milliseconds(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    elif isinstance(value, int | float):
        time = value * 1000 if value < 1e11 else value
    else:
        return None
    return round(time) if 0 < time < _LAST_MILLISECOND else None


def leaves(value: Json, depth: int = 0) -> Iterator[str]:
    """Every string and number in `value`, unescaped, in order."""
    if depth > NESTING_LIMIT:
        raise ValueError(f"nested more than {NESTING_LIMIT} levels deep")
    if isinstance(value, str):
        if value:
            yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item, depth + 1)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def flatten(value: Json, depth: int = 0) -> str:
    """Write `value` as plain lines of `name: value`, so that names give secrets away to masking."""
    if depth > NESTING_LIMIT:
        raise ValueError(f"nested more than {NESTING_LIMIT} levels deep")
    if isinstance(value, dict):
        pairs = ((name, flatten(item, depth + 1)) for name, item in value.items())
        return "\n".join(f"{name}: {text}" for name, text in pairs if text)
    if isinstance(value, list):
        return "\n".join(filter(None, (flatten(item, depth + 1) for item in value)))
    return "" if value is None else str(value)


def blocks(content: Json) -> list[Json]:
    """A message's content as a list of blocks, with plain strings as text blocks."""
    items = [content] if isinstance(content, str | dict) else content or []
    return [{"type": "text", "text": item} if isinstance(item, str) else item for item in items]


def text_of(content: Json) -> str:
    """The text of a message's content: a string, or blocks of which some hold `text`."""
    if isinstance(content, str):
        return content
    if isinstance(content, dict):
        return string(content.get("text")) or text_of(content.get("resource"))
    return "\n".join(filter(None, map(text_of, content or ())))


def without(text: str, opening: str, closing: str) -> str:
    """Remove every stretch from `opening` to `closing`. One that never closes is ordinary text."""
    kept, position = [], 0
    while (start := text.find(opening, position)) >= 0 and (end := text.find(closing, start)) >= 0:
        kept.append(text[position:start])
        position = end + len(closing)
    return "".join((*kept, text[position:])) if kept else text


def between(text: str, opening: str, closing: str) -> str:
    return text.partition(opening)[2].partition(closing)[0]


def read_bytes(path: str, limit: int, remedy: str = ACKNOWLEDGE) -> bytes:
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
            record = parse_line(line if isinstance(line, bytes) else line.encode(errors="replace"))
        except ValueError:
            continue
        if isinstance(record, dict):
            yield record
        elif isinstance(record, Several):
            yield from record
