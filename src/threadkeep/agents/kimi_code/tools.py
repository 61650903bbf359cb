"""Kimi's tool calls and their results, which both of its programs word alike."""

import re
from collections.abc import Iterator

from threadkeep.agents.kimi_code.owners import agent_id
from threadkeep.base.model import Json
from threadkeep.formats.items import Item, Links, Turn
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_call, tool_result
from threadkeep.formats.values import decoded, leaves, mapping
from threadkeep.formats.work import Edit

_SHELLS = ("Bash", "Shell")
_EXIT_CODE = r"(?m)^Command failed with exit code: (-?[0-9]{1,10})\.$"
_REFUSAL = (
    r'(?s)(?:Tool "[^"]+" was not run because the user rejected the approval request\. Reason:'
    r"|User rejected the plan\. Feedback:|The tool call is rejected by the user\. User feedback:)"
    r"\s*(.+?)(?: Try a different approach — don't retry .*)?$"
)
_PENDING_LIMIT = 128


def read_call(
    call: Json, name: str, arguments: Json, session: Summary, time: int | None, part: int = 0
) -> Iterator[Item]:
    """Kimi's own models number their calls, as `Bash_2`, so only the time tells two apart."""
    anchor = f"{call} {time}"
    is_awaited = not mapping(arguments).get("run_in_background")
    earlier = list(session.state.get("calls", {}).items())[-_PENDING_LIMIT:]
    session.state["calls"] = dict([*earlier, (str(call), [anchor, name, is_awaited])])
    for item in tool_call(session, part, time, anchor, name, arguments):
        yield _appending(item) if mapping(arguments).get("mode") == "append" else item


def read_result(call: Json, text: str, failed: Json, session: Summary, time: int | None) -> Iterator[Item]:
    pending = dict(session.state.get("calls", {}))
    anchor, name, is_awaited = pending.pop(str(call), (f"{call} {time}", None, False))
    session.state["calls"], code = pending, None
    if name in _SHELLS and failed:
        code = next(map(int, reversed(re.findall(_EXIT_CODE, text))), None)
    elif name in _SHELLS and is_awaited and "\nstatus: running\n" not in text[:400]:
        code = 0
    yield from tool_result(session, 0, time, anchor, text, failed, code)
    if name in ("Agent", "AgentSwarm"):
        started = re.findall(r'(?m)(?:^agent_id: |<subagent [^>]*\bagent_id=")([\w-]+)', text)
        yield Links(spawns={agent_id(session.id, agent): anchor for agent in started})
    if name in ("AskUserQuestion", None) and text.startswith('{"answers"'):
        yield Turn(
            1, "user", "\n".join(leaves(mapping(decoded(text)).get("answers"))), time, anchor, "answer"
        )
    elif (failed or name in ("ExitPlanMode", None)) and (refusal := re.match(_REFUSAL, text)):
        yield Turn(1, "user", refusal[1], time, anchor, "refusal")


def _appending(item: Item) -> Item:
    if not (isinstance(item, Turn) and item.work):
        return item
    return item._replace(
        work=[work._replace(kind="append") if isinstance(work, Edit) else work for work in item.work]
    )
