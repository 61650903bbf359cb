import json
import shutil
import subprocess
from types import SimpleNamespace

import pytest
import zstandard
from agents.base import line
from agents.deepseek_harness import DeepSeek, DeepSeekFirstFormat, text
from helpers import by_id, holders, kept_bytes, repository, sql, texts, write_files
from real_agents import hints

PATCHES = ".dsh/cordis.patch.yml"


def spoken(memory, session):
    return [(message.role, message.text) for message in memory.show(session.id).messages]


def test_newer_copy_of_a_log_is_the_same_session(home, memory):
    old = DeepSeekFirstFormat(home).user("early heron").assistant("early egret")
    memory.sync()
    DeepSeek(home, id=old.id).write(*old.records[1:]).user("later stork")
    assert memory.sync().gaps == []
    assert texts(memory, old.id) == ["early heron", "early egret", "later stork"]
    assert [(found.id, found.on_disk) for found in memory.sessions()] == [(old.id, True)]


def test_write_under_way_is_no_gap_and_is_read_once_whole(home, memory):
    session = DeepSeek(home).user("first words").assistant("second words")
    whole = session.path.read_bytes()
    session.path.write_bytes(whole[:-20])
    assert memory.sync().gaps == [] and texts(memory, session.id) == ["first words"]
    session.path.write_bytes(whole)
    assert memory.sync().gaps == [] and texts(memory, session.id) == ["first words", "second words"]


def test_damaged_frame_is_a_gap_and_spares_what_precedes_it(home, memory):
    session = DeepSeek(home).user("first words")
    session.path.write_bytes(session.path.read_bytes() + b"\0" * 64)
    (gap,) = memory.sync().gaps
    assert "cannot be decompressed" in gap.cause and texts(memory, session.id) == ["first words"]


def test_restored_log_has_its_header_in_a_frame_of_its_own(home, memory):
    session = DeepSeek(home).user("first words")
    memory.sync()
    session.path.unlink()
    memory.restore(session.id)
    first = zstandard.ZstdDecompressor().decompressobj().decompress(session.path.read_bytes())
    assert first.decode() == line(session.records[0])


@pytest.mark.parametrize("Agent", [DeepSeek, DeepSeekFirstFormat])
def test_who_spoke(Agent, home, memory):
    answers = json.dumps(
        {"answers": [{"id": "db", "selected": ["Postgres"], "custom": "version 16"}]}, separators=(",", ":")
    )
    session = Agent(home).tool("ask_user_question", {}, answers).tool("read", {}, answers)
    session.tool("exit_plan_mode", {}, "Error: The user chose to keep planning; their feedback: no ORM", True)
    session.message(text("job 3 finished"), session.source("tool-jobs"))
    session.message(text("Seven carts."), {"kind": "subagent-settled", "form": "notice"})
    session.event("command/run", {"name": "goal", "args": " ship the cart"})
    session.event("command/run", {"name": "permission", "args": " read-only"})
    session.queue(text("typed, but never taken up"))
    assert memory.sync().gaps == []
    assert [words for role, words in spoken(memory, session) if role == "user"] == [
        "Postgres\nversion 16",
        "no ORM",
        "/goal ship the cart",
        "typed, but never taken up",
    ]
    assert [hit.role for hit in memory.search("finished carts", role="tool")] == ["tool", "tool"]


def test_exit_codes_and_the_calls_of_a_script(home, store, memory):
    session = DeepSeek(home).shell("make", "no rule\n[exit code: 2]").shell("cat log", "[exit code: 9]\nok")
    inner = {"subCallId": "c:1", "name": "pwsh", "arguments": {"command": "dir"}}
    session.event("tool/ptc-dispatch", inner | {"content": text("denied\n[exit code: 5]")})
    memory.sync()
    assert sorted(sql(store, "SELECT exit_code FROM calls"), key=str) == [(2,), (5,), (None,)]


def test_fork_counts_no_tokens_twice(home, store, memory):
    source = DeepSeek(home).user("go").assistant("done", inputTokens=10, outputTokens=3, cacheReadTokens=70)
    DeepSeek(home, fork_of=source).assistant("more", inputTokens=1, outputTokens=1)
    memory.sync()
    calls = sql(store, "SELECT input, output, cache_read FROM usage GROUP BY key ORDER BY input")
    assert calls == [(1, 1, 0), (10, 3, 70)]


def test_titles_and_resuming(home, memory):
    plain, web = (
        DeepSeek(home).user("why so slow, dear importer?"),
        DeepSeek(home, header={"agentPreset": "x"}),
    )
    plain.event("session/title", {"title": "why so", "source": {"kind": "fallback"}})
    child = DeepSeek(home, parent=web.user("delegate")).event("subagent/descriptor", {"label": "Count"})
    child.user("count them").event("session/title", {"title": "Counting", "source": {"kind": "provider"}})
    memory.sync()
    found = by_id(memory.sessions())
    assert (found[plain.id].title, found[child.id].title) == ("why so slow, dear importer?", "Count")
    assert memory.show(plain.id).resume.endswith(f"dsh --profile headless --session-id {plain.id} -")
    assert memory.show(child.id).resume.endswith("&& dsh web") and holders(memory, "Report") == []


