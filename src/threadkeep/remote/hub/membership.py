"""Signing in and out, the state of things, and who on the hub has which project."""

import os
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

import msgspec

from threadkeep.base.errors import AmbiguousName, BadRequest, NotFound, ThreadkeepError, Unreachable
from threadkeep.base.model import HubProject, HubStatus, count_text, now_milliseconds, to_datetime
from threadkeep.fs.locks import locked
from threadkeep.fs.remotes import remote_name
from threadkeep.remote import wire
from threadkeep.remote.hub import automatic, login, tombstones
from threadkeep.remote.hub.chosen import Inventory
from threadkeep.remote.hub.client import Denied, Down, HubClient
from threadkeep.remote.hub.link import Link
from threadkeep.remote.hub.push import QUEUED, unpushed
from threadkeep.remote.projects import key_of_typed
from threadkeep.remote.replica import LAST_PUSH, Replica
from threadkeep.tuples import NamedTuple

_TIMEOUT_SECONDS = 10


def sign_in(replica: Replica, url: str, token: str) -> HubStatus:
    """Save a login, if the hub accepts its token. No history is sent."""
    client = HubClient(login.checked(url, token), replica.settings.env, _TIMEOUT_SECONDS)
    try:
        me = client.get("me", wire.Me)
    except NotFound:
        raise client.not_a_hub() from None
    if me.version != wire.VERSION:
        raise client.not_a_hub()
    link = Link(replica, client._replace(login=client.login._replace(user=me.user)))
    link.marks.save({tombstones.SINCE: link.marks.get(tombstones.SINCE) or now_milliseconds()})
    link.keep_machine_name()
    login.save(replica.settings.store, link.client.login)
    deliver_queued(replica)
    return status(link)


def sign_out(replica: Replica) -> list[str]:
    """Remove the login, and return warnings. What was chosen and pushed is remembered for the next."""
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
    """The state of a membership. A hub that is merely down is no problem: each machine works alone."""
    client, pushed = link.waiting(_TIMEOUT_SECONDS).client, link.marks.get(LAST_PUSH)
    problems, warnings = [], []
    teams: list[str] | None = None
    projects: list[HubProject] = []
    try:
        teams = client.get("me", wire.Me).teams
        with suppress(Denied):
            projects = _projects(client)
    except Down as error:
        warnings.append(str(error))
    except ThreadkeepError as error:
        problems.append(str(error))
    if is_queued := tombstones.queued(link) is not None:
        problems.append(f"{QUEUED}. `threadkeep hub push` sends it, or says why it cannot.")
    if _is_in_the_clear(link.url):
        warnings.append(f"{link.url} is not encrypted, so the network can read your token and history.")
    behind = unpushed(link)
    return HubStatus(
        url=link.url,
        user=link.user,
        machine=link.machine,
        reachable=teams is not None,
        teams=teams or [],
        chosen=str(link.choice),
        last_push=pushed and to_datetime(pushed),
        unpushed_sessions=behind.sessions,
        forgetting_queued=is_queued,
        projects=projects,
        problems=problems,
        warnings=[*warnings, *automatic.trouble(link)],
        unpushed_messages=behind.messages,
        behind_since=None if behind.since is None else to_datetime(behind.since),
        pushes_automatically=automatic.is_automatic(link),
    )


class Sharing(NamedTuple):
    """The teams that have a project now."""

    project: str
    teams: list[str]
    usage_teams: list[str]


def share(link: Link, name: str, team: str | None, usage: bool | None = None) -> Sharing:
    """Share a project with a team, by default the user's only one. `usage` is as in `wire.Share`."""
    held = own_project(link, name)
    if usage and not link.client.get("me", wire.Me).takes_work:
        raise Unreachable("The hub is too old to hold usage", "Ask its operator to upgrade it")
    if team is None:
        teams = link.client.get("me", wire.Me).teams
        if not teams:
            raise NotFound("You are in no team", "Ask the hub's operator to add you to one")
        if len(teams) > 1:
            raise BadRequest(
                f"You are in {count_text(len(teams), 'team')}", f"Add --team {' or '.join(teams)}"
            )
        team = teams[0]
    link.client.send("POST", "shares", wire.Share(held.key, team, usage=usage), wire.ProjectList)
    with_usage = (
        {*held.usage_teams, team} if usage else set(held.usage_teams) - ({team} if usage is False else set())
    )
    return Sharing(held.key, sorted({*held.teams, team}), sorted(with_usage))


def unshare(link: Link, name: str, team: str | None) -> Sharing:
    """Take a project away from a team, by default from all."""
    held = own_project(link, name)
    leaving = held.teams if team is None else [team]
    for each in leaving:
        link.client.send("POST", "shares", wire.Share(held.key, each, shared=False), wire.ProjectList)
    return Sharing(
        held.key, sorted(set(held.teams) - set(leaving)), sorted(set(held.usage_teams) - set(leaving))
    )


def withdraw(link: Link, name: str, dry_run: bool) -> HubProject:
    """Remove a project from the hub and from this machine's choice. It stays on this machine."""
    with locked(link.replica.archive.lock_path("hub")):
        held = own_project(link, name)
        if not dry_run:
            link.client.send("DELETE", "projects", None, wire.ProjectList, project=held.key)
            link.choose(link.choice.without(held.key))
    return held


def _projects(client: HubClient) -> list[HubProject]:
    return [
        HubProject(**msgspec.structs.asdict(one)) for one in client.get("projects", wire.ProjectList).projects
    ]


def own_project(link: Link, name: str) -> HubProject:
    """The user's project with that key or name on the hub, or with that name here."""
    try:
        held = _projects(link.client)
    except Down as error:
        raise Unreachable(error.cause, "Nothing was changed; try again when it is up") from error
    own = {one.key: one for one in held if one.owner == link.user and one.key}
    settings = link.replica.settings
    keys = {key for key in own if name in (key, os.path.basename(key)) or key == remote_name(name)}
    if not keys and name.strip():
        with suppress(NotFound), link.replica.archive.reading() as db:
            keys = Inventory(db, settings).keys_named(name) & own.keys()
        keys = keys or {key_of_typed(name, settings)} & own.keys()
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
