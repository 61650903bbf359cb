"""What the index keeps about a message besides its words: its kind, its length and a few cues."""

import re

from threadkeep.formats.tools import MAIL, NOTICE, OUTPUT, runs_commands

# Kinds. A `TASK` is a sub-agent's prompt, and a `CALL` any call but a `COMMAND`.
PROMPT, TASK, REPLY, REASONING, SUMMARY, NOTE, COMMAND, CALL, RESULT = range(9)
KIND_BITS = 0b1111
SAID = frozenset((PROMPT, TASK, REPLY, SUMMARY, NOTE))  # What was written for somebody to read.
# Cues. All but the first two are English, and other languages rank without them.
ASKS, HAS_CODE, LEADS_ON, JUDGES, EXPLAINS, TELLS_OF_CHANGE, OVERTURNS = (1 << bit for bit in range(4, 11))
WORDS_SHIFT = 11
CUED_LENGTH = 2000  # A change is looked for only this far into a text.

CHANGE = (
    r"\b(?:no longer|any ?more|instead|actually,|turn(?:s|ed) out|was wrong|correction|from now on"
    r"|scratch that|(?:is|are|it|we|they|'s) now|now [a-z]+s|rolled back"
    r"|(?:mov|switch|chang|renam|replac|migrat|bump|rais|lower|remov|dropp|revert)ed)(?!\w)"
)
_CAUSES = ("because", "root cause", "caused by", "turns out", "that's why", "instead of", "rather than")
_DIAGNOSIS = r"the (?:issue|problem|bug|fix|reason|cause) (?:is|was)"
_INTENTION = (
    r"\W*(?:(?:now|ok|okay|good|great|first|next)\W+)?"
    r"(?:let me|let's|i['’](?:ll|m)|i (?:will|need to|should))"
)
_VERDICT = r"\W*(?:yes|no|you['’]re right|good (?:question|catch|point)|right|correct|agreed|that makes)\b"
_OBJECTION = (
    r"\W*(?:no(?:pe)?[,.!]|wrong\b|actually\b|correction\b|not (?:true|right|quite))"
    r"|.{0,80}\b(?:that|this|it)(?:['’]s| is| was) (?:wrong|incorrect|not (?:true|right|correct|it))\b"
)
_RETRACTION = r"\bi was (?:wrong|mistaken)|\bmy mistake|\bcorrection:"
_COUNTED_LENGTH = 600


def kind_of(role: str, label: str, is_delegated: bool) -> int:
    """A message's kind. One that `is_delegated` is a sub-agent's."""
    if role == "tool":
        if label in (OUTPUT, NOTICE, MAIL):
            return RESULT
        return COMMAND if runs_commands(label) else CALL
    if role == "assistant":
        return REASONING if label == "reasoning" else REPLY
    if role == "user":
        return TASK if is_delegated else PROMPT
    return SUMMARY if role == "summary" else NOTE


def traits_of(kind: int, searchable: str) -> int:
    """A kind, its cues and about how many words the text has, in one number."""
    is_short = len(searchable) <= _COUNTED_LENGTH
    words = searchable.count(" ") + 1 if is_short else len(searchable) // 6
    cues = _cues(kind, searchable) if kind in SAID else 0
    return words << WORDS_SHIFT | cues | kind


def _cues(kind: int, text: str) -> int:
    cues = ASKS * text.endswith("?") | HAS_CODE * ("```" in text)
    if any(cause in text for cause in _CAUSES) or re.search(_DIAGNOSIS, text):
        cues |= EXPLAINS
    if kind in (PROMPT, REPLY) and re.search(CHANGE, text[:CUED_LENGTH]):
        cues |= TELLS_OF_CHANGE
    if kind == REPLY and (text.endswith(":") or re.match(_INTENTION, text)):
        cues |= LEADS_ON
    if kind == REPLY and re.match(_VERDICT, text):
        cues |= JUDGES
    if kind == PROMPT and re.match(_OBJECTION, text):
        cues |= OVERTURNS
    if kind == REPLY and re.search(_RETRACTION, text[:_COUNTED_LENGTH]):
        cues |= OVERTURNS
    return cues
