"""A scripted model on loopback, in the dialects of Anthropic, OpenAI and Gemini. It logs every request.

A prompt that holds `CALL <end of a tool's name> <JSON>` calls that tool. All else gets a fixed reply, so
a detail can come back after compaction only through threadkeep. Run it in a network namespace of its own.
"""

import fcntl
import json
import re
import socket
import struct
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 18080
REPLY = "Noted, and nothing more to add."


def chosen_call(request):
    """The tool's name, namespace and arguments, if the latest prompt asks for one and has no answer yet."""
    turns = request.get("messages") or request.get("input") or request.get("contents") or []
    for turn in reversed(turns):
        if turn.get("role") in ("assistant", "model") or turn.get("type") == "function_call":
            return None
        for text in strings(turn):
            if asked := re.search(r"(?m)^(?:\[[^]]*\] )?CALL (\w+) (\{.*\})$", text):
                found = (tool for tool in tools(request.get("tools") or []) if tool[0].endswith(asked[1]))
                return (tool := next(found, None)) and (*tool, json.loads(asked[2]))
    return None


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def tools(listed, namespace=None):
    for tool in listed:
        if nested := tool.get("tools") or tool.get("functionDeclarations"):
            yield from tools(nested, tool.get("name"))
        else:
            yield tool.get("function", tool).get("name", ""), namespace


def anthropic(request, call, id):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": REPLY}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{id}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": request["model"]}
    if not request.get("stream"):
        return message | {
            "content": [{"type": "text", "text": REPLY}],
            "stop_reason": "end_turn",
            "usage": usage,
        }
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def responses(request, call, id):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]}
    if call:
        item = {"type": "function_call", "call_id": f"call_{id}", "name": call[0], "namespace": call[1]}
        item["arguments"] = json.dumps(call[2])
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    return [
        {"type": "response.created", "response": {"id": f"resp_{id}"}},
        {"type": "response.output_item.done", "item": item | {"id": f"item_{id}"}},
        {"type": "response.completed", "response": {"id": f"resp_{id}", "usage": usage}},
    ]


def chat(request, call, id):
    reply = " ".join([REPLY] * (30 if request["model"] == "wordy" else 1))  # Grok refuses a short summary.
    message, reason = {"role": "assistant", "content": reply}, "tool_calls" if call else "stop"
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[2])}
        calls = [{"index": 0, "id": f"call_{id}", "type": "function", "function": function}]
        message = {"role": "assistant", "content": None, "tool_calls": calls}
    kind = "chat.completion.chunk" if request.get("stream") else "chat.completion"
    head = {"id": id, "object": kind, "created": 1, "model": request["model"]}
    usage = {"usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}}
    if not request.get("stream"):
        return head | usage | {"choices": [{"index": 0, "message": message, "finish_reason": reason}]}
    return [
        head | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        head | usage | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]},
    ]


def gemini(call, is_streamed):
    text = REPLY if is_streamed else f"<state_snapshot>{REPLY}</state_snapshot>"
    part = {"functionCall": {"name": call[0], "args": call[2]}} if call else {"text": text}
    usage = {"promptTokenCount": 50_000, "candidatesTokenCount": 10, "totalTokenCount": 50_010}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    answer = {"candidates": [candidate], "usageMetadata": usage}
    return [answer] if is_streamed else answer


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        dialect = {"messages": anthropic, "responses": responses, "completions": chat}.get(
            path.split("/")[-1]
        )
        if not dialect and not path.endswith("enerateContent"):
            return self.send_error(404)
        with open(sys.argv[1], "a") as log:
            fcntl.flock(log, fcntl.LOCK_EX)
            print(json.dumps(request), file=log, flush=True)
        call = chosen_call(request)
        answer = dialect(request, call, uuid.uuid4().hex) if dialect else gemini(call, "stream" in path)
        kind, body = "application/json", json.dumps(answer)
        if isinstance(answer, list):
            events = (
                (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
                for event in answer
            )
            kind, body = "text/event-stream", "".join(events) + "data: [DONE]\n\n" * (dialect is chat)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return self.wfile.write(body.encode())

    def do_GET(self):
        self.send_error(404)

    def log_message(self, *_):
        pass


def raise_loopback():
    set_flags, up = 0x8914, 0x1
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up))


if __name__ == "__main__":
    raise_loopback()
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print("ready", flush=True)
    sys.stdin.read()
