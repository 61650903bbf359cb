"""Telling greetings, rules and routine apart by the shape of an exchange, and so in any language."""

import re
from collections.abc import Sequence

from threadkeep.continuity.handoff.outline import REPLY, Step
from threadkeep.derive.titles import subject_of

_LONGEST_GREETING = 70
_BARE_REPLY, _SHORT_REPLY = 24, 240
_LOOKED_AT = 2000
_ALIKE = 0.6
_KINDS_COMPARED = 60
_UNSPACED = "\u30a0-\u30ff\u3400-\u9fff"  # Without hiragana, which mostly spell the grammar.
# Two words at most, set off from the rest: "Good morning!", "привет,".
_INTERJECTION = r"\W*[^\s,.!、，。！]{1,12}(?: [^\s,.!]{1,12})? ?[,!、，。！]"
_CODE = r"[\d/`_=@#]|\w\.\w|[a-z][A-Z]|[A-Z]{2}"


def has_work(steps: Sequence[Step]) -> bool:
    return any(step.is_call for step in steps)


def is_greeting(prompt: str, steps: Sequence[Step], sequel: str, leads_to_work: bool) -> bool:
    """Whether an exchange only opens the talk: it is short, does nothing, and `sequel` takes none of it up.

    A task that is met with "Ok." or with a question looks the same so far, so two more signs are needed.
    """
    if len(prompt) > _LONGEST_GREETING or re.search(_CODE, prompt) or not (reply := _short_reply(steps)):
        return False
    interjection = re.match(_INTERJECTION, prompt)
    if _subjects(prompt[interjection.end() if interjection else 0 :]) & _subjects(sequel):
        return False
    greets_back = (
        bool(re.search("[!！]", reply))
        or _words(prompt)[:1] == _words(reply)[:1]
        or (_asks(prompt) and _asks(reply))
    )
    return bool(interjection) + greets_back + leads_to_work >= 2


def is_only_acknowledged(prompt: str, steps: Sequence[Step], others_led_to_work: bool) -> bool:
    """Whether the agent had nothing to do or to explain, as when it is given a rule."""
    reply = "" if _asks(prompt) else _short_reply(steps)
    return bool(reply) and (others_led_to_work or len(reply) <= _BARE_REPLY)


def later_lookalikes(prompts: Sequence[str]) -> list[int]:
    """For each prompt, how many later ones have nearly the same words."""
    kinds: dict[frozenset[str], int] = {}  # The one seen last comes last.
    counts = []
    for prompt in reversed(prompts):
        words = frozenset(_words(prompt))
        kind = next((one for one in reversed(kinds) if _are_alike(one, words)), words)
        counts.append(kinds.pop(kind, 0))
        kinds[kind] = counts[-1] + 1
        if len(kinds) > _KINDS_COMPARED:
            del kinds[next(iter(kinds))]
    return counts[::-1]


def _short_reply(steps: Sequence[Step]) -> str:
    """All that the agent said, if that is little and it made no call."""
    said = "" if has_work(steps) else " ".join(step.text for step in steps if step.kind == REPLY)
    return said if len(said) <= _SHORT_REPLY else ""


def _are_alike(one: frozenset[str], other: frozenset[str]) -> bool:
    shared = len(one & other)
    return shared >= _ALIKE * (len(one) + len(other) - shared)


def _asks(text: str) -> bool:
    return text.rstrip().endswith(("?", "？", "؟"))


def _words(text: str) -> list[str]:
    """Without numbers. In a script without spaces, each character stands for a word."""
    return re.findall(rf"[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+", text[:_LOOKED_AT].lower())


def _subjects(text: str) -> set[str]:
    """The stems of a text's longer words, and in a script without spaces, its pairs of characters."""
    text = subject_of(text[:_LOOKED_AT])
    stems = re.findall(rf"[^\W\d_\u3040-\u309f{_UNSPACED}]{{4,}}", text.lower())
    return {*(stem[:5] for stem in stems), *re.findall(rf"(?=([{_UNSPACED}]{{2}}))", text)}
