"""Erase a session, a project, a chat peer, a period or a piece of text, for good.

  threadkeep forget SESSION
  threadkeep forget --until 2026-01-31 --yes
  threadkeep forget --text -        # reads the text from standard input, so that no shell history has it
  threadkeep forget --list
  threadkeep forget --lift NAME     # takes back what the agents still have

It first shows what will go and what will remain. Without --yes it asks, or off a terminal stops there.
"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from threadkeep.api import maintenance
from threadkeep.api.view import View
from threadkeep.base.errors import BadRequest, ThreadkeepError
from threadkeep.base.model import Forgotten, Match, count_text
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.terminal import DONE, one_line, styled, when
from threadkeep.remote.lifting import lift, list_tombstones
from threadkeep.upkeep.forget.plan import Request, TextScan

_LISTED = 20
_WHAT = ("session", "project", "peer", "text", "since", "until", "with_forks")
_HIDDEN = "that text"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("session", nargs="?", metavar="SESSION", help="with its sub-agents")
    parser.add_argument("--project", metavar="DIR")
    parser.add_argument("--peer", metavar="[CHANNEL:]PEER")
    parser.add_argument("--text", help="in any case; as a whole word, unless it is long")
    parser.add_argument("--since", metavar="DATE")
    parser.add_argument("--until", metavar="DATE")
    parser.add_argument("--with-forks", action="store_true", help="also the forks that hold copies")
    parser.add_argument("--list", action="store_true", help="show the tombstones that keep things out")
    parser.add_argument("--lift", metavar="NAME", help="remove a tombstone, by its name in that list")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    shared.add_json(parser)


def run(view: View, options: Namespace) -> int:
    what = {name: getattr(options, name) for name in _WHAT}
    if options.list + (options.lift is not None) + any(what.values()) > 1:
        raise BadRequest("--list and --lift stand alone", "Forget in a command of its own")
    if options.list:
        _list_tombstones(view, options.json)
    elif options.lift is not None:
        _lift(view, options)
    else:
        _forget(view, what, options)
    return DONE


def _forget(view: View, what: dict[str, Any], options: Namespace) -> None:
    if is_secret := what["text"] == "-":
        what["text"] = terminal.read_secret("Text to forget: ")
    request = Request(**what, scan=TextScan())

    def forget(dry_run: bool) -> Forgotten:
        done = maintenance.forget(view.store, request, dry_run)
        return (
            done._replace(matches=[one._replace(text=_HIDDEN) for one in done.matches]) if is_secret else done
        )

    if options.json:
        terminal.print_json({**forget(dry_run=not options.yes)._asdict(), "forgotten": options.yes})
        return
    plan = forget(dry_run=True)
    if _is_confirmed(lambda: _print(plan, what["text"] is not None), "Forget this for good?", options.yes):
        warnings = forget(dry_run=False).warnings
        print("Forgotten on this machine." if warnings else "Forgotten.")
        terminal.warn(warnings)


def _list_tombstones(view: View, as_json: bool) -> None:
    found = list_tombstones(view.store.replica)
    if as_json:
        terminal.print_json({"tombstones": found, "warnings": found.warnings})
        return
    for one in found:
        print(styled(one_line(one.name, 400), "bold"))
        print(f"  {one.description} · {when(one.time) if one.time else 'from another machine'}")
    print("Lift one with: threadkeep forget --lift NAME" if found else "Nothing is forgotten.")
    terminal.warn(found.warnings)


def _lift(view: View, options: Namespace) -> None:
    name = terminal.read_secret("Text to lift: ") if options.lift == "-" else options.lift
    found = lift(view.store.replica, name, dry_run=not (options.json and options.yes))
    if options.json:
        terminal.print_json({"tombstones": found, "lifted": options.yes, "warnings": found.warnings})
        return
    preview = f"Will lift {one_line(found[0].name, 400)}: {found[0].description}."
    if _is_confirmed(lambda: print(preview), "Take back what the agents still have?", options.yes):
        warnings = lift(view.store.replica, found[0].name, dry_run=False).warnings
        print("Lifted. What the agents still have is back.")
        terminal.warn(warnings)


def _is_confirmed(show_preview: Callable[[], None], question: str, is_yes: bool) -> bool:
    try:
        show_preview()
        sys.stdout.flush()
    except BrokenPipeError:
        # Other commands end well when their reader leaves, which here would pass for done.
        raise ThreadkeepError(
            "Nothing was changed, as the output was closed", "Run it without the pipe"
        ) from None
    if is_yes or (sys.stdin.isatty() and input(f"{question} [y/N] ").lower() in ("y", "yes")):
        return True
    print("Nothing was changed. Add --yes to go ahead.")
    return False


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
    if plan.matches:
        print(styled("It matches:", "bold"))
        _list(list(map(_in_context, plan.matches)))
    _list(list(plan.warnings))
    print(styled("Will remain:", "bold"))
    _list([line for line in plan.remains if "own file" in line])
    _list([line for line in plan.remains if "own file" not in line])


def _in_context(match: Match) -> str:
    return f"…{match.before}«{match.text}»{match.after}…"


def _list(lines: list[str]) -> None:
    for line in lines[:_LISTED]:
        print(f"  {one_line(line, 400)}")
    if len(lines) > _LISTED:
        print(f"  and {len(lines) - _LISTED:,} more; --json lists them")
