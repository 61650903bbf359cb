"""An invented coding history with model-labelled questions, and how well a memory answers them."""

import json
import re
import uuid
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from coding_history.routine import routine_sessions
from threadkeep import Memory
from threadkeep.search.engine import GUESSES

Turn = tuple[str, datetime]  # A session's id and a time name one message.

_ROUTINE_SESSIONS = 150


class Question(NamedTuple):
    kind: str
    text: str
    evidence: frozenset[Turn]


class Recall(NamedTuple):
    """In percent: of the evidence in the first 3 and 10 hits, and of its sessions in the first 5."""

    turns_at_3: float
    turns_at_10: float
    sessions_at_5: float


def write_home(home: Path) -> list[Question]:
    """Write the sessions as Claude Code would have."""
    labelled: dict[str, Turn] = {}
    for number, (project, day, lines) in enumerate((*_story(), *routine_sessions(_ROUTINE_SESSIONS))):
        session, records = str(uuid.UUID(int=number + 1)), []
        for position, (speaker, text) in enumerate(lines):
            time = datetime.fromisoformat(f"{day}T10:00Z") + timedelta(minutes=position, seconds=number)
            speaker, _, label = speaker.rstrip("]").partition("[")
            labelled[label] = session, time
            envelope = {"sessionId": session, "cwd": f"/work/{project}", "timestamp": time.isoformat()}
            records.append(_record(speaker, text, position) | envelope | {"uuid": f"{number}-{position}"})
        path = home / f".claude/projects/-work-{project}/{session}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return [
        Question(kind, text, frozenset(labelled[label] for label in labels.split()))
        for kind, labels, text in (line.split(" | ") for line in _lines("questions.txt"))
    ]


def recall(memory: Memory, question: Question) -> Recall:
    hits = memory.search(question.text, limit=50)
    if fallbacks := [warning for warning in hits.warnings if warning not in GUESSES]:
        raise RuntimeError(fallbacks[0])  # Keywords must not pass for another mode.
    turns, wanted = [(hit.session, hit.time) for hit in hits], question.evidence
    sessions = list(dict.fromkeys(hit.session for hit in hits))[:5]
    at_3, at_10 = (100 * fmean(turn in turns[:depth] for turn in wanted) for depth in (3, 10))
    return Recall(at_3, at_10, 100 * fmean(session in sessions for session, _ in wanted))


def mean(recalls: list[Recall]) -> Recall:
    return Recall(*map(fmean, zip(*recalls, strict=True)))


def _lines(name: str) -> list[str]:
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def _story() -> Iterator[tuple[str, str, list[tuple[str, str]]]]:
    for session in re.split(r"^== ", "\n".join(_lines("sessions.txt")), flags=re.M)[1:]:
        heading, *lines = session.splitlines()
        project, day = heading.split()
        said = (line.split(" ", 1) for line in lines)
        yield project, day, [(speaker, text.replace("\\n", "\n")) for speaker, text in said]


def _record(speaker: str, text: str, position: int) -> dict[str, Any]:
    role, block = {
        "$": (
            "assistant",
            {"type": "tool_use", "id": f"t{position}", "name": "Bash", "input": {"command": text}},
        ),
        ">": ("user", {"type": "tool_result", "tool_use_id": f"t{position - 1}", "content": text}),
    }.get(speaker, (speaker, {"type": "text", "text": text}))
    return {"type": role, "message": {"role": role, "content": [block]}}
