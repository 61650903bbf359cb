"""Projects and their sharing. A space is one person's part of one project."""

from threadkeep.base.errors import BadRequest, NotFound
from threadkeep.hub.store import accounts
from threadkeep.hub.store.database import Connection, column, one, records, storable
from threadkeep.remote import wire

# The policies allow no more. Saying it in a query as well lets PostgreSQL use an index.
READABLE = "ANY ((SELECT readable())::integer[])"


def space_for(db: Connection, owner: int, project: wire.Project, is_sealed: bool) -> int:
    """The owner's space for a project. One that has to be made starts private."""
    values = owner, wire.digest(project.key), is_sealed
    found = one(db, "SELECT id FROM spaces WHERE owner = %s AND digest = %s AND is_sealed = %s", *values)
    insert = "INSERT INTO spaces (owner, digest, is_sealed, key) VALUES (%s, %s, %s, %s) RETURNING id"
    return int(found or one(db, insert, *values, storable(project.key)))


def own_spaces(db: Connection, owner: int, key: str) -> list[int]:
    """The one that can be shared comes first."""
    query = "SELECT id FROM spaces WHERE owner = %s AND digest = %s ORDER BY is_sealed"
    if not (found := column(db, query, owner, wire.digest(key))):
        raise NotFound(f"You have no project {key!r} on the hub", "Push it first, or list your projects")
    return found


def projects(db: Connection) -> wire.ProjectList:
    query = f"""
        SELECT spaces.key, people.name AS owner,
            sum((SELECT count(*) FROM sessions WHERE space = spaces.id))::integer AS sessions,
            ARRAY(SELECT team FROM shares WHERE space = ANY (array_agg(spaces.id)) ORDER BY team) AS teams,
            ARRAY(
                SELECT team FROM shares WHERE with_usage AND space = ANY (array_agg(spaces.id)) ORDER BY team
            ) AS usage_teams
        FROM spaces JOIN people ON people.id = owner WHERE spaces.id = {READABLE} GROUP BY 1, 2 ORDER BY 1, 2
    """
    return wire.ProjectList(records(db, wire.HeldProject, query))


def share(db: Connection, owner: int, request: wire.Share) -> None:
    """Change who sees a project. A push never does, so a stale machine cannot undo it."""
    own_spaces(db, owner, request.project)
    if request.team not in (teams := accounts.teams_of(db, owner)):
        remedy = f"Use one of: {', '.join(teams)}" if teams else "Ask the hub's operator to add you to one"
        raise NotFound(f"You are in no team {request.team!r}", remedy)
    if not request.project:
        raise BadRequest("What belongs to no project cannot be shared", "Name a project")
    values = space_for(db, owner, wire.Project(request.project), is_sealed=False), request.team, owner
    if request.shared:
        db.execute("INSERT INTO shares VALUES (%s, %s, %s) ON CONFLICT DO NOTHING", values)
        if request.usage is not None:
            query = "UPDATE shares SET with_usage = %s WHERE space = %s AND team = %s AND owner = %s"
            db.execute(query, (request.usage, *values))
    else:
        db.execute("DELETE FROM shares WHERE space = %s AND team = %s AND owner = %s", values)
