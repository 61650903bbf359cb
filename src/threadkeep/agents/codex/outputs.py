"""Taking a tool's output out of Codex's wrappers, which say how the call ended."""

import re

from threadkeep.base.model import Json
from threadkeep.formats.values import decoded, flatten, mapping, text_of
from threadkeep.tuples import NamedTuple

_HEADING = (
    r"(?:Command: (?s:.*?)\n(?=Chunk ID: |Wall time: ))?"
    r"(?:(?:Script \w+|Chunk ID|Wall time|Exit code|Process |Original token|Total output).*\n)+Output:\n?"
)
_FAILURE = (
    r"Script (?:failed|terminated)|apply_patch verification failed|(?:exec_command|write_stdin) failed"
    r"|(?:exec command|patch) rejected|aborted(?: by user|$)|Wall time: .*\naborted by user"
    r"|failed (?:in sandbox|to parse function arguments)|execution error:|unsupported (?:custom tool )?call"
)
_SHELL_FIELDS = {
    "output", "metadata", "chunk_id", "wall_time_seconds", "exit_code", "original_token_count", "session_id",
}  # fmt: skip
_MCP_FIELDS = {"content", "structuredContent", "isError", "_meta"}


class Output(NamedTuple):
    """`process` is set while the command is still running. `value` is the output, if that is JSON."""

    text: str
    failed: bool
    exit_code: Json
    process: str | None
    value: dict[str, Json]


def unwrapped(raw: str) -> Output:
    heading = found[0] if (found := re.match(_HEADING, raw)) else ""
    code = re.search(r"(?:Exit code:|exited with code) (-?\d{1,10})$", heading, re.M)
    running = re.search(r"running with session ID (\d+)", heading)
    value = decoded(body := raw[len(heading) :])
    fields, failed = mapping(value), bool(re.match(_FAILURE, raw))
    output = Output("", failed, code and int(code[1]), running and running[1], fields)
    # What a command printed is its own, even if it looks like a wrapper.
    is_printed = bool(code or running)
    if heading and not is_printed and re.match(rf"{_HEADING}\s*\S", body):
        return unwrapped(body)._replace(failed=failed)  # A patch that the shell was asked to apply.
    if not is_printed and isinstance(fields.get("output"), str) and fields.keys() <= _SHELL_FIELDS:
        exit_code = fields.get("exit_code", mapping(fields.get("metadata")).get("exit_code"))
        return output._replace(text=fields["output"].strip(), exit_code=exit_code)
    if not is_printed and isinstance(fields.get("content"), list) and fields.keys() <= _MCP_FIELDS:
        text = text_of(fields["content"]) or flatten(value)
        return output._replace(text=text.strip(), failed=bool(fields.get("isError")))
    return output._replace(text=flatten(value).strip())
