"""Messages between sessions: kept, in order, and offered again until they are acknowledged."""

from threadkeep.archive.database import Connection
from threadkeep.archive.patterns import current_masker
from threadkeep.base.model import Kinship, Mail, SessionKey, now_milliseconds, to_datetime
from threadkeep.base.settings import Settings
from threadkeep.fs.encoding import well_formed
from threadkeep.tuples import NamedTuple


class Envelope(NamedTuple):
    id: int
    sender: str
    relation: Kinship


def post(
    db: Connection, sender: SessionKey, recipient: SessionKey, relation: Kinship, text: str, once: str | None
) -> int:
    """`relation` is what the sender is to the recipient. A repeat of the same `once` adds nothing."""
    route = (str(sender), str(recipient), once and well_formed(once))
    earlier = db.execute(
        "SELECT id FROM mail WHERE sender = ? AND recipient = ? AND once = ?", route
    ).fetchone()
    query = "INSERT INTO mail VALUES (NULL, ?, ?, ?, ?, ?, ?, 0) RETURNING id"
    row = earlier or db.execute(query, (*route, relation, now_milliseconds(), well_formed(text))).fetchone()
    return int(row[0])


def unacknowledged(db: Connection, recipient: SessionKey) -> list[Mail]:
    query = (
        "SELECT id, sender, relation, time, text FROM mail"
        " WHERE recipient = ? AND NOT acknowledged ORDER BY id"
    )
    rows = db.execute(query, (str(recipient),))
    return [
        Mail(number, sender, relation, to_datetime(at), text) for number, sender, relation, at, text in rows
    ]


def envelopes(db: Connection, recipient: SessionKey) -> list[Envelope]:
    """The same without the texts, which may be long."""
    query = "SELECT id, sender, relation FROM mail WHERE recipient = ? AND NOT acknowledged ORDER BY id"
    return [Envelope(*row) for row in db.execute(query, (well_formed(str(recipient)),))]


def acknowledge(db: Connection, recipient: SessionKey, through: int) -> None:
    query = "UPDATE mail SET acknowledged = 1 WHERE recipient = ? AND NOT acknowledged AND id <= ?"
    db.execute(query, (str(recipient), min(through, 1 << 62)))


def masked(inbox: list[Mail], settings: Settings) -> list[Mail]:
    """Mail as a command or a tool shows it."""
    mask = current_masker(settings).mask
    return [mail._replace(text=mask(mail.text)) for mail in inbox]
