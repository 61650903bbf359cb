"""What OpenClaw's records mean."""

import re
from collections.abc import Iterator

from threadkeep.agents.openclaw import speech
from threadkeep.agents.openclaw.wrappers import OWNER_CHANNELS, Unwrapped, unwrap
from threadkeep.agents.pi import dialect
from threadkeep.base.model import Json, Relation
from threadkeep.formats.items import Began, Details, Item, Keys, Links, Parent, Title, Turn
from threadkeep.formats.keys import conversation_in, preferred_keys, split_key
from threadkeep.formats.prompts import recurring_notice
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_result
from threadkeep.formats.values import decoded, mapping, string, text_of, timestamp

_SILENT_REPLIES = ("HEARTBEAT_OK", "NO_REPLY", "ANNOUNCE_SKIP", "REPLY_SKIP")
_REPLY_TAG = r"\A\s*\[\[\s*reply_to[^\]\n]*\]\]\s*(?=\S)"
_RUNTIME_CONTEXT = "openclaw.runtime-context"
_RUNNING_REMEMBERED = 32
_TITLE_LENGTH = 80
_UNKNOWN_PEER = "unknown:"
_TASK, _GENERATED, _LABEL = 1, 2, 3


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
        entry = entry | {"message": (message := _inner_result(message))}
        yield from _read_spawn(message)
        yield from _read_process(message, timestamp(entry.get("timestamp")), session)
    elif (custom := message or entry).get("customType") == _RUNTIME_CONTEXT:
        # Later releases leave a prompt bare, and keep its wrappers here.
        found = unwrap(text_of(custom.get("content")))
        yield from _sealed(found, session)
        yield recurring_notice(1, "\n".join(found.context), timestamp(entry.get("timestamp")))
    for item in dialect.read_entry(entry, session, lambda turn: _read_prompt(turn, message, session)):
        if not (isinstance(item, Turn) and item.role == "assistant"):
            yield item
        elif item.text.strip() not in _SILENT_REPLIES:
            yield item._replace(text=re.sub(_REPLY_TAG, "", item.text))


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
        session.state["inherits"] = True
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


def _inner_result(message: Json) -> Json:
    """The result of a tool that was called through `tool_call`, which wraps it in JSON."""
    if message.get("toolName") != "tool_call":
        return message
    wrapper = mapping(decoded(text_of(message.get("content"))))
    if not (inner := mapping(wrapper.get("result"))):
        return message
    return message | {
        "toolName": mapping(wrapper.get("tool")).get("name"),
        "content": text_of(inner.get("content")) or message["content"],
        "details": inner.get("details"),
        "isError": message.get("isError") or inner.get("isError"),
    }


def _read_spawn(result: Json) -> Iterator[Links]:
    details = mapping(result.get("details"))
    if "childSessionKey" not in details and result.get("toolName") in ("sessions_spawn", "tool_call"):
        details = mapping(decoded(text_of(result.get("content"))))
    if child := string(details.get("childSessionKey")):
        run = string(details.get("runId"))
        yield Links(children=[f"key:{child}"], runs={run: child} if run else {})
        if call := string(result.get("toolCallId")):
            yield Links(spawns={f"key:{child}": call})


def _read_process(result: Json, time: int | None, session: Summary) -> Iterator[Turn]:
    """A slow command returns while it runs. Its outcome comes with a later call that polls it."""
    details, running = mapping(result.get("details")), mapping(session.state.get("running"))
    if not (process := string(details.get("sessionId"))):
        return
    if result.get("toolName") == "exec" and details.get("status") == "running":
        earlier = list(running.items())[-_RUNNING_REMEMBERED:]
        session.state["running"] = dict([*earlier, (process, result.get("toolCallId"))])
    elif process in running and details.get("exitCode") is not None:
        yield from tool_result(session, 2, time, running[process], "", exit_code=details["exitCode"])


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


def _read_prompt(turn: Turn, message: Json, session: Summary) -> Iterator[Item]:
    found = unwrap(turn.text)
    yield from _sealed(found, session)
    yield from speech.turns_of(turn, found, message)
    is_first, session.state["opened"] = "opened" not in session.state, True
    if is_first and (job := re.match(r"\s*\[cron:\S+ ([^\]\n]+)\]", found.words)):
        yield Title(job[1], _TASK)
    elif "inherits" in session.state and (task := speech.task_in(found.words)):
        from textwrap import shorten

        # Its first prompt is a copy of its parent's.
        yield Title(shorten(task, _TITLE_LENGTH, placeholder="…"), _TASK)


def _sealed(found: Unwrapped, session: Summary) -> Iterator[Details]:
    """Whom a wrapper says that a message came from."""
    if found.is_chat and session.details.peer in (None, unknown := _UNKNOWN_PEER + session.id):
        # Nobody calls from a conversation of that name, so only the owner sees it.
        yield Details(channel=found.channel, peer=found.peer or unknown)
