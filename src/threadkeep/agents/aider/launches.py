"""Dividing a history into sessions, one for each launch, and each of those into records."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from threadkeep.agents.aider.edits import changes_to
from threadkeep.agents.aider.passages import Passage, passages_of
from threadkeep.base.model import Json
from threadkeep.formats.copies import text_key
from threadkeep.formats.sources import Contents, Owner, Rows
from threadkeep.formats.values import read_bytes
from threadkeep.fs.encoding import decode

_FILE_LIMIT = 256 << 20
_HEADING = r"(?:\A|(?<=\n)) *\n# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) *(?=\n|\Z)"
_BANNER = r"Aider v\d"
_SETTINGS = r"Command Line Args:|\nOption settings:|\s--[\w-]*(?:api-key|set-env)[ =]"
_APPLIED = "Applied edit to "
_OWN_RECORDS = {"usage": r"Tokens: \S+ sent", "commit": r"Commit [0-9a-f]{7,40} ", "command": r"Running \S"}


def extract(cwd: str | None, path: str, cursor: dict[str, Json]) -> Iterator[Rows | Contents]:
    """`cursor` has the id of each launch that was read, by a digest of its text."""
    text = decode(read_bytes(path, _FILE_LIMIT)).replace("\r\n", "\n")
    pieces, read = re.split(_HEADING, f"\n{text}"), {}
    seen: Counter[str] = Counter()
    for started, body in zip(["", *pieces[1::2]], pieces[::2], strict=True):
        seen[started] += 1
        launch = f"{started} {seen[started]}"
        if (mark := text_key(launch + body)) in cursor:
            read[mark] = cursor[mark]
            continue
        records = _records(_without_settings(passages_of(body)), _time_of(started))
        opening = next((record["text"] for record in records if record["type"] in ("prompt", "reply")), None)
        read[mark] = None if opening is None else _session_id(launch, path, opening)
        if session := read[mark]:
            yield Rows(Owner(session, cwd), "passage", records)
    cursor.clear()
    cursor.update(read)
    yield Contents(set(filter(None, read.values())))


def _session_id(launch: str, path: str, opening: str) -> str:
    """It takes only the name of the folder, so a project that is moved or copied keeps its sessions."""
    digest = text_key(f"{launch} {os.path.basename(os.path.dirname(path))} {opening}")
    return "-".join(filter(None, (digest[:8], re.sub(r"\D", "", launch.rpartition(" ")[0]))))


def _time_of(started: str) -> int | None:
    """It is local time, with no zone."""
    try:
        return int(datetime.fromisoformat(started).timestamp() * 1000)
    except (ValueError, OverflowError):
        return None


def _without_settings(passages: Iterator[Passage]) -> Iterator[Passage]:
    """Leave out all that may hold a key: the command line, which precedes the banner, and the settings."""
    is_withheld = True
    for passage in passages:
        if passage.kind == "prompt":
            is_withheld = passage.text.startswith("/set")  # Any start of a command's name will do.
        elif (is_withheld or passage.kind == "output") and re.search(_SETTINGS, passage.text):
            continue
        elif passage.kind == "reply" or re.match(_BANNER, passage.text):
            is_withheld = False  # A reply this early is that of another Aider, running in the same project.
        elif is_withheld:
            continue
        yield passage


def _records(passages: Iterator[Passage], time: int | None) -> list[dict[str, Json]]:
    """Aider prints a line at a time. Lines that tell of nothing in particular are joined."""
    records: list[dict[str, Json]] = []
    reply = ""
    for kind, line, text in passages:
        record: dict[str, Json] = {"type": kind, "line": line, "timestamp": time, "text": text}
        if kind == "reply":
            reply = text
        elif kind == "output" and text.startswith(_APPLIED):
            path = text.removeprefix(_APPLIED)
            record |= {"type": "edit", "path": path, "changes": changes_to(path, reply)}
        elif kind == "output":
            record["type"] = next(
                (name for name, start in _OWN_RECORDS.items() if re.match(start, text)), kind
            )
        if records and records[-1]["type"] == record["type"] == "output":
            records[-1]["text"] += f"\n{text}"
        else:
            records.append(record)
    return records
