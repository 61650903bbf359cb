"""Searching and reading the hub alone, within one scope."""

import os
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from threadkeep.access.resolver import not_found, resolve
from threadkeep.archive.messages import is_ref
from threadkeep.base.errors import AmbiguousName, NotFound, Unreachable
from threadkeep.base.model import (
    Brief,
    Hit,
    Json,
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
from threadkeep.fs.paths import is_within
from threadkeep.remote import wire
from threadkeep.remote.hub.screen import Screen
from threadkeep.remote.projects import key_of, key_of_folder
from threadkeep.search.filters import unscoped
from threadkeep.search.places import file_here, folder_here, in_project
from threadkeep.search.request import Query

_MOST_HITS = 1000
_KINDS: tuple[Any, ...] = (Hit, Session, Message)
_STRUCTS = {kind: wire.json_type(kind) for kind in _KINDS}
_CROWDED = "The hub's best matches are closed to you, so others may be missing; add a word or a filter."
_Record = TypeVar("_Record", Hit, Session, Message)


class Reply(Struct):
    """The reply of any reading route, as `threadkeep serve` gives it. Each fills in its own fields."""

    hits: list[Json] = []
    sessions: list[Json] = []
    session: Json = None
    messages: list[Json] = []
    offset: int = 0
    brief: str = ""
    warnings: list[str] = []


def record(kind: type[_Record], fields: Json) -> _Record:
    try:
        return kind(**msgspec.structs.asdict(msgspec.convert(fields, _STRUCTS[kind])))
    except ValueError as error:
        raise Unreachable(
            f"The hub's reply cannot be read ({error})", "Upgrade the older of the hub and this threadkeep"
        ) from error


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


class HubCorpus:
    """A `Corpus` of what a member's hub holds."""

    def __init__(self, screen: Screen) -> None:
        self._link, self._scope, self._screen = screen.link, screen.scope, screen

    def search(self, query: Query) -> Results[Hit]:
        """The best hits. It asks for more while the scope takes away too many."""
        question, limit = self._question(query), query.limit
        text = self._link.replica.masker.mask(well_formed(query.text))
        asked = min(limit, _MOST_HITS + 1)
        while True:
            reply = self._get("search", q=text, limit=asked, **question.values)
            seen = (self._screen.hit(record(Hit, fields), query.own_only) for fields in reply.hits)
            hits = Results((hit for hit in seen if hit and question.wants(hit)), reply.warnings)
            if len(hits) >= limit or len(reply.hits) < asked:
                return hits
            if asked >= _MOST_HITS:
                return Results(hits, [*hits.warnings, _CROWDED])
            asked = min(asked * 10, _MOST_HITS)

    def sessions(self, query: Query) -> Results[Session]:
        question = self._question(query)
        reply = self._get("sessions", **question.values)
        seen = (self._screen.session(record(Session, fields), query.own_only) for fields in reply.sessions)
        return Results((session for session in seen if session and question.wants(session)), reply.warnings)

    def read(
        self, name: str, context: int | None = None, offset: int = 0, limit: int | None = None
    ) -> Transcript:
        if context is None and is_ref(name.strip()):
            name = exact_name(self.session(name))  # The hub would give only the messages around it.
        try:
            reply = self._get("show", ref=name, context=context, offset=offset, limit=limit)
        except AmbiguousName:
            settings = self._scope.settings
            if self._scope.folder is None or (settings.cross_project and not settings.sealed_projects):
                raise
            raise not_found(name) from None  # Its candidates may be closed to this agent.
        if not (session := self._screen.session(record(Session, reply.session))):
            raise not_found(name)
        key = SessionKey(session.client, session.id)
        messages = [
            message._replace(text=self._screen.text(message.text))
            for message in (record(Message, fields) for fields in reply.messages)
            if not self._screen.is_forgotten(key, session.author, to_milliseconds(message.time))
        ]
        return Transcript(session, messages, reply.offset, None)

    def session(self, name: str) -> Session:
        return self.read(name, 0, 0, 0).session

    def brief(self, name: str, tokens: int) -> Brief:
        reply = self._get("handoff", session=exact_name(self.session(name)), tokens=tokens)
        return Brief(self._screen.text(reply.brief))

    def _get(self, route: str, **values: str | int | None) -> Reply:
        return self._link.client.get(route, Reply, conversations=self._screen.conversations, **values)

    def _question(self, query: Query) -> _Question:
        """A query's filters for the hub. Days, names and folders mean what they mean on this machine."""
        filters, scope = query.filters, self._scope
        selection = unscoped(filters)
        values = filters._replace(
            project=None,
            file=filters.file and file_here(filters.file, scope.settings.home),
            since=None if filters.since is None else to_datetime(selection.since).isoformat(),
            until=None if filters.until is None else to_datetime(selection.until).isoformat(),
            session=self._named(filters.session),
            family=self._named(filters.family),
        )._asdict()
        values["home"] = (scope.repository or scope.project) if query.own_only else None
        return self._in_project(values, filters.project) if filters.project else _Question(values)

    def _in_project(self, values: dict[str, str | None], name: str) -> _Question:
        scope, known = self._scope, self._screen.known
        folder = folder_here(name, scope)
        rows = in_project(known, name, scope)
        keys = {key_of(self._screen.projects.identified(place)) for place in known if place.row in rows}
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
        with suppress(NotFound), self._link.replica.archive.reading() as db:
            name = exact_name(resolve(db, name, self._scope.rows(db)).session)
        return exact_name(self.session(name))
