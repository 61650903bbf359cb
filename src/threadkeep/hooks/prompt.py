"""The hint when a prompt takes up earlier work."""

from contextlib import suppress

from threadkeep.access.scope import Scope
from threadkeep.archive import catalog, exchanges, messages
from threadkeep.archive.database import Connection
from threadkeep.base.model import Message
from threadkeep.continuity.earlier_work import earlier_work
from threadkeep.derive.loading import Loader
from threadkeep.hooks.hints import Asker, Hint
from threadkeep.search.answers import answer
from threadkeep.search.corrections import correction
from threadkeep.search.english import is_english
from threadkeep.search.index import Index, IndexDamaged
from threadkeep.search.query import fitted, parse_query, tokens
from threadkeep.search.retrieval import Candidate
from threadkeep.search.selection import Selection
from threadkeep.search.snippets import snippet

_SHOWN_TERMS = 10
_ASKED_LENGTH, _CONCLUSION_LENGTH = 200, 850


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
        return None
    terms = sorted(found.terms, key=lambda term: -term.weight)[:_SHOWN_TERMS]
    loader = Loader(db, asker.masker)
    said, asked = loader.load(row), exchanges.last_before(db, row.id, "user")
    quotes = [f"Asked: {snippet(loader.load(asked).text, terms, _ASKED_LENGTH)}"] if asked else []

    def read(later: Candidate) -> Message | None:
        other = messages.by_id(db, later.id)
        return loader.load(other) if other and other.time > row.time else None

    quoted = answer(said.text, terms, _CONCLUSION_LENGTH)
    if later := correction(quoted, found.conclusion, found.shortlist, read):
        # First, since the end of a hint may be cut.
        quotes.append(f"Changed on {later.time.astimezone():%Y-%m-%d} (ref {later.ref}): {later.snippet}")
    quotes.append(f"{'Before that' if later else 'Concluded'}: {quoted}")
    heading = (
        f"This may take up work of {said.time.astimezone():%Y-%m-%d} in {entry.key}."
        f" memory_read opens it at ref {said.ref}."
    )
    return Hint(str(entry.key), heading, quotes)
