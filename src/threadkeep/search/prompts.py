"""Giving each hit the prompt that led to it."""

from collections.abc import Callable, Collection, Mapping

from threadkeep.base.model import Hit, Message, Quote, Role
from threadkeep.search.hits import NOTE
from threadkeep.search.query import Term
from threadkeep.search.snippets import closing_question, snippet

PROMPT_LENGTH = 160
_FEWEST_WORDS = 4

# For each of some messages, the last with a role that its session has before it, and that one's id.
Before = Callable[[Collection[int], Role], Mapping[int, tuple[int, Message]]]


def has_prompt(hit: Hit) -> bool:
    return hit.kind != NOTE and hit.role != "user"


def prompts_of(messages: Collection[int], terms: list[Term], before: Before) -> dict[int, Quote]:
    """The prompt of each message that has one. A bare "yes" or "2" comes with its question."""
    prompts = before(messages, "user") if messages else {}
    bare = {
        id for id, prompt in prompts.values() if len(prompt.text.split(None, _FEWEST_WORDS)) < _FEWEST_WORDS
    }
    replies = before(bare, "assistant") if bare else {}
    quotes = {}
    for id, prompt in dict(prompts.values()).items():
        line = snippet(prompt.text, terms, PROMPT_LENGTH)
        if id in replies and (question := closing_question(replies[id][1].text, PROMPT_LENGTH)):
            line = f"{line} (to: {question})"
        quotes[id] = Quote(prompt.ref, prompt.role, prompt.time, line)
    return {message: quotes[id] for message, (id, _) in prompts.items()}
