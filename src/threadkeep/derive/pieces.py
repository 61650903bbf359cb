"""Erasing a text from a JSON list that holds it in pieces: as it streamed, or as the numbers of its bytes."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

_FLAT_LIST = rb'("(?:%s)"\s*:\s*)(\[(?:"[^"\\]*+(?:\\.[^"\\]*+)*+"|[\d,\s]++)++\])'


def without_pieces(data: bytes, fields: Sequence[str], erased: Callable[[str], str]) -> bytes:
    """JSON in which each list under one of these keys is `erased` as a whole."""

    def cleaned(found: re.Match[bytes]) -> bytes:
        with suppress(ValueError, TypeError, IndexError):
            pieces = json.loads(found[2])
            is_text = isinstance(pieces[0], str)
            whole = "".join(pieces) if is_text else bytes(pieces).decode(errors="replace")
            if (clean := erased(whole)) != whole:
                # As many pieces as before, since other lists may run beside them.
                new = [clean, *[""] * (len(pieces) - 1)] if is_text else list(clean.encode())
                return found[1] + json.dumps(new, separators=(",", ":")).encode()
        return found[0]

    return re.sub(_FLAT_LIST % "|".join(fields).encode(), cleaned, data)
