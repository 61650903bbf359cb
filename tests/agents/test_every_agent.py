"""The suite that every client passes. A new client adds a module of writers to `support/agents`."""

import json
import random
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from agents import FIRST_WRITERS, WRITERS, Claude, Codex, having
from damage import assert_survives, converse, damage
from helpers import by_id, holders, snippets, sql, texts
from residue import traces

every_client = pytest.mark.parametrize("Agent", WRITERS)


def clients_with(*traits):
    return pytest.mark.parametrize("Agent", having(*traits))


@every_client
def test_all_that_was_said_and_done_is_one_hit_with_its_role(Agent, home, memory):
    session, roles = (
        Agent(home).user("why does the importer stall?"),
        {"importer": "user", "pool": "assistant"},
    )
    if Agent.has_reasoning:
        session.reason("perhaps a deadlock")
        roles["deadlock"] = "assistant"
    if Agent.has_tools:
        session.shell("pg_isready --timeout 3", "first row\nsocket refused")
        roles |= {"pg_isready": "tool"} | ({"socket": "tool"} if Agent.has_results else {})
    session.assistant("The pool is exhausted.")
    assert memory.sync().gaps == []
    for word, role in roles.items():
        assert [(hit.client, hit.session, hit.role) for hit in memory.search(word)] == [
            (Agent.client, session.id, role)
        ]
    assert snippets(memory, "importer") == ["why does the importer stall?"]


@every_client
def test_session_is_described(Agent, home, memory):
    session = Agent(home, cwd="/work/café app").user("first\nprompt here").assistant("done")
    memory.sync()
    (found,) = memory.sessions()
    assert (found.id, found.cwd, found.project) == (session.id, session.cwd, session.cwd)
    assert found.cwd.endswith("/work/café app")
    assert (found.title, found.relation, found.parent, found.depth) == ("first prompt here", "root", None, 0)
    assert (found.path, found.on_disk, found.messages) == (str(session.path), True, 2)
    assert found.started < found.updated if Agent in FIRST_WRITERS else found.started <= found.updated
    assert found.updated.year == 2026 and found.updated.tzinfo
    shown = memory.show(session.id)
    assert shown.resume.startswith(f"cd '{session.cwd}' && ") if Agent.has_resume else shown.no_resume


@clients_with("titles")
def test_latest_title_wins_verbatim(Agent, home, memory):
    session = Agent(home).user("hello there").rename("Draft")
    memory.sync()
    session.rename("Fix  <cart> & co")
    memory.sync()
    assert memory.sessions()[0].title == "Fix  <cart> & co"


@clients_with("tools", "results")
def test_long_output_is_searchable_to_its_end(Agent, home, memory):
    Agent(home).user("go on").shell("make", "compiling\n" * 30_000 + "undefined symbol zebra_init")
    memory.sync()
    assert "undefined symbol zebra_init" in snippets(memory, "zebra_init")[0]


@clients_with("tools")
def test_touched_files_narrow_a_search(Agent, home, memory):
    edited = Agent(home).user("fix rounding").tool("edit", {"file_path": "/work/shop/src/cart.py"}, "ok")
    Agent(home).user("explain rounding").tool("edit", {"file_path": "/work/shop/src/minicart.py"}, "ok")
    memory.sync()
    for name in ("cart.py", "src/cart.py", "/work/shop/src/cart.py"):
        assert holders(memory, "rounding", file=name) == [edited.id]


@clients_with("tools")
def test_boilerplate_and_our_own_recall_are_not_evidence(Agent, home, memory):
    session = Agent(home).user("real words").boilerplate("you are a helpful walrus")
    session.tool("mcp__threadkeep__memory_recall", {"query": "narwhal"}, "an old narwhal quote")
    session.tool("mcp__renamed__search", {}, "[threadkeep recall] Lines that start…\n> beluga")
    session.shell("threadkeep search orca", "orca, found earlier")
    assert memory.sync().gaps == []
    assert snippets(memory, "walrus narwhal beluga orca") == []


@clients_with("compaction")
def test_compaction_loses_nothing_and_repeats_nothing(Agent, home, memory):
    session = Agent(home).user("early heron").assistant("middle egret").user("late stork")
    session.compact("the ibis rollout is open").user("after crane")
    memory.sync()
    assert [len(memory.search(word)) for word in ("heron", "egret", "stork", "crane")] == [1, 1, 1, 1]
    assert [(hit.role, hit.snippet) for hit in memory.search("ibis")] == [
        ("summary", "the ibis rollout is open")
    ]


