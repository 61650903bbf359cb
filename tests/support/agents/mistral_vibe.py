"""Mistral Vibe's two kinds of session."""

import hashlib
import json
import shutil

from helpers import write_files

from agents.base import Writer, line, new_id

COMPACTED = (
    "You are continuing a trajectory after a context compaction.\n\n<previous_user_messages>",
    "</previous_user_messages>\n\n<compaction_summary>\n{}\n</compaction_summary>",
)


class VibeLog(Writer):
    """Before 2.25."""

    client, folder, variable = "mistral-vibe", ".vibe", "VIBE_HOME"
    has_times = False

    def begin(self):
        above = self.parent.path.parent / "agents" if self.parent else self.root / "logs/session"
        above = self.options.get("save_dir", above)
        self.path = above / f"session_{self.now():%Y%m%d_%H%M%S}_{self.id[:8]}" / "messages.jsonl"
        self.meta = {
            "session_id": self.id,
            "parent_session_id": self.fork_of and self.fork_of.id,
            "start_time": self.iso(),
            "git_branch": "main",
            "environment": {"working_directory": self.cwd},
            "title": "The first prompt, cut sho…",
            "title_source": "auto",
            "config": {"active_model": "devstral-2"},
        }
        self.write(*(self.fork_of.records if self.fork_of else ())).save()

    def save(self, **fields):
        self.meta |= {"end_time": self.iso(), "total_messages": len(self.records)} | fields
        self.path.with_name("meta.json").write_text(json.dumps(self.meta, indent=2))
        return self

    def message(self, role, content, **fields):
        named = {} if role == "tool" else {"message_id": new_id()}
        return self.write({"role": role, "content": content, "injected": False, **named, **fields}).save()

    def user(self, text):
        told = (
            "Scratchpad directory: /tmp/s\nYou can read and write files here without permission prompts.\n\n"
        )
        return self.message("user", told * bool(self.parent) + text)

    def assistant(self, text):
        return self.message("assistant", text)

    def reason(self, text):
        return self.message("assistant", "", reasoning_content=text)

    def tool(self, name, arguments, output):
        call = {"id": new_id(), "function": {"name": name, "arguments": json.dumps(arguments)}}
        self.message("assistant", "", tool_calls=[call])
        return self.message("tool", output, name=name, tool_call_id=call["id"])

    def shell(self, command, output, code=0):
        passed = f"command: {command}\nstdout: {output}\nstderr: \nreturncode: 0"
        failed = f"bash failed: Command failed: {command!r}\nReturn code: {code}\nStdout: {output}"
        return self.tool(
            "bash", {"command": command}, f"<tool_error>{failed}</tool_error>" if code else passed
        )

    def compact(self, summary):
        kept = [record["content"] for record in self.records if record["role"] == "user"]
        return self.message(
            "user", "\n".join((COMPACTED[0], *kept, COMPACTED[1].format(summary))), injected=True
        )

    def boilerplate(self, text):
        return self.save(system_prompt={"role": "system", "content": text})

    def rename(self, title):
        return self.save(title=title, title_source="manual")

    def unknown(self, text):
        return self.message("hologram", text)

    def log_in(self, token):
        (self.root / ".env").write_text(f"MISTRAL_API_KEY={token}\n")
        config = {"active_model": "devstral-2", "providers": [{"extra_headers": {"X-Key": token}}]}
        return self.save(config=config, agent_profile={"overrides": config})


