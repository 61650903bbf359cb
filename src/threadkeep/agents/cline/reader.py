"""What Cline's records mean."""

from collections.abc import Iterator

from threadkeep.agents.cline import speech, tools
from threadkeep.agents.cline.discovery import COMPACTION, MANIFEST, MESSAGES, RESUMED, root_of, tasks_given
from threadkeep.agents.cline.tasks import reader as tasks
from threadkeep.base.model import Json
from threadkeep.formats.blocks import Dialect, read_blocks
from threadkeep.formats.items import Began, Branch, Details, Item, Links, Title, Turn, Usage
from threadkeep.formats.prompts import task_alias, task_given
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import NOTICE
from threadkeep.formats.unfolding import fields_of
from threadkeep.formats.values import blocks, count, mapping, string, text_of, timestamp

_SPOKEN = Dialect(prompt=speech.prompt, call=tools.call, outcome=tools.outcome, wordless=("file", "media"))
_ADDED = _SPOKEN._replace(prompt=speech.notice)


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    fields = fields_of(record)
    if kind not in (MESSAGES, MANIFEST, COMPACTION):
        yield from tasks.read(kind, record, session)
    elif kind == MANIFEST:
        yield from _read_manifest(fields or {})
    elif fields is not None:
        session.state["has_header"] = True
        if fields.get("agent") == "teammate":
            yield Details(agent=string(mapping(fields.get("origin")).get("subagent")))
    elif (metadata := mapping(record.get("metadata"))).get("kind") == "compaction_summary":
        time = timestamp(metadata.get("generatedAt") or record.get("ts"))
        yield Turn(0, "summary", string(metadata.get("summary")) or text_of(record["content"]), time)
    elif kind == MESSAGES and not (RESUMED + session.id in session.links.aliases and _is_from_task(record)):
        yield from _read_message(record, metadata, session)


def _read_manifest(fields: dict[str, Json]) -> Iterator[Item]:
    metadata = mapping(fields.get("metadata"))
    if time := timestamp(fields.get("started_at")):
        yield Began(time, is_creation=True, lists=False)
    yield Branch(mapping(metadata.get("git")).get("branch"))
    # Until a person renames it, a session has the start of its prompt as a title, and ours says more.
    prompt = "".join(said.text for said in speech.prompt(string(fields.get("prompt")) or ""))
    if (title := string(metadata.get("title"))) and not prompt.startswith(title):
        yield Title(title)


def _read_message(message: Json, metadata: dict[str, Json], session: Summary) -> Iterator[Item]:
    time, role = timestamp(message.get("ts")), message["role"]
    # A message that had no id may get a new one each time that it is saved.
    anchor = str(time or message.get("id"))
    if metadata.get("displayRole") == "error":
        yield Turn(0, "tool", text_of(message["content"]), time, anchor, NOTICE)
        return
    if metrics := mapping(message.get("metrics")):
        yield _usage(message, metrics, time)
    content = [one for block in blocks(message["content"]) for one in tools.separated(block)]
    # Forgetting a text reads a record with no state, and spares the words that a link is made of.
    if "has_header" in session.state:
        yield from _delegations(content, session)
    is_added = metadata.get("userRunSpan") == 0 or "kind" in metadata or "displayRole" in metadata
    yield from read_blocks(
        _ADDED if is_added else _SPOKEN, session, {"role": role, "content": content}, time, anchor
    )


def _delegations(content: list[Json], session: Summary) -> Iterator[Links]:
    """Only its task ties a sub-agent to its call, and to a parent that is a sub-agent too."""
    root = root_of(session.id)
    if root != session.id and not session.links.aliases:
        yield Links(aliases=[task_alias(f"{root} {text_of(content).strip()}")])
    for call, task in tasks_given(content).items():
        yield task_given(session, f"{root} {task}", call)._replace(children=[task_alias(f"{root} {task}")])


def _is_from_task(message: Json) -> bool:
    """Whether a message was copied from a task folder. Such a one names no provider, tool or mode."""
    if message["role"] == "assistant":
        return bool(mapping(message.get("modelInfo")).get("provider", "unknown") == "unknown")
    return "metadata" not in message and not any(
        block.get("name") or text_of(block).startswith(("<user_input", "<user_command", "<mode_notice"))
        for block in blocks(message["content"])
    )


def _usage(message: Json, metrics: dict[str, Json], time: int | None) -> Usage:
    given, read, written = (
        count(metrics.get(name)) for name in ("inputTokens", "cacheReadTokens", "cacheWriteTokens")
    )
    return Usage(
        key=f"{message.get('id')} {time}",
        model=mapping(message.get("modelInfo")).get("id"),
        time=time,
        input=given - read - written if given >= read + written else given,
        output=metrics.get("outputTokens", 0),
        cache_read=read,
        cache_write=written,
        cost=metrics.get("cost"),
    )
