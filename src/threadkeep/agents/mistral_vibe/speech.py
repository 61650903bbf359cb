"""Who spoke, in what Vibe files under the user's name."""

import re
from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.items import Item, Turn
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import NOTICE, tool_call, tool_result
from threadkeep.formats.values import between, without

_COMPACTED = ("You are continuing a trajectory after a context compaction.", "</previous_user_messages>")
_NOTICES = ("Runtime notification:\n{", "<vibe_warning>", "<vibe_stop_event>", "<user_cancellation>")
_SCRATCHPAD = r"\AScratchpad directory: .*\nYou can read and write files here without permission prompts\.\n"
_OWN_COMMAND = (
    r"(?s)Manual `!` command result from the user\. Use this as context only\.\n\n"
    r"Command: `(.*?)`\n\nWorking directory: `[^\n]*`\n\n(?:Exit code: (-?\d{1,9})|Status: [^\n]*)(.*)"
)
_STREAM = r"(?s)\n\n(?:Stdout|Stderr):\n```text\n(.*?)\n```(?=\n\nStderr:|\Z)"


def prompt(session: Summary, text: str, time: int | None, anchor: str, is_injected: bool) -> Iterator[Item]:
    """A fork's copy of a message no longer says that it was injected, so the text decides first."""
    if text.startswith(_COMPACTED):
        if summary := summary_in(text):
            yield Turn(0, "summary", summary, time, anchor)
    elif ran := re.match(_OWN_COMMAND, text):
        printed = "\n".join(re.findall(_STREAM, ran[3]))
        yield from own_command(session, ran[1], time, anchor)
        yield from tool_result(session, 2, time, anchor, printed, not ran[2], ran[2] and int(ran[2]))
    elif is_injected or text.startswith(_NOTICES):
        yield Turn(0, "tool", text, time, anchor, NOTICE)
    else:
        yield Turn(0, "user", words_of(text), time, anchor)


def own_command(session: Summary, command: Json, time: int | None, anchor: str) -> Iterator[Item]:
    """The user's `!command`, and its call. Its result is part 2."""
    yield Turn(0, "user", f"!{command}", time, anchor)
    yield from tool_call(session, 1, time, anchor, "bash", {"command": command})


def words_of(text: str) -> str:
    return re.sub(_SCRATCHPAD, "", without(text, "<loop_instructions>", "</loop_instructions>"))


def summary_in(text: str) -> str:
    """The summary in what a compaction gives the model, which also repeats the user's last prompts."""
    return between(
        text.rpartition("</previous_user_messages>")[2], "<compaction_summary>", "</compaction_summary>"
    ).strip()
