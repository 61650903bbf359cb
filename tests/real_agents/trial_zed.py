"""The real Zed, typed into on a virtual screen. It needs Xvfb, xdotool and Mesa's software Vulkan driver.

REAL_ZED names the editor itself, such as `lib/zed/zed-editor` of conda-forge's package.
"""

import os

from agents import Claude
from helpers import eventually

from real_agents.model import REPLY
from real_agents.stage import DETAIL, PATIENCE, URL, call, installed, quotes_of_detail

SETTINGS = {
    "telemetry": {"metrics": False, "diagnostics": False},
    "auto_update": False,
    "cursor_blink": False,
    "session": {"trust_all_worktrees": True},
    "language_models": {
        "openai_compatible": {
            "mock": {"api_url": f"{URL}/v1", "available_models": [{"name": "mock-1", "max_tokens": 100_000}]}
        }
    },
    "agent": {
        "default_model": {"provider": "mock", "model": "mock-1"},
        "tool_permissions": {"default": "allow"},
    },
}


def test_zed(stage):
    zed = installed("REAL_ZED")
    Claude(stage.home, cwd=stage.project).user(DETAIL)
    stage.write(".config/zed/settings.json", SETTINGS)
    stage.cli("setup", "zed", "--yes")
    stage.env |= {"DISPLAY": f":{os.getpid()}", "MOCK_API_KEY": "dummy", "SHELL": "/bin/sh"}
    stage.env |= {
        "ZED_ALLOW_EMULATED_GPU": "1",
        "ZED_ALLOW_ROOT": "true",
        "XKB_CONFIG_ROOT": "/usr/share/X11/xkb",
    }

    def said():
        found = stage.cli.json("sessions", "--client", "zed")["sessions"]
        return stage.cli.json("show", found[0]["id"])["messages"] if found else []

    def say(text):
        replies = [message["text"] for message in said()].count(REPLY)
        stage.run("xdotool", "type", "--delay", "0", f"{text}\r")
        eventually(lambda: [message["text"] for message in said()].count(REPLY) > replies, PATIENCE)

    screen = ("Xvfb", stage.env["DISPLAY"], "-screen", "0", "500x400x24", "-nolock", "-displayfd", "1")
    with (
        stage.started(*screen) as server,
        stage.started("sh", "-c", 'sleep 3; exec "$0" "$1" >&2', zed, stage.project),
    ):
        assert server.stdout.readline()
        window = stage.run("xdotool", "search", "--sync", "--name", "shop").split()[-1]
        eventually((stage.store / "archive.sqlite").exists, PATIENCE)  # Its server has started.
        stage.run("xdotool", "sleep", "20", "windowfocus", window, "key", "ctrl+shift+slash", "sleep", "20")
        say(call("terminal", command="echo no rule; exit 3", cd="shop"))
        say(call("edit_file", display_description="New", path="shop/tax.py", mode="create"))
        say(call("memory_recall", query="quokka"))
        assert quotes_of_detail(stage.heard())
    assert stage.cli.json("sync")["gaps"] == []
    (session,) = stage.cli.json("sessions", "--client", "zed")["sessions"]
    assert session["cwd"] == str(stage.project)
    assert [message["text"][:4] for message in said() if message["role"] == "user"] == ["CALL"] * 3
    assert "no rule" in [message["text"] for message in said()]
    assert stage.cli.json("versions", stage.project / "tax.py")["versions"]
    assert stage.cli.json("search", "zx81q", "--client", "zed")["hits"] == []
