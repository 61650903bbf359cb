"""Compare every string of words in agents' files with what threadkeep shows and searches.

    python benchmarks/audit.py path/to/home [--examples 2]

It indexes the home into a scratch store, then reads the files itself, with none of our readers.
A string is found when its neighbouring words stand together in a message of its own session's tree.
What is left is listed by client, record type and field, with examples, to be accounted for.
"""

import argparse
import json
import re
import sqlite3
import tempfile
from collections import Counter, defaultdict
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path

import zstandard

from threadkeep import Memory

WORD = re.compile(r"[^\W\d_]+")
ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# Below this share of its pairs, a string is missing. Between it and all of them, it lost a wrapper.
MOSTLY = 0.5


def pairs(text):
    """Each two neighbouring words of a line. Digits are no words, so that line numbers do not count."""
    lines = ESCAPE.sub("", text).casefold().splitlines()
    return {pair for line in lines if " " in line for pair in pairwise(WORD.findall(line))}


def strings(value, field=""):
    """Every string in a record with the way to it, through JSON that is stored as text."""
    if isinstance(value, str) and value[:1] in ("{", "["):
        with suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, str):
        yield field, value
    elif isinstance(value, list):
        for item in value:
            yield from strings(item, field)
    elif isinstance(value, dict):
        kind = next(
            (value[key] for key in ("subtype", "type", "role") if isinstance(value.get(key), str)), ""
        )
        for key, item in value.items():
            name = key if re.fullmatch(r"[A-Za-z_$]+", key) else "*"
            yield from strings(item, f"{field}{f'({kind[:30]})' if kind else ''}.{name}")


def records(path):
    data = path.read_bytes()
    if data.startswith(b"SQLite format 3"):
        yield from rows(path)
        return
    if path.suffix == ".zst":
        data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
    text, decoder, position = data.decode("utf-8-sig", "replace"), json.JSONDecoder(), 0
    while start := re.compile(r"\S").search(text, position):
        try:
            record, position = decoder.raw_decode(text, start.start())
        except ValueError:
            position = text.find("\n", start.start()) + 1 or len(text)
            record = {"not_json": text[start.start() : position]}
        yield record


def rows(path):
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as db:
        db.row_factory = sqlite3.Row
        for table in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            if "fts" not in table["name"]:
                for row in db.execute(f'SELECT * FROM "{table["name"]}"'):
                    yield {table["name"]: dict(row)}


def trees(memory):
    """The sessions of each file, with those below them. A parent's file may quote its sub-agents."""
    below, by_file = defaultdict(list), defaultdict(list)
    for session in memory.sessions():
        below[session.parent].append(session)
        if session.path:
            by_file[Path(session.path)].append(session)
    for sessions in by_file.values():
        for session in sessions:
            sessions += [child for child in below[session.id] if child not in sessions]
    return by_file


def audit(memory):
    """For each distinct string of each file: its client, its field, how much of it is found, and the rest."""
    for path, sessions in trees(memory).items():
        shown = set()
        for session in sessions:
            shown |= pairs(session.title or "")
            for message in memory.show(f"{session.client}:{session.id}").messages:
                shown |= pairs(message.text)
        seen = set()
        for record in records(path):
            for field, text in strings(record):
                if text not in seen and (wanted := pairs(text)):
                    seen.add(text)
                    lost = wanted - shown
                    line = next((line for line in text.splitlines() if lost and pairs(line) & lost), "")
                    yield sessions[0].client, field, 1 - len(lost) / len(wanted), line.strip()


def unread_files(home, memory):
    """The files that are no session's transcript, by folder and ending."""
    read = set(trees(memory))
    files = (path for path in home.rglob("*") if path.is_file() and path not in read)
    return Counter(f"{path.relative_to(home).parts[0]}/**/*{path.suffix}" for path in files)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("home", type=lambda text: Path(text).resolve())
    parser.add_argument("--examples", type=int, default=2)
    options = parser.parse_args()
    totals, remainder = Counter(), defaultdict(list)
    with (
        tempfile.TemporaryDirectory() as store,
        Memory.open(env={"HOME": str(options.home), "THREADKEEP_HOME": store}) as memory,
    ):
        memory.sync()
        for client, field, share, line in audit(memory):
            totals[verdict := "whole" if share == 1 else "partly" if share >= MOSTLY else "missing"] += 1
            if verdict != "whole":
                remainder[client, verdict, field].append(line)
        unread = unread_files(options.home, memory)
    for kind, lines in sorted(remainder.items(), key=lambda item: -len(item[1])):
        print(len(lines), *kind, sep="\t")
        for line, count in Counter(line[:110] for line in lines).most_common(options.examples):
            print(f"\t\t{count} x {line!r}")
    for pattern, count in unread.most_common():
        print(count, "files", "no transcript", pattern, sep="\t")
    print(f"{totals.total():,} strings:", ", ".join(f"{n:,} {name}" for name, n in totals.most_common()))


if __name__ == "__main__":
    main()
