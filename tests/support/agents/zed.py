"""Zed: a row for each thread, written whole at every change."""

import json

import zstandard

from agents.base import Writer, new_id
from agents.databases import Database


class Zed(Database, Writer):
    client, folder = "zed", ".local/share/zed"
    has_forks = has_resume = has_times = False
    schema = """
        CREATE TABLE IF NOT EXISTS threads (
            id TEXT PRIMARY KEY, summary TEXT NOT NULL, updated_at TEXT NOT NULL, data_type TEXT NOT NULL,
            data BLOB NOT NULL, parent_id TEXT, folder_paths TEXT, folder_paths_order TEXT, created_at TEXT);
    """

    @classmethod
    def relocated(cls, place):
        return {"XDG_DATA_HOME": str(place)}, place / "zed"

    def begin(self):
        self.path, self.title = self.root / "threads/threads.db", "New Thread"
        self.git = {"remote_url": None, "current_branch": "main", "diff": ""}
        worktrees = [{"worktree_path": self.cwd, "git_state": self.git}]
        self.thread = {
            "version": "0.3.0",
            "initial_project_snapshot": {"worktree_snapshots": worktrees, "timestamp": self.iso()},
            "cumulative_token_usage": {},
            "request_token_usage": {},
            "model": {"provider": "mock", "model": "mock-1"},
        }

    def write(self, *messages, **columns):
        self.records += messages
        packer = zstandard.ZstdCompressor(write_content_size=False)
        data = packer.compress(
            json.dumps(self.thread | {"title": self.title, "messages": self.records}).encode()
        )
        row = {"id": self.id, "summary": self.title, "updated_at": self.now().isoformat(), "data": data}
        row |= {"data_type": "zstd", "parent_id": self.parent and self.parent.id, "folder_paths": self.cwd}
        return self.insert("threads", **row | columns)

    def user(self, text, *more):
        return self.write({"User": {"id": new_id(), "content": [{"Text": text}, *more]}})

    def reply(self, *content, **results):
        return self.write({"Agent": {"content": list(content), "tool_results": results}})

    def assistant(self, text):
        return self.reply({"Text": text})

    def reason(self, text):
        return self.reply({"Thinking": {"text": text, "signature": None}}, {"RedactedThinking": "c2VhbGVk"})

    def tool(self, name, arguments, text, output=None):
        """As with some providers, every call has the same id."""
        use = {"id": "call_0", "name": name, "raw_input": json.dumps(arguments)}
        use |= {"input": {"type": "json", "value": arguments}, "is_input_complete": True}
        result = {"tool_use_id": "call_0", "tool_name": name, "is_error": False, "content": [{"Text": text}]}
        return self.reply({"ToolUse": use}, call_0=result | {"output": output})

    def shell(self, command, output, exit_code=0):
        failure = f'Command "{command}" failed with exit code {exit_code}.\n\n' if exit_code else ""
        return self.tool("terminal", {"command": command, "cd": None}, f"{failure}```\n{output}\n```")

    def compact(self, summary):
        return self.write({"Compaction": {"Summary": summary}})

    def boilerplate(self, text):
        return self.user("", {"Mention": {"uri": {"Rule": {"id": "1", "name": "style"}}, "content": text}})

    def rename(self, title):
        self.title = title
        return self.write()

    def unknown(self, text):
        return self.reply({"hologram": text})

    def log_in(self, token):
        self.git["remote_url"] = f"https://ana:{token}@example.com/shop.git"
        return self.write()


WRITERS = [Zed]
