"""What a task's records mean.

Each message is first put in one shape, since releases and models differ: a call is a block or tags in the
assistant's text, and a result is a block or text under a heading.
"""

import re
from collections.abc import Iterator

from threadkeep.agents.cline.tasks import markup, speech, tools
from threadkeep.agents.cline.tasks.discovery import PANEL, TASK
from threadkeep.base.model import Json
from threadkeep.formats.blocks import Dialect, read_blocks
from threadkeep.formats.copies import text_key
from threadkeep.formats.items import Began, Branch, Folder, Item, Links, Turn, Usage
from threadkeep.formats.summary import Summary
from threadkeep.formats.unfolding import fields_of
from threadkeep.formats.values import blocks, count, decoded, mapping, string, text_of, timestamp

_HEADING = r"(?s)\[([a-z_]+)(?:\]| .{0,20000}?\]) Result:[ \n]?"
_WORKSPACE = r"\n# Current Work(?:ing|space) Directory \((?!Primary: )(.+)\) Files\n"
_SUMMARY_TOOLS = ("summarize_task", "condense")
_SHOWN_REPLIES = ("completion_result", "followup", "plan_mode_respond")
_CONTINUATION = "This session is being continued from a previous conversation"
_INTERRUPTED = r"\[Response interrupted by [^\]]*\]\s*\Z|\AFailure: I did not provide a response\.\Z"
_SUMMARY_PART, _REASONING_PART = 998, 999

DIALECT = Dialect(
    prompt=speech.prompt,
    answer=lambda text: re.sub(_INTERRUPTED, "", text),
    call=tools.call,
    outcome=speech.outcome,
    wordless=("thoughtSignature", "reasoning_details"),
    work=tools.work,
)


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if fields_of(record) is not None:
        # Cline names a task after its start, which is all the time that its older messages have.
        if kind == TASK and session.id.isdecimal():
            yield Began(timestamp(int(session.id)), is_creation=True, lists=False)
    elif kind == TASK:
        yield from _read_message(record, session)
    elif kind == PANEL and record.get("say") in ("api_req_started", "subagent_usage"):
        yield _usage(record, session)
    elif kind == PANEL and (record.get("say") or record.get("ask")) in _SHOWN_REPLIES:
        yield from _read_shown_reply(record, session)


def _read_message(message: Json, session: Summary) -> Iterator[Item]:
    time = timestamp(message.get("ts"))
    if not time:
        session.state["untimed"] = session.state.get("untimed", 0) + 1
    anchor = str(time or f"{session.id} {session.state['untimed']}")
    if message.get("type") == "reasoning":
        yield Turn(0, "assistant", _thought(message), time, anchor, "reasoning")
    elif message.get("isSummary"):
        # Any further blocks are context for the model.
        text = text_of([block for block in blocks(message["content"]) if _is_text(block)][:1])
        yield Turn(0, "summary", text.removeprefix("## Conversation Summary"), time, anchor)
    elif message["role"] == "assistant":
        yield from _read_reply(message, time, anchor, session)
    else:
        content = list(_with_results(blocks(message["content"]), anchor, session))
        yield from _read_context(content, session)
        # Where no call waits for a result, the harness has nothing to say but its marked reminders.
        said = [block for block in content if not _is_text(block) or _is_output(block)]
        is_plain = len(said) == 1 and _is_text(said[0]) and speech.is_plain(said[0]["text"])
        for item in read_blocks(DIALECT, session, {"role": "user", "content": content}, time, anchor):
            is_typed = is_plain and not session.state.get("calls")
            if is_typed and isinstance(item, Turn) and item.text == said[0]["text"].strip():
                item = item._replace(role="user", label="")
            yield item


def _read_reply(message: Json, time: int | None, anchor: str, session: Summary) -> Iterator[Item]:
    content: list[Json] = []
    calls: list[str] = []
    session.state.update(calls=calls, replied=time or 0)
    for block in _with_calls(blocks(message["content"])):
        if block["type"] != "tool_use":
            content.append(block)
            continue
        calls.append(string(block.get("id")) or f"{anchor}/{len(calls)}")
        name, arguments = block["name"], dict(mapping(block.get("input")))
        # Any call may bring the checklist. Under one id, only a changed list is a new message.
        if checklist := string(arguments.pop("task_progress", None)):
            content.append(block | {"id": "progress", "name": tools.CHECKLIST, "input": {"todos": checklist}})
        if name in _SUMMARY_TOOLS and (summary := string(arguments.get("context"))):
            yield Turn(_SUMMARY_PART, "summary", summary, time, anchor)
        elif words := string(arguments.pop(tools.SPEAKING.get(name, ""), None)):
            content.append({"type": "text", "text": words})
            session.state["spoken"] = [*session.state.get("spoken", ()), text_key(words.strip())]
            if any(value not in (None, "", "false", False, []) for value in map(decoded, arguments.values())):
                content.append(block | {"id": calls[-1], "input": arguments})  # Such as choices.
        else:
            content.append(block | {"id": calls[-1], "input": arguments or block.get("input")})
    if not any(block["type"] == "thinking" for block in content):
        thought = string(message.get("reasoning_content")) or text_of(message.get("reasoning_details"))
        yield Turn(_REASONING_PART, "assistant", thought, time, anchor, "reasoning")
    yield from read_blocks(DIALECT, session, {"role": "assistant", "content": content}, time, anchor)


