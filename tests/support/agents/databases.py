"""Agents that write SQLite."""

import json
import sqlite3
from contextlib import closing

import zstandard

from agents.base import Writer, line, new_id
from agents.files import OpenClaw, Pi


class Database:
    """With a `connection` held open, as a running agent does, changes stay in the WAL."""

    has_text_file = has_json_lines = has_restore = False

    def execute(self, query, *values):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path, isolation_level=None)) as own:
            db = self.options.get("connection") or own
            db.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {self.schema}")
            return db.execute(query, values).fetchall()

    def insert(self, table, **row):
        self.execute(
            f"INSERT OR REPLACE INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})",
            *row.values(),
        )
        return self


class Hermes(Database, Writer):
    client, folder, variable = "hermes", ".hermes", "HERMES_HOME"
    schema = """
        CREATE TABLE IF NOT EXISTS sessions (
            id TEXT PRIMARY KEY, source, user_id, session_key, chat_id, chat_type, model_config,
            system_prompt, parent_session_id, started_at, ended_at, end_reason, cwd, title, git_branch,
            model, billing_base_url, input_tokens, output_tokens);
        CREATE TABLE IF NOT EXISTS messages (
            id INTEGER PRIMARY KEY AUTOINCREMENT, session_id, role, content, tool_call_id, tool_calls,
            timestamp, reasoning, active DEFAULT 1, compacted DEFAULT 0);
        CREATE INDEX IF NOT EXISTS idx_messages_session ON messages (session_id, timestamp);
    """

    def begin(self):
        self.path = self.root / "state.db"
        row = {"id": self.id, "source": "cli", "started_at": self.now().timestamp(), "cwd": self.cwd}
        if source := self.parent or self.fork_of:
            marker = {"_delegate_from" if self.parent else "_branched_from": source.id}
            row |= {"parent_session_id": source.id, "model_config": json.dumps(marker), "cwd": None}
        self.insert("sessions", **row | self.options.get("row", {}))
        for record in self.fork_of.records if self.fork_of else ():
            self.message(**record)

    def message(self, **row):
        self.records.append(row)
        return self.insert("messages", **{"session_id": self.id, "timestamp": self.now().timestamp()} | row)

    def spend(self, model, task="", **columns):
        """Set a running total. Older releases have no such table."""
        self.execute(
            "CREATE TABLE IF NOT EXISTS session_model_usage (session_id, model, task, billing_base_url,"
            " input_tokens, output_tokens, cache_read_tokens, estimated_cost_usd, actual_cost_usd,"
            " PRIMARY KEY (session_id, model, task))"
        )
        return self.insert("session_model_usage", session_id=self.id, model=model, task=task, **columns)

    def set(self, **columns):
        for name, value in columns.items():
            self.execute(f"UPDATE sessions SET {name} = ? WHERE id = ?", value, self.id)
        return self

    def user(self, text):
        return self.message(role="user", content=text)

    def assistant(self, text):
        return self.message(role="assistant", content=text)

    def reason(self, text):
        return self.message(role="assistant", content="", reasoning=text)

    def tool(self, name, arguments, output, after="", **fields):
        call = {"id": new_id(), "function": {"name": name, "arguments": json.dumps(arguments)}}
        self.message(role="assistant", content="", tool_calls=json.dumps([call]))
        return self.message(
            role="tool", content=json.dumps({"output": output, **fields}) + after, tool_call_id=call["id"]
        )

    def compact(self, summary):
        kept = self.records[-2:]
        self.execute("UPDATE messages SET active = 0, compacted = 1 WHERE session_id = ?", self.id)
        self.user(
            f"[CONTEXT COMPACTION — REFERENCE ONLY] Read on.\n{summary}\n--- END OF CONTEXT SUMMARY — ok ---"
        )
        for record in kept:
            self.message(**record)
        return self

    def boilerplate(self, text):
        return self.set(system_prompt=text).user(f"[ASYNC DELEGATION BATCH COMPLETE — 1]\n{text}")

    def rename(self, title):
        return self.set(title=title)

    def unknown(self, text):
        return self.message(role="hologram", content=text)


