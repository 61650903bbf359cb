"""What the trials share: a check of the brief, and how the heirs of pi and of OpenCode are driven."""

import html
import json
from contextlib import contextmanager

from real_agents.stage import BRIEF, GOAL, URL, call, quotes_of_detail

MODELS = {"baseUrl": f"{URL}/v1", "api": "openai-completions", "apiKey": "dummy"}
OPENCODE_PROVIDER = {
    "npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"},
    "models": {"coder": {"limit": {"context": 128_000, "output": 4000}}},
}
FILLER = "Filler. " * 300


def assert_carries_on(stage, say):
    say("Go on.")
    heard = html.unescape(stage.heard())  # Gemini CLI escapes what a hook says.
    assert BRIEF in heard and f"> {GOAL}" in heard and not quotes_of_detail(heard)
    say(call("memory_recall", query="quokka"))
    assert quotes_of_detail(stage.heard())
    assert stage.cli.json("search", '"Handoff from"')["hits"] == []


def post(stage, port_and_path, body, *headers):
    options = [f"-H{header}" for header in ("Content-Type: application/json", *headers)]
    url = f"http://127.0.0.1:{port_and_path}"
    return json.loads(stage.run("curl", "-sSf", *options, "-d", json.dumps(body), url))


class PiRpc:
    """pi or a fork of it, with `--mode rpc`."""

    def __init__(self, lines):
        self._lines = lines

    def say(self, text):
        self._lines.send(type="prompt", message=text)
        self._lines.until(type="agent_end")

    def ask(self, command):
        self._lines.send(type=command)
        answer = self._lines.until(type="response", command=command)
        assert answer["success"]
        return answer.get("data")


@contextmanager
def pi_rpc(stage, program):
    with stage.talking(program, "--mode", "rpc") as lines:
        yield PiRpc(lines)


class OpenCodeServer:
    """OpenCode or a fork of it, with `serve`. It is prompted in its latest `session`."""

    def __init__(self, stage):
        self._stage = stage
        self.new_session()

    def new_session(self):
        self.session = post(self._stage, "4096/session", {})["id"]

    def ask(self, route, **body):
        return post(self._stage, f"4096/session/{self.session}/{route}", body)

    def say(self, text):
        self.ask("message", parts=[{"type": "text", "text": text}])

    def compact(self):
        self.ask("summarize", providerID="mock", modelID="coder")


@contextmanager
def opencode_server(stage, program):
    with stage.started(program, "serve", "--port", 4096) as server:
        assert any("listening" in line for line in server.stdout)
        yield OpenCodeServer(stage)