class VibeStore(Writer):
    """From 2.25 on. With `is_busy`, a turn is in progress, and entries go to the journal."""

    client, folder, variable = "mistral-vibe", ".vibe", "VIBE_HOME"
    has_text_file = has_json_lines = has_restore = False

    def begin(self):
        self.place = self.root / "logs/session/unified" / self.id
        self.path, self.generation, self.context, self.is_busy = self.place / "CURRENT", 0, [], False
        source = self.parent or self.fork_of
        self.session = {"id": self.id, "createdAt": self.milliseconds(), "title": None, "tokenUsage": None}
        self.runtime = {
            "identity": {"kind": "subagent" if self.parent else "fork" if source else "root"},
            "session_metadata": {"cwd": self.cwd, "parent_session_id": source and source.id},
            "import_provenance": self.options.get("imported"),
        }
        copies = (
            [entry for entry in self.fork_of.records if entry["type"] == "message"] if self.fork_of else []
        )
        for number, entry in enumerate(copies, start=1):
            self.records.append(entry | {"id": f"imported-{number}", "createdAt": self.session["createdAt"]})
        self.save()

    def chunks(self, items):
        """Only the last one is ever replaced."""
        bodies = [line(items[start : start + 4]) for start in range(0, len(items), 4)]
        named = {hashlib.sha256(body.encode()).hexdigest(): body for body in bodies}
        write_files(self.place / "chunks", {f"{name}.json": body for name, body in named.items()})
        return {"chunks": list(named)}

    def save(self, **session):
        self.session |= {"updatedAt": self.milliseconds()} | session
        self.generation += 1
        name = f"{self.generation:016}"
        self.journal = f"journal/{name}.jsonl"
        manifest = {
            "checkpoint": self.chunks(self.context),
            "projection_state": self.chunks(self.records),
            "recovery_journal_segment": {"path": self.journal},
        }
        state = {"snapshot": {"history": {"entries": []}, "session": self.session}}
        current = {
            "generation": name,
            "session_id": self.id,
            "store_format": "mistral.vibe.unified-session-store/v1",
        }
        files = {
            f"generations/{name}/manifest.json": manifest,
            f"generations/{name}/projection-state.json": state,
            f"generations/{name}/runtime-state.json": self.runtime,
            **({} if self.parent else {"meta.json": {"config": {"model_name": "devstral-2"}}}),
            "CURRENT": current,
        }
        write_files(self.place, {self.journal: ""} | {path: line(value) for path, value in files.items()})
        shutil.rmtree(self.place / f"generations/{self.generation - 2:016}", ignore_errors=True)
        return self

    def entry(self, type, **fields):
        self.records.append(
            entry := {"type": type, "id": new_id(), "createdAt": self.milliseconds(), **fields}
        )
        if not self.is_busy:
            return self.save()
        with (self.place / self.journal).open("a") as journal:
            journal.write(line({"payload": {"input": {}}, "type": "core_input"}))
            journal.write(
                line(
                    {
                        "payload": {"delta": [{"entry": entry, "op": "append_entry"}]},
                        "type": "projection_delta",
                    }
                )
            )
        return self

    def user(self, text, *attached, **fields):
        self.session.setdefault("preview", text[:200])
        return self.entry(
            "message", role="user", content=[{"type": "text", "text": text}, *attached], **fields
        )

    def assistant(self, text):
        return self.entry("message", role="assistant", content=[{"type": "text", "text": text}])

    def reason(self, text):
        return self.entry("reasoning", text=text, summary=[])

    def tool(self, name, arguments, output, returned=None, **detail):
        state = {"status": "completed", "outputText": output, "output": {"structured_content": returned}}
        return self.entry(
            "effect", detail={"kind": "tool", "toolName": name, "input": arguments} | detail, state=state
        )

    def shell(self, command, output, code=0):
        returned = {"command": command, "returncode": code, "stdout": output, "stderr": ""}
        return self.tool("file_system.bash", {"command": command}, "", returned)

    def compact(self, summary):
        self.context = [
            {"message": {"role": "user", "content": [{"type": "text", "text": text}]}, "source": "injection"}
            for text in (COMPACTED[0], COMPACTED[1].format(summary))
        ]
        return self.entry("checkpoint", kind="compaction", details={"summaryLength": len(summary)})

    def boilerplate(self, text):
        self.runtime["core_system_instructions"] = text
        return self.entry("notice", level="info", message=text)

    def rename(self, title):
        return self.save(title=title)

    def unknown(self, text):
        return self.entry("hologram", words=text)

    def log_in(self, token):
        (self.root / ".env").write_text(f"MISTRAL_API_KEY={token}\n")
        self.runtime["core_plugins"] = [{"env": {"KEY": token}}]
        return self.save()


WRITERS = [VibeLog, VibeStore]
