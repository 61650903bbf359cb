"""The records of one request.

A response is stored twice. Its parts are what the editor showed: they come as it goes, and have the replies,
and each command's output and exit code. Its rounds come at its end, and alone have the other tools'
arguments and results. Each thing is taken from one of the two.
"""

import re
from collections.abc import Iterator
from itertools import groupby

from threadkeep.agents.editors import path_of
from threadkeep.base.model import Json
from threadkeep.formats.values import decoded, file_name, mapping, string

# A record, after the sub-agent that it belongs to, if any, and its place in the request.
_Placed = tuple[str | None, object, dict[str, Json]]

_TOOL, _EDIT = "toolInvocationSerialized", "textEditGroup"
_TEXT = (None, "markdownContent", "markdownVuln", "inlineReference")
_DECORATION = (
    "autoModeResolution", "clearToPreviousToolInvocation", "codeblockUri", "command", "confirmation",
    "disabledClaudeHooks", "elicitation", "elicitationSerialized", "extensions", "hook", "mcpServersStarting",
    "multiDiffData", "prepareToolInvocation", "progressMessage", "progressTask", "progressTaskSerialized",
    "treeData", "undoStop", "workspaceEdit",
)  # fmt: skip
_PROMPT_FIELDS = ("confirmation", "isSystemInitiated")
_EDIT_FENCE = r"\n`{3,}\n"  # An edit is shown as an empty block of code.
_SHOWN = ("run_in_terminal", "runSubagent")  # The tools whose parts say what was asked of them.
_REFUSALS = (0, 5)  # Denied, and skipped.


