"""Copy the store, consistently, while it is in use.

  threadkeep backup /mnt/usb/threadkeep-2026-03

The copy is a store itself: point THREADKEEP_HOME at it. It holds your secrets, unmasked.
"""

import os
from argparse import ArgumentParser, Namespace

from threadkeep.api.view import View
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.progress import catch_up
from threadkeep.cli.terminal import one_line
from threadkeep.upkeep.backup.copying import backup


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a new or empty folder")
    shared.add_json(parser)


def run(view: View, options: Namespace) -> int:
    warnings, path = catch_up(view.store, options.demo), os.path.abspath(options.folder)
    backup(view.settings, view.store.archive, path)
    said = f"Copied the store to {one_line(path, 4096)}."
    return terminal.reply(options.json, {"path": path, "warnings": warnings}, [said], warnings)
