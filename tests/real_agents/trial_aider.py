"""A trial of Aider. Set REAL_AIDER, and name this file to pytest."""

import shlex
import shutil

from residue import traces

from real_agents.model import REPLY, strings
from real_agents.stage import GOAL, LATEST, URL, installed

OPTIONS = (
    "--model", "openai/coder", "--openai-api-base", f"{URL}/v1", "--api-key", "openai=zq7okapi4token",
    "--yes-always", "--no-analytics", "--no-check-update", "--no-show-model-warnings",
    "--no-show-release-notes", "--no-git", "--map-tokens", "0",
)  # fmt: skip


def test_aider(stage):
    aider = [installed("REAL_AIDER"), *OPTIONS]
    stage.env |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    shutil.rmtree(stage.project / ".git")
    typed = [GOAL, "/ask Why so slow?", "/settings", "!echo own", "/architect Plan it."]
    stage.run(*aider, input="\n".join(typed) + "\n")
    stage.run(*aider, "--verbose", "--message", f"{LATEST}  \n\nAll of them.")
    assert stage.cli.json("sync", THREADKEEP_ROOTS=f"aider:{stage.home}")["gaps"] == []
    shown = [stage.cli.json("show", one["id"], "--all") for one in stage.cli.json("sessions")["sessions"]]
    later, earlier = ([(one["role"], one["text"]) for one in session["messages"]] for session in shown)
    assert [text for role, text in earlier if role == "user"] == typed
    assert [text for role, text in earlier if role == "assistant"] == [REPLY] * 4
    assert [text for role, text in later if role != "tool"] == [f"{LATEST}  \n\nAll of them.", REPLY]
    assert traces(stage.store, "zq7okapi4token") == []
    stage.requests()
    stage.run(*aider, *shlex.split(shown[1]["resume"].partition("&& aider ")[2]), "--message", "Go on.")
    assert any(GOAL in text for text in strings(stage.requests()))
