"""Who spoke, in all that Kimi Code files under the user's name. A message's `origin` says."""

import re
from collections.abc import Iterator

from threadkeep.base.model import Json, Role
from threadkeep.formats.items import Turn, UnknownRecord
from threadkeep.formats.speech import Speech
from threadkeep.formats.tools import NOTICE
from threadkeep.formats.values import between, blocks, mapping, string, text_of, without

_CONTEXT_TAGS = ("system-reminder", "system", "git-context")
_SILENT = ("injection", "hook_result", "compaction_summary", "retry")
_OLD_SUMMARY = "<system>Previous context has been compacted."
_WORDLESS_PARTS = ("image_url", "audio_url", "video_url")


def speeches_in(message: Json) -> list[Speech]:
    origin, content = mapping(message.get("origin")), blocks(message.get("content"))
    kind = origin.get("kind", "user")
    if kind in _SILENT:
        return []
    if kind == "skill_activation":
        typed = f"/{origin.get('skillName')} {string(origin.get('skillArgs')) or ''}"
        return [Speech("user", typed)] if origin.get("trigger") == "user-slash" else []
    if kind == "plugin_command":
        name = f"{origin.get('pluginId')}:{origin.get('commandName')}"
        return [Speech("user", f"/{name} {string(origin.get('commandArgs')) or ''}")]
    if kind == "shell_command":
        return [_own_command(text_of(content))]
    if kind == "user" or (kind, origin.get("name")) == ("system_trigger", "subagent"):
        role: Role = "summary" if text_of(content[:1]).startswith(_OLD_SUMMARY) else "user"
        # The text of each skill that a prompt names comes first.
        return [Speech(role, words_of(content[len(origin.get("skillActivations") or ()) :]))]
    text = re.sub(r"</?(?:notification|output-file|system-reminder)\b[^>]*>", "", text_of(content))
    return [Speech("tool", text, NOTICE)]


def words_of(content: Json) -> str:
    """A prompt's text, less what the harness attached."""
    parts = [text_of(part).strip("\n") for part in blocks(content)]
    return "\n".join(filter(None, map(_without_context, parts))).strip()


def read_parts(parts: list[Json], time: int | None, anchor: str | None) -> Iterator[Turn]:
    """Those of a reply."""
    for number, part in enumerate(parts):
        if part["type"] == "think":
            yield Turn(number, "assistant", text_of(part.get("think")), time, anchor, "reasoning")
        elif part["type"] == "text":
            yield Turn(number, "assistant", part["text"], time, anchor)
        elif part["type"] not in _WORDLESS_PARTS:
            raise UnknownRecord(f"{part['type']} part")


def _without_context(text: str) -> str:
    """The harness's tags open a part. Further in, they are something that the person quotes."""
    text = re.sub(r"^<git-context [^>]*/>", "", text)
    for tag in _CONTEXT_TAGS:
        if text.startswith(f"<{tag}>"):
            return without(text, f"<{tag}>", f"</{tag}>")
    return text


def _own_command(text: str) -> Speech:
    from html import unescape

    if text.startswith("<bash-input>"):
        return Speech("user", unescape(between(text, "<bash-input>", "</bash-input>")))
    return Speech("tool", unescape(re.sub(r"</?bash-std(?:out|err)>", "\n", text)))
