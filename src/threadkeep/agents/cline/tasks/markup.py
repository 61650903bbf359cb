"""Tool calls that a model wrote as tags in its text. They are no XML: nothing in them is escaped."""

import re
from collections.abc import Iterator

from threadkeep.base.model import Json

_TOOLS = (
    "access_mcp_resource act_mode_respond apply_diff apply_patch ask_followup_question attempt_completion "
    "browser_action codebase_search condense delete_file edit_file execute_command fetch_instructions "
    "generate_explanation generate_image insert_content list_code_definition_names list_files "
    "load_mcp_documentation new_rule new_task plan_mode_respond plan_mode_response read_file replace_in_file "
    "report_bug run_slash_command search_and_replace search_files summarize_task switch_mode "
    "update_todo_list use_mcp_tool use_skill use_subagents web_fetch web_search write_to_file"
)
_OPENING = rf"<(thinking)>|<({_TOOLS.replace(' ', '|')})>(?=\s*<)"
# These hold a file's text, in which their own closing tag may occur.
_VERBATIM = ("content", "diff", "args")


def blocks_in(text: str) -> Iterator[Json]:
    """The assistant's text as blocks of text, thinking and calls. A tag that never closes is text."""
    position, unclosed = 0, set()
    for found in re.finditer(_OPENING, text):
        name = found[1] or found[2]
        if found.start() < position or name in unclosed:
            continue
        if (end := text.find(f"</{name}>", found.end())) < 0:
            unclosed.add(name)
            continue
        body = text[found.end() : end]
        yield {"type": "text", "text": text[position : found.start()]}
        if name == "thinking":
            yield {"type": "thinking", "thinking": body}
        else:
            yield {"type": "tool_use", "name": name, "input": _parameters(body)}
        position = end + len(f"</{name}>")
    yield {"type": "text", "text": text[position:]}


def _parameters(body: str) -> dict[str, str]:
    parameters, position = {}, 0
    while found := re.compile(r"<(\w+)>").search(body, position):
        closing = f"</{found[1]}>"
        end = (body.rfind if found[1] in _VERBATIM else body.find)(closing, found.end())
        value = body[found.end() : end] if end >= 0 else body[found.end() :]
        parameters[found[1]] = value.removeprefix("\n") if found[1] == "content" else value.strip()
        position = end + len(closing) if end >= 0 else len(body)
    return parameters
