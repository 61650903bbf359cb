import json

import pytest
from helpers import read_files, write_files

OUTSIDE = "is outside the namespace mount point"
RESERVED = "targets a reserved segment (.anolisa, .git, .gitignore) and is not writable by tools"


def test_write_read_append_and_edit(server, root):
    assert server.call("mem_write", path="a/b.md", content="héllo") == "wrote 6 bytes to a/b.md"
    assert (
        server.failure("mem_write", path="a/b.md", content="x") == "write failed: file already exists: a/b.md"
    )
    assert server.call("mem_append", path="a/b.md", content=" ababa") == "appended 6 bytes to a/b.md"
    assert server.call("mem_append", path="c/new.txt", content="1") == "appended 1 bytes to c/new.txt"
    assert server.call("mem_edit", path="a/b.md", old_str="héllo", new_str="bye") == "edited a/b.md"
    assert server.call("mem_read", path="a/b.md") == "bye ababa" == (root / "a/b.md").read_text()
    for old, detail in {
        "": "old_str must not be empty",
        "zzz": "old_str not found in 'a/b.md'",
        "aba": "old_str matches multiple occurrences in 'a/b.md' — provide more context to disambiguate",
    }.items():
        failure = server.failure("mem_edit", path="a/b.md", old_str=old, new_str="x")
        assert failure == f"edit failed: invalid argument: {detail}"
    server.call("mem_write", path="a/b.md", content="third", overwrite=True)
    assert server.call("mem_read", path="a/b.md") == "third"
    assert {b"h\xc3\xa9llo ababa", b"bye ababa"} <= set(read_files(root / ".anolisa").values())


def test_wrong_kinds_of_file(server, root):
    write_files(root, {"d/binary.md": b"\xff\xfe\x00\x80\x01"})
    assert server.failure("mem_read", path="no.md") == "read failed: file not found: no.md"
    assert server.failure("mem_read", path="d") == "read failed: invalid argument: 'd' is not a file"
    assert server.failure("mem_read", path="d/binary.md").startswith("read failed: io: ")
    for tool in ("write", "append"):
        failure = server.failure(f"mem_{tool}", path="d", content="x")
        assert failure == f"{tool} failed: invalid argument: 'd' is a directory"


def test_limits(serve, root, scratch):
    write_files(root, {"big.md": "x" * 11})
    caps = {"MEMORY_MAX_READ_BYTES": "10", "MEMORY_MAX_WRITE_BYTES": "8", "MEMORY_MAX_APPEND_BYTES": "4"}
    with serve(**caps) as server:
        write_files(scratch, {"big": "x" * 11})
        details = [
            server.failure("mem_read", path="big.md"),
            server.failure("mem_edit", path="big.md", old_str="x", new_str="y"),
            server.failure("mem_write", path="a.md", content="é" * 5),
            server.failure("mem_append", path="a.md", content="12345"),
            server.failure("mem_promote", session_path="big", store_path="a.md"),
        ]
    assert [text.partition("invalid argument: ")[2] for text in details] == [
        "file 'big.md' exceeds read limit: 11 > 10 bytes",
        "file 'big.md' exceeds edit limit: 11 > 10 bytes",
        "mem_write content 10 bytes exceeds limit 8 bytes",
        "mem_append content 5 bytes exceeds limit 4 bytes",
        "scratch file 'big' is 11 bytes, exceeds promote limit of 10 bytes",
    ]
    assert not (root / "a.md").exists()


def test_no_path_leaves_the_store(server, root, tmp_path):
    elsewhere = write_files(tmp_path / "elsewhere", {"secret.md": "theirs"})
    (root / "link").symlink_to(elsewhere)
    (root / "file.md").symlink_to(elsewhere / "secret.md")
    causes = dict.fromkeys(("../x", "a/../x", f"{elsewhere}/secret.md", "link/secret.md", "file.md"), OUTSIDE)
    causes |= dict.fromkeys((".anolisa/audit.log", ".git/config", ".gitignore"), RESERVED)
    causes |= dict.fromkeys(("", "./a.md", "a\0b"), "invalid argument: ")
    for path, cause in causes.items():
        assert cause in server.failure("mem_read", path=path)
        assert cause in server.failure("mem_write", path=path, content="x", overwrite=True)
        assert cause in server.failure("mem_append", path=path, content="x")
        assert cause in server.failure("mem_remove", path=path, recursive=True)
        assert cause in server.failure("mem_mkdir", path=path)
        assert cause in server.failure("mem_diff", path1="README.md", path2=path)
    assert server.json("mem_grep", pattern="theirs") == server.json("memory_search", query="theirs") == []
    assert read_files(elsewhere) == {"secret.md": b"theirs"}
    server.call("mem_write", path=".github/notes.md", content="allowed")


