import json
import os
import pty
import re
import shlex
import subprocess
import sys
import sysconfig
import tomllib
import venv

import pyjson5
import pytest
from agents import Claude
from helpers import THREADKEEP, McpClient, without_privilege
from release import pinned
from ruamel.yaml import YAML

CLIENTS = ("claude-code", "codex", "gemini-cli", "opencode", "openclaw", "prime-agent", "pi", "hermes")
USERS_FILES = {
    ".claude.json": '{"numStartups":3,"mcpServers":{"mine":{"env":{"KEY":"hush"}}}}',
    ".claude/settings.json": '\ufeff{\r\n\t"hooks": {"PreCompact": [{"hooks": [{"a": "mine"}]}]}\r\n}\r\n',
    ".codex/config.toml": '# kept 1\n[mcp_servers.mine]\ncommand = "x" # kept 2\n\n# kept 3\n[tui]\na = 1\n',
    ".gemini/settings.json": '{\n    "theme": "a//b" // kept 1\n    /* kept 2 */\n}\n',
    ".config/opencode/opencode.jsonc": '{\n  "mcp": {\n    // kept 1\n  },\n  "share": "no", // kept 2\n}',
    ".openclaw/openclaw.json": "// kept 1\n{plugins: {allow: ['mine'], }, token: 'hush', n: 0x1F}\n",
    ".prime/agent/settings.json": "",
    ".pi/agent/mcp.json": '{"mcpServers": {}}\n',
    ".hermes/config.yaml": "a:\n- a\nmemory:  # kept 1\n    # kept 2\n    b: 5\n    provider: ''\nz: yes\n",
}


def write(home, name, text):
    (path := home / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def tree(home):
    files = (path for path in home.rglob("*") if path.is_file() and ".threadkeep-backup-" not in path.name)
    return {str(path.relative_to(home)): path.read_bytes().decode() for path in files}


def parsed(name, text):
    if name.endswith(".toml"):
        return tomllib.loads(text)
    return (
        YAML(typ="safe").load(text)
        if name.endswith(".yaml")
        else pyjson5.decode(text.lstrip("\ufeff") or "{}")
    )


def holds(whole, part):
    if isinstance(part, dict):
        return all(holds(whole[name], item) for name, item in part.items() if name != "provider")
    return whole[: len(part)] == part if isinstance(part, list) else whole == part


@pytest.fixture
def lived_in(home):
    for name, text in USERS_FILES.items():
        write(home, name, text)
    return home


def test_setup_shows_backs_up_keeps_repeats_and_undoes(lived_in, store, cli):
    shown = cli("setup", status=2).stdout
    assert "--yes" in shown and "set mcpServers.threadkeep" in shown and "hush" not in shown
    assert cli("setup", "--dry-run").stdout.count("  change ~/") == len(USERS_FILES)
    assert tree(lived_in) == USERS_FILES
    said = cli("setup", "--yes").stdout
    assert all(f"{client}: done" in said for client in CLIENTS) and "approve the threadkeep hooks" in said
    after = tree(lived_in)
    for name, text in USERS_FILES.items():
        assert "threadkeep" in after[name] and after[name].count("kept") == text.count("kept")
        assert holds(parsed(name, after[name]), parsed(name, text))
        (backup,) = lived_in.glob(f"{name}.threadkeep-backup-*")
        assert backup.read_bytes().decode() == text and backup.stat().st_mode & 0o077 == 0
    json.loads(after[".claude.json"])  # Plain JSON stays plain.
    assert "\n" not in after[".claude/settings.json"].replace("\r\n", "")
    assert cli("setup", "--yes").stdout.count("is already set up") == 8 and tree(lived_in) == after
    cli("setup", "--remove", "--yes")
    assert tree(lived_in) == USERS_FILES and not store.exists()
    assert cli("setup", "--remove").stdout == "Nothing was changed.\n"


def test_removal_keeps_what_changed_since(lived_in, cli):
    cli("setup", "--yes")
    for name in USERS_FILES:
        remark = "\n// later\n" if ".json" in name else "\n# later\n"
        write(lived_in, name, tree(lived_in)[name] + remark)
    cli("setup", "--yes", THREADKEEP_HOME=str(lived_in / "moved"))
    assert not any("/store" in text for text in tree(lived_in).values())
    assert tree(lived_in)[".claude/settings.json"].count("claude-code start") == 1
    cli("setup", "--remove", "--yes")
    after = tree(lived_in)
    assert after.keys() == USERS_FILES.keys()
    for name, text in USERS_FILES.items():
        assert "threadkeep" not in after[name] and "later" in after[name]
        assert after[name].count("kept") == text.count("kept")
        assert parsed(name, after[name]) == (parsed(name, text) if "mcp.json" not in name else {})


def test_additions_to_our_entry_stay_unshown(home, cli):
    own = {"command": "threadkeep", "args": ["mcp", "--tools", "family"], "timeout": 5}
    env = {"KEY": "hush", "CODEX_HOME": "/no/longer/set"}
    config = write(
        home, ".gemini/settings.json", json.dumps({"mcpServers": {"threadkeep": own | {"env": env}}})
    )
    assert "hush" not in cli("setup", "--yes").stdout
    server = json.loads(config.read_text())["mcpServers"]["threadkeep"]
    assert server["args"][-4:] == ["threadkeep", *own["args"]] and server["timeout"] == 5
    assert server["env"].keys() == {"KEY", "THREADKEEP_HOME", "THREADKEEP_BACKGROUND_SYNC"}


def test_removal_needs_no_sound_settings(home, store, cli):
    cli("setup", "codex", "--yes")
    write(store, "config.toml", "broken")
    write(home, ".gemini/settings.json", "broken")
    assert "not valid TOML" in cli("setup", "--remove", "--yes").stderr
    assert tree(home) == {".gemini/settings.json": "broken"}


def test_files_that_setup_made_go_again(home, cli):
    assert "No agent was found" in cli("setup", "--yes", status=1).stderr
    cli("setup", *CLIENTS, "timer", "--yes")
    assert len(tree(home)) > 20
    cli("setup", "--remove", "--yes")
    assert not [path for path in home.rglob("*") if path.is_file() or path.name == "threadkeep"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".claude/settings.json", '{"token": "hush", '),
        (".claude/settings.json", '{"hooks": {"PreCompact": "hush"}}'),
        (".claude.json", '["hush"]'),
        (".codex/config.toml", "hush = "),
        (".hermes/config.yaml", "hush: [\n"),
        (".hermes/config.yaml", "hush: &shared {a: 1}\nmemory: *shared\n"),
    ],
)
def test_file_that_cannot_be_edited_costs_only_its_agent(name, text, home, cli):
    write(home, name, text)
    (home / ".gemini").mkdir()
    if "claude" in name:
        (home / ".claude").mkdir(exist_ok=True)
    done = cli("setup", "--yes", status=1)
    assert name in done.stderr and "hush" not in done.stderr
    assert tree(home).keys() == {name, ".gemini/settings.json", ".gemini/skills/threadkeep/SKILL.md"}
    assert tree(home)[name] == text


