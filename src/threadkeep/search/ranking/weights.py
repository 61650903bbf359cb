"""The weight of each signal. benchmarks/ranking.py fits them, and docs/ranking.md says on what."""

from threadkeep.search.query import Parsed
from threadkeep.search.ranking.signals import Signals

QUESTION = Signals(
    words=1.1,
    coverage=2.2,
    neighbours=1.7,
    thread=1.2,
    answer=3.4,
    exchange=1.2,
    exchange_before=1.0,
    verbatim=9.0,
    session=1.5,
    session_best=2.7,
    title=1.0,
    date=5.1,
    last_word=0.9,
    length=1.7,
    opening=1.0,
    question=-0.5,
    prompt=1.7,
    summary=2.1,
    reply=1.8,
    reasoning=-1.3,
    result=-1.7,
    command=2.2,
    conclusion=-1.9,
    concludes_match=1.6,
    concludes_prose=1.6,
    concludes_prompt=0.9,
    remark=-1.0,
    leads_on=-1.2,
    verdict=0.5,
    code=0.6,
    own_words=1.9,
    shows_how=1.2,
    explains=1.4,
    concludes_failure=1.9,
)
# Whoever pastes a whole report wants the session that was about the same.
PASTED = QUESTION._replace(session=12.0)
# Whoever looks up a name or a phrase wants the places that have it, whatever their kind.
LOOKUP = Signals(words=2.0, coverage=4.0, session_best=0.8, title=1.0, date=6.0)


def weights_for(query: Parsed) -> Signals:
    return LOOKUP if query.is_lookup else PASTED if query.is_pasted else QUESTION
