"""Which project a note that is written on the hub goes under, so that none is private by mistake."""

from threadkeep.base.errors import AmbiguousName, BadRequest
from threadkeep.fs.paths import is_within
from threadkeep.fs.remotes import remote_name
from threadkeep.hub.store import spaces
from threadkeep.hub.store.database import Connection, storable
from threadkeep.hub.store.selecting import is_called
from threadkeep.remote import wire
from threadkeep.remote.hub.audience import teams_text

_FOLDERS = f"""
SELECT DISTINCT spaces.key, folder, repository FROM (
    SELECT space, folder, repository FROM sessions WHERE space = {spaces.READABLE}
    UNION SELECT space, folder, repository FROM notes WHERE space = {spaces.READABLE}
) AS held JOIN spaces ON id = space WHERE folder IS NOT NULL AND NOT is_sealed
"""


class NotShared(BadRequest):
    """Teammates share a project with these `teams`, but the asker keeps their own part of it private."""

    def __init__(self, key: str, teams: list[str]) -> None:
        super().__init__(
            f"{key} is shared with {teams_text(teams)}, but your part of it is not, "
            "so only you would see this note, and it was not saved",
            "Share your part, in the hub's note editor or with `threadkeep hub share`, or name no project",
        )
        self.teams = teams


def project_called(db: Connection, name: str) -> wire.Project:
    """The known project with that key, name, remote or folder, or else a new one with that key."""
    if not (name := storable(name).strip()):
        return wire.Project()
    known = [held for held in spaces.projects(db).projects if held.key]
    if any(held.key == name and (held.teams or held.sessions) for held in known):
        return wire.Project.with_key(name)
    plain = name.rstrip("/").casefold()
    spellings = {plain, plain.removesuffix(".git"), remote_name(name) or plain}
    keys = {
        held.key
        for held in known
        if any(f"/{held.key.casefold()}".endswith(f"/{spelling}") for spelling in spellings)
    }
    for key, folder, repository in db.execute(_FOLDERS):
        if is_called(folder.casefold(), plain) or (repository and is_within(name, folder)):
            keys.add(key)
    # A private project that holds only notes, and is keyed by another's name, was made by that mistake.
    if any(held.teams and held.key in keys for held in known):
        keys.discard(name)
    if len(keys) > 1 and name not in keys:
        raise AmbiguousName(f"Several projects are called {name!r}", f"Use one of: {', '.join(sorted(keys))}")
    return wire.Project.with_key(keys.pop() if len(keys) == 1 else name)


def check_shared(db: Connection, author: str, key: str) -> None:
    """Raise NotShared, rather than share for them: that would open the author's sessions too."""
    shared = [held for held in spaces.projects(db).projects if held.key == key and held.teams]
    if shared and not any(held.owner == author for held in shared):
        raise NotShared(key, sorted({team for held in shared for team in held.teams}))