def _read_shown_reply(entry: Json, session: Summary) -> Iterator[Turn]:
    """Cline saves a reply that waits for a person only once they answer. Till then only the panel has it."""
    fields = mapping(shown := decoded(entry.get("text")))
    words = string(fields.get("response") or fields.get("question") or shown) or ""
    words = words.removesuffix("HAS_CHANGES").strip()
    if not entry.get("partial") and text_key(words) not in session.state.get("spoken", ()):
        time = timestamp(entry.get("ts"))
        yield Turn(0, "assistant", words, time, is_provisional=True)


def _with_calls(content: list[Json]) -> Iterator[Json]:
    for block in content:
        if _is_text(block):
            yield from markup.blocks_in(block["text"])
        elif block["type"] == "reasoning":
            yield {"type": "thinking", "thinking": _thought(block)}
        else:
            yield block


def _with_results(content: list[Json], anchor: str, session: Summary) -> Iterator[Json]:
    """A user message's blocks, with each result as one. Those that name no call answer the last in order."""
    named = [block.get("tool_use_id") for block in content]
    waiting = [call for call in session.state.get("calls", ()) if call not in named]
    rest, call = content[::-1], f"{anchor}/result"
    while rest:
        block = rest.pop()
        if not (_is_text(block) or block["type"] == "tool_result"):
            yield block
            continue
        text, name = text_of(block.get("content", block)), None
        if heading := re.match(_HEADING, text):
            text, name = text[heading.end() :], heading[1]
            if not text and _is_text(block) and rest and _is_output(rest[-1]):
                text = rest.pop()["text"]
        if text.lstrip().startswith(_CONTINUATION):  # It repeats the summary.
            continue
        if _is_text(block) and not heading:
            yield block
            continue
        # Words given with an approval are a result of their own, before that of the same call.
        call = block.get("tool_use_id") or (waiting.pop(0) if waiting else call)
        if name == "attempt_completion" and text.strip() == "Done":
            text = ""
        yield block | {"type": "tool_result", "tool_use_id": call, "name": name, "content": text}


def _read_context(content: list[Json], session: Summary) -> Iterator[Item]:
    """The folder that a prompt's context names, and in Roo Code the model, the branch and sub-tasks."""
    for block in content:
        if _is_text(block) and block["text"].startswith("<environment_details>"):
            if folder := re.search(_WORKSPACE, block["text"]):
                yield Folder(folder[1])
            if model := re.search(r"\n<model>(.+)</model>", block["text"]):
                _note_model(model[1], session)
            if branch := re.search(r"\n# Git Status\n## (\S+?)(?:\.\.\.|\n)", block["text"]):
                yield Branch(branch[1])
        elif block["type"] == "tool_result" and (
            child := re.match(r"Subtask ([\w-]+) completed\.", block["content"])
        ):
            yield Links(children=[child[1]], spawns={child[1]: block["tool_use_id"]})


def _note_model(model: str, session: Summary) -> None:
    """Remember that a model was in use from the time of the last reply on."""
    models = session.state.get("models", [])
    since = session.state.get("replied", 0)
    if not models or (models[-1][1] != model and models[-1][0] <= since):
        session.state["models"] = [*models, [since, model]]


def _model_at(time: int | None, session: Summary) -> str | None:
    models = reversed(session.state.get("models", ()))
    return next((model for since, model in models if since <= (time or 0)), None)


def _usage(entry: Json, session: Summary) -> Usage:
    """A request's entry is written again once its counts are known."""
    counts, time = mapping(decoded(entry.get("text"))), timestamp(entry.get("ts"))
    given, read, written = (count(counts.get(name)) for name in ("tokensIn", "cacheReads", "cacheWrites"))
    # Roo Code, whose entries name a protocol, came to count the cache as input too.
    has_cache = "apiProtocol" in counts and given >= read + written
    return Usage(
        key=f"{session.id} {time}",
        model=mapping(entry.get("modelInfo")).get("modelId") or _model_at(time, session),
        time=time,
        input=given - read - written if has_cache else given,
        output=counts.get("tokensOut", 0),
        cache_read=read,
        cache_write=written,
        cost=counts.get("cost"),
    )


def _thought(block: Json) -> str:
    return string(block.get("text")) or text_of(block.get("summary"))


def _is_output(block: Json) -> bool:
    return _is_text(block) and not block["text"].startswith("<environment_details>")


def _is_text(block: Json) -> bool:
    return bool(block["type"] == "text")