def test_list(server, root):
    write_files(root, {"n/a.md": "abc", "n/deep/b.txt": "", ".git/config": ""})
    (root / "n/link").symlink_to("a.md")
    assert {one["path"] for one in server.json("mem_list")} == {"README.md", "n"}
    assert server.json("mem_list", dir=".") == server.json("mem_list", dir=None)
    found = server.json("mem_list", dir="n")
    assert {one["path"]: one["kind"] for one in found} == {
        "n/a.md": "file",
        "n/deep": "dir",
        "n/link": "symlink",
    }
    assert {"path": "n/a.md", "kind": "file", "size": 3} in found
    assert [one["path"] for one in server.json("mem_list", recursive=True, glob="*.txt")] == ["n/deep/b.txt"]
    assert server.failure("mem_list", dir="no") == "list failed: file not found: no"
    assert server.failure("mem_list", dir="n/a.md").endswith("invalid argument: 'n/a.md' is not a directory")
    assert server.failure("mem_list", glob="[").startswith("list failed: glob: ")


def test_grep(server, root):
    write_files(root, {"n/a.md": b"\xff Kiwi\nno\r\nKiwi two\r\n", "n/b.txt": "kiwi\n" * 300})
    assert server.json("mem_grep", pattern="Kiwi") == [{"path": "n/a.md", "line": 3, "text": "Kiwi two"}]
    assert len(server.json("mem_grep", pattern="kiwi")) == 200
    assert len(server.json("mem_grep", pattern="^kiwi", case_insensitive=True, dir="n", max=400)) == 301
    assert len(server.json("mem_grep", pattern="(?i)kiwi", type="*.md")) == 1
    assert server.failure("mem_grep", pattern="") == "grep failed: invalid argument: empty pattern"
    assert server.failure("mem_grep", pattern="(?=x)").startswith("grep failed: regex: ")
    assert server.failure("mem_grep", pattern="x", dir="n/a.md").endswith("'n/a.md' is not a directory")


def test_diff(server, root):
    write_files(root, {"a.md": "one\ntwo\n", "b.md": "one\n2\n"})
    diff = server.call("mem_diff", path1="a.md", path2="b.md")
    assert diff == "--- a.md\n+++ b.md\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
    assert server.failure("mem_diff", path1="a.md", path2="c.md") == "diff failed: file not found: c.md"


def test_mkdir_and_remove(server, root):
    assert server.call("mem_mkdir", path="a/b") == server.call("mem_mkdir", path="a/b") == "created a/b"
    assert server.failure("mem_mkdir", path="README.md").endswith("'README.md' is a regular file")
    assert server.call("mem_remove", path="a/b") == "removed a/b"
    server.call("mem_write", path="a/c.md", content="wombat")
    assert server.failure("mem_remove", path="a") == (
        "remove failed: invalid argument: 'a' is a directory; pass recursive=true to remove"
    )
    (root / "a/link").symlink_to("/")
    assert OUTSIDE in server.failure("mem_remove", path="a", recursive=True)
    (root / "a/link").unlink()
    assert server.call("mem_remove", path="a", recursive=True) == "removed a"
    assert server.json("memory_search", query="wombat") == []
    assert server.failure("mem_remove", path="a") == "remove failed: file not found: a"


def test_promote_and_the_session_log(server, root, scratch):
    assert server.call("mem_session_log") == "(session log is empty)"
    write_files(scratch, {"d/draft.md": "kept"})
    promoted = server.call("mem_promote", session_path="d/draft.md", store_path="n/k.md")
    assert promoted == "promoted 4 bytes: d/draft.md -> n/k.md"
    assert (root / "n/k.md").read_text() == (scratch / "d/draft.md").read_text()
    for source, cause in {
        "d/draft.md": "file already exists: n/k.md",
        "no": "file not found: no",
        "../meta.toml": f"path '../meta.toml' {OUTSIDE}",
        "": "invalid argument: empty session path",
        "d": "invalid argument: scratch path 'd' is not a file",
    }.items():
        assert (
            server.failure("mem_promote", session_path=source, store_path="n/k.md")
            == f"promote failed: {cause}"
        )
    server.call("memory_search", query="private words")
    lines = list(map(json.loads, server.call("mem_session_log").splitlines()))
    assert [(line["tool"], line.get("path"), line["ok"]) for line in (*lines[:3], lines[-1])] == [
        ("mem_session_log", None, True),
        ("mem_promote", "d/draft.md -> n/k.md", True),
        ("mem_promote", "d/draft.md -> n/k.md", False),
        ("memory_search", "bm25:len=13", True),
    ]
    assert len((root / ".anolisa/audit.log").read_text().splitlines()) == len(lines) + 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_windows_saved(server, root, encoding):
    write_files(root, {"w.md": "---\r\ntitle: Café\r\n---\r\n\r\nthe numbat plan\r\n".encode(encoding)})
    server.call("mem_append", path="w.md", content="more")
    assert server.call("mem_read", path="w.md").endswith("the numbat plan\r\nmore")
    assert server.json("memory_search", query="numbat")[0]["path"] == "w.md"
    assert server.json("mem_grep", pattern="numbat")[0]["line"] == 5
    assert server.json("memory_summary")["recent_memories"][0]["title"] == "Café"
