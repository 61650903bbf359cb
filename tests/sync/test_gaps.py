"""A gap warns only where it could affect the answer, and can be acknowledged."""

import os

from agents import Claude, Codex


def test_a_gap_warns_only_where_it_could_matter(home, memory):
    garbled = Claude(home, cwd="/work/bank").user("kiwi").raw(b'{"type":"user","mess\n')
    Claude(home, cwd="/work/shop").user("kiwi").unknown("three more Walruses here")
    Codex(home, cwd="/work/shop").user("kiwi")
    os.utime(garbled.path, (1.7e9, 1.7e9))
    memory.sync()

    def warns(query="kiwi", **filters):
        return bool(memory.search(query, **filters).warnings)

    assert warns() and warns(project="bank") and warns("walrus", project="shop")
    assert not (warns(project="shop") or warns(client="codex") or warns(since="2026-01-01"))
    assert memory.sessions().warnings == []


def test_a_file_of_no_known_session_could_matter_anywhere(home, memory):
    session = Claude(home).user("kiwi")
    session.path.with_name("other.jsonl").symlink_to(session.path)
    memory.sync()
    assert memory.search("kiwi", project="shop").warnings and memory.sessions().warnings
    assert not memory.search("kiwi", client="codex").warnings


def test_an_acknowledged_gap_is_quiet_until_it_grows(home, cli):
    one, other = (Claude(home).user("kiwi").raw(b"not a record at all\n") for _ in range(2))
    remedies = [gap["remedy"] for gap in cli.json("sync", status=3)["gaps"]]
    assert all("--acknowledge" in remedy and "delete" not in remedy for remedy in remedies)
    left = cli.json("doctor", "--acknowledge", one.path, status=3)["gaps"]
    assert [gap["path"] for gap in left] == [str(other.path)]
    assert cli("doctor", "--acknowledge").stdout.count("acknowledged: ") == 2
    cli("rebuild")
    assert cli.json("search", "kiwi")["warnings"] == cli.json("show", one.id)["warnings"] == []
    one.raw(b"nor is this one\n")
    assert len(cli.json("sync", status=3)["gaps"]) == 1
    assert "No gap" in cli("doctor", "--acknowledge", home / "nowhere", status=1).stderr
