"""A store, an archive, a configuration and a plugin, each as agent-memory would have left it."""

import json
import re
import socket
import sqlite3
from contextlib import closing

import pytest
from agents import Claude
from helpers import read_files, write_files

TIME = "2026-05-01T10:00:00+00:00"
NOTE = "notes/observed/01HZX0000000000000000000AA.md"
STORE = {
    "README.md": "Their own words",
    NOTE: "---\ntype: user\nhint: style: terse #1\nsource: manual-observe\n"
    f"created_at: {TIME}\n---\n\nLikes quokkas\n",
    "tasks/port.md": '---\nid: port\ntitle: "Port: it"\nstatus: blocked\nprogress: 30\n'
    f'next_steps:\n  - "read"\nsession_history:\n  - "ses_old"\n'
    f"created_at: {TIME}\nupdated_at: {TIME}\n---\n\nContext\n",
    "facts/summary/01B.md": "---\nid: 01B\nsession_id: ses_old\ncategory: summary\ntitle: 会话: 总结\n"
    f"source_tool: session\ncreated_at: {TIME}\nconfidence: 0.5\n---\n\n本次会话共 12 次工具调用\n",
    "facts/lesson/01C.md": "---\nid: 01C\ncategory: lesson\ntitle: old\n"
    "superseded_by: 01D\n---\n\nstale quokkas\n",
    "facts/facts.jsonl": '{"id":"01C","category":"lesson","content":"stale quokkas"}\n',
    "cold.md": "frozen quokkas",
    ".anolisa/manifest.toml": f'schema_version = "v2.0"\ncreated_at = "{TIME}"\n'
    'ns_kind = "user"\nns_id = "ada"\n',
    ".anolisa/consent.toml": 'auto_consolidation = "deny"\nauto_capture = "deny"\n',
    ".anolisa/session-logs/ses_x.jsonl": f'{{"ts":"{TIME}","tool":"mem_read","path":"a","ok":true}}\n{{"ts":',
}


def archive(*entries, **changes):
    memories = [{"path": path, "frontmatter": fields, "content": text} for path, fields, text in entries]
    stats = {"by_category": {}, "by_source": {}, "total_bytes": 0}
    head = {"version": "1.0", "format": "anolisa-memory-archive", "exported_at": TIME, "agent_id": "a"}
    rest = {
        "user_id": "u",
        "total_memories": len(memories),
        "memories": memories,
        "tasks": [],
        "stats": stats,
    }
    return json.dumps(head | rest | changes)


def test_a_store_opens_in_place_with_nothing_lost(serve, root):
    write_files(root, STORE | {".anolisa/index/bm25.db": ""})
    with closing(sqlite3.connect(root / ".anolisa/index/bm25.db")) as db, db:
        db.execute("CREATE TABLE files (path, agent_id, access_count, is_cold)")
        db.executemany("INSERT INTO files VALUES (?, ?, 0, ?)", [(NOTE, "ann", 0), ("cold.md", None, 1)])
    before = read_files(root)
    with serve() as server:
        for scope in ("shared", "isolated:ann"):
            assert [
                hit["path"] for hit in server.json("memory_search", query="quokka", agent_scope=scope)
            ] == [NOTE]
        assert server.call("memory_task_resume", id="port").startswith("## Task: Port: it (blocked — 30%)")
        assert server.json("memory_sessions")[0]["tool_calls"] == 12
        assert "✓ mem_read a" in server.call("memory_timeline", session_id="ses_x")
        assert server.call("memory_capture", content="x") == "automatic capture skipped by consent"
        summary = server.json("memory_summary", recent_limit=1)
    assert (summary["total_memories"], summary["manual_created"], summary["unknown_source"]) == (5, 1, 4)
    assert summary["by_category"]["observed"] == len(summary["recent_memories"]) == 1
    assert before.items() <= read_files(root).items()


def test_what_agent_memory_installs_and_leaves_behind(serve, root, scratch):
    search = json.dumps({"ts": TIME, "tool": "memory_search", "path": "bm25:kiln:size=3", "ok": True})
    fact = '---\ncategory: lesson\nconfidence: 0.9\nsuperseded_by: ""\n---\n\nOil the hinge'
    write_files(root, {"facts/lesson/a.md": fact, ".anolisa/session-logs/old.jsonl": f"{search}\n" * 2})
    misplaced = '[memory.embedding]\nbackend = "none"\nmax_write_bytes = 1\n'
    write_files(root.parent.parent, {"memory.toml": misplaced})
    with serve() as server:
        assert (scratch.parent / "log.jsonl").read_text() == ""
        assert server.call("mem_write", path="a.md", content="abc") == "wrote 3 bytes to a.md"
        assert "Oil the hinge" in server.call("memory_session_context")
        assert [one["description"] for one in server.json("mem_dream")["context"]] == ["interested in: kiln"]


