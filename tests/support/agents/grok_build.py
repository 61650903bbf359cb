"""Grok Build's session folders."""

import json
from urllib.parse import quote

from agents.base import Writer, line, new_id
from agents.files import save


def text(words, **marks):
    return {"type": "text", "text": words} | ({"_meta": marks} if marks else {})


class Grok(Writer):
    client, folder, variable = "grok-build", ".grok", "GROK_HOME"

    def begin(self):
        self.path = self.root / "sessions" / quote(self.cwd, safe="") / self.id / "updates.jsonl"
        self.summary = {"info": {"id": self.id, "cwd": self.cwd}, "created_at": self.iso()}
        self.describe(session_summary="", head_branch="trunk")
        if self.parent:
            self.describe(session_kind="subagent")
            named = {"parent_session_id": self.parent.id, "child_session_id": self.id}
            save(self.parent.path.parent / "subagents" / self.id / "meta.json", named)
            self.parent.update("subagent_spawned", **named, description=self.options.get("task", ""))
        if self.fork_of:
            self.describe(parent_session_id=self.fork_of.id, forked_at=self.iso(), session_kind="fork")
            for record in self.fork_of.records:
                copy = {"timestamp": self.milliseconds() // 1000, "params": record["params"] | self.named()}
                self.write(record | copy)

    def named(self):
        return {"sessionId": self.id}

    def describe(self, **fields):
        self.summary |= fields | {"updated_at": self.iso()}
        save(self.path.with_name("summary.json"), json.dumps(self.summary, indent=2))
        return self

    def update(self, kind, /, **fields):
        time = self.milliseconds()
        params = self.named() | {"update": {"sessionUpdate": kind, **fields}}
        params["_meta"] = {"eventId": f"{self.id}-{len(self.records)}", "agentTimestampMs": time}
        method = "session/update" if kind.endswith("chunk") or "tool_call" in kind else "_x.ai/session/update"
        return self.write({"timestamp": time // 1000, "method": method, "params": params})

    def remember(self, role, words):
        with self.path.with_name("chat_history.jsonl").open("a") as file:
            file.write(line({"type": role, "content": [text(words)]}))
        return self.describe()

    def user(self, words, shown=None, **marks):
        content = text(words, **shown or {})
        self.update("user_message_chunk", content=content, _meta={"modelId": "grok-4.6", **marks})
        return self.remember("user", f"<user_query>\n{words}\n</user_query>")

    def assistant(self, words):
        return self.update("agent_message_chunk", content=text(words)).remember("assistant", words)

    def reason(self, words):
        return self.update("agent_thought_chunk", content=text(words))

    def call(self, name, arguments):
        if name.startswith("mcp__"):
            name, arguments = "use_tool", {"tool_name": name.removeprefix("mcp__"), "tool_input": arguments}
        call, marks = f"call_{new_id()}", {"x.ai/tool": {"version": 1, "name": name}}
        self.update("tool_call", toolCallId=call, title=name, rawInput=arguments, _meta=marks)
        self.update("tool_call_update", toolCallId=call, title="Running it", rawInput=arguments)
        return call

    def tool(self, name, arguments, output, /, status="completed", **raw):
        shown = {"content": [{"type": "content", "content": text(output)}]} if output else {}
        call = self.call(name, arguments)
        return self.update("tool_call_update", toolCallId=call, status=status, rawOutput=raw, **shown)

    def shell(self, command, output, code=0):
        raw = {"type": "Bash", "output": list(output.encode()), "exit_code": code}
        return self.tool("run_terminal_command", {"command": command}, output, **raw)

    def compact(self, summary):
        name, opening = new_id(), "This session is being continued from a previous conversation."
        closing = "Full verbatim rollouts of previous segments are available at compaction/segment_*.md."
        told = {"type": "user", "content": [text(f"{opening}\n\nSummary:\n{summary}\n\n{closing}")]}
        history = [{"type": "system", "content": "You are Grok."}, told]
        saved = {"checkpoint_id": name, "compacted_history": history, "created_at": self.iso()}
        save(self.path.parent / "compaction_checkpoints" / f"{name}.json", saved)
        save(self.path.with_name("chat_history.jsonl"), "".join(map(line, history)))
        return self.update("compaction_checkpoint", checkpoint_id=name)

    def boilerplate(self, words):
        return self.update("hook_annotation", message=words).remember("system", words)

    def rename(self, title):
        return self.describe(generated_title=title, title_is_manual=True)

    def unknown(self, words):
        return self.update("hologram", words=words)

    def log_in(self, token):
        save(self.root / "config.toml", f'[model.mine]\napi_key = "{token}"\n')
        return super().log_in(token).describe(git_remotes=[f"https://me:{token}@example.com/shop.git"])


WRITERS = [Grok]
