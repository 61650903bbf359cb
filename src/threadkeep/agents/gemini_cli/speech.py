"""Who spoke, in the text of one of Gemini CLI's messages."""

import re

from threadkeep.base.model import Json
from threadkeep.formats.speech import Speech
from threadkeep.formats.tools import NOTICE
from threadkeep.formats.values import blocks, text_of, without

SNAPSHOT = "<state_snapshot>"

_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"
_FILE_EXPANSION = "--- Content from referenced files ---"
_NOTICES = (
    r"System: (?:Please continue\.$|Potential loop detected\.)|\[System: You previously "
    r"|Here is (?:a summary of changes in )?the user's editor context(?: as a JSON object|, in JSON format)\."
    r"|This is the Gemini CLI\. We are setting up|User has manually exited Plan Mode\. Switching"
    r"|You have [\w ]+\. You have one final chance to complete the task|Background execution update:\n<"
    r"|### \[System Note: |\[The previous response was interrupted before it completed\.\]$"
    r"|Binary content received\. Proceeding with analysis\.$"
)
_NUDGE = r"\s+\[System: You previously [^\]]*\]$"
_STEERING = r"(?s)User (?:steering update|hints):\n<user_input>\s*(\S.*?)\s*</user_input>"
_OWN_COMMAND = (
    r"(?s)I ran the following shell command:\n```sh\n(\S.*?)\n```\n\n"
    r"This produced the following result:\n```\n(.*)```$"
)


def speeches_in(message: Json, is_prompt: bool) -> list[Speech]:
    """`is_prompt` is a guess for a patch, so it decides only the role, and never the text."""
    sent, shown = words_of(blocks(message.get("content"))), words_of(blocks(message.get("displayContent")))
    text = shown if message.get("displayContent") else sent
    if not text or (text == _ACKNOWLEDGEMENT and message.get("type") != "user"):
        return []
    # When the harness prompts again, it shows the person's last prompt once more.
    if re.match(_NOTICES, sent) or (sent == "Please continue." and text != sent):
        return [Speech("tool", sent, NOTICE)]
    if text.startswith(SNAPSHOT):
        return [Speech("summary", re.sub(r"</?[a-z_]+>", "\n", text))]
    if message.get("type") != "gemini":
        if steering := re.match(_STEERING, sent):
            return [Speech("user", steering[1])]
        if command := re.match(_OWN_COMMAND, text):
            return [Speech("user", command[1]), Speech("tool", command[2])]
    return [Speech("user" if is_prompt else "assistant", text)]


def words_of(content: list[Json]) -> str:
    """A message's text, less its reasoning and what the harness attached."""
    text = text_of([part for part in content if not part.get("thought")]).partition(_FILE_EXPANSION)[0]
    for tag in ("session_context", "hook_context"):
        text = without(text, f"<{tag}>", f"</{tag}>")
    return re.sub(_NUDGE, "", text.strip()) if "[System: " in text else text.strip()
