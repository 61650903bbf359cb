"""What the records of a session mean. All have the time of its launch, which is the only one."""

import re
from collections.abc import Iterator

from threadkeep.agents.aider.edits import REASONING
from threadkeep.base.model import Json
from threadkeep.formats.copies import text_key
from threadkeep.formats.items import Item, Title, Turn, UnknownRecord, Usage
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import NOTICE, tool_call, tool_result
from threadkeep.formats.values import timestamp

# Aider writes these down as prompts: what its linter and tests said, its answer to a question that the user
# settled for a whole group of files, and its request to follow the comments that it saw being saved.
_OWN_PROMPTS = (
    r"(?s)# Fix any errors below, if possible\.|## Running: |I ran this command:\n"
    r"|[^\n]*\? \(Y\)es/\(N\)o\S*(?: [^\n]*)? \[\w+\]: \w+$"
    r"|I've written your instructions in comments in the code|(?:/ask\n)?Find the \"AI\" comments below"
)
_UNSAID = r"(?s)<blank>$|# Question: .*\n# Relevant docs:"
_IN_MODE = r"(?s)/(?:ask|code|architect|context)\s(.+)"
_SHELL = r"(?s)(?:/run\s|/test\s|!)\s*(\S.*)"
_COMMAND, _TITLE_LENGTH = r"/[a-z-]+(?:\s|$)", 80
_MODEL = r"(?m)^(?:Main model|Models?): (\S+) with (\S+)"
_CHATTER = (
    r"Aider v\d|(?:Main model|Weak model|Editor model|Models?): \S+(?: with |$)|Git repo: |Repo-map: "
    r"|Use /help |You can use /undo |\^C (?:again to exit|KeyboardInterrupt)$"
)
_TOKENS = r"([\d,]+(?:\.\d+)?)(k?) (sent|received|cache write|cache hit)"


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    what, text, time = record["type"], record["text"], timestamp(record.get("timestamp"))
    anchor = f"{time} {record['line']}"
    if what == "prompt":
        yield from _read_prompt(text.strip(), time, anchor, session)
    elif what == "reply":
        answer = re.sub(REASONING, "", text).strip()
        thoughts = "\n".join(thought for _, thought in re.findall(REASONING, text))
        if session.state.get("is_architect"):
            session.state["repeatable"] = text_key(answer)
        yield Turn(1, "assistant", thoughts, time, anchor, "reasoning")
        yield Turn(0, "assistant", answer, time, anchor)
    elif what == "output":
        if models := re.findall(_MODEL, text):
            session.state["model"], edit_format = models[-1]
            session.state["is_architect"] = edit_format == "architect"
        told = "\n".join(line for line in text.split("\n") if not re.match(_CHATTER, line))
        yield Turn(0, "tool", told, time, anchor, NOTICE, grows=True)
    elif what == "usage":
        yield _usage(text, f"{session.id} {record['line']}", session.state.get("model"), time)
    elif what == "edit":
        yield from _read_edit(record, time, anchor)
        yield from tool_result(session, 1, time, anchor, "")
    elif what == "command":
        yield from tool_call(session, 0, time, anchor, "shell", {"command": text.removeprefix("Running ")})
    elif what == "commit":
        name, _, subject = text.removeprefix("Commit ").partition(" ")
        yield from tool_call(session, 0, time, anchor, "shell", {"command": "git commit"})
        yield from tool_result(session, 1, time, anchor, f"[unknown branch {name}] {subject}")
    else:
        raise UnknownRecord(what)


def _read_prompt(text: str, time: int | None, anchor: str, session: Summary) -> Iterator[Item]:
    """What follows `/ask` and its like is written again. So is an architect's reply, for its editor."""
    is_repeat = session.state.pop("repeatable", None) == text_key(text)
    if in_mode := re.match(_IN_MODE, text):
        session.state["repeatable"] = text_key(in_mode[1].strip())
    if text.startswith(("/architect", "/chat-mode architect")):
        session.state["is_architect"] = True
    if is_repeat or re.match(_UNSAID, text):
        return
    if re.match(_OWN_PROMPTS, text):
        yield Turn(0, "tool", text, time, anchor, NOTICE)
        return
    yield Turn(0, "user", text, time, anchor)
    yield from _title(in_mode[1] if in_mode else text, session)
    if shell := re.match(_SHELL, text):
        yield from tool_call(session, 1, time, anchor, "shell", {"command": shell[1]})


def _title(request: str, session: Summary) -> Iterator[Title]:
    """Many sessions open with `/add`, which would be their title. The first request says more."""
    if re.match(_COMMAND, request):
        session.state.setdefault("needs_title", True)
        return
    if session.state.get("needs_title"):
        from textwrap import shorten

        yield Title(shorten(request[: 10 * _TITLE_LENGTH], _TITLE_LENGTH, placeholder="…"))
    session.state["needs_title"] = False


def _read_edit(record: Json, time: int | None, anchor: str) -> Iterator[Turn]:
    """Only the path is its text, since the reply has the rest. Searching for nothing adds to a file."""
    from threadkeep.formats.work import Edit

    path = record["path"]
    work = [
        Edit(path, "replace", before, change["after"])
        if (before := change.get("before"))
        else Edit(path, "append" if "before" in change else "write", after=change["after"])
        for change in record["changes"]
    ]
    yield Turn(0, "tool", path, time, anchor, "edit", work=work or [Edit(path, "replace")])


def _usage(text: str, key: str, model: str | None, time: int | None) -> Usage:
    """The figures are rounded for display. What was sent includes the cache."""
    tokens = {
        name: round(float(number.replace(",", "") or 0) * (1000 if thousands else 1))
        for number, thousands, name in re.findall(_TOKENS, text)
    }
    read, written = tokens.get("cache hit", 0), tokens.get("cache write", 0)
    cost = re.search(r"Cost: \$(\d+\.\d+) (?:message|request)", text)
    fresh = max(tokens.get("sent", 0) - read - written, 0)
    return Usage(
        key,
        model,
        time,
        fresh,
        tokens.get("received", 0),
        read,
        written,
        cost=float(cost[1]) if cost else None,
    )
