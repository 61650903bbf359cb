"""Print a brief for carrying on with a session, in any agent.

threadkeep handoff
YOUR-AGENT "$(threadkeep handoff 'Carts vanish after a deploy')"
"""

import os
from argparse import ArgumentParser, Namespace

from threadkeep.access.identity import Identity
from threadkeep.api.view import View
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.progress import catch_up
from threadkeep.cli.terminal import DONE
from threadkeep.continuity.handoff.brief import DEFAULT_TOKENS


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("session", nargs="?", metavar="SESSION", help="default: the latest in this project")
    parser.add_argument(
        "--tokens", type=shared.count, default=DEFAULT_TOKENS, metavar="N", help="the budget (%(default)s)"
    )
    shared.add_json(parser)


def run(view: View, options: Namespace) -> int:
    warnings = catch_up(view.store, options.demo)
    if options.session:
        brief = view.brief(options.session, tokens=options.tokens)
    else:
        project = View.for_agent(view.store, Identity(os.getcwd())).scope.project
        brief = view.latest_brief(project, options.tokens)
    warnings += brief.warnings
    if options.json:
        terminal.print_json({"brief": brief, "warnings": warnings})
    else:
        print(terminal.safe(brief))
        terminal.warn(warnings)
    return DONE
