"""From the words of a command line to the command that they name."""

import os
import sys
from argparse import Action, ArgumentParser, Namespace
from contextlib import ExitStack
from itertools import takewhile
from types import ModuleType
from typing import NoReturn

from threadkeep.base.errors import BadRequest, ThreadkeepError, did_you_mean
from threadkeep.cli.pager import paged
from threadkeep.cli.parsers import command_names, command_parser, load_command, program_parser
from threadkeep.cli.terminal import USAGE, print_json


class _Parser(ArgumentParser):
    """One whose complaints are errors like any other, and offer the nearest choice."""

    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        raise BadRequest(message, f"`{self.prog} --help` explains the arguments")

    def _check_value(self, action: Action, value: object) -> None:
        if action.choices is not None and value not in action.choices:
            choices = list(map(str, action.choices))
            remedy = f"{did_you_mean(str(value), choices)}Use one of: {', '.join(choices)}"
            raise BadRequest(f"{value!r} is not a choice here", remedy)


def dispatch(words: list[str]) -> int:
    try:
        return _dispatch([words[1], words[0], *words[2:]] if words[:1] == ["--demo"] and words[1:] else words)
    except ThreadkeepError as error:
        if "--json" in takewhile("--".__ne__, words):
            print_json(
                {"error": {"kind": type(error).__name__, "cause": error.cause, "remedy": error.remedy}}
            )
            sys.stdout.flush()
        raise


def _dispatch(words: list[str]) -> int:
    if not words or words[0].startswith("-"):
        (parser := program_parser()).parse_args(words[:1])
        parser.print_help()
        return USAGE
    if words[0] not in command_names():
        hint = did_you_mean(words[0], command_names())
        raise BadRequest(f"There is no command {words[0]!r}", f"{hint}`threadkeep help` lists them")
    command = load_command(words[0])
    # An agent takes a hook's status 2 to mean "block this", so that command refuses in its own way.
    options = _parse(command_parser(words[0], ArgumentParser if words[0] == "hook" else _Parser), words[1:])
    with ExitStack() as stack:
        is_for_people = not (getattr(options, "json", False) or getattr(options, "csv", False))
        if getattr(command, "IS_PAGED", False) and is_for_people:
            stack.enter_context(paged())
        status: int = _run(command, options, stack) if hasattr(command, "run") else command.run_alone(options)
    return status


def _run(command: ModuleType, options: Namespace, stack: ExitStack) -> int:
    from threadkeep.api.store import Store
    from threadkeep.api.view import LiveView

    env = dict(os.environ)
    if options.demo:
        from threadkeep.cli.demo import demo_environment

        env = stack.enter_context(demo_environment())
    opened = Store.open_or_empty(env) if getattr(command, "CREATES_NOTHING", False) else Store.open(env=env)
    status: int = command.run(LiveView(stack.enter_context(opened)), options)
    return status


def _parse(parser: ArgumentParser, words: list[str]) -> Namespace:
    options, unknown = parser.parse_known_args(words)
    query = getattr(options, "query", None)
    if query is not None and (not query or not any(word.startswith("-") for word in unknown)):
        query += [word for word in unknown if word != "--"]  # Such as `search --force`.
    elif unknown:
        hint = "" if query is None else " (to search for it, put the query in quotes or after --)"
        flags = [flag for action in parser._actions for flag in action.option_strings]
        nearest = did_you_mean(unknown[0].partition("=")[0], flags)
        cause = f"unrecognized arguments: {' '.join(unknown)}{hint}"
        if nearest and isinstance(parser, _Parser):
            raise BadRequest(cause, f"{nearest}`{parser.prog} --help` lists them all")
        parser.error(cause)
    return options
