"""Copy what can still be read of a damaged store into a new one.

  threadkeep salvage ~/threadkeep-salvaged

The damaged store is left as it is. The next sync of the new one reads again what agents still have.
"""

import os
from argparse import ArgumentParser, Namespace

from threadkeep.base.model import count_text
from threadkeep.base.settings import load_settings
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.terminal import one_line
from threadkeep.upkeep.backup.salvage import salvage


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a new or empty folder")
    shared.add_json(parser)


def run_alone(options: Namespace) -> int:
    settings = load_settings(os.environ)
    result = salvage(settings, options.folder)
    lines = [
        f"Saved {count_text(result.chunks, 'chunk')} of records, and found {result.lost_chunks} damaged."
    ]
    if result.damaged_tables:
        lines.append(f"More was lost in unreadable pages of: {', '.join(result.damaged_tables)}.")
    lines.append(f"Now move {one_line(settings.store, 4096)} aside, put the new folder there, and sync.")
    return terminal.reply(options.json, result, lines)
