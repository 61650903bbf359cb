"""The hint when a command fails as one did before."""

import os

from threadkeep.base.model import to_datetime
from threadkeep.hooks.hints import Asker, Hint
from threadkeep.work.excerpts import shortened
from threadkeep.work.history import END_OF_TIME, History
from threadkeep.work.precedents import best_precedent

_MOST_STEPS = 3
_ERROR_LENGTH, _STEP_LENGTH, _DIFF_LENGTH = 160, 260, 500
_SHORTEST_EXPLANATION = 50  # What is shorter only announces the step.


def failure_hint(asker: Asker, command: str, output: str, until: int = END_OF_TIME) -> Hint | None:
    """What mended this failure in another session. A replay gives `until`, to know only the past."""
    history = History(asker.db, asker.masker, asker.scope.rows(asker.db), until=until)
    if not (precedent := best_precedent(history, output, command, asker.family)):
        return None
    mending, failure, _ = precedent.example
    author, day = history.author(failure), to_datetime(failure.time).date()
    what = "rule was met" if mending.kind == "rule" else "error was mended"
    quotes = [shortened(mending.error, _ERROR_LENGTH)]
    for _, _, text, path in mending.steps[-_MOST_STEPS:]:
        quotes.append(
            f"Edited {os.path.basename(path)}:\n{shortened(text, _DIFF_LENGTH)}"
            if path
            else f"Ran: {shortened(text, _STEP_LENGTH)}"
        )
    quotes.append(precedent.evidence)
    if mending.explanation and len(said := " ".join(mending.explanation[1].split())) > _SHORTEST_EXPLANATION:
        quotes.append(f"Explained: {shortened(said, _STEP_LENGTH)}")
    heading = f"This {what} on {day} in {author.client}:{author.session} (ref {mending.ref})."
    return Hint(precedent.signature, heading, quotes)
