"""What Prime Agent's records mean, beyond what pi's do."""

from collections.abc import Iterator

from threadkeep.agents.pi import dialect
from threadkeep.agents.prime_agent.discovery import child_named_by
from threadkeep.base.model import Json
from threadkeep.formats.items import Item, Links, Title
from threadkeep.formats.prompts import task_alias, task_given
from threadkeep.formats.summary import Summary
from threadkeep.formats.values import blocks, mapping, string

_SPAWN_NAME = 0  # Ranks below a name in the transcript itself.


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    """A child is tied to its call by the code that spawned it, which its card or registry line repeats."""
    if kind == "transcript":
        yield from dialect.read_entry(record, session)
        yield from _spawning_calls(mapping(record.get("message")), session)
    elif kind == "registry":
        yield from _read_registered(record, session)
    else:
        yield Title(record.get("sessionName") or record.get("name"), _SPAWN_NAME)
        if code := string(record.get("spawnCode")):
            yield Links(aliases=[task_alias(code)])


def _spawning_calls(message: Json, session: Summary) -> Iterator[Links]:
    for block in blocks(message.get("content")) if message.get("role") == "assistant" else ():
        code, call = string(mapping(block.get("arguments")).get("code")), string(block.get("id"))
        if code and call and "rlm" in code:
            yield (link := task_given(session, code, call))
            registered = mapping(session.state.get("registered"))
            yield Links(
                spawns={child: link.spawns[task] for child, task in registered.items() if task in link.spawns}
            )


def _read_registered(record: Json, session: Summary) -> Iterator[Links]:
    """A line of the parent's registry, which may be read before the parent's transcript or after it."""
    if not (child := child_named_by(record)):
        return
    if name := string(record.get("sessionName")):
        yield Links(child_names={child.session: name})
    if code := string(record.get("spawnCode")):
        task = task_alias(code)
        session.state["registered"] = mapping(session.state.get("registered")) | {child.session: task}
        yield Links(spawns={child.session: session.links.spawns.get(task, "")})
