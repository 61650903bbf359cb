"""Going on with a session: finding it as a person types, and getting an agent ready to take it up."""

import os
import re
import shutil
from contextlib import suppress

from threadkeep.access.projects import Projects
from threadkeep.agents import AGENTS, CLIENTS
from threadkeep.api import maintenance
from threadkeep.api.resumption import Resumption, resumption
from threadkeep.api.view import View
from threadkeep.base.errors import BadRequest, NotFound
from threadkeep.base.model import Hit, Session
from threadkeep.continuity.handoff.brief import DEFAULT_TOKENS
from threadkeep.search.filters import Filters
from threadkeep.search.request import Query
from threadkeep.tuples import NamedTuple

_HITS = 100
_ELSEWHERE = "`threadkeep resume --in CLIENT` starts an agent with its brief"


class Resumable(NamedTuple):
    """A session on offer, and the message for which it is."""

    session: Session
    hit: Hit | None = None


class SessionFinder:
    """This machine's sessions that a person spoke in."""

    def __init__(self, view: View, filters: Filters) -> None:
        self._local, self._filters = view.local, filters
        listed = view.local.sessions(Query(filters=filters))
        self._sessions = {(one.client, one.id): one for one in listed if one.messages and not one.depth}

    def find(self, typed: str) -> list[Resumable]:
        """Those whose title, project or agent has all the words, the latest first, then the best matches."""
        words = typed.casefold().split()
        found = {
            key: None for key, one in self._sessions.items() if all(word in _label(one) for word in words)
        }
        hits: dict[tuple[str, str], Hit] = {}
        if words:
            is_unfinished = re.search(r"\w\w$", typed)
            for hit in self._local.search(Query(f"{typed}{'*' * bool(is_unfinished)}", self._filters, _HITS)):
                hits.setdefault((hit.client, hit.root or hit.session), hit)
        return [
            Resumable(self._sessions[key], hits.get(key)) for key in found | hits if key in self._sessions
        ]


def startable_agents(view: View) -> list[str]:
    """Those that are installed, and can be started with a brief."""
    path = view.settings.env.get("PATH", "")
    return [name for name, spec in AGENTS.items() if spec.start and shutil.which(spec.start[0], path=path)]


def in_own_agent(view: View, name: str, may_restore: bool) -> Resumption:
    """How to reopen a session. If its agent deleted it, it is restored first, or else that is a step."""
    found = _resumption(view, name)
    if found.restores and may_restore:
        if found.words:
            require_ready(view, found)
        maintenance.restore(view.store, found.restores, None, False)
        view.store.catch_up()
        found = _resumption(view, name)
    if not found.words:
        raise NotFound((found.obstacle or "No agent here ever had it.").rstrip("."), _ELSEWHERE)
    return found


def in_other_agent(view: View, name: str, client: str) -> Resumption:
    """How to start an agent with a session's brief, in its folder if this machine has that."""
    if client not in AGENTS or not (start := AGENTS[client].start):
        able = ", ".join(name for name, spec in AGENTS.items() if spec.start)
        cause = f"{CLIENTS[client].title} takes no prompt at its start" if client in CLIENTS else None
        raise BadRequest(
            cause or f"There is no agent {client!r}", f"Paste `threadkeep handoff`, or use: {able}"
        )
    brief, folder = view.brief(name, DEFAULT_TOKENS), None
    with suppress(NotFound):  # A teammate's session has no folder here.
        place = view.local.resolve(name).place
        with view.store.archive.reading() as db:
            folder = Projects.load(db, view.settings).folder_now(place)
    return Resumption([*start, brief.replace("\0", "")], folder if os.path.isdir(folder or "") else None)


def require_ready(view: View, found: Resumption) -> str:
    """The agent's program, if that and the session's folder are there."""
    if found.folder and not os.path.isdir(found.folder):
        raise NotFound(f"The session's folder {found.folder} is gone", f"Make it again. Or {_ELSEWHERE}")
    if not (program := shutil.which(found.words[0], path=view.settings.env.get("PATH", ""))):
        raise NotFound(f"`{found.words[0]}` is not on the PATH", f"Install it. Or {_ELSEWHERE}")
    return os.path.abspath(program)


def _resumption(view: View, name: str) -> Resumption:
    entry = view.local.resolve(name)
    with view.store.archive.reading() as db:
        return resumption(db, view.settings, entry)


def _label(session: Session) -> str:
    project = os.path.basename(session.project or "")
    return f"{session.title or ''} {project} {session.client}".casefold()
