"""Whose a transcript is, and the records of its older form, which is plain text."""

import os
import re
from collections.abc import Iterator
from itertools import islice

from threadkeep.agents.cursor.folders import project_folder
from threadkeep.base.errors import UNKNOWN_FORMAT, Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.sources import Owner, Rows
from threadkeep.formats.values import decoded, read_bytes
from threadkeep.fs.encoding import decode

_LIMIT = 256 << 20
_HEAD_RECORDS = 20
_SPEAKER = r"(?:\A|\n\n)(user|assistant):\n"
_ENDING = r"\n\nTurn ended: (?:success|aborted|error)\b.*\Z"
_STEP = r"(?m)^\[(Thinking|Tool call|Tool result)\] ?"


def identify(path: str, records: Iterator[Json]) -> Owner:
    """A transcript says neither its id nor its folder."""
    project, _, within = path.rpartition("/agent-transcripts/")
    *above, name = within.split("/")
    is_subagent = len(above) > 1 and above[-1] == "subagents"
    observed = {"relation": "subagent", "parents": [above[-2]]} if is_subagent else {}
    cwd = project_folder(project, islice(records, _HEAD_RECORDS))
    return Owner(os.path.splitext(name)[0], cwd, observed)


def extract_text(path: str) -> Iterator[Rows]:
    text = decode(read_bytes(path, _LIMIT)).replace("\r\n", "\n").strip()
    opening, *pieces = re.split(_SPEAKER, re.sub(_ENDING, "", text))
    if opening and not pieces:
        raise Unreadable("is no transcript of a known form", UNKNOWN_FORMAT)
    records = [
        {"role": role, "message": {"content": said if role == "user" else list(_blocks(said))}, "position": n}
        for n, (role, said) in enumerate(zip(pieces[::2], pieces[1::2], strict=True))
    ]
    if records:
        yield Rows(identify(path, iter(records)), "transcript", records)


def _blocks(reply: str) -> Iterator[Json]:
    """Nothing marks where thinking ends and an answer begins, so both count as the answer."""
    opening, *steps = re.split(_STEP, reply)
    yield {"type": "text", "text": opening.strip()}
    for step, text in zip(steps[::2], steps[1::2], strict=True):
        name, _, rest = text.strip().partition("\n")
        if step == "Tool call":
            _, *named = re.split(r"(?m)^  (\w+): ", rest)
            values = (decoded(value.removesuffix("\n")) for value in named[1::2])
            yield {
                "type": "tool_use",
                "name": name,
                "input": dict(zip(named[::2], values, strict=True)) or rest,
            }
        elif said := (text if step == "Thinking" else rest).strip():
            yield {"type": "text", "text": said}
