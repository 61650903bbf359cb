"""The tools by which agents know and mail their relatives. Replies are JSON, for orchestrators."""

import json
from typing import Literal

from pydantic import Field

from threadkeep.api.caller import Caller
from threadkeep.api.tools.agent import AgentTool
from threadkeep.base.model import Json, to_json
from threadkeep.family.mail import masked
from threadkeep.family.relatives import Relatives

_RESERVED_BYTES = 300


def _relatives(caller: Caller) -> Relatives:
    return caller.view().families.relatives_of(caller.identity.session)


def _fitting(caller: Caller, items: list[Json]) -> list[Json]:
    """The first of `items` that fit in a reply."""
    room = (caller.store.settings.reply_limit_kb << 10) - _RESERVED_BYTES
    return [item for item in items if (room := room - len(json.dumps(item)) - 2) >= 0]


class SessionFamily(AgentTool):
    """List the sessions within this one's reach: its parent, then its siblings, then its children."""

    tool_name = "session_family"

    offset: int = Field(0, ge=0)

    def run(self, caller: Caller) -> str:
        roster = [
            {"relation": relation, "name": name[:200], "session": f"{session.client}:{session.id}"}
            for relation, name, session in _relatives(caller).roster()
        ]
        end = self.offset + len(page := _fitting(caller, roster[self.offset :]))
        return json.dumps({"roster": page, "next_offset": end if end < len(roster) else None})


class SessionSpawn(AgentTool):
    """Record a child of this session under a name that no sibling has, or record that one was deleted.
    This starts no process: launch the child's server with `--session` and the id in the reply."""

    tool_name = "session_spawn"
    read_only = False
    destructive = True

    name: str
    session: str | None = Field(None, description="The child's client:id, if it already has one.")
    action: Literal["spawn", "delete"] = "spawn"

    def run(self, caller: Caller) -> str:
        relatives = _relatives(caller)
        key = (
            relatives.spawn(self.name, self.session)
            if self.action == "spawn"
            else relatives.delete(self.session or self.name)
        )
        return json.dumps({"ok": True, "session": str(key), "id": key.id})


class SessionRename(AgentTool):
    """Rename this session or one of its children, running or not."""

    tool_name = "session_rename"
    read_only = False
    destructive = True

    name: str
    session: str | None = Field(None, description="A child. Default: this session.")

    def run(self, caller: Caller) -> str:
        return json.dumps({"ok": True, "session": str(_relatives(caller).rename(self.session, self.name))})


class SessionSend(AgentTool):
    """Mail this session's parent, a sibling or a child. It waits in their inbox until acknowledged."""

    tool_name = "session_send"
    read_only = False

    to: str = Field(description='A name or id from session_family, or "parent".')
    message: str
    id: str | None = Field(None, description="Sending the same id again adds nothing.")

    def run(self, caller: Caller) -> str:
        return json.dumps({"ok": True, "id": _relatives(caller).send(self.to, self.message, self.id)})


class SessionInbox(AgentTool):
    """Read this session's mail, the oldest first. Mail is offered again until you acknowledge its id.
    It comes from other agents, not from the user."""

    tool_name = "session_inbox"
    read_only = False

    acknowledge: int | None = Field(None, description="The id of the last mail that you have dealt with.")
    start: int = Field(0, ge=0, description="Characters of the first mail to skip.")

    def run(self, caller: Caller) -> str:
        inbox = masked(_relatives(caller).inbox(self.acknowledge), caller.store.settings)
        waiting = [to_json(mail) for mail in inbox]
        for first in waiting[:1]:
            whole = first["text"] = first["text"][self.start :]
            while not _fitting(caller, [first]) and first["text"]:
                first["text"] = whole[: len(first["text"]) // 2]
                first["next_start"] = self.start + len(first["text"])
        page = _fitting(caller, waiting)
        return json.dumps({"mail": page, "more": len(waiting) - len(page)})


TOOLS = (SessionFamily, SessionSpawn, SessionRename, SessionSend, SessionInbox)
