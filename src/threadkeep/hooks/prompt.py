"""The hint when a prompt takes up earlier work."""

from contextlib import suppress
from datetime import datetime

from threadkeep.access.scope import Scope
from threadkeep.archive import catalog, exchanges, messages
from threadkeep.archive.database import Connection
from threadkeep.base.model import Message, exact_name
from threadkeep.continuity.earlier_work import earlier_work, quotes_of
from threadkeep.hooks.hints import Asker, Hint
from threadkeep.hooks.hub import asks_hub
from threadkeep.search.english import is_english
from threadkeep.search.index import Index, IndexDamaged
from threadkeep.search.query import fitted, parse_query, tokens
from threadkeep.search.retrieval import Candidate
from threadkeep.search.selection import Selection


def _own_rows(db: Connection, scope: Scope) -> set[int]:
    """The sessions of the asker's conversation, or else of its project, that it may see."""
    own = {place.row for place in catalog.places(db)} if scope.conversation else scope.own_rows(db)
    visible = scope.rows(db)
    return own if visible is None else own & visible


def prompt_hint(asker: Asker, prompt: str, subject: str) -> Hint | None:
    """`subject` is the prompt without its filler."""
    db, scope, found = asker.db, asker.scope, None
    selection = Selection(_own_rows(db, scope) - asker.family)
    query = parse_query(fitted(subject.replace('"', " ")))
    with suppress(IndexDamaged):  # The next sync mends it.
        if selection.rows and (searcher := Index(scope.settings.store).searcher(db)):
            found = earlier_work(db, searcher, query, selection, is_english(tokens(prompt)))
    row = found and messages.by_id(db, found.conclusion.id)
    if not (found and row and (entry := catalog.entry(db, row.session))):
        return _from_hub(asker, prompt) if asks_hub(scope) else None
    from threadkeep.derive.loading import Loader  # Most prompts get no hint, and then no record is read.

    loader = Loader(db, asker.masker)
    said, asked = loader.load(row), exchanges.last_before(db, row.id, "user")

    def read(later: Candidate) -> Message | None:
        other = messages.by_id(db, later.id)
        return loader.load(other) if other and other.time > row.time else None

    quotes = quotes_of(found, loader.load(asked) if asked else None, said, read)
    return _hint(str(entry.key), said.time, said.ref, quotes)


def _from_hub(asker: Asker, prompt: str) -> Hint | None:
    from threadkeep.remote.hub.hints import earlier_on_hub

    askers = [key for key in (asker.event.session, asker.event.parent) if key]
    if not (found := earlier_on_hub(asker.scope, asker.family, prompt, askers)):
        return None
    return _hint(exact_name(found.session), found.time, found.ref, found.quotes)


def _hint(session: str, time: datetime, ref: str, quotes: list[str]) -> Hint:
    day = f"{time.astimezone():%Y-%m-%d}"
    heading = f"This may take up work of {day} in {session}. memory_read opens it at ref {ref}."
    return Hint(session, heading, quotes)
