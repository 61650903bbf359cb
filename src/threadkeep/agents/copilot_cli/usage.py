"""Copilot CLI's token counts.

Newer releases record each call. Older ones give each reply's output, and totals whenever a session ends.
Those go on from where they stood after a resume, so only what they add to the counts so far is usage.
"""

from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.items import Usage
from threadkeep.formats.summary import Summary
from threadkeep.formats.values import count, mapping, string

_FIELDS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens", "reasoningTokens")
_NONE = [0] * len(_FIELDS)


def read_usage(record: Json, time: int | None, session: Summary) -> Iterator[Usage]:
    data, key = mapping(record.get("data")), str(record.get("id") or time)
    if record["type"] == "session.usage_record":
        session.state["records_calls"] = True
        yield _counted(session, key, data["usage"].get("model"), time, _counts(data["usage"]))
    elif record["type"] == "assistant.message" and not session.state.get("records_calls"):
        if count(data.get("outputTokens")):
            yield _counted(session, key, data.get("model"), time, _counts(data))
    elif record["type"] == "session.shutdown" and not session.state.get("records_calls"):
        for model, metrics in mapping(data.get("modelMetrics")).items():
            before = session.state.get("counted", {}).get(model, _NONE)
            added = [
                max(total - old, 0) for total, old in zip(_counts(metrics["usage"]), before, strict=True)
            ]
            yield _counted(session, f"{key} {model}", model, time, added)


def _counts(usage: Json) -> list[int]:
    return [count(usage.get(name)) for name in _FIELDS]


def _counted(session: Summary, key: str, model: Json, time: int | None, counts: list[int]) -> Usage:
    """Add counts to the session's so far. Their input takes in both counts of the cache."""
    known, name = session.state.get("counted", {}), string(model) or ""
    sums = [old + new for old, new in zip(known.get(name, _NONE), counts, strict=True)]
    session.state["counted"] = known | {name: sums}
    whole_input, output, read, written, reasoning = counts
    fresh = max(whole_input - read - written, 0)
    return Usage(key, name or None, time, fresh, output, read, written, reasoning=reasoning)
