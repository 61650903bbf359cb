"""Handle an event of an agent, given as JSON on standard input. `setup` registers these.

  echo '{"session_id": "new", "cwd": "."}' | threadkeep hook CLIENT start

It always exits with 0, so that it cannot block the agent. `threadkeep doctor` reports a failure.
"""

import os
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

from threadkeep.agents import AGENTS
from threadkeep.base.errors import BadRequest
from threadkeep.cli.terminal import DONE, safe
from threadkeep.hooks.run import EVENTS, HookOutput, report, run_hook

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace


def configure(parser: "ArgumentParser") -> None:
    parser.add_argument("client", choices=AGENTS, metavar="CLIENT", help=", ".join(AGENTS))
    parser.add_argument("event", choices=EVENTS, metavar="EVENT", help=", ".join(EVENTS))
    # argparse would exit with 2, which to an agent means "block this".
    parser.error = _refuse  # type: ignore[method-assign]


def run_alone(options: "Namespace") -> NoReturn:
    _finish(run_hook(os.environ, options.client, options.event))


def run_if_known(client: str, event: str) -> None:
    """Run the hook and exit, unless its words need a parser to explain them."""
    if client in AGENTS and event in EVENTS:
        _finish(run_hook(os.environ, client, event))


def _refuse(message: str) -> NoReturn:
    error = BadRequest(f"Its command is wrong ({message})", "Run `threadkeep setup` again")
    _finish(HookOutput("", report(os.environ, "CLIENT.EVENT", error)[0]))


def _finish(outcome: HookOutput) -> NoReturn:
    """The agent may have closed either stream."""
    complaint = outcome.complaint and safe(f"threadkeep hook: {outcome.complaint}")
    for descriptor, text in ((1, outcome.reply), (2, complaint)):
        if text:
            with suppress(OSError), open(descriptor, "wb", closefd=False) as stream:
                stream.write(f"{text}\n".encode(errors="replace"))
    os._exit(DONE)
