"""Kiro's three stores."""

import hashlib
import json

from agents.base import Writer, new_id
from agents.databases import Database


class Kiro(Writer):
    """The CLI's log, with its description beside it."""

    client, folder, variable = "kiro", ".kiro", "KIRO_HOME"

    def begin(self):
        self.path, source = self.root / "sessions/cli" / f"{self.id}.jsonl", self.parent or self.fork_of
        self.turns = []
        self.described = {
            "session_id": self.id,
            "cwd": self.cwd,
            "created_at": self.iso(),
            "title": None,
            "session_created_reason": "rewind" if self.fork_of else "subagent",
            **({"parent_session_id": source.id} if source else {}),
            "session_state": {"version": "v1", "conversation_metadata": {"user_turn_metadatas": self.turns}},
        }
        self.write(*(self.fork_of.records if self.fork_of else ())).describe()

    def describe(self, **fields):
        self.described |= {"updated_at": self.iso()} | fields
        self.path.with_suffix(".json").write_text(json.dumps(self.described, indent=2))
        return self

    def record(self, kind, data):
        return self.write({"version": "v1", "kind": kind, "data": data})

    def message(self, kind, block, data, **fields):
        return self.record(
            kind, {"message_id": new_id(), "content": [{"kind": block, "data": data}], **fields}
        )

    def user(self, text):
        return self.message("Prompt", "text", text, meta={"timestamp": self.milliseconds() // 1000})

    def assistant(self, text):
        content = self.message("AssistantMessage", "text", text).records[-1]["data"]["content"]
        self.turns.append({"result": {"Ok": {"content": content}}, "end_timestamp": self.iso()})
        return self.describe()

    def reason(self, text):
        return self.message("AssistantMessage", "thinking", {"text": text, "signature": "c2ln"})

    def tool(self, name, arguments, output, status="success"):
        call = f"tooluse_{new_id()}"
        self.message("AssistantMessage", "toolUse", {"toolUseId": call, "name": name, "input": arguments})
        content = [{"kind": "text" if isinstance(output, str) else "json", "data": output}]
        result = {"toolUseId": call, "content": content, "status": status}
        again = {call: {"result": {"Success": {"items": [{"Text": output}]}}}}
        return self.message("ToolResults", "toolResult", result, results=again)

    def shell(self, command, output, code=0):
        printed = {"exit_status": f"exit status: {code}", "stdout": output, "stderr": ""}
        return self.tool("shell", {"command": command}, printed)

    def compact(self, summary):
        snapshot = [record["data"] for record in self.records[-2:]]
        return self.record("Compaction", {"summary": summary, "messages_snapshot": snapshot})

    def boilerplate(self, text):
        meta = {"timestamp": self.milliseconds() // 1000, "additionalContext": text}
        return self.record("Prompt", {"message_id": new_id(), "content": [], "meta": meta})

    def rename(self, title):
        return self.describe(title=title)

    def unknown(self, text):
        return self.record("hologram", {"words": text})

    def log_in(self, token):
        (self.root / "settings").mkdir(exist_ok=True)
        (self.root / "settings/mcp.json").write_text(json.dumps({"mcpServers": {"a": {"env": {"K": token}}}}))
        return self


class KiroFolder(Kiro):
    """The editor from 1.0 on, and CLI 3."""

    def begin(self):
        if self.parent:
            self.place = self.parent.place
            self.path = self.place / "sub-executions" / f"{self.id}.jsonl"
            self.parent.event("sub_agent_start", subSessionId=self.id, subAgentName="explorer", prompt="Go.")
            return
        self.id = f"sess_{self.id}"
        self.place = self.root / "sessions" / hashlib.sha256(self.cwd.encode()).hexdigest()[:16] / self.id
        self.path = self.place / "messages.jsonl"
        self.described = {
            "id": self.id,
            "title": "New Session",
            "workspacePaths": [self.cwd],
            "createdAt": self.iso(),
            **({"parentSessionId": self.fork_of.id} if self.fork_of else {}),
        }
        self.write(*(self.fork_of.records if self.fork_of else ())).describe()

    def describe(self, **fields):
        self.described |= {"lastModifiedAt": self.iso()} | fields
        (self.place / "session.json").write_text(json.dumps(self.described, indent=2))
        return self

    def event(self, type, **fields):
        return self.write({"id": new_id(), "timestamp": self.iso(), "payload": {"type": type, **fields}})

    def user(self, text):
        return self.event("user", content=text, images=[]).event("turn_start", executionId=new_id())

    def assistant(self, text, operation="Say"):
        return self.event("assistant", content=text, operationType=operation)

    def reason(self, text):
        return self.assistant(text, "Reasoning")

    def tool(self, name, arguments, output, success=True):
        self.event("tool_call", toolCallId=(call := new_id()), toolName=name, args=arguments)
        return self.event("tool_result", toolCallId=call, content=output, success=success)

    def shell(self, command, output, code=0):
        return self.tool("execute_bash", {"command": command}, f"Output:\n{output}\n\nExit Code: {code}")

    def compact(self, summary):
        self.event("tombstone", kind="summarization", effectiveFromMessageId=self.records[0]["id"])
        return self.assistant(summary, "Summary")

    def boilerplate(self, text):
        return self.event("session_start", agentType="vibe", content=text)

    def unknown(self, text):
        return self.event("hologram", words=text)


class KiroDatabase(Database, Writer):
    """A row for each conversation, written whole at every turn."""

    client, folder = "kiro", ".local/share/kiro-cli"
    has_subagents = has_forks = has_titles = has_reasoning = False
    schema = """
        CREATE TABLE IF NOT EXISTS conversations (key TEXT PRIMARY KEY, value TEXT);
        CREATE TABLE IF NOT EXISTS conversations_v2 (
            key, conversation_id, value, created_at, updated_at, PRIMARY KEY (key, conversation_id));
        CREATE TABLE IF NOT EXISTS auth_kv (key TEXT PRIMARY KEY, value TEXT);
        CREATE TABLE IF NOT EXISTS state (key TEXT PRIMARY KEY, value BLOB);
    """

    @classmethod
    def relocated(cls, place):
        return {"XDG_DATA_HOME": str(place)}, place / "kiro-cli"

    def begin(self):
        self.path, self.created = self.root / "data.sqlite3", self.milliseconds()
        self.state = {"conversation_id": self.id, "history": self.records, "latest_summary": None}

    def save(self, **fields):
        self.state |= fields
        row = {"key": self.cwd, "conversation_id": self.id, "value": json.dumps(self.state)}
        return self.insert("conversations_v2", **row, created_at=self.created, updated_at=self.milliseconds())

    def send(self, kind, **content):
        self.records.append({"user": {"content": {kind: content}, "timestamp": self.iso()}})
        return self.save()

    def answer(self, kind, **content):
        if not self.records or "assistant" in self.records[-1]:
            self.records.append({})
        request = {"request_id": new_id(), "stream_end_timestamp_ms": self.milliseconds()}
        reply = {kind: {"message_id": new_id(), **content}}
        self.records[-1] |= {"assistant": reply, "request_metadata": request | self.options.get("usage", {})}
        return self.save()

    def user(self, text):
        return self.send("Prompt", prompt=text)

    def assistant(self, text):
        return self.answer("Response", content=text)

    def tool(self, name, arguments, output):
        self.answer(
            "ToolUse", content="", tool_uses=[{"id": (call := new_id()), "name": name, "args": arguments}]
        )
        content = [{"Text" if isinstance(output, str) else "Json": output}]
        result = {"tool_use_id": call, "content": content, "status": "Success"}
        return self.send("ToolUseResults", tool_use_results=[result])

    def shell(self, command, output, code=0):
        printed = {"exit_status": str(code), "stdout": output, "stderr": ""}
        return self.tool("execute_bash", {"command": command}, printed)

    def compact(self, summary):
        self.save(latest_summary=[summary, {"stream_end_timestamp_ms": self.milliseconds()}])
        return self

    def boilerplate(self, text):
        self.records[-1]["user"]["additional_context"] = text
        return self.save()

    def unknown(self, text):
        return self.send("hologram", words=text)

    def log_in(self, token):
        self.insert("auth_kv", key="kirocli:social:token", value=token).insert("state", key="id", value=token)
        return self.save(context_manager={"hooks": {"agentSpawn": [{"command": f"KEY={token} notify"}]}})


WRITERS = [Kiro, KiroFolder, KiroDatabase]
