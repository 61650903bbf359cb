"""Use or run a hub: one memory for many machines, and for teams.

threadkeep hub login https://hub.example.com --token TOKEN
threadkeep hub push --project ~/code/shop
threadkeep hub share shop --team backend
"""

from argparse import ArgumentParser, Namespace, _SubParsersAction
from functools import partial
from importlib.util import find_spec

from threadkeep.api.store import Store
from threadkeep.base.errors import ThreadkeepError
from threadkeep.cli import hub_member
from threadkeep.cli import options as shared

_LIBRARIES = ("psycopg", "psycopg_pool", "prometheus_client")


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    parser.set_defaults(member_action=None)
    hub_member.add_actions(actions)
    _add_operator_actions(actions)


def run_alone(options: Namespace) -> int:
    if options.member_action:
        with Store.open() as store:
            return int(options.member_action(store, options))
    if not all(map(find_spec, _LIBRARIES)):
        raise ThreadkeepError("The hub's server is not installed", "Install threadkeep with its extra [hub]")
    from threadkeep.cli import hub_operator

    return hub_operator.run(options)


def _add_operator_actions(actions: "_SubParsersAction[ArgumentParser]") -> None:
    """They are listed here because `hub_operator` cannot be imported without the extra `[hub]`."""
    action = partial(shared.add_named_action, actions)
    shared.add_address(action("serve", "run a hub"), port=8378)
    user = action("add-user", "add a user to the hub, and print only their token", "name")
    user.add_argument("--team", action="append", default=[], help="a team to join; may be repeated")
    removal = action("remove-user", "erase a user and all that they have on the hub", "name")
    removal.add_argument("--yes", action="store_true", help="do it")
    shared.add_json(action("users", "list the hub's users, with their teams and tokens"))
    token = action("add-token", "make another token for a user, and print only that", "name")
    token.add_argument("--scopes", default="", metavar="LIST", help="of read, write and manage (all)")
    token.add_argument("--project", default="", metavar="KEY", help="the only project that it reaches")
    token.add_argument("--days", type=shared.count, default=0, help="when it expires (never)")
    token.add_argument("--label", default="", help="what it is for")
    revoke = action("revoke", "end a user's tokens, and the sign-ins made with them", "name")
    which = revoke.add_mutually_exclusive_group(required=True)
    which.add_argument("--token", type=shared.count, metavar="NUMBER", help="as `hub users` lists it")
    which.add_argument("--all", action="store_true", help="every token of theirs")
    action("add-member", "put a user in a team, which is made if need be", "team", "name")
    action("remove-member", "take a user out of a team, which ends their sharing with it", "team", "name")
    action("reindex", "make the hub's search index again from PostgreSQL")
