"""Claude Code: one JSON-lines file for each session or sub-agent, with side files beside it."""

import os
import re
from collections.abc import Iterator
from itertools import islice

from threadkeep.base.model import Json, Role, Session
from threadkeep.formats.scan import Scan
from threadkeep.formats.spec import Agent, Document, Facts, Log, Owner, Turn, UnknownRecord
from threadkeep.formats.tools import tool_call, tool_result
from threadkeep.formats.values import (
    between,
    blocks,
    flatten,
    mapping,
    read_settings,
    string,
    text_of,
    timestamp,
    without,
)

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
_HEAD_LINES = 200
_DESCRIPTION, _GENERATED, _CHOSEN = 1, 2, 3
_FOREVER_DAYS = 3650


class ClaudeCode(Agent):
    name = "claude-code"
    unmarked_forks = True

    def find(self, scan: Scan) -> None:
        for folder in scan.folders(".claude", scan.variable("CLAUDE_CONFIG_DIR")):
            for project in scan.subfolders(f"{folder}/projects"):
                for entry in scan.entries(project.path):
                    if scan.focus and not scan.focus.covers(entry.path):
                        continue
                    if entry.name.endswith(".jsonl"):
                        scan.file(entry.path, _TRANSCRIPT)
                    elif entry.name != "memory" and scan.is_folder(entry):
                        _find_side_files(scan, entry.path)

    def read(self, kind: str, record: Json, facts: Facts) -> Iterator[Turn]:
        if kind == "transcript":
            yield from _read_line(record, facts)
        elif kind == "output":
            yield from tool_result(facts, 0, None, None, record)
        elif kind == "title":
            facts.name(record.get("customTitle"), _CHOSEN)
        elif kind == "meta":
            facts.name(record.get("description"), _DESCRIPTION)
            facts.agent = string(record.get("agentType"))
            if parent := string(record.get("parentAgentId")):
                facts.parents = [parent, *(other for other in facts.parents if other != parent)]

    def folder_of(self, record: Json) -> str | None:
        return string(record.get("cwd"))

    def resume(self, session: Session) -> list[str] | None:
        return None if session.relation == "subagent" else ["claude", "--resume", session.id]

    def place(self, path: str, scan: Scan) -> str | None:
        return scan.moved(path, "projects/[^/]+/.+", ".claude", scan.variable("CLAUDE_CONFIG_DIR"))

    def retention(self, folder: str) -> str | None:
        path = f"{folder}/settings.json"
        days = read_settings(path).get("cleanupPeriodDays", 30)
        if isinstance(days, int) and days >= _FOREVER_DAYS:
            return None
        return f"Claude Code deletes transcripts after {days} days (cleanupPeriodDays in {path})"


def _find_side_files(scan: Scan, session_folder: str) -> None:
    for entry in scan.entries(session_folder):
        if entry.name == "custom-title.json":
            scan.file(entry.path, _TITLE)
        elif entry.name == "subagents" and scan.is_folder(entry):
            _find_subagents(scan, entry.path)
        elif entry.name == "tool-results" and scan.is_folder(entry):
            for output in scan.entries(entry.path):
                if output.name.endswith((".txt", ".json")):
                    scan.file(output.path, _OUTPUT)


def _find_subagents(scan: Scan, folder: str) -> None:
    for entry in scan.entries(folder):
        name = entry.name
        if name.startswith("agent-") and name.endswith((".jsonl", ".meta.json")):
            scan.file(entry.path, _TRANSCRIPT if name.endswith(".jsonl") else _META)
        elif scan.is_folder(entry):
            _find_subagents(scan, entry.path)


def _identify(path: str, records: Iterator[Json]) -> Owner:
    """The file's name is the id: in old forks, records still carry their parent's."""
    name = os.path.basename(path).removesuffix(".jsonl")
    first: Json = next((record for record in islice(records, _HEAD_LINES) if string(record.get("cwd"))), {})
    if not name.startswith("agent-"):
        return Owner(name, first.get("cwd"))
    above, nested, _ = path.rpartition("/subagents/")
    root = os.path.basename(above) if nested else string(first.get("sessionId"))
    observed = {"relation": "subagent", "parents": [root] if root else []}
    return Owner(name.removeprefix("agent-"), first.get("cwd"), observed)


def _owner_of_meta(path: str, data: bytes) -> Owner:
    return Owner(os.path.basename(path).removeprefix("agent-").removesuffix(".meta.json"))


_TRANSCRIPT = Log("transcript", _identify)
_META = Document("meta", _owner_of_meta)
_TITLE = Document("title", lambda path, data: Owner(path.split("/")[-2]))
_OUTPUT = Document("output", lambda path, data: Owner(path.split("/")[-3]), is_json=False)


def _read_line(record: Json, facts: Facts) -> Iterator[Turn]:
    kind = record.get("type")
    if kind in ("user", "assistant"):
        _note_fork(record, facts)
        if not (record.get("isMeta") or _is_warm_up(record, facts)):
            yield from _read_message(record, facts)
    elif kind == "custom-title":
        facts.name(record.get("customTitle"), _CHOSEN)
    elif kind == "ai-title":
        facts.name(record.get("aiTitle"), _GENERATED)
    elif kind == "summary":
        facts.leaf_titles[str(record.get("leafUuid"))] = str(record["summary"])
    elif kind == "attachment" and mapping(record.get("attachment")).get("type") == "queued_command":
        # A prompt typed while the agent is working is stored nowhere else.
        role, text = _typed(text_of(record["attachment"].get("prompt")))
        yield Turn(0, role, text, timestamp(record.get("timestamp")), record.get("uuid"))
    elif kind not in _BOOKKEEPING and not str(kind).startswith(_BOOKKEEPING_FAMILIES):
        raise UnknownRecord(kind)


def _note_fork(record: Json, facts: Facts) -> None:
    """Copies of copies name earlier ancestors, so the last record that names any is the surest."""
    if facts.relation == "subagent" or record.get("isSidechain"):
        return
    origin = (
        mapping(record.get("forkedFrom")).get("sessionId")
        or record.get("requestSessionId")
        or record.get("sessionId")
    )
    if origin != facts.session and string(origin) and facts.parents[:1] != [origin]:
        # A foreign `sessionId` alone also occurs in a file that was merely renamed.
        if "forkedFrom" in record or "requestSessionId" in record:
            facts.relation = "fork"
        facts.parents = [origin, *(other for other in facts.parents if other != origin)]


def _is_warm_up(record: Json, facts: Facts) -> bool:
    """Old releases start throwaway agents whose only prompt is "Warmup"."""
    if facts.relation == "subagent" and "warm_up" not in facts.state:
        facts.state["warm_up"] = text_of(record["message"]["content"]) == "Warmup"
    return bool(facts.state.get("warm_up"))


def _read_message(record: Json, facts: Facts) -> Iterator[Turn]:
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
            yield from tool_call(facts, part, time, block.get("id"), block["name"], block.get("input"))
        elif kind.endswith("tool_result"):
            yield from tool_result(
                facts, part, time, block.get("tool_use_id"), _result(block), block.get("is_error")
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
