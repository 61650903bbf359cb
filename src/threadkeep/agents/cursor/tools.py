"""Cursor's tools, under the names that the model uses and those that the editor stores."""

import re
from collections.abc import Iterable, Iterator

from threadkeep.base.model import Json
from threadkeep.formats.blocks import Outcome
from threadkeep.formats.items import Item, Turn
from threadkeep.formats.speech import Speech
from threadkeep.formats.values import decoded, flatten, mapping, string, text_of

_ARGUMENTS = {
    "contents": "content",
    "code_edit": "new_string",
    "target_file": "path",
    "targetFile": "path",
    "relativeWorkspacePath": "path",
}
# What the editor adds to a call's arguments and to its result.
_BOOKKEEPING = (
    "parsingResult", "requestedSandboxPolicy", "options", "requireUserApproval", "charsLimit", "effectiveUri",
    "noCodeblock", "cloudAgentEdit", "beforeContentId", "afterContentId", "rejected", "notInterrupted",
)  # fmt: skip
_ANSWERS = "User questions responses:\n"
_ANSWER_OPENING = r"(?m)^Question \S+: (?:Selected option\(s\) |No answer provided$)?"


def call(name: str, arguments: Json) -> tuple[str, Json]:
    """A call as `formats.calls` knows it."""
    fields = mapping(arguments)
    if name in ("CallMcpTool", "CallDynamicTool", "call_mcp_tool") and (
        inner := string(fields.get("toolName"))
    ):
        server, arguments = fields.get("server", fields.get("namespace")), decoded(fields.get("arguments"))
        return call(inner, arguments) if server == "cursor" else (f"mcp_{server}_{inner}", arguments)
    if name.startswith(("mcp-", "mcp_")):
        return f"mcp_{name[4:]}", arguments
    # A plan's steps would be taken for all of it.
    renamed = _ARGUMENTS | {"todos": "steps"} if name in ("CreatePlan", "create_plan") else _ARGUMENTS
    return name, {renamed.get(field, field): value for field, value in fields.items()} or arguments


def with_deletions(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        if isinstance(item, Turn) and item.label in ("Delete", "delete_file") and item.text != item.label:
            from threadkeep.formats.work import Edit

            item = item._replace(work=[Edit(item.text.partition("\n")[0], "delete")])
        yield item


def model_outcome(block: Json) -> Outcome:
    """A result as the model got it, which is what the CLI keeps."""
    text, name = block["result"], block.get("toolName")
    if name in ("AskQuestion", "ask_question") and text.startswith(_ANSWERS):
        answers = re.sub(_ANSWER_OPENING, "", text.removeprefix(_ANSWERS)).replace(", freeform: ", "\n")
        return Outcome("", replies=[Speech("user", answers, "answer")])
    code = re.match(r"Exit code: (-?\d{1,10})\b", text) if name in ("Shell", "run_terminal_cmd") else None
    printed = re.search(r"(?s)\n\nCommand output:\n\n```\n(.*)\n```", text) if code else None
    return Outcome(printed[1] if printed else text, block["is_error"], int(code[1]) if code else None)


def editor_arguments(tool: dict[str, Json]) -> Json:
    """Version 3 keeps only the editor's form of them, and an edit's texts apart."""
    if given := tool.get("rawArgs"):
        return tool.get("change", {}) | given if isinstance(given, dict) else given
    arguments = _without_bookkeeping(mapping(tool.get("params")))
    if tool["name"].startswith("mcp") and (inner := arguments.get("tools")):
        return decoded(inner[0].get("parameters"))
    if tasks := mapping(tool.get("result")).get("finalTodos"):
        return {"todos": tasks}
    if change := tool.get("change"):
        arguments.pop("streamingContent", None)
    return arguments | (change or {})


def editor_outcome(tool: dict[str, Json]) -> Outcome:
    result, error = tool.get("result"), tool.get("error")
    fields = mapping(result)
    if tool["name"] == "ask_question" and fields.get("answers"):
        return Outcome(
            "", replies=[Speech("user", _answers(editor_arguments(tool), fields["answers"]), "answer")]
        )
    code = fields.get("exitCodeV2", fields.get("exitCode"))
    states = (tool.get("status"), tool.get("outcome"), tool.get("userDecision"))
    failed = (
        error
        or fields.get("rejected")
        or any(state in ("error", "cancelled", "rejected") for state in states)
    )
    told = mapping(error).get("modelVisibleErrorMessage") or mapping(error).get("clientVisibleErrorMessage")
    return Outcome(
        tool.get("spilled") or _result_text(tool["name"], result) or flatten(told or error),
        bool(failed),
        code,
    )


def _result_text(name: str, result: Json) -> str:
    fields = mapping(result)
    if "terminal" in name and fields:
        return string(fields.get("output")) or ""
    if content := mapping(decoded(fields.get("result"))).get("content"):
        return text_of(content)  # Of an MCP server.
    if "finalTodos" in fields:
        return ""
    return string(fields.get("contents")) or flatten(_without_bookkeeping(fields) if fields else result)


def _answers(asked: Json, answers: Json) -> str:
    labels = {
        (question.get("id"), option.get("id")): option.get("label")
        for question in mapping(asked).get("questions") or ()
        for option in question.get("options") or ()
    }
    said = []
    for answer in answers:
        chosen = answer.get("selectedOptionIds") or ()
        said += [labels.get((answer.get("questionId"), option), option) for option in chosen]
        said.append(answer.get("freeformText"))
    return "\n".join(filter(None, said))


def _without_bookkeeping(fields: dict[str, Json]) -> dict[str, Json]:
    return {name: value for name, value in fields.items() if name not in _BOOKKEEPING}
