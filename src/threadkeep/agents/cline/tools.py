"""The calls and results of a session's tools."""

import re
import shlex
from collections.abc import Iterator

from threadkeep.agents.cline.tasks.speech import parted
from threadkeep.base.model import Json
from threadkeep.formats.blocks import Outcome
from threadkeep.formats.speech import Speech
from threadkeep.formats.values import decoded, flatten, mapping, string, text_of

# The tools that take a list, and the names under which a model may give it.
_LISTS = {"run_commands": ("commands",), "read_files": ("files", "file_paths", "paths")}
_EXIT_CODE = r"Command exited with code (-?\d{1,10})"


def separated(block: Json) -> Iterator[Json]:
    """A call on a list, or its result, as a block for each item, since each has an outcome of its own."""
    name = block.get("name")
    if block["type"] == "tool_use" and name in _LISTS and (items := _items(name, block.get("input"))):
        for number, item in enumerate(items):
            yield block | {"id": _numbered(block["id"], number), "input": _arguments(name, item)}
    elif block["type"] == "tool_result" and name in _LISTS and (results := _results(block.get("content"))):
        for number, result in enumerate(results):
            yield block | {"tool_use_id": _numbered(block["tool_use_id"], number), "content": [result]}
    elif block["type"] == "tool_use" and name == "submit_and_exit":
        yield {"type": "text", "text": string(mapping(block.get("input")).get("summary")) or ""}
    else:
        yield block


def call(name: str, arguments: Json) -> tuple[str, Json]:
    fields = mapping(arguments)
    if name == "editor" and not fields.get("old_text") and fields.get("insert_line") is None:
        return name, {"path": fields.get("path"), "content": fields.get("new_text")}
    return f"mcp__{name}" if "__" in name else name, arguments


def outcome(block: Json) -> Outcome:
    content, failed = decoded(block.get("content")), bool(block.get("is_error"))
    if results := _results(content):
        code = re.match(_EXIT_CODE, string(results[0].get("error")) or "")
        failed = failed or any(result.get("success") is False for result in results)
        passed = 0 if block.get("name") == "run_commands" and not failed else None
        return Outcome("\n".join(map(_result_text, results)), failed, int(code[1]) if code else passed)
    if block.get("name") == "ask_question" and not failed:
        return Outcome("", replies=[Speech("user", text_of(block.get("content")), "answer")])
    fields = mapping(content)
    if error := string(fields.get("error")):
        words, rest = parted(error)
        return Outcome(rest, True, replies=words)
    is_blocks = isinstance(content, list) and all("type" in mapping(item) for item in content)
    text = text_of(content) if is_blocks else _text(fields) or flatten(content)
    return Outcome(text, failed or fields.get("isError") is True)


def _items(name: str, arguments: Json) -> list[Json]:
    listed = next((arguments[field] for field in _LISTS[name] if field in mapping(arguments)), arguments)
    return listed if isinstance(listed, list) else [listed]


def _arguments(name: str, item: Json) -> Json:
    if isinstance(item, str):
        return {"command" if name == "run_commands" else "path": item}
    fields = {field: value for field, value in mapping(item).items() if value is not None}
    if isinstance(fields.get("args"), list):
        return {"command": shlex.join(map(str, (fields.get("command"), *fields["args"])))}
    return fields


def _results(content: Json) -> list[Json]:
    """The entries of a built-in tool's result, which has one or a list."""
    content = decoded(content)
    listed = content if isinstance(content, list) else [content]
    return listed if all({"query", "success"} <= mapping(item).keys() for item in listed) else []


def _result_text(result: Json) -> str:
    text, error = text_of(result.get("result")), string(result.get("error")) or ""
    return text if error in text else f"{text}\n{error}"


def _text(fields: dict[str, Json]) -> str:
    """The words of a sub-agent's report, or of a server's reply."""
    if "finishReason" in fields:
        return string(fields.get("text")) or ""
    return text_of(fields["content"]) if isinstance(fields.get("content"), list) else ""


def _numbered(call: str, number: int) -> str:
    return f"{call}/{number}" if number else call
