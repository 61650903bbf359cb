"""Who spoke, in the text of one of Antigravity's steps."""

import re

from threadkeep.formats.values import without

_OPENING, _CLOSING = "<USER_REQUEST>", "</USER_REQUEST>"
_COMMENT = r'(?ms)^Comment: "(.*?)"\s*(?=^Selection:|^Comment|^The user has |\Z)'
_MESSAGE = r"(?s)\[Message\] timestamp=\S+ sender=(\S+)(?: priority=\S+)? content=(.*)"


def prompt_in(content: str) -> tuple[str, list[str]]:
    """The user's words, and the harness's account of their review of a plan. Metadata follows both."""
    review, opening, rest = content.partition(_OPENING)
    if not opening:
        review, rest = "", content
        for tag in ("ADDITIONAL_METADATA", "USER_SETTINGS_CHANGE"):
            rest = without(rest, f"<{tag}>", f"</{tag}>")
    request = rest.rpartition(_CLOSING)[0] if _CLOSING in rest else rest
    words = "\n".join(filter(None, (*re.findall(_COMMENT, review), request.strip())))
    return words, [re.sub(_COMMENT, "", review)]


def message_in(content: str) -> tuple[str, str]:
    """The sender and the text of a `SYSTEM_MESSAGE`."""
    text = content.split("<SYSTEM_MESSAGE>\n", 1)[-1].rstrip().removesuffix("</SYSTEM_MESSAGE>")
    found = re.match(_MESSAGE, text)
    return (found[1], found[2]) if found else ("system", text)
