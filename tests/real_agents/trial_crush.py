"""A trial of Crush. REAL_CRUSH is the program, such as conda-forge's."""

from real_agents.stage import DETAIL, URL, call, installed, quotes_of_detail


def test_crush(stage):
    crush = installed("REAL_CRUSH")
    stage.env |= {"CRUSH_DISABLE_PROVIDER_AUTO_UPDATE": "1", "CRUSH_DISABLE_METRICS": "1"}
    model = {"id": "mock-1", "context_window": 128_000, "default_max_tokens": 4000, "cost_per_1m_in": 3}
    provider = {"type": "openai-compat", "base_url": f"{URL}/v1", "api_key": "dummy", "models": [model]}
    models = {size: {"provider": "mock", "model": "mock-1"} for size in ("large", "small")}
    stage.write(".config/crush/crush.json", {"providers": {"mock": provider}, "models": models})
    stage.cli("setup", "crush", "--yes", "--allow-tools")

    stage.run(crush, "run", "--quiet", DETAIL)
    assert "threadkeep/SKILL.md" in stage.heard()
    stage.run(crush, "run", "--quiet", call("memory_recall", query="quokka"))
    assert quotes_of_detail(stage.heard())
    stage.run(crush, "run", "--quiet", call("bash", command="echo oops; exit 3", description="Fail"))
    stage.run(crush, "run", "--quiet", call("agent", prompt="Count the carts."))

    assert stage.cli.json("sync")["gaps"] == []
    sessions = stage.cli.json("sessions")["sessions"]
    assert {session["cwd"] for session in sessions} == {str(stage.project)}
    (child,) = (session for session in sessions if session["relation"] == "subagent")
    calls = stage.cli.json("show", child["parent"], "--work")["calls"]
    assert [one["subagent"] for one in calls] == [f"crush:{child['id']}"]
    (hit,) = stage.cli.json("search", "oops", "--role", "user")["hits"]
    assert [run["exit_code"] for run in stage.cli.json("show", hit["session"], "--work")["commands"]] == [3]
    assert [hit["role"] for hit in stage.cli.json("search", "zx81q")["hits"]] == ["user"]
