"""Following the editor's database, which is often a gigabyte and changes whenever a window does.

A row that is written again gets a new rowid, and the index of keys has the rowids. So what changed is found
without reading any value. In case rows are updated in place, a chat is also read when its row in the
catalogue changes, and the ends of the last few chats are always compared.
"""

import os
from collections.abc import Iterator
from functools import cached_property

from threadkeep.agents.cursor import bubble_records
from threadkeep.agents.cursor.folders import Workspaces, listed_chats
from threadkeep.base.errors import REREAD, Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.database import AgentDatabase, checksum, open_database
from threadkeep.formats.items import SHAPE_ERRORS
from threadkeep.formats.sources import Bookmark, Contents, Owner, Rows
from threadkeep.formats.values import decoded, mapping, parse, string, timestamp
from threadkeep.fs.encoding import decode
from threadkeep.tuples import NamedTuple

_ACTIVE_CHATS = 3
_CHATS_PER_BOOKMARK = 20
_LAST_BUBBLES = 12


class _Mark(NamedTuple):
    """How far one chat was read. `row` and `entry` stand for its document and its row in the catalogue."""

    row: int = 0
    entry: int = 0
    last_row: int = 0  # Of the whole table at that time.
    bubbles: int = 0
    order: int = 0  # A checksum of their ids.
    ending: int = 0  # And one of the header and the last few.


def extract(path: str, cursor: dict[str, Json]) -> Iterator[Rows | Contents | Bookmark]:
    with open_database(path, ["cursorDiskKV", "composerHeaders", "ItemTable"]) as db:
        db.require("cursorDiskKV")
        editor = _Editor(db, os.path.dirname(os.path.dirname(path)))
        documents = editor.rowids("composerData")
        marks = cursor["chats"] = {
            chat: mark for chat, mark in cursor.get("chats", {}).items() if chat in documents
        }
        active, broken = list[str](), list[str]()
        suspects = {*cursor.get("active", ()), *editor.written_since(cursor.get("last_row"))}
        for chat in sorted(documents, key=documents.__getitem__, reverse=True):
            mark, now = _Mark(*marks.get(chat, ())), _Mark(documents[chat], checksum(editor.entry(chat)))
            if mark[:2] == now[:2] and chat not in suspects:
                continue
            try:
                found, now = editor.read(chat, mark, now)
            except (Unreadable, *SHAPE_ERRORS):
                broken.append(chat)
                marks.pop(chat, None)
                continue
            yield from found
            marks[chat] = now
            active += [chat] if found else []
            if found and len(active) % _CHATS_PER_BOOKMARK == 0:
                yield Bookmark()
        cursor["active"] = list(dict.fromkeys((*active, *cursor.get("active", ()))))[:_ACTIVE_CHATS]
        cursor["last_row"] = editor.last_row
        yield Contents(documents.keys())
    if broken:
        others = f" and {len(broken) - 1} more" if broken[1:] else ""
        raise Unreadable(f"has a damaged chat, {broken[0]}{others}", REREAD)


