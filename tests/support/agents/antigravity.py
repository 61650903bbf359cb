"""Antigravity's CLI. Newer releases keep a second log, with plain arguments and uncut texts."""

import json
import sqlite3
from contextlib import closing

from agents.base import Writer, line
from agents.files import save

INDEX = """CREATE TABLE IF NOT EXISTS conversation_summaries (conversation_id text PRIMARY KEY,
title text NOT NULL DEFAULT '', step_count integer NOT NULL DEFAULT 0, last_modified_time datetime,
workspace_uris text NOT NULL, parent_conversation_id text NOT NULL DEFAULT '', raw_summary blob)"""
TIMES = "Created At: 2026-03-14T12:00:00Z\nCompleted At: 2026-03-14T12:00:01Z\n"
CHECKPOINT = (
    "{{{{ CHECKPOINT {} }}}}\n **The earlier parts of this conversation have been truncated. **\n\n\n{}\n\n"
    "# Conversation Logs\n\n- /somewhere/transcript.jsonl\n\n**IMPORTANT: this summary is just for you.**"
)


class Antigravity(Writer):
    client, folder = "antigravity", ".gemini/antigravity-cli"
    has_forks = has_variable = False
    has_restore = False  # It opens a conversation from a database, which the log does not replace.
    log = "transcript.jsonl"

    def begin(self):
        self.path = self.root / "brain" / self.id / ".system_generated/logs" / self.log
        save(self.root / "conversations" / f"{self.id}.db", "")
        if self.options.get("is_indexed", True):
            values = self.id, json.dumps([f"file://{self.cwd.replace(' ', '%20')}"])
            self.index(
                "INSERT INTO conversation_summaries (conversation_id, workspace_uris, parent_conversation_id)"
                " VALUES (?, ?, ?)",
                *values,
                self.parent.id if self.parent else "",
            )
        if self.parent:
            made = json.dumps({"conversationId": self.id}, indent=2)
            task = {"Subagents": [{"Role": "Helper", "TypeName": "research"}]}
            self.parent.tool("invoke_subagent", task, f"Created the following subagents:\n{made}")

    def index(self, statement, *values):
        with closing(sqlite3.connect(self.root / "conversation_summaries.db", isolation_level=None)) as db:
            db.execute(INDEX)
            db.execute(statement, values)
        return self

    def record(self, source, kind, **fields):
        head = {"step_index": len(self.records), "source": source, "type": kind, "status": "DONE"}
        return head | {"created_at": self.iso().replace(".000", "")} | fields

    def step(self, source, kind, **fields):
        return self.write(self.record(source, kind, **fields))

    def user(self, text, review=""):
        metadata = "<ADDITIONAL_METADATA>\nIt is noon.\n</ADDITIONAL_METADATA>"
        content = f"{review}<USER_REQUEST>\n{text}\n</USER_REQUEST>\n{metadata}"
        self.step("USER_EXPLICIT", "USER_INPUT", content=content)
        change = "UPDATE conversation_summaries SET last_modified_time = ? WHERE conversation_id = ?"
        return self.index(change, self.records[-1]["created_at"], self.id)

    def assistant(self, text, **fields):
        return self.step("MODEL", "PLANNER_RESPONSE", content=text, **fields)

    def reason(self, text):
        return self.step("MODEL", "PLANNER_RESPONSE", thinking=text)

    def arguments(self, given):
        return {name: json.dumps(value, ensure_ascii=False) for name, value in given.items()}

    def call(self, *calls):
        asked = [
            {"name": name, "args": self.arguments(given | {"toolSummary": "Step"})} for name, given in calls
        ]
        return self.step("MODEL", "PLANNER_RESPONSE", tool_calls=asked)

    def result(self, text, **fields):
        return self.step("MODEL", "GENERIC", content=TIMES + text, **fields)

    def tool(self, name, arguments, output):
        if name.startswith("mcp__"):
            _, server, tool = name.split("__")
            name, arguments = (
                "call_mcp_tool",
                {"ServerName": server, "ToolName": tool, "Arguments": arguments},
            )
        return self.call((name, arguments)).result(output)

    def ending(self, output, code=0):
        if code:
            lines = f"\tThe command failed with exit code: {code}", "Stdout:", "", "Stderr:", output
            return "".join(f"\n\t\t\t{text}" for text in lines)
        return f"\n\t\t\t\tThe command completed successfully.\n\t\t\t\tOutput:\n\t\t\t\t{output}\n\n"

    def shell(self, command, output, code=0):
        return self.tool("run_command", {"CommandLine": command}, self.ending(output, code))

    def message(self, sender, text):
        said = f"[Message] timestamp=2026-03-14T12:00:00Z sender={sender} priority=HIGH content={text}"
        preface = "The following is a <SYSTEM_MESSAGE> not actually sent by the user."
        return self.step(
            "SYSTEM", "SYSTEM_MESSAGE", content=f"{preface}\n\n<SYSTEM_MESSAGE>\n{said}\n</SYSTEM_MESSAGE>"
        )

    def compact(self, summary, number=1):
        return self.step("SYSTEM", "CHECKPOINT", content=CHECKPOINT.format(number, summary))

    def boilerplate(self, text):
        return self.step("SYSTEM", "CONVERSATION_HISTORY").step("SYSTEM", "EPHEMERAL_MESSAGE", content=text)

    def rename(self, title):
        change = (
            "UPDATE conversation_summaries SET title = ?, last_modified_time = ? WHERE conversation_id = ?"
        )
        return self.index(change, title, self.iso(), self.id)

    def unknown(self, text):
        return self.step("SYSTEM", "hologram", content=text)

    def log_in(self, token):
        save(self.root.parent / "oauth_creds.json", {"access_token": token})
        save(self.root / "antigravity-oauth-token", token)
        return self.index("UPDATE conversation_summaries SET raw_summary = ?", token.encode())


class AntigravityFullLog(Antigravity):
    log = "transcript_full.jsonl"

    def arguments(self, given):
        return given

    def write(self, *records):
        super().write(*records)
        with self.path.with_name("transcript.jsonl").open("a") as short:
            short.writelines(line(record | {"content": "cut\n<truncated 9 bytes>"}) for record in records)
        return self

    def ending(self, output, code=0):
        return f"Command exited with code {code}.\n\nCommand output:\n{output}\n"


WRITERS = [Antigravity, AntigravityFullLog]
