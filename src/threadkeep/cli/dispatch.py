"""From the words of a command line to the command that they name."""

import os
from argparse import SUPPRESS, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from keyword import iskeyword
from types import ModuleType

from threadkeep import __version__
from threadkeep.cli.terminal import USAGE

# A module in `commands` is a command. It has its help as docstring, `configure`, and `run`, which gets
# the owner's view. One that must work without a store has `run_alone` instead.
_COMMANDS = "threadkeep.cli.commands"
_FORMATTER = partial(RawDescriptionHelpFormatter, width=100)


def dispatch(words: list[str]) -> int:
    if words[:1] == ["--demo"] and words[1:]:
        words = [words[1], words[0], *words[2:]]
    if not words or words[0] not in _commands():
        return _explain(words)
    command = _load(words[0])
    parser = ArgumentParser(
        f"threadkeep {words[0]}", description=command.__doc__, formatter_class=_FORMATTER, allow_abbrev=False
    )
    command.configure(parser)
    if hasattr(command, "run_alone"):
        return int(command.run_alone(_parse(parser, words[1:])))

    from threadkeep.api.store import Store
    from threadkeep.api.view import LiveView

    parser.add_argument("--demo", action="store_true", help="use an invented history instead of yours")
    options = _parse(parser, words[1:])
    with ExitStack() as stack:
        env = None
        if options.demo:
            from threadkeep.cli.demo import demo_environment

            env = stack.enter_context(demo_environment())
        status: int = command.run(LiveView(stack.enter_context(Store.open(env=env))), options)
    return status


def _commands() -> list[str]:
    names = os.listdir(os.path.join(os.path.dirname(__file__), "commands"))
    return sorted(name.removesuffix(".py").rstrip("_") for name in names if name[0].isalpha())


def _load(name: str) -> ModuleType:
    return import_module(f"{_COMMANDS}.{name}_" if iskeyword(name) else f"{_COMMANDS}.{name}")


def _parse(parser: ArgumentParser, words: list[str]) -> Namespace:
    options, unknown = parser.parse_known_args(words)
    query = getattr(options, "query", None)
    if query is not None and (not query or not any(word.startswith("-") for word in unknown)):
        query += [word for word in unknown if word != "--"]  # Such as `search --force`.
    elif unknown:
        hint = "" if query is None else " (to search for it, put the query in quotes or after --)"
        parser.error(f"unrecognized arguments: {' '.join(unknown)}{hint}")
    return options


def _explain(words: list[str]) -> int:
    summaries = {
        name: (_load(name).__doc__ or "").partition("\n")[0].partition(". ")[0] for name in _commands()
    }
    listing = "\n".join(f"  {name:<12}{summary.rstrip('.')}" for name, summary in summaries.items())
    parser = ArgumentParser(
        "threadkeep",
        usage="threadkeep COMMAND [options]",
        description=f"One durable memory for all of your AI agents.\n\ncommands:\n{listing}",
        epilog='Try: threadkeep search "why did we drop redis?" --demo',
        formatter_class=_FORMATTER,
    )
    parser.add_argument("--version", action="version", version=f"threadkeep {__version__}")
    parser.add_argument("command", nargs="?", choices=summaries, metavar="COMMAND", help=SUPPRESS)
    parser.parse_args(words[:1])
    parser.print_help()
    return USAGE