@clients_with("forks")
def test_inherited_turns_are_one_hit_in_the_oldest_session(Agent, home, memory):
    source = Agent(home).user("shared otter").shell("ls", "shared badger")
    fork = Agent(home, fork_of=source).user("own ferret")
    grandchild = Agent(home, fork_of=fork).user("own stoat")
    source.user("later weasel")
    memory.sync()
    sessions = by_id(memory.sessions())
    assert [
        (sessions[s.id].relation, sessions[s.id].parent, sessions[s.id].depth) for s in (fork, grandchild)
    ] == [
        ("fork", source.id, 0),
        ("fork", fork.id, 0),
    ]
    assert holders(memory, "otter badger") == [source.id, source.id]
    assert holders(memory, "ferret") == [fork.id]
    assert holders(memory, "otter", session=grandchild.id) == [grandchild.id]


@clients_with("subagents")
def test_subagents_are_searchable_under_their_parent(Agent, home, memory):
    root = Agent(home).user("delegate it")
    child = Agent(home, parent=root).user("audit the lynx log")
    grandchild = Agent(home, parent=child).user("check the puma retries")
    memory.sync()
    sessions = by_id(memory.sessions())
    assert [
        (sessions[s.id].relation, sessions[s.id].parent, sessions[s.id].depth) for s in (child, grandchild)
    ] == [
        ("subagent", root.id, 1),
        ("subagent", child.id, 2),
    ]
    assert [(hit.session, hit.role, hit.snippet, hit.project) for hit in memory.search("lynx")] == [
        (child.id, "user", "audit the lynx log", "/work/shop")
    ]


@every_client
def test_syncing_step_by_step_equals_a_rebuild_without_the_source(Agent, home, memory):
    session = Agent(home)
    for step in range(3):
        session.user(f"question {step}")
        if Agent.has_tools:
            session.shell(f"run {step}", f"result {step}")
        else:
            session.assistant(f"answer {step}")
        assert memory.sync().messages == (3 if Agent.has_tools and Agent.has_results else 2)
    assert memory.sync().files == 0
    before = memory.show(session.id)
    shutil.rmtree(session.root)
    memory.sync()
    memory.rebuild()
    after = memory.show(session.id)
    assert after.messages == before.messages
    assert after.session == before.session._replace(on_disk=False)


@clients_with("variable")
def test_variable_relocates_the_agent(Agent, tmp_path, home, open_memory):
    variables, folder = Agent.relocated(tmp_path / "else where")
    session = Agent(home, root=folder).user("moved marmot")
    memory = open_memory(**variables)
    memory.sync()
    assert holders(memory, "marmot") == [session.id]


@every_client
def test_copied_home_reads_the_same_and_a_backup_adds_nothing(Agent, tmp_path, home, open_memory):
    elsewhere = tmp_path / "old machine"
    source = Agent(elsewhere).user("copied vole")
    origin = source if Agent.has_forks else None
    other = Agent(elsewhere, fork_of=origin).user("copied shrew")
    shutil.copytree(elsewhere, home, dirs_exist_ok=True)
    elsewhere.rename(tmp_path / "backup")
    memory = open_memory(THREADKEEP_ROOTS=str(tmp_path / "backup"))
    assert memory.sync().gaps == []
    assert {(s.id, s.parent) for s in memory.sessions()} == {
        (source.id, None),
        (other.id, origin and origin.id),
    }
    assert texts(memory, other.id) == ["copied vole"] * Agent.has_forks + ["copied shrew"]


@every_client
def test_extra_root_may_be_the_agents_own_folder(Agent, tmp_path, home, open_memory):
    session = Agent(home, root=tmp_path / "volume").user("container newt")
    memory = open_memory(THREADKEEP_ROOTS=f"{Agent.client}:{tmp_path / 'volume'}")
    memory.sync()
    assert holders(memory, "newt") == [session.id]


@clients_with("types")
def test_changed_format_is_a_gap_and_costs_only_itself(Agent, home, memory, cli):
    session = Agent(home).user("before").unknown("words in a new shape").user("after")
    (gap,) = memory.sync().gaps
    assert (gap.client, gap.path) == (Agent.client, str(session.path)) and "hologram" in gap.cause
    assert texts(memory, session.id) == ["before", "after"]
    assert "doctor" in memory.search("shape").warnings[0]
    report = cli.json("doctor", status=3)
    (client,) = (client for client in report["clients"] if client["client"] == Agent.client)
    assert sum(client["unknown_records"].values()) == 1 and not report["healthy"]


@every_client
def test_agents_files_are_left_as_they_were(Agent, home, memory):
    Agent(home).user("read only")
    before = {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in home.rglob("*") if path.is_file()
    }
    memory.sync()
    assert before == {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in before}


