"""The request that a call was made for."""

import re
from itertools import islice

from threadkeep.archive.messages import Row
from threadkeep.base.model import Message
from threadkeep.formats.tools import OUTPUT
from threadkeep.tuples import NamedTuple
from threadkeep.work import excerpts
from threadkeep.work.history import History

_LENGTH = 700
_LOOKED_BACK = 12  # Prompts.
_FEWEST_WORDS = 3
_LONGEST_BARE = 120
_LONGEST_ANSWER = 6  # Words.
_ASKS = r"[?？؟](?:\s|\W*$)|？|(?:ます|です|しょう)か。?\s*$"
_ENDING = 400
_OPENS_AS_REPLY = (
    r"(?i)(?:y(?:es|eah|ep|up)|no|sure|agreed)\b|.{0,30}?(?:\b(?:option|do|fix|address|with) |#)\d\b"
)
# Words that agree, choose, or point at what was just said.
_BARE = frozenset(
    """a about add address agree agreed ahead all also and apply approve approved are b both but c can carry
    change changes continue cool could d do done fine first fix for go good great idea implement in is issue
    issues it just keep last let lets like lgtm looks make me n need next no nope now of ok okay on one ones
    option perfect plan please pls proceed re rest right s second should so sounds start suggested sure take
    thank thanks that the them then these they third this those to too try up update us use way we what with
    would y yeah yep yes you yup""".split()  # noqa: SIM905
)


class Asked(NamedTuple):
    """These are as in `Attribution`."""

    request: Message | None = None
    question: Message | None = None
    earlier_request: Message | None = None
    task: Message | None = None


def asked_for(history: History, row: Row) -> Asked:
    """What was asked before a message. For a sub-agent's, the person's request is in the session above."""
    chain = history.ancestry(row.session)
    task = prompts_before(history, row)[:1] if len(chain) > 1 else []
    prompts = prompts_before(history, _in_top_session(history, row))
    if not (prompts and (request := history.message(prompts[0]))):
        return Asked(task=_excerpt(history, task))
    asked = Asked(excerpts.opening(request, _LENGTH), task=_excerpt(history, task))
    is_reply = _is_answer(history, prompts[0]) or bool(re.match(_OPENS_AS_REPLY, request.text))
    if not (is_reply or _came_mid_turn(history, prompts[0])):
        return asked
    earlier = (
        row for row in prompts[1:_LOOKED_BACK] if history.message(row) and not _is_answer(history, row)
    )
    return asked._replace(
        question=_question(history, prompts[0]) if is_reply else None,
        earlier_request=_excerpt(history, list(islice(earlier, 1))),
    )


def request_of(history: History, row: Row) -> int:
    """A number that is the same for all the calls that were made for one request."""
    top = _in_top_session(history, row)
    prompts = prompts_before(history, top)
    return prompts[0].id if prompts else -top.session


def prompts_before(history: History, row: Row) -> list[Row]:
    """The prompts of a message's session that came before it, the latest first."""
    rows = reversed(history.rows(row.session))
    return [one for one in rows if one.role == "user" and (one.time, one.id) < (row.time, row.id)]


def _in_top_session(history: History, row: Row) -> Row:
    """The message, or for a sub-agent's, the last in the person's session before it was given its task."""
    for above in history.ancestry(row.session)[1:]:
        # The person may have gone on to other things while a sub-agent worked.
        tasked = next(iter(prompts_before(history, row)), row).time
        if not (earlier := [one for one in history.rows(above.row) if one.time <= tasked]):
            break
        row = earlier[-1]._replace(time=tasked + 1)
    return row


def _is_answer(history: History, row: Row) -> bool:
    """Whether a prompt is bare, or in any language, is a few words that follow a question."""
    if not (prompt := history.message(row)):
        return False
    if _is_bare(prompt):
        return True
    text = prompt.text.strip()
    # In the scripts that need no spaces, a word takes a few characters.
    words = len(text.split()) + len(re.findall("[\u0e00-\u0e7f\u3040-\u9fff]", text)) // 3
    if words > _LONGEST_ANSWER or text.startswith("/") or text.endswith(("?", "？")):
        return False
    question = _question(history, row)
    return bool(question and re.search(_ASKS, question.text[-_ENDING:]))


def _is_bare(prompt: Message) -> bool:
    """Whether a prompt means something only with what came before it."""
    if prompt.label in ("answer", "refusal"):
        return True
    if len(prompt.text) > _LONGEST_BARE or prompt.text.startswith("/"):
        return False
    words = [word for word in re.findall(r"[^\W\d]+", prompt.text.lower()) if word not in _BARE]
    # Some scripts need no spaces.
    return sum(max(len(word) // 3, 1) if not word.isascii() else 1 for word in words) < _FEWEST_WORDS


def _came_mid_turn(history: History, prompt: Row) -> bool:
    """Whether the agent was still at work on an earlier request, to which this one may only add."""
    rows = history.rows(prompt.session)
    position = rows.index(prompt)
    last = rows[position - 1] if position else None
    is_result = last and last.role == "tool" and (said := history.message(last)) and said.label == OUTPUT
    return bool(is_result) or bool(last and last.role == "user")


def _question(history: History, prompt: Row) -> Message | None:
    """What the agent said last before a prompt, or the call that asked for it."""
    rows = history.rows(prompt.session)
    for row in reversed(rows[: rows.index(prompt)]):
        if row.role == "user":
            return None
        is_its_call = row.role == "tool" and row.anchor == prompt.anchor
        is_reply = row.role == "assistant" and not row.is_reasoning
        if (is_its_call or is_reply) and (said := history.message(row)) and said.label != OUTPUT:
            return excerpts.opening(said, _LENGTH) if is_its_call else excerpts.ending(said, _LENGTH)
    return None


def _excerpt(history: History, rows: list[Row]) -> Message | None:
    """The opening of the first."""
    message = history.message(rows[0]) if rows else None
    return message and excerpts.opening(message, _LENGTH)
