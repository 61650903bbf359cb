"""What each agent's hook input says of a command. The shapes are those that the real agents send."""

import json

import pytest

from threadkeep.agents import AGENTS

COMMAND, ERROR = "make itest", "Error: connect ECONNREFUSED 127.0.0.1:5433"


def failure(client, **event):
    return AGENTS[client].host.failure({"tool_input": {"command": COMMAND}} | event)


def test_claude_code_reports_only_failures():
    assert failure("claude-code", tool_name="Bash", error=ERROR) == (COMMAND, ERROR)
    assert failure("pi", error=ERROR) == (COMMAND, ERROR)
    assert failure("claude-code", tool_name="Bash", error=ERROR, is_interrupt=True) is None
    assert failure("claude-code", tool_name="mcp__ssh__run", error=ERROR) is None


@pytest.mark.parametrize(("code", "is_failure"), [(2, True), (0, False), (130, False)])
def test_the_exit_code_of_codex_is_taken_from_its_rollout(tmp_path, code, is_failure):
    def ended(call, code, output):
        item = {"type": "CommandExecution", "id": call, "aggregated_output": output, "exit_code": code}
        return json.dumps({"type": "event_msg", "payload": {"type": "item_completed", "item": item}}) + "\n"

    rollout = tmp_path / "rollout.jsonl"
    rollout.write_text(ended("call_1", code, ERROR) + ended("call_2", 1 - bool(code), "call_1 " * 20_000))
    event = {"tool_name": "Bash", "tool_use_id": "call_1", "transcript_path": str(rollout)}
    assert failure("codex", **event, tool_response=ERROR) == ((COMMAND, ERROR) if is_failure else None)


def test_codex_with_no_rollout_is_judged_by_the_output():
    def said(output, command=COMMAND):
        return failure("codex", tool_name="Bash", tool_input={"command": command}, tool_response=output)

    assert said(ERROR) == (COMMAND, ERROR)
    assert said("12 passed, 0 errors") is None
    assert said(ERROR, "tail -n 20 server.log") is None
    assert said("Process exited with code 2\nOutput:\nno database") == (COMMAND, "no database")
    assert said(f"Process exited with code 0\nOutput:\n{ERROR}") is None


def test_gemini_cli_states_an_exit_code_only_for_a_failure():
    def said(ending, tool="run_shell_command"):
        content = f"<untrusted_context>\nOutput: {ERROR}{ending}\nProcess Group PGID: 7\n</untrusted_context>"
        return failure("gemini-cli", tool_name=tool, tool_response={"llmContent": content})

    assert said("\nExit Code: 2") == (COMMAND, f"{ERROR}\nExit Code: 2")
    assert said("") is said("\nSignal: 2") is said("\nExit Code: 2", "read_file") is None


@pytest.mark.parametrize("client", AGENTS)
@pytest.mark.parametrize("odd", [None, 7, [], [7], {}, {"llmContent": 7}, ""])
def test_an_odd_event_is_no_failure(client, odd):
    for tool in ("Bash", "run_shell_command"):
        assert failure(client, tool_name=tool, tool_response=odd, error=odd, transcript_path=odd) is None
        assert failure(client, tool_name=tool, tool_input=odd, tool_response=ERROR, error=ERROR) is None
