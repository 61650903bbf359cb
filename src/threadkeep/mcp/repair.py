"""JavaScript writes half an emoji as a lone surrogate, and the SDK refuses the whole request for it."""

import io
import json
import re
from typing import BinaryIO

from threadkeep.fs.encoding import well_formed

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def repaired(request: str) -> str:
    if not _SURROGATE.search(request):
        return request
    try:
        return well_formed(json.dumps(json.loads(request), ensure_ascii=False)) + "\n"
    except (ValueError, RecursionError):
        return request  # The SDK answers with its own error.


class RepairedInput(io.TextIOWrapper):
    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream, encoding="utf-8", errors="replace", newline="\n")

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        return repaired(super().readline(size))
