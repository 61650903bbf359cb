"""The input of Kimi Code's hooks. Only that of a prompt can speak, so it also serves as the start."""

import os
from collections.abc import Iterator
from contextlib import suppress

from threadkeep.agents.kimi_code.discovery import WIRE, own_folder
from threadkeep.agents.kimi_code.speech import words_of
from threadkeep.base.model import Json
from threadkeep.formats.scan import Scan
from threadkeep.formats.values import objects
from threadkeep.fs.private import open_regular

_COMPACTION = "context.apply_compaction"


def event(fields: dict[str, Json]) -> dict[str, Json]:
    """No input names the log, and a prompt is a list of parts."""
    transcript = _wire_of(str(fields.get("session_id")))
    prompt = fields.get("prompt")
    return fields | {
        "transcript_path": transcript,
        "prompt": words_of(prompt) if isinstance(prompt, str | list) else None,
        "source": "resume" if transcript and _has_prompt(transcript) else "startup",
    }


def last_summary(lines: Iterator[bytes]) -> str | None:
    records = objects(line for line in lines if _COMPACTION.encode() in line)
    times = [str(record.get("time")) for record in records if record.get("type") == _COMPACTION]
    return times[-1] if times else None


def _wire_of(session: str) -> str | None:
    scan = Scan("kimi-code", os.environ.get("HOME", ""), os.environ)
    projects = scan.entries(f"{own_folder(scan)}/sessions")
    return next(
        filter(os.path.isfile, (f"{one.path}/{session}/agents/main/{WIRE}" for one in projects)), None
    )


def _has_prompt(transcript: str) -> bool:
    with suppress(OSError), open_regular(transcript) as file:
        return any(b'"type":"turn.prompt"' in line for line in file)
    return False