class _Editor:
    def __init__(self, db: AgentDatabase, user_folder: str) -> None:
        self._db = db
        self._workspaces = Workspaces(f"{user_folder}/workspaceStorage")
        (self.last_row,) = next(db.tuples("SELECT coalesce(max(rowid), 0) FROM cursorDiskKV"))
        has_catalogue = "composerHeaders" in db.tables
        self._catalogue = dict(
            db.tuples("SELECT composerId, CAST(value AS TEXT) FROM composerHeaders") if has_catalogue else ()
        )

    def rowids(self, prefix: str) -> dict[str, int]:
        """Those of the keys under a prefix, by what follows it. Only the index is read."""
        query = "SELECT key, rowid FROM cursorDiskKV WHERE key > ? AND key < ?"
        return {
            key[len(prefix) + 1 :]: row for key, row in self._db.tuples(query, f"{prefix}:", f"{prefix};")
        }

    def written_since(self, row: int | None) -> set[str]:
        """The chats that have a later bubble."""
        keys = self._db.tuples("SELECT key FROM cursorDiskKV WHERE rowid > ?", row or self.last_row)
        return {key[9:].rpartition(":")[0] for (key,) in keys if str(key).startswith("bubbleId:")}

    def entry(self, chat: str) -> str | None:
        return self._catalogue.get(chat)

    def read(self, chat: str, mark: _Mark, now: _Mark) -> tuple[list[Rows], _Mark]:
        """What a chat may have gained since `mark`, and the mark for next time."""
        document = parse(self._value(f"composerData:{chat}") or b"{}")
        inline = _inline_bubbles(document)
        order = [header["bubbleId"] for header in document.get("fullConversationHeadersOnly") or ()] or [
            *inline
        ]
        rows = self.rowids(f"bubbleId:{chat}")
        if not (order or rows):
            return [], now  # A tab in which nothing was sent.
        known = mark.bubbles if not inline and checksum(order[: mark.bubbles]) == mark.order else 0
        start = max(known - _LAST_BUBBLES, 0)
        rewritten = [name for name in order[:start] if rows.get(name, 0) > mark.last_row]
        listed = [self._bubble(chat, name, inline) for name in (*rewritten, *order[start:])]
        unlisted = [] if known else [self._bubble(chat, name, {}) for name in sorted(rows.keys() - {*order})]
        described = document | mapping(decoded(self.entry(chat)))
        header = bubble_records.header(described)
        ending = checksum(
            (header, summary := bubble_records.latest_summary(document), listed[-_LAST_BUBBLES:])
        )
        now = now._replace(last_row=self.last_row, bubbles=len(order), order=checksum(order), ending=ending)
        if now[3:] == mark[3:] and known and not rewritten:
            return [], now
        records = bubble_records.in_order(listed, unlisted, timestamp(described.get("createdAt")))
        owner = self._owner(chat, described)
        return [Rows(owner, "chat", [header]), Rows(owner, "bubble", [*records, *summary])], now

    def _owner(self, chat: str, described: dict[str, Json]) -> Owner:
        workspace = described.get("workspaceIdentifier") or self._listed.get(chat, {}).get(
            "workspaceIdentifier"
        )
        parent = string(mapping(described.get("subagentInfo")).get("parentComposerId"))
        observed = {"relation": "subagent", "parents": [parent]} if parent else {}
        return Owner(chat, self._workspaces.folder_of(chat, workspace), observed)

    @cached_property
    def _listed(self) -> dict[str, Json]:
        """The catalogue, as the first releases of version 3 kept it."""
        return listed_chats(self._db, "composer.composerHeaders")

    def _bubble(self, chat: str, name: str, inline: dict[str, Json]) -> Json:
        """None if its row is missing. One that is garbled stays as bytes, and so becomes a gap of its own."""
        if not (value := self._value(f"bubbleId:{chat}:{name}")) and name not in inline:
            return None
        try:
            return bubble_records.trimmed(name, parse(value) if value else inline[name], self._file)
        except SHAPE_ERRORS:
            return value

    def _file(self, key: Json) -> str | None:
        """A file's content before or after an edit."""
        value = self._value(key) if str(key).startswith("composer.content.") else None
        return None if value is None else decode(value)

    def _value(self, key: str) -> bytes | None:
        query = "SELECT CAST(value AS BLOB) FROM cursorDiskKV WHERE key = ?"
        return next((value for (value,) in self._db.tuples(query, key)), None)


def _inline_bubbles(document: Json) -> dict[str, Json]:
    """Early versions keep them in the chat's document."""
    listed = enumerate(document.get("conversation") or ())
    return {bubble.get("bubbleId", str(n)): bubble for n, bubble in listed} | mapping(
        document.get("conversationMap")
    )
