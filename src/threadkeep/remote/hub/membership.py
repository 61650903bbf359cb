"""Signing in and out, the state of things, and who on the hub has which project."""

import os
from contextlib import suppress
from datetime import datetime
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

from threadkeep.base.errors import AmbiguousName, BadRequest, NotFound, ThreadkeepError, Unreachable
from threadkeep.base.model import HubProject, HubStatus, count_text, now_milliseconds, to_datetime
from threadkeep.fs.locks import locked
from threadkeep.fs.remotes import remote_name
from threadkeep.remote import wire
from threadkeep.remote.hub import login, tombstones
from threadkeep.remote.hub.chosen import Inventory
from threadkeep.remote.hub.client import Client, Denied, Down
from threadkeep.remote.hub.link import Link
from threadkeep.remote.hub.push import QUEUED, unpushed
from threadkeep.remote.projects import key_of_folder
from threadkeep.remote.replica import LAST_PUSH, Replica

_TIMEOUT_SECONDS = 10


def sign_in(replica: Replica, url: str, token: str) -> HubStatus:
    """Nothing is saved unless the hub accepts the token. No history is sent."""
    client = Client(login.checked(url, token), replica.settings.env, _TIMEOUT_SECONDS)
    try:
        me = client.get("me", wire.Me)
    except NotFound:
        raise client.not_a_hub() from None
    if me.version != wire.VERSION:
        raise client.not_a_hub()
    link = Link(replica, client._replace(login=client.login._replace(user=me.user)))
    link.set_marks({tombstones.SINCE: link.mark(tombstones.SINCE) or now_milliseconds()})
    login.save(replica.settings.store, link.client.login)
    deliver_queued(replica)
    return status(link)


def sign_out(replica: Replica) -> list[str]:
    """Returns warnings. What was chosen and pushed is remembered for the next login."""
    warnings = []
    with suppress(ThreadkeepError):
        deliver_queued(replica)
        if tombstones.queued(Link.of(replica)):
            warnings.append(f"{QUEUED}, and stays there until you sign in again.")
    login.remove(replica.settings.store)
    return warnings


def deliver_queued(replica: Replica) -> None:
    """A failure leaves it queued, which `doctor` reports."""
    with suppress(ThreadkeepError):
        if tombstones.queued(link := Link.of(replica).waiting(_TIMEOUT_SECONDS)):
            tombstones.tell(link)


def status(link: Link) -> HubStatus:
    """It changes nothing. A hub that is merely down is no problem: each machine works alone."""
    client, pushed = link.waiting(_TIMEOUT_SECONDS).client, link.mark(LAST_PUSH)
    problems, warnings = [], []
    teams: list[str] | None = None
    projects: list[HubProject] = []
    try:
        teams = client.get("me", wire.Me).teams
        with suppress(Denied):
            projects = _projects(client.get("projects", wire.Projects))
    except Down as error:
        warnings.append(str(error))
    except ThreadkeepError as error:
        problems.append(str(error))
    if is_queued := tombstones.queued(link) is not None:
        problems.append(f"{QUEUED}. `threadkeep hub push` sends it, or says why it cannot.")
    if _is_in_the_clear(link.url):
        warnings.append(f"{link.url} is not encrypted, so the network can read your token and history.")
    last_push: datetime | None = pushed and to_datetime(pushed)
    return HubStatus(
        *(link.url, link.user, link.machine, teams is not None, teams or [], str(link.choice), last_push),
        *(unpushed(link), is_queued, projects, problems, warnings),
    )


class Shared(NamedTuple):
    """The teams that have a project now."""

    project: str
    teams: list[str]


def share(link: Link, name: str, team: str | None) -> Shared:
    """Without a `team`, the user's only one."""
    held = own_project(link, name)
    if team is None:
        teams = link.client.get("me", wire.Me).teams
        if not teams:
            raise NotFound("You are in no team", "Ask the hub's operator to add you to one")
        if len(teams) > 1:
            raise BadRequest(
                f"You are in {count_text(len(teams), 'team')}", f"Add --team {' or '.join(teams)}"
            )
        team = teams[0]
    link.client.send("POST", "shares", wire.Share(held.key, team), wire.Projects)
    return Shared(held.key, sorted({*held.teams, team}))


def unshare(link: Link, name: str, team: str | None) -> Shared:
    """Without a `team`, from all."""
    held = own_project(link, name)
    leaving = held.teams if team is None else [team]
    for each in leaving:
        link.client.send("POST", "shares", wire.Share(held.key, each, shared=False), wire.Projects)
    return Shared(held.key, sorted(set(held.teams) - set(leaving)))


def withdraw(link: Link, name: str, dry_run: bool) -> HubProject:
    """Remove a project from the hub and from this machine's choice. It stays on this machine."""
    with locked(link.replica.archive.lock_path("hub")):
        held = own_project(link, name)
        if not dry_run:
            link.client.send("DELETE", "projects", None, wire.Projects, project=held.key)
            link.choose(link.choice.without(held.key))
    return held


def _projects(held: wire.Projects) -> list[HubProject]:
    return [HubProject(one.key, one.owner, one.sessions, one.teams) for one in held.projects]


def own_project(link: Link, name: str) -> HubProject:
    """By its key or name on the hub, or by any name that it has here."""
    try:
        held = _projects(link.client.get("projects", wire.Projects))
    except Down as error:
        raise Unreachable(error.cause, "Nothing was changed; try again when it is up") from error
    own, settings = (
        {one.key: one for one in held if one.owner == link.user and one.key},
        link.replica.settings,
    )
    keys = {key for key in own if name in (key, os.path.basename(key)) or key == remote_name(name)}
    if not keys and name.strip():
        with suppress(NotFound), link.replica.archive.reading() as db:
            keys = Inventory(db, settings).keys_named(name) & own.keys()
        keys = keys or {key_of_folder(name, settings)} & own.keys()
    if not keys:
        remedy = f"Push it first, or use one of: {', '.join(own)}" if own else "Push it first"
        raise NotFound(f"You have no project {name!r} on the hub", remedy)
    if len(keys) > 1 and name not in keys:
        raise AmbiguousName(f"{name!r} is ambiguous: {', '.join(sorted(keys))}", "Use one of those")
    return own[name if name in keys else keys.pop()]


def _is_in_the_clear(url: str) -> bool:
    address = urlsplit(url)
    with suppress(ValueError):
        if ip_address(address.hostname or "").is_loopback:
            return False
    return address.scheme == "http" and address.hostname != "localhost"
