"""DeepSeek Harness's logs: today's compressed ones, and the first format with compression off."""

import json
import re

import zstandard

from agents.base import Writer, line, new_id


def text(words):
    return [{"type": "text", "text": words}]


class DeepSeek(Writer):
    client, folder, variable = "deepseek-harness", ".dsh", "DSH_HOME"
    has_text_file = False
    version, name = 4, "session.v4.jsonl.zstd"

    def begin(self):
        project = re.sub(r"[^A-Za-z0-9._/-]", lambda found: f"~{ord(found[0]):04X}", self.cwd)
        self.path = self.root / "sessions" / f"-{project.replace('/', '-')}--" / self.id / self.name
        self.depth = self.parent.depth + 1 if self.parent else 0
        header = {"type": "session", "version": self.version, "id": self.id, "createdAt": self.milliseconds()}
        header |= {"cwd": self.cwd, "delegationDepth": self.depth} | self.options.get("header", {})
        if source := self.parent or self.fork_of:
            header |= {"parentSession": source.id} | ({"origin": "subagent"} if self.parent else {})
        self.write(header)
        if self.fork_of:
            self.write(*self.fork_of.records[1:]).event("session/end-seed", {"inherited": True})

    def write(self, *records):
        self.records += records
        for record in records:
            self.raw(line(record).encode())
        return self

    def raw(self, data):
        return super().raw(zstandard.ZstdCompressor(write_checksum=True).compress(data))

    def event(self, kind, data, **extra):
        envelope = {"type": kind, "seq": len(self.records) - 1, "time": self.milliseconds()}
        return self.write(envelope | {"data": data} | extra)

    def source(self, plugin):
        return {"kind": plugin}

    def message(self, content, source, surface="append"):
        message = {"content": content, "source": source, "role": "user", "id": new_id()}
        return self.event("user/message", message, surfaceOp=surface)

    def queue(self, content):
        inserted = [{"content": content, "source": {"kind": "user"}, "role": "user", "id": new_id()}]
        return self.event("agent/inbox/spliced", {"target": "next-turn", "start": 0, "inserted": inserted})

    def user(self, words):
        advice = text(f'Your parent agent id is "{self.parent.id}". Report to it.') if self.parent else []
        self.queue(content := text(words) + advice).event("turn/start", {"turn": 1})
        return self.message(content, {"kind": "user"})

    def reply(self, block, **usage):
        source = {"kind": "model", "provider": "deepseek-official", "model": "deepseek-flash"}
        message = {"role": "assistant", "content": [block], "source": source, "id": new_id()}
        return self.event("assistant/message", {"message": message, "usage": usage}, surfaceOp="append")

    def assistant(self, words, **usage):
        return self.reply(*text(words), **usage)

    def reason(self, words):
        return self.reply({"type": "reasoning", "text": words})

    def result(self, fields):
        return {"role": "tool", **fields}

    def tool(self, name, arguments, output, failed=False):
        call, fields = f"call_{new_id()}", {"name": name, "arguments": json.dumps(arguments)}
        self.reply({"type": "tool-call", "id": call, **fields}).event("tool/call", {"callId": call, **fields})
        message = self.result({"toolCallId": call, "content": text(output), "isError": failed})
        message |= {"source": {"kind": "tool", "callId": call}, "id": new_id()}
        return self.event("tool/result", {"message": message}, surfaceOp="append")

    def compact(self, summary):
        self.event("compaction/summary", {"compactionId": new_id(), "summary": text(summary)})
        wrapped = text(f"This is an automatically generated checkpoint.\n{summary}")
        return self.message(wrapped, self.source("compact-checkpoint"), {"op": "replace", "startSeq": 0})

    def boilerplate(self, words):
        self.event("system/message", {"message": {"role": "system", "content": text(words)}})
        for plugin in ("runtime-context", "agent-instructions", "threadkeep"):
            self.message(text(words), self.source(plugin))
        return self

    def rename(self, title):
        return self.event("session/title", {"title": title, "messageSeqs": [], "source": {"kind": "user"}})

    def unknown(self, words):
        return self.event("hologram", {"words": words})

    def log_in(self, token):
        (self.root / ".credentials.yaml").write_text(f"DEEPSEEK_API_KEY: {token}\n")
        return self


class DeepSeekFirstFormat(DeepSeek):
    has_text_file = True
    version, name = 0, "session.jsonl"
    raw = Writer.raw

    def source(self, plugin):
        return {"kind": "plugin", "plugin": plugin}

    def result(self, fields):
        return {"role": "user", "content": [{"type": "tool-result", **fields}]}

    def assistant(self, words, **usage):
        self.write({"type": "text-chunks", "time0": self.milliseconds(), "data": {"texts": [words]}})
        return super().assistant(words, **usage)


WRITERS = [DeepSeek, DeepSeekFirstFormat]
