"""Long output, which Cursor leaves in a file that only the call's result names."""

import re

from threadkeep.base.errors import Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.values import read_bytes
from threadkeep.fs.encoding import decode
from threadkeep.fs.paths import native

_LIMIT = 16 << 20
_PLACE = r"/.*/projects/[\w-]+/agent-tools/[\w-]+\.txt"


def spilled_output(path: Json) -> str | None:
    """None once the file is gone. A result may name any path, and only Cursor's own are opened."""
    if not (isinstance(path, str) and re.fullmatch(_PLACE, path := native(path))):
        return None
    try:
        return decode(read_bytes(path, _LIMIT))
    except (OSError, ValueError, Unreadable):
        return None
