"""What OpenClaw puts around a person's words, and what that says about whom the agent is talking to."""

import re
from collections.abc import Sequence

from threadkeep.base.model import Json
from threadkeep.formats.values import decoded, flatten, mapping, string, without
from threadkeep.tuples import NamedTuple

OWNER_CHANNELS = ("webchat", "cli", "tui", "internal")

# Until August 2026 a block's label said "(untrusted …)". Since then it ends with a marker.
_BLOCK = (
    r"(?m)^([^\n]{1,200}?)(?: \(untrusted[^\n]*\):| ⟦openclaw:ctx⟧)[ \t]*\n"
    r"(?:```json\n((?s:.*?))\n```|((?:[^\n]+\n?)*))\s*"
)
_CLOCK = r"(?m)^\[[A-Z][a-z]{2} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]*\] ?"
_CHANNELS = (
    "bluebubbles|discord|feishu|google chat|imessage|irc|line|matrix|mattermost|nextcloud talk|nostr|signal"
    "|slack|teams|telegram|twitch|webchat|whatsapp|zalo"
)
# The oldest wrapper: `[Telegram Ann id:42 2026-01-05 10:00 UTC] words`.
_ENVELOPE = rf"(?mi)^\[({_CHANNELS}) ([^\]\n]*\d[^\]\n]*)\] ?"
_SYSTEM_LINE = (
    r"(?m)^System(?: \(untrusted\))?: \[[^\]\n]+\] ([^\n]*(?:\nSystem(?: \(untrusted\))?: (?!\[)[^\n]*)*)\n*"
)
_INBOUND_EVENT = rf"(?i)(?:{_CHANNELS})\S* (?:DM|message) (?:from|in) "
_QUEUE_LINE = r"(?m)^(?:\[Queued messages while agent was busy\]|---\nQueued #\d+[^\n]*)\n+"
_INTERNAL = ("<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>", "<<<END_OPENCLAW_INTERNAL_CONTEXT>>>")
_BOOTSTRAP = "[Bootstrap pending]"
_METADATA_LABELS = ("Conversation info", "Sender")
_CHAT_LABELS = (
    "Chat history", "Conversation", "Current local chat", "Forwarded", "Location", "Nearby reply", "Replied",
    "Reply", "Sender", "Thread",
)  # fmt: skip
_OWNER_SENDER = r"(?:openclaw-)?(?:control-ui|tui|cli|webchat(?:-ui)?|macos|gateway-client)(?: \(.*\))?"


class Unwrapped(NamedTuple):
    """`context` has the wrappers' own words: events, and messages that are quoted.

    It `is_chat` if it came through a channel, even one that names no `peer`.
    """

    words: str
    context: Sequence[str]
    is_chat: bool = False
    channel: str | None = None
    peer: str | None = None


def unwrap(text: str) -> Unwrapped:
    text = without(text, *_INTERNAL).strip()
    parts = re.findall(_BLOCK, text) if "\n" in text else []
    blocks = [(label, mapping(decoded(body))) for label, body, _ in parts]
    events, envelope = re.findall(_SYSTEM_LINE, text), re.search(_ENVELOPE, text)
    quoted = (
        flatten(decoded(body)) or plain
        for label, body, plain in parts
        if not label.startswith(_METADATA_LABELS)
    )
    words, context = text, [*events, *quoted]
    if text.startswith(_BOOTSTRAP) and (clock := re.search(_CLOCK, text)):
        words, context = text[clock.start() :], [_BOOTSTRAP, *context]
    for wrapper in (_SYSTEM_LINE, _QUEUE_LINE, *([_BLOCK] if blocks else []), _CLOCK, _ENVELOPE):
        words = re.sub(wrapper, "", words)
    if envelope and (channel := envelope[1].lower()) not in OWNER_CHANNELS:
        named = re.search(r"\bid:(\S+)|^(\+\d+)", envelope[2])
        return Unwrapped(words, context, True, channel, (named[1] or named[2]) if named else None)
    info = next((fields for label, fields in blocks if label.startswith("Conversation info")), {})
    sender = mapping(info.get("sender")).get("id") or info.get("sender_id")
    peer = info.get("chat_id") or info.get("conversation_label")
    if not peer and any(
        _is_from_owner(fields) for label, fields in blocks if label.startswith(("Sender", "Conv"))
    ):
        return Unwrapped(words, context)
    if peer := peer or (None if info.get("is_group_chat") else sender):
        found = re.fullmatch(rf"({_CHANNELS}):(.+)", str(peer))
        return Unwrapped(words, context, True, *(found.groups() if found else (None, str(peer))))
    is_chat = any(label.startswith(_CHAT_LABELS) for label, _ in blocks)
    return Unwrapped(words, context, is_chat or any(re.match(_INBOUND_EVENT, event) for event in events))


def _is_from_owner(fields: dict[str, Json]) -> bool:
    """Whether one of OpenClaw's own front ends sent it. A display name could be anyone's choice."""
    sender = fields.get("sender")
    name = (
        fields.get("id")
        or fields.get("sender_id")
        or mapping(sender).get("id")
        or fields.get("label")
        or sender
    )
    return bool(re.fullmatch(_OWNER_SENDER, string(name) or ""))
