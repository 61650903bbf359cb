"""`threadkeep-understory`, which takes the place of understory's `ustory` and of its HTTP server."""

import os
import sys
from typing import NoReturn

from threadkeep import cli
from threadkeep.cli.terminal import FAILED, note

_PORT = "3800"


def main() -> NoReturn:
    """Serve on PORT if told to `serve`, and otherwise on stdio. Any other words are passed on."""
    words = sys.argv[1:]
    if not os.environ.get("BUNDLE_ROOT", "").strip() and not {"-h", "--help"}.intersection(words):
        note("threadkeep: BUNDLE_ROOT is not set. Set it to the bundle's folder.")
        sys.exit(FAILED)
    is_http = words[:1] == ["serve"]
    command = ["serve", "--port", os.environ.get("PORT") or _PORT] if is_http else ["mcp"]
    sys.argv[1:] = [*command, "--tools", "understory", *words[is_http:]]
    cli.main()
