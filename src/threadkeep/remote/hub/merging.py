"""One answer from this machine's and the hub's. What both have appears once, as this machine has it."""

from collections.abc import Callable

from threadkeep.base.model import Hit, Results, Session
from threadkeep.search.engine import GUESSES
from threadkeep.search.query import Term
from threadkeep.search.snippets import matches

SAMPLE = 5  # The best hits of each side, by which their scores are made comparable.


def merged_hits(
    ours: Results[Hit],
    theirs: Results[Hit],
    terms: list[Term],
    is_ours: Callable[[Hit], bool],
    by_words: bool,
) -> Results[Hit]:
    """Both sides' hits in one order. Unless we rank `by_words` as the hub does, the two best are equal."""
    new = [hit for hit in theirs if not is_ours(hit)]
    our_guess, their_guess = (not GUESSES.isdisjoint(side.warnings) for side in (ours, theirs))
    warnings = list(dict.fromkeys([*ours.warnings, *theirs.warnings]))
    if ours and new and our_guess != their_guess:
        return Results(new if our_guess else ours, [text for text in warnings if text not in GUESSES])
    if not new:
        return Results(ours, [text for text in warnings if our_guess or text not in GUESSES])
    factor = 1.0
    if ours and by_words:
        factor = _share(theirs, terms) / _share(ours, terms)
    elif ours and theirs[0].score > 0:
        factor = ours[0].score / theirs[0].score
    scaled = (hit._replace(score=round(hit.score * factor, 4)) for hit in new)
    return Results(sorted([*ours, *scaled], key=lambda hit: -hit.score), warnings)


def _share(hits: list[Hit], terms: list[Term]) -> float:
    """The weight of the terms that a side knows. One that knows few overrates its hits by this much."""
    found = {match.term for hit in hits[:SAMPLE] for match in matches(hit.snippet, terms)}
    return max(sum(term.weight for term in terms if term in found and not term.is_pasted), 0.5)


def merged_sessions(ours: Results[Session], theirs: Results[Session], user: str) -> Results[Session]:
    """A session of ours may have gone on elsewhere. A teammate's may merely have the same id."""
    here, others = {(session.client, session.id): session for session in ours}, []
    for session in theirs:
        known = here.get(key := (session.client, session.id))
        if not known or (session.author != user and session.started != known.started):
            others.append(session)
        elif session.updated > known.updated:
            here[key] = known._replace(updated=session.updated, messages=session.messages)
    latest_first = sorted([*here.values(), *others], key=lambda session: session.updated, reverse=True)
    return Results(latest_first, [*ours.warnings, *theirs.warnings])
