"""What the picker shows of a session: its line in the list, and its preview."""

import os

from prompt_toolkit.formatted_text import StyleAndTextTuples
from wcwidth import wrap

from threadkeep.activity.outcomes import outcome
from threadkeep.api.resuming import Resumable
from threadkeep.base.model import Message, Session, Transcript, count_text, exact_name
from threadkeep.cli.terminal import age, one_line, padded, place, width_of
from threadkeep.continuity.handoff.condensing import without_markup

_DIM = "fg:ansibrightblack"
_MARGIN = 7
_LINES_EACH = 2
_NARROW = 72

_Line = tuple[str, str, str]  # A style, the word in the margin, and the text.


def session_line(session: Session, is_chosen: bool, width: int) -> StyleAndTextTuples:
    project = os.path.basename(session.project or "")
    facts = f"  {_fitted(project, 14)} {_fitted(session.client, 12)}" * (width >= _NARROW)
    facts += f" {age(session.updated):>14} "
    title = _fitted(session.title or "(no title)", width - width_of(facts) - 2)
    style = "reverse" if is_chosen else ""
    return [
        (f"{style} bold" * is_chosen, f"{'›' if is_chosen else ' '} {title}"),
        (style or _DIM, f"{facts}\n"),
    ]


def preview_lines(
    found: Resumable, outline: Transcript | None, home: str, width: int, room: int
) -> StyleAndTextTuples:
    """Its facts, the match, its first prompt, and as much of its end as fits."""
    session = found.session
    facts = (
        place(session.cwd, home),
        count_text(session.messages, "message"),
        *(() if session.on_disk or session.machine else ("only in threadkeep",)),
        exact_name(session),
    )
    head = [(_DIM, "", " · ".join(facts))]
    if outline and outline.no_resume:
        head.append(("fg:ansiyellow", "", outline.no_resume))
    if found.hit:
        head += _wrapped("fg:ansiyellow", "match", without_markup(found.hit.snippet), width)
    said = outline.messages if outline else []
    shown = [*said[:1], *said[1:][-room:]]
    blocks = [_block(one, width) for one in shown]
    left_out = len(said) - len(shown)
    while len(blocks) > 2 and len(head) + bool(left_out) + sum(map(len, blocks)) > room:
        del blocks[1]
        left_out += 1
    if left_out:
        blocks.insert(1, [(_DIM, " ", f"… {count_text(left_out, 'more message')}")])
    return [
        piece
        for style, word, text in (*head, *(line for block in blocks for line in block))
        for piece in ((_DIM, word and word.ljust(_MARGIN)), (style, f"{one_line(text, width)}\n"))
    ]


def _block(message: Message, width: int) -> list[_Line]:
    if message.role == "user":
        return _wrapped("fg:ansicyan", "you", message.text[:2000], width)
    return _wrapped("", "agent", outcome(message.text) or message.text[:2000], width)


def _wrapped(style: str, word: str, text: str, width: int) -> list[_Line]:
    lines = wrap(one_line(text, width * _LINES_EACH), max(width - _MARGIN - 2, 10))
    if len(lines) > _LINES_EACH:
        lines[_LINES_EACH - 1 :] = [f"{lines[_LINES_EACH - 1]} …"]
    return [(style, " " if number else word, line) for number, line in enumerate(lines)]


def _fitted(text: str, width: int) -> str:
    line = one_line(text, max(width, 2))
    while width_of(line) > max(width, 2):
        line = f"{line[:-2]}…"
    return padded(line, width)