@pytest.mark.parametrize(
    "own",
    [
        "# Mine.\n[]\n",
        "[{id: a, disabled: true}] # Mine.\n",
        "- id: a\n  config:\n    key: !!js process.env.KEY\n# Mine.\n- insert:\n    - id: b",
        "  - id: a # Mine.\r\n",
    ],
)
def test_setup_adds_one_patch_and_takes_only_that_away(own, home, cli):
    write_files(home, {PATCHES: own})
    cli("setup", "deepseek-harness", "--yes")
    assert "already set up" in cli("setup", "deepseek-harness", "--yes").stdout
    added = (home / PATCHES).read_bytes().decode()
    assert added.count("./plugins/threadkeep/index.js") == 1 and "# Mine." in added
    write_files(home, {PATCHES: f"# Later.\n{added}"})
    cli("setup", "--remove", "--yes")
    assert (home / PATCHES).read_bytes().decode().rstrip() == f"# Later.\n{own}".rstrip()
    assert not (home / ".dsh/plugins/threadkeep/index.js").exists()


def test_setup_leaves_no_patch_file_that_it_made_and_spares_a_wrong_one(home, cli):
    cli("setup", "deepseek-harness", "--yes")
    cli("setup", "--remove", "--yes")
    assert not (home / PATCHES).exists()
    write_files(home, {PATCHES: "id: a\n"})
    refused = cli("setup", "deepseek-harness", "--yes", status=1)
    assert "is not a list of patches" in refused.stdout + refused.stderr
    assert (home / PATCHES).read_text() == "id: a\n"


# A stand-in for the agent, with two sessions in one process.
HOST = """
const [entry, here, there, prompt, command, error] = process.argv.slice(1);
const [on, tools] = [{}, {}];
const register = (tool) => (tools[tool.name] = tool);
const context = { on: (name, run) => (on[name] = run), effect: (run) => run(), tools: { register } };
(await import(entry)).apply(context);
const agent = (cwd) => ({ session: { header: { id: "session-1", version: 4, cwd } } });
const messages = [{ source: { kind: "user" }, content: [{ type: "text", text: prompt }] }];
const step = { agent: agent(here), messages, turn: 1, step: 1 };
const entered = await on["agent/pre-step"](step, async () => ({ kind: "enter", messages }));
const result = { content: [{ type: "text", text: `${error}\\n[exit code: 2]` }] };
const call = { name: "bash", arguments: { command }, agent: agent(here) };
const failed = await on["tools/post-execute"](call, result, async () => ({ kind: "accept" }));
const recall = (cwd) => tools.threadkeep_memory_recall.execute({ query: "theme" }, { agent: agent(cwd) });
const recalled = [await recall(here), await recall(there)];
console.log(JSON.stringify([entered.messages, failed.additionalContexts, ...recalled]));
"""


def test_plugin_speaks_and_keeps_each_session_to_its_folder(home, cli):
    past = SimpleNamespace(home=home, cli=cli, project=repository(home / "shop"))
    past.write = lambda name, content: write_files(home, {name: content})
    hints.write_past(past)
    cli("setup", "deepseek-harness", "--yes")
    node = shutil.which("node") or pytest.skip("needs Node.js")
    words = [home / ".dsh/plugins/threadkeep/index.js", past.project, repository(home / "blog"), hints.AGAIN]
    command = [node, "--input-type=module", "-e", HOST, *words, hints.COMMAND, hints.ERROR]
    ran = subprocess.run(command, env={"HOME": str(home)}, cwd=home, capture_output=True, check=True)
    (_, start, hint), (mended,), here, there = json.loads(ran.stdout)
    assert start["source"] == {"kind": "threadkeep"} and hints.MARK in start["content"][0]["text"]
    assert hints.DONE in hint["content"][0]["text"] and hints.REMEDY in mended["content"][0]["text"]
    assert "stored in a cookie" in here and "stored in a cookie" not in there


def test_a_forgotten_text_also_goes_from_the_pieces_in_which_it_streamed(home, store, memory):
    session = DeepSeek(home).user("go")
    pieces = ['Say "it is] ', "hun", "ter2", "wombat", " now."]
    session.write({"type": "text-chunks", "time0": session.milliseconds(), "data": {"texts": pieces}})
    session.assistant("".join(pieces))
    memory.sync()
    memory.forget(text="hunter2wombat")
    assert b"wombat" not in kept_bytes(store) and b'[forgotten] now.","","","",""]' in kept_bytes(store)
