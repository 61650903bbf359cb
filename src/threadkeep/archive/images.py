"""Lifting base64 images out of records, so that each is stored once, and putting them back."""

import re
from collections.abc import Callable, Iterable, Iterator

from threadkeep.tuples import NamedTuple

_LEADS = (b"data", b"base64")
_PAYLOAD = rb'(?:\\?": ?\\?"|,)([A-Za-z0-9+/]{512,}={0,2})'
_STEP, _LEAD_BYTES = 16, 32
_SAMPLED_RUN = b"1" * (512 // _STEP)
_IS_BASE64 = bytes(ord("1" if bytes([byte]).isalnum() or byte in b"+/" else "0") for byte in range(256))
_STAND_IN = b"[image %s]"
_STAND_IN_SIZE = len(_STAND_IN % bytes(64))
STAND_IN_PATTERN = r"\[image [0-9a-f]{64}\]"


class Extracted(NamedTuple):
    position: int  # Of the stand-in, in the lifted data.
    digest: bytes
    image: bytes


def extract(data: bytes) -> tuple[bytes, list[Extracted]]:
    """Replace each image with a stand-in that names it. JSON stays JSON."""
    from hashlib import sha256

    lifted, lifts, position = bytearray(), [], 0
    for start, end in sorted(set(_payloads(data))):
        if start >= position:
            image = data[start:end]
            digest = sha256(image).digest()
            lifted += data[position:start]
            lifts.append(Extracted(len(lifted), digest, image))
            lifted += _STAND_IN % digest.hex().encode()
            position = end
    return (bytes(lifted) + data[position:], lifts) if lifts else (data, [])


def _payloads(data: bytes) -> Iterator[tuple[int, int]]:
    """A sample of the bytes shows where a long run of base64 may be, in a fifth of a pattern's time."""
    sample, last = data[::_STEP].translate(_IS_BASE64) + b"0", 0
    while (first := sample.find(_SAMPLED_RUN, last)) >= 0:
        last = sample.find(b"0", first)
        start, end = max(first * _STEP - _LEAD_BYTES, 0), (last + 1) * _STEP
        for lead in _LEADS:
            yield from (match.span(1) for match in re.compile(lead + _PAYLOAD).finditer(data, start, end))


def put_back(lifted: bytes, places: Iterable[tuple[int, bytes]], load: Callable[[bytes], bytes]) -> bytes:
    """Undo `extract`. Positions are recorded, so text that imitates a stand-in is left alone."""
    pieces, position = [], 0
    for start, digest in places:
        pieces += [lifted[position:start], load(digest)]
        position = start + _STAND_IN_SIZE
    return b"".join((*pieces, lifted[position:]))
