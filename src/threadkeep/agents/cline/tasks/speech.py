"""Whose words a task's user messages hold. A person's come in a tag, or unasked and plain."""

import json
import re
from contextlib import suppress

from threadkeep.base.model import Json
from threadkeep.formats.blocks import Outcome
from threadkeep.formats.speech import Speech
from threadkeep.formats.tools import NOTICE
from threadkeep.formats.values import string, text_of, without

_OPENING = r"<(task|feedback|answer|user_message)>\n?"
# The line with which the harness announces a person's words.
_ANNOUNCED = (
    r"(?m)^(?:\[?The user\b|User denied\b|You seem to be having trouble|New instructions for task"
    rf"|New message to respond to)[^\n]*\n{_OPENING}"
)
_CONTEXT = (
    r"<hook_context\b|<system-reminder>|<command name=|\[TASK RESUMPTION\]"
    r"|\[ERROR\] You did not use a tool|# (?:task_progress|Todo List|TODO LIST|TODO_LIST)"
    r"|\(The user did not provide a new message|Please continue from the following summary:"
    r"|\[Sliding window truncation|\[Continue assisting the user|<explicit_instructions\b"
    r"|The user has provided feedback on the results"
)
_INSTRUCTIONS = (
    r"(?s)\A<explicit_instructions\b.*?</explicit_instructions>\s*(?=.*<(?:task|feedback|answer|user_m))"
)
_TERMINAL_OUTPUT = r"(?s)\n### (?:New )?Output\n(.*?)(?=\n\n# |\n## |\n</environment_details>)"
_REFUSAL = r"(?:The user|User) denied (?:this|the tool)|\{\"status\": ?\"denied\""
_APPROVAL = "The user approved this operation"
_ERROR = r"The tool execution failed|\{\"status\": ?\"error\""
_COMMAND_HEADING = (
    r"Command (?:executed|failed with)\b[^\n]*(?:\n(?!Output:)[^\n]*Exit code:[^\n]*)?(\nOutput:\n?)?"
)
_FILE_COPY = (
    r"(?s)Here is the full, updated content of the file.{0,40}?<final_file_content .*</final_file_content>"
    r"(?:\s*IMPORTANT: For any future changes[^\n]*)?"
)
# Their output is a file's or a server's, which may start with any tag.
_QUOTING_TOOLS = ("read_file", "use_mcp_tool", "access_mcp_resource", "web_fetch")


def prompt(text: str) -> list[Speech]:
    """What a text block says. What comes with a person's words, such as a mentioned file, is a notice."""
    if (text := text.strip()).startswith("<environment_details>"):
        # What a command printed after its call had returned is only here.
        return [Speech("tool", "\n".join(re.findall(_TERMINAL_OUTPUT, text)), NOTICE)]
    words, rest = parted(re.sub(_INSTRUCTIONS, "", text))
    rest = without(rest, "<environment_details>", "</environment_details>").strip()
    is_kept = rest and not re.match(_CONTEXT, rest)
    return [*words, *([Speech("tool", rest, NOTICE)] if is_kept else [])]


def is_plain(text: str) -> bool:
    """Whether a text has none of the marks with which the harness opens its own."""
    return not re.match(rf"\s*(?:[\[(<#{{]|{_CONTEXT}|{_REFUSAL})", text) and not parted(text)[0]


def outcome(result: Json) -> Outcome:
    """What a result says, and what a person answered in its place or added to it."""
    text = text_of(result.get("content"))
    is_refused = bool(re.match(_REFUSAL, text))
    is_quoted = result.get("name") in _QUOTING_TOOLS and not (is_refused or text.startswith(_APPROVAL))
    words, rest = ([], text) if is_quoted else parted(text)
    if "<final_file_content " in rest:
        rest = re.sub(_FILE_COPY, "", rest)
    code = None
    if heading := re.match(_COMMAND_HEADING, rest):
        code = re.search(r"(?i)exit code:? (-?\d{1,10})\b", heading[0])
        # Without an exit code, the heading may tell of a signal.
        if heading[1] and (code or heading[0].startswith("Command executed.")):
            rest = rest[heading.end() :]
    failed = bool(is_refused or result.get("is_error") or re.match(_ERROR, text))
    return Outcome(rest, failed, int(code[1]) if code else None, words)


def parted(text: str) -> tuple[list[Speech], str]:
    """A person's words in a text, if it has any, and the rest of it."""
    if text.startswith('{"status"'):
        return _feedback(text)
    if not (found := re.match(_OPENING, text) or ("</" in text and re.search(_ANNOUNCED, text))):
        return [], text
    # They may have typed the closing tag themselves. The harness's own ends a paragraph.
    words, closing = text[found.end() :], "\n" * found[0].endswith("\n") + f"</{found[1]}>"
    if not (end := re.search(rf"{closing}(?=\s*\Z|\n\n|\])", words) or re.search(closing, words)):
        return [], text
    label = "answer" if found[1] == "answer" else "refusal" if re.match(_REFUSAL, found[0]) else ""
    return [Speech("user", words[: end.start()], label)], text[: found.start()] + words[end.end() :]


def _feedback(text: str) -> tuple[list[Speech], str]:
    """Roo Code gives the words that came with an approval or a refusal as JSON, before any result."""
    with suppress(ValueError):
        fields, end = json.JSONDecoder().raw_decode(text)
        is_feedback = fields["status"] in ("approved", "denied", "guidance")
        if is_feedback and (words := string(fields.get("feedback"))):
            label = "refusal" if fields["status"] == "denied" else ""
            return [Speech("user", words, label)], text[end:].lstrip()
    return [], text
