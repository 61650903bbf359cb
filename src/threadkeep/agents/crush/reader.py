"""What Crush's records mean."""

import re
from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.items import Began, Item, Links, Title, Touched, Turn, UnknownRecord, Usage
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import NOTICE, tool_call, tool_result, whole_file
from threadkeep.formats.values import decoded, file_name, mapping, string, timestamp

_UNTITLED = ("New Session", "Untitled Session", "New Agent Session", "Fetch Analysis")
_HARNESS_PROMPTS = ("Analyze this codebase and create/update **", "Please analyze this codebase and create a")
_REPEATED = "The previous session was interrupted because it got too long, the initial user request was: `"
_SKILL = r"(?s)<loaded_skill>\s*<name>(.*?)</name>.*</loaded_skill>"
_EXIT_LINE = r"(?:^|\n)Exit code (\d{1,3})\Z"
_ANSWER = r"(?ms)^(?:User (?:answered|selected|provided): |Notes:\n)(.*?)(?=^User |^Notes:$|^Q\d+: |\Z)"
_BESIDE = 1000  # From a part's turn to the others that it gives.


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "usage":
        return _read_usage(record, session)
    return _read_session(record) if kind == "session" else _read_message(record, session)


def _read_session(row: Json) -> Iterator[Item]:
    yield Began(timestamp(row.get("created_at")), is_creation=True)
    if (title := row.get("title")) not in _UNTITLED:
        yield Title(title, time=timestamp(row.get("updated_at")) or 0)
    if row.get("parent_session_id"):  # Its id ends in that of the call that started it.
        yield Links(aliases=[f"call:{row['id'].rpartition('$$')[2]}"])


def _read_usage(row: Json, session: Summary) -> Iterator[Usage]:
    """A request that a sync saw as the latest, with the cost of all since the one that was seen before."""
    counts = [row.get("prompt_tokens") or 0, row.get("completion_tokens") or 0]
    number, seen, counted, total = session.state.get("usage") or (0, None, 0, 0)
    if counts != seen:
        number, counted = number + 1, total
    total = max(total, row["cost"])
    session.state["usage"] = [number, counts, counted, total]
    time, cost = timestamp(row.get("updated_at")), total - counted
    yield Usage(f"{session.id} {number}", row.get("model"), time, counts[0], counts[1], cost=cost)


def _read_message(row: Json, session: Summary) -> Iterator[Item]:
    role, time, unknown = row["role"], timestamp(row.get("created_at")), None
    if role == "system":
        return
    if role not in ("user", "assistant", "tool"):
        raise UnknownRecord(f"{role} message")
    for part, block in enumerate(row["parts"]):
        kind, data, turn = block["type"], block.get("data"), Turn(part, role, "", time, row.get("id"))
        if kind == "text" and role == "user":
            yield from _read_prompt(turn._replace(text=data["text"]))
        elif kind == "text":
            yield turn._replace(role="summary" if row.get("is_summary_message") else role, text=data["text"])
        elif kind == "reasoning":
            yield turn._replace(text=data["thinking"], label="reasoning")
        elif kind == "tool_call":
            yield from _read_call(data, part, time, session)
        elif kind == "tool_result":
            yield from _read_result(data, part, time, session)
        elif kind == "shell_command":
            yield from _read_own_command(data, turn, session)
        elif kind == "binary":
            yield from _read_attachment(data, turn)
        elif kind == "finish":
            if data.get("reason") == "error":
                text = "\n".join(filter(None, (data.get("message"), data.get("details"))))
                yield turn._replace(role="tool", text=text, label=NOTICE)
        elif kind != "image_url":
            unknown = kind
    if unknown:
        raise UnknownRecord(f"{unknown} part")


def _read_prompt(turn: Turn) -> Iterator[Turn]:
    """After a compaction in the middle of a turn, Crush gives the prompt again."""
    if turn.text.startswith(_HARNESS_PROMPTS):
        yield turn._replace(role="tool", label=NOTICE)
    elif skill := re.fullmatch(_SKILL, turn.text):
        yield turn._replace(text=f"/{skill[1]}")
    elif not turn.text.startswith(_REPEATED):
        yield turn


def _read_attachment(data: Json, turn: Turn) -> Iterator[Item]:
    """A long paste becomes an attachment."""
    path, text = string(data.get("Path")) or "", data.get("text") or ""
    if re.fullmatch(r"paste_\d+\.\w+", file_name(path)):
        yield turn._replace(text=text)
    else:
        yield Touched(path)
        yield turn._replace(role="tool", text=text, label=NOTICE)


def _read_own_command(data: Json, turn: Turn, session: Summary) -> Iterator[Item]:
    part, time, call = turn.part, turn.time, turn.anchor
    yield turn._replace(text=f"!{data['command']}")
    yield from tool_call(session, _BESIDE + part, time, call, "bash", {"command": data["command"]})
    output, code = data.get("output") or "", data.get("exit_code")
    yield from tool_result(session, 2 * _BESIDE + part, time, call, output, exit_code=code)


def _read_call(data: Json, part: int, time: int | None, session: Summary) -> Iterator[Item]:
    call, name, arguments = data.get("id"), data["name"], data.get("input")
    if name == "bash" and "working_dir" in mapping(arguments):
        arguments = {"workdir" if key == "working_dir" else key: value for key, value in arguments.items()}
    yield from tool_call(session, part, time, call, name, arguments)
    if name in ("agent", "agentic_fetch") and call:
        yield Links(spawns={f"call:{call}": call})


def _read_result(data: Json, part: int, time: int | None, session: Summary) -> Iterator[Turn]:
    """A command's failure is no error to Crush, and shows only in the last line."""
    call, tool, text = data.get("tool_call_id"), data.get("name"), data.get("content") or ""
    metadata, failed, code = mapping(data.get("metadata")), data.get("is_error"), None
    if tool == "bash":
        failed = failed or text.endswith("Command was aborted before completion")
        code = int(line[1]) if (line := re.search(_EXIT_LINE, text[-40:])) else None
    yield from tool_result(
        session, part, time, call, text, failed, code, whole_file(metadata.get("old_content"))
    )
    if tool == "question" and not failed:
        answers = (decoded(answer.strip()) for answer in re.findall(_ANSWER, text))
        said = (", ".join(map(str, one)) if isinstance(one, list) else str(one) for one in answers)
        yield Turn(_BESIDE + part, "user", "\n".join(said), time, call, "answer")
