"""A message's content as the blocks of Anthropic's API: text, thinking, tool calls and their results."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from threadkeep.base.model import Json
from threadkeep.formats.items import Item, Turn, UnknownRecord
from threadkeep.formats.speech import Speech
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import tool_call, tool_result
from threadkeep.formats.values import blocks, string, text_of
from threadkeep.tuples import NamedTuple

if TYPE_CHECKING:
    from threadkeep.formats.work import Work

_WORDLESS = ("image", "document", "redacted_thinking")
# A block may hold several turns, whose parts are this far apart.
_NEXT_TURN = 1000


class Outcome(NamedTuple):
    """A tool's result. `replies` are what a person said within it, such as an answer or a refusal."""

    text: str
    failed: bool = False
    exit_code: int | None = None
    replies: Iterable[Speech] = ()


def plain_outcome(result: Json) -> Outcome:
    return Outcome(text_of(result.get("content")), bool(result.get("is_error")))


class Dialect(NamedTuple):
    """What one agent's blocks mean. Each function sees only its block, so showing one gives the same text."""

    # Whose words a text block of a user message holds, in order. None, for injected context.
    prompt: Callable[[str], Iterable[Speech]] = lambda text: [Speech("user", text)]
    # The assistant's text, less any noise.
    answer: Callable[[str], str] = lambda text: text
    # A tool's name and arguments, as `formats.calls` knows them.
    call: Callable[[str, Json], tuple[str, Json]] = lambda name, arguments: (name, arguments)
    # What a `tool_result` block says.
    outcome: Callable[[Json], Outcome] = plain_outcome
    # The agent's own types of block that have no words.
    wordless: tuple[str, ...] = ()
    # What a call does, given what `call` made of it. None leaves that to `formats.calls`.
    work: "Callable[[str, Json], Sequence[Work] | None]" = lambda name, arguments: None


def read_blocks(
    dialect: Dialect, session: Summary, message: Json, time: int | None, anchor: str | None
) -> Iterator[Item]:
    """The turns of a `{role, content}` message. After the rest, raises `UnknownRecord` for an odd block."""
    unknown = None
    for part, block in enumerate(blocks(message["content"])):
        kind = block["type"]
        if kind == "text" and message["role"] == "user":
            yield from spoken(dialect.prompt(text_of(block)), part, time, anchor)
        elif kind == "text":
            yield Turn(part, "assistant", dialect.answer(text_of(block)), time, anchor)
        elif kind == "thinking":
            yield Turn(part, "assistant", block.get("thinking") or "", time, anchor, "reasoning")
        elif kind == "tool_use":
            call = string(block.get("id")) or (anchor and f"{anchor}/{part}")
            name, arguments = dialect.call(block["name"], block.get("input"))
            work = dialect.work(name, arguments)
            for item in tool_call(session, part, time, call, name, arguments):
                yield item._replace(work=work) if work is not None and isinstance(item, Turn) else item
        elif kind == "tool_result":
            call, outcome = string(block.get("tool_use_id")), dialect.outcome(block)
            yield from tool_result(session, part, time, call, outcome.text, outcome.failed, outcome.exit_code)
            yield from spoken(outcome.replies, part + _NEXT_TURN, time, call)
        elif kind not in _WORDLESS and kind not in dialect.wordless:
            unknown = kind
    if unknown:
        raise UnknownRecord(f"{unknown} block")


def spoken(speeches: Iterable[Speech], part: int, time: int | None, anchor: str | None) -> Iterator[Turn]:
    """The turns for what one block says, the first of which has the block's own `part`."""
    for position, (role, text, label) in enumerate(speeches):
        yield Turn(part + position * _NEXT_TURN, role, text, time, anchor, label)
