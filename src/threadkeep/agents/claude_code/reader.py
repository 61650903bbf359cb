"""What Claude Code's records mean."""

import re
from collections.abc import Iterator

from threadkeep.base.model import Json, Role
from threadkeep.formats.items import Details, Item, Links, Parent, Title, Turn, UnknownRecord
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_call, tool_result
from threadkeep.formats.values import between, blocks, flatten, mapping, string, text_of, timestamp, without

_BOOKKEEPING = frozenset((
    "agent-color", "agent-name", "agent-setting", "atis-latch", "attachment", "call-started", "cost-state",
    "last-prompt", "mode", "permission-mode", "pr-link", "progress", "queue-operation", "system", "tag",
    "tools-used", "worktree-state",
))  # fmt: skip
_BOOKKEEPING_FAMILIES = ("api-request", "file-history-")
_WORDLESS_BLOCKS = ("image", "document", "redacted_thinking", "tool_reference")
_HARNESS_OPENINGS = ("<local-command-", "[Request interrupted by user", "<user-prompt-submit-hook>")
_CONTEXT_TAGS = ("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics")
_SUMMARY_OPENING = "This session is being continued from a previous conversation"
_SUMMARY_CLOSINGS = (
    "\nIf you need specific details from before compaction",
    "\nContinue the conversation from where it left off",
    "\nPlease continue the conversation from where we left",
)
_DESCRIPTION, _GENERATED, _CHOSEN = 1, 2, 3


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "transcript":
        yield from _read_line(record, session)
    elif kind == "output":
        yield from tool_result(session, 0, None, None, record)
    elif kind == "title":
        yield Title(record.get("customTitle"), _CHOSEN)
    elif kind == "meta":
        yield Title(record.get("description"), _DESCRIPTION)
        yield Details(agent=string(record.get("agentType")))
        yield Parent(string(record.get("parentAgentId")))


def _read_line(record: Json, session: Summary) -> Iterator[Item]:
    kind = record.get("type")
    if kind in ("user", "assistant"):
        yield from _fork_source(record, session)
        if not (record.get("isMeta") or _is_warm_up(record, session)):
            yield from _read_message(record, session)
    elif kind == "custom-title":
        yield Title(record.get("customTitle"), _CHOSEN)
    elif kind == "ai-title":
        yield Title(record.get("aiTitle"), _GENERATED)
    elif kind == "summary":
        yield Links(leaf_titles={str(record.get("leafUuid")): str(record["summary"])})
    elif kind == "attachment" and mapping(record.get("attachment")).get("type") == "queued_command":
        # A prompt typed while the agent is working is stored nowhere else.
        role, text = _typed(text_of(record["attachment"].get("prompt")))
        yield Turn(0, role, text, timestamp(record.get("timestamp")), record.get("uuid"))
    elif kind not in _BOOKKEEPING and not str(kind).startswith(_BOOKKEEPING_FAMILIES):
        raise UnknownRecord(kind)


def _fork_source(record: Json, session: Summary) -> Iterator[Parent]:
    """The session that a record was copied from. The last is surest: copies of copies name earlier ones."""
    if session.lineage.relation == "subagent" or record.get("isSidechain"):
        return
    origin = (
        mapping(record.get("forkedFrom")).get("sessionId")
        or record.get("requestSessionId")
        or record.get("sessionId")
    )
    if origin != session.id and string(origin) and origin not in session.lineage.parents[:1]:
        # A foreign `sessionId` alone also occurs in a file that was merely renamed.
        yield Parent(origin, "fork" if "forkedFrom" in record or "requestSessionId" in record else None)


def _is_warm_up(record: Json, session: Summary) -> bool:
    """Old releases start throwaway agents whose only prompt is "Warmup"."""
    if session.lineage.relation == "subagent" and "warm_up" not in session.state:
        session.state["warm_up"] = text_of(record["message"]["content"]) == "Warmup"
    return bool(session.state.get("warm_up"))


def _read_message(record: Json, session: Summary) -> Iterator[Item]:
    message, time, anchor = record["message"], timestamp(record.get("timestamp")), record.get("uuid")
    content = message["content"]
    if record.get("isCompactSummary"):
        yield Turn(0, "summary", _summary(text_of(content)), time, anchor)
        return
    if message.get("model") == "<synthetic>":
        return
    unknown = None
    for part, block in enumerate(blocks(content)):
        kind = block["type"]
        if kind == "text":
            role, text = _typed(text_of(block)) if record["type"] == "user" else ("assistant", text_of(block))
            yield Turn(part, role, text, time, anchor)
        elif kind == "thinking":
            yield Turn(part, "assistant", block["thinking"], time, anchor, "reasoning")
        elif kind.endswith("tool_use"):
            yield from tool_call(session, part, time, block.get("id"), block["name"], block.get("input"))
        elif kind.endswith("tool_result"):
            yield from tool_result(
                session, part, time, block.get("tool_use_id"), _result(block), block.get("is_error")
            )
        elif kind not in _WORDLESS_BLOCKS:
            unknown = kind
    if unknown:
        raise UnknownRecord(f"{unknown} block")


def _typed(text: str) -> tuple[Role, str]:
    """Tell what a person typed from what the harness files under their name."""
    if "<" in text:
        for tag in _CONTEXT_TAGS:
            text = without(text, f"<{tag}>", f"</{tag}>")
    text = text.strip()
    if text.startswith(_HARNESS_OPENINGS):
        return "user", ""
    if text.startswith(("<command-name>", "<command-message>")):
        arguments = between(text, "<command-args>", "</command-args>").strip()
        return "user", arguments and f"{between(text, '<command-name>', '</command-name>')} {arguments}"
    if text.startswith("<bash-input>"):
        return "user", between(text, "<bash-input>", "</bash-input>")
    if text.startswith(("<bash-stdout>", "<bash-stderr>")):
        return "tool", re.sub(r"</?bash-std(?:out|err)>", "\n", text)
    if text.startswith("<task-notification>"):
        return "tool", "\n".join(between(text, f"<{tag}>", f"</{tag}>") for tag in ("summary", "result"))
    return "user", text


def _summary(text: str) -> str:
    text = without(text, "<system-reminder>", "</system-reminder>")
    if text.startswith(_SUMMARY_OPENING):
        text = (text.partition("\n")[2] or text).lstrip().removeprefix("Summary:")
    for closing in _SUMMARY_CLOSINGS:
        text = text.partition(closing)[0]
    return text


def _result(block: Json) -> str:
    content = block.get("content")
    text = text_of(content) if block["type"] == "tool_result" else flatten(_without_ciphertext(content))
    if "<system-reminder>" in text:
        text = without(text, "<system-reminder>", "</system-reminder>")
    if text.startswith("<persisted-output>"):
        text = re.sub(r"</?persisted-output>", "", text)
    if "agentId: " in text[-600:]:
        for tag in ("usage", "tools-used-before-summary"):
            text = without(text, f"<{tag}>", f"</{tag}>")
        text = re.sub(r"(?m)^(?:\[Subagent hand-back\] |agentId: \w+ \().*$", "", text)
    return text


def _without_ciphertext(results: Json) -> Json:
    if not isinstance(results, list):
        return results
    return [{name: item for name, item in result.items() if "encrypted" not in name} for result in results]
