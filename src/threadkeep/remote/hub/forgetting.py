"""`forget` on a signed-in store: first here, which also queues it, and then on the hub."""

from contextlib import suppress

from threadkeep.archive import catalog
from threadkeep.archive.tombstones import table
from threadkeep.archive.tombstones.model import Tombstone
from threadkeep.base.errors import BadRequest, NotFound, ThreadkeepError, Unreachable
from threadkeep.base.model import Forgotten, Session, SessionKey, to_datetime
from threadkeep.remote.hub import tombstones
from threadkeep.remote.hub.client import Denied
from threadkeep.remote.hub.corpus import Reply, record
from threadkeep.remote.hub.link import Link
from threadkeep.remote.hub.membership import own_project
from threadkeep.remote.replica import Replica
from threadkeep.search.filters import Filters, unscoped
from threadkeep.tuples import NamedTuple
from threadkeep.upkeep.forget.plan import Request, as_of_now, as_one_act

_LOOK_SECONDS = 10
_ERASE_SECONDS = 120  # For a text, the hub reads all that the user has.
_PREVIEW = "It goes from the hub too, and from your other machines when they next push."


class _Beyond(NamedTuple):
    """What a request names of the user's own on the hub, and this machine lacks."""

    sessions: list[Session]
    projects: list[str]


def forget(replica: Replica, request: Request, dry_run: bool) -> Forgotten:
    missing, failure = None, None
    try:
        here = replica.forgetter.forget(request, dry_run)
    except NotFound as error:
        here, missing = Forgotten([], 0, [], []), error
    try:
        beyond = _beyond(Link.of(replica).waiting(_LOOK_SECONDS), request, here)
    except NotFound:
        beyond = _Beyond([], [])
    except ThreadkeepError as error:
        if missing and isinstance(error, Unreachable):
            raise Unreachable(f"{missing.cause} on this machine. {error.cause}", error.remedy) from error
        if missing:
            raise
        beyond, failure = _Beyond([], []), error
    if missing and not any(beyond):
        raise missing
    is_whole = request.since is None and request.until is None
    warnings = [_PREVIEW] if dry_run else _erase(replica, beyond if is_whole else _Beyond([], []), failure)
    if failure and (request.peer or request.with_forks):
        warnings.append("What only the hub has of it could not be looked up. Repeat this when it answers.")
    return here._replace(
        sessions=here.sessions + beyond.sessions,
        messages=here.messages + sum(session.messages for session in beyond.sessions if is_whole),
        remains=[*here.remains, "The hub's backups, and whatever teammates have copied from it."],
        warnings=warnings,
    )


def _erase(replica: Replica, beyond: _Beyond, failure: ThreadkeepError | None) -> list[str]:
    """Erase on the hub. After a `failure` to look, only a token that cannot read is worth another wait."""
    if any(beyond):
        items = [
            *as_of_now("project", beyond.projects),
            *(Tombstone("session", _key(one)) for one in beyond.sessions),
        ]
        with replica.archive.writing() as db:
            table.save(db, table.renewed(db, as_one_act(items)))
    try:
        if failure and not isinstance(failure, Denied):
            raise failure
        tombstones.tell(Link.of(replica).waiting(_ERASE_SECONDS, retries=2))
    except ThreadkeepError as error:
        return [
            "The hub still has its copy. Erasing it is queued, for the next search, sync or push"
            f" that reaches the hub. {error}"
        ]
    return []


def _beyond(link: Link, request: Request, here: Forgotten) -> _Beyond:
    if request.text is not None:
        return _Beyond([], [])
    reply = link.client.get("sessions", Reply, **_dates(request))
    listed = (record(Session, fields) for fields in reply.sessions)
    own, projects = [session for session in listed if session.author == link.user], []
    if request.session is not None:
        named = here.sessions or [_own_session(link, request.session)]
        going = _with_descendants(named, own, request.with_forks)
    elif request.project is not None:
        if not here.sessions:
            with suppress(NotFound):
                projects = [own_project(link, request.project).key]
        names = {name for one in here.sessions for name in (one.project, one.repository) if name}
        names.update(projects)
        going = [session for session in own if names & {session.project, session.repository}]
    elif request.peer is not None:
        going = [one for one in own if one.peer and request.peer in (one.peer, f"{one.channel}:{one.peer}")]
    else:
        going = own
    erased = set(map(_key, here.sessions))
    with link.replica.archive.reading() as db:
        lacking = [one for one in going if not (_key(one) in erased or catalog.summary_of(db, _key(one)))]
    return _Beyond(lacking, projects)


def _dates(request: Request) -> dict[str, str]:
    period = unscoped(Filters(since=request.since, until=request.until))
    given = (name for name in ("since", "until") if getattr(request, name) is not None)
    return {name: to_datetime(getattr(period, name)).isoformat() for name in given}


def _own_session(link: Link, name: str) -> Session:
    session = record(Session, link.client.get("show", Reply, ref=name, context=0, limit=0).session)
    if session.client == "note":
        raise BadRequest(f"{name!r} is a note", "Use `threadkeep notes delete`")
    if session.author != link.user:
        raise BadRequest(f"That session is {session.author}'s", "Only they can have the hub forget it")
    return session


def _with_descendants(found: list[Session], others: list[Session], with_forks: bool) -> list[Session]:
    ids = {session.id for session in found}
    children = [
        one
        for one in others
        if one.parent in ids and one.id not in ids and (with_forks or one.relation == "subagent")
    ]
    return _with_descendants(found + children, others, with_forks) if children else found


def _key(session: Session) -> SessionKey:
    return SessionKey(session.client, session.id)
