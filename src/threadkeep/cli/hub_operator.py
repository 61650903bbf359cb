"""The actions of whoever runs a hub. They work on THREADKEEP_HUB_DATABASE_URL, and need the extra `[hub]`."""

import os
from argparse import ArgumentParser, Namespace, _SubParsersAction
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from threadkeep.base.errors import BadRequest, ThreadkeepError
from threadkeep.base.model import count_text
from threadkeep.base.settings import Settings, load_settings
from threadkeep.cli import options as shared
from threadkeep.cli.terminal import DONE, one_line, print_json, warn

if TYPE_CHECKING:
    from threadkeep.hub.store.database import Connection

_LIBRARIES = ("psycopg", "psycopg_pool", "prometheus_client")


def add_actions(actions: "_SubParsersAction[ArgumentParser]") -> None:
    def action(act: Callable[[Namespace], None], *arguments: str) -> ArgumentParser:
        parser = shared.add_action(actions, act, *arguments)
        parser.set_defaults(act=lambda options: _run(act, options))
        return parser

    shared.add_address(action(_serve), port=8378)
    user = action(_add_user, "name")
    user.add_argument("--team", action="append", default=[], help="a team to join; may be repeated")
    action(_remove_user, "name").add_argument("--yes", action="store_true", help="do it")
    action(_users).add_argument("--json", action="store_true", help="print JSON")
    token = action(_add_token, "name")
    token.add_argument("--scopes", default="", metavar="LIST", help="of read, write and manage (all)")
    token.add_argument("--project", default="", metavar="KEY", help="the only project that it reaches")
    token.add_argument("--days", type=shared.count, default=0, help="when it expires (never)")
    token.add_argument("--label", default="", help="what it is for")
    revoke = action(_revoke, "name").add_mutually_exclusive_group(required=True)
    revoke.add_argument("--token", type=shared.count, metavar="NUMBER", help="as `hub users` lists it")
    revoke.add_argument("--all", action="store_true", help="every token of theirs")
    action(_add_member, "team", "name")
    action(_remove_member, "team", "name")
    action(_reindex)


def _run(act: Callable[[Namespace], None], options: Namespace) -> int:
    if not all(map(find_spec, _LIBRARIES)):
        raise ThreadkeepError("The hub's server is not installed", "Install threadkeep with its extra [hub]")
    act(options)
    return DONE


def _settings() -> Settings:
    return load_settings(os.environ)


def _operating() -> "AbstractContextManager[Connection]":
    from threadkeep.hub.administration import operating

    return operating(_settings())


def _serve(options: Namespace) -> None:
    """run a hub"""
    from threadkeep.hub.http.app import build_app
    from threadkeep.hub.hub import open_hub
    from threadkeep.web import server

    with server.listen(options.host, options.port) as listener, open_hub(_settings()) as hub:
        host, port = listener.getsockname()[:2]
        warn(server.exposure(listener))
        address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        server.run(build_app(hub), listener, lambda: print(f"The hub is at {address}", flush=True))


def _add_user(options: Namespace) -> None:
    """add a user to the hub, and print only their token"""
    from threadkeep.hub.store import accounts

    with _operating() as db:
        accounts.add_user(db, options.name)
        for team in options.team:
            accounts.join(db, team, options.name)
        token = accounts.add_token(db, options.name)
    print(token)


def _remove_user(options: Namespace) -> None:
    """erase a user and all that they have on the hub"""
    from threadkeep.hub.administration import remove_user

    if not options.yes:
        raise BadRequest(
            "That erases all their data, shared or not", "Add --yes, or `hub revoke --all` instead"
        )
    with _operating() as db:
        remove_user(db, options.name)
    print(f"Erased {options.name}.")


def _users(options: Namespace) -> None:
    """list the hub's users, with their teams and tokens"""
    from threadkeep.hub.store import accounts

    with _operating() as db:
        users = accounts.users(db)
    if options.json:
        print_json({"users": users})
        return
    for user in users:
        print(f"{user.name}  ({', '.join(user.teams) or 'in no team'})")
        for token in user.tokens:
            facts = (
                f"token {token.id}: {' '.join(token.scopes)}",
                token.project and f"only in {token.project}",
                f"made {token.made:%Y-%m-%d}",
                token.expires and f"expires {token.expires:%Y-%m-%d}",
                token.label,
            )
            print(f"  {one_line(', '.join(fact for fact in facts if fact))}")
    if not users:
        print("There are no users yet. `threadkeep hub add-user NAME` adds one.")


def _add_token(options: Namespace) -> None:
    """make another token for a user, and print only that"""
    from threadkeep.hub.store import accounts

    scopes = options.scopes.replace(",", " ").split()
    with _operating() as db:
        token = accounts.add_token(db, options.name, scopes, options.project, options.label, options.days)
    print(token)


def _revoke(options: Namespace) -> None:
    """end a user's tokens, and the sign-ins made with them"""
    from threadkeep.hub.store import accounts

    with _operating() as db:
        count = accounts.revoke(db, options.name, options.token)
    print(f"Revoked {count_text(count, 'token')}.")


def _add_member(options: Namespace) -> None:
    """put a user in a team, which is made if need be"""
    from threadkeep.hub.store import accounts

    with _operating() as db:
        accounts.join(db, options.team, options.name)
    print(f"{options.name} is in {options.team}.")


def _remove_member(options: Namespace) -> None:
    """take a user out of a team, which ends their sharing with it"""
    from threadkeep.hub.store import accounts

    with _operating() as db:
        accounts.leave(db, options.team, options.name)
    print(f"{options.name} has left {options.team}.")


def _reindex(options: Namespace) -> None:
    """make the hub's search index again from PostgreSQL"""
    from threadkeep.hub.administration import reindex

    with _operating() as db:
        reindex(db)
    print("The hub will now make a new index. Until it has, searches say how much is missing.")
