"""Roo Code's task folders, since its calls became blocks."""

from agents.base import new_id
from agents.cline import TaskFolder, save, text


class Roo(TaskFolder):
    client = "roo-code"
    folder = "Library/Application Support/Cursor/User/globalStorage/rooveterinaryinc.roo-cline"

    def begin(self):
        super().begin()
        self.item["workspace"] = self.cwd
        if self.parent:
            self.item["parentTaskId"] = self.parent.id
            self.parent.item.setdefault("childIds", []).append(self.id)
            self.parent.describe()

    def describe(self):
        save(self.path.with_name("history_item.json"), self.item | {"ts": self.milliseconds()})

    def user(self, words, details=""):
        self.item.setdefault("task", words)
        said = text(f"<user_message>\n{words}\n</user_message>")
        last = self.records[-1]["content"][-1] if self.records else {}
        if last.get("type") == "tool_use":
            said = {"type": "tool_result", "tool_use_id": last["id"], "content": [said]}
        return self.send(said, details=details)

    def reason(self, words):
        return self.message("assistant", {"type": "reasoning", "text": words, "summary": []})

    def call(self, name, arguments):
        self.last_call = f"toolu_{new_id()}"
        call = {
            "type": "tool_use",
            "id": self.last_call,
            "name": name.replace("__", "--"),
            "input": arguments,
        }
        return self.message("assistant", call)

    def tool(self, name, arguments, output):
        self.call(name, arguments)
        return self.send({"type": "tool_result", "tool_use_id": self.last_call, "content": output})

    def shell(self, command, output, code=0):
        status = "Command execution was not successful, inspect the cause and adjust as needed.\n" * bool(
            code
        )
        heading = (
            f"Command executed in terminal within working directory '{self.cwd}'. {status}Exit code: {code}"
        )
        return self.tool(
            "execute_command", {"command": command, "cwd": None}, f"{heading}\nOutput:\n{output}"
        )

    def compact(self, summary):
        """The messages that it replaces are marked, and so written anew."""
        name = new_id()
        self.records = [{"condenseParent": name} | record for record in self.records]
        reminder = text("<system-reminder>\n## File Context: cart.py\n</system-reminder>")
        said = text(f"## Conversation Summary\n{summary}")
        return self.message("user", said, reminder, isSummary=True, condenseId=name)


WRITERS = [Roo]