def test_link_and_mode_survive_and_a_read_only_file_is_left(home, tmp_path, cli):
    real = write(tmp_path, "dotfiles/gemini.json", "{}")
    real.chmod(0o444)
    (home / ".gemini").mkdir()
    (link := home / ".gemini/settings.json").symlink_to(real)
    assert "read-only" in cli("setup", "--yes", status=1, prefix=without_privilege()).stderr
    real.chmod(0o640)
    cli("setup", "--yes")
    assert link.is_symlink() and "threadkeep" in real.read_text() and real.stat().st_mode & 0o777 == 0o640
    assert list(real.parent.iterdir()) == [real]
    cli("setup", "--remove", "--yes")
    assert link.is_symlink() and real.read_text() == "{}"


def test_relocated_agents_are_set_up_where_they_are(home, tmp_path, cli):
    variables = (
        "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME", "OPENCLAW_STATE_DIR",
        "PRIME_AGENT_CODING_AGENT_DIR", "PI_CODING_AGENT_DIR", "HERMES_HOME",
    )  # fmt: skip
    moved = {name: str(tmp_path / name) for name in variables}
    limits = {
        "THREADKEEP_EXCLUDE_PROJECTS": "/secret",
        "THREADKEEP_REACH_ONLY": "1",
        "THREADKEEP_HUB_HINT_MS": "0",
    }
    cli("setup", *CLIENTS, "--yes", THREADKEEP_TOKEN="hush", **limits, **moved)
    assert not list(home.iterdir()) and all(tree(tmp_path / name) for name in variables)
    env = json.loads((tmp_path / "CLAUDE_CONFIG_DIR/.claude.json").read_text())["mcpServers"]["threadkeep"][
        "env"
    ]
    assert env["CODEX_HOME"] == moved["CODEX_HOME"] and limits.items() <= env.items()
    assert "hush" not in env.values()


