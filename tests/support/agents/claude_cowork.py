"""Cowork: Claude Code's files in a task's folder, and the desktop app's record beside that."""

import json

from agents.base import new_id
from agents.files import Claude, save

MACHINE = "/sessions/quiet-river"


class Cowork(Claude):
    """With `short=True`, the task's folder has only the start of its id."""

    client, folder = "claude-cowork", "Library/Application Support/Claude"
    variable = "CLAUDE_USER_DATA_DIR"
    has_resume = False

    def begin(self):
        if self.parent:
            return super().begin()
        name, self.top = new_id(), self
        self.account = self.root / "local-agent-mode-sessions/3f389f6c/f00cbda9"
        self.task = self.account / (name[:8] if self.options.get("short") else f"local_{name}")
        self.path = self.task / f".claude/projects/-sessions-quiet-river/{self.id}.jsonl"
        self.described = {"sessionId": f"local_{name}", "cliSessionId": self.id, "cwd": MACHINE}
        self.describe(userSelectedFolders=[self.cwd], createdAt=self.milliseconds(), systemPrompt="Be kind.")
        for record in self.fork_of.records if self.fork_of else ():
            self.write(record | {"sessionId": self.id})
        return self

    def describe(self, **fields):
        self.described |= fields | {"lastActivityAt": self.milliseconds()}
        save(self.account / f"{self.described['sessionId']}.json", json.dumps(self.described, indent=2))
        return self

    def record(self, role, content, **extra):
        self.top.describe()
        return super().record(role, content, **extra) | {"cwd": MACHINE, "entrypoint": "local-agent"}

    def shell(self, command, output):
        return self.tool("mcp__workspace__bash", {"command": command}, output)

    def rename(self, title):
        return self.describe(title=title)

    def log_in(self, token):
        for path in (self.root / "config.json", self.task / ".claude/.credentials.json"):
            save(path, {"oauth:tokenCache": token})
        servers = [{"name": "crm", "url": f"https://crm.example/mcp?key={token}"}]
        return self.describe(remoteMcpServersConfig=servers, aFieldOfNextYear={"headers": token})


WRITERS = [Cowork]
