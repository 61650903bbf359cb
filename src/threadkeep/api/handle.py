"""A session of an agent that its author wrote."""

import json
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from threadkeep.agents import OWN_CLIENT
from threadkeep.api.store import Store
from threadkeep.api.view import View
from threadkeep.archive import appended
from threadkeep.archive.tombstones import table
from threadkeep.base.arguments import Named, require, session_name
from threadkeep.base.errors import BadRequest
from threadkeep.base.model import Json, Mail, Relative, SessionKey, now_milliseconds
from threadkeep.continuity.checkpoints.store import forgotten
from threadkeep.derive.filtering import TombstoneFilter
from threadkeep.formats.chat import SPEAKERS

if TYPE_CHECKING:
    from threadkeep.family.relatives import Relatives


class SessionHandle:
    """A session to act as: what it sends comes from that session. Every write is durable on return."""

    def __init__(self, key: SessionKey, store: Store) -> None:
        self._key, self._store = key, store
        self.id = key.id
        self.client = key.client

    def __repr__(self) -> str:
        return f"<SessionHandle {self._key}>"

    def append(self, /, role: str, content: Json = None, *, id: str | None = None, **fields: Json) -> None:
        """Add a message, with any other `fields`, such as `tool_calls` or `metadata`.

        Appending the same `id` again adds nothing, so a call may be repeated after a crash.
        """
        if self.client != OWN_CLIENT:
            raise BadRequest(
                f"{self._key} is written by its own agent", "Append to a session that you created"
            )
        if not isinstance(role, str) or role not in SPEAKERS:
            raise BadRequest(f"There is no role {role!r}", "Use user, assistant, tool, system or summary")
        message = {"role": role, "content": content, **({} if id is None else {"id": id}), **fields}
        number = os.urandom(8).hex() if id is None else str(id)
        try:
            line = json.dumps({"number": number, "time": now_milliseconds(), "message": message})
        except (TypeError, ValueError, RecursionError) as error:
            raise BadRequest(
                f"The message is not JSON ({error})", "Use dicts, lists, strings and numbers"
            ) from error
        with self._store.archive.writing() as db:
            if self._key in (tombstones := table.load(db)).sessions:
                raise forgotten(self._key)
            clean_up = TombstoneFilter(tombstones, self._key, appended.KIND, "lines", 0)
            appended.append(db, self._key, number, clean_up(f"{line}\n".encode()))
        self._store.syncer.wrote()

    def messages(self) -> list[Json]:
        """Exactly what was appended, in order."""
        with self._store.archive.reading() as db:
            return [record["message"] for record in appended.records(db, self._key)]

    def spawn(self, name: str, *, exist_ok: bool = False) -> "SessionHandle":
        """Start a child. With `exist_ok`, one that has the name is opened instead."""
        require(str, name=name)
        child = self._relatives().spawn(name, exist_ok=exist_ok)
        self._store.syncer.wrote()
        return SessionHandle(child, self._store)

    def rename(self, name: str) -> None:
        require(str, name=name)
        self._relatives().rename(None, name)
        self._store.syncer.wrote()

    def delete(self) -> None:
        """End this session's reach and free its name. Its history stays."""
        self._relatives().delete(str(self._key))
        self._store.syncer.wrote()

    def roster(self) -> list[Relative]:
        """Those in reach: the parent, then siblings, then children."""
        return self._relatives().roster()

    def send(self, to: Named, text: str, *, id: str | None = None) -> int:
        """Mail a relative, named or given as "parent". Sending the same `id` again adds nothing."""
        require(str, text=text)
        return self._relatives().send(session_name(to), text, None if id is None else str(id))

    def inbox(self, acknowledge: int | None = None) -> list[Mail]:
        """Mail that is not yet acknowledged, in order, after acknowledging all up to that id."""
        require(int | None, acknowledge=acknowledge)
        return self._relatives().inbox(acknowledge)

    def save_checkpoint(self, messages: Iterable[Json]) -> str:
        """Save messages as this session's checkpoint, and return the path of its file."""
        require(Iterable, messages=messages)
        saved = self._store.checkpoints.save(self.id, list(messages), client=self.client)
        self._store.syncer.wrote()
        return saved.path

    def load_checkpoint(self) -> list[Json] | None:
        """Exactly the messages of the latest checkpoint, or None if there is none."""
        return self._store.checkpoints.latest_messages(self.id)

    def _relatives(self) -> "Relatives":
        return View(self._store).families.relatives(self._key)
