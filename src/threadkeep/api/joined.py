"""History on this machine and on the hub, as one. A hub that is down or slow costs only its own part."""

import posixpath
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from threadkeep.access.scope import Scope
from threadkeep.api.local import LocalCorpus, LocalResults
from threadkeep.archive import gaps, messages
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
from threadkeep.remote.hub.corpus import HubCorpus
from threadkeep.remote.hub.future import Future
from threadkeep.remote.hub.link import Link
from threadkeep.remote.hub.screen import Screen
from threadkeep.remote.projects import KnownProjects
from threadkeep.remote.replica import Replica
from threadkeep.search.filters import Filters
from threadkeep.search.request import Query

if TYPE_CHECKING:
    from threadkeep.remote.hub.work import HubWork

_Answer = TypeVar("_Answer")
_Item = TypeVar("_Item", Hit, Session)
_WITHOUT_FALLBACK = 5  # How many times as long to wait for what only the hub has.


class JoinedCorpus:
    """A `Corpus` of both. The hub is asked while this machine searches."""

    def __init__(self, local: LocalCorpus, replica: Replica, scope: Scope, delivers_queued: bool) -> None:
        """Join the two. If it `delivers_queued`, each request first tells the hub of a missed `forget`."""
        self._local, self._replica, self._scope = local, replica, scope
        self._delivers_queued = delivers_queued
        self._timeout = scope.settings.hub_patience_ms / 1000

    def search(self, query: Query) -> Results[Hit]:
        if not (terms := query.parsed().terms):
            return self._local.search(query)
        if query.filters.not_on_hub:
            return _without_hub(self._local.search(query), query.filters)
        sampling = query._replace(limit=max(query.limit, merging.SAMPLE))
        ours, theirs = self._both(sampling, self._local.search, HubCorpus.search)
        shown = {hit.ref for hit in ours}
        with self._replica.archive.reading() as db:

            def is_ours(hit: Hit) -> bool:
                path = hit.ref.removeprefix(f"{HUB_NOTE_PREFIX}{hit.author}")
                is_same_note = NOTE_PREFIX + path in shown and hit.author == self.user
                return is_same_note or messages.by_ref(db, hit.ref) is not None

            hits = merging.merged_hits(
                ours, theirs, terms, is_ours, self._scope.settings.search_mode == "lexical"
            )
        del hits[query.limit :]
        return hits

    def sessions(self, query: Query) -> Results[Session]:
        query = query._replace(enough=None)  # The hub's copies are told by the whole of our own list.
        if query.filters.not_on_hub:
            return _without_hub(self._local.sessions(query), query.filters)
        ours, theirs = self._both(query, self._local.sessions, HubCorpus.sessions)
        return merging.merged_sessions(ours, theirs, self.user)

    def read(
        self, name: str, context: int | None = None, offset: int = 0, limit: int | None = None
    ) -> Transcript:
        try:
            ours = self._local.read(name, context, offset, limit)
        except NotFound as missing:
            return self._only_there(missing, lambda hub: hub.read(name, context, offset, limit))

        def read_there(hub: HubCorpus, there: str) -> Transcript:
            return hub.read(name if messages.is_ref(name.strip()) else there, context, offset, limit)

        theirs, warnings = self._if_continued(ours.session, read_there)
        if not theirs:
            return ours._replace(warnings=[*ours.warnings, *warnings])
        session = ours.session._replace(updated=theirs.session.updated, messages=theirs.session.messages)
        return theirs._replace(
            session=session,
            resume=ours.resume,
            no_resume=ours.no_resume,
            warnings=[*ours.warnings, *warnings],
        )

    def brief(self, name: str, tokens: int) -> Brief:
        try:
            entry = self._local.resolve(name)
        except NotFound as missing:
            return self._only_there(missing, lambda hub: hub.brief(name, tokens))
        theirs, warnings = self._if_continued(entry.session, lambda hub, there: hub.brief(there, tokens))
        # The hub's copy was pushed from here in part, so it may have the same gaps.
        with self._replica.archive.reading() as db:
            missing_parts = gaps.session_warnings(db, entry.row)
        return Brief(theirs or self._local.brief(name, tokens), [*missing_parts, *warnings])

    def work(self, query: Query, ask: "Callable[[HubWork], Results[_Answer]]") -> Results[_Answer]:
        """What the hub adds to this machine's work, or a warning that says why it is left out."""
        from threadkeep.remote.hub.work import HubWork

        if query.filters.not_on_hub:
            return _without_hub(Results(), query.filters)
        future = self._start(
            lambda hub: ask(HubWork(hub.screen, query.filters, query.own_only)), self._timeout
        )
        try:
            return self._await(future, self._timeout)
        except ThreadkeepError as error:
            return Results((), [_fallback(error)])

    @property
    def user(self) -> str:
        return Link.of(self._replica).user

    def _start(self, ask: Callable[[HubCorpus], _Answer], timeout: float) -> Future[_Answer]:
        def work() -> _Answer:
            # Twice the timeout, so that it is the future that runs out first and not its socket.
            link = Link.of(self._replica).waiting(2 * timeout)
            return ask(HubCorpus(Screen(link, self._scope, self._delivers_queued)))

        return Future(work)

    def _await(self, future: Future[_Answer], timeout: float) -> _Answer:
        try:
            return future.result(timeout)
        except TimeoutError:
            raise Unreachable(
                f"The hub gave no answer in {timeout:g} s", "`hub_patience_ms` sets that wait"
            ) from None

    def _both(
        self,
        query: Query,
        ask_here: Callable[[Query], LocalResults[_Item]],
        ask_there: Callable[[HubCorpus, Query], Results[_Item]],
    ) -> tuple[Results[_Item], Results[_Item]]:
        """This machine's answer and the hub's. A filter may name a session that only one side has."""
        future = self._start(lambda hub: ask_there(hub, query), self._timeout)
        try:
            ours = ask_here(query)
        except NotFound as missing:
            here = self.named_here(query.filters)
            ours_too = ask_here(query._replace(filters=here)) if here else Results()
            return ours_too, self._instead(missing, future, self._timeout)
        try:
            theirs = self._await(future, self._timeout)
        except NotFound:
            return ours, Results()
        except ThreadkeepError as error:
            return ours, Results((), [_fallback(error)])
        is_only_project = len(query.filters.project) == 1
        for unknown, warning in ours.unknown.items():
            if any(is_only_project or _is_from(found, unknown.value) for found in theirs):
                ours.warnings.remove(warning)
        return ours, theirs

    def named_here(self, filters: Filters) -> Filters | None:
        """The filters without the sessions that only the hub has, or None if they then select nothing."""

        def is_here(name: str) -> bool:
            try:
                self._local.resolve(name)
            except NotFound as error:
                self._only_there(error, lambda hub: hub.session(name))  # It raises if neither side has it.
                return False
            return True

        session, family = (tuple(filter(is_here, names)) for names in (filters.session, filters.family))
        if (filters.session and not session) or (filters.family and not family):
            return None
        return filters._replace(session=session, family=family)

    def _only_there(self, missing: NotFound, ask: Callable[[HubCorpus], _Answer]) -> _Answer:
        timeout = self._timeout * _WITHOUT_FALLBACK
        return self._instead(missing, self._start(ask, timeout), timeout)

    def _instead(self, missing: NotFound, future: Future[_Answer], timeout: float) -> _Answer:
        try:
            return self._await(future, timeout)
        except NotFound:
            raise missing from None
        except (AmbiguousName, BadRequest):
            raise
        except ThreadkeepError as error:
            raise Unreachable(f"{missing.cause} on this machine. {error.cause}", error.remedy) from error

    def _if_continued(
        self, ours: Session, ask: Callable[[HubCorpus, str], _Answer]
    ) -> tuple[_Answer | None, list[str]]:
        """The hub's answer if the session went on elsewhere, and warnings. It hears only of chosen ones."""

        def ask_if_later(hub: HubCorpus) -> tuple[_Answer | None, list[str]]:
            theirs = hub.session(exact_name(ours._replace(author=self.user)))
            if theirs.updated <= ours.updated:
                return None, []
            told = f"This is the hub's copy, as the session was continued {whence(None, theirs.machine)}."
            return ask(hub, exact_name(theirs)), [told]

        try:
            place = KnownProjects(()).identified(place_of(ours))
            choice = Link.of(self._replica).choice
            if ours.client == "note" or not choice.covers(place, self._scope.is_sealed(place)):
                return None, []
            return self._await(self._start(ask_if_later, self._timeout), self._timeout)
        except NotFound:
            return None, []
        except ThreadkeepError as error:
            return None, [_fallback(error)]


def _without_hub(ours: Results[_Answer], filters: Filters) -> Results[_Answer]:
    names = " or ".join(filters.not_on_hub)
    ours.warnings.append(
        f"The hub was left out, as it knows no session's {names}. Drop that filter to ask it too."
    )
    return ours


def _is_from(found: Hit | Session, project: str) -> bool:
    places = [place for place in (found.project, found.repository) if place]
    return project.rstrip("/") in (*places, *map(posixpath.basename, places))


def _fallback(error: ThreadkeepError) -> str:
    return f"This is only what this machine has. {error}"
