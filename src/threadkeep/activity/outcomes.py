"""The sentence or two of an agent's last reply that say what it did."""

import re

from threadkeep.continuity.handoff.condensing import (
    Sentence,
    clipped,
    sentences,
    tells_finding,
    without_markup,
)

_BYTES = 220
_SHORT = 70
_LOOKED_AT = 12
_FEWEST_WORDS = 3
# What any report of success has, whatever was done.
_ROUTINE = (
    r"(?i)\b(?:all|done|everything|tests?|pass\w*|lint\w*|checks?|green|clean\w*|complete\w*|successful\w*|fmt"
    r"|includ\w+|integration|unit|ci|suites?|issues|packages|format\w*|builds?|perfect|great|excellent|good|looks?"
    r"|summary|here|what|was|were|the|and|are|is|now|with|of|been|ha(?:s|ve)|implement\w+|changes?|made|both|full"
    r"|fix|work|point|question|right|you|re)\b"
)
_MARKER = r"^(?:[-*•]|\d+[.)]) +"
_FOLDERS = r"(?<=^`)(?:[\w.@~-]*/)+(?=[\w.-]+\.\w+[`:])"


def outcome(reply: str) -> str | None:
    found = [one for one in sentences(without_markup(reply)) if not one.is_code]
    telling = [one for one in found if _is_telling(one)][:_LOOKED_AT]
    if not telling:
        return clipped(_plain(found[0]), _BYTES) if found else None
    first = next((one for one in telling[:3] if tells_finding(f"{one.heading} {one.text}")), telling[0])
    text = _plain(first)
    if len(text) < _SHORT and (
        second := next((one for one in telling if one.position > first.position), None)
    ):
        text = f"{text}{';' * text[-1].isalnum()} {_plain(second)}"
    return clipped(text, _BYTES)


def _is_telling(sentence: Sentence) -> bool:
    """Whether it stands by itself, and says more than that all went well."""
    if sentence.is_heading or sentence.text.startswith("|") or sentence.text.endswith((":", "?")):
        return False
    if re.match(r"[a-z]+ ", sentence.text):  # The end of a sentence that a block of code has cut.
        return False
    rest = re.sub(_ROUTINE, "", sentence.text)
    return len(re.findall(r"[^\W\d_]{2,}|[^\x00-\u2fff]", rest)) >= _FEWEST_WORDS


def _plain(sentence: Sentence) -> str:
    return re.sub(_FOLDERS, "", re.sub(_MARKER, "", sentence.text))