def test_commands_work_from_any_install_path(home, tmp_path, env):
    odd = tmp_path / 'it\'s a "dir" $HOME `id` 100% a=b \\ é'
    venv.create(odd / "venv", symlinks=True)
    (packages,) = (odd / "venv").glob("lib/*/site-packages")
    (packages / "ours.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    setup = [odd / "venv/bin/python", "-m", "threadkeep", "setup", "claude-code", "timer", "--yes"]
    subprocess.run(setup, env=env | {"THREADKEEP_HOME": str(odd / "store")}, check=True, capture_output=True)
    session = Claude(home).user("the wombat plan")
    write(home, "threadkeep/__init__.py", "raise SystemExit(2)")
    bare = {"env": {"HOME": str(home), "PYTHONPATH": str(home)}, "cwd": home, "text": True}

    (group,) = json.loads((home / ".claude/settings.json").read_text())["hooks"]["PreCompact"]
    command = group["hooks"][0]["command"]
    assert shlex.split(command)[2] == str(odd / "venv/bin/python")
    subprocess.run(command, shell=True, input=json.dumps({"session_id": session.id}), check=True, **bare)
    assert len(list((odd / "store").glob("checkpoints/*/*"))) == 1

    server = json.loads((home / ".claude.json").read_text())["mcpServers"]["threadkeep"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    bare["env"] |= server["env"]
    with subprocess.Popen([server["command"], *server["args"]], **pipes, **bare) as process:
        assert McpClient(process).greeting["serverInfo"]["name"] == "threadkeep"

    if sys.platform == "linux":
        unit = (home / ".config/systemd/user/threadkeep-sync.service").read_text()
        line = unit.partition("ExecStart=")[2].partition("\n")[0]
        assert "%" not in line.replace("%%", "") and "$" not in line.replace("$$", "")
        subprocess.run(shlex.split(line.replace("%%", "%").replace("$$", "$")), check=True, **bare)
        found = subprocess.check_output([THREADKEEP, "sync", "--dry-run", "--json"], env=env | server["env"])
        assert json.loads(found)["bytes"] == 0


def answering(env, *answers, client="hermes"):
    ours, theirs = pty.openpty()
    try:
        os.write(ours, "".join(f"{answer}\n" for answer in answers).encode())
        command = [THREADKEEP, "setup", client]
        return subprocess.run(
            command, env=env, stdin=theirs, capture_output=True, text=True, timeout=120
        ).stdout
    finally:
        os.close(ours)
        os.close(theirs)


def test_another_provider_is_displaced_only_on_request_and_comes_back(home, env, cli):
    config = write(home, ".hermes/config.yaml", "memory:\n  provider: honcho # mine\n")
    before = tree(home)
    assert "--replace-provider" in cli("setup", "--yes", status=1).stderr
    assert "Replace 'honcho'" in answering(env, "n")
    assert "Nothing was changed" in answering(env, "y", "") and tree(home) == before
    answering(env, "y", "yes")
    assert config.read_text() == "memory:\n  provider: threadkeep # mine\n"
    cli("setup", "--yes", "--fail-closed")
    cli("setup", "--yes")
    assert parsed(".yaml", config.read_text())["compression"] == {"checkpoint_required": True}
    config.write_text(config.read_text() + "later: 1\n")
    cli("setup", "--remove", "--yes")
    assert config.read_text() == "memory:\n  provider: honcho # mine\nlater: 1\n"
    assert "Only Hermes" in cli("setup", "codex", "--fail-closed", status=2).stderr


@pytest.mark.parametrize(
    "text",
    [
        "# only a comment",
        "memory:\ncompression: ~ # none\n",
        "memory: {}\ncompression: {checkpoint_required: false, a: [1]}\n",
        "{memory: {limit: 5}, a: 1}",
        "---\r\nmemory:\r\n  provider:\r\n  text: |\r\n    provider: no\r\n",
        "compression:\n  checkpoint_required: true",
    ],
)
def test_yaml_as_people_write_it(text, home, cli):
    config = write(home, ".hermes/config.yaml", text)
    required = ((parsed(".yaml", text) or {}).get("compression") or {}).get("checkpoint_required")
    cli("setup", "--yes", "--fail-closed")
    settings = parsed(".yaml", config.read_text())
    assert settings["memory"]["provider"] == "threadkeep" and settings["compression"]["checkpoint_required"]
    config.write_bytes(b"# later\n" + config.read_bytes())
    cli("setup", "--remove", "--yes")
    settings = parsed(".yaml", config.read_text()) or {}
    assert "threadkeep" not in config.read_text() and config.read_text().count("#") == text.count("#") + 1
    assert (settings.get("compression") or {}).get("checkpoint_required") == required


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers = { mine = { command = "x" } }\n',
        'mcp_servers.mine.command = "x"\n[tui]\na = 1\n',
        '[mcp_servers.mine]\ncommand = "x"\n[tui]\na = 1\n[mcp_servers.other]\ncommand = "y"',
        '[mcp_servers.mine]\r\ncommand = "x"\r\n',
    ],
)
def test_toml_as_people_write_it(text, home, cli):
    config = write(home, ".codex/config.toml", text)
    cli("setup", "--yes")
    assert tomllib.loads(config.read_text())["mcp_servers"]["threadkeep"]["args"][-1] == "mcp"
    config.write_bytes(config.read_bytes() + b"\n# about the next table\n[later]\n")
    cli("setup", "--remove", "--yes")
    assert tomllib.loads(config.read_text()) == tomllib.loads(text) | {"later": {}}
    assert "# about the next table\n[later]" in config.read_text()