def test_an_export_imports_to_the_same_bytes(serve, root):
    write_files(root, STORE | {"nested.md": "---\nowner:\n  name: Ada # who\n---\nBody"})
    with serve() as server, serve(USER_ID="bob") as other:
        exported = server.json("mem_export")
        (task,) = exported["tasks"]
        assert (task["frontmatter"]["title"], task["frontmatter"]["next_steps"]) == (
            '"Port: it"',
            r'["\"read\""]',
        )
        assert exported["total_memories"] == len(exported["memories"]) == 6
        assert [one["path"] for one in server.json("mem_export", category="observed")["memories"]] == [NOTE]
        assert [one["path"] for one in server.json("mem_export", source="manual-observe")["memories"]] == [
            NOTE
        ]
        assert server.json("mem_export", category="lesson", source="none")["tasks"] == [task]
        done = other.call("mem_import", json_data=json.dumps(exported))
        assert done == "import complete: 6 imported, 0 overwritten, 1 skipped, 0 errors"
        assert other.json("memory_search", query="likes")[0]["path"] == NOTE
        write_files(root, {"bad.md": b"\xff\x80"})
        assert server.failure("mem_export").startswith("export failed: io: ")
    ours, theirs = read_files(root), read_files(root.with_name("user-bob"))
    assert all(ours[path] == theirs[path] for path in (NOTE, "tasks/port.md", "nested.md", "cold.md"))


def test_overwriting_import(server, root):
    write_files(root, {"a.md": "old", "other.md": "precious", "keep.txt": "x"})
    entry = "a.md", {"type": "user", "hint": "x\nsource: forged"}, "\nnew\n"
    dry = server.call("mem_import", json_data=archive(entry), strategy="overwrite", dry_run=True)
    assert dry == "[DRY RUN] import complete: 0 imported, 1 overwritten, 0 skipped, 0 errors"
    assert (root / "a.md").read_text() == "old"
    unsafe = server.call("mem_import", json_data=archive(entry, ("../b.md", {}, "")), strategy="overwrite")
    assert "1 errors" in unsafe and "\n\nErrors:\n  - ../b.md: path '../b.md' is outside" in unsafe
    assert (root / "other.md").exists()
    logged = json.loads((root / ".anolisa/audit.log").read_text().splitlines()[-1])
    assert not logged["ok"] and "../b.md" in logged["error"]
    done = server.call("mem_import", json_data=archive(entry), strategy="overwrite")
    backup = re.fullmatch(
        r"import complete: 1 imported, 0 overwritten, 0 skipped, 0 errors\nBackup: (.+)", done
    )[1]
    assert (root / "a.md").read_text() == "---\ntype: user\nhint: x source: forged\n---\n\nnew\n"
    assert (root / "keep.txt").exists() and not (root / "other.md").exists()
    server.call("mem_import", json_data=(root / backup).read_text())
    assert (root / "other.md").read_text() == "precious"


def test_bad_archives(server):
    for text, detail in {
        "{": "invalid AMA JSON: ",
        archive(format="zip"): "unknown format 'zip'; expected 'anolisa-memory-archive'",
        archive(version="2.0"): "unsupported AMA version '2.0'; only '1.0' is supported",
    }.items():
        assert server.failure("mem_import", json_data=text).startswith(
            f"import failed: invalid argument: {detail}"
        )
    assert server.failure("mem_import", json_data=archive(), strategy="merge") == "unknown strategy: merge"


def test_protocol_and_profiles(serve):
    def error(server, tool, **arguments):
        return server.exchange("tools/call", {"name": tool, "arguments": arguments})["error"]

    with serve() as server, serve(MEMORY_PROFILE="expert") as expert:
        greeting, tools = server.greeting, server.tools()
        assert (greeting["serverInfo"]["name"], greeting["protocolVersion"]) == ("agent-memory", "2024-11-05")
        assert (len(tools), len(expert.tools())) == (38, 31)
        assert tools["mem_write"]["inputSchema"]["required"] == ["path", "content"]
        for arguments in ({}, {"query": 1}, {"query": "x", "top_k": -1}, {"query": "x", "top_k": "5"}):
            assert error(server, "memory_search", **arguments)["code"] == -32602
        assert server.json("memory_search", query="zzz", top_k=None, unknown=1) == []
        for name in tools.keys() - expert.tools().keys():
            message = f"tool '{name}' is not exposed under the Expert profile"
            assert error(expert, name) == {"code": -32601, "message": message}


