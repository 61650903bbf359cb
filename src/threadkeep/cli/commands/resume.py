"""Go on with a session, in its own agent or in another. With no session, pick one as you type.

  threadkeep resume
  threadkeep resume "Carts vanish after a deploy"
  threadkeep resume --last --project . --in CLIENT

The agent starts in the session's folder. If it has deleted the session, that is restored first.
"""

import sys
from argparse import ArgumentParser, Namespace

from threadkeep.api import resuming
from threadkeep.api.view import View
from threadkeep.base.errors import AmbiguousName, BadRequest, NotFound
from threadkeep.base.model import exact_name
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.progress import catch_up
from threadkeep.cli.terminal import DONE
from threadkeep.fs.system import replace_process


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "words", nargs="*", metavar="SESSION", help="a session's name, or words to search for"
    )
    parser.add_argument(
        "--in", dest="agent", metavar="CLIENT", help="start this agent, with the session's brief"
    )
    parser.add_argument("--last", action="store_true", help="the latest session, or the best match, unasked")
    parser.add_argument("--print", action="store_true", help="print the command instead of running it")
    shared.add_filters(parser)
    shared.add_json(parser)


def run(view: View, options: Namespace) -> int:
    warnings = catch_up(view.store, options.demo)
    if not (chosen := _choose(view, options)):
        return DONE
    (name, agent), runs = chosen, not (options.print or options.json or options.demo)
    found = resuming.in_other_agent(view, name, agent) if agent else resuming.in_own_agent(view, name, runs)
    if runs:
        program = resuming.require_ready(view, found)
        terminal.warn(warnings)
        view.store.close()
        replace_process(program, found.words, found.folder)
    value = {"command": found.command, "warnings": warnings}
    return terminal.reply(options.json, value, [terminal.safe(found.command or "")], warnings)


def _choose(view: View, options: Namespace) -> tuple[str, str | None] | None:
    """A session's name, and the other agent to start. None if the person changed their mind."""
    typed, can_ask = " ".join(options.words), sys.stdin.isatty() and terminal.is_interactive()
    if typed:
        try:
            return exact_name(view.read(typed, context=0, limit=0).session), options.agent
        except (NotFound, AmbiguousName):
            if not (can_ask or options.last):
                raise
    finder = resuming.SessionFinder(view, shared.filters(options))
    if not (found := finder.find(typed if options.last else "")):
        raise NotFound("There is no such session to resume", "`threadkeep sessions` lists them")
    if options.last:
        return exact_name(found[0].session), options.agent
    if not can_ask:
        raise BadRequest("There is no terminal to pick a session in", "Name one, or add --last")
    from threadkeep.cli.picker import Picker

    return Picker(view, finder, options.agent).run(typed)
