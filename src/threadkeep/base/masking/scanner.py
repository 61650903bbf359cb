"""Running the built-in rules: one pass for all their triggers, then only the rules that were triggered."""

from functools import cache
from typing import Any

import re2

from threadkeep.base.masking import assignments, commands, private_keys, protocols, tokens
from threadkeep.base.masking.rule import Found, options

# The most specific first, since that one names the kind.
_RULES = (*private_keys.RULES, *tokens.RULES, *protocols.RULES, *commands.RULES, *assignments.RULES)


def scan(data: bytes) -> list[Found]:
    """What each rule finds, in the order of the rules. Findings may overlap."""
    triggered = _triggers().Match(data)
    return [found for number in sorted(triggered) for found in _RULES[number].find(data)] if triggered else []


@cache
def _triggers() -> Any:
    triggers = re2.Set.SearchSet(options())
    for rule in _RULES:
        triggers.Add(rule.trigger.encode())
    triggers.Compile()
    return triggers
