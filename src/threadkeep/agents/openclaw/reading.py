"""What OpenClaw's records mean."""

import re
from collections.abc import Iterator

from threadkeep.agents import pi_format
from threadkeep.agents.openclaw.keys import conversation_in, preferred_keys, split_key
from threadkeep.agents.openclaw.wrappers import OWNER_CHANNELS, unwrap
from threadkeep.base.model import Json
from threadkeep.formats.spec import Facts, Turn
from threadkeep.formats.values import decoded, mapping, string, text_of, timestamp

_SCHEDULED = (
    "[cron:",
    "Read HEARTBEAT.md",
    "[OpenClaw heartbeat poll]",
    "[OpenClaw cron wake]",
    "[OpenClaw session event]",
    "A new session was started via /new",
)
_SILENT_REPLIES = ("HEARTBEAT_OK", "NO_REPLY", "ANNOUNCE_SKIP", "REPLY_SKIP")
_TASK_END = "Begin. Execute the assigned task to completion."
_UNKNOWN_PEER = "unknown:"
_GENERATED, _LABEL = 2, 3


def read_line(entry: Json, facts: Facts) -> Iterator[Turn]:
    if entry.get("type") == "session":
        _note_header(entry, facts)
    elif entry.get("type") == "message" and entry["message"].get("role") == "toolResult":
        _note_spawn(entry["message"], facts)
    for turn in pi_format.read_entry(entry, facts, lambda text: _typed(text, facts)):
        if not (turn.role == "assistant" and turn.text.strip() in _SILENT_REPLIES):
            yield turn


def read_entries(record: Json, facts: Facts, lists_session: bool) -> None:
    entries = record["entries"]
    facts.slots[record["store"]] = {
        key: int(entry.get("updatedAt") or 0) for key, entry in entries.items() if not entry.get("former")
    }
    updates = facts.key_updates()
    facts.key = next(iter(preferred_keys(facts.session, updates) or entries), facts.key)
    facts.agent = split_key(facts.key or "")[0] or facts.agent or record["agent"]
    for key, entry in entries.items():
        facts.listed = facts.listed or lists_session or "acp" in entry
        facts.alias(f"key:{key}")
        _note_conversation(key, entry, facts)
        if run := string(entry.get("lastRunId")):
            facts.alias(f"run:{run}")
        if key == facts.key and int(entry.get("updatedAt") or 0) >= updates.get(key, 0):
            _note_entry(entry, facts)


def read_acp(row: Json, facts: Facts) -> None:
    """Under the names that an entry's `acp` has in the JSONL era."""
    fields = {
        name.removesuffix("_json"): decoded(value)
        for name, value in row.items()
        if not name.startswith("session_")
    }
    facts.acp = {
        re.sub(r"_(.)", lambda match: match[1].upper(), name): value for name, value in fields.items()
    }
    facts.listed = True


def _note_key(facts: Facts) -> None:
    """Draw from a key that was only observed what an entry would have said."""
    if facts.key:
        facts.alias(f"key:{facts.key}")
        _note_conversation(facts.key, {}, facts)


def _note_header(header: Json, facts: Facts) -> None:
    _note_key(facts)
    if source := string(header.get("parentSession")):
        parent = source.split(":")[2] if source.startswith("sqlite:") else pi_format.id_in_name(source)
        _note_parent(facts, "fork", parent.partition("-topic-")[0], surest=True)


def _note_entry(entry: Json, facts: Facts) -> None:
    facts.name(entry.get("displayName"), _GENERATED)
    facts.name(entry.get("label"), _LABEL)
    facts.acp = mapping(entry.get("acp")) or facts.acp
    if facts.started is None:
        facts.saw(timestamp(entry.get("updatedAt")))
    if spawner := string(entry.get("spawnedBy")):
        _note_parent(facts, "subagent", f"key:{spawner}")
    elif source := string(entry.get("parentSessionKey")):
        _note_parent(facts, "fork", f"key:{source}")
    if source := string(entry.get("forkSourceSessionId")):
        _note_parent(facts, "fork", source, surest=True)


def _note_parent(facts: Facts, relation: str, parent: str, surest: bool = False) -> None:
    """A sub-agent that was given its parent's context has a fork's marks too."""
    facts.relation = "subagent" if "subagent" in (relation, facts.relation) else "fork"
    if parent not in facts.parents:
        facts.parents.insert(0 if surest else len(facts.parents), parent)


def _note_spawn(result: Json, facts: Facts) -> None:
    details = mapping(result.get("details"))
    if "childSessionKey" not in details and result.get("toolName") in ("sessions_spawn", "tool_call"):
        details = mapping(decoded(text_of(result.get("content"))))
    if child := string(details.get("childSessionKey")):
        if f"key:{child}" not in facts.children:
            facts.children.append(f"key:{child}")
        if run := string(details.get("runId")):
            facts.runs[run] = child


def _note_conversation(key: str, entry: Json, facts: Facts) -> None:
    """Once a session is known to have talked to someone, it stays theirs."""
    origin = mapping(entry.get("origin"))
    delivery = mapping(entry.get("deliveryContext")) or mapping(entry.get("delivery"))
    delivery = mapping(delivery.get("context")) or delivery
    key_channel, key_peer = conversation_in(key)
    channel = string(
        key_channel
        or origin.get("provider")
        or entry.get("channel")
        or entry.get("lastChannel")
        or delivery.get("channel")
    )
    if not key_peer and (not channel or channel in OWNER_CHANNELS):
        facts.channel = facts.channel or channel
        return
    peer = key_peer or entry.get("groupId") or origin.get("from") or entry.get("lastTo") or delivery.get("to")
    facts.channel = channel or facts.channel
    facts.peer = str(peer).removeprefix(f"{channel}:") if peer else facts.peer or key


def _typed(text: str, facts: Facts) -> str:
    """Unwrap a user message, noting whom the wrapper says it came from."""
    text, is_chat, channel, peer = unwrap(text)
    if is_chat and facts.peer in (None, unknown := _UNKNOWN_PEER + facts.session):
        # Nobody calls from a conversation of that name, so only the owner sees it.
        facts.channel, facts.peer = channel or facts.channel, peer or unknown
    text = text.strip()
    if text.startswith("[Subagent Context]"):
        return text.partition("\n[Subagent Task]\n")[2].rstrip().removesuffix(_TASK_END)
    return "" if text.startswith(_SCHEDULED) else text
