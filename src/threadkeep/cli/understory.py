"""`threadkeep-understory`, which takes the place of understory's `ustory` and of its HTTP server."""

import os
import sys
from typing import NoReturn

from threadkeep import cli
from threadkeep.cli.terminal import FAILED, note

_PORT = "3800"
_EPILOGUE = f"""
threadkeep-understory runs that command in the place of understory:

  BUNDLE_ROOT=./bundle threadkeep-understory                    # MCP on stdio, as ustory
  BUNDLE_ROOT=./bundle threadkeep-understory serve --no-token   # HTTP, on PORT or {_PORT}

AUTH_TOKEN, GIT_AUTOCOMMIT and the LLM_* variables are read as understory reads them.
That port and `--tools understory` replace the defaults above."""


def main() -> NoReturn:
    """Serve on PORT if told to `serve`, and otherwise on stdio. Any other words are passed on."""
    words = sys.argv[1:]
    asks_help = not {"-h", "--help"}.isdisjoint(words)
    if not (os.environ.get("BUNDLE_ROOT", "").strip() or asks_help):
        note("threadkeep: BUNDLE_ROOT is not set. Set it to the bundle's folder.")
        sys.exit(FAILED)
    is_http = words[:1] == ["serve"]
    command = ["serve", "--port", os.environ.get("PORT") or _PORT] if is_http else ["mcp"]
    sys.argv[1:] = [*command, "--tools", "understory", *words[is_http:]]
    try:
        cli.main()
    except SystemExit:  # How argparse ends, once it has printed that command's help.
        if asks_help:
            print(_EPILOGUE)
        raise
