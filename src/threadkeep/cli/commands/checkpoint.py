"""Save, list, read, verify and prune checkpoints.

threadkeep checkpoint list
threadkeep checkpoint save my-session < messages.json
threadkeep checkpoint prune --keep 3
"""

import json
import sys
from argparse import ArgumentParser, Namespace

from threadkeep.api import checkpoints
from threadkeep.api.view import View
from threadkeep.base.model import count_text, size_text
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.terminal import DONE, GAPS, one_line, when
from threadkeep.continuity.checkpoints.files import Checkpoint


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    parser.set_defaults(session=None)
    shared.add_json(parser)
    actions.add_parser("list", help="the default").add_argument("session", nargs="?", metavar="SESSION")
    actions.add_parser("save", help="a JSON array of messages, from standard input").add_argument(
        "session", metavar="SESSION"
    )
    actions.add_parser("read", help="print one, masked").add_argument("session", metavar="SESSION|PATH")
    actions.add_parser("verify", help="check every file against its checksum")
    prune = actions.add_parser("prune", help="remove older files; what they held stays searchable")
    prune.add_argument("session", nargs="?", metavar="SESSION")
    prune.add_argument("--keep", type=shared.count, default=1, metavar="N", help="for each session (1)")
    for action in actions.choices.values():
        shared.inherit_flags(action)


def run(view: View, options: Namespace) -> int:
    if options.action == "save":
        saved = checkpoints.save_document(view.store, options.session, sys.stdin.buffer)
        print(json.dumps({"ok": True, "path": saved.path}) if options.json else one_line(saved.path, 4096))
    elif options.action == "read":
        terminal.print_json({"messages": checkpoints.read_masked(view.store, options.session)})
    elif options.action == "verify":
        problems = view.store.checkpoints.problems()
        text = terminal.safe("\n".join(problems)) or "Every checkpoint is whole."
        terminal.reply(options.json, {"problems": problems}, [text])
        return GAPS if problems else DONE
    elif options.action == "prune":
        _list(checkpoints.prune(view.store, options.session, options.keep), " removed", options.json)
    else:
        _list(view.store.checkpoints.saved(options.session), "", options.json)
    return DONE


def _list(checkpoints: list[Checkpoint], fate: str, as_json: bool) -> None:
    if as_json:
        terminal.print_json({"checkpoints": checkpoints})
        return
    for saved in checkpoints:
        print(f"{when(saved.time)} · {one_line(saved.session)} · {size_text(saved.size)} of {saved.kind}")
        print(f"  {one_line(saved.path, 4096)}")
    print(f"{count_text(len(checkpoints), 'checkpoint')}{fate}.")
