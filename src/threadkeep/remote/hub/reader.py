"""Searching and reading the hub alone, within one scope."""

import os
from contextlib import suppress
from typing import NamedTuple

from threadkeep.access.resolver import not_found, resolve
from threadkeep.access.scope import Scope
from threadkeep.archive.messages import is_ref
from threadkeep.base.errors import AmbiguousName, NotFound
from threadkeep.base.model import (
    Hit,
    Message,
    Results,
    Session,
    SessionKey,
    Transcript,
    exact_name,
    to_datetime,
    to_milliseconds,
)
from threadkeep.fs.encoding import well_formed
from threadkeep.fs.paths import expand, is_within
from threadkeep.remote.hub.link import Link
from threadkeep.remote.hub.replies import Reply, record
from threadkeep.remote.hub.view import View
from threadkeep.remote.projects import key_of, key_of_folder
from threadkeep.search.filters import Filters, in_project, unscoped

_MOST_HITS = 1000
_CROWDED = "The hub's best matches are closed to you, so others may be missing; add a word or a filter."


class _Question(NamedTuple):
    """Filters as the hub takes them. It cannot take a `folder` of projects, which have these `keys`."""

    values: dict[str, str | None]
    folder: str | None = None
    keys: frozenset[str] = frozenset()

    def wants(self, found: Hit | Session) -> bool:
        return (
            self.folder is None
            or is_within(found.project or "", self.folder)
            or (found.repository or found.project) in self.keys
        )


class Reader:
    def __init__(self, link: Link, scope: Scope) -> None:
        self._link, self._scope, self._view = link, scope, View(link, scope)

    def search(self, query: str, limit: int, filters: Filters, own_only: bool) -> Results[Hit]:
        """It asks for more while the scope takes away too many."""
        question = self._question(filters, own_only)
        with self._link.store.archive.reading() as db:
            query = self._link.store.syncer.masker(db).mask(well_formed(query))
        asked = min(limit, _MOST_HITS + 1)
        while True:
            reply = self._get("search", q=query, limit=asked, **question.values)
            seen = (self._view.hit(record(Hit, fields), own_only) for fields in reply.hits)
            hits = Results((hit for hit in seen if hit and question.wants(hit)), reply.warnings)
            if len(hits) >= limit or len(reply.hits) < asked:
                return hits
            if asked >= _MOST_HITS:
                return Results(hits, [*hits.warnings, _CROWDED])
            asked = min(asked * 10, _MOST_HITS)

    def sessions(self, filters: Filters, own_only: bool) -> Results[Session]:
        question = self._question(filters._replace(role=None, session=None, family=None), own_only)
        reply = self._get("sessions", **question.values)
        seen = (self._view.session(record(Session, fields), own_only) for fields in reply.sessions)
        return Results((session for session in seen if session and question.wants(session)), reply.warnings)

    def read(self, name: str, context: int | None, offset: int, limit: int | None) -> Transcript:
        if context is None and is_ref(name.strip()):
            name = exact_name(self.session(name))  # The hub would give only the messages around it.
        try:
            reply = self._get("show", ref=name, context=context, offset=offset, limit=limit)
        except AmbiguousName:
            settings = self._scope.settings
            if self._scope.folder is None or (settings.cross_project and not settings.sealed_projects):
                raise
            raise not_found(name) from None  # Its candidates may be closed to this agent.
        if not (session := self._view.session(record(Session, reply.session))):
            raise not_found(name)
        key = SessionKey(session.client, session.id)
        messages = [
            message._replace(text=self._view.text(message.text))
            for message in (record(Message, fields) for fields in reply.messages)
            if not self._view.is_forgotten(key, session.author, to_milliseconds(message.time))
        ]
        return Transcript(session, messages, reply.offset, None)

    def session(self, name: str) -> Session:
        return self.read(name, 0, 0, 0).session

    def brief(self, name: str, tokens: int) -> str:
        return self._view.text(
            self._get("handoff", session=exact_name(self.session(name)), tokens=tokens).brief
        )

    def _get(self, route: str, **values: str | int | None) -> Reply:
        return self._link.client.get(route, Reply, conversations=self._view.conversations, **values)

    def _question(self, filters: Filters, own_only: bool) -> _Question:
        """Days, names and folders mean what they mean on this machine."""
        selection, scope, file = unscoped(filters), self._scope, filters.file
        moments = {"since": (filters.since, selection.since), "until": (filters.until, selection.until)}
        values = {
            name: None if given is None else to_datetime(moment).isoformat()
            for name, (given, moment) in moments.items()
        }
        values |= {"client": filters.client, "role": filters.role}
        values |= {"session": self._named(filters.session), "family": self._named(filters.family)}
        values["file"] = expand(file, scope.settings.home) if file and file.startswith(("~", "../")) else file
        values["home"] = (scope.repository or scope.project) if own_only else None
        return self._in_project(values, filters.project) if filters.project else _Question(values)

    def _in_project(self, values: dict[str, str | None], name: str) -> _Question:
        scope, known = self._scope, self._view.known
        folder = expand(
            name if name.startswith("~") else os.path.join(scope.folder or "", name), scope.settings.home
        )
        rows = in_project(known, name, scope)
        keys = {key_of(self._view.identified(place)) for place in known if place.row in rows}
        is_folder = os.path.isdir(folder) or name.startswith(("/", "~", "."))
        own_key = key_of_folder(folder, scope.settings) if is_folder else name
        if len(keys) == 1 and (not is_folder or own_key in keys or not os.path.isdir(folder)):
            (key,) = keys
            return _Question(values | {"project": key if is_folder or not key.startswith("/") else name})
        if keys and is_folder:
            return _Question(values, folder, frozenset({*keys, own_key}))
        is_plain_folder = own_key == folder and not name.startswith(("/", "~", "."))
        return _Question(values | {"project": name if is_plain_folder else own_key})

    def _named(self, name: str | None) -> str | None:
        if name is None:
            return None
        with suppress(NotFound), self._link.store.archive.reading() as db:
            name = exact_name(resolve(db, name, self._scope.rows(db)).session)
        return exact_name(self.session(name))
