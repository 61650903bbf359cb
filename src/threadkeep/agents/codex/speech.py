"""Who spoke, in all that Codex files under the user's name."""

import re
from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.speech import Speech
from threadkeep.formats.tools import MAIL, NOTICE
from threadkeep.formats.values import between, blocks, decoded, leaves, mapping, parse, string, text_of

GOAL, SPOKEN, ANSWER = "goal", "speech", "answer"

_SILENT_TAGS = (
    "environment_context",
    "user_instructions",
    "turn_aborted",
    "skill",
    "permissions instructions",
)
_NOTICE_TAGS = (
    "user_action", "hook_prompt", "goal_context", "codex_internal_context", "recommended_plugins",
    "heartbeat", "in-app-browser-context", "external_[a-z_]+",
)  # fmt: skip
_TOLD_TAGS = (
    "subagent_notification", "codex_delegation", "user_shell_command", "realtime_delegation",
    "send_user_message_question_reply",
)  # fmt: skip
_ELEMENT = rf"(?s)\s*<({'|'.join((*_SILENT_TAGS, *_NOTICE_TAGS, *_TOLD_TAGS))})( [^>]*)?>(.*)</\1>"
_SILENT = r"(?s)</?image(?: [^>]*)?>$|# AGENTS\.md instructions"
_WARNINGS = (
    "Warning: The maximum number of unified exec processes",
    "Warning: apply_patch was requested via ",
    "Warning: Your account was flagged for potentially high-risk",
)
_EDITOR_CONTEXT = (
    "# Context from my IDE setup:", "# Files mentioned by the user:", "# In app browser:", "# Selected text:",
    "## My request",
)  # fmt: skip
_REQUEST = r"(?m)^## My request(?: for Codex)?:"
_APPROVAL_REVIEW = "The following is the Codex agent history"
_REVIEWED_HISTORY = r"(?s)>>> TRANSCRIPT (?:DELTA )?START.*>>> TRANSCRIPT (?:DELTA )?END"
_FRESH_PLAN = "A previous agent produced the plan below"


def speeches_in(message: Json) -> list[Speech]:
    """What a message of the role `user` says. The person's own words come first, as one."""
    pieces = blocks(message["content"])
    kinds = mapping(message.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds")
    if not kinds or len(kinds) != len(pieces):
        kinds = ["unknown"] * len(pieces)
    texts = [text_of(piece).strip() for piece in pieces]
    if texts and texts[0].startswith(_APPROVAL_REVIEW):
        # The history is a copy of the session under review. The request after it is new.
        return [Speech("tool", re.sub(_REVIEWED_HISTORY, "", "\n".join(texts)), NOTICE)]
    found = [
        speech
        for text, kind in zip(texts, kinds, strict=True)
        if kind.startswith(("user.", "unknown")) or text.startswith(tuple(f"<{tag}" for tag in _TOLD_TAGS))
        for speech in _speeches(text)
        if speech.text.strip()
    ]
    own = [speech for speech in found if speech.role == "user"]
    joined = [own[0]._replace(text="\n".join(speech.text for speech in own))] if own else []
    return [*joined, *(speech for speech in found if speech.role != "user")]


def answers_in(questions: Json) -> str:
    """The answers in a list of `{question, answer}`."""
    return "\n".join(text for one in questions for text in leaves(mapping(one).get("answer")))


def _speeches(text: str) -> Iterator[Speech]:
    while text[:1] == "<" and (element := re.match(_ELEMENT, text)):
        if element[1] not in _SILENT_TAGS:
            told = [speech for speech in _told(element[1], element[3].strip()) if speech.text.strip()]
            yield from told or [Speech("tool", element[3].strip() or element[1], NOTICE)]
        text = text[element.end() :].lstrip()
    if re.match(_SILENT, text):
        return
    if text.startswith(_WARNINGS):
        yield Speech("tool", text, NOTICE)
    elif text.startswith(_EDITOR_CONTEXT) and (markers := list(re.finditer(_REQUEST, text))):
        context, request = text[: markers[-1].start()], text[markers[-1].end() :].strip()
        yield Speech("user", request)
        yield Speech("tool", context if request else text, NOTICE)
    elif text.startswith(_FRESH_PLAN):
        yield Speech("user", text.partition("\n")[2].strip() or text, "plan")
    else:
        yield Speech("user", text)


def _told(tag: str, body: str) -> Iterator[Speech]:
    """The words within one of the harness's elements."""
    if tag == "user_shell_command":
        yield Speech("user", between(body, "<command>", "</command>"))
        yield Speech("tool", between(body, "<result>", "</result>").partition("Output:")[2])
    elif tag == "realtime_delegation":
        yield Speech("user", _unescaped(between(body, "<input>", "</input>")), SPOKEN)
        yield Speech("tool", _unescaped(between(body, "<transcript_delta>", "</transcript_delta>")), NOTICE)
    elif tag == "send_user_message_question_reply":
        replies = decoded(body)
        yield Speech("user", answers_in(replies if isinstance(replies, list) else [replies]) or body, ANSWER)
    elif tag == "subagent_notification":
        yield Speech("tool", "\n".join(leaves(mapping(decoded(body)).get("status"))) or body, MAIL)
    elif tag == "codex_delegation":
        yield Speech("tool", _unescaped(between(body, "<input>", "</input>")) or body, MAIL)
    elif tag == "codex_internal_context" and (goal := re.match(r'User set the goal: (".*")', body)):
        yield Speech("user", string(parse(goal[1])) or "", GOAL)
    elif tag in ("goal_context", "codex_internal_context"):
        # The rest is the same exhortation at every turn.
        objective = re.search(r"(?s)<((?:untrusted_)?objective)>(.*?)</\1>", body)
        yield Speech("tool", objective[2] if objective else body, NOTICE)
    elif tag == "user_action":
        yield Speech("tool", between(body, "<results>", "</results>"), NOTICE)


def _unescaped(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
