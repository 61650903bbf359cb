"""Describing a call that was found: whose it is, what it was made for, and what the agent said of it."""

import os
from collections.abc import Iterator, Sequence

from threadkeep.archive.messages import Row, ref_text
from threadkeep.base.model import Message, to_datetime
from threadkeep.derive.work import conclusion
from threadkeep.tuples import NamedTuple
from threadkeep.work import excerpts
from threadkeep.work.history import History, RecordedCall
from threadkeep.work.requests import asked_for
from threadkeep.work.results import Attribution

_LENGTH = 500
_LOOKED_BACK = 8  # Messages of the agent.
_MOST_LINES = 60
_NAMES_IT = 1.0  # The overlap from which a passage is about an edit, wherever it stands.


class Finding(NamedTuple):
    """A call that wrote some of what was asked about. `lines` are those, with their secrets."""

    call: RecordedCall
    evidence: str
    paths: Sequence[str]
    lines: Sequence[str]
    commit: str | None = None
    context: Sequence[str] = ()  # Other lines of the same edit, which help to tell what speaks of it.
    is_inferred: bool = False


def attribute(history: History, finding: Finding) -> Attribution:
    row = finding.call.row
    if told := history.shared.attribution(row):
        return told._replace(
            evidence=history.masked(finding.evidence),
            paths=[history.masked(path) for path in finding.paths],
            lines=len(finding.lines),
            commit=finding.commit,
            **history.author(row)._asdict(),
        )
    names = {name: worth / 2 for name, worth in excerpts.names_in(finding.context[:_MOST_LINES]).items()}
    names |= excerpts.names_in(finding.lines[:_MOST_LINES])
    for path in finding.paths:
        names |= dict.fromkeys(excerpts.names_in([os.path.basename(path).partition(".")[0]]), 0.7)
    before, after = _exchange_around(history, row)
    return Attribution(
        ref=ref_text(row.ref),
        time=to_datetime(row.time),
        evidence=history.masked(finding.evidence),
        is_inferred=finding.is_inferred,
        paths=[history.masked(path) for path in finding.paths],
        lines=len(finding.lines),
        commit=finding.commit,
        explanation=None if finding.is_inferred else _explanation(history, before, names, finding.paths),
        conclusion=_conclusion(history, after, names),
        **history.author(row)._asdict(),
        **asked_for(history, row)._asdict(),
    )


def _exchange_around(history: History, row: Row) -> tuple[list[Row], list[Row]]:
    """The messages from the prompt to a call, and those from there to the next prompt."""
    rows = history.rows(row.session)
    position = next((index for index, one in enumerate(rows) if one.id == row.id), 0)
    prompts = [index for index, one in enumerate(rows) if one.role == "user"]
    start = max((index for index in prompts if index < position), default=-1)
    end = min((index for index in prompts if index > position), default=len(rows))
    return rows[start + 1 : position], rows[position + 1 : end]


def _explanation(
    history: History, before: list[Row], names: dict[str, float], paths: Sequence[str]
) -> Message | None:
    """What the agent said just before an edit, unless something earlier says more about it."""
    best, best_score = None, 0.0
    for distance, (row, is_adjacent) in enumerate(_said(history, before, paths)):
        if distance == _LOOKED_BACK:
            break
        if message := history.message(row):
            excerpt = excerpts.about(message, names, _LENGTH)
            overlap = excerpts.overlap(excerpt.text, names)
            if is_adjacent or overlap >= _NAMES_IT:
                reason = excerpts.gives_reason(excerpt.text)
                score = 1 + min(overlap, 2) / 2 + is_adjacent + reason - distance / 4 - row.is_reasoning / 4
                if score > best_score:
                    best, best_score = excerpt, score
    return best


def _said(history: History, before: list[Row], paths: Sequence[str]) -> Iterator[tuple[Row, bool]]:
    """The agent's messages, the latest first, each with whether it led straight to the edit."""
    if not before:
        return
    query = "SELECT message, path FROM call_files WHERE session = ? AND is_edit"
    edited = dict(history.db.execute(query, (before[0].session,)))
    is_adjacent, has_spoken = True, False
    for row in reversed(before):
        if row.role == "assistant":
            has_spoken = True
            yield row, is_adjacent
        elif (row.id in edited and (has_spoken or edited[row.id] not in paths)) or (
            has_spoken and row.role == "tool"
        ):
            is_adjacent = False


def _conclusion(history: History, after: list[Row], names: dict[str, float]) -> Message | None:
    """The part of an exchange's last reply that speaks of an edit."""
    last = conclusion(after)
    # One that a call follows was interrupted, and sums nothing up.
    is_closing = last and not history.calls(
        "calls.session = ? AND id > ? AND time <= ?", last.session, last.id, after[-1].time
    )
    if not (last and is_closing and (message := history.message(last))):
        return None
    excerpt = excerpts.about(message, names, _LENGTH)
    is_next = len(after) <= 2
    return excerpt if is_next or excerpts.overlap(excerpt.text, names) >= _NAMES_IT * 0.6 else None
