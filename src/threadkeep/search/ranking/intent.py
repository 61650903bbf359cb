"""What kind of answer a query asks for, as far as its wording tells."""

import re

from threadkeep.search.query import Parsed
from threadkeep.tuples import NamedTuple

_FAILURE = (
    r"error|fail|fatal|panic|exception|cannot|can't|not found|undefined|denied|exceeded|invalid|unexpected"
    r"|crash|timed? ?out|refused|\w: "
)
_OWN_WORDS = r"\bi (?:say|said|tell|told|ask|want|prefer)|\bmy (?:rule|preference)"
_SELF = r"\b(?:(?<!do )(?<!can )i|my|me)\b"
_HOW = r"\bhow (?:do|can|to)\b|\bcommand|\brun\b|\bscript"


class Intent(NamedTuple):
    asks_why: bool
    asks_how: bool
    asks_own_words: int  # 2 for "what did I say about…", and 1 if it only speaks of the asker.
    names_failure: bool


def intent_of(query: Parsed) -> Intent:
    """A pasted text asks nothing: its words are somebody's report."""
    text = query.text.lower()
    asked = "" if query.is_pasted else text
    return Intent(
        asks_why=bool(re.search(r"\bwhy\b|\bcaus|\breason|\brationale", asked)),
        asks_how=bool(re.search(_HOW, asked)),
        asks_own_words=2 if re.search(_OWN_WORDS, asked) else bool(re.search(_SELF, asked)),
        names_failure=bool(re.search(_FAILURE, text)),
    )
