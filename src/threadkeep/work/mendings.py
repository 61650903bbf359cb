"""How each recorded failure was mended. Sync works that out, so that a hook has no record to read."""

import json
from collections.abc import Container
from itertools import islice

from threadkeep.archive.database import Connection
from threadkeep.archive.messages import Row
from threadkeep.fs.encoding import well_formed
from threadkeep.tuples import NamedTuple
from threadkeep.work.history import History
from threadkeep.work.results import Mending

_MOST = 24  # For one error, the latest first.

_LATEST = """
SELECT account, messages.* FROM mendings JOIN messages ON id = message
JOIN catalog ON catalog.session = mendings.session
WHERE signature = ? AND listed AND known <= ? ORDER BY time DESC, id DESC
"""


class PastMending(NamedTuple):
    """`failure` is the failed call, and `session` the one that the person spoke in."""

    mending: Mending
    failure: Row
    session: int


def save(db: Connection, failure: Row, signature: str, known: int, mending: Mending) -> None:
    """`known` is the time of the last message that it draws on."""
    account = well_formed(json.dumps(mending, ensure_ascii=False))
    row = failure.session, failure.id, signature, known, account
    db.execute("INSERT OR REPLACE INTO mendings VALUES (?, ?, ?, ?, ?)", row)


def mendings_of(history: History, signature: str, other_than: Container[int]) -> list[PastMending]:
    """Those of one error, the latest first, without the sessions in `other_than` or forks' copies."""
    rows = (
        (account, Row._make(row)) for account, *row in history.db.execute(_LATEST, (signature, history.until))
    )
    kept = list(islice((one for one in rows if history.keeps(one[1])), _MOST))
    if len({(row.anchor, row.fingerprint) for _, row in kept}) < len(kept):
        originals = history.originals(kept, lambda one: one[1])
    else:
        originals = kept  # That spares loading each session.
    own = {(row.anchor, row.fingerprint) for _, row in kept if row.session in other_than}
    past = [
        PastMending(Mending(*history.masked_again(json.loads(account))), row, history.top(row.session))
        for account, row in originals
        if (row.anchor, row.fingerprint) not in own
    ]
    past += [
        PastMending(shared.mending, row, row.session)
        for row, name, shared in history.shared.fixes()
        if name == signature and shared.mending and history.keeps(row)
    ][:_MOST]
    return sorted(past, key=lambda one: -one.failure.time)
