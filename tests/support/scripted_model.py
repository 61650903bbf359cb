"""A model on loopback that plays a script, in OpenAI's and Anthropic's formats.

A line of the script is a text, a `Call` or a list of them, an HTTP status, a `Refusal`, a `Cut` line, one
of the faults below, or a function of the request that returns one of those.
"""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

SILENCE, RESET, HTML, BREAK_OFF = "silence", "reset", "html", "break off"


class Call(NamedTuple):
    name: str
    written: str


class Refusal(NamedTuple):
    status: int
    error: dict
    retry_after: str = ""


class Cut(NamedTuple):
    """A line that ends at the cap on output."""

    line: object


def call(name, /, **arguments):
    return Call(name, json.dumps(arguments))


def openai_reply(text, calls, is_cut):
    listed = [
        {
            "index": number,
            "id": f"c{number}",
            "type": "function",
            "function": {"name": name, "arguments": written},
        }
        for number, (name, written) in enumerate(calls)
    ]
    ending = {"index": 0, "finish_reason": "length" if is_cut else "tool_calls" if calls else "stop"}
    whole = {"choices": [ending | {"message": {"role": "assistant", "content": text, "tool_calls": listed}}]}
    deltas = [{"content": text[:5]}, {"content": text[5:]}]
    for one in listed:
        name, written = one["function"].values()
        deltas.append({"tool_calls": [one | {"function": {"name": name, "arguments": written[:3]}}]})
        deltas.append({"tool_calls": [{"index": one["index"], "function": {"arguments": written[3:]}}]})
    choices = [*({"index": 0, "delta": delta} for delta in deltas), ending | {"delta": {}}]
    return whole, [{"choices": [choice]} for choice in choices]


def anthropic_reply(text, calls, is_cut):
    parts = [({"type": "text", "text": text}, {"type": "text_delta", "text": text})] if text else []
    for number, (name, written) in enumerate(calls):
        block = {"type": "tool_use", "id": f"c{number}", "name": name, "input": written}
        with suppress(ValueError):
            block["input"] = json.loads(written)
        parts.append((block, {"type": "input_json_delta", "partial_json": written}))
    reason = {"stop_reason": "max_tokens" if is_cut else "tool_use" if calls else "end_turn"}
    message = {"id": "m", "type": "message", "role": "assistant", "content": []}
    events = [{"type": "message_start", "message": message}]
    for index, (block, delta) in enumerate(parts):
        empty = block | ({"text": ""} if "text" in block else {"input": {}})
        events.append({"type": "content_block_start", "index": index, "content_block": empty})
        events.append({"type": "content_block_delta", "index": index, "delta": delta})
    events.append({"type": "message_delta", "delta": reason})
    return message | reason | {"content": [block for block, _ in parts]}, events


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        self.answer(200, json.dumps({"data": self.server.models}))

    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(request)
        server.paths.append(self.path)
        server.keys.add(self.headers["Authorization"] or self.headers["x-api-key"])
        line = server.script.pop(0) if server.script else 418
        line = line(request) if callable(line) else line
        if isinstance(line, int):
            self.answer(line, json.dumps({"error": {"message": f"scripted {line}"}}))
        elif isinstance(line, Refusal):
            self.answer(line.status, json.dumps({"error": line.error}), retry_after=line.retry_after)
        elif line == HTML:
            self.answer(200, "<html>Sign in</html>", "text/html")
        elif line == SILENCE:
            server.ended.wait()
        elif line != RESET:
            self.speak(line, request.get("stream"))

    def speak(self, line, streams):
        if is_cut := isinstance(line, Cut):
            line = line.line
        text, calls = (
            (line, []) if isinstance(line, str) else ("", [line] if isinstance(line, Call) else line)
        )
        whole, events = (anthropic_reply if self.path.endswith("/messages") else openai_reply)(
            text, calls, is_cut
        )
        if not streams:
            return self.answer(200, json.dumps(whole))
        sent = events[:-1] if line == BREAK_OFF else events
        lines = (f"event: {event['type']}\n" if "type" in event else "" for event in sent)
        body = "".join(
            f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(lines, sent, strict=True)
        )
        return self.answer(200, body, "text/event-stream")

    def answer(self, status, text, kind="application/json", retry_after=""):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            if retry_after:
                self.send_header("Retry-After", retry_after)
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.ended = f"http://127.0.0.1:{self.server_port}", threading.Event()
        self.script, self.requests, self.paths, self.keys, self.models = [], [], [], set(), []

    def plays(self, *lines):
        self.script[:], self.requests[:] = lines, []

    def told(self, number=-1):
        """The latest turn of a request, such as the results of the calls before it."""
        return json.dumps(self.requests[number]["messages"][-1], ensure_ascii=False)


@contextmanager
def scripted_model():
    with Model() as model:
        thread = threading.Thread(target=model.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield model
        finally:
            model.ended.set()
            model.shutdown()
            thread.join()
