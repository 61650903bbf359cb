"""Copilot Chat in VS Code: a log of changes to a document, or in older builds the document itself."""

import copy
import json
import sqlite3
import zlib
from contextlib import closing
from urllib.parse import quote

from agents.base import Writer, new_id
from agents.files import save


class CopilotVscode(Writer):
    client, folder = "copilot-vscode", ".config/Code/User"
    # The editor lists a chat from an index in its own database, so a file that is put back is never shown.
    has_resume = has_variable = has_restore = False
    ending = "jsonl"

    def begin(self):
        self.top = self.parent.top if self.parent else self
        if self.parent:
            self.path, self.task = self.top.path, {"kind": "subagent", "description": None}
            self.parent.invocation("runSubagent", self.id, {}, None, toolSpecificData=self.task)
            return
        storage = self.root / "workspaceStorage" / f"{zlib.crc32(self.cwd.encode()):032x}"
        save(storage / "workspace.json", {"folder": f"file://{quote(self.cwd)}"})
        self.path = storage / "chatSessions" / f"{self.id}.{self.ending}"
        requests = copy.deepcopy(self.fork_of.requests) if self.fork_of else []
        self.document = {"version": 3, "sessionId": self.id, "creationDate": self.milliseconds()}
        self.document |= {"requests": requests, "inputState": {"inputText": ""}}
        self.changed({"kind": 0, "v": self.document})

    @property
    def requests(self):
        return self.top.document["requests"]

    def changed(self, change):
        self.top.write(change)
        return self

    def set(self, *path, to):
        holder = self.top.document
        for step in path[:-1]:
            holder = holder[step]
        holder[path[-1]] = to
        return self.changed({"kind": 1, "k": path, "v": to})

    def show(self, *parts, since=None):
        """Add parts to the last response. With `since`, they replace those from that one on."""
        response = self.requests[-1]["response"]
        response[len(response) if since is None else since :] = parts
        cut = {} if since is None else {"i": since}
        return self.changed(
            {"kind": 2, "k": ["requests", len(self.requests) - 1, "response"], "v": parts} | cut
        )

    def finish(self, **metadata):
        known = self.requests[-1].get("result", {}).get("metadata", {})
        return self.set("requests", len(self.requests) - 1, "result", to={"metadata": known | metadata})

    def user(self, text, **fields):
        if self.parent:
            self.task["prompt"] = text
            return self.show(*self.requests[-1]["response"], since=0)
        request = {"requestId": f"request_{new_id()}", "timestamp": self.milliseconds(), "response": []}
        request |= {"message": {"text": text, "parts": [{"kind": "text", "text": text}]}, **fields}
        self.set("inputState", "inputText", to=text).set("inputState", "inputText", to="")
        self.requests.append(request)
        return self.changed({"kind": 2, "k": ["requests"], "v": [request]})

    def undo(self):
        self.requests.pop()
        return self.changed({"kind": 2, "k": ["requests"], "i": len(self.requests)})

    def assistant(self, text):
        return self.show({"value": text, "supportThemeIcons": False})

    def reason(self, text):
        return self.show({"kind": "thinking", "value": text, "id": "c2lnbmF0dXJl"})

    def shown_id(self, call):
        return call

    def invocation(self, name, call, arguments, output, **fields):
        part = {"kind": "toolInvocationSerialized", "toolId": name, "isComplete": True, **fields}
        part |= {"toolCallId": call if name == "runSubagent" else self.shown_id(call)}
        self.show(
            {"invocationMessage": f"Using {name}", "isConfirmed": {"type": 1}} | part | self.delegated()
        )
        if self.parent:
            return self
        known, call = self.requests[-1].get("result", {}).get("metadata", {}), f"{call}__vscode-1759845028970"
        asked = {
            "toolCalls": [{"name": name, "arguments": json.dumps(arguments), "id": call}],
            "response": "",
        }
        tree = {"node": {"type": 1, "children": [{"type": 2, "text": output, "lineBreakBefore": True}]}}
        result = {call: {"content": [{"$mid": 23, "value": tree}]}} if output is not None else {}
        return self.finish(
            toolCallRounds=[*known.get("toolCallRounds", ()), asked],
            toolCallResults=known.get("toolCallResults", {}) | result,
        )

    def delegated(self):
        return {"subAgentInvocationId": self.id} if self.parent else {}

    def tool(self, name, arguments, output):
        return self.invocation(name, f"toolu_{new_id()}", arguments, output)

    def terminal(self, command, output, code):
        ended = {"terminalCommandOutput": {"text": output}, "terminalCommandState": {"exitCode": code}}
        return {"kind": "terminal", "commandLine": {"original": command}, **ended}

    def shell(self, command, output, code=0):
        details, told = (
            self.terminal(command, output, code),
            f"\n\nCommand exited with code {code}" * bool(code),
        )
        call = "run_in_terminal", f"toolu_{new_id()}", {"command": command, "isBackground": False}
        return self.invocation(*call, output + told, toolSpecificData=details)

    def compact(self, summary):
        return self.finish(summaries=[{"toolCallRoundId": new_id(), "text": summary}])

    def boilerplate(self, text):
        self.show({"kind": "progressMessage", "content": {"value": text}})
        return self.finish(renderedUserMessage=[{"type": 1, "text": text}])

    def rename(self, title):
        return self.set("customTitle", to=title)

    def unknown(self, text):
        return self.show({"kind": "hologram", "words": text})

    def log_in(self, token):
        with closing(sqlite3.connect(self.path.parents[1] / "state.vscdb", isolation_level=None)) as db:
            db.execute("CREATE TABLE ItemTable AS SELECT 'secret://github.auth' AS key, ? AS value", [token])
        return self.set("inputState", "selectedModel", to={"metadata": {"auth": {"accountLabel": token}}})


class CopilotVscodeDocument(CopilotVscode):
    """Its parts have ids of their own, and a command's output is only in its round."""

    ending, has_json_lines = "json", False

    def changed(self, change):
        save(self.path, json.dumps(self.top.document, indent=2, ensure_ascii=False))
        return self

    def shown_id(self, call):
        return new_id()

    def terminal(self, command, output, code):
        return {"kind": "terminal", "commandLine": {"original": command}}


WRITERS = [CopilotVscode, CopilotVscodeDocument]
