"""List the commands, or explain one.

threadkeep help
threadkeep help notes add
"""

from argparse import ArgumentParser, Namespace

from threadkeep.cli.dispatch import dispatch


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", metavar="COMMAND")


def run_alone(options: Namespace) -> int:
    return dispatch([*options.words, "--help"])
