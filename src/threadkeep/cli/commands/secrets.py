"""List the secrets that the history and the notes hold, by kind and session. No value is shown.

threadkeep secrets
threadkeep secrets --project shop --since 7d
"""

from argparse import ArgumentParser, Namespace
from itertools import groupby

from threadkeep.api import maintenance
from threadkeep.api.view import View
from threadkeep.base.model import count_text
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.progress import catch_up
from threadkeep.cli.terminal import DONE, one_line, place, styled, when
from threadkeep.upkeep.secrets import ADVICE, Exposure


def configure(parser: ArgumentParser) -> None:
    shared.add_filters(parser)
    parser.add_argument("--session", metavar="NAME", help="only within this session")
    shared.add_json(parser)


def run(view: View, options: Namespace) -> int:
    warnings = catch_up(view.store, options.demo)
    found = maintenance.secrets(view, shared.filters(options))
    warnings += found.warnings
    if options.json:
        terminal.print_json({"secrets": found, "advice": ADVICE if found else None, "warnings": warnings})
        return DONE
    terminal.mark_recall()
    for kind, exposures in groupby(sorted(found, key=lambda one: one.kind), lambda one: one.kind):
        print(styled(kind, "bold"))
        for exposure in exposures:
            _print(exposure, view.settings.home)
        print()
    print(ADVICE if found else "No secrets were found. Patterns can miss one.")
    terminal.warn(warnings)
    return DONE


def _print(exposure: Exposure, home: str) -> None:
    print(f"  {one_line(f'{exposure.client}:{exposure.session}', 300)}  {one_line(exposure.title or '', 60)}")
    details = (
        f"{count_text(exposure.values, 'value')}, {count_text(exposure.times, 'time')}",
        f"last {when(exposure.last_seen)}",
        place(exposure.project, home),
        exposure.ref,
    )
    print(styled(f"    {one_line(' · '.join(filter(None, details)), 600)}", "dim"))
