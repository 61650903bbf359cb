"""Taking a chat apart into records that stay the same however often its document is written again."""

import os
from collections.abc import Iterator

from threadkeep.agents.copilot_vscode.changes import Chat
from threadkeep.agents.copilot_vscode.requests import StoredRequest
from threadkeep.agents.editors import folder_of_uri
from threadkeep.base.errors import ACKNOWLEDGE, Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.database import checksum
from threadkeep.formats.items import SHAPE_ERRORS
from threadkeep.formats.sources import Owner, Rows


def rows_of(path: str, workspace: str | None, cursor: dict[str, Json]) -> Iterator[Rows]:
    """The chat's, then each sub-agent's. Raises `Unreadable` at the end, if a part of it was damaged."""
    chat, session = Chat(path), os.path.basename(path).rpartition(".")[0]
    owner = Owner(session, folder_of_uri(chat.document.get("workingDirectory")) or workspace)
    histories: dict[str, tuple[Owner, list[Json]]] = {session: (owner, [])}
    requests, fault = chat.requests(), chat.fault
    for number, request in enumerate(requests, start=1):
        try:
            name = request.get("requestId") or f"{session} {number}"
            is_over = number < len(requests) or bool(request.get("result"))
            for child, place, record in StoredRequest(request, is_over).records():
                holder, records = histories.get(child or session, histories[session])
                records.append({"timestamp": request.get("timestamp"), "anchor": f"{name} {place}", **record})
                if started := record.get("subagent"):
                    observed = {"relation": "subagent", "parents": [holder.session]}
                    histories.setdefault(started, (Owner(started, owner.cwd, observed), []))
        except SHAPE_ERRORS:
            fault = fault or f"request {number} has an unexpected shape"
    yield from (Rows(holder, "transcript", records) for holder, records in histories.values() if records)
    header = {name: chat.document.get(name) for name in ("creationDate", "customTitle")}
    if requests and cursor.get("header") != (digest := checksum(header)):
        # With a time, so that a return to an earlier title is a new record.
        yield Rows(owner, "header", [header | {"seen_at": os.lstat(path).st_mtime_ns // 1_000_000}])
        cursor["header"] = digest
    if fault:
        raise Unreadable(fault, f"The rest of the chat is kept. {ACKNOWLEDGE}")
