"""Protocol Buffers without a schema: a message's fields by their numbers."""

from collections.abc import Iterator

_VARINT, _DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def fields(message: bytes) -> Iterator[tuple[int, int | bytes]]:
    """Each field's number and value, in order. Raises ValueError if `message` is none."""
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        number, wire_type = tag >> 3, tag & 7
        if wire_type == _VARINT:
            value, position = _varint(message, position)
            yield number, value
            continue
        if wire_type == _DELIMITED:
            size, position = _varint(message, position)
        elif not (size := _FIXED_SIZES.get(wire_type, 0)):
            raise ValueError("not a Protocol Buffers message")
        if position + size > len(message):
            raise ValueError("a field is cut off")
        yield number, message[position : position + size]
        position += size


def repeated(message: bytes, number: int) -> list[bytes]:
    """The strings, bytes or messages in one field."""
    return [value for found, value in fields(message) if found == number and isinstance(value, bytes)]


def single(message: bytes, number: int) -> bytes:
    """The string, bytes or message in one field, which is empty if it is absent."""
    return (repeated(message, number) or [b""])[-1]


def integer(message: bytes, number: int) -> int:
    """The signed integer in one field, which is 0 if it is absent."""
    values = [value for found, value in fields(message) if found == number and isinstance(value, int)]
    return (values[-1] + (1 << 63)) % (1 << 64) - (1 << 63) if values else 0


def _varint(message: bytes, position: int) -> tuple[int, int]:
    """A number, and the position after it."""
    value = 0
    for index, byte in enumerate(message[position : position + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    raise ValueError("a number is cut off")
