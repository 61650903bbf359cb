"""The command that goes on with a session in its own agent, or the reason that there is none."""

from collections.abc import Sequence

from threadkeep.access.projects import Projects
from threadkeep.agents import CLIENTS
from threadkeep.archive import catalog, sources
from threadkeep.archive.catalog import Entry
from threadkeep.archive.database import Connection
from threadkeep.base.model import AGENT_FILE
from threadkeep.base.settings import Settings
from threadkeep.tuples import NamedTuple


class Resumption(NamedTuple):
    """The agent's command line and its folder, once the session `restores` is put back, or else an obstacle.

    It has neither for an imported conversation, which no agent here ever had.
    """

    words: Sequence[str] = ()
    folder: str | None = None
    restores: str | None = None
    obstacle: str | None = None

    @property
    def command(self) -> str | None:
        """All of it, for a shell."""
        import shlex

        steps = [["threadkeep", "restore", self.restores]] if self.restores else []
        steps += [["cd", self.folder]] if self.folder else []
        return " && ".join(map(shlex.join, (*steps, self.words))) if self.words else None


def resumption(db: Connection, settings: Settings, entry: Entry) -> Resumption:
    """A deleted transcript is restored first. A sub-agent may be reached only through its parent."""
    session, spec = entry.session, CLIENTS[entry.session.client]
    if session.channel == AGENT_FILE:
        return Resumption(obstacle=f"It is one of {spec.title}'s own files, and no conversation.")
    if session.machine:
        return Resumption(obstacle=f"It ran on another machine, {session.machine}.")
    words, restores = spec.resume(session), None
    if spec.files and session.path and not session.on_disk:
        if not any(versions[-1].is_transcript for versions in sources.files_of(db, entry.row)):
            return Resumption(obstacle=f"{spec.title} no longer has it.")
        restores = str(entry.key)
        if words and session.path in words:  # Its file may go back to another place.
            obstacle = f"{spec.title} no longer has it; `threadkeep restore` puts it back."
            return Resumption(restores=restores, obstacle=obstacle)
    if spec.resumes_by_key and (holder := _key_holder(db, entry)) != entry.row:
        # Which one it is stays unsaid, since the caller may not be allowed to see it.
        fate = "its key now names another session" if holder else "no key names this one any more"
        return Resumption(obstacle=f"{spec.title} opens a session by its key, and {fate}.")
    if words:
        return Resumption(words, Projects.load(db, settings).folder_now(entry.place), restores)
    if session.relation == "subagent" and (parent := catalog.entry(db, entry.parent or 0)):
        above = resumption(db, settings, parent)
        return above._replace(
            obstacle=above.obstacle and "It is resumed through its parent, which cannot be."
        )
    return Resumption(obstacle=f"{spec.title} cannot open it by itself." if spec.files else None)


def _key_holder(db: Connection, entry: Entry) -> int | None:
    """The session that this one's key names now. A disused index may still list an earlier one."""
    key, updates = entry.session.key or "", {}
    for other in catalog.entries(db, "client = ? AND key = ?", entry.session.client, key):
        if (summary := catalog.load_summary(db, other.row)) and key in summary.keys:
            updates[other.row] = summary.keys[key]
    return max(updates, key=updates.__getitem__, default=None)