def test_the_openclaw_plugins_calls(serve):
    plugin = {"USER_ID": "1000", "MEMORY_PROFILE": "advanced", "MEMORY_MAX_READ_BYTES": "1048576"}
    with serve(**plugin) as server:
        assert server.json("memory_search", query="which database?", top_k=5, mode="bm25") == []
        content = "Remember: we decided on PostgreSQL as the database \ud83d"
        reply = server.call("memory_capture", content=content, hint="auto-capture-0123456789abcdef")
    with serve(**plugin) as respawned:
        (hit,) = respawned.json("memory_search", query="which database?", top_k=5, mode="hybrid")
        assert reply == f"observed at {hit['path']}" and "we decided on PostgreSQL" in hit["snippet"]
        assert "PostgreSQL" in respawned.call("mem_read", path=hit["path"])
        assert hit["path"] in respawned.call("memory_get_context")


def test_requests_from_a_pipe_are_all_answered_in_order(anolisa):
    hello = {
        "protocolVersion": "2024-11-05",
        "capabilities": {},
        "clientInfo": {"name": "sh", "version": "1"},
    }
    calls = [("mem_append", {"path": "a", "content": digit}) for digit in "123"] + [
        ("mem_read", {"path": "a"})
    ]
    messages = [
        {"id": "hi", "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
    ]
    for id, (name, arguments) in enumerate(calls):
        messages.append({"id": id, "method": "tools/call", "params": {"name": name, "arguments": arguments}})
    lines = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
    replies = list(map(json.loads, anolisa(input=lines).stdout.splitlines()))
    assert len(replies) == 5 and replies[-1]["result"]["content"][0]["text"] == "123"


def test_init_and_info(anolisa, root, home):
    assert anolisa("init").stdout == (
        f"Initialized memory mount: {root}\nAudit log: {root}/.anolisa/audit.log\nProfile: Advanced\n"
    )
    toml = '[global]\nuser_id = "eve"\n[memory]\nprofile = "basic"\n[memory.paths]\nbase_dir = "~/m"\n'
    write_files(home, {"own.toml": (toml + "[memory.cgroup]\nenabled = true\n").replace("\n", "\r\n")})
    words = "--config", "own.toml", "--mount-strategy", "userns", "info"
    done = anolisa(*words, MEMORY_PROFILE="Expert", MEMORY_MAX_READ_BYTES="lots")
    facts = dict(re.findall(r"(.+?) +: (.+)", done.stdout))
    assert (facts["user_id"], facts["profile"], facts["mount root"]) == (
        "eve",
        "Expert",
        f"{home}/m/user-eve",
    )
    assert (
        done.stderr.count("comes from the systemd unit") == 2 and "MAX_READ_BYTES is ignored" in done.stderr
    )
    assert anolisa(*words, RUST_LOG="error").stderr == ""


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[memory]\nprofil = 1", "memory.profil"),
        ("[memory.index]\ntime_decay_alpha = 2.0", "alpha"),
        ("[", "TOML"),
    ],
)
def test_a_bad_file_stops_the_start(anolisa, home, root, text, named):
    write_files(home, {".anolisa/memory.toml": text})
    assert named in anolisa("serve", status=1).stderr and not root.exists()


def test_the_audit_log_is_copied_to_journald(serve, tmp_path_factory):
    address = str(tmp_path_factory.mktemp("j") / "s")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as journal:
        journal.bind(address)
        journal.settimeout(60)
        with serve(MEMORY_AUDIT_JOURNALD="on", MEMORY_JOURNALD_SOCKET=address) as server:
            server.call("mem_write", path="a.md", content="abc")
            server.failure("mem_read", path="x\nPRIORITY=0")
        written, failed = journal.recv(9999), journal.recv(9999)
    fields = (
        b"PRIORITY=6 SYSLOG_IDENTIFIER=agent-memory ANOLISA_TOOL=mem_write ANOLISA_BYTES=3 ANOLISA_OK=true"
    )
    assert set(fields.split()) <= set(written.split(b"\n"))
    assert b"\nPRIORITY=4\n" in failed and b"ANOLISA_PATH\n\x0c\0\0\0\0\0\0\0x\nPRIORITY=0\n" in failed


def test_as_a_tool_set_alone_or_beside_history(cli, anolisa, home, root):
    Claude(home).user("the kiwi decision")
    with cli.mcp("--tools", "anolisa", **anolisa.env) as server:
        assert len(server.tools()) == 38
        server.call("mem_write", path="a.md", content="an emu")
    with cli.mcp("--tools", "core,anolisa", **anolisa.env) as server:
        assert len(server.request("tools/list")["tools"]) == 38 + 6
        assert "the kiwi decision" in server.call("memory_recall", query="kiwi")
        assert server.json("memory_search", query="emu")[0]["path"] == "a.md"
    assert cli.json("search", "emu", THREADKEEP_NOTES_DIR=str(root))["hits"][0]["ref"] == "note:/a.md"
    assert "need stdio" in cli("serve", "--tools", "anolisa", status=2).stderr