class StoredRequest:
    """A prompt and its response. Until it `is_over`, calls wait for their rounds, apart from commands."""

    def __init__(self, request: Json, is_over: bool) -> None:
        self._request, self._is_over = request, is_over
        self._result = mapping(request.get("result"))
        self._metadata = mapping(self._result.get("metadata"))
        self._parts = [
            part
            for part in _listed(request.get("response"))
            if part.get("kind") not in _DECORATION and not str(part.get("toolId")).endswith("_internal")
        ]
        rounds = self._metadata.get("toolCallRounds") or ()
        self._calls = [call for one in rounds for call in one.get("toolCalls") or ()]
        self._has_calls = bool(self._calls)
        shown = {_plain_id(part.get("toolCallId") or "") for part in self._parts}
        self._shares_ids = any(_plain_id(call["id"]) in shown for call in self._calls)
        self._reports: list[_Placed] = []  # Sub-agents', which follow their calls.

    def records(self) -> Iterator[_Placed]:
        request = self._request
        if message := request.get("message"):
            marks = {name: request[name] for name in _PROMPT_FIELDS if request.get(name)}
            text = message if isinstance(message, str) else message["text"]
            yield None, "prompt", {"type": "prompt", "text": text, **marks}
        yield from self._response()
        yield from self._reports
        for call in self._calls:
            yield from ((None, call["id"], record) for record in self._from_round(call))
        summaries = self._metadata.get("summaries") or filter(None, [self._metadata.get("summary")])
        for summary in summaries:
            yield None, "summary", {"type": "summary", "text": summary["text"]}
        if error := mapping(self._result.get("errorDetails")).get("message"):
            yield None, "error", {"type": "error", "text": error}
        if self._is_over and (usage := self._usage()):
            yield None, "usage", usage

    def _response(self) -> Iterator[_Placed]:
        shows_edits, place = any(part.get("kind") == _EDIT for part in self._parts), 0
        for is_text, group in groupby(self._parts, lambda part: part.get("kind") in _TEXT):
            parts = list(group)
            if is_text:
                text = "".join(
                    one for one in map(_piece, parts) if not (shows_edits and re.fullmatch(_EDIT_FENCE, one))
                )
                yield None, place, {"type": "reply", "text": text}
            for offset, part in enumerate(() if is_text else parts):
                if part["kind"] == _TOOL:
                    yield from self._tool(part)
                elif part["kind"] != _EDIT or (self._is_over and not self._has_calls):
                    # What signs a thought is long, and of no use here.
                    fields = {name: value for name, value in part.items() if name not in ("id", "metadata")}
                    yield None, place + offset, {"type": fields.pop("kind"), **fields}
            place += len(parts)

    def _tool(self, part: Json) -> Iterator[_Placed]:
        call, details = part.get("toolCallId") or "", mapping(part.get("toolSpecificData"))
        child = string(part.get("subAgentInvocationId"))
        child, kind = None if child == call else child, details.get("kind")
        if kind == "terminal":
            records = self._command(part, details, None if child else self._take(call, "run_in_terminal"))
        elif kind == "subagent" and call:
            records = self._delegation(part, details, None if child else self._take(call, part.get("toolId")))
        elif not child and (made := self._take(call, None)):
            yield from ((None, made["id"], record) for record in self._from_round(made))
            return
        else:
            records = _from_part(part) if self._is_over or (child and part.get("isComplete")) else iter(())
        yield from ((child, call, record) for record in records)
        if kind == "subagent" and call:
            yield call, f"{call} task", {"type": "prompt", "text": details.get("prompt") or ""}
            self._reports.append(
                (call, f"{call} report", {"type": "reply", "text": details.get("result") or ""})
            )

    def _take(self, call: str, name: str | None) -> Json:
        """A part's call in the rounds. Older builds give the two different ids, which leaves their order."""
        found = next((one for one in self._calls if _plain_id(one["id"]) == _plain_id(call)), None)
        if found is None and not self._shares_ids:
            is_alike = (
                one for one in self._calls if (one["name"] == name if name else one["name"] not in _SHOWN)
            )
            found = next(is_alike, None)
        if found is not None:
            self._calls.remove(found)
        return found

    def _from_round(self, call: Json) -> Iterator[dict[str, Json]]:
        yield {"type": "call", "name": call["name"], "arguments": decoded(call.get("arguments"))}
        if (content := self._content(call)) is not None:
            yield {"type": "result", "name": call["name"], "content": content}

    def _command(self, part: Json, details: Json, made: Json) -> Iterator[dict[str, Json]]:
        line, folder = mapping(details.get("commandLine")), path_of(details.get("cwd"))
        command = line.get("userEdited") or line.get("original") or details.get("command")
        arguments = {"command": command} | ({"cwd": folder} if folder else {})
        if command:
            yield {"type": "call", "name": "run_in_terminal", "arguments": arguments}
        code = mapping(details.get("terminalCommandState")).get("exitCode")
        shown = mapping(details.get("terminalCommandOutput")).get("text")
        if self._is_over or (shown and code is not None):
            content = shown or self._content(made)
            if content is not None or code is not None or _is_refused(part):
                yield {"type": "result", "content": content, "exitCode": code, "isError": _is_refused(part)}

    def _delegation(self, part: Json, details: Json, made: Json) -> Iterator[dict[str, Json]]:
        task = {name: details.get(name) for name in ("description", "agentName")}
        yield {"type": "call", "name": part["toolId"], "arguments": task, "subagent": part["toolCallId"]}
        if (report := details.get("result") or self._content(made)) is not None:
            yield {"type": "result", "content": report}

    def _content(self, call: Json) -> Json:
        return call and mapping(mapping(self._metadata.get("toolCallResults")).get(call["id"])).get("content")

    def _usage(self) -> dict[str, Json] | None:
        request, metadata = self._request, self._metadata
        counts = {
            "input": request.get("promptTokens") or metadata.get("promptTokens"),
            "output": request.get("completionTokens") or metadata.get("outputTokens"),
        }
        model = metadata.get("resolvedModel") or request.get("modelId")
        return {"type": "usage", "model": model, **counts} if any(counts.values()) else None


def _listed(response: Json) -> list[Json]:
    """The earliest builds stored a response as one text."""
    parts = response if isinstance(response, list) else [response] if response else []
    return [{"value": part} if isinstance(part, str) else part for part in parts]


def _piece(part: Json) -> str:
    """A file or a symbol that is named in mid-sentence is a part of its own."""
    if (named := part.get("inlineReference")) is None:
        return str(mapping(part.get("content", part)).get("value") or "")
    return f"`{part.get('name') or mapping(named).get('name') or file_name(path_of(named) or '')}`"


def _from_part(part: Json) -> Iterator[dict[str, Json]]:
    """A call that no round has: a sub-agent's, or one in a response that was cut off."""
    details, caption = mapping(part.get("resultDetails")), part.get("invocationMessage")
    arguments = decoded(details.get("input")) or mapping(caption).get("value", caption)
    yield {"type": "call", "name": part.get("toolId") or "tool", "arguments": arguments}
    is_error = bool(details.get("isError")) or _is_refused(part)
    yield {"type": "result", "content": details.get("output"), "isError": is_error}


def _is_refused(part: Json) -> bool:
    confirmed = part.get("isConfirmed")
    return confirmed is False or mapping(confirmed).get("type") in _REFUSALS


def _plain_id(call: str) -> str:
    return call.partition("__vscode-")[0]
