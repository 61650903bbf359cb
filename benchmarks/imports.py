"""Peak memory of `threadkeep import` on large exports.

python benchmarks/imports.py WORK [--megabytes 300] [--only chatgpt.zip ...]
"""

import argparse
import json
import random
import zipfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from harness import THREADKEEP, Table, fresh, run

TARGET_MB = 500
TURNS = 30
# One character beyond Latin-1 makes Python hold a whole text at four bytes a character.
WORDS = [f"w{number:x}" for number in range(30_000)] + ["café", "🙂"] * 20


def texts(seed: int) -> list[tuple[str, str]]:
    chance = random.Random(seed)
    return [
        (("user", "assistant")[turn % 2], " ".join(chance.choices(WORDS, k=chance.randrange(20, 400))))
        for turn in range(TURNS)
    ]


def chatgpt(number: int) -> list[Any]:
    nodes = {
        f"{number}-{turn}": {
            "parent": f"{number}-{turn - 1}",
            "children": [f"{number}-{turn + 1}"],
            "message": {
                "id": f"{number}-{turn}",
                "author": {"role": role, "name": None, "metadata": {}},
                "create_time": 1.7e9 + number * TURNS + turn,
                "content": {"content_type": "text", "parts": [text]},
            },
        }
        for turn, (role, text) in enumerate(texts(number))
    }
    return [{"title": f"chat {number}", "mapping": nodes, "id": f"c{number}"}]


def claude(number: int) -> list[Any]:
    messages = [
        {"uuid": f"{number}-{turn}", "sender": role, "text": text, "created_at": "2026-01-05T10:00:00Z"}
        for turn, (role, text) in enumerate(texts(number))
    ]
    return [{"uuid": f"c{number}", "name": f"chat {number}", "chat_messages": messages}]


def messages(number: int) -> list[Any]:
    return [{"role": role, "content": text} for role, text in texts(number)]


def interleaved(number: int) -> list[Any]:
    return [{"session_id": f"s{turn}", **message} for turn, message in enumerate(messages(number))]


# What makes the items, and what comes before, between and after them.
EXPORTS = {
    "chatgpt.zip": (chatgpt, "[", ",", "]"),
    "claude.json": (claude, "[", ",", "]"),
    "sessions.jsonl": (interleaved, "", "\n", "\n"),
    "one-session.json": (messages, '{"messages": [', ",", "]}"),
}


def pieces(name: str, size: int) -> Iterator[bytes]:
    make, opening, separator, closing = EXPORTS[name]
    for number in count():
        items = separator.join(json.dumps(item, ensure_ascii=False) for item in make(number))
        yield (piece := ((separator if number else opening) + items).encode())
        if (size := size - len(piece)) <= 0:
            break
    yield closing.encode()


def write(path: Path, size: int) -> None:
    if path.suffix == ".zip":
        with (
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open("conversations.json", "w") as member,
        ):
            member.writelines(pieces(path.name, size))
    else:
        with path.open("wb") as file:
            file.writelines(pieces(path.name, size))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--megabytes", type=int, default=300)
    parser.add_argument("--only", nargs="+", choices=EXPORTS, default=list(EXPORTS))
    options, table = parser.parse_args(), Table()
    for name in options.only:
        env = fresh(options.work / "import")
        write(path := options.work / "import" / name, options.megabytes * 10**6)
        seconds, megabytes = run([THREADKEEP, "import", path], env)
        table.at_most(f"MB of memory to import {name}", megabytes, TARGET_MB, f"{seconds:.0f} s")
    table.finish()


if __name__ == "__main__":
    main()
