"""What Droid's content blocks mean: whose words they hold, and its tools' arguments and results."""

import re
from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.blocks import Dialect, Outcome
from threadkeep.formats.speech import Speech
from threadkeep.formats.tools import NOTICE
from threadkeep.formats.values import between, mapping, text_of, without

_REMINDER = "<system-reminder>", "</system-reminder>"
_NOTIFICATION = r"(?s)<system-notification>(.*?)</system-notification>"
_TASK = "---BEGIN TASK FROM PARENT AGENT---", "---END TASK FROM PARENT AGENT---"
_MENTIONED_FILE = r"Contents of .+ \(lines \d+.\d+ of \d+[^)\n]*\):\n"
_INTERRUPTIONS = ("Request interrupted by user", "Request cancelled by user")
_QUESTION = r"(?m)^\d+\. \[question\] "
_FAILURE = r"\AError: Command failed \(exit code: \d+\)\n"
_ENDING = r"\[Process exited with code (\d{1,10})\]\s*\Z"
_TODO = r"(?m)^\s*(?:\d+[.)]\s*|[-*]\s*)?\[(pending|in_progress|completed)\]\s*(.+)$"


def _prompt(text: str) -> Iterator[Speech]:
    text = without(text, *_REMINDER).strip()
    if text.startswith("# Task Tool Invocation") and (task := between(text, *_TASK)):
        yield Speech("user", task)
    elif text in _INTERRUPTIONS:
        yield Speech("tool", text, NOTICE)
    elif not re.match(_MENTIONED_FILE, text):
        yield Speech("user", re.sub(_NOTIFICATION, "", text))
        yield Speech("tool", "\n".join(re.findall(_NOTIFICATION, text)), NOTICE)


def _call(name: str, arguments: Json) -> tuple[str, Json]:
    fields = mapping(arguments)
    if "___" in name:  # A tool of an MCP server.
        return f"mcp__{name.replace('___', '__')}", arguments
    if name == "TodoWrite" and isinstance(todos := fields.get("todos"), str):
        listed = [{"content": text, "status": status} for status, text in re.findall(_TODO, todos)]
        return name, {"todos": listed or todos}
    if name == "ExitSpecMode":
        return "ExitPlanMode", arguments
    if "change_all" in fields:
        return name, {("replace_all" if key == "change_all" else key): value for key, value in fields.items()}
    return name, arguments


def _outcome(result: Json) -> Outcome:
    text, failed = without(text_of(result.get("content")), *_REMINDER), bool(result.get("is_error"))
    if re.match(_QUESTION, text) and "\n[answer] " in text:
        answers = (part.partition("\n[answer] ")[2].strip() for part in re.split(_QUESTION, text))
        return Outcome("", failed, replies=[Speech("user", "\n".join(filter(None, answers)))])
    if ending := re.search(_ENDING, text[-100:]):
        return Outcome(re.sub(_FAILURE, "", text.removesuffix(ending[0])), failed, int(ending[1]))
    return Outcome(text, failed)


DIALECT = Dialect(prompt=_prompt, call=_call, outcome=_outcome)
