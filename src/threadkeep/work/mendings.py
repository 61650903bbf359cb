"""How each recorded failure was mended. Sync works that out, so that a hook has no record to read."""

import json
from collections.abc import Container
from itertools import islice
from typing import Literal

from threadkeep.archive.database import Connection
from threadkeep.archive.messages import Row
from threadkeep.fs.encoding import well_formed
from threadkeep.tuples import NamedTuple
from threadkeep.work.history import History

_MOST = 24  # For one error, the latest first.

_LATEST = """
SELECT account, messages.* FROM mendings JOIN messages ON id = message
JOIN catalog ON catalog.session = mendings.session
WHERE signature = ? AND listed AND known <= ? ORDER BY time DESC, id DESC
"""


class Mending(NamedTuple):
    """What was done about one error of a failure. Every text is masked, and a tuple reads back as a list.

    One that was `particular` to its moment only counts against the others, and has nothing but its error.
    """

    kind: Literal["command", "variant", "edit", "rule", "particular"]
    error: str
    ways: list[str] = []  # noqa: RUF012  What is the same wherever the same was done.
    has_passed: bool = True
    is_tied: bool = False
    changes: int = 0  # How many things were changed, whether they are steps or not.
    command: str = ""
    action: list[str] = []  # noqa: RUF012  That of the command's part that failed.
    # For a variant, its dropped words. For an edit, all the failure's errors. For a rule, the line of code.
    context: list[str] = []  # noqa: RUF012
    gained: list[str] = []  # noqa: RUF012  The words that a variant gained.
    ref: str = ""
    steps: list[tuple[Literal["command", "edit"], str, str, str | None]] = []  # noqa: RUF012  As `FixStep`.
    evidence: str = ""
    explanation: tuple[int, str] | None = None  # A message's id, and an excerpt of it.
    done: int = 0  # The time of the last step.
    may_be_coincidence: bool = False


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
    return [
        PastMending(Mending(*history.masked_again(json.loads(account))), row, history.top(row.session))
        for account, row in originals
        if (row.anchor, row.fingerprint) not in own
    ]
