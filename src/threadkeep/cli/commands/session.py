"""Name sessions, record spawns, and send or read agents' mail.

  threadkeep session spawn log-reader --as SESSION
  threadkeep session send parent "the log is clean" --as SESSION

`--as` is the session to act for. Without it, `spawn` creates a root, and `rename` and
`delete` take any session.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from threadkeep.api.view import View
from threadkeep.base.model import Json, Mail, Relative
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.terminal import one_line, styled, when
from threadkeep.family.mail import masked

_ACTIONS = {
    "roster": ("list the parent, siblings and children", ()),
    "spawn": ("record a new session", ("NAME",)),
    "rename": ("give a session a name that no sibling has", ("SESSION", "NAME")),
    "delete": ("end a session's reach; its history stays", ("SESSION",)),
    "send": ("mail a relative", ("TO", "TEXT")),
    "inbox": ("list mail that is not yet acknowledged", ()),
}


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for name, (summary, arguments) in _ACTIONS.items():
        action = actions.add_parser(name, help=summary)
        for argument in arguments:
            action.add_argument(argument.lower(), metavar=argument)
        action.add_argument(
            "--as", dest="me", metavar="SESSION", required=name in ("roster", "send", "inbox")
        )
        shared.add_json(action)
    actions.choices["spawn"].add_argument("--id", metavar="CLIENT:ID", help="if the session already has one")
    actions.choices["inbox"].add_argument(
        "--acknowledge", type=shared.count, metavar="ID", help="all mail up to this id"
    )


def run(view: View, options: Namespace) -> int:
    families = view.families
    relatives = families.relatives(None if options.me is None else families.find(options.me).key)
    acts: dict[str, Callable[[], Json]] = {
        "roster": lambda: {"roster": relatives.roster()},
        "spawn": lambda: {"session": str(relatives.spawn(options.name, options.id))},
        "rename": lambda: {"session": str(relatives.rename(options.session, options.name))},
        "delete": lambda: {"session": str(relatives.delete(options.session))},
        "send": lambda: {"id": relatives.send(options.to, options.text)},
        "inbox": lambda: {"mail": masked(relatives.inbox(options.acknowledge), view.settings)},
    }
    result = acts[options.action]()
    (value,) = result.values()
    return terminal.reply(options.json, result, map(_text, value if isinstance(value, list) else [value]))


def _text(item: Relative | Mail | str | int) -> str:
    if isinstance(item, Relative):
        return f"{item.relation:<8} {one_line(item.name)}  {styled(one_line(item.session.id), 'dim')}"
    if isinstance(item, Mail):
        heading = one_line(f"{item.id} · {when(item.time)} · from {item.relation} {item.sender}")
        return f"{styled(heading, 'dim')}\n{terminal.safe(item.text)}\n"
    return one_line(str(item))
