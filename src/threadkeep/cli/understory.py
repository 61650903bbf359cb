"""`threadkeep-understory`, which takes the place of understory's `ustory` and of its HTTP server."""

import os
import sys
from typing import NoReturn

from threadkeep import cli
from threadkeep.cli.terminal import FAILED, note

_PORT = "3800"
_HELP = f"""Take the place of understory, on its bundle and with its variables.

  BUNDLE_ROOT=./bundle threadkeep-understory                    # MCP on stdio, as ustory
  BUNDLE_ROOT=./bundle threadkeep-understory serve --no-token   # HTTP, on PORT or {_PORT}

AUTH_TOKEN, GIT_AUTOCOMMIT and the LLM_* variables are read as understory reads them.
It runs the command below, with that port and `--tools understory` in place of its defaults.
"""


def main() -> NoReturn:
    """Serve on PORT if told to `serve`, and otherwise on stdio. Any other words are passed on."""
    words = sys.argv[1:]
    if {"-h", "--help"}.intersection(words):
        print(_HELP)
    elif not os.environ.get("BUNDLE_ROOT", "").strip():
        note("threadkeep: BUNDLE_ROOT is not set. Set it to the bundle's folder.")
        sys.exit(FAILED)
    is_http = words[:1] == ["serve"]
    command = ["serve", "--port", os.environ.get("PORT") or _PORT] if is_http else ["mcp"]
    sys.argv[1:] = [*command, "--tools", "understory", *words[is_http:]]
    cli.main()
