"""What Grok Build's records mean. Its log has Agent Client Protocol updates, and xAI's own."""

from collections.abc import Iterator

from threadkeep.agents.grok_build import tools
from threadkeep.agents.grok_build.speech import speech_of
from threadkeep.base.model import Json
from threadkeep.formats.items import Began, Branch, Item, Links, Parent, Title, Turn, UnknownRecord, Usage
from threadkeep.formats.prompts import recurring_notice
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import NOTICE
from threadkeep.formats.unfolding import fields_of
from threadkeep.formats.values import count, mapping, string, text_of, timestamp

_BOOKKEEPING = frozenset((
    "available_commands_update", "background_tasks", "compaction_checkpoint", "config_option_update",
    "current_mode_update", "diff_review", "feedback_request", "goal_updated", "interaction_resolved",
    "last_turn_summary", "pending_interaction", "plan", "reasoning_completed", "relay_sync_status",
    "retry_state", "rewind_marker", "tool_call_delta_chunk", "usage_update", "workflow_updated",
))  # fmt: skip
_BOOKKEEPING_FAMILIES = (
    "auto_", "hook", "image_", "memory_", "model_", "plugin", "response_", "scheduled_task_", "session_",
    "subagent_",
)  # fmt: skip
_SUMMARY_OPENING = "This session is being continued from a previous conversation"
_SUMMARY_CLOSINGS = (
    "Full verbatim rollouts of previous segments",
    "If you need specific details from before",
)
_TICKS_PER_DOLLAR = 1e10
_GENERATED, _CHOSEN = 1, 2


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "transcript":
        notice = record.get("params", record)  # The earliest logs have no envelope.
        stated = mapping(notice.get("_meta")).get("agentTimestampMs")
        # A fork's copies keep the first of these times, and get a new second one.
        yield from _read_update(notice["update"], timestamp(stated or record.get("timestamp")), session)
    elif kind == "summary":
        yield from _read_summary(fields_of(record) or {})
    elif kind == "compaction":
        yield Turn(0, "summary", _summary_in(record["compacted_history"]), timestamp(record["created_at"]))


def _read_update(update: Json, time: int | None, session: Summary) -> Iterator[Item]:
    kind = update["sessionUpdate"]
    if kind == "user_message_chunk":
        if speech := speech_of(update):
            yield Turn(0, speech.role, speech.text, time, label=speech.label)
    elif kind in ("agent_message_chunk", "agent_thought_chunk"):  # Grok joins a stream's pieces as it writes.
        label = "reasoning" if kind == "agent_thought_chunk" else ""
        yield Turn(0, "assistant", text_of(update["content"]), time, label=label)
    elif kind == "tool_call":
        yield from tools.read_call(update, time, session)
    elif kind == "tool_call_update":
        yield from tools.read_outcome(update, time, session)
    elif kind == "task_backgrounded":
        tools.note_background(update, session)
    elif kind == "task_completed":
        yield from tools.read_task_end(update["task_snapshot"], time, session)
    else:
        yield from _read_event(kind, update, time, session)


def _read_event(kind: str, update: Json, time: int | None, session: Summary) -> Iterator[Item]:
    if kind == "turn_completed":
        if update.get("stop_reason") == "error":
            yield recurring_notice(0, text_of(update.get("agent_result")), time)
        if session.lineage.relation != "subagent":  # Its parent's turn counts a sub-agent's calls too.
            yield from _usage(update, time)
    elif kind == "subagent_spawned":
        if update.get("parent_session_id") == session.id:  # A fork copies its source's.
            child, task = str(update["child_session_id"]), string(update.get("description"))
            yield Links(children=[child], child_names={child: task} if task else {})
    elif kind == "session_recap":
        yield Turn(0, "summary", update["summary"], time, label="recap")
    elif kind == "monitor_event":
        yield Turn(0, "tool", update["event_text"], time, label=NOTICE)
    elif kind not in _BOOKKEEPING and not kind.startswith(_BOOKKEEPING_FAMILIES):
        raise UnknownRecord(kind)


def _read_summary(fields: dict[str, Json]) -> Iterator[Item]:
    is_delegated = str(fields.get("session_kind")).startswith("subagent")
    if fields.get("title_is_manual"):
        yield Title(fields.get("generated_title"), _CHOSEN)
    elif not is_delegated:  # Its parent's description says more.
        yield Title(fields.get("generated_title") or fields.get("session_summary"), _GENERATED)
    if created := timestamp(fields.get("created_at")):
        yield Began(created, is_creation=True, lists=False)
    if branch := string(fields.get("head_branch")):
        yield Branch(branch)
    # That of a sub-agent is the one whose context it took over, which need not be the one that started it.
    if not is_delegated and (source := string(fields.get("parent_session_id"))):
        yield Parent(source, "fork")


def _summary_in(history: Json) -> str:
    """The summary among the messages that replaced a conversation. Without one, that it happened counts."""
    texts = (text_of(message.get("content")) for message in history if message.get("type") == "user")
    text = next((text for text in texts if text.startswith(_SUMMARY_OPENING)), "")
    for closing in _SUMMARY_CLOSINGS:
        text = text.partition(closing)[0]
    return text.partition("\n")[2].lstrip().removeprefix("Summary:")


def _usage(update: Json, time: int | None) -> Iterator[Usage]:
    """A turn's totals, by model where it has them. Grok's input includes the cache."""
    totals = mapping(update.get("usage"))
    for model, counts in (mapping(totals.get("modelUsage")) or ({"": totals} if totals else {})).items():
        read, written = count(counts.get("cachedReadTokens")), count(counts.get("cacheCreationTokens"))
        ticks = 0 if counts.get("costIsPartial") else count(counts.get("costUsdTicks"))
        yield Usage(
            key=f"{update['prompt_id']} {time} {model}",
            model=model or None,
            time=time,
            input=max(count(counts.get("inputTokens")) - read - written, 0),
            output=count(counts.get("outputTokens")),
            cache_read=read,
            cache_write=written,
            reasoning=count(counts.get("reasoningTokens")),
            cost=ticks / _TICKS_PER_DOLLAR or None,
        )
