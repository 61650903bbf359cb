"""Crush's database, and its list of projects."""

import json
import os

from agents.base import Writer, new_id
from agents.databases import Database


class Crush(Database, Writer):
    """The database is in the project if that exists, and else where `data_directory` might put it."""

    client, folder, variable = "crush", ".local/share/crush", "CRUSH_GLOBAL_DATA"
    has_forks = False
    schema = """
        CREATE TABLE IF NOT EXISTS sessions (
            id TEXT PRIMARY KEY, parent_session_id, title, message_count DEFAULT 0, prompt_tokens DEFAULT 0,
            completion_tokens DEFAULT 0, cost DEFAULT 0.0, updated_at, created_at, summary_message_id);
        CREATE TABLE IF NOT EXISTS messages (
            id TEXT PRIMARY KEY, session_id, role, parts, model, created_at, updated_at, finished_at,
            is_summary_message DEFAULT 0);
        CREATE TABLE IF NOT EXISTS files (id TEXT PRIMARY KEY, session_id, path, content);
    """

    def begin(self):
        data = f"{self.cwd}/.crush" if os.path.isdir(self.cwd) else f"data/{os.path.basename(self.cwd)}"
        self.path = self.root / self.options.get("data", data) / "crush.db"
        self.root.mkdir(parents=True, exist_ok=True)
        listing, entry = self.root / "projects.json", {"path": self.cwd, "data_dir": str(self.path.parent)}
        others = json.loads(listing.read_text())["projects"] if listing.exists() else []
        listing.write_text(json.dumps({"projects": [entry, *(one for one in others if one != entry)]}))
        if self.parent:
            self.call_id = f"call_{new_id()}"
            self.id = f"{self.id}$${self.call_id}"
        title, now = "New Agent Session" if self.parent else "New Session", self.seconds()
        parent = self.parent and self.parent.id
        self.insert(
            "sessions", id=self.id, parent_session_id=parent, title=title, created_at=now, updated_at=now
        )

    def seconds(self):
        return int(self.now().timestamp())

    def set(self, **columns):
        for name, value in (columns | {"updated_at": self.seconds()}).items():
            self.execute(f"UPDATE sessions SET {name} = ? WHERE id = ?", value, self.id)
        return self

    def message(self, role, kind, data, **columns):
        self.records.append(new_id())
        parts, now = (
            [{"type": kind, "data": data}, {"type": "finish", "data": {"reason": "stop"}}],
            self.seconds(),
        )
        row = {"id": self.records[-1], "session_id": self.id, "role": role, "parts": json.dumps(parts)}
        if role == "assistant":
            row |= {"model": "gpt-5", "finished_at": now}
        self.insert("messages", **row | {"created_at": now, "updated_at": now} | columns)
        self.execute("UPDATE sessions SET message_count = message_count + 1 WHERE id = ?", self.id)
        return self

    def user(self, text):
        return self.message("user", "text", {"text": text})

    def assistant(self, text):
        return self.message("assistant", "text", {"text": text})

    def reason(self, text):
        return self.message("assistant", "reasoning", {"thinking": text, "signature": ""})

    def tool(self, name, arguments, output, call=None, **fields):
        call = call or f"call_{new_id()}"
        self.message("assistant", "tool_call", {"id": call, "name": name, "input": json.dumps(arguments)})
        return self.message(
            "tool", "tool_result", {"tool_call_id": call, "name": name, "content": output} | fields
        )

    def shell(self, command, output):
        metadata = json.dumps({"working_directory": self.cwd})
        return self.tool(
            "bash", {"command": command}, f"{output}\n\n<cwd>{self.cwd}</cwd>", metadata=metadata
        )

    def compact(self, summary):
        self.message("assistant", "text", {"text": summary}, is_summary_message=1)
        return self.set(summary_message_id=self.records[-1])

    def boilerplate(self, text):
        return self.message("system", "text", {"text": text})

    def rename(self, title):
        return self.set(title=title)

    def unknown(self, text):
        return self.message("assistant", "hologram", {"words": text})

    def log_in(self, token):
        for folder in (self.root, self.path.parent):
            (folder / "crush.json").write_text(json.dumps({"providers": {"openai": {"api_key": token}}}))
        return self.insert("files", id=new_id(), session_id=self.id, path=".env", content=f"KEY={token}")


WRITERS = [Crush]
