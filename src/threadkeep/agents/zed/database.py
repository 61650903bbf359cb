"""Taking records out of Zed's threads, each of which is written whole whenever it changes."""

from collections.abc import Iterator
from itertools import zip_longest

import zstandard

from threadkeep.base.errors import REREAD, Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.database import checksum, open_database
from threadkeep.formats.items import SHAPE_ERRORS
from threadkeep.formats.sources import Contents, Owner, Rows
from threadkeep.formats.values import count, mapping, parse, string

_LIMIT = 256 << 20
_TOKENS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def extract(path: str, cursor: dict[str, Json]) -> Iterator[Rows | Contents]:
    broken = []
    with open_database(path, ["threads"]) as db:
        db.require("threads")
        # These columns come before the document, so listing them does not read it.
        listed = list(db.tuples("SELECT id, updated_at, summary, length(data) FROM threads ORDER BY 2 DESC"))
        for name, *state in listed:
            seen, known = cursor.get(name, (None, []))
            if seen == checksum(state):
                continue
            try:
                found, known = _read(next(db.rows("SELECT * FROM threads WHERE id = ?", name)), known)
            except (Unreadable, zstandard.ZstdError, *SHAPE_ERRORS):
                broken.append(name)
                continue
            yield from found
            cursor[name] = [checksum(state), known]
        yield Contents({name for name, *_ in listed})
    if broken:
        others = f" and {len(broken) - 1} more" if broken[1:] else ""
        raise Unreadable(f"has a damaged thread, {broken[0]}{others}", REREAD)


def _read(row: dict[str, Json], known: list[int]) -> tuple[list[Rows], list[int]]:
    """The exchanges that differ from those whose checksums are `known`, and the checksums of all.

    No message has a time, so a record before them says when they were saved.
    """
    thread = parse(_unpacked(row))
    snapshot = mapping(thread.get("initial_project_snapshot"))
    worktrees = [mapping(worktree) for worktree in snapshot.get("worktree_snapshots") or ()]
    roots = [root for worktree in worktrees if (root := string(worktree.get("worktree_path")))]
    roots = list(dict.fromkeys((*roots, *row.get("folder_paths", "").splitlines())))
    exchanges = _exchanges(thread["messages"], roots)
    checksums = [checksum(exchange) for exchange in exchanges]
    compared = zip_longest(exchanges, checksums, known[: len(exchanges)])
    new = [record for exchange, now, before in compared if now != before for record in exchange]
    header = {
        "title": row.get("summary"),
        "created_at": snapshot.get("timestamp") or row.get("created_at"),
        "updated_at": row["updated_at"],
        "model": mapping(thread.get("model")).get("model"),
        # The rest of git's state is left out: a remote's address may hold a token.
        "branch": mapping(worktrees[0].get("git_state")).get("current_branch") if worktrees else None,
        "tokens": _tokens(thread),
    }
    parent = string(row.get("parent_id") or mapping(thread.get("subagent_context")).get("parent_thread_id"))
    observed: dict[str, Json] = {"relation": "subagent", "parents": [parent]} if parent else {}
    owner = Owner(
        row["id"], next(iter(roots), None), observed | ({"visited": roots[1:]} if roots[1:] else {})
    )
    said = [Rows(owner, "message", [{"saved_at": row["updated_at"]}, *new])] if new else []
    return [Rows(owner, "thread", [header]), *said] if exchanges else [], checksums


def _unpacked(row: dict[str, Json]) -> bytes | str:
    data: bytes | str = row["data"]
    if row["data_type"] != "zstd":
        return data
    pieces, size = [], 0
    for piece in zstandard.ZstdDecompressor().read_to_iter(row["data"]):  # Its frames state no size.
        pieces.append(piece)
        if (size := size + len(piece)) > _LIMIT:
            raise ValueError("it is too large")
    return b"".join(pieces)


def _exchanges(messages: list[Json], roots: list[str]) -> list[list[Json]]:
    """Records, by exchange. A message's `place` outlasts an upgrade of its thread, which its id does not."""
    exchanges: list[list[Json]] = []
    replies = 0
    for message in messages:
        fields = mapping(message)
        if message == "Resume" or fields.get("role") == "system":
            continue
        is_reply = "Agent" in fields or fields.get("role") == "assistant"
        # In the oldest form, results follow their calls in a message of the user's.
        if (
            not exchanges
            or "User" in fields
            or (fields.get("role") == "user" and not fields.get("tool_results"))
        ):
            exchanges.append([])
            replies = 0
        replies += is_reply
        record = {"place": f"{len(exchanges)}.{replies}", "message": message}
        exchanges[-1].append(record | {"roots": roots} if is_reply else record)
    return exchanges


def _tokens(thread: Json) -> list[int]:
    """Some releases keep no total, but only the last request of each prompt."""
    requests = thread.get("request_token_usage") or ()
    total = mapping(thread.get("cumulative_token_usage"))
    parts = [total] if any(total.values()) else requests.values() if isinstance(requests, dict) else requests
    return [sum(count(mapping(part).get(name)) for part in parts) for name in _TOKENS]
