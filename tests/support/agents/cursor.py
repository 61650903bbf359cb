"""Cursor: the editor's database, the CLI's, and the transcripts that both write from them."""

import hashlib
import json
import re
from datetime import timedelta

from agents.base import Writer, line, new_id
from agents.databases import Database


def slug(path):
    return re.sub("[^a-zA-Z0-9]+", "-", path).strip("-")


def wrapped(text, time):
    """A prompt as the model gets it."""
    local = time + timedelta(hours=5, minutes=30)
    stamp = f"{local:%A, %b} {local.day}, {local:%Y}, {local.hour % 12 or 12}:{local:%M %p} (UTC+5:30)"
    return f"<timestamp>{stamp}</timestamp>\n<user_query>\n{text}\n</user_query>"


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


class CursorEditor(Database, Writer):
    client, folder = "cursor", ".config/Cursor"
    has_resume = False
    schema = """
        CREATE TABLE IF NOT EXISTS ItemTable (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
        CREATE TABLE IF NOT EXISTS cursorDiskKV (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
    """

    @classmethod
    def relocated(cls, place):
        return {"XDG_CONFIG_HOME": str(place)}, place / "Cursor"

    def begin(self):
        self.path = self.root / "User/globalStorage/state.vscdb"
        uri = {"$mid": 1, "fsPath": self.cwd, "path": self.cwd, "scheme": "file"}
        self.document = {
            "_v": 16,
            "composerId": self.id,
            "text": "",
            "createdAt": self.milliseconds(),
            "fullConversationHeadersOnly": [],
            "modelConfig": {"modelName": "default"},
            "workspaceIdentifier": {"id": "37d0854637", "uri": uri},
        }
        if self.parent:
            self.document["subagentInfo"] = {"parentComposerId": self.parent.id}
        self.set(**self.options.get("document", {}))
        for bubble in self.fork_of.records if self.fork_of else ():
            self.bubble(**bubble | {"bubbleId": new_id()})

    def put(self, key, value):
        stored = value if isinstance(value, str | bytes | None) else line(value).strip()
        self.execute("INSERT INTO cursorDiskKV VALUES (?, ?)", key, stored)
        return self

    def set(self, **fields):
        self.document |= fields
        return self.put(f"composerData:{self.id}", self.document)

    def bubble(self, **fields):
        bubble = {"_v": 3, "type": 2, "bubbleId": new_id(), "createdAt": self.iso(), "text": ""}
        bubble |= {"tokenCount": {"inputTokens": 0, "outputTokens": 0}, "codeBlocks": []} | fields
        self.records.append(bubble)
        self.document["fullConversationHeadersOnly"].append(
            {name: bubble[name] for name in ("bubbleId", "type")}
        )
        return self.rewrite(-1).set(lastUpdatedAt=self.milliseconds())

    def key(self, position):
        return f"bubbleId:{self.id}:{self.records[position]['bubbleId']}"

    def rewrite(self, position, **fields):
        self.records[position] |= fields
        return self.put(self.key(position), self.records[position])

    def user(self, text):
        return self.bubble(type=1, text=text, richText=json.dumps({"root": {"children": [{"text": text}]}}))

    def assistant(self, text):
        return self.bubble(text=text)

    def reason(self, text):
        return self.bubble(thinking={"text": text, "signature": ""}, capabilityType=30)

    def call(self, name, params, result=None, **fields):
        tool = {"toolCallId": new_id(), "status": "completed", "name": name, "params": json.dumps(params)}
        tool |= {"result": json.dumps(result)} if result else {}
        return self.bubble(toolFormerData=tool | fields, capabilityType=15)

    def tool(self, name, arguments, output):
        return self.call(name, {}, {"contents": output}, rawArgs=json.dumps(arguments))

    def shell(self, command, output, **result):
        params = {
            "command": command,
            "cwd": "",
            "parsingResult": {"executableCommands": [{"fullText": command}]},
        }
        return self.call("run_terminal_command_v2", params, {"output": output, "rejected": False} | result)

    def compact(self, summary):
        made = {"summary": summary, "truncationLastBubbleIdInclusive": self.records[-1]["bubbleId"]}
        return self.bubble(conversationSummary=json.dumps(made)).set(
            latestConversationSummary={"summary": made}
        )

    def boilerplate(self, text):
        return self.rewrite(-1, cursorRules=[{"body": text}]).put(f"agentKv:blob:{new_id()}", text)

    def rename(self, title):
        return self.set(name=title)

    def unknown(self, text):
        return self.bubble(type="hologram", text=text)

    def log_in(self, token):
        self.execute("INSERT INTO ItemTable VALUES ('cursorAuth/accessToken', ?)", token)
        return self.set(blobEncryptionKey=token, speculativeSummarizationEncryptionKey=token)


