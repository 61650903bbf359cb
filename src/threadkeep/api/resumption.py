"""The command that goes on with a session in its own agent, or the reason that there is none."""

from threadkeep.access.projects import Projects
from threadkeep.agents import CLIENTS
from threadkeep.archive import catalog, sources
from threadkeep.archive.catalog import Entry
from threadkeep.archive.database import Connection
from threadkeep.base.model import AGENT_FILE
from threadkeep.base.settings import Settings
from threadkeep.tuples import NamedTuple


class Resumption(NamedTuple):
    """It has neither for an imported conversation, which no agent here ever had."""

    command: str | None = None
    obstacle: str | None = None


def resumption(db: Connection, settings: Settings, entry: Entry) -> Resumption:
    """A deleted transcript is restored first. A sub-agent may be reached only through its parent."""
    import shlex

    session, spec = entry.session, CLIENTS[entry.session.client]
    if session.channel == AGENT_FILE:
        return Resumption(obstacle=f"It is one of {spec.title}'s own files, and no conversation.")
    if session.machine:
        return Resumption(obstacle=f"It ran on another machine, {session.machine}.")
    command, steps = spec.resume(session), []
    if spec.files and session.path and not session.on_disk:
        if not any(versions[-1].is_transcript for versions in sources.files_of(db, entry.row)):
            return Resumption(obstacle=f"{spec.title} no longer has it.")
        if command and session.path in command:  # Its file may go back to another place.
            return Resumption(obstacle=f"{spec.title} no longer has it; `threadkeep restore` puts it back.")
        steps.append(["threadkeep", "restore", str(entry.key)])
    if spec.resumes_by_key and (holder := _key_holder(db, entry)) != entry.row:
        # Which one it is stays unsaid, since the caller may not be allowed to see it.
        fate = "its key now names another session" if holder else "no key names this one any more"
        return Resumption(obstacle=f"{spec.title} opens a session by its key, and {fate}.")
    if command:
        folder = Projects.load(db, settings).folder_now(entry.place)
        steps += [["cd", folder], command] if folder else [command]
        return Resumption(" && ".join(map(shlex.join, steps)))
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
