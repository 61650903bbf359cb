"""Qwen Code, as 0.24 lays its files out."""

import json
import re

from agents.base import Writer, new_id
from agents.files import save

SHELL = "run_shell_command"


def report(command, output, code=0):
    """What the model is told of a command."""
    return (
        f"Command: {command}\nDirectory: (root)\nOutput: {output or '(empty)'}\nError: (none)\n"
        f"Exit Code: {code}\nSignal: (none)\nProcess Group PGID: 2672"
    )


class Qwen(Writer):
    client, folder, variable = "qwen-code", ".qwen", "QWEN_HOME"

    def begin(self):
        self.top = self.parent.top if self.parent else self
        self.project = self.root / "projects" / re.sub(r"[^a-zA-Z0-9]", "-", self.cwd)
        self.path = self.project / "chats" / f"{self.id}.jsonl"
        if self.parent:
            self.path = self.project / "subagents" / self.top.id / f"agent-{self.id}.jsonl"
            above = None if self.parent is self.top else self.parent.id
            meta = {"agentId": self.id, "agentType": "general-purpose", "parentAgentId": above}
            save(
                self.path.with_suffix(".meta.json"), json.dumps(meta | self.options.get("meta", {}), indent=2)
            )
        for record in self.fork_of.records if self.fork_of else ():
            origin = {"sessionId": self.fork_of.id, "messageUuid": record["uuid"]}
            self.write(record | {"sessionId": self.id, "forkedFrom": origin})

    def record(self, kind, **fields):
        envelope = {"uuid": new_id(), "sessionId": self.top.id, "timestamp": self.iso(), "type": kind}
        if self.parent:
            envelope |= {"agentId": self.id, "isSidechain": True}
        else:
            envelope["provenance"] = {"user": "real_user", "assistant": "assistant_output"}.get(kind, kind)
        return self.write(envelope | {"cwd": self.cwd, "version": "0.24.4"} | fields)

    def system(self, subtype, **payload):
        return self.record("system", subtype=subtype, systemPayload=payload)

    def user(self, *texts, **fields):
        return self.record("user", message={"role": "user", "parts": [{"text": t} for t in texts]}, **fields)

    def reply(self, part, **fields):
        return self.record("assistant", model="coder", message={"role": "model", "parts": [part]}, **fields)

    def assistant(self, text, **fields):
        return self.reply({"text": text}, **fields)

    def reason(self, text):
        return self.reply({"text": text, "thought": True})

    def tool(self, name, arguments, output, failed=False, shown=""):
        call = f"call_{new_id()}"
        self.reply({"functionCall": {"id": call, "name": name, "args": arguments}})
        response = {"id": call, "name": name, "response": {"error" if failed else "output": output}}
        details = {"callId": call, "status": "error" if failed else "success", "resultDisplay": shown}
        message = {"role": "user", "parts": [{"functionResponse": response}]}
        return self.record("tool_result", message=message, toolCallResult=details)

    def shell(self, command, output, code=0):
        return self.tool(SHELL, {"command": command}, report(command, output, code), failed=bool(code))

    def command(self, typed, is_sent):
        self.system("slash_command", phase="invocation", rawCommand=typed, sentToModel=is_sent)
        return self.system("slash_command", phase="result", rawCommand=typed, outputHistoryItems=[])

    def compact(self, summary):
        closing = "Resume the prior task using the summary above. Continue from the last in-flight step."
        history = [
            {"role": "user", "parts": [{"text": f"<state_snapshot>{summary}</state_snapshot>\n\n{closing}"}]},
            {"role": "model", "parts": [{"text": "Got it. Thanks for the additional context!"}]},
            *[record["message"] for record in self.records if "message" in record][-1:],
        ]
        return self.system("chat_compression", info={"compressionStatus": 1}, compressedHistory=history)

    def boilerplate(self, text):
        self.system("ui_telemetry", uiEvent={"event.name": "qwen-code.api_response", "response_text": text})
        context = f"<qwen:user-prompt-submit-context>\n{text}\n</qwen:user-prompt-submit-context>"
        return self.user(f"<system-reminder>{text}</system-reminder>", context)

    def rename(self, title):
        return self.system("custom_title", customTitle=title, titleSource="manual")

    def unknown(self, text):
        return self.system("hologram", words=text)

    def log_in(self, token):
        save(self.root / "oauth_creds.json", {"access_token": token})
        save(self.root / "settings.json", {"security": {"auth": {"apiKey": token}}})
        flags = {"baseUrl": f"https://models.example/{token}/v1"}
        Qwen(self.home, cwd=self.cwd, parent=self, root=self.root, meta={"persistedCliFlags": flags})
        return self


WRITERS = [Qwen]
