"""Agents that are not installed, and those that are but cannot be read."""

import subprocess
import sys

from agents import Claude
from helpers import write_files


def test_doctor_names_an_agent_that_it_cannot_read(home, cli):
    write_files(home, {".amplify/state": "", ".codeium/config.json": "{}"})
    assert cli.json("doctor")["warnings"] == []
    write_files(home, {".local/share/amp/history.jsonl": "", ".codeium/windsurf/cascade/a.pb": "?"})
    report = cli.json("doctor")
    amp, windsurf = report["warnings"]
    assert amp.startswith("Amp is installed") and "server" in amp
    assert windsurf.startswith("Windsurf is installed") and "encrypts" in windsurf
    assert report["healthy"] and windsurf in cli("doctor").stdout


def test_doctor_gives_absent_agents_one_paragraph(home, cli):
    Claude(home).user("hello")
    cli("sync")
    present, _, absent = cli("doctor").stdout.partition("Agents not found: ")
    assert "claude-code  1 session" in present and "codex" not in present and absent.startswith("codex, ")


def test_a_search_loads_only_the_agents_that_are_there(home, env):
    Claude(home).user("hello")
    script = (
        "import sys, threadkeep; memory = threadkeep.Memory.open(); memory.sync(); memory.search('hello');"
        "print(*(name for name, module in sys.modules.items() if hasattr(module, 'SPEC')))"
    )
    loaded = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True).stdout
    assert set(loaded.split()) - {"threadkeep.agents.custom"} == {"threadkeep.agents.claude_code"}


def test_the_windows_profile_is_read_from_wsl(tmp_path, open_memory):
    session = Claude(profile := tmp_path / "c/Users/Zoë A", cwd="C:\\shop").user("a windows wombat")
    memory = open_memory(PATH=f"/usr/bin:{profile}/AppData/Local/Microsoft/WindowsApps")
    assert memory.sync().gaps == [] and [hit.session for hit in memory.search("wombat")] == [session.id]


def test_a_variable_of_an_agent_that_marks_no_command_does_no_harm(cli):
    assert cli("sessions", PI_OFFLINE="1", GOOSE_MODE="auto").stdout == "0 sessions.\n"
