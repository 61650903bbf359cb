"""oh-my-pi's transcripts: pi's, after a first line that is rewritten with the title."""

from agents.base import line
from agents.files import Pi


class OhMyPi(Pi):
    client, folder = "oh-my-pi", ".omp/agent"
    has_subagents = True

    def place(self):
        if self.parent:
            self.name = self.options.get("name", f"Helper{self.id[:4]}")
            return self.parent.path.with_suffix("") / f"{self.name}.jsonl"
        folder = self.options.get("folder") or self.root / "sessions" / f"-{self.cwd.replace('/', '-')}--"
        return folder / f"2026-03-14T12-00-00-000Z_{self.id}.jsonl"

    def slot(self, title):
        record = {"type": "title", "v": 1, "title": title, "updatedAt": self.iso(), "pad": ""}
        return line(record | {"pad": " " * (256 - len(line(record).encode()))}).encode()

    def begin(self):
        self.path = self.place()
        self.raw(self.slot(""))
        header = {"type": "session", "version": 3, "id": self.id, "timestamp": self.iso(), "cwd": self.cwd}
        self.records.append(None)  # The slot.
        self.write(header | ({"parentSession": self.fork_of.id} if self.fork_of else self.header()))
        self.write(*(self.fork_of.records[2:] if self.fork_of else ()))
        if self.parent:
            self.entry("session_init", systemPrompt="You are a careful worker.", task="", agent="task")

    def user(self, text):
        if self.parent:
            return self.message("user", f"Complete assignment thoroughly:\n\n{text}", attribution="agent")
        return self.message("user", {"type": "text", "text": text}, attribution="user")

    def boilerplate(self, text):
        return self.message(
            "developer", f"<system-reminder>\n{text}\n</system-reminder>", attribution="agent"
        )

    def rename(self, title):
        with self.path.open("r+b") as file:
            file.write(self.slot(title))
        return self.entry("title_change", title=title, source="user")

    def log_in(self, token):
        for name in ("agent.db", "models.yml"):
            (self.root / name).write_text(token)
        return self


WRITERS = [OhMyPi]
