"""The commands, and the parser of each.

A module in `commands` is a command. It has its help as docstring, `configure`, and `run`, which gets the
owner's view. One that must work without a store has `run_alone` instead. If it `IS_PAGED`, long output goes
to a pager, and if it `CREATES_NOTHING`, a store that does not exist is left so.
"""

import os
from argparse import SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from functools import partial
from importlib import import_module
from keyword import iskeyword
from types import ModuleType

from threadkeep import __version__

_COMMANDS = "threadkeep.cli.commands"
_FORMATTER = partial(RawDescriptionHelpFormatter, width=100)


def command_names() -> list[str]:
    names = os.listdir(os.path.join(os.path.dirname(__file__), "commands"))
    return sorted(name.removesuffix(".py").rstrip("_") for name in names if name[0].isalpha())


def load_command(name: str) -> ModuleType:
    return import_module(f"{_COMMANDS}.{name}_" if iskeyword(name) else f"{_COMMANDS}.{name}")


def summary_of(name: str) -> str:
    return (load_command(name).__doc__ or "").partition("\n")[0].partition(". ")[0].rstrip(".")


def command_parser(name: str, kind: type[ArgumentParser] = ArgumentParser) -> ArgumentParser:
    description = load_command(name).__doc__
    parser = kind(
        f"threadkeep {name}", description=description, formatter_class=_FORMATTER, allow_abbrev=False
    )
    return configured(parser, name)


def configured(parser: ArgumentParser, name: str) -> ArgumentParser:
    """The parser, with a command's arguments."""
    (command := load_command(name)).configure(parser)
    if hasattr(command, "run"):
        parser.add_argument("--demo", action="store_true", help="use an invented history instead of yours")
    return parser


def program_parser() -> ArgumentParser:
    """It only explains the commands, and loads them all to do so."""
    listing = "\n".join(f"  {name:<12}{summary_of(name)}" for name in command_names())
    parser = ArgumentParser(
        "threadkeep",
        usage="threadkeep COMMAND [options]",
        description=f"One durable memory for all of your AI agents.\n\ncommands:\n{listing}",
        epilog='Try: threadkeep search "why did we drop redis?" --demo',
        formatter_class=_FORMATTER,
    )
    parser.add_argument("--version", action="version", version=f"threadkeep {__version__}")
    parser.add_argument("command", nargs="?", choices=command_names(), metavar="COMMAND", help=SUPPRESS)
    return parser
