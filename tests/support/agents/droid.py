"""Droid's session files."""

import json
import re

from agents.base import Writer, line, new_id
from agents.files import save


def text(words):
    return {"type": "text", "text": words}


class Droid(Writer):
    """With `after`, it is the session that a manual compaction of that one starts."""

    client, folder = "droid", ".factory"

    @classmethod
    def relocated(cls, place):
        return {"FACTORY_HOME_OVERRIDE": str(place)}, place / ".factory"

    def begin(self):
        self.path = self.root / "sessions" / re.sub(r"/", "-", self.cwd) / f"{self.id}.jsonl"
        header = {
            "type": "session_start",
            "id": self.id,
            "title": "New Session",
            "version": 2,
            "cwd": self.cwd,
        }
        if self.parent:
            header |= {"callingSessionId": self.parent.id, "callingToolUseId": f"call_{new_id()}"}
        if self.fork_of:
            header |= {"parent": self.fork_of.id, "forkedAtMessageId": self.fork_of.records[-1]["id"]}
        if after := self.options.get("after"):
            header["parent"] = after.id
        self.write(header, *(self.fork_of.records[1:] if self.fork_of else ()))

    def entry(self, kind, **fields):
        return self.write({"type": kind, "id": new_id(), "timestamp": self.iso(), **fields})

    def message(self, role, *content, **fields):
        return self.entry("message", message={"role": role, "content": list(content), **fields})

    def user(self, words):
        if self.parent:
            task = f"---BEGIN TASK FROM PARENT AGENT---\n{words}\n---END TASK FROM PARENT AGENT---"
            words = f"# Task Tool Invocation\n\nSubagent type: worker\n\n## Task\n{task}"
        return self.message("user", text(words))

    def assistant(self, words):
        return self.message("assistant", text(words), modelId="custom:coder-0")

    def reason(self, words):
        return self.message("assistant", {"type": "thinking", "thinking": words, "signature": "c2ln"})

    def tool(self, name, arguments, output, failed=False):
        call = f"call_{new_id()}"
        name = name.removeprefix("mcp__").replace("__", "___")
        self.message("assistant", {"type": "tool_use", "id": call, "name": name, "input": arguments})
        return self.message(
            "user", {"type": "tool_result", "tool_use_id": call, "is_error": failed, "content": output}
        )

    def shell(self, command, output):
        return self.tool("Execute", {"command": command}, output)

    def compact(self, summary, kind="llm_summary"):
        return self.entry("compaction_state", summaryText=summary, summaryKind=kind, removedCount=3)

    def boilerplate(self, words):
        self.message("user", text(f"<system-reminder>\n{words}\n</system-reminder>"), visibility="llm_only")
        ran = {"hookEventName": "SessionStart", "hookResults": [{"stdout": words}]}
        return self.message("user", visibility="user_only", **ran)

    def rename(self, title):
        self.records[0] |= {"title": title, "isSessionTitleManuallySet": True}
        self.path.write_text("".join(map(line, self.records)))
        return self

    def unknown(self, words):
        return self.entry("hologram", words=words)

    def spend(self, input, output):
        totals = {"inputTokens": input, "outputTokens": output, "cacheReadTokens": 0}
        save(self.path.with_suffix(".settings.json"), {"model": "custom:coder-0", "tokenUsage": totals})
        return self

    def log_in(self, token):
        (self.root / "settings.json").write_text(json.dumps({"customModels": [{"apiKey": token}]}))
        return super().log_in(token)


WRITERS = [Droid]
