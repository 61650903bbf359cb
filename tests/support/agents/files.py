"""Agents that write JSON lines."""

import json
import re

from agents.base import Writer, line, new_id


def save(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(value if isinstance(value, str) else json.dumps(value))


class Claude(Writer):
    client, folder, variable = "claude-code", ".claude", "CLAUDE_CONFIG_DIR"

    def begin(self):
        self.top = self.parent.top if self.parent else self
        if self.parent:
            self.path = self.top.path.with_suffix("") / "subagents" / f"agent-{self.id}.jsonl"
            nested = {} if self.parent is self.top else {"parentAgentId": self.parent.id}
            save(self.path.with_suffix(".meta.json"), {"agentType": "general-purpose", **nested})
        else:
            self.path = self.root / "projects" / re.sub(r"\W", "-", self.cwd) / f"{self.id}.jsonl"
            self.write({"type": "queue-operation", "operation": "dequeue", "sessionId": self.id})
        for record in self.fork_of.records if self.fork_of else ():
            if "uuid" in record:
                origin = {"forkedFrom": {"sessionId": self.fork_of.id, "messageUuid": record["uuid"]}}
                self.write(record | {"sessionId": self.id} | ({} if self.options.get("unmarked") else origin))

    def record(self, role, content, **extra):
        envelope = {"uuid": new_id(), "sessionId": self.top.id, "cwd": self.cwd, "timestamp": self.iso()}
        message = {"role": role, "content": content}
        return {"type": role, "isSidechain": bool(self.parent), "message": message, **envelope, **extra}

    def user(self, content, **extra):
        return self.write(self.record("user", content, **extra))

    def reply(self, block, **extra):
        return self.write(self.record("assistant", [block], **extra))

    def assistant(self, text, **extra):
        return self.reply({"type": "text", "text": text}, **extra)

    def reason(self, text):
        return self.reply({"type": "thinking", "thinking": text, "signature": "c2lnbmF0dXJl"})

    def tool(self, name, arguments, output, **result):
        call = f"toolu_{new_id()}"
        self.reply({"type": "tool_use", "id": call, "name": name, "input": arguments})
        block = {"type": "tool_result", "tool_use_id": call, "content": output, **result}
        return self.user([block], toolUseResult={"stdout": output})

    def compact(self, summary):
        self.write({"type": "system", "subtype": "compact_boundary", "parentUuid": None})
        opening = "This session is being continued from a previous conversation that ran out of context."
        return self.user(f"{opening}\n\nSummary:\n{summary}", isCompactSummary=True)

    def boilerplate(self, text):
        self.write({"type": "attachment", "attachment": {"type": "hook_success", "content": text}})
        self.write({"type": "api-request-blob", "message": {"role": "user", "content": text}})
        self.user(f"<local-command-stdout>{text}</local-command-stdout>")
        return self.user(f"<system-reminder>{text}</system-reminder>").user(text, isMeta=True)

    def rename(self, title):
        return self.write({"type": "custom-title", "customTitle": title})

    def unknown(self, text):
        return self.write({"type": "hologram", "words": text})


class Pi(Writer):
    client, folder, variable = "pi", ".pi/agent", "PI_CODING_AGENT_DIR"
    has_subagents = False

    def place(self):
        return (
            self.root / "sessions" / f"-{self.cwd.replace('/', '-')}--" / f"2026-03-14T12-00_{self.id}.jsonl"
        )

    def header(self):
        source = self.fork_of or self.parent
        return {"parentSession": str(source.path)} if source else {}

    def begin(self):
        self.path = self.place()
        header = {"type": "session", "version": 3, "id": self.id, "timestamp": self.iso(), "cwd": self.cwd}
        self.write(header | self.header() | self.options.get("header", {}))
        self.write(*(self.fork_of.records[1:] if self.fork_of else ()))

    def entry(self, kind, **fields):
        return self.write(
            {"type": kind, "id": new_id()[:8], "parentId": None, "timestamp": self.iso(), **fields}
        )

    def message(self, role, *content, **fields):
        return self.entry("message", message={"role": role, "content": list(content), **fields})

    def user(self, text):
        return self.message("user", {"type": "text", "text": text})

    def assistant(self, text):
        return self.message("assistant", {"type": "text", "text": text})

    def reason(self, text):
        return self.message("assistant", {"type": "thinking", "thinking": text})

    def tool(self, name, arguments, output, **fields):
        call = f"call_{new_id()}"
        self.message("assistant", {"type": "toolCall", "id": call, "name": name, "arguments": arguments})
        return self.message(
            "toolResult", {"type": "text", "text": output}, toolCallId=call, toolName=name, **fields
        )

    def compact(self, summary):
        return self.entry("compaction", summary=summary, tokensBefore=9000)

    def boilerplate(self, text):
        self.entry("custom_message", customType="ipython_state", content=text)
        return self.message("system", sections=[{"text": text}])

    def rename(self, title):
        return self.entry("session_info", name=title)

    def unknown(self, text):
        return self.entry("hologram", words=text)


class Prime(Pi):
    """With `era="ledger"`, a child is recorded in the ledger instead of its parent's registry."""

    client, folder, variable = "prime-agent", ".prime/agent", "PRIME_AGENT_CODING_AGENT_DIR"
    has_subagents = True

    def place(self):
        self.depth = self.parent.depth + 1 if self.parent else 0
        if not self.parent:
            return self.root / "sessions" / f"{self.id if self.fork_of else new_id()}.jsonl"
        self.child_id = f"sub-{new_id()[:8]}"
        above = self.parent.path.parent if self.parent.parent else self.parent.artifacts
        return above / self.child_id / f"{self.id}.jsonl"

    @property
    def artifacts(self):
        return self.path.parent.parent / "session-artifacts" / self.id

    def header(self):
        return super().header() | ({} if self.options.get("old") else {"rlmDepth": self.depth})

    def begin(self):
        super().begin()
        if self.parent:
            self.register("running")

    def register(self, status, **changes):
        name = self.options.get("name", "")
        if self.options.get("era") == "ledger":
            path = self.root / "rlm-ledger" / "0123456789abcdef.jsonl"
            records = (
                [] if path.exists() else [{"v": 1, "op": "meta", "sessionsDir": str(self.root / "sessions")}]
            )
            record = {"v": 1, "op": "delete" if status == "deleted" else "spawn", "child": str(self.path)}
            record |= {"parent": str(self.parent.path), "depth": self.depth, "name": name}
        else:
            path, records = self.parent.artifacts / "rlm-subagents.jsonl", []
            record = {
                "type": "rlm_subagent",
                "sessionName": name,
                "sessionFile": str(self.path),
                "status": status,
            }
            record |= {"parentSessionId": self.parent.id, "parentSessionFile": str(self.parent.path)}
            record |= {} if self.options.get("old") else {"rlmDepth": self.depth}
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.writelines(map(line, [*records, record | {"childId": self.child_id} | changes]))
        return self

    def user(self, text):
        if not self.parent:
            return super().user(text)
        details = {"message": text, "fromRelationship": "parent"}
        content = f"[task from parent]\n\n{text}"
        return self.entry("custom_message", customType="agent_message", content=content, details=details)


class OpenClaw(Pi):
    client, folder, variable = "openclaw", ".openclaw", "OPENCLAW_STATE_DIR"
    has_subagents = True

    def place(self):
        self.agent = self.options.get("agent", "main")
        slot = "subagent" if self.parent else "dashboard"
        self.key = self.options.get("key") or f"agent:{self.agent}:{slot}:{new_id()}"
        return self.root / "agents" / self.agent / "sessions" / f"{self.id}.jsonl"

    def header(self):
        return {"parentSession": str(self.fork_of.path)} if self.fork_of else {}

    def begin(self):
        super().begin()
        kin = {"spawnedBy": self.parent.key} if self.parent else {}
        self.update(**kin, **self.options.get("entry", {}))

    def update(self, key=None, **fields):
        store = self.options.get("store") or self.path.with_name("sessions.json")
        index = json.loads(store.read_text()) if store.exists() else {}
        entry = index.get(key or self.key, {})
        kept = entry if entry.get("sessionId") == self.id else {"sessionId": self.id}
        save(store, index | {key or self.key: kept | {"updatedAt": self.milliseconds()} | fields})
        return self

    def user(self, text):
        if self.parent:
            context = "[Subagent Context] Do what [Subagent Task] says."
            end = "Begin. Execute the assigned task to completion."
            return super().user(f"{context}\n\n[Subagent Task]\n\n{text}\n\n{end}")
        sender = 'Sender (untrusted metadata):\n```json\n{"id": "cli"}\n```'
        return super().user(f"{sender}\n\n[Sat 2026-03-14 12:00 UTC] {text}")

    def boilerplate(self, text):
        Pi.user(self, f"<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>{text}<<<END_OPENCLAW_INTERNAL_CONTEXT>>>")
        return self.entry("custom", customType="model-snapshot", data=text)

    def rename(self, title):
        return self.update(label=title)


class Codex(Writer):
    client, folder, variable = "codex", ".codex", "CODEX_HOME"

    def begin(self):
        self.path = self.root / "sessions/2026/03/14" / f"rollout-2026-03-14T12-00-00-{self.id}.jsonl"
        header = {"id": self.id, "cwd": self.cwd, "timestamp": self.iso(), "source": "cli"}
        if source := self.fork_of or self.parent:
            header["forked_from_id"] = source.id
        if self.parent:
            header["source"] = {"subagent": {"thread_spawn": {"parent_thread_id": self.parent.id}}}
        self.line("session_meta", header | self.options.get("header", {}))
        if source and "history_base" not in self.options.get("header", {}):
            self.write(*(record | {"timestamp": self.iso()} for record in source.records))

    def line(self, kind, payload, **extra):
        return self.write({"timestamp": self.iso(), "type": kind, "payload": payload, **extra})

    def item(self, kind, **fields):
        return self.line("response_item", {"type": kind, "id": new_id(), **fields})

    def message(self, role, text):
        return self.item("message", role=role, content=[{"type": "input_text", "text": text}])

    def user(self, text):
        return self.message("user", text).line("event_msg", {"type": "user_message", "message": text})

    def assistant(self, text):
        return self.message("assistant", text).line("event_msg", {"type": "agent_message", "message": text})

    def reason(self, text):
        return self.item(
            "reasoning", summary=[{"type": "summary_text", "text": text}], encrypted_content="gAAAAA"
        )

    def tool(self, name, arguments, output):
        call = f"call_{new_id()}"
        self.item("function_call", name=name, arguments=json.dumps(arguments), call_id=call)
        return self.item(
            "function_call_output", call_id=call, output=f"Wall time: 0.1 seconds\nOutput:\n{output}"
        )

    def compact(self, summary):
        opening = "Another language model started to solve this problem and produced a summary."
        return self.assistant(summary).line("compacted", {"message": f"{opening}\n{summary}"})

    def boilerplate(self, text):
        return self.message("developer", text).message(
            "user", f"<environment_context>{text}</environment_context>"
        )

    def rename(self, title):
        with (self.root / "session_index.jsonl").open("a") as file:
            file.write(line({"id": self.id, "thread_name": title, "updated_at": self.iso()}))
        return self

    def unknown(self, text):
        return self.line("hologram", {"words": text})


class Gemini(Writer):
    client, folder = "gemini-cli", ".gemini"

    @classmethod
    def relocated(cls, place):
        return {"GEMINI_CLI_HOME": str(place)}, place / ".gemini"

    def begin(self):
        project = self.root / "tmp" / self.cwd.rpartition("/")[2]
        save(project / ".project_root", self.cwd)
        name = f"{self.parent.id}/{self.id}" if self.parent else f"session-2026-03-14T12-00-{self.id[:8]}"
        self.path = project / "chats" / f"{name}.jsonl"
        self.write(
            {"sessionId": self.id, "startTime": self.iso(), "kind": "subagent" if self.parent else "main"}
        )
        if self.fork_of:
            self.message("info", f"Imported session from {self.fork_of.path}")
            self.write(*(record for record in self.fork_of.records if "id" in record))

    def message(self, kind, content, **fields):
        return self.write(
            {"id": new_id(), "timestamp": self.iso(), "type": kind, "content": content, **fields}
        )

    def user(self, text):
        return self.message("user", [{"text": text}])

    def assistant(self, text):
        return self.message("gemini", text)

    def reason(self, text):
        return self.message("gemini", "", thoughts=[{"subject": "Plan", "description": text}])

    def tool(self, name, arguments, output):
        call = {"id": new_id(), "name": name, "args": arguments}
        wrapped = {
            "output": f"<untrusted_context>\nOutput: {output}\nProcess Group PGID: 7\n</untrusted_context>"
        }
        result = [{"functionResponse": {"id": call["id"], "name": name, "response": wrapped}}]
        self.message("gemini", "", toolCalls=[call | {"status": "scheduled"}])
        self.write(self.records[-1] | {"toolCalls": [call | {"result": result, "resultDisplay": output}]})
        return self.message("user", result)

    def compact(self, summary):
        earlier = [record for record in self.records if "id" in record]
        self.user(f"<state_snapshot><overall_goal>{summary}</overall_goal></state_snapshot>")
        fresh = {"timestamp": self.records[-1]["timestamp"]}
        self.write(*(record | fresh | {"id": new_id()} for record in earlier[-2:]))
        return self.write({"$patch": {"removeIds": [record["id"] for record in earlier]}})

    def boilerplate(self, text):
        return self.user(f"<session_context>{text}</session_context>").message("info", text)

    def rename(self, title):
        return self.write({"$set": {"summary": title}})

    def unknown(self, text):
        return self.message("hologram", text)