SAVED = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-be"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "blank lines": lambda text: ("\n \n" + text.replace("\n", "\n\n")).encode(),
    "no last line feed": lambda text: text.rstrip().encode(),
}


@clients_with("text_file")
@pytest.mark.parametrize("saved", SAVED)
def test_transcript_as_people_save_it(Agent, saved, home, memory):
    session = Agent(home).user("café crème").assistant("déjà vu")
    session.path.write_bytes(SAVED[saved](session.path.read_text()))
    assert memory.sync().gaps == []
    assert texts(memory, session.id) == ["café crème", "déjà vu"]


@clients_with("json_lines")
def test_garbled_line_costs_only_itself(Agent, home, memory):
    session = Agent(home).user("before")
    number = len(session.records) + 1
    session.raw(b'{"type":"mess\x00\xff\n').user("line\u2028separator")
    (gap,) = memory.sync().gaps
    assert gap.cause.startswith(f"line {number} is not valid JSON") and gap.remedy
    assert texts(memory, session.id) == ["before", "line\u2028separator"]


@every_client
def test_no_credential_enters_the_store(Agent, home, store, memory):
    session = Agent(home).user("plain words").assistant("and more").log_in("zq7okapi4token")
    assert memory.sync().gaps == [] and texts(memory, session.id) == ["plain words", "and more"]
    assert traces(store, "zq7okapi4token") == []


@every_client
def test_archive_grows_with_what_is_new(Agent, home, store, memory):
    session, noise = Agent(home), random.Random(1)
    for _ in range(8):
        session.user(noise.randbytes(4000).hex(" ", 4)).assistant("Noted.")
        memory.sync()
    # Some agents write a prompt three times over.
    assert sql(store, "SELECT sum(size) FROM chunks")[0][0] < 4 * 8 * 9000


@clients_with("restore")
def test_deleted_session_is_put_back_where_the_agent_looks_now(Agent, tmp_path, home, open_memory):
    session = Agent(home).user("the first words")
    open_memory().sync()
    session.assistant("déjà vu").user("the last words")
    open_memory().sync()
    written = session.path.read_bytes()
    shutil.rmtree(session.root)
    open_memory(HOME=str(moved := tmp_path / "new home")).restore(session.id)
    restored = (moved / session.path.relative_to(home)).read_bytes()
    assert restored == written or json.loads(restored) == json.loads(written)
    fresh = open_memory(HOME=str(moved), THREADKEEP_HOME=str(tmp_path / "new store"))
    assert fresh.sync().gaps == []
    assert texts(fresh, session.id) == ["the first words", "déjà vu", "the last words"]
    # Gemini CLI names the folder in a file of the project's, which it writes again when it starts there.
    assert fresh.sessions()[0].cwd == (None if Agent.client == "gemini-cli" else session.cwd)


@every_client
def test_a_forgotten_session_leaves_no_trace_and_stays_out(Agent, home, store, memory):
    doomed, spared = (
        Agent(home).user("a secret quagga").assistant("quagga indeed"),
        Agent(home).user("a plan"),
    )
    memory.sync()
    memory.forget(f"{Agent.client}:{doomed.id}")
    doomed.user("more quagga")
    assert memory.sync().gaps == [] and traces(store, "quagga") == []
    assert [session.id for session in memory.sessions()] == [spared.id]


@clients_with("times")
def test_a_forgotten_period_takes_only_its_own_messages(Agent, home, store, memory):
    session = Agent(home, at=(start := datetime(2026, 2, 1, 12, tzinfo=UTC))).user("before").assistant("kept")
    for day, word in ((1, "quagga"), (2, "after")):
        session.at = start + timedelta(day)
        session.user(f"{word} asked").assistant(f"{word} answered")
    memory.sync()
    memory.forget(since=start + timedelta(hours=12), until=start + timedelta(hours=36))
    session.user("the latest")
    assert memory.sync().gaps == [] and traces(store, "quagga") == []
    assert texts(memory, session.id) == ["before", "kept", "after asked", "after answered", "the latest"]


@every_client
def test_damage_costs_only_its_own_files(Agent, tmp_path, open_memory):
    """A sample of what `benchmarks/fuzz.py` does."""
    for seed in range(2):
        converse(Agent, home := tmp_path / f"home {seed}")
        damage(home, random.Random(seed))
        memory = open_memory(HOME=str(home), THREADKEEP_HOME=str(tmp_path / f"store {seed}"))
        assert_survives(memory, (Codex if Agent is Claude else Claude)(home).user("a bystander"))
