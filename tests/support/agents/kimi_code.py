"""Kimi Code as 2.1 lays its files out, and Kimi CLI as 1.50 does."""

import json
from hashlib import md5, sha256

from agents.base import Writer, line, new_id
from agents.files import save


def text(words):
    return {"type": "text", "text": words}


class Kimi(Writer):
    client, folder, variable = "kimi-code", ".kimi-code", "KIMI_CODE_HOME"

    def begin(self):
        self.top = self.parent.top if self.parent else self
        if self.parent:
            self.name = f"agent-{len(self.top.state['agents']) - 1}"
            self.id = f"{self.name}.{self.top.id}"
            # The field is "main" at any depth, and only the label is right.
            labels = {"parentAgentId": self.parent.name, "profileName": "coder"}
            self.top.state["agents"][self.name] = {"type": "sub", "parentAgentId": "main", "labels": labels}
        else:
            self.name, self.id = "main", f"session_{self.id}"
            self.session = (
                self.root / f"sessions/wd_shop_{sha256(self.cwd.encode()).hexdigest()[:12]}/{self.id}"
            )
            self.state = {"id": self.id, "version": 2, "cwd": self.cwd, "createdAt": self.milliseconds()}
            self.state |= {"agents": {"main": {"type": "main"}}, "custom": {}}
        self.top.describe(**({"forkedFrom": self.fork_of.id} if self.fork_of else {}))
        self.path = self.top.session / "agents" / self.name / "wire.jsonl"
        if self.fork_of:
            self.write(*self.fork_of.records).record("forked")
        else:
            self.write({"type": "metadata", "protocol_version": "1.5", "created_at": self.milliseconds()})

    def describe(self, **fields):
        self.state |= fields
        save(self.session / "state.json", self.state)
        return self

    def record(self, kind, **fields):
        return self.write({"type": kind, "agentId": self.name, **fields, "time": self.milliseconds()})

    def message(self, *words, **origin):
        message = {"role": "user", "content": list(map(text, words)), "toolCalls": [], "origin": origin}
        return self.record("context.append_message", message=message)

    def user(self, words):
        origin = {"kind": "system_trigger", "name": "subagent"} if self.parent else {"kind": "user"}
        self.record("turn.prompt", input=[text(words)], origin=origin).message(words, **origin)
        if not self.parent:
            self.describe(lastPrompt=words[:4000], updatedAt=self.milliseconds())
        return self.record("agent.message.appended", message={"message": self.records[-1]["message"]})

    def event(self, kind, **fields):
        return self.record("context.append_loop_event", event={"type": kind, "uuid": new_id(), **fields})

    def assistant(self, words):
        return self.event("step.begin").event("content.part", part=text(words)).event("step.end")

    def reason(self, words):
        return self.event("content.part", part={"type": "think", "think": words})

    def tool(self, name, arguments, output, failed=False, **more):
        call = f"{name}_0"
        self.event("tool.call", toolCallId=call, name=name, args=arguments, **more)
        return self.event("tool.result", toolCallId=call, result={"output": output, "isError": failed})

    def shell(self, command, output, failed=False):
        return self.tool("Bash", {"command": command}, output, failed)

    def compact(self, summary):
        self.record("full_compaction.begin", source="manual")
        told = f"The conversation so far has been compacted to free up context.\n{summary}"
        return self.record("context.apply_compaction", summary=summary, contextSummary=told)

    def boilerplate(self, words):
        self.record("profile.bind", systemPrompt=words).record("llm.tools_snapshot", tools=[words])
        self.message(f"<system-reminder>\n{words}\n</system-reminder>", kind="injection")
        return self.message(f"<hook_result>\n{words}\n</hook_result>", kind="hook_result")

    def rename(self, title):
        return self.describe(title=title, titleKind="custom", isCustomTitle=True)

    def unknown(self, words):
        return self.record("hologram", words=words)

    def log_in(self, token):
        save(self.root / "credentials/kimi-code.json", {"access_token": token})
        save(self.root / "config.toml", f'[providers.kimi]\napi_key = "{token}"\n')
        return self


class KimiCli(Writer):
    client, folder, variable = "kimi-code", ".kimi", "KIMI_SHARE_DIR"
    has_compaction = False  # Its log has no summary.
    has_subagents = False  # None that start others.
    has_restore = (
        False  # Its folder is named in a file of all projects', which it writes when it starts there.
    )

    def begin(self):
        digest = md5(self.cwd.encode(), usedforsecurity=False).hexdigest()
        self.session = self.root / "sessions" / digest / self.id
        if self.parent:
            self.session = self.parent.session / "subagents" / self.id[:9]
            self.id = f"{self.session.name}.{self.parent.id}"
        self.path, projects = self.session / "wire.jsonl", self.root / "kimi.json"
        known = json.loads(projects.read_text())["work_dirs"] if projects.exists() else []
        save(projects, {"work_dirs": [*known, {"path": self.cwd, "kaos": "local"}]})
        self.write(
            *(self.fork_of.records if self.fork_of else [{"type": "metadata", "protocol_version": "1.10"}])
        )
        if self.fork_of:
            save(
                self.session / "state.json",
                {"custom_title": "Fork: one", "wire_mtime": self.now().timestamp()},
            )

    def message(self, kind, payload):
        return self.write(
            {"timestamp": self.now().timestamp(), "message": {"type": kind, "payload": payload}}
        )

    def remember(self, role, words):
        with (self.session / "context.jsonl").open("a") as file:
            file.write(line({"role": role, "content": words}))
        return self

    def user(self, words):
        return self.message("TurnBegin", {"user_input": [text(words)]}).remember("user", words)

    def assistant(self, words):
        return (
            self.message("StepBegin", {"n": 1})
            .message("ContentPart", text(words))
            .remember("assistant", words)
        )

    def reason(self, words):
        return self.message("ContentPart", {"type": "think", "think": words})

    def tool(self, name, arguments, output, error=None):
        function = {"name": name, "arguments": json.dumps(arguments)}
        self.message("ToolCall", {"type": "function", "id": f"{name}:0", "function": function})
        result = {"is_error": bool(error), "output": output, "message": error or "Done."}
        return self.message("ToolResult", {"tool_call_id": f"{name}:0", "return_value": result})

    def shell(self, command, output, error=None):
        return self.tool("Shell", {"command": command}, output, error)

    def boilerplate(self, words):
        self.message("TurnBegin", {"user_input": f"<system-reminder>{words}</system-reminder>"})
        return self.remember("_system_prompt", words)

    def rename(self, title):
        save(self.session / "state.json", {"version": 1, "custom_title": title})
        return self

    def unknown(self, words):
        return self.message("hologram", {"words": words})

    log_in = Kimi.log_in


WRITERS = [Kimi, KimiCli]
