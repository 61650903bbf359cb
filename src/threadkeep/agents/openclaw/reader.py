"""What OpenClaw's records mean."""

import re
from collections.abc import Iterator

from threadkeep.agents.openclaw.wrappers import OWNER_CHANNELS, unwrap
from threadkeep.agents.pi import dialect
from threadkeep.base.model import Json, Relation
from threadkeep.formats.items import Began, Details, Item, Keys, Links, Parent, Title, Turn
from threadkeep.formats.keys import conversation_in, preferred_keys, split_key
from threadkeep.formats.summary import Summary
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


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "transcript":
        return _read_line(record, session)
    return _read_acp(record) if kind == "acp" else _read_entries(record, session, kind == "index")


def stores_of(session: Summary) -> dict[str, dict[str, int]]:
    """For each index file that has listed a session: the keys that name it there, with their last update."""
    return mapping(session.state.get("stores"))


def _read_line(entry: Json, session: Summary) -> Iterator[Item]:
    message = entry["message"] if entry.get("type") == "message" else {}
    if entry.get("type") == "session":
        yield from _read_header(entry, session)
    elif message.get("role") == "toolResult":
        yield from _read_spawn(message)
    for item in dialect.read_entry(entry, session):
        if not isinstance(item, Turn):
            yield item
        elif message.get("role") == "user":
            yield from _unwrapped(item, session)
        elif not (item.role == "assistant" and item.text.strip() in _SILENT_REPLIES):
            yield item


def _read_entries(record: Json, session: Summary, lists_session: bool) -> Iterator[Item]:
    entries = record["entries"]
    current = {
        key: int(entry.get("updatedAt") or 0) for key, entry in entries.items() if not entry.get("former")
    }
    stores = session.state["stores"] = stores_of(session) | {record["store"]: current}
    updates = dict(
        sorted((slot for slots in stores.values() for slot in slots.items()), key=lambda slot: slot[1])
    )
    own = next(iter(preferred_keys(session.id, updates) or entries), session.details.key)
    yield Keys(updates)
    yield Details(key=own, agent=split_key(own or "")[0] or session.details.agent or record["agent"])
    party = session.details
    for key, entry in entries.items():
        if lists_session or "acp" in entry:
            yield Began()
        run = string(entry.get("lastRunId"))
        yield Links(aliases=[f"key:{key}", f"run:{run}"] if run else [f"key:{key}"])
        yield (party := _conversation(key, entry, party))
        if key == own and int(entry.get("updatedAt") or 0) >= updates.get(key, 0):
            yield from _read_entry(entry, session)


def _read_acp(row: Json) -> Iterator[Item]:
    """A row's metadata, under the names that an entry's `acp` has in the JSONL era."""
    fields = {
        name.removesuffix("_json"): decoded(value)
        for name, value in row.items()
        if not name.startswith("session_")
    }
    yield Began()
    yield Details(
        acp={re.sub(r"_(.)", lambda match: match[1].upper(), name): value for name, value in fields.items()}
    )


def _read_header(header: Json, session: Summary) -> Iterator[Item]:
    # A key that was only observed tells what an entry would have.
    if key := session.details.key:
        yield Links(aliases=[f"key:{key}"])
        yield _conversation(key, {}, session.details)
    if source := string(header.get("parentSession")):
        parent = source.split(":")[2] if source.startswith("sqlite:") else dialect.id_in_name(source)
        yield Parent(parent.partition("-topic-")[0], _fork_unless_subagent(session))


def _read_entry(entry: Json, session: Summary) -> Iterator[Item]:
    yield Title(entry.get("displayName"), _GENERATED)
    yield Title(entry.get("label"), _LABEL)
    yield Details(acp=mapping(entry.get("acp")) or None)
    if session.tally.started is None:
        yield Began(timestamp(entry.get("updatedAt")), lists=False)
    spawner = string(entry.get("spawnedBy"))
    relation = "subagent" if spawner else _fork_unless_subagent(session)
    if key := spawner or string(entry.get("parentSessionKey")):
        yield Parent(f"key:{key}", relation, is_surest=False)
    if source := string(entry.get("forkSourceSessionId")):
        yield Parent(source, relation)


def _fork_unless_subagent(session: Summary) -> Relation:
    """A sub-agent that was given its parent's context has a fork's marks too."""
    return "subagent" if session.lineage.relation == "subagent" else "fork"


def _read_spawn(result: Json) -> Iterator[Links]:
    details = mapping(result.get("details"))
    if "childSessionKey" not in details and result.get("toolName") in ("sessions_spawn", "tool_call"):
        details = mapping(decoded(text_of(result.get("content"))))
    if child := string(details.get("childSessionKey")):
        run = string(details.get("runId"))
        yield Links(children=[f"key:{child}"], runs={run: child} if run else {})


def _conversation(key: str, entry: Json, known: Details) -> Details:
    """The channel and peer after an entry. Once a session has talked to someone, it stays theirs."""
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
        return Details(channel=known.channel or channel, peer=known.peer)
    peer = key_peer or entry.get("groupId") or origin.get("from") or entry.get("lastTo") or delivery.get("to")
    peer = str(peer).removeprefix(f"{channel}:") if peer else known.peer or key
    return Details(channel=channel or known.channel, peer=peer)


def _unwrapped(turn: Turn, session: Summary) -> Iterator[Item]:
    """A user message's own words, and whom its wrapper says they came from."""
    text, is_chat, channel, peer = unwrap(turn.text)
    if is_chat and session.details.peer in (None, unknown := _UNKNOWN_PEER + session.id):
        # Nobody calls from a conversation of that name, so only the owner sees it.
        yield Details(channel=channel, peer=peer or unknown)
    text = text.strip()
    if text.startswith("[Subagent Context]"):
        text = text.partition("\n[Subagent Task]\n")[2].rstrip().removesuffix(_TASK_END)
    elif text.startswith(_SCHEDULED):
        text = ""
    yield turn._replace(text=text)