class CursorCli(Database, Writer):
    client, folder, variable = "cursor", ".cursor", "CURSOR_CONFIG_DIR"
    schema = """
        CREATE TABLE IF NOT EXISTS blobs (id TEXT PRIMARY KEY, data BLOB);
        CREATE TABLE IF NOT EXISTS meta (key TEXT PRIMARY KEY, value TEXT);
    """

    def begin(self):
        self.path = self.root / "chats" / hashlib.md5(self.cwd.encode()).hexdigest() / self.id / "store.db"
        self.meta = {
            "agentId": self.id,
            "name": "New Agent",
            "mode": "default",
            "createdAt": self.milliseconds(),
        }
        if self.parent:
            self.meta["subagentInfo"] = {"parentAgentId": self.parent.id, "toolCallId": new_id()}
        self.names, self.others = [], b""
        opening = [
            {"role": "system", "content": "You are an AI coding assistant."},
            {
                "role": "user",
                "content": f"<user_info>\nOS Version: linux\nWorkspace Path: {self.cwd}\n</user_info>",
            },
        ]
        self.write(*self.fork_of.records if self.fork_of else opening)

    def blob(self, data):
        name = hashlib.sha256(data).digest()
        self.insert("blobs", id=name.hex(), data=data)
        return name

    def write(self, *messages):
        self.records += messages
        self.names += [self.blob(line(message).strip().encode()) for message in messages]
        root = self.blob(b"".join(field(1, name) for name in self.names) + self.others + field(10, 1))
        self.insert(
            "meta", key="0", value=json.dumps(self.meta | {"latestRootBlobId": root.hex()}).encode().hex()
        )
        beside = {"schemaVersion": 1, "updatedAtMs": self.milliseconds(), "cwd": self.cwd}
        self.path.with_name("meta.json").write_text(json.dumps(beside))
        return self

    def user(self, text, before=""):
        self.others += field(8, self.blob(field(1, field(3, new_id().encode()))))
        content = [{"type": "text", "text": before + wrapped(text, self.now())}]
        return self.write(
            {"role": "user", "content": content, "providerOptions": {"cursor": {"requestId": new_id()}}}
        )

    def own_command(self, command, output, exit_code):
        ran = (
            self.blob(field(1, command.encode())),
            self.blob(field(1, output.encode()) + field(3, exit_code)),
        )
        self.others += field(8, self.blob(field(2, field(1, ran[0]) + field(2, ran[1]))))
        return self.write()

    def reply(self, *blocks):
        return self.write({"role": "assistant", "id": "1", "content": list(blocks)})

    def assistant(self, text):
        return self.reply({"type": "redacted-reasoning", "data": "c2VhbGVk"}, {"type": "text", "text": text})

    def reason(self, text):
        return self.reply({"type": "reasoning", "text": text, "signature": "c2lnbmVk"})

    def tool(self, name, arguments, output, is_error=False):
        call = {"toolCallId": f"call_{new_id()}\nfc_1", "toolName": name}
        result = {
            "type": "tool-result",
            "result": output,
            "experimental_content": [{"type": "text", "text": output}],
        }
        options = {"cursor": {"highLevelToolCallResult": {"output": {"success": {}}, "isError": is_error}}}
        self.reply({"type": "tool-call", "args": arguments} | call)
        return self.write({"role": "tool", "content": [result | call], "providerOptions": options})

    def shell(self, command, output, exit_code=0):
        told = (
            f"Exit code: {exit_code}\n\nCommand output:\n\n```\n{output}\n```\n\nCommand completed in 9 ms."
        )
        return self.tool("Shell", {"command": command}, told)

    def compact(self, summary):
        content = f"[Previous conversation summary]: {summary}"
        message = {"role": "user", "content": content, "providerOptions": {"cursor": {"isSummary": True}}}
        gone = b"".join(field(1, name) for name in self.names[2:])
        self.others += field(13, self.blob(gone + field(4, self.blob(line(message).strip().encode()))))
        del self.names[2:]
        return self.write(message)

    def boilerplate(self, text):
        return self.write({"role": "user", "content": f"<system_reminder>\n{text}\n</system_reminder>"})

    def rename(self, title):
        self.meta["name"] = title
        return self.write()

    def unknown(self, text):
        return self.reply({"type": "hologram", "words": text})

    def log_in(self, token):
        self.meta["blobEncryptionKey"] = token
        (self.root / "cli-config.json").write_text(json.dumps({"authInfo": {"authId": token}}))
        return self.write()


class CursorTranscript(Writer):
    """All that a machine has when the editor runs on another. Cursor itself never reads it back."""

    client, folder, variable = "cursor", ".cursor", "CURSOR_DATA_DIR"
    has_forks = has_titles = has_compaction = has_results = has_resume = has_restore = False

    def begin(self):
        self.project = self.root / "projects" / slug(self.cwd)
        within = f"{self.parent.id}/subagents" if self.parent else self.id
        self.path = self.project / f"agent-transcripts/{within}/{self.id}.jsonl"
        self.project.mkdir(parents=True, exist_ok=True)
        if self.options.get("is_trusted", True):
            (self.project / ".workspace-trusted").write_text(json.dumps({"workspacePath": self.cwd}))

    def say(self, role, *blocks):
        return self.write({"role": role, "message": {"content": list(blocks)}})

    def user(self, text):
        return self.say("user", {"type": "text", "text": wrapped(text, self.now())})

    def assistant(self, text):
        return self.say("assistant", {"type": "text", "text": f"{text}\n\n[REDACTED]"})

    def reason(self, text):
        return self.say("assistant", {"type": "text", "text": text})

    def tool(self, name, arguments, output=None):
        call = {"type": "tool_use", "name": name, "input": arguments}
        return self.say("assistant", {"type": "text", "text": "[REDACTED]"}, call)

    def shell(self, command, output=None):
        return self.tool("Shell", {"command": command})

    def end_turn(self, **fields):
        """The file is written whole, and only the latest turn's end is marked."""
        ended = {"type": "turn_ended", "status": "success"} | fields
        self.path.write_text("".join(map(line, (*self.records, ended))))
        return self

    def boilerplate(self, text):
        return self.say("user", {"type": "text", "text": f"<dynamic_tools>\n{text}\n</dynamic_tools>"})

    def unknown(self, text):
        return self.write({"type": "hologram", "words": text})


WRITERS = [CursorEditor, CursorCli, CursorTranscript]
