"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

from threadkeep.agents import CLIENTS
from threadkeep.base.model import Json

if TYPE_CHECKING:
    from threadkeep.remote.projects import Request

_FILTERS = ("client", "project", "file", "since", "until")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")


def add_filters(parser: ArgumentParser) -> None:
    parser.add_argument("--client", metavar="NAME", help=", ".join(CLIENTS))
    parser.add_argument("--project", metavar="DIR", help="a project's name, or any folder in it")
    parser.add_argument("--file", metavar="PATH", help="only sessions that touched this file")
    parser.add_argument("--since", metavar="DATE", help="such as 2026-03-14, yesterday or 7d")
    parser.add_argument("--until", metavar="DATE", help="a date without a time includes that whole day")


def add_choice(parser: ArgumentParser) -> None:
    """What may cross to or from another machine."""
    parser.add_argument(
        "--project", action="append", default=[], metavar="DIR", help="its folder, name or remote; repeatable"
    )
    parser.add_argument("--all", action="store_true", help="every project that is not sealed, from now on")
    parser.add_argument("--conversations", action="store_true", help="a gateway's chats too, from now on")
    parser.add_argument("--only", action="store_true", help="drop what was chosen before")


def choice(options: Namespace) -> "Request":
    from threadkeep.remote.projects import Request

    return Request(options.project, options.all, options.conversations, options.only)


def filters(options: Namespace) -> dict[str, Json]:
    return {name: getattr(options, name) for name in _FILTERS}


def count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number, 0 or more")
    return int(text)
