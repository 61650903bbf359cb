"""Tell what was done in a period, by project and day: goals, outcomes, commits and open work.

  threadkeep recap
  threadkeep recap --since "last week" --until "last week" --project shop

With no --since, it covers your last day of work and today. It prints Markdown, to paste into a stand-up.
"""

from argparse import ArgumentParser, Namespace

from threadkeep.activity.standup import recap_markdown
from threadkeep.api.view import View
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.progress import catch_up
from threadkeep.cli.terminal import safe, styled

IS_PAGED = True


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--full", action="store_true", help="each request by itself, and nothing left out")
    parser.add_argument("--mine", action="store_true", help="leave out what teammates share on a hub")
    shared.add_filters(parser)
    shared.add_json(parser)


def run(view: View, options: Namespace) -> int:
    warnings = catch_up(view.store, options.demo)
    recap = view.work.recap(shared.filters(options), options.mine)
    warnings += recap.warnings
    lines = [
        styled(safe(line), "bold") if line[:1] == "#" else safe(line)
        for line in recap_markdown(recap, options.full)
    ]
    if not options.json:
        terminal.mark_recall()
    value = {"recap": recap, "warnings": warnings}
    return terminal.reply(options.json, value, lines[:-1] or ["Nothing was done in that period."], warnings)
