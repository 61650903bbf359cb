"""Once a person opts in, the hub follows their machine without being asked."""

import json

from agents import Claude
from helpers import eventually


def test_nothing_is_pushed_unasked_until_one_opts_in_and_doctor_says_how_far_behind(laptop, relay, ada):
    session = Claude(laptop.home, cwd=laptop.shop).user("a wombat")
    Claude(laptop.home, cwd=laptop.home / "diary").user("a private quokka")
    laptop.push_shop()
    session.assistant("a quokka").user("two quokkas")
    laptop.cli("sync")
    behind = laptop.cli.json("doctor")["hub"]
    assert (behind["unpushed_messages"], behind["pushes_automatically"]) == (2, False)
    assert behind["behind_since"] == laptop.search('"a quokka"')[0].time.isoformat(timespec="milliseconds")
    assert "by 2 messages" in laptop.cli("doctor").stdout and "quokka" not in relay.heard.split("/search")[0]

    laptop.push("--auto")
    session.assistant("a numbat")
    relay.fail(503)
    assert "automatic push failed" in laptop.cli("sync").stderr
    relay.fail(None)
    assert "automatic push failed" in laptop.cli("doctor").stdout
    ended = json.dumps({"session_id": session.id, "cwd": str(laptop.shop)})
    laptop.cli("hook", "claude-code", "end", input=ended)
    eventually(lambda: not laptop.cli.json("doctor")["hub"]["warnings"])
    assert ada.snippets("numbat") == ["a numbat"] and ada.snippets("private") == []
    assert laptop.cli.json("doctor")["hub"]["behind_since"] is None

    laptop.push("--no-auto")
    session.user("a bilby")
    laptop.cli("sync")
    assert "bilby" not in relay.heard


def test_a_server_pushes_while_it_runs_and_when_it_ends(laptop, ada):
    session = Claude(laptop.home, cwd=laptop.shop).user("a wombat")
    laptop.push("--auto", "--project", laptop.shop)
    session.assistant("a numbat")
    server = laptop.cli.start("mcp")
    try:
        eventually(lambda: ada.snippets("numbat"))
        session.user("a bilby")
    finally:
        server.communicate("", timeout=60)
    eventually(lambda: ada.snippets("bilby"))
