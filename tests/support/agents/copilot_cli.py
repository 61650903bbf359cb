"""Copilot CLI 1.0.102. A sub-agent writes into the log of the session at the top."""

import json

from agents.base import Writer, new_id
from agents.files import save


class CopilotCli(Writer):
    client, folder, variable = "copilot-cli", ".copilot", "COPILOT_HOME"

    def begin(self):
        self.name = None
        if self.parent:
            self.path, self.records, call = self.parent.path, self.parent.records, f"call_{new_id()}"
            self.parent.call("task", {"description": "Delegate", "agent_type": "explore"}, call)
            above = {"parentId": self.parent.id} if self.parent.parent else {}
            self.event("subagent.started", toolCallId=call, agentName="explore", **above)
            return
        self.path = self.root / "session-state" / self.id / "events.jsonl"
        start = {"sessionId": self.id, "version": 1, "producer": "copilot-agent", "startTime": self.iso()}
        start["context"] = {"cwd": self.cwd, "gitRoot": self.cwd, "branch": "main"}
        if source := self.fork_of:
            self.write(source.records[0] | {"data": start}, *source.records[1:])
            named = f"{json.dumps(source.name)} ({source.id})" if source.name else source.id
            self.event("session.info", infoType="fork", message=f"Forked from {named} as {self.id}.")
            source.event("session.info", infoType="fork", message=f"Forked this session into {self.id}.")
        else:
            self.event("session.start", **start)

    def event(self, kind, /, **data):
        record = {"type": kind, "data": data, "id": new_id(), "timestamp": self.iso(), "parentId": None}
        self.write(record | ({"agentId": self.id} if self.parent else {}))
        return self if self.parent else self.save_workspace()

    def save_workspace(self):
        name = "name: '{}'\n".format(self.name.replace("'", "''")) if self.name else ""
        text = f"id: {self.id}\ncwd: {self.cwd}\n{name}updated_at: {self.records[-1]['timestamp']}\n"
        save(self.path.with_name("workspace.yaml"), text)
        return self

    def user(self, text, **data):
        sent = f"<current_datetime>2026-03-14T12:00:00.000+00:00</current_datetime>\n\n{text}"
        source = {"source": f"agent-{self.parent.id}"} if self.parent else {}
        return self.event("user.message", content=text, transformedContent=sent, **source | data)

    def assistant(self, text, **data):
        return self.event("assistant.message", model="gpt-5", content=text, **{"toolRequests": []} | data)

    def reason(self, text):
        return self.assistant("", reasoningText=text, reasoningOpaque="c2lnbmF0dXJl")

    def call(self, name, arguments, call):
        self.assistant("", toolRequests=[{"toolCallId": call, "name": name, "arguments": arguments}])
        return self.event("tool.execution_start", toolCallId=call, toolName=name, arguments=arguments)

    def tool(self, name, arguments, output, success=True):
        self.call(name, arguments, call := f"call_{new_id()}")
        outcome = {"result": {"content": output}} if success else {"error": {"message": output}}
        return self.event("tool.execution_complete", toolCallId=call, success=success, **outcome)

    def shell(self, command, output, code=0):
        return self.tool(
            "bash", {"command": command}, f"{output}\n<shellId: 0 completed with exit code {code}>"
        )

    def compact(self, summary):
        said = [record["data"] for record in self.records if record["type"] == "user.message"]
        self.event("session.compaction_start", trigger="manual")
        self.event("model.messages_snapshot", messages=said)
        text = f"<overview>\n{summary}\n</overview>"
        return self.event("session.compaction_complete", success=True, summaryContent=text)

    def boilerplate(self, text):
        self.event("system.message", role="system", content=text)
        self.event("hook.end", hookType="sessionStart", success=True, output={"additionalContext": text})
        return self.event("skill.invoked", name="pdf", content=text).user(text, source="skill-pdf")

    def rename(self, title):
        self.name = title
        return self.event("session.model_change", newModel="gpt-5")

    def unknown(self, text):
        return self.event("hologram.shown", words=text)

    def log_in(self, token):
        save(self.root / "config.json", {"copilotTokens": {"https://github.com:ann": token}})
        save(self.root / "mcp-oauth-config/a.tokens.json", {"accessToken": token})
        return self


WRITERS = [CopilotCli]
