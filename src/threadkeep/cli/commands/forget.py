"""Erase a session, a project, a chat peer, a period or a piece of text, for good.

  threadkeep forget SESSION
  threadkeep forget --until 2026-01-31 --yes
  threadkeep forget --text -        # reads the text from standard input, so that no shell history has it

It first shows what will go and what will remain. Without --yes it asks, or off a terminal stops there.
"""

import sys
from argparse import ArgumentParser, Namespace

from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.terminal import DONE, one_line, styled
from threadkeep.model import Forgotten, count_text
from threadkeep.service import Service

_LISTED = 20


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("session", nargs="?", metavar="SESSION", help="with its sub-agents")
    parser.add_argument("--project", metavar="DIR")
    parser.add_argument("--peer", metavar="[CHANNEL:]PEER")
    parser.add_argument("--text", help="wherever it occurs, in any letter case")
    parser.add_argument("--since", metavar="DATE")
    parser.add_argument("--until", metavar="DATE")
    parser.add_argument("--with-forks", action="store_true", help="also the forks that hold copies")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    shared.add_json(parser)


def run(memory: Service, options: Namespace) -> int:
    what = {
        name: getattr(options, name)
        for name in ("session", "project", "peer", "text", "since", "until", "with_forks")
    }
    if what["text"] == "-":
        what["text"] = terminal.read_secret("Text to forget: ")
    is_confirmed = options.yes
    if not options.json:
        _print(memory.forget(**what, dry_run=True), is_text=what["text"] is not None)
        is_confirmed = is_confirmed or (
            sys.stdin.isatty() and input("Forget this for good? [y/N] ").lower() in ("y", "yes")
        )
        sys.stdout.flush()
    if options.json:
        terminal.print_json(
            {**memory.forget(**what, dry_run=not is_confirmed)._asdict(), "forgotten": is_confirmed}
        )
    elif is_confirmed:
        warnings = memory.forget(**what).warnings
        print("Forgotten on this machine." if warnings else "Forgotten.")
        terminal.warn(warnings)
    else:
        print("Nothing was changed. Add --yes to go ahead.")
    return DONE


def _print(plan: Forgotten, is_text: bool) -> None:
    amount = (
        f"that text in {count_text(plan.messages, 'record')}"
        if is_text
        else count_text(plan.messages, "message")
    )
    print(styled(f"Will go: {amount} of {count_text(len(plan.sessions), 'session')}", "bold"))
    # A title may hold the very text that is to be forgotten.
    _list([f"{one.client}:{one.id}  {'' if is_text else one.title or ''}" for one in plan.sessions])
    _list([f"note {path}" for path in plan.notes])
    _list(list(plan.warnings))
    print(styled("Will remain:", "bold"))
    _list([line for line in plan.remains if "own file" in line])
    _list([line for line in plan.remains if "own file" not in line])


def _list(lines: list[str]) -> None:
    for line in lines[:_LISTED]:
        print(f"  {one_line(line, 400)}")
    if len(lines) > _LISTED:
        print(f"  and {len(lines) - _LISTED:,} more; --json lists them")
