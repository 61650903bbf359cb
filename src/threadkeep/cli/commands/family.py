"""Draw the trees of forks and sub-agents, or one session's.

threadkeep family
threadkeep family "Carts vanish after a deploy"
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from threadkeep.api.view import View
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.progress import catch_up
from threadkeep.cli.terminal import DONE, one_line, styled, when

IS_PAGED = True


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("session", nargs="?", metavar="SESSION")
    shared.add_json(parser)


def run(view: View, options: Namespace) -> int:
    warnings = catch_up(view.store, options.demo)
    if options.json:
        found = view.families.sessions(options.session)
        terminal.print_json({"sessions": found, "warnings": warnings + found.warnings})
        return DONE
    outline = view.families.outline(options.session)
    terminal.mark_recall()
    for (level, session), branch in zip(outline, _branches([level for level, _ in outline]), strict=True):
        relation = styled(f"{session.relation} ", "cyan") if session.relation != "root" else ""
        title = one_line(session.title or "(no title)", 60)
        details = styled(one_line(f"{when(session.started)} · {session.client}:{session.id}"), "dim")
        print(f"{branch}{relation}{title if level else styled(title, 'bold')}  {details}")
    if not outline:
        print("No sessions.")
    terminal.warn(warnings + outline.warnings)
    return DONE


def _branches(levels: list[int]) -> Iterator[str]:
    """The lines before each row. They are drawn bottom up, as one continues only for a later sibling."""
    continuing: set[int] = set()
    branches = []
    for level in reversed(levels):
        trunk = "".join("│  " if above in continuing else "   " for above in range(1, level))
        branches.append(trunk + ("├─ " if level in continuing else "└─ ") if level else "")
        continuing = {above for above in continuing if above < level} | {level}
    return reversed(branches)
