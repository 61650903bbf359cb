"""Telling a session that mail waits, so that it need not poll."""

from threadkeep.archive import patterns
from threadkeep.archive.database import Connection
from threadkeep.base.model import RECALL_MARK, count_text
from threadkeep.base.settings import Settings
from threadkeep.family import mail
from threadkeep.hooks.event import Event, own_session
from threadkeep.hooks.reading import peek

_TIMEOUT_SECONDS = 0.2
_SENDERS_NAMED, _NAME_LENGTH = 3, 80


def mail_notice(settings: Settings, event: Event) -> str | None:
    """Once for each new mail, and again after a compaction. Where the store is busy, the next hook tells."""
    if not settings.mail_notices:
        return None
    return peek(settings.store, _TIMEOUT_SECONDS, lambda db: _notice(db, settings, event))


def _notice(db: Connection, settings: Settings, event: Event) -> str | None:
    """It quotes no mail: a model may take a hook's words for its user's."""
    if not (waiting := mail.envelopes(db, me := own_session(event, settings.env))):
        return None
    from shlex import quote

    from threadkeep.hooks.hints import claim

    if not (claim(settings.store, event, f"mail {waiting[-1].id}") or event.source == "compact"):
        return None
    mask = patterns.masker(db, settings).mask
    senders = list({one.sender: one.relation for one in reversed(waiting)}.items())
    named = [
        f"your {relation} {mask(sender)[:_NAME_LENGTH]}" for sender, relation in senders[:_SENDERS_NAMED]
    ]
    others = f" and {len(senders) - len(named)} more" if len(senders) > len(named) else ""
    counted = count_text(len(waiting), "message")
    return (
        f"{RECALL_MARK} Mail is waiting: {counted} from {', '.join(named)}{others}."
        f" Read and acknowledge it with session_inbox, or `threadkeep session inbox --as {quote(str(me))}`."
    )
