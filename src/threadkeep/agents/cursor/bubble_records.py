"""The records that are kept of the editor's chats. Cursor calls a message a bubble.

Fields are taken by name. The others hold encryption keys, drafts, and copies of whole files and of the chat.
"""

from collections.abc import Callable, Iterator

from threadkeep.agents.cursor.spills import spilled_output
from threadkeep.base.model import Json
from threadkeep.formats.stretches import changed_stretch
from threadkeep.formats.values import decoded, mapping, string, timestamp

_CHAT_FIELDS = ("name", "createdAt", "lastUpdatedAt", "subagentComposerIds", "subComposerIds")
_BUBBLE_FIELDS = ("type", "text", "isSimulatedMsg", "tokenCount", "usageUuid")
_TOOL_FIELDS = ("name", "toolCallId", "status", "userDecision")
_ENCODED_TOOL_FIELDS = ("rawArgs", "params", "result", "error")


def header(chat: dict[str, Json]) -> dict[str, Json]:
    spawned = mapping(chat.get("subagentInfo"))
    tracked = (
        mapping(branch).get("branchName")
        for repository in chat.get("trackedGitRepos") or ()
        for branch in mapping(repository).get("branches") or ()
    )
    first = (chat.get("createdOnBranch"), mapping(chat.get("gitWorktree")).get("branchName"))
    return _present(
        {name: chat.get(name) for name in _CHAT_FIELDS},
        surface="editor",
        model=mapping(chat.get("modelConfig")).get("modelName"),
        branches=[name for name in (*first, *tracked) if name],
        toolCallId=spawned.get("toolCallId"),
    )


def latest_summary(chat: dict[str, Json]) -> list[Json]:
    text = _summary(chat.get("latestConversationSummary"))
    return [{"summary": text}] if text else []


def trimmed(name: str, bubble: dict[str, Json], file_of: Callable[[Json], str | None]) -> dict[str, Json]:
    """`file_of` gives the content that an edit's result names."""
    timing, text = mapping(bubble.get("timingInfo")), string(bubble.get("text")) or ""
    tool = _tool(mapping(bubble.get("toolFormerData")), file_of)
    blocks = (string(mapping(block).get("content")) for block in bubble.get("codeBlocks") or ())
    error = mapping(bubble.get("errorDetails"))
    return _present(
        {field: bubble.get(field) for field in _BUBBLE_FIELDS},
        bubbleId=name,
        createdAt=bubble.get("createdAt"),
        time=timestamp(bubble.get("createdAt")) or timestamp(timing.get("clientRpcSendTime")),
        thinking=mapping(bubble.get("thinking")).get("text"),
        model=mapping(bubble.get("modelInfo")).get("modelName"),
        summary=_summary(bubble.get("conversationSummary")),
        error=mapping(mapping(decoded(error.get("error"))).get("details")).get("detail")
        or error.get("message"),
        code=[] if tool else [code for code in blocks if code and code.strip() not in text],
        tool=tool,
    )


def in_order(listed: list[Json], unlisted: list[Json], time: int | None) -> Iterator[Json]:
    """A chat's bubbles, each with a time, and among them those that an edited prompt has left behind."""
    said = {_words(bubble) for bubble in listed}
    left = sorted((bubble for bubble in unlisted if bubble and _words(bubble) not in said), key=_time)
    ordered = []
    for bubble in filter(None, listed):
        while left and mapping(bubble).get("type") == 1 and _time(left[0]) <= _time(bubble):
            ordered.append(left.pop(0))
        ordered.append(bubble)
    for bubble in (*ordered, *left):
        time = _time(bubble) or time
        yield bubble | {"time": time} if isinstance(bubble, dict) else bubble


def _time(bubble: Json) -> int:
    return int(mapping(bubble).get("time", 0))


def _words(bubble: Json) -> str:
    fields = mapping(bubble)
    return repr((fields.get("text"), fields.get("thinking"), fields.get("tool", {}).get("toolCallId")))


def _summary(value: Json) -> str | None:
    while isinstance(value := decoded(value), dict):
        value = value.get("summary")
    return string(value)


def _tool(given: dict[str, Json], file_of: Callable[[Json], str | None]) -> dict[str, Json]:
    if not given.get("name"):
        return {}  # Ordinary bubbles may have a stub.
    result = mapping(decoded(given.get("result")))
    before, after = file_of(result.get("beforeContentId")), file_of(result.get("afterContentId"))
    is_new = "beforeContentId" not in result or before == ""
    return _present(
        {name: given.get(name) for name in _TOOL_FIELDS},
        **{name: decoded(given.get(name)) for name in _ENCODED_TOOL_FIELDS},
        outcome=mapping(given.get("additionalData")).get("status"),
        change=after is not None
        and ({"contents": after} if is_new else changed_stretch(before or "", after)),
        spilled=spilled_output(mapping(result.get("outputLocation")).get("filePath")),
    )


def _present(fields: dict[str, Json], **more: Json) -> dict[str, Json]:
    return {name: value for name, value in (fields | more).items() if value}
