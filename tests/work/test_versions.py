"""The states of a file that the history holds."""

import subprocess

import pytest
from agents import Codex, Pi
from helpers import THREADKEEP, Command, read_files

PRECIOUS = "\ufeff# précieux\r\n\tkeep = 1  \r\n\x0cno end"


@pytest.fixture
def versions(memory):
    def ask(path, **filters):
        memory.sync()
        return [(one.kind, one.extent, one.text) for one in memory.versions(path, **filters)]

    return ask


def test_what_was_overwritten_comes_back_byte_for_byte_and_nothing_is_written(shop, env):
    shop.put("auth.py", PRECIOUS)
    session = shop.session("rewrite auth.py").create("auth.py", "pass\n").edit("auth.py", "pass", "done")
    cli, before = Command(env, shop.folder), read_files(shop.folder)
    listed = cli.json("versions", "auth.py")["versions"]
    assert [(one["number"], one["kind"], one["session"]) for one in listed] == [
        (number, kind, session.id) for number, kind in enumerate(("found", "written", "edited"), start=1)
    ]
    words = [THREADKEEP, "versions", "auth.py", "--show", "1"]
    assert subprocess.check_output(words, env=env | {"LC_ALL": "C"}, cwd=shop.folder) == PRECIOUS.encode()
    assert "\x0c" not in cli.on_terminal(*words[1:])
    assert cli("versions", "auth.py", "--diff", "3").stdout.endswith("-pass\n+done\n")
    assert "from 1 to 3" in cli("versions", "auth.py", "--show", "4", status=1).stderr
    assert read_files(shop.folder) == before


def test_reads_replays_and_changes_that_nobody_recorded(shop, versions):
    shop.put("a.txt", "one\ntwo\nthree\n")
    session = shop.session("edit it").look("a.txt").look("a.txt").look("a.txt", 2, 1)
    session.edit("a.txt", "two", "2", recorded=False).edit("a.txt", "three", "3", failed=True)
    assert versions(shop / "a.txt") == [
        ("found", "whole", "one\ntwo\nthree\n"),
        ("edited", "rebuilt", "one\n2\nthree\n"),
    ]
    shop.put("a.txt", "zero\none\n2\nthree\n")
    session.look("a.txt", 1, 2).edit("a.txt", "three", "3", recorded=False).look("a.txt")
    assert versions(shop / "a.txt")[2:] == [
        ("found", "partial", "three"),
        ("edited", "partial", "3"),
        ("found", "whole", "zero\none\n2\n3\n"),
    ]


def test_a_part_is_said_to_be_one(shop, env):
    shop.put("a.txt", "one\ntwo\n")
    shop.session("edit it").edit("a.txt", "two", "2", recorded=False)
    cli = Command(env, shop.folder)
    assert "PARTIAL" in cli("versions", "a.txt").stdout
    done = cli("versions", "a.txt", "--show", "1", status=3)
    assert done.stdout == "two" and "only a part" in done.stderr


def test_other_agents_and_filters_that_keep_the_numbers(shop, home, memory, versions):
    Pi(home, cwd=shop.folder).user("look").tool("read", {"path": "a.txt"}, "  one\ntwo\n")
    codex = Codex(home, cwd=shop.folder).user("edit")
    for body in ("Update File: a.txt\n@@\n   one\n-two\n+2", "Delete File: a.txt"):
        codex.tool("apply_patch", {"input": f"*** Begin Patch\n*** {body}\n*** End Patch"}, "Done")
    assert versions(shop / "a.txt") == [
        ("found", "whole", "  one\ntwo\n"),
        ("edited", "rebuilt", "  one\n2\n"),
        ("deleted", "none", None),
    ]
    assert [one.number for one in memory.versions(shop / "a.txt", client="codex")] == [2, 3]


def test_a_file_that_a_command_printed_counts_only_if_all_of_it_is_there(shop, home, versions):
    codex = Codex(home, cwd=shop.folder).user("look")
    for command, output in (("sed -n '1,2p' a.txt", "1\n2\n"), ("sed -n '1,200p' a.txt", "1\n2\n3\n")):
        codex.tool("exec_command", {"cmd": command}, output)
    codex.tool("exec_command", {"cmd": "cat a.txt"}, "1\n…900 tokens truncated…\n3\n")
    assert versions(shop / "a.txt") == [("found", "rebuilt", "1\n2\n3\n")]


def test_a_copy_is_masked_and_forgotten_too(shop, memory, versions, env):
    shop.put(".env", f"TOKEN=ghp_{'Zq7x' * 9}\nOWNER=wombat\n")
    shop.session("clear it").create(".env", "")
    assert versions(shop / ".env")[0][2] == "TOKEN=[masked]\nOWNER=wombat\n"
    assert "[masked]" in Command(env, shop.folder)("versions", ".env", "--show", "1").stderr
    memory.forget(text="wombat")
    assert versions(shop / ".env")[0][2] == "TOKEN=[masked]\nOWNER=[forgotten]\n"
