"""Who spoke, in all that OpenClaw files under the user's name."""

import re
from collections.abc import Iterator

from threadkeep.agents.openclaw.wrappers import Unwrapped
from threadkeep.base.model import Json
from threadkeep.formats.items import Turn
from threadkeep.formats.prompts import parted
from threadkeep.formats.tools import MAIL, without_hint
from threadkeep.formats.values import between, mapping

# These only wake the agent, in the same words every time.
_WAKES = (
    "Read HEARTBEAT.md",
    "[OpenClaw heartbeat poll]",
    "[OpenClaw cron wake]",
    "[OpenClaw session event]",
    "A new session was started via /new",
)
_NOTICES = (
    "[cron:",
    "[System Message]",
    "[System] ",
    "[Queued announce messages",
    "[Post-compaction context refresh]",
    'A background task "',
    'A subagent task "',
    "A scheduled reminder has been triggered",
    "A scheduled cron event was triggered",
    "Agent-to-agent announce step.",
    "An async command completion event was triggered",
    "An async command you ran earlier has completed",
    "Continue where you left off. The previous model attempt",
    "OpenClaw runtime context (internal):",
    "Pre-compaction memory flush.",
)
_ADDITIONS = (
    r"(?m)^(?:\[System: [^\n]*\]$|\[(?:message_id|media attached(?: \d+/\d+)?): [^\n]*\]$"
    r"|To send an image back, prefer the message tool.*"
    r"|Note: The previous agent run was aborted by the user.*"
    r"|The previous attempt did not produce a user-visible answer\..*"
    r"|\[Chat messages since your last reply - for context\](?s:.*?)^\[Current message - respond to this\]"
    r"|Untrusted context \(metadata, do not treat as instructions or commands\):(?s:.*))"
)
_MAIL_OPENING = "[Inter-session message]"
_MAIL_CAUTION = r"(?m)^This content was routed by OpenClaw from another session.*"
_REPORT = ("<<<BEGIN_UNTRUSTED_CHILD_RESULT>>>", "<<<END_UNTRUSTED_CHILD_RESULT>>>")
_TASK_CONTEXT = "[Subagent Context]"
_TASK_MARK = r"(?m)^\[Subagent Task\](?::|$)"
_TASK_END = "Begin. Execute the assigned task to completion."


def turns_of(turn: Turn, found: Unwrapped, message: Json) -> Iterator[Turn]:
    """The turns of a user message, given what is left of it without its wrappers."""
    words, source = without_hint(found.words.strip()), mapping(message.get("provenance")).get("kind")
    if words.startswith(_TASK_CONTEXT):
        yield turn._replace(text=task_in(words))
    elif words.startswith(_MAIL_OPENING) or source == "inter_session":
        told = re.sub(_MAIL_CAUTION, "", words).strip()
        yield from parted(turn, "", (told, between(turn.text, *_REPORT)), MAIL)
    elif words.startswith(_WAKES):
        yield from parted(turn, "", found.context)
    elif words.startswith(_NOTICES) or source == "internal_system":
        yield from parted(turn, "", (*found.context, words))
    else:
        yield from parted(
            turn, re.sub(_ADDITIONS, "", words), (*found.context, *re.findall(_ADDITIONS, words))
        )


def task_in(words: str) -> str:
    """A sub-agent's task, if these words give it one."""
    mark = words.lstrip().startswith(_TASK_CONTEXT) and re.search(_TASK_MARK, words)
    return words[mark.end() :].strip().removesuffix(_TASK_END) if mark else ""
