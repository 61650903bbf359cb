"""Cline's sessions, and the task folders that it had before."""

import json

from agents.base import Writer, new_id


def text(words):
    return {"type": "text", "text": words}


def save(path, document, indent=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    separators = (",", ": " if indent else ":")
    path.write_text(json.dumps(document, ensure_ascii=False, indent=indent, separators=separators))


class Cline(Writer):
    client, folder, variable = "cline", ".cline", "CLINE_DIR"
    has_json_lines = False

    def begin(self):
        self.top, self.runs = self.parent.top if self.parent else self, []
        name = f"agent_{self.id}" if self.parent else self.id
        self.id = f"{self.top.id}__{name}" if self.parent else self.id
        self.path = self.root / "data/sessions" / self.top.id / f"{name}.messages.json"
        self.manifest = {"version": 1, "session_id": self.id, "source": "cli", "started_at": self.iso()}
        self.manifest |= {"cwd": self.cwd, "workspace_root": self.cwd}
        self.metadata = {"git": {"branch": "trunk"}} | self.options.get("metadata", {})
        if self.fork_of:
            self.metadata["fork"] = {"forkedFromSessionId": self.fork_of.id}
        self.write(*self.fork_of.records if self.fork_of else ())

    def write(self, *records):
        self.records += records
        header = {"version": 1, "updated_at": self.iso(), "agent": "subagent" if self.parent else "lead"}
        rest = {"sessionId": self.id, "messages": self.records, "system_prompt": "You are Cline. " * 300}
        save(self.path, header | rest, 2)
        if not self.parent:
            save(self.path.with_name(f"{self.id}.json"), self.manifest | {"metadata": self.metadata}, 2)
        return self

    def message(self, role, *content, **fields):
        message = {"id": f"msg_{new_id()[:8]}", "role": role, "content": content, "ts": self.milliseconds()}
        if role == "assistant":
            message["modelInfo"] = {"id": "coder", "provider": "mock"}
        return self.write(message | fields)

    def user(self, words):
        if self.parent:
            # All sub-agents lie in the top session's folder, so only the call shows a nearer parent.
            if self.parent.parent and not self.records:
                self.parent.call("spawn_agent", {"systemPrompt": "Be brief.", "task": words})
            return self.message("user", text(words))
        self.manifest.setdefault("prompt", words)
        self.metadata.setdefault("title", words.partition("\n")[0][:120])
        self.runs.append({"ref": new_id(), "createdAt": self.milliseconds(), "runCount": len(self.runs) + 1})
        self.metadata["checkpoint"] = {"latest": self.runs[-1], "history": self.runs}
        return self.message("user", text(f'<user_input mode="act">{words}</user_input>'))

    def assistant(self, words, **fields):
        return self.message("assistant", text(words), **fields)

    def reason(self, words):
        return self.message("assistant", {"type": "thinking", "thinking": words})

    def call(self, name, arguments):
        self.last_call = f"call_{new_id()}"
        return self.message(
            "assistant", {"type": "tool_use", "id": self.last_call, "name": name, "input": arguments}
        )

    def tool(self, name, arguments, output, **fields):
        self.call(name := name.removeprefix("mcp__"), arguments)
        result = {"type": "tool_result", "tool_use_id": self.last_call, "name": name, "content": output}
        return self.message("user", result | fields)

    def shell(self, command, output):
        results = [{"query": command, "result": output, "success": True}]
        return self.tool("run_commands", {"commands": [command]}, results)

    def compact(self, summary):
        metadata = {"kind": "compaction_summary", "summary": summary, "generatedAt": self.milliseconds()}
        message = {"role": "user", "content": [text(f"Context summary:\n\n{summary}")], "metadata": metadata}
        state = {"version": 1, "updated_at": self.iso(), "messages": [message, *self.records[-1:]]}
        save(self.path.with_name(f"{self.id}.compaction.json"), state, 2)
        return self

    def boilerplate(self, words):
        context = text(f'<hook_context source="PostToolUse">\n{words}\n</hook_context>')
        return self.message("user", context, metadata={"userRunSpan": 0, "displayRole": "system"})

    def rename(self, title):
        self.metadata["title"] = title
        return self.write()

    def unknown(self, words):
        return self.message("assistant", {"type": "hologram", "words": words})

    def log_in(self, token):
        save(self.root / "data/secrets.json", {"apiKey": token})
        save(self.root / "data/settings/providers.json", {"providers": {"mock": {"apiKey": token}}})
        return self


class TaskFolder(Writer):
    """What the agents that keep task folders share."""

    has_forks = has_titles = has_resume = has_variable = has_json_lines = False
    workspace = "Workspace"

    def begin(self):
        self.task = self.options.get("task", self.id)
        self.path = self.root / "tasks" / self.task / "api_conversation_history.json"
        self.panel, self.item = [], {"id": self.task, "ts": self.milliseconds()}

    def write(self, *records):
        self.records += records
        save(self.path, self.records)
        save(self.path.with_name("ui_messages.json"), self.panel)
        self.describe()
        return self

    def describe(self):
        pass

    def message(self, role, *content, **fields):
        return self.write({"role": role, "content": content, "ts": self.milliseconds()} | fields)

    def send(self, *content, details="", **fields):
        """A user message, which always ends with the editor's state."""
        if not self.records:
            details += f"\n\n# Current {self.workspace} Directory ({self.cwd}) Files\ncart.py"
        context = f"<environment_details>\n# Open Tabs\nwalrus.py{details}\n</environment_details>"
        return self.message("user", *content, text(context), **fields)

    def spend(self, **counts):
        entry = {"ts": self.milliseconds(), "type": "say", "say": "api_req_started"}
        self.panel.append(entry | {"text": json.dumps(counts)})
        return self.write()

    def user(self, words):
        self.item.setdefault("task", words)
        tag = "feedback" if self.records else "task"
        self.panel.append({"ts": self.milliseconds(), "type": "say", "say": "user_feedback", "text": words})
        return self.send(text(f"<{tag}>\n{words}\n</{tag}>"))

    def assistant(self, words):
        return self.show(words).call("attempt_completion", {"result": words})

    def show(self, words, **fields):
        entry = {"ts": self.milliseconds(), "type": "say", "say": "completion_result", "text": words}
        self.panel.append(entry | fields)
        return self.write()

    def reason(self, words):
        return self.message("assistant", text(f"<thinking>\n{words}\n</thinking>"))

    def call(self, name, arguments):
        if name.startswith("mcp__"):
            _, server, tool = name.split("__")
            name = "use_mcp_tool"
            arguments = {"server_name": server, "tool_name": tool, "arguments": json.dumps(arguments)}
        elif name == "edit":
            name, arguments = "write_to_file", {"path": arguments["file_path"], "content": ""}
        tags = "".join(f"<{field}>\n{value}\n</{field}>\n" for field, value in arguments.items())
        self.last_call = name
        return self.message("assistant", text(f"<{name}>\n{tags}</{name}>"))

    def tool(self, name, arguments, output):
        return self.call(name, arguments).send(text(f"[{self.last_call} for 'it'] Result:"), text(output))

    def shell(self, command, output):
        return self.tool("execute_command", {"command": command}, f"Command executed.\nOutput:\n{output}")

    def compact(self, summary):
        self.send(text("Please continue from the following summary:"))
        return self.write(
            {"role": "assistant", "content": summary, "ts": self.milliseconds(), "isSummary": True}
        )

    def boilerplate(self, words):
        return self.send(
            text(f"[TASK RESUMPTION] {words}"), text(f"\n# task_progress RECOMMENDED\n\n{words}")
        )

    def unknown(self, words):
        return self.message("assistant", {"type": "hologram", "words": words})

    def log_in(self, token):
        save(self.root / "settings/mcp_settings.json", {"mcpServers": {"mine": {"env": {"KEY": token}}}})
        save(self.root / "secrets.json", {"apiKey": token})
        return self


class ClineTask(TaskFolder):
    client, folder = "cline", ".config/Code/User/globalStorage/saoudrizwan.claude-dev"
    has_subagents = False
    workspace = "Working"

    def describe(self):
        path = self.root / "state/taskHistory.json"
        others = (
            [one for one in json.loads(path.read_text()) if one["id"] != self.task] if path.exists() else []
        )
        save(path, [*others, self.item | {"cwdOnTaskInitialization": self.cwd}])

    def tool(self, name, arguments, output):
        return self.call(name, arguments).send(text(f"[{self.last_call} for 'it'] Result:\n{output}"))

    def compact(self, summary):
        opening = "This session is being continued from a previous conversation that ran out of context."
        return self.tool(
            "summarize_task", {"context": summary}, f"\n{opening}\n{summary}.\n\nPlease continue."
        )


WRITERS = [Cline, ClineTask]
