"""The facts that a session's log holds. These are rules, with no model."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from threadkeep.base.model import count_text
from threadkeep.compat.anolisa.audit import WRITES, Logged
from threadkeep.compat.anolisa.config import ConsolidationConfig
from threadkeep.compat.anolisa.safety import is_suspicious
from threadkeep.compat.anolisa.wire import instant
from threadkeep.notes.markdown import code
from threadkeep.tuples import NamedTuple

_SEARCHES = ("memory_search", "mem_grep")
_PATTERNS = (
    (_SEARCHES, ("mem_read",), ("mem_edit",), ("mem_read",)),
    (("mem_read",), ("mem_write", "mem_append"), ("mem_promote",)),
)
_RECOVERY_CALLS = 3
_MOST_LISTED = 30


class Fact(NamedTuple):
    category: str
    title: str
    content: str
    source_tool: str
    related_paths: list[str]
    confidence: float


def facts_in(calls: Sequence[Logged], config: ConsolidationConfig) -> list[Fact]:
    """A session's facts, the surest first. It has none if its agent said what mattered in a note."""
    if (
        not calls
        or len(calls) < config.min_tool_calls
        or any(call.tool == "memory_observe" for call in calls)
    ):
        return []
    facts = [fact for rule in (_places, _interests, _changes, _outcomes, _summary) for fact in rule(calls)]
    if config.episodic_enabled:
        facts += _episodes(calls, config.min_episode_steps)[: config.max_episodes_per_session]
    distinct = {fact.content: fact for fact in facts if not is_suspicious(f"{fact.title}\n{fact.content}")}
    return sorted(distinct.values(), key=lambda fact: -fact.confidence)[: config.max_facts]


def topic_of(call: Logged) -> str | None:
    """What a search was about. Most are logged with only the length of their query."""
    topic = (call.path or "").split(":")[:2][-1].strip()  # Old logs have `mode:query:details`.
    return (
        topic if call.tool in _SEARCHES and len(topic.encode()) > 3 and not topic.startswith("len=") else None
    )


def _places(calls: Sequence[Logged]) -> Iterator[Fact]:
    written: dict[str, list[str]] = {}
    for call in calls:
        if call.ok and call.tool in WRITES and call.path and "/" in call.path:
            written.setdefault(posixpath.dirname(call.path), []).append(call.path)
    for folder, writes in written.items():
        if len(writes) > 1:
            files = sorted(set(writes))
            title = f"Worked on {count_text(len(files), 'file')} in {folder}"
            content = f"The agent wrote in {code(folder)}: {_listed(files)}."
            yield Fact(
                "working-context",
                title,
                content,
                source_tool="mem_write",
                related_paths=files[:_MOST_LISTED],
                confidence=min(0.7 + 0.05 * len(files), 0.9),
            )


def _interests(calls: Sequence[Logged]) -> Iterator[Fact]:
    for call in calls:
        if topic := topic_of(call):
            content = f"The agent looked into {code(topic)} with `{call.tool}`."
            yield Fact(
                "interest",
                f"Searched: {topic}",
                content,
                source_tool=call.tool,
                related_paths=[],
                confidence=0.5 + 0.3 / len(topic.encode()),
            )


def _changes(calls: Sequence[Logged]) -> Iterator[Fact]:
    edits = Counter(call.path for call in calls if call.ok and call.tool == "mem_edit" and call.path)
    read_back = {
        edit.path
        for edit, read in pairwise(calls)
        if (edit.tool, read.tool, edit.path) == ("mem_edit", "mem_read", read.path) and edit.ok and read.ok
    }
    for path, count in edits.items():
        content = f"The agent made {count_text(count, 'edit')} to {code(path)}"
        if path in read_back:
            yield Fact(
                "change",
                f"Edited and checked {path}",
                f"{content}, and read it back.",
                source_tool="mem_edit",
                related_paths=[path],
                confidence=0.85,
            )
        elif count > 1:
            yield Fact(
                "change",
                f"Edited {path}",
                f"{content}.",
                source_tool="mem_edit",
                related_paths=[path],
                confidence=min(0.6 + 0.1 * count, 0.9),
            )


