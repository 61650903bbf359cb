"""Aider's history, which lies in its project."""

import os
from pathlib import Path

import xxhash

from agents.base import Writer

BANNER = ("Aider v0.86.2", "Model: openai/coder with diff edit format", "Git repo: .git with 4 files")


class Aider(Writer):
    """One launch. Its `cwd` counts from `root`, since the file must be written there."""

    client, folder, variable = "aider", "projects", "AIDER_CHAT_HISTORY_FILE"
    has_subagents = has_forks = has_titles = has_compaction = has_tools = has_results = False
    has_times = has_json_lines = has_restore = has_types = False

    @classmethod
    def relocated(cls, place):
        return {cls.variable: str(place / "work/shop/.aider.chat.history.md")}, place

    def begin(self):
        (self.home / ".aider").mkdir(parents=True, exist_ok=True)
        self.cwd = str(self.root / self.cwd.lstrip("/"))
        # What two launches say in one project cannot be told apart, so they share one only when told to.
        while os.path.exists(self.cwd) and not self.options.get("shares_project"):
            self.cwd += "+"
        self.path, self.id = Path(self.cwd) / ".aider.chat.history.md", None
        self.started = f"{self.now():%Y-%m-%d %H:%M:%S}"
        self.launch(self.started, self.options.get("arguments", "--model openai/coder"))

    def launch(self, started, arguments):
        self.raw(f"\n# aider chat started at {started}\n\n".encode())
        return self.output(f"/usr/bin/aider {arguments}", *self.options.get("banner", BANNER))

    def output(self, *messages):
        return self.raw("".join(f"> {message}  \n" for message in messages).encode())

    def user(self, text):
        digest = xxhash.xxh3_64_hexdigest(f"{self.started} 1 {os.path.basename(self.cwd)} {text}".encode())[
            :8
        ]
        self.id = self.id or f"{digest}-{''.join(filter(str.isdigit, self.started))}"
        return self.raw(("\n" + "".join(f"#### {line}  \n" for line in text.split("\n"))).encode())

    def assistant(self, text, usage="Tokens: 2.5k sent, 16 received."):
        thought, self.thought = getattr(self, "thought", ""), ""
        return self.raw(f"\n{thought}{text}\n\n".encode()).output(usage)

    def reason(self, text):
        self.thought = f"<thinking-content-7bbeb8e1>\n\n{text}\n\n</thinking-content-7bbeb8e1>\n\n"
        return self

    def log_in(self, token):
        (self.home / ".aider/oauth-keys.env").write_text(f'OPENROUTER_API_KEY="{token}"\n')
        return self.launch(f"{self.now():%Y-%m-%d %H:%M:%S}", f"--api-key deepseek={token}")


WRITERS = [Aider]