def hooks_in(path):
    """Each hook of ours, as the agent's event, its matcher and our event."""
    return [
        (event, group.get("matcher"), hook["command"].split()[-1])
        for event, groups in json.loads(path.read_text())["hooks"].items()
        for group in groups
        for hook in group["hooks"]
    ]


@pytest.mark.parametrize(
    ("client", "name", "prompt", "failure"),
    [
        ("claude-code", ".claude/settings.json", "UserPromptSubmit", ("PostToolUseFailure", "Bash")),
        ("codex", ".codex/hooks.json", "UserPromptSubmit", ("PostToolUse", "Bash")),
        ("gemini-cli", ".gemini/settings.json", "BeforeAgent", ("AfterTool", "run_shell_command")),
    ],
)
def test_the_first_releases_hooks_stay_in_place_and_gain_the_new(client, name, prompt, failure, home, cli):
    released = pinned.load("setup")["hooks"][client]
    groups = {event: [{"hooks": [{"type": "command", "command": line}]}] for event, line in released.items()}
    before = hooks_in(path := write(home, name, json.dumps({"hooks": groups})))
    cli("setup", client, "--yes")
    new = {(prompt, None, "prompt"), (*failure, "failure"), ("SessionEnd", None, "end")}
    assert sorted(hooks_in(path), key=str) == sorted({*before, *new}, key=str)
    assert "{python}" not in path.read_text()
    cli("setup", client, "--remove", "--yes")
    assert not any("threadkeep" in text for text in tree(home).values())


def test_skill_can_be_declined_and_the_users_own_is_left_alone(home, cli):
    cli("setup", *CLIENTS, "--yes")
    skills = sorted(home.rglob("skills/threadkeep/SKILL.md"))
    assert len(skills) == len(CLIENTS)
    text = skills[0].read_text()
    assert YAML(typ="safe").load(text.split("---")[1]).keys() == {"name", "description"}
    with cli.mcp() as agent:
        assert set(re.findall(r"memory_\w+", text)) <= agent.tools().keys()
    skills[0].write_text("Mine.")
    for flag in ("--no-skill", "--remove"):
        cli("setup", *CLIENTS, "--yes")
        cli("setup", *CLIENTS, "--yes", flag)
        assert [path.read_text() for path in home.rglob("SKILL.md")] == ["Mine."]


def test_only_read_only_tools_are_allowed_and_only_on_request(home, env, cli):
    settings = write(home, ".claude/settings.json", '{"permissions": {"allow": ["Bash(ls)"]}}')
    before, policy = tree(home), home / ".gemini/policies/threadkeep.toml"
    with cli.mcp() as agent:
        reading = [name for name, tool in agent.tools().items() if tool["annotations"]["readOnlyHint"]]
    assert "memory_recall" in reading and "memory_remember" not in reading

    def allowed():
        return [rule.split("__")[-1] for rule in json.loads(settings.read_text())["permissions"]["allow"]]

    assert "--allow-tools" in cli("setup", "claude-code", "gemini-cli", "--yes").stdout
    assert allowed() == ["Bash(ls)"] and not policy.exists()
    for flags in (["--allow-tools"], []):
        cli("setup", "--yes", *flags)
        assert allowed() == ["Bash(ls)", *reading]
        assert [rule["toolName"] for rule in tomllib.loads(policy.read_text())["rule"]] == reading
    cli("setup", "--yes", "--no-allow-tools")
    assert allowed() == ["Bash(ls)"] and not policy.exists()
    for answer, rules in (("n", []), ("y", reading)):
        cli("setup", "--remove", "--yes")
        answering(env, "y", answer, client="claude-code")
        assert allowed() == ["Bash(ls)", *rules]
    cli("setup", "--remove", "--yes")
    assert tree(home) == before