def _outcomes(calls: Sequence[Logged]) -> Iterator[Fact]:
    for call in calls:
        if not call.ok:
            title = f"{call.tool} failed" + (f" on {call.path}" if call.path else "")
            content = f"{_step(call)}: {code(call.error or 'no cause was logged')}."
            yield Fact(
                "lesson", title, content, source_tool=call.tool, related_paths=_paths([call]), confidence=0.6
            )
        elif call.tool == "mem_promote" and call.path:
            content = f"The agent kept a scratch file: {code(call.path)}."
            yield Fact(
                "promoted",
                f"Promoted {call.path}",
                content,
                source_tool=call.tool,
                related_paths=_paths([call]),
                confidence=0.95,
            )


def _summary(calls: Sequence[Logged]) -> Iterator[Fact]:
    minutes = max(int((instant(calls[-1].ts) - instant(calls[0].ts)).total_seconds() // 60), 1)
    extent = f"{count_text(minutes, 'minute')}, {count_text(len(calls), 'tool call')}"
    failed, tools = sum(not call.ok for call in calls), sorted({call.tool for call in calls})
    content = f"The session took {extent} ({failed} failed). Tools: {_listed(tools)}."
    yield Fact(
        "summary",
        f"Session of {extent}",
        content,
        source_tool="session",
        related_paths=written_files(calls)[:_MOST_LISTED],
        confidence=0.5,
    )


def written_files(calls: Sequence[Logged]) -> list[str]:
    return _paths([call for call in calls if call.ok and call.tool in (*WRITES, "mem_promote")])


def _episodes(calls: Sequence[Logged], fewest: int) -> list[Fact]:
    """The episodes, the longest first. A stretch that lies within another is none of its own."""
    stretches = {
        *_patterns(calls),
        *_recoveries(calls),
        *(run for run in _runs(calls) if len(run) >= max(fewest, 1)),
    }
    outer, reach = [], 0
    for stretch in sorted(stretches, key=lambda one: (one.start, -one.stop)):
        if stretch.stop > reach:
            outer.append(stretch)
            reach = stretch.stop
    return [_episode(calls[one.start : one.stop]) for one in sorted(outer, key=len, reverse=True)]


def _patterns(calls: Sequence[Logged]) -> Iterator[range]:
    for pattern in _PATTERNS:
        for start in range(len(calls) - len(pattern) + 1):
            if all(calls[start + step].tool in tools for step, tools in enumerate(pattern)):
                yield range(start, start + len(pattern))


def _recoveries(calls: Sequence[Logged]) -> Iterator[range]:
    for start, call in enumerate(calls):
        following = [later.ok for later in calls[start + 1 : start + 1 + _RECOVERY_CALLS]]
        if not call.ok and any(following):
            yield range(start, start + following.index(True) + 2)


def _runs(calls: Sequence[Logged]) -> Iterator[range]:
    """The stretches of calls on one matter. A listing or a repeated read starts another."""
    start = 0
    for number, call in enumerate(calls):
        if call.tool == "mem_list" or (number and call.tool == calls[number - 1].tool == "mem_read"):
            yield range(start, number)
            start = number + (call.tool == "mem_list")
    yield range(start, len(calls))


def _episode(steps: Sequence[Logged]) -> Fact:
    paths = _paths(steps)[:_MOST_LISTED]
    title = f"{count_text(len(steps), 'step')} from {steps[0].tool} to {steps[-1].tool}"
    lines = [f"{number}. {_step(call)}" for number, call in enumerate(steps, 1)]
    content = "\n".join(_shortened(lines))
    return Fact(
        "episodic",
        title,
        content,
        source_tool=steps[0].tool,
        related_paths=paths,
        confidence=0.9 if all(call.ok for call in steps) else 0.7,
    )


def _paths(calls: Sequence[Logged]) -> list[str]:
    paths = (call.path.rpartition(" -> ")[2] for call in calls if call.path and call.tool not in _SEARCHES)
    return list(dict.fromkeys(paths))


def _step(call: Logged) -> str:
    return f"`{call.tool}`" + (f" on {code(call.path)}" if call.path else "") + ("" if call.ok else " failed")


def _listed(items: Sequence[str]) -> str:
    return ", ".join(_shortened(list(map(code, items))))


def _shortened(items: list[str]) -> list[str]:
    return items if len(items) <= _MOST_LISTED else [*items[:_MOST_LISTED], "…"]
