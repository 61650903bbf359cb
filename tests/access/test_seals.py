"""Seals and exclusions fail closed."""

import json
import unicodedata

import pytest
from agents import Claude, Codex, OpenClaw, Pi
from helpers import repository, snippets, write_files
from residue import traces


@pytest.fixture
def bank(home):
    return repository(home / "bänk")


@pytest.fixture
def blog(home):
    return repository(home / "blog")


def configure(store, **rules):
    lines = (f"{name} = {json.dumps(value)}\n" for name, value in rules.items())
    store.mkdir(mode=0o700, exist_ok=True)
    write_files(store, {"config.toml": "".join(lines)})


def recalled(cli, folder):
    cli("sync")
    with cli.mcp(cwd=folder) as server:
        return server.call("memory_recall", query="kiwi", all_projects=True)


@pytest.mark.parametrize(
    "rule",
    ["~/bänk/", "~/bänk/**", "$HOME/bänk", "${HOME}/bänk/*", "**/bänk", "~/BÄNK", "~/ba\u0308nk"],
)
def test_a_rule_holds_however_it_is_written(home, store, cli, bank, blog, rule):
    Claude(home, cwd=bank).user("kiwi salaries")
    Claude(home, cwd=unicodedata.normalize("NFD", str(bank))).user("kiwi salaries")
    Claude(home, cwd=blog).user("kiwi recipes")
    configure(store, sealed_projects=[rule])
    assert "recipes" in (reply := recalled(cli, blog)) and "salaries" not in reply


@pytest.mark.parametrize("rule", ["../bank", "$UNSET/bank"])
def test_a_rule_that_names_no_folder_is_refused(store, cli, rule):
    configure(store, sealed_projects=[rule])
    assert "sealed_projects" in cli("search", "kiwi", status=1).stderr


def test_doctor_names_a_rule_that_matches_nothing(home, store, cli, bank):
    Claude(home, cwd="/gone/acme").user("kiwi")
    configure(store, sealed_projects=["~/bänk", "~/bnak"], exclude_projects=["acme", "acne*"])
    cli("sync")
    idle = [text for text in cli.json("doctor")["warnings"] if "matches nothing" in text]
    assert len(idle) == 2 and "bnak" in idle[0] and "acne*" in idle[1]


@pytest.mark.parametrize("Agent", [Claude, Codex])
@pytest.mark.parametrize("setting", ["sealed_projects", "exclude_projects"])
def test_it_holds_for_a_subagent_that_starts_elsewhere(Agent, setting, home, store, cli, bank, blog):
    child = Agent(home, cwd="/srv/build", parent=Agent(home, cwd=bank).user("go")).user("kiwi salaries")
    Agent(home, cwd=blog, parent=child).user("kiwi salaries")
    configure(store, **{setting: [str(bank)]})
    assert "salaries" not in recalled(cli, blog)
    assert ("salaries" in recalled(cli, bank)) == bool(traces(store, "salaries")) == ("seal" in setting)


def test_a_session_that_enters_a_sealed_folder_is_sealed(home, store, cli, bank, blog):
    Claude(home, cwd=home).user("start").user("kiwi salaries", cwd=str(bank))
    Pi(home, cwd=blog).user("go").shell("cd ~/bänk && cat pay.csv", "kiwi salaries")
    configure(store, sealed_projects=[str(bank)])
    assert "salaries" not in recalled(cli, blog)


def test_turns_in_an_excluded_folder_are_not_kept(home, store, open_memory, bank):
    session = Claude(home, cwd=home).user("kiwi before").user("kiwi salaries", cwd=str(bank))
    memory = open_memory(THREADKEEP_EXCLUDE_PROJECTS=str(bank))
    memory.sync()
    session.write({"type": "last-prompt", "lastPrompt": "kiwi salaries"}).user("kiwi after")
    memory.sync()
    assert sorted(snippets(memory, "kiwi")) == ["kiwi after", "kiwi before"]
    assert traces(store, "salaries") == []


def save(server, name, text, **options):
    messages = [{"role": "user", "content": text}]
    return server.call("memory_checkpoint_save", session_id=name, messages=messages, **options)


def test_a_checkpoint_stays_in_its_authors_scope_under_any_id(home, store, cli, bank, blog):
    sealed = Claude(home, cwd=bank).user("go")
    configure(store, sealed_projects=[str(bank)])
    with cli.mcp(cwd=blog) as outside, cli.mcp(cwd=bank) as inside:
        save(outside, "current", "kiwi recipes")
        cli("sync")
        save(inside, "current", "kiwi salaries")
        save(outside, sealed.id, "planted words")
        assert "planted" not in inside.call("memory_handoff", session=sealed.id)
    assert "salaries" not in recalled(cli, blog) and "salaries" in recalled(cli, bank)


def test_a_checkpoint_of_what_is_forgotten_or_excluded_is_refused(home, store, cli, bank, blog):
    gone = Claude(home, cwd=blog).user("quagga")
    cli("forget", gone.id, "--yes")
    configure(store, exclude_projects=[str(bank)])
    for folder, name in ((blog, gone.id), (bank, "other")):
        with cli.mcp(cwd=folder, CLAUDE_CODE_SESSION_ID=name) as server:
            assert "saved" in save(server, name, "quagga", fails=True)
    assert traces(store, "quagga") == []


def test_a_running_server_follows_the_settings_from_its_next_call(home, store, cli, bank, blog):
    Claude(home, cwd=bank).user("kiwi salaries")
    cli("sync")
    with cli.mcp(cwd=blog) as server:
        ask = {"query": "kiwi", "all_projects": True}
        assert "salaries" in server.call("memory_recall", **ask)
        configure(store, sealed_projects=[str(bank)])
        assert "salaries" not in server.call("memory_recall", **ask)
        (store / "config.toml").write_text("sealed_projects = [")
        assert "TOML" in server.failure("memory_recall", **ask)


def block(label, fields):
    return f"{label}\n```json\n{json.dumps(fields)}\n```\n\n"


@pytest.mark.parametrize(
    ("wrapper", "peer"),
    [
        ("[Telegram Ann id:42 2026-01-05 10:00 UTC] ", "42"),
        (block("Conversation info (untrusted metadata):", {"sender_id": "42"}), "42"),
        (block("Conversation info: ⟦openclaw:ctx⟧", {"chat_id": "telegram:42"}), "42"),
        (block("Conversation info (untrusted metadata):", {"is_group_chat": True}), "unknown:chat"),
        ("System: [2026-01-05 10:00] Slack DM from Ann: hello\n\n", "unknown:chat"),
    ],
)
def test_a_gateways_chat_is_sealed_in_any_wrapper(home, cli, memory, blog, wrapper, peer):
    Pi.user(OpenClaw(home, id="chat", key="agent:main:main"), f"{wrapper}kiwi locker")
    assert "locker" not in recalled(cli, blog)
    assert [(session.peer, session.title) for session in memory.sessions()] == [(peer, "kiwi locker")]
