"""A conversation of LoCoMo (github.com/snap-research/locomo) as a home, with its labelled questions."""

import json
import re
import uuid
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from coding_history import Question

_UNANSWERABLE = 5


def write_home(home: Path, sample: dict[str, Any]) -> list[Question]:
    conversation, labelled = sample["conversation"], {}
    (folder := home / ".claude/projects/-work-chat").mkdir(parents=True)
    for name in filter(re.compile(r"session_\d+").fullmatch, conversation):
        session, began = str(uuid.uuid4()), _date(conversation[f"{name}_date_time"])
        with open(folder / f"{session}.jsonl", "w") as transcript:
            for position, turn in enumerate(conversation[name]):
                time = began + timedelta(seconds=position)
                role = "user" if turn["speaker"] == conversation["speaker_a"] else "assistant"
                text = f"{turn['speaker']}: {turn['text']} {turn.get('blip_caption') or ''}".strip()
                record = {"type": role, "sessionId": session, "cwd": "/work/chat", "uuid": turn["dia_id"]}
                record |= {"timestamp": time.isoformat(), "message": {"role": role, "content": text}}
                print(json.dumps(record), file=transcript)
                labelled[_labels(turn["dia_id"])[0]] = session, time
    asked = (
        (one["question"], frozenset(filter(None, map(labelled.get, _labels(" ".join(one["evidence"]))))))
        for one in sample["qa"]
        if one["category"] != _UNANSWERABLE
    )
    return [Question("locomo", text, evidence) for text, evidence in asked if evidence]


def _labels(text: str) -> list[tuple[int, int]]:
    """`D3:7` is session 3's seventh turn, and `D3:7-D3:9` is three turns."""
    return [
        (int(session), turn)
        for session, first, last in re.findall(r"D:?(\d+):(\d+)(?:-D\d+:(\d+))?", text)
        for turn in range(int(first), int(last or first) + 1)
    ]


def _date(text: str) -> datetime:
    with suppress(ValueError):
        return datetime.strptime(text, "%d.%m.%Y, %H:%M:%S").replace(tzinfo=UTC)
    return datetime.strptime(text, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
