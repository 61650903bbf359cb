"""History on this machine and on the hub, as one. A hub that is down or slow costs only its own part."""

from collections.abc import Callable
from typing import TypeVar

from threadkeep.access.scope import Scope, is_sealed
from threadkeep.api.history import History
from threadkeep.archive import messages
from threadkeep.archive.catalog import place_of
from threadkeep.base.errors import AmbiguousName, BadRequest, NotFound, ThreadkeepError, Unreachable
from threadkeep.base.model import (
    HUB_NOTE_PREFIX,
    NOTE_PREFIX,
    Brief,
    Hit,
    Results,
    Session,
    Transcript,
    exact_name,
    whence,
)
from threadkeep.remote.hub import merging
from threadkeep.remote.hub.errand import Errand
from threadkeep.remote.hub.link import Link
from threadkeep.remote.hub.reader import Reader
from threadkeep.remote.projects import Projects
from threadkeep.remote.store import Store
from threadkeep.search.filters import Filters
from threadkeep.search.query import parse_query

_Answer = TypeVar("_Answer")
_Item = TypeVar("_Item")
_WITHOUT_FALLBACK = 5  # How many times as long to wait for what only the hub has.


class JoinedHistory:
    """It reads as `History` does. The hub is asked while this machine searches."""

    def __init__(self, local: History, store: Store) -> None:
        self._local, self._store = local, store
        self._timeout = store.settings.hub_patience_ms / 1000

    def search(
        self,
        scope: Scope,
        query: str,
        limit: int,
        filters: Filters,
        own_only: bool = False,
        explain: bool = False,
    ) -> Results[Hit]:
        terms = parse_query(query if query.strip() else filters.file or "").terms
        if limit < 1 or not terms:
            return self._local.search(scope, query, limit, filters, own_only, explain)
        wanted = max(limit, merging.SAMPLE)
        ours, theirs = self._both(
            scope,
            lambda: self._local.search(scope, query, wanted, filters, own_only, explain),
            lambda hub: hub.search(query, wanted, filters, own_only),
        )
        shown = {hit.ref for hit in ours}
        with self._store.archive.reading() as db:

            def is_ours(hit: Hit) -> bool:
                path = hit.ref.removeprefix(f"{HUB_NOTE_PREFIX}{hit.author}")
                is_same_note = NOTE_PREFIX + path in shown and hit.author == self.user
                return is_same_note or messages.by_ref(db, hit.ref) is not None

            hits = merging.merged_hits(ours, theirs, terms, is_ours, scope.settings.search_mode == "lexical")
        del hits[limit:]
        return hits

    def sessions(self, scope: Scope, filters: Filters, own_only: bool = False) -> Results[Session]:
        ours, theirs = self._both(
            scope,
            lambda: self._local.sessions(scope, filters, own_only),
            lambda hub: hub.sessions(filters, own_only),
        )
        return merging.merged_sessions(ours, theirs)

    def read(
        self, scope: Scope, name: str, context: int | None, offset: int, limit: int | None
    ) -> Transcript:
        try:
            ours = self._local.read(scope, name, context, offset, limit)
        except NotFound as missing:
            return self._only_there(scope, missing, lambda hub: hub.read(name, context, offset, limit))

        def read_there(hub: Reader, there: str) -> Transcript:
            return hub.read(name if messages.is_ref(name.strip()) else there, context, offset, limit)

        theirs, warnings = self._if_continued(scope, ours.session, read_there)
        if not theirs:
            return ours._replace(warnings=warnings)
        session = ours.session._replace(updated=theirs.session.updated, messages=theirs.session.messages)
        return theirs._replace(session=session, resume=ours.resume, warnings=warnings)

    def brief(self, scope: Scope, name: str, tokens: int, make_here: Callable[[], str]) -> Brief:
        try:
            session = self._local.resolve(scope, name).session
        except NotFound as missing:
            return Brief(self._only_there(scope, missing, lambda hub: hub.brief(name, tokens)))
        theirs, warnings = self._if_continued(scope, session, lambda hub, there: hub.brief(there, tokens))
        return Brief(theirs or make_here(), warnings)

    @property
    def user(self) -> str:
        return Link.of(self._store).user

    def _start(self, scope: Scope, ask: Callable[[Reader], _Answer], timeout: float) -> Errand[_Answer]:
        # Twice the timeout, so that it is the errand that runs out first and not its socket.
        return Errand(lambda: ask(Reader(Link.of(self._store).waiting(2 * timeout), scope)))

    def _await(self, errand: Errand[_Answer], timeout: float) -> _Answer:
        try:
            return errand.result(timeout)
        except TimeoutError:
            raise Unreachable(
                f"The hub gave no answer in {timeout:g} s", "`hub_patience_ms` sets that wait"
            ) from None

    def _both(
        self, scope: Scope, here: Callable[[], Results[_Item]], there: Callable[[Reader], Results[_Item]]
    ) -> tuple[Results[_Item], Results[_Item]]:
        """A filter may name a session that only one side has."""
        errand = self._start(scope, there, self._timeout)
        try:
            ours = here()
        except NotFound as missing:
            return Results(), self._instead(missing, errand, self._timeout)
        try:
            return ours, self._await(errand, self._timeout)
        except NotFound:
            return ours, Results()
        except ThreadkeepError as error:
            return ours, Results((), [_fallback(error)])

    def _only_there(self, scope: Scope, missing: NotFound, ask: Callable[[Reader], _Answer]) -> _Answer:
        timeout = self._timeout * _WITHOUT_FALLBACK
        return self._instead(missing, self._start(scope, ask, timeout), timeout)

    def _instead(self, missing: NotFound, errand: Errand[_Answer], timeout: float) -> _Answer:
        try:
            return self._await(errand, timeout)
        except NotFound:
            raise missing from None
        except (AmbiguousName, BadRequest):
            raise
        except ThreadkeepError as error:
            raise Unreachable(f"{missing.cause} on this machine. {error.cause}", error.remedy) from error

    def _if_continued(
        self, scope: Scope, ours: Session, ask: Callable[[Reader, str], _Answer]
    ) -> tuple[_Answer | None, list[str]]:
        """The hub's answer if the session went on elsewhere, and warnings. It hears only of chosen ones."""

        def ask_if_later(hub: Reader) -> tuple[_Answer | None, list[str]]:
            theirs = hub.session(exact_name(ours._replace(author=self.user)))
            if theirs.updated <= ours.updated:
                return None, []
            told = f"This is the hub's copy, as the session was continued {whence(None, theirs.machine)}."
            return ask(hub, exact_name(theirs)), [told]

        try:
            place = Projects(()).identified(place_of(ours))
            choice = Link.of(self._store).choice
            if ours.client == "note" or not choice.covers(place, is_sealed(scope.settings, place)):
                return None, []
            return self._await(self._start(scope, ask_if_later, self._timeout), self._timeout)
        except NotFound:
            return None, []
        except ThreadkeepError as error:
            return None, [_fallback(error)]


def _fallback(error: ThreadkeepError) -> str:
    return f"This is only what this machine has. {error}"
