"""Prints the flags and arguments of every installed command, as JSON in the form of `surface.py`.

It asks each for its help, and reads the parser that answers, which knows hidden flags too. All of them run
in this one process, since there are about seventy.
"""

import argparse
import json
import os
import sys
from importlib.metadata import distribution

os.environ["BUNDLE_ROOT"] = os.getcwd()
PROGRAMS = {point.name: point for point in distribution("threadkeep").entry_points}


class Asked(BaseException):
    """Carries a parser out of the program, past its handlers of errors."""


def ask(parser, file=None):
    raise Asked(parser)


def parser_of(words):
    sys.argv = [*words, "--help"]
    try:
        PROGRAMS[words[0]].load()()
    except Asked as asked:
        return asked.args[0]


def describe(words):
    offers, requires, order, commands = [], [], [], []
    for action in parser_of(words)._actions:
        names = action.option_strings or [f"argument {len(order)}"]
        is_optional = action.nargs in ("?", "*")
        for name in names:
            offers += [f"{name} {choice}" for choice in action.choices or ()]
            if action.nargs == 0 or (action.option_strings and is_optional):
                offers.append(name)
            if action.nargs != 0:
                offers.append(f"{name} VALUE")
            if action.nargs in ("*", "+") or isinstance(action, argparse._AppendAction):
                offers.append(f"{name} VALUE...")
        if action.required and not is_optional:
            requires += names
        if not action.option_strings:
            order.append(action.dest)
            if isinstance(action, argparse._SubParsersAction) or words == ["threadkeep"]:
                commands += action.choices or ()
    found = {" ".join(words): {"offers": offers, "requires": requires, "order": order}}
    for command in commands:
        found |= describe([*words, command])
    return found


if __name__ == "__main__":
    argparse.ArgumentParser.print_help = ask
    commands = describe(["threadkeep-understory", "serve"])
    for program in PROGRAMS:
        commands |= describe([program])
    print(json.dumps(commands))
