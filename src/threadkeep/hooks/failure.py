"""The hint when a command fails as one did before."""

import os

from threadkeep.base.model import to_datetime
from threadkeep.hooks.hints import Asker, Hint
from threadkeep.hooks.hub import asks_hub
from threadkeep.work.excerpts import shortened
from threadkeep.work.history import END_OF_TIME, History
from threadkeep.work.mendings import PastMending
from threadkeep.work.precedents import best_precedent, signatures_in
from threadkeep.work.results import Mending

_MOST_STEPS = 3
_ERROR_LENGTH, _STEP_LENGTH, _DIFF_LENGTH = 160, 260, 360
_SHORTEST_EXPLANATION = 50  # What is shorter only announces the step.


def failure_hint(asker: Asker, command: str, output: str, until: int = END_OF_TIME) -> Hint | None:
    """What mended this failure in another session. A replay gives `until`, to know only the past."""
    history = History(asker.db, asker.masker, asker.scope.rows(asker.db), until=until)
    precedent = best_precedent(history, output, command, asker.family)
    if not precedent and asks_hub(asker.scope) and signatures_in(output):
        from threadkeep.remote.hub.hints import shared_fixes

        if shared := shared_fixes(asker.scope, asker.family, output):
            history.shared = shared
            precedent = best_precedent(history, output, command, asker.family)
    if not precedent:
        return None
    mending = precedent.example.mending
    quotes = [shortened(mending.error, _ERROR_LENGTH), *_steps(mending), precedent.evidence]
    if mending.explanation and len(said := " ".join(mending.explanation[1].split())) > _SHORTEST_EXPLANATION:
        quotes.append(f"Explained: {shortened(said, _STEP_LENGTH)}")
    if other := precedent.alternative:
        quotes += [f"The code was changed instead {_source(history, other)}.", *_steps(other.mending)]
    what = "rule was met" if mending.kind == "rule" else "error was mended"
    return Hint(precedent.signature, f"This {what} {_source(history, precedent.example)}.", quotes)


def _source(history: History, past: PastMending) -> str:
    author, day = history.author(past.failure), to_datetime(past.failure.time).date()
    name = f"@{author.author}/" * bool(author.author) + f"{author.client}:{author.session}"
    return f"on {day} in {name} (ref {past.mending.ref})"


def _steps(mending: Mending) -> list[str]:
    return [
        f"Edited {os.path.basename(path)}:\n{shortened(text, _DIFF_LENGTH)}"
        if path
        else f"Ran: {shortened(text, _STEP_LENGTH)}"
        for _, _, text, path in mending.steps[-_MOST_STEPS:]
    ]
