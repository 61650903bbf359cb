"""Merge history from another machine, through your own ssh. It needs threadkeep there, and no server.

  threadkeep pull devbox
  threadkeep pull ada@10.0.0.7 --project shop

Projects that you name are remembered for that host. Until you name one, every project comes.
What was forgotten there is forgotten here.
"""

import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from functools import partial

from threadkeep import __version__
from threadkeep.api.store import Store
from threadkeep.base.errors import BadRequest, ThreadkeepError
from threadkeep.base.model import count_text
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.progress import ProgressLine
from threadkeep.cli.terminal import DONE, FAILED, GAPS


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("host", nargs="?", metavar="HOST", help="as you would give it to ssh")
    shared.add_choice(parser)
    parser.add_argument("--threadkeep", metavar="PATH", help="where it is on the host, if not on its PATH")
    parser.add_argument("--offer", action="store_true", help=SUPPRESS)
    shared.add_json(parser)


def run_alone(options: Namespace) -> int:
    from threadkeep.remote.pull.merge import Puller

    if options.offer:
        return _offer()
    if options.host is None:
        raise BadRequest("There is no host to pull from", "Try: threadkeep pull devbox")
    with Store.open() as store, ProgressLine() as line:
        store.sync(line)
        puller = Puller(store.replica, options.host, partial(line.count, "Pulling"))
        pulled = puller.pull(shared.choice(options), options.threadkeep)
    new = f"{count_text(pulled.messages, 'new message')} and {count_text(pulled.notes, 'note')}"
    lines = [terminal.safe(f"Pulled {new} from {options.host}: {pulled.chosen}.")]
    if pulled.forgotten_sessions:
        lines.append(f"Forgot {count_text(pulled.forgotten_sessions, 'session')}, as that machine has.")
    terminal.reply(options.json, pulled, lines, pulled.warnings)
    return GAPS if pulled.warnings else DONE


def _offer() -> int:
    """What `pull` runs on the host."""
    from threadkeep.remote.pull import frames, offer

    replies = sys.stdout.buffer
    replies.write(b"%s %d %s\n" % (frames.GREETING, frames.VERSION, __version__.encode()))
    replies.flush()
    try:
        with Store.open() as store:
            offer.serve(store.replica, len(store.sync().gaps), sys.stdin.buffer, replies)
    except ThreadkeepError as error:
        frames.write(replies, frames.Failed(error.cause, error.remedy))
        return FAILED
    return DONE
