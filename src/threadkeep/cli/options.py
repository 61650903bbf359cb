"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threadkeep.remote.projects import Request
    from threadkeep.search.filters import Filter, Filters


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")


def add_filters(parser: ArgumentParser, offered: Iterable["Filter"] | None = None) -> None:
    """Add a flag for each of the filters `offered`, or by default for those of a listing."""
    from threadkeep.search.filters import LISTING_FILTERS

    for each in offered or LISTING_FILTERS:
        parser.add_argument(f"--{each.name}", metavar=each.metavar, help=each.help)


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


def filters(options: Namespace) -> "Filters":
    from threadkeep.search.filters import Filters

    return Filters(**{name: getattr(options, name, None) for name in Filters._fields})


def count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number, 0 or more")
    return int(text)
