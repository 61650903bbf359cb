"""Tell what a newcomer to this project needs: its notes, commands, unfinished work and latest sessions.

threadkeep overview
threadkeep overview --project ~/shop
"""

import os
from argparse import ArgumentParser, Namespace

from threadkeep.access.identity import Identity
from threadkeep.api.overview import overview
from threadkeep.api.view import View
from threadkeep.base.errors import BadRequest
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.progress import catch_up
from threadkeep.fs.paths import expand

IS_PAGED = True

_ADVICE = "`threadkeep show` opens a [ref], and `threadkeep handoff` resumes a session."


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--project", metavar="DIR", default=".", help="by default, the one that you are in")
    shared.add_json(parser)


def run(view: View, options: Namespace) -> int:
    if not os.path.isdir(folder := expand(options.project, view.settings.home)):
        raise BadRequest(f"There is no folder {folder}", "Give --project a folder in the project")
    warnings = catch_up(view.store, options.demo)
    text = overview(View.for_agent(view.store, Identity(folder, is_owner=True)), _ADVICE)
    value = {"overview": text, "warnings": warnings}
    return terminal.reply(options.json, value, [terminal.safe(text)], warnings)
