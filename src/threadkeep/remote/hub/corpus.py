"""Searching and reading the hub alone, within one scope."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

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
    Quote,
    Results,
    Session,
    SessionKey,
    Transcript,
    exact_name,
    to_milliseconds,
)
from threadkeep.fs.encoding import well_formed
from threadkeep.remote import wire
from threadkeep.remote.hub.client import Parameter
from threadkeep.remote.hub.questions import Question, questions, without_repeats
from threadkeep.remote.hub.screen import Screen
from threadkeep.search.engine import GUESSES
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
        values = msgspec.structs.asdict(msgspec.convert(fields, _STRUCTS[kind]))
        for name, value in values.items():
            values[name] = Quote(*msgspec.structs.astuple(value)) if isinstance(value, Struct) else value
        return kind(**values)
    except ValueError as error:
        raise Unreachable(
            f"The hub's reply cannot be read ({error})", "Upgrade the older of the hub and this threadkeep"
        ) from error


class HubCorpus:
    """A `Corpus` of what a member's hub holds."""

    def __init__(self, screen: Screen) -> None:
        self._link, self._scope, self.screen = screen.link, screen.scope, screen

    def search(self, query: Query) -> Results[Hit]:
        answers = [self._hits(query, question) for question in self._questions(query)]
        # One that has only guesses, such as other spellings, gives way to one that has matches.
        sure = [one for one in answers if GUESSES.isdisjoint(one.warnings)]
        answers = sure if any(sure) else answers
        hits = sorted((hit for answer in answers for hit in answer), key=lambda hit: -hit.score)
        return _once_each(hits, lambda hit: hit.ref, answers)

    def sessions(self, query: Query) -> Results[Session]:
        answers = [self._sessions(query, question) for question in self._questions(query)]
        found = sorted(
            (one for answer in answers for one in answer), key=lambda one: one.updated, reverse=True
        )
        return _once_each(found, lambda one: (one.author, one.client, one.id), answers)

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
        if not (session := self.screen.session(record(Session, reply.session))):
            raise not_found(name)
        key = SessionKey(session.client, session.id)
        messages = [
            message._replace(text=self.screen.text(message.text))
            for message in (record(Message, fields) for fields in reply.messages)
            if not self.screen.is_forgotten(key, session.author, to_milliseconds(message.time))
        ]
        return Transcript(session, messages, reply.offset, None)

    def session(self, name: str) -> Session:
        return self.read(name, 0, 0, 0).session

    def brief(self, name: str, tokens: int) -> Brief:
        reply = self._get("handoff", session=exact_name(self.session(name)), tokens=tokens)
        return Brief(self.screen.text(reply.brief))

    def _hits(self, query: Query, question: Question) -> Results[Hit]:
        """The best hits. It asks for more while the scope takes away too many."""
        text = self._link.replica.masker.mask(well_formed(query.text))
        asked = min(query.limit, _MOST_HITS + 1)
        while True:
            reply = self._get("search", q=text, limit=asked, **question.values)
            seen = self.screen.hits([record(Hit, fields) for fields in reply.hits], query.own_only)
            hits = Results(filter(question.wants, seen), reply.warnings)
            if len(hits) >= query.limit or len(reply.hits) < asked:
                return hits
            if asked >= _MOST_HITS:
                return Results(hits, [*hits.warnings, _CROWDED])
            asked = min(asked * 10, _MOST_HITS)

    def _sessions(self, query: Query, question: Question) -> Results[Session]:
        reply = self._get("sessions", **question.values)
        seen = (self.screen.session(record(Session, fields), query.own_only) for fields in reply.sessions)
        return Results((session for session in seen if session and question.wants(session)), reply.warnings)

    def _get(self, route: str, **values: Parameter) -> Reply:
        return self._link.client.get(route, Reply, conversations=self.screen.conversations, **values)

    def _questions(self, query: Query) -> list[Question]:
        filters = query.filters
        session, family = self._named(filters.session), self._named(filters.family)
        if (filters.session and not session) or (filters.family and not family):
            return []
        asked = questions(
            self.screen, query._replace(filters=filters._replace(session=session, family=family))
        )
        has_repeats = any(question.combinations > 1 for question in asked)
        if has_repeats and not self._link.client.get("me", wire.Me).takes_repeated_filters:
            return without_repeats(asked)
        return asked

    def _named(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """The hub's names for those of these sessions that it has."""
        found = []
        for name in names:
            with suppress(NotFound):
                found.append(exact_name(self.session(self._exact_here(name))))
        return tuple(found)

    def _exact_here(self, name: str) -> str:
        with suppress(NotFound), self._link.replica.archive.reading() as db:
            return exact_name(resolve(db, name, self._scope.rows(db)).session)
        return name


def _once_each(
    found: list[_Record], identity: Callable[[_Record], object], answers: list[Results[_Record]]
) -> Results[_Record]:
    """The first of each of those `found`, with the warnings of all the `answers` that they came from."""
    first: dict[object, _Record] = {}
    for one in found:
        first.setdefault(identity(one), one)
    return Results(first.values(), dict.fromkeys(text for answer in answers for text in answer.warnings))
