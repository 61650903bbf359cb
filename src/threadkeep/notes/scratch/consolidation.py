"""What a run's log says, as at most one note. It uses rules and no model."""

from collections import Counter
from collections.abc import Iterable, Sequence

from threadkeep.base.model import count_text
from threadkeep.notes.markdown import code
from threadkeep.notes.scoped import AgentNotes
from threadkeep.notes.scratch.call_log import LoggedCall

_FEWEST_CALLS = 3
_MOST_LINES = 20


def consolidate(run_name: str, calls: Sequence[LoggedCall], notes: AgentNotes) -> None:
    """Save a summary of a run's calls, unless its agent has said what mattered in a note of its own."""
    if len(calls) < _FEWEST_CALLS or any(call.ok and call.tool == "memory_remember" for call in calls):
        return
    done = [call for call in calls if call.ok and call.path]
    sections = {
        "Tools": _tally(call.tool for call in calls),
        "Promoted": _tally(call.path for call in done if call.tool == "mem_promote"),
        "Consulted": _tally(call.path for call in done if call.tool != "mem_promote"),
        "Failed": _tally(f"{call.tool}: {call.error}" for call in calls if not call.ok),
    }
    parts = [f"This run made {count_text(len(calls), 'tool call')}."]
    parts += (f"## {heading}\n\n{lines}" for heading, lines in sections.items() if lines)
    notes.remember("\n\n".join(parts), f"Run {run_name}", ["auto-consolidation"], type="Session Summary")


def _tally(items: Iterable[str | None]) -> str:
    counts = Counter(code(item) for item in items if item)
    return "\n".join(f"* {item} ({count})" for item, count in counts.most_common(_MOST_LINES))
