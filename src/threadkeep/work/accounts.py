"""Putting into words what was done about an error. Every text is masked."""

from threadkeep.archive import messages
from threadkeep.archive.messages import Row, ref_text
from threadkeep.base.model import Message, count_text
from threadkeep.derive.errors import ErrorLine
from threadkeep.formats.work import Edit
from threadkeep.work import excerpts
from threadkeep.work.history import History, RecordedCall
from threadkeep.work.recoveries import Recovery, Remedy
from threadkeep.work.results import FixStep

_MOST_SAID = 40
_MOST_STEPS = 6
_DIFF_LINES = 8
_LENGTH = 400


def steps(history: History, recovery: Recovery) -> list[FixStep]:
    return [_step(history, remedy) for remedy in recovery.remedies[-_MOST_STEPS:]]


def outcome(history: History, recovery: Recovery) -> str:
    """How the next run went, and how much else was changed."""
    rerun = f"The command, {_change(history, recovery)}," if recovery.variant else "The same command"
    said = f"{rerun} then " + ("passed." if recovery.has_passed else "got past this error, to another.")
    others = recovery.left_out + max(len(recovery.remedies) - _MOST_STEPS, 0)
    return f"{said} Not shown: {count_text(others, 'other change')} in between." if others else said


def _change(history: History, recovery: Recovery) -> str:
    """How a command was varied, such as "with `python3` for `python`"."""
    assert recovery.variant is not None
    # A word that masking would touch is left out: alone, it may not look like a secret.
    shown = "\n".join(
        history.masked(history.command(call), call.row) for call in (recovery.failure, recovery.rerun)
    )
    dropped, gained = (
        excerpts.shortened(" ".join(word for word in words if word in shown and "\n" not in word), 80)
        for words in (recovery.variant.dropped, recovery.variant.gained)
    )
    if gained:
        return f"with `{gained}`" + (f" for `{dropped}`" if dropped else "")
    return f"without `{dropped}`" if dropped else "in this form"


def _step(history: History, remedy: Remedy) -> FixStep:
    call, ref = remedy.call, ref_text(remedy.call.row.ref)
    if not remedy.path:
        return FixStep("command", ref, command(history, call))
    query = "SELECT number FROM call_files WHERE session = ? AND message = ? AND path = ?"
    numbers = {
        number for (number,) in history.db.execute(query, (call.row.session, call.row.id, remedy.path))
    }
    edits = [
        work for number, work in enumerate(history.work(call)) if number in numbers and isinstance(work, Edit)
    ]
    lines = [line for edit in edits for line in _diff(history, call, edit)]
    more = [f"… and {count_text(len(lines) - _DIFF_LINES, 'more line')}"] if len(lines) > _DIFF_LINES else []
    text = "\n".join([*lines[:_DIFF_LINES], *more]) or (command(history, call) if call.kind != "edit" else "")
    return FixStep("edit", ref, text, history.masked(remedy.path))


def _diff(history: History, call: RecordedCall, edit: Edit) -> list[str]:
    """The lines that an edit removed and added. If there are many, a few of each come first."""
    old, new = (history.masked(text or "", call.row).splitlines() for text in (edit.before, edit.after))
    removed, added = (
        [
            f"{sign} {excerpts.shortened(line.strip(), 160)}"
            for line in ours
            if line.strip() and line not in theirs
        ]
        for sign, ours, theirs in (("-", old, set(new)), ("+", new, set(old)))
    )
    room = max(_DIFF_LINES - len(added), _DIFF_LINES // 2)
    return [*removed[:room], *added, *removed[room:]]


def command(history: History, call: RecordedCall) -> str:
    return excerpts.shortened(history.masked(history.command(call), call.row).strip(), _LENGTH)


def explanation(
    history: History, recovery: Recovery, error: ErrorLine, taken: list[FixStep]
) -> tuple[Row, Message] | None:
    """What the agent said of the cause, from the failure until just after the error went away."""
    texts = [error.text, *(recovery.variant.words if recovery.variant else (step.text for step in taken))]
    failure, rerun = recovery.failure.row, recovery.rerun.row
    later = messages.said_after(history.db, failure, "assistant", history.until, _MOST_SAID)
    said = [row for row in later if (row.time, row.id) < (rerun.time, rerun.id)]
    names, best, best_score = excerpts.names_in(texts), None, 0.5
    for row in [*said[-_MOST_STEPS:], *later[len(said) :][:1]]:
        if message := history.message(row):
            excerpt = excerpts.about(message, names, _LENGTH)
            overlap, is_after = min(excerpts.overlap(excerpt.text, names), 2), row not in said
            if (
                is_after
                and overlap < 0.5
                and not (excerpts.gives_reason(excerpt.text) and not said and not recovery.variant)
            ):
                continue
            score = (
                overlap
                + excerpts.gives_reason(excerpt.text)
                + (-0.25 if is_after else 0.5)
                - row.is_reasoning / 4
            )
            if score > best_score:
                best, best_score = (row, excerpt), score
    return best
