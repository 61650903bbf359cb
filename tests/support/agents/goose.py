"""Goose's database, and the files of releases before 1.10."""

import json

from agents.base import Writer, line, new_id
from agents.databases import Database

CONTINUATION = (
    "Your context was compacted. The previous message contains a summary of the conversation so far."
)


class Messages(Writer):
    client, folder = "goose", ".local/share/goose"

    @classmethod
    def relocated(cls, place):
        return {"GOOSE_PATH_ROOT": str(place)}, place / "data"

    def message(self, role, *content, **metadata):
        content = [{"type": "text", "text": one} if isinstance(one, str) else one for one in content]
        metadata = {"userVisible": True, "agentVisible": True} | metadata
        created = int(self.now().timestamp())
        return self.add({"id": new_id(), "role": role, "created": created, "content": content}, metadata)

    def user(self, text):
        return self.message("user", text)

    def assistant(self, text):
        return self.message("assistant", text, inference={"requestedModel": "gpt-5"})

    def reason(self, text):
        pieces = ({"type": "thinking", "thinking": piece, "signature": ""} for piece in (text[:3], text[3:]))
        return self.message("assistant", *pieces)

    def call(self, name, arguments, result):
        call, request = new_id(), {"status": "success", "value": {"name": name, "arguments": arguments}}
        self.message("assistant", {"type": "toolRequest", "id": call, "toolCall": request})
        return self.message("user", {"type": "toolResponse", "id": call, "toolResult": result})

    def unknown(self, text):
        return self.message("assistant", {"type": "hologram", "words": text})


class Goose(Database, Messages):
    schema = """
        CREATE TABLE IF NOT EXISTS sessions (
            id TEXT PRIMARY KEY, name, description, session_type, working_dir, created_at, updated_at,
            extension_data, recipe_json, user_recipe_values_json, model_config_json, parent_session_id,
            input_tokens, accumulated_input_tokens, accumulated_output_tokens);
        CREATE TABLE IF NOT EXISTS messages (
            id INTEGER PRIMARY KEY AUTOINCREMENT, message_id, session_id, role, content_json,
            created_timestamp, timestamp DEFAULT CURRENT_TIMESTAMP, metadata_json);
        CREATE TABLE IF NOT EXISTS usage_ledger (
            id INTEGER PRIMARY KEY AUTOINCREMENT, session_id, created_timestamp, model, input_tokens,
            output_tokens, cache_read_tokens, cache_write_tokens, cost, cost_source);
    """

    def begin(self):
        self.path, now = self.root / "sessions/sessions.db", self.now()
        if len(self.id) == len(new_id()):
            numbers = self.execute("SELECT max(CAST(substr(id, 10) AS INTEGER)) FROM sessions")
            self.key = f"{now:%Y%m%d}_{(numbers[0][0] or 0) + 1}"
            self.id = f"{self.key}-{now:%H%M%S}"
        else:
            self.key = self.id
        row = {"id": self.key, "name": "CLI Session", "session_type": "user", "working_dir": self.cwd}
        if self.parent:
            row |= {
                "name": "Delegated task",
                "session_type": "sub_agent",
                "parent_session_id": self.parent.key,
            }
        self.insert("sessions", **row, created_at=f"{now:%F %T}", updated_at=f"{now:%F %T}")
        for record in self.fork_of.records if self.fork_of else ():
            self.add(*record)

    def add(self, message, metadata):
        self.records.append((message, metadata))
        return self.insert(
            "messages",
            message_id=message["id"],
            session_id=self.key,
            role=message["role"],
            content_json=json.dumps(message["content"]),
            created_timestamp=message["created"],
            metadata_json=json.dumps(metadata),
        )

    def set(self, **columns):
        for name, value in (columns | {"updated_at": f"{self.now():%F %T}"}).items():
            self.execute(f"UPDATE sessions SET {name} = ? WHERE id = ?", value, self.key)
        return self

    def user(self, text):
        super().user(f"Subagent ID: {self.key}\n\n{text}" if self.parent and not self.records else text)
        return (
            self
            if text.startswith("/")
            else self.boilerplate("<current-time>2026-03-14 12:00</current-time>")
        )

    def boilerplate(self, text):
        return self.message(
            "user", f"<turn-context>{text}</turn-context>", userVisible=False, turnContext=True
        )

    def tool(self, name, arguments, output, **fields):
        value = {"content": [{"type": "text", "text": output}], "isError": False} | fields
        return self.call(name, arguments, {"status": "success", "value": value})

    def shell(self, command, output, code=0):
        structured = {"stdout": output, "stderr": "", "exit_code": code}
        output += f"\n\nCommand exited with code {code}" if code else ""
        return self.tool(
            "shell", {"command": command}, output, structuredContent=structured, isError=bool(code)
        )

    def clear(self):
        self.execute("DELETE FROM messages WHERE session_id = ?", self.key)
        self.records = []
        return self

    def compact(self, summary):
        earlier = self.records
        self.clear()
        for message, metadata in earlier:
            self.add(message, metadata | {"agentVisible": False})
        self.message("user", summary, userVisible=False).message("assistant", CONTINUATION, userVisible=False)
        prompts = [one for one, metadata in earlier if one["role"] == "user" and metadata["userVisible"]]
        return self.message("user", *prompts[-1]["content"], userVisible=False)

    def rename(self, title):
        return self.set(name=title)

    def spend(self, **columns):
        return self.insert(
            "usage_ledger", session_id=self.key, created_timestamp=int(self.now().timestamp()), **columns
        )

    def delete(self):
        self.clear().execute("DELETE FROM sessions WHERE id = ?", self.key)

    def log_in(self, token):
        secret = json.dumps({"model_name": "gpt-5", "envs": {"API_KEY": token}})
        columns = ("extension_data", "recipe_json", "user_recipe_values_json", "model_config_json")
        return self.set(**dict.fromkeys(columns, secret), accumulated_input_tokens=5)


class GooseFile(Messages):
    has_subagents = has_forks = has_compaction = has_restore = False

    def begin(self):
        self.path = self.root / f"sessions/{self.id}.jsonl"
        self.write({"working_dir": self.cwd, "description": "", "message_count": 0})

    def add(self, message, metadata):
        return self.write(message)

    def describe(self, **fields):
        self.records[0] |= fields
        self.path.write_text("".join(map(line, self.records)))
        return self

    def tool(self, name, arguments, output):
        both = [
            {"type": "text", "text": output, "annotations": {"audience": [who]}}
            for who in ("assistant", "user")
        ]
        name = name if "__" in name else f"developer__{name}"
        return self.call(name, arguments, {"status": "success", "value": both})

    def shell(self, command, output):
        return self.tool("shell", {"command": command}, output)

    def boilerplate(self, text):
        return self.describe(extension_data={"todo.v0": {"content": text}})

    def rename(self, title):
        return self.describe(description=title)

    def log_in(self, token):
        return self.describe(extension_data={"enabled_extensions.v0": {"envs": {"API_KEY": token}}})


WRITERS = [Goose, GooseFile]
