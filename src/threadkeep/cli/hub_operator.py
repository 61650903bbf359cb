"""The actions of whoever runs a hub. They work on THREADKEEP_HUB_DATABASE_URL, and need the extra `[hub]`.

A running hub heeds each change at its next request.
"""

import os
from argparse import Namespace
from collections.abc import Iterator

from threadkeep.base.errors import BadRequest
from threadkeep.base.model import count_text
from threadkeep.base.settings import Settings, load_settings
from threadkeep.cli.terminal import DONE, one_line, reply, warn
from threadkeep.hub.store import accounts
from threadkeep.hub.store.database import Connection, operating
from threadkeep.hub.store.erasing import erase_person
from threadkeep.hub.store.outbox import Changes


def run(options: Namespace) -> int:
    if options.action == "remove-user" and not options.yes:
        raise BadRequest(
            "That erases all their data, shared or not", "Add --yes, or `hub revoke --all` instead"
        )
    settings = load_settings(os.environ)
    if options.action == "serve":
        _serve(settings, options)
    elif options.action == "users":
        with operating(settings.hub_database_url) as db:
            users = accounts.users(db)
        reply(options.json, {"users": users}, _described(users))
    else:
        with operating(settings.hub_database_url) as db:
            said = _change(db, options)
        print(said)  # Only once it is committed.
    return DONE


def _serve(settings: Settings, options: Namespace) -> None:
    from threadkeep.hub.http.app import build_app
    from threadkeep.hub.hub import open_hub
    from threadkeep.web import server

    with server.listen(options.host, options.port) as listener, open_hub(settings) as hub:
        host, port = listener.getsockname()[:2]
        warn(server.exposure(listener))
        address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        server.run(build_app(hub), listener, lambda: print(f"The hub is at {address}", flush=True))


def _change(db: Connection, options: Namespace) -> str:
    """Carry out an action that writes, and return what to print."""
    match options.action:
        case "add-user":
            accounts.add_user(db, options.name)
            for team in options.team:
                accounts.join(db, team, options.name)
            return accounts.add_token(db, options.name)
        case "remove-user":
            erase_person(Changes(db, accounts.person_called(db, options.name)))
            return f"Erased {options.name}."
        case "add-token":
            scopes = options.scopes.replace(",", " ").split()
            return accounts.add_token(db, options.name, scopes, options.project, options.label, options.days)
        case "revoke":
            return f"Revoked {count_text(accounts.revoke(db, options.name, options.token), 'token')}."
        case "add-member":
            accounts.join(db, options.team, options.name)
            return f"{options.name} is in {options.team}."
        case "remove-member":
            accounts.leave(db, options.team, options.name)
            return f"{options.name} has left {options.team}."
        case "reindex":
            db.execute("UPDATE search_index SET made_for = ''")
            return "The hub will now make a new index. Until it has, searches say how much is missing."
    raise AssertionError(options.action)


def _described(users: list[accounts.User]) -> Iterator[str]:
    for user in users:
        yield f"{user.name}  ({', '.join(user.teams) or 'in no team'})"
        for token in user.tokens:
            facts = (
                f"token {token.id}: {' '.join(token.scopes)}",
                token.project and f"only in {token.project}",
                f"made {token.made:%Y-%m-%d}",
                token.expires and f"expires {token.expires:%Y-%m-%d}",
                token.label,
            )
            yield f"  {one_line(', '.join(fact for fact in facts if fact))}"
    if not users:
        yield "There are no users yet. `threadkeep hub add-user NAME` adds one."
