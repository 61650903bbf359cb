"""Options that several commands share."""

from argparse import (
    SUPPRESS,
    ArgumentParser,
    ArgumentTypeError,
    Namespace,
    _ActionsContainer,
    _SubParsersAction,
)
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threadkeep.remote.projects import ChoiceRequest
    from threadkeep.search.filters import Filter, Filters


def add_json(parser: "_ActionsContainer") -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")


def add_limit(parser: ArgumentParser, default: int | None, what: str) -> None:
    told = what if default is None else f"{what} ({default})"
    parser.add_argument("-n", "--limit", type=count, default=default, metavar="N", help=told)


def inherit_flags(action: ArgumentParser) -> None:
    """Let an action take its command's --json and --demo. A default would undo one given before it."""
    action.add_argument("--json", action="store_true", default=SUPPRESS, help="print JSON, for scripts")
    action.add_argument("--demo", action="store_true", default=SUPPRESS, help=SUPPRESS)


def add_filters(parser: ArgumentParser, offered: Iterable["Filter"] | None = None) -> None:
    """Add a flag for each of the filters `offered`, or by default for those of a listing."""
    from threadkeep.search.filters import LISTING_FILTERS

    for each in offered or LISTING_FILTERS:
        told = f"{each.help}; repeatable" if each.is_repeatable else each.help
        parser.add_argument(
            f"--{each.name}",
            action="append" if each.is_repeatable else "store",
            metavar=each.metavar,
            help=told,
        )


def add_action(
    actions: "_SubParsersAction[ArgumentParser]", act: Callable[..., object], *arguments: str
) -> ArgumentParser:
    """Add the action that a function such as `_add_user` carries out. Its docstring is the help."""
    return add_named_action(actions, act.__name__[1:].replace("_", "-"), act.__doc__, *arguments)


def add_named_action(
    actions: "_SubParsersAction[ArgumentParser]", name: str, summary: str | None, *arguments: str
) -> ArgumentParser:
    parser = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    for argument in arguments:
        parser.add_argument(argument, metavar=argument.upper())
    return parser


def add_address(parser: ArgumentParser, port: int) -> None:
    parser.add_argument("--port", type=count, default=port, help="0 takes a free one (%(default)s)")
    parser.add_argument(
        "--host", default="127.0.0.1", metavar="ADDRESS", help="where to listen (%(default)s)"
    )


def add_agent(parser: "_ActionsContainer") -> None:
    """Add the flags that say which tools an MCP server offers, and to whom."""
    parser.add_argument("--tools", default="core", metavar="SETS", help="a comma list of tool sets (core)")
    parser.add_argument("--project", metavar="DIR", help="where the agent runs, if not in the current folder")
    parser.add_argument("--session", metavar="NAME", help="the agent's own session, if its host does not say")
    parser.add_argument("--gateway", action="store_true", help="refuse a call that names no conversation")


def add_choice(parser: ArgumentParser) -> None:
    """Add the flags that choose what may cross to or from another machine."""
    parser.add_argument(
        "--project", action="append", default=[], metavar="DIR", help="its folder, name or remote; repeatable"
    )
    parser.add_argument("--all", action="store_true", help="every project that is not sealed, from now on")
    parser.add_argument("--conversations", action="store_true", help="a gateway's chats too, from now on")
    parser.add_argument("--only", action="store_true", help="drop what was chosen before")


def choice(options: Namespace) -> "ChoiceRequest":
    from threadkeep.remote.projects import ChoiceRequest

    return ChoiceRequest(options.project, options.all, options.conversations, options.only)


def filters(options: Namespace) -> "Filters":
    from threadkeep.search.filters import Filters

    return Filters.of(**{name: getattr(options, name, None) for name in Filters._fields})


def count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number, 0 or more")
    return int(text)
