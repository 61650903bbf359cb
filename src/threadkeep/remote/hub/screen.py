"""What one scope may see of the hub, and how it looks here. This machine's rules hold for all of it."""

from contextlib import suppress

from threadkeep.access.scope import Scope, place_of_note, places
from threadkeep.archive import catalog
from threadkeep.archive.catalog import Place, place_of
from threadkeep.base.model import HUB_NOTE_PREFIX, Hit, Session, SessionKey, to_milliseconds
from threadkeep.remote import wire
from threadkeep.remote.hub import tombstones
from threadkeep.remote.hub.client import Denied
from threadkeep.remote.hub.link import Link
from threadkeep.remote.projects import KnownProjects
from threadkeep.search.hits import NOTE


class Screen:
    """Holds what the hub returns to a scope, and to what was forgotten here that the hub may still have."""

    def __init__(self, link: Link, scope: Scope, delivers_queued: bool) -> None:
        """Make one. If it `delivers_queued`, it first tells the hub of a `forget` that it has missed."""
        self.link, self.scope, self._gone = link, scope, tombstones.queued(link)
        if self._gone and delivers_queued:
            with suppress(Denied):
                tombstones.tell(link)
        with link.replica.archive.reading() as db:
            self.known, self._masker = places(db), link.replica.syncer.masker(db)
        self.projects = KnownProjects(self.known)

    @property
    def conversations(self) -> str | None:
        """The parameter that keeps an agent from every chat."""
        return None if self.scope.folder is None else "no"

    def rehomed(self, place: Place) -> Place:
        scope = self.scope
        is_own = place.repository and place.repository == scope.repository
        return place._replace(project=scope.project) if is_own else self.projects.rehomed(place)

    def admits(self, place: Place, own_only: bool = False) -> bool:
        """Whether the scope admits a place, both by its folder where it was pushed and by its folder here."""
        scope, here = self.scope, self.rehomed(place)
        is_near = not (own_only and scope.project) or scope.is_own(here)
        return is_near and scope.admits(place) and scope.admits(here)

    def hits(self, found: list[Hit], own_only: bool) -> list[Hit]:
        """Those that it admits. A correction does not name its session, so it may need to be one of them."""
        hits = [hit for one in found if (hit := self._hit(one, own_only))]
        if self.scope.sees_everything and not self._gone:
            return hits
        refs = {hit.ref for hit in hits}
        return [hit if hit.later and hit.later.ref in refs else hit._replace(later=None) for hit in hits]

    def _hit(self, hit: Hit, own_only: bool) -> Hit | None:
        is_note = hit.kind == NOTE
        place = place_of_note(hit.project, None)._replace(
            client="" if is_note else hit.client, machine=hit.machine, repository=hit.repository
        )
        name = hit.ref if is_note else SessionKey(hit.client, hit.session)
        time = to_milliseconds(hit.time)
        if not self.admits(place, own_only) or self._is_withheld(name, hit.author, place, time):
            return None
        if self.is_forgotten(name, hit.author, time):
            return None
        prompt = hit.prompt
        if prompt and self.is_forgotten(name, hit.author, to_milliseconds(prompt.time)):
            prompt = None
        return hit._replace(
            project=self.rehomed(place).project,
            snippet=self.text(hit.snippet),
            title=hit.title and self.text(hit.title),
            prompt=prompt and prompt._replace(snippet=self.text(prompt.snippet)),
            later=hit.later and hit.later._replace(snippet=self.text(hit.later.snippet)),
        )

    def session(self, session: Session, own_only: bool = False) -> Session | None:
        """A note that is read as a session is one too."""
        is_note = session.client == NOTE
        place = place_of(session)._replace(client="" if is_note else session.client)
        key = SessionKey(session.client, session.id)
        name = wire.note_ref(session.author or "", session.id) if is_note else key
        started = to_milliseconds(session.started)
        if not self.admits(place, own_only) or self._is_withheld(name, session.author, place, started):
            return None
        is_untitled = not session.title or self.is_forgotten(name, session.author, started)
        title = None if is_untitled else self.text(session.title or "")
        return session._replace(project=self.rehomed(place).project, title=title)

    def text(self, text: str) -> str:
        """The hub's texts are masked already, but not by this machine's own patterns."""
        text = self._masker.mask(text) if self._masker.own_patterns else text
        return self._gone.texts.erased(text) if self._gone else text

    def is_forgotten(self, name: SessionKey | str, author: str | None, time: int) -> bool:
        """Whether a period takes it, which the hub could not be told of."""
        if not (self._gone and author == self.link.user):
            return False
        return self._gone.covers(time, name if isinstance(name, SessionKey) else None)

    def may_quote_forgotten(self, session: Session) -> bool:
        """Whether excerpts of a session may hold what was forgotten here, and the hub has not heard of."""
        return bool(self._gone and session.author == self.link.user)

    def _is_withheld(self, name: SessionKey | str, author: str | None, place: Place, time: int) -> bool:
        """Whether it was forgotten here, or has a copy here that is hidden from this scope."""
        gone = self._gone if author == self.link.user else None
        project = wire.Project(place.project, place.repository)
        if not isinstance(name, SessionKey):
            path = name.removeprefix(f"{HUB_NOTE_PREFIX}{author}")
            return bool(gone and wire.covers_note(gone, path, None, project, time))
        if gone and wire.covers_session(gone, name, project, time):
            return True
        if self.scope.sees_everything:
            return False
        with self.link.replica.archive.reading() as db:
            twin = catalog.entry(db, catalog.row_of(db, name) or 0)
        return bool(twin and not self.scope.admits(twin.place))
