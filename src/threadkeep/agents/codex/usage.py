"""Codex's model calls, from its usage records or, in older rollouts, its running totals."""

from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.items import Usage
from threadkeep.formats.summary import Summary
from threadkeep.formats.values import count, mapping, string

_COUNTS = ("input_tokens", "cached_input_tokens", "output_tokens", "reasoning_output_tokens")


def note_turn(context: Json, session: Summary) -> None:
    """Remember the turn and model that the next calls belong to."""
    for name in ("turn_id", "model"):
        if value := string(context.get(name)):
            session.state[name] = value


def recorded_usage(record: Json, session: Summary, time: int | None) -> Iterator[Usage]:
    if counts := mapping(record.get("usage")):
        session.state["has_usage_records"] = True
        key = string(record.get("response_id")) or _key(session, record.get("thread_token_usage") or counts)
        yield _usage(key, record.get("model") or session.state.get("model"), time, counts)


def counted_usage(event: Json, session: Summary, time: int | None) -> Iterator[Usage]:
    """The call behind a `token_count` event. Events repeat, so only one that moves the total has any."""
    info, state = mapping(event.get("info")), session.state
    if state.get("has_usage_records") or not (total := mapping(info.get("total_token_usage"))):
        return
    earlier, state["total"] = state.get("total"), _spelled(total)
    if state["total"] != earlier and not state.get("has_inherited_total"):
        yield _usage(_key(session, total), state.get("model"), time, mapping(info.get("last_token_usage")))


def _key(session: Summary, total: Json) -> str:
    """A replay has new times, but the same turn and total. With no turn id, the first thread's serves."""
    return f"{session.state.get('turn_id') or session.state.get('ancestor') or session.id} {_spelled(total)}"


def _spelled(counts: Json) -> str:
    return " ".join(str(count(counts.get(name))) for name in _COUNTS)


def _usage(key: str, model: str | None, time: int | None, counts: dict[str, Json]) -> Usage:
    whole_input, cached, output, reasoning = (count(counts.get(name)) for name in _COUNTS)
    written = count(counts.get("cache_write_input_tokens"))
    return Usage(
        key=key,
        model=model,
        time=time,
        input=max(whole_input - cached - written, 0),
        output=output,
        cache_read=cached,
        cache_write=written,
        reasoning=reasoning,
    )