class OpenCode(Database, Writer):
    client, folder = "opencode", ".local/share/opencode"
    schema = """
        CREATE TABLE IF NOT EXISTS session (
            id TEXT PRIMARY KEY, parent_id, directory, title, share_url, time_created, time_updated);
        CREATE TABLE IF NOT EXISTS message (
            id TEXT PRIMARY KEY, session_id, time_created, time_updated, data);
        CREATE TABLE IF NOT EXISTS part (
            id TEXT PRIMARY KEY, message_id, session_id, time_created, time_updated, data);
        CREATE TABLE IF NOT EXISTS credential (secret);
    """

    @classmethod
    def relocated(cls, place):
        return {"XDG_DATA_HOME": str(place)}, place / "opencode"

    def begin(self):
        self.path, time = self.root / "opencode.db", self.milliseconds()
        row = {"id": self.id, "parent_id": self.parent and self.parent.id, "directory": self.cwd}
        self.insert("session", **row, title="New session - 2026-03-14", time_created=time, time_updated=time)
        for record in self.fork_of.records if self.fork_of else ():
            self.part(*record)

    def part(self, message, data, time=None):
        time, message_id, self.last_part = time or self.milliseconds(), new_id(), new_id()
        self.records.append((message, data, time))
        shared = {"session_id": self.id, "time_created": time, "time_updated": time}
        self.insert(
            "message", id=message_id, data=json.dumps(message | {"time": {"created": time}}), **shared
        )
        return self.insert("part", id=self.last_part, message_id=message_id, data=json.dumps(data), **shared)

    def user(self, text):
        return self.part(
            {"role": "user", "summary": {"diffs": []}},
            {"type": "text", "text": f'"{text}"' if " " in text else text},
        )

    def assistant(self, text):
        return self.part({"role": "assistant"}, {"type": "text", "text": text})

    def reason(self, text):
        return self.part({"role": "assistant"}, {"type": "reasoning", "text": text})

    def tool(self, name, arguments, output, **metadata):
        state = {"status": "completed", "input": arguments, "output": output, "metadata": metadata}
        return self.part(
            {"role": "assistant"}, {"type": "tool", "tool": name, "callID": new_id(), "state": state}
        )

    def compact(self, summary):
        self.part({"role": "user"}, {"type": "compaction", "auto": True})
        return self.part({"role": "assistant", "summary": True}, {"type": "text", "text": summary})

    def boilerplate(self, text):
        return self.part({"role": "user"}, {"type": "text", "synthetic": True, "text": text})

    def rename(self, title):
        self.execute(
            "UPDATE session SET title = ?, time_updated = ? WHERE id = ?", title, self.milliseconds(), self.id
        )
        return self

    def unknown(self, text):
        return self.part({"role": "assistant"}, {"type": "hologram", "words": text})


class OpenClawDatabase(Database, OpenClaw):
    schema = """
        CREATE TABLE IF NOT EXISTS session_nodes (
            session_key TEXT PRIMARY KEY, current_session_id, entry_json, label, display_name, spawned_by);
        CREATE TABLE IF NOT EXISTS transcript_events (
            session_id, seq, event_json, event_zstd, PRIMARY KEY (session_id, seq));
        CREATE TABLE IF NOT EXISTS transcript_rewrite_watermarks (session_id PRIMARY KEY, generation);
        CREATE TABLE IF NOT EXISTS auth_profile_store (secret);
    """

    def place(self):
        self.fields = {}
        return super().place().parent.parent / "agent" / "openclaw-agent.sqlite"

    def header(self):
        return {"parentSession": f"sqlite:main:{self.fork_of.id}:{self.path}"} if self.fork_of else {}

    def write(self, *records):
        for record in records:
            text = line(record).strip()
            event = (
                {"event_zstd": zstandard.compress(text.encode())}
                if len(text) > 1024
                else {"event_json": text}
            )
            self.insert("transcript_events", session_id=self.id, seq=len(self.records), **event)
            self.records.append(record)
        return self

    def update(self, **fields):
        self.fields |= {"sessionId": self.id, "updatedAt": self.milliseconds()} | fields
        node = {"session_key": self.key, "current_session_id": self.id, "label": self.fields.get("label")}
        return self.insert("session_nodes", entry_json=json.dumps(self.fields), **node)

    def user(self, text):
        return super().user(text) if self.parent else Pi.user(self, text)
