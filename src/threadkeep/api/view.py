"""A store as one scope sees it. Every front end reads through a view."""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Self

from threadkeep.access.identity import Conversation, Identity
from threadkeep.access.resolver import resolve
from threadkeep.access.scope import Scope, agent_scope
from threadkeep.api.store import Store
from threadkeep.base.errors import BadRequest, NotFound, OutOfReach
from threadkeep.base.model import Brief, Hit, Results, Session, Transcript, exact_name
from threadkeep.search.filters import Filters
from threadkeep.search.request import Query

# Imported when first used, so that each kind of request loads only its own.
if TYPE_CHECKING:
    from threadkeep.api.corpus import Corpus
    from threadkeep.api.families import Families
    from threadkeep.api.joined import JoinedCorpus
    from threadkeep.api.local import LocalCorpus
    from threadkeep.api.past_work import PastWork
    from threadkeep.notes.notebook import Notebook


class View:
    """A `Corpus` of this machine's history, with the hub's if the store is signed in.

    Reading through it takes no lock and writes nothing. It keeps the settings that it was made with, so
    make one for each request.
    """

    _is_live = False

    def __init__(self, store: Store, scope: Scope | None = None) -> None:
        """Make the view of a scope, by default the owner's."""
        self.store, self.scope = store, scope or Scope(store.settings)
        self.settings = self.scope.settings

    @classmethod
    def for_agent(cls, store: Store, identity: Identity) -> Self:
        """An agent's view. On a gateway, its conversation confines it, and a call without one is refused."""
        conversation = identity.conversation
        if conversation is None and (identity.is_gateway or identity.is_pinned):
            if not identity.session:
                raise BadRequest("This call names no conversation", "Call through the threadkeep plugin")
            own = _calling_session(store, identity.session)
            conversation = Conversation(own.client, own.channel, own.peer) if own.peer else None
        settings = store.settings
        is_confined = settings.reach_only and not identity.is_owner
        reach = View(store).families.reach(identity.session) if is_confined else None
        with store.archive.reading() as db:
            scope = agent_scope(db, settings, identity.folder, conversation, reach)
        return cls(store, scope)

    def search(self, query: Query) -> Results[Hit]:
        from threadkeep.search.sorting import sorted_hits

        return sorted_hits(self._corpus.search, query)

    def sessions(self, query: Query) -> Results[Session]:
        return self._corpus.sessions(query)

    def read(
        self, name: str, context: int | None = None, offset: int = 0, limit: int | None = None
    ) -> Transcript:
        return self._corpus.read(name, context, offset, limit)

    def brief(self, name: str, tokens: int) -> Brief:
        return self._corpus.brief(name, tokens)

    def latest_brief(self, project: str | None, tokens: int, other_than: str | None = None) -> Brief:
        """A brief of the latest session that is no sub-agent and has messages.

        Teammates' come after the user's own, and `other_than` comes last.
        """
        found = self.sessions(
            Query(filters=Filters.of(project=project), own_only=self.scope.folder is not None)
        )
        candidates = [one for one in found if one.depth == 0 and one.messages]
        if not candidates:
            raise NotFound(" ".join((*found.warnings, "There is no session here to hand off")), "Name one")
        own = {None, self._joined.user} if self._joined and any(one.author for one in candidates) else {None}
        latest = min(candidates, key=lambda one: (exact_name(one) == other_than, one.author not in own))
        brief = self.brief(exact_name(latest), tokens)
        return Brief(brief, dict.fromkeys([*found.warnings, *brief.warnings]))

    @cached_property
    def local(self) -> "LocalCorpus":
        from threadkeep.api.local import LiveCorpus, LocalCorpus

        return (LiveCorpus if self._is_live else LocalCorpus)(self.store, self.scope)

    @property
    def families(self) -> "Families":
        from threadkeep.api.families import Families

        return Families(self.store.tree, self.store.archive, self.scope)

    @property
    def work(self) -> "PastWork":
        from threadkeep.api.past_work import PastWork

        return PastWork(self.store, self.scope, self.local, self._joined)

    @property
    def notes(self) -> "Notebook":
        from threadkeep.notes.notebook import Notebook

        if self._is_live:
            self.store.finish_forgetting()
        if not self._asks_hub():
            return Notebook(self.settings, self.store.notes_changed)
        from threadkeep.remote.hub.notebook import JoinedNotebook

        return JoinedNotebook(self.store.replica, self.scope, delivers_queued=self._is_live)

    @property
    def _corpus(self) -> "Corpus":
        return self._joined or self.local

    @cached_property
    def _joined(self) -> "JoinedCorpus | None":
        if not self._asks_hub():
            return None
        from threadkeep.api.joined import JoinedCorpus

        return JoinedCorpus(self.local, self.store.replica, self.scope, delivers_queued=self._is_live)

    def _asks_hub(self) -> bool:
        """Whether the hub is part of this view. An agent that is confined to a conversation stays here."""
        return bool(self.settings.hub_patience_ms) and not self.scope.conversation and self.store.is_signed_in


class LiveView(View):
    """The view of `Memory`, commands and servers, which has the store do its chores around each read.

    So it finds what was just written, outlives a damaged index, and tells the hub of a missed `forget`.
    """

    _is_live = True


def _calling_session(store: Store, name: str) -> Session:
    with suppress(NotFound), store.archive.reading() as db:
        return resolve(db, name, None).session
    with suppress(NotFound):  # A session that has only just begun is in no sync yet.
        return View(store).families.find(name).session
    raise OutOfReach(f"The calling session {name!r} is unknown", "Give `--session` an id or key that exists")
