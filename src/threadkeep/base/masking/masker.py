"""Replacing the secrets in a text. The rules load on first use, which most searches never reach."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from threadkeep.base.errors import BadSetting
from threadkeep.base.model import Json
from threadkeep.fs.encoding import well_formed
from threadkeep.tuples import NamedTuple

MASK = "[masked]"

_OWN_KIND = "own-pattern"
_MARKER = rb"\[masked(?:#\d+)?\]"
_MOST_PASSES = 4


class Secret(NamedTuple):
    """Where a secret is in a text's UTF-8 bytes."""

    kind: str
    start: int
    end: int


class Masker:
    """Finds the built-in kinds of secret and the user's own patterns, in linear time."""

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self.own_patterns = patterns

    def find(self, text: str) -> list[Secret]:
        """The secrets in a text, in order. Those that overlap are one, of the most specific kind."""
        return self._find(_encoded(text))

    def mask(self, text: str, mark: Callable[[bytes], bytes] = lambda secret: MASK.encode()) -> str:
        """The text with what `mark` gives in place of each secret, or the same object if it has none."""
        masked = data = _encoded(text)
        # A mask can change how its neighbours read, and masking the result again must change nothing.
        for _ in range(_MOST_PASSES):
            if not (secrets := self._find(masked)):
                break
            masked = b"".join(_replaced(masked, secrets, mark))
        return text if masked is data else masked.decode(errors="replace")

    def mask_json(self, value: Json, name: str = "") -> Json:
        """A copy with every string masked. `name` is that of the field which holds the value."""
        if isinstance(value, dict):
            label = value.get("name") or value.get("key")
            named = label if isinstance(label, str) else "value"
            return {
                self.mask_json(field): self.mask_json(item, named if field == "value" else field)
                for field, item in value.items()
            }
        if isinstance(value, list):
            return [self.mask_json(item, name) for item in value]
        return self._mask_field(well_formed(name), well_formed(value)) if isinstance(value, str) else value

    def _mask_field(self, name: str, value: str) -> str:
        """A field's name may be all that gives a secret away."""
        from threadkeep.base.masking.names import is_secret_field

        if is_secret_field(name, value):
            return MASK
        if name.lower().endswith(("authorization", "cookie")):
            return self.mask(f"{name}: {value}").removeprefix(f"{name}: ")
        return self.mask(value)

    def _find(self, data: bytes) -> list[Secret]:
        found = [Secret(*secret) for secret in self._scan(data)]
        for pattern in self._compiled:
            found += (Secret(_OWN_KIND, *match.span()) for match in pattern.finditer(data) if match.group())
        return _merged(_outside_markers(data, found)) if found else found

    @cached_property
    def _scan(self) -> Callable[[bytes], list[tuple[str, int, int]]]:
        from threadkeep.base.masking.scanner import scan

        return scan

    @cached_property
    def _compiled(self) -> list[Any]:
        import re2

        options = re2.Options()
        options.log_errors = False
        options.max_mem = 32 << 20
        try:
            return [re2.compile(own.encode(), options) for own in self.own_patterns]
        except re2.error as error:
            reason = error.args[0].decode(errors="replace")
            raise BadSetting(
                f"secret_patterns has a pattern that cannot be used: {reason}",
                "Write it in RE2 syntax, which has no lookarounds or backreferences",
            ) from error


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _outside_markers(data: bytes, found: list[Secret]) -> list[Secret]:
    """Those that are not just part of an earlier mask."""
    markers = {
        position: match.end() for match in re.finditer(_MARKER, data) for position in range(*match.span())
    }
    return [secret for secret in found if secret.end > markers.get(secret.start, 0)]


def _merged(found: list[Secret]) -> list[Secret]:
    """`found` has the most specific kinds first."""
    merged: list[Secret] = []
    best = 0
    for rank, secret in sorted(enumerate(found), key=lambda ranked: ranked[1].start):
        if merged and secret.start < (last := merged[-1]).end:
            merged[-1] = Secret(
                secret.kind if rank < best else last.kind, last.start, max(last.end, secret.end)
            )
            best = min(best, rank)
        else:
            merged.append(secret)
            best = rank
    return merged


def _replaced(data: bytes, secrets: list[Secret], mark: Callable[[bytes], bytes]) -> Iterator[bytes]:
    position = 0
    for _, start, end in secrets:
        yield data[position:start]
        yield mark(data[start:end])
        position = end
    yield data[position:]
