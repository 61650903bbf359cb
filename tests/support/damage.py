"""Seeded damage to whatever an agent wrote: odd values in its JSON and its rows, and broken bytes."""

import json
import sqlite3
from contextlib import closing, suppress

import zstandard

ODD = (
    None, True, 0, -1, 1.5, 1e300, float("nan"), 10**30, -(10**18), "", " ", "\ud83d", "\0", "a b c",
    "../x", "/", "9999-99-99", "0001-01-01T00:00:00+14:00", "file://[", "{", "x" * 5000, [], {}, [[]], [None],
    ["a"], [{}], [7], {"type": "text"}, {"text": 7}, {"type": ["text"]},
)  # fmt: skip
_ZSTD, _SQLITE = b"\x28\xb5\x2f\xfd", b"SQLite format 3\0"


def converse(Agent, home):
    """A session with all that its agent can record, and its relatives."""
    session = Agent(home).user("why does the importer stall?")
    if Agent.has_reasoning:
        session.reason("perhaps a deadlock")
    if Agent.has_tools:
        edit = {"file_path": "/work/shop/cart.py", "old_string": "round", "new_string": "floor"}
        session.shell("pg_isready", "refused").tool("edit", edit, "ok")
    session.assistant("The pool is exhausted.").rename("A stall")
    if Agent.has_compaction:
        session.compact("so far").user("go on")
    if Agent.has_subagents:
        Agent(home, parent=session).user("audit the log")
    if Agent.has_forks:
        Agent(home, fork_of=session).user("try another way")
    return session


def damage(home, chance):
    """Damage about half of the files in a home. `chance` is a `random.Random`."""
    files = sorted((path for path in home.rglob("*") if path.is_file()), key=lambda path: path.stat().st_size)
    rate = chance.choice((0.005, 0.02, 0.1))
    for path in files:
        if not path.exists() or chance.random() < 1 / 2 - 1 / len(files) / 2:
            continue
        data = path.read_bytes()
        if chance.random() < 0.2:
            path.write_bytes(_broken(data, chance))
        elif data.startswith(_SQLITE):
            _damage_rows(path, chance, rate)
        else:
            path.write_bytes(_damaged(data, chance, rate))


def _broken(data, chance):
    start = chance.randint(0, len(data))
    end = min(len(data), start + chance.choice((1, 8, 4096)))
    head, middle, tail = data[:start], data[start:end], data[end:]
    noise, zeros = chance.randbytes(len(middle)), bytes(len(middle))
    return chance.choice(
        (head, tail, head + tail, head + noise + tail, head + zeros + tail, data + data, b"[" * 5000, b"null")
    )


def _damaged(data, chance, rate):
    if data.startswith(_ZSTD):
        plain = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read()
        return zstandard.compress(_damaged(plain, chance, rate))
    for pieces in ([data], data.splitlines()):
        with suppress(ValueError):
            values = [_mutated(json.loads(piece), chance, rate) for piece in pieces]
            return "".join(f"{json.dumps(value)}\n" for value in values).encode()
    return _broken(data, chance)


def _mutated(value, chance, rate):
    if chance.random() < rate:
        return chance.choice(ODD)
    if isinstance(value, dict):
        kept = (name for name in value if chance.random() > rate / 2)
        return {name: _mutated(value[name], chance, rate) for name in kept}
    if isinstance(value, list):
        return [_mutated(item, chance, rate) for item in value]
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            return json.dumps(_mutated(json.loads(value), chance, rate))
    return value


def _damage_rows(path, chance, rate):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("PRAGMA synchronous = OFF")
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            # The agent's own constraints refuse some of it, as they would any writer.
            with suppress(sqlite3.Error):
                rows = db.execute(f'SELECT rowid, * FROM "{table}"')
                columns = [column for column, *_ in rows.description[1:]]
                for row, *values in rows.fetchall():
                    for column, value in zip(columns, values, strict=True):
                        with suppress(sqlite3.Error, OverflowError, UnicodeError):
                            update = f'UPDATE "{table}" SET "{column}" = ? WHERE rowid = ?'
                            db.execute(update, (_cell(value, chance, rate), row))


def _cell(value, chance, rate):
    if chance.random() < rate / 2:
        return chance.choice((b"", b"\xff\0", None))
    if isinstance(value, bytes) and (value.startswith((b"{", _ZSTD)) or chance.random() < rate):
        return _damaged(value, chance, rate)
    new = _mutated(value, chance, rate)
    return json.dumps(new) if isinstance(new, list | dict) else new


def assert_survives(memory, bystander):
    """Whatever the other files hold, nothing fails, and the `bystander` session is found."""
    memory.family()
    memory.sync()
    assert [hit.session for hit in memory.search("bystander")] == [bystander.id]
    for found in memory.sessions():
        assert isinstance(found.id, str), found
        assert all(isinstance(text, str | None) for text in (found.title, found.cwd, found.key)), found
        name = f"{found.client}:{found.id}"
        assert all(isinstance(message.text, str) for message in memory.show(name).messages)
        assert memory.export(name) and (not found.messages or memory.handoff(name))
    assert memory.search("bystander importer pool audit pg_isready")
    assert memory.check() == []
