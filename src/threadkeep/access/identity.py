"""Who an agent is. Only its host says so, through the environment or a request's metadata."""

import os
from collections.abc import Callable, Mapping

from threadkeep.agents import AGENTS, CLIENTS, agents_in_sight
from threadkeep.base.model import Json
from threadkeep.formats.spec import Host
from threadkeep.tuples import NamedTuple


class Conversation(NamedTuple):
    """A gateway's chat with one person or group."""

    client: str
    channel: str | None
    peer: str


class Identity(NamedTuple):
    """An agent, as its host describes it. `session` is any name of its own session.

    A session that `is_pinned` came from the operator or from our plugin, and must be known.
    """

    folder: str
    session: str | None = None
    conversation: Conversation | None = None
    is_gateway: bool = False
    is_pinned: bool = False
    present_session: Callable[[], str | None] | None = None  # Its id now, if the host may have moved on.
    # Who it is instead, if the client's name starts so. An agent that is started from another's shell
    # has the variables of both, and some run the servers that were set up for another.
    by_client_name: Mapping[str, "Identity"] = {}
    is_owner: bool = False  # The owner, looking at what agents in a folder see.

    @property
    def is_client_named(self) -> bool:
        """Whether `session` is a `client:id`."""
        return (self.session or "").partition(":")[0] in CLIENTS

    @classmethod
    def at_launch(
        cls, env: Mapping[str, str], folder: str | None, session: str | None, is_gateway: bool
    ) -> "Identity":
        from threadkeep.formats.scan import Scan

        hosts = _hosts(env)
        by_client_name = {
            host.client_name: cls(os.path.abspath(folder or "."), f"{client}:{hosted}", None, is_gateway)
            for client, host in hosts.items()
            if host.client_name and (hosted := env.get(host.session_variable or ""))
        }
        named = (env.get(host.folder_variable or "") for host in hosts.values())
        folder = os.path.abspath(folder or _first_folder(next(filter(None, named), ".")))
        launched = cls(folder, is_gateway=is_gateway, by_client_name=by_client_name)
        for client, host in hosts.items():
            if not host.client_name and (hosted := env.get(host.session_variable or "")):
                follow, scan = host.follow_session, Scan(client, env.get("HOME", ""), env)
                present = follow(scan, hosted) if follow else None
                return launched._replace(session=f"{client}:{hosted}", present_session=present)
        session = env.get("THREADKEEP_SESSION") or session
        return launched._replace(session=session, is_pinned=bool(session))

    def greeted_by(self, client_name: str) -> "Identity":
        """The caller, given the name with which it greeted our MCP server."""
        known = (identity for start, identity in self.by_client_name.items() if client_name.startswith(start))
        return next(known, self)

    def with_request(self, meta: Mapping[str, Json]) -> "Identity":
        """The caller of one request. Some agents name their session in it, and our plugins say more."""
        if isinstance(told := meta.get("threadkeep/caller"), dict):
            client, channel, peer, session, folder = (
                str(told[name]) if told.get(name) else None
                for name in ("client", "channel", "peer", "session", "cwd")
            )
            conversation = Conversation(client, channel, peer) if client and peer else None
            named = session and client and f"{client}:{session}"
            return Identity(folder or self.folder, named or session, conversation, self.is_gateway)
        for name, spec in AGENTS.items() if meta else ():
            if isinstance(hosted := meta.get(spec.host.session_field or ""), str):
                return self._replace(session=f"{name}:{hosted}", is_pinned=False)
        if self.session and self.present_session and (present := self.present_session()):
            return self._replace(session=f"{self.session.partition(':')[0]}:{present}")
        return self


def is_run_by_agent(env: Mapping[str, str]) -> bool:
    """Whether an agent started this command, and will store its output in a transcript."""
    return any((host.marker_variable or "") in env for host in _hosts(env).values())


def _first_folder(named: str) -> str:
    """An editor's window may have several, with commas between them."""
    return named if os.path.isdir(named) else named.partition(",")[0]


def _hosts(env: Mapping[str, str]) -> dict[str, Host]:
    return {name: AGENTS[name].host for name in agents_in_sight(None, env)}
