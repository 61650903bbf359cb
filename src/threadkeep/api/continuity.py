"""Checkpoints and briefs, as hooks, tools and commands use them."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, BinaryIO

from threadkeep.access.scope import Identity, Scope, place_of_note
from threadkeep.api.history import History
from threadkeep.archive import catalog, gaps, sources
from threadkeep.archive.catalog import Place
from threadkeep.archive.database import Archive
from threadkeep.base.errors import BadRequest, NotFound
from threadkeep.base.model import Brief, Json, exact_name
from threadkeep.base.settings import Settings
from threadkeep.continuity.checkpoints.files import Checkpoint
from threadkeep.continuity.checkpoints.store import Checkpoints
from threadkeep.formats.values import mapping, parse
from threadkeep.fs.encoding import well_formed
from threadkeep.fs.paths import repository_root
from threadkeep.search.filters import Filters
from threadkeep.sync.run import Syncer

if TYPE_CHECKING:
    from threadkeep.remote.hub.joined import JoinedHistory


class Continuity:
    def __init__(
        self,
        settings: Settings,
        archive: Archive,
        syncer: Syncer,
        history: History,
        joined: Callable[[Scope], "JoinedHistory | None"],
    ) -> None:
        self._joined = joined
        self._settings, self._archive, self._syncer, self._history = settings, archive, syncer, history
        self._checkpoints = Checkpoints(settings)

    def save_for(self, identity: Identity, session: str, messages: list[Json]) -> Checkpoint:
        """Save for an agent. An id that belongs to another project or conversation is set apart."""
        scope = self._history.agent_scope(self._settings, identity)
        conversation = scope.conversation
        client, _, own = (identity.session or "").partition(":")
        is_own = session == own and identity.is_client_named
        if session.strip() and not is_own:
            if conversation:
                session = f"{session}@{conversation.channel}:{conversation.peer}"
            elif not all(scope.may_add_to(place) for place in self._holders(session)):
                session = f"{session}@{scope.project or scope.folder}"
        saved = self._checkpoints.save(
            session, messages, client if is_own else None, identity.folder, conversation
        )
        self._syncer.wrote()
        return saved

    def save_document(self, session: str, stream: BinaryIO) -> Checkpoint:
        """From JSON: an array of messages, or an object that has one."""
        try:
            document = parse(stream.read((8 * self._settings.checkpoint_limit_mb + 1) << 20))
        except ValueError as error:
            raise BadRequest(f"The input is not JSON ({error})", "Give an array of messages") from error
        if not isinstance(messages := mapping(document).get("messages", document), list):
            raise BadRequest(
                "The input has no array of messages", "Give an array, or an object with `messages`"
            )
        return self._checkpoints.save(session, messages, cwd=os.getcwd())

    def read(self, name: str) -> Json:
        with self._archive.reading() as db:
            return self._syncer.masker(db).mask_json(self._checkpoints.read(name))

    def prune(self, session: str | None, keep: int) -> list[Checkpoint]:
        self._syncer.sync()
        with self._archive.reading() as db:

            def is_archived(path: str) -> bool:
                return os.path.basename(path) in sources.cursor_of(db, os.path.dirname(path)).get("taken", ())

            return self._checkpoints.prune(session, keep, is_archived)

    def brief(self, scope: Scope, name: str, tokens: int) -> Brief:
        make_here = partial(self._local_brief, scope, name, tokens)
        joined = self._joined(scope)
        return joined.brief(scope, name, tokens, make_here) if joined else make_here()

    def latest_brief(
        self, scope: Scope, project: str | None, tokens: int, other_than: str | None = None
    ) -> Brief:
        """Of the latest session that is no sub-agent and has messages.

        Teammates' come after the user's own, and `other_than` comes last.
        """
        joined = self._joined(scope)
        found = (joined or self._history).sessions(scope, Filters(project=project), scope.folder is not None)
        candidates = [one for one in found if one.depth == 0 and one.messages]
        if not candidates:
            raise NotFound(" ".join((*found.warnings, "There is no session here to hand off")), "Name one")
        own = {None, joined.user} if joined and any(one.author for one in candidates) else {None}
        latest = min(candidates, key=lambda one: (exact_name(one) == other_than, one.author not in own))
        brief = self.brief(scope, exact_name(latest), tokens)
        return Brief(brief, dict.fromkeys([*found.warnings, *brief.warnings]))

    def _holders(self, session: str) -> Iterator[Place]:
        """Where the sessions and checkpoints with this id are."""
        with self._archive.reading() as db:
            yield from [entry.place for entry in catalog.entries(db, "name = ?", well_formed(session))]
            excluded = sources.excluded_folders(db)
        yield from (place_of_note(folder, None) for (_, name), folder in excluded.items() if name == session)
        if heading := self._checkpoints.latest_heading(session):
            cwd, chat = heading.get("cwd"), heading.get("conversation")
            project = cwd and (repository_root(cwd, self._settings.home) or cwd)
            yield place_of_note(project, chat)._replace(cwd=cwd)

    def _local_brief(self, scope: Scope, name: str, tokens: int) -> Brief:
        from threadkeep.continuity.handoff.make import make_brief

        entry = self._history.resolve(scope, name)
        with self._archive.reading() as db:
            brief = make_brief(db, self._syncer.masker(db), entry.key, scope.rows(db), tokens)
            warnings = gaps.session_warnings(db, entry.row)
        if brief is None:
            raise NotFound(f"{name!r} has no messages", "Name another session")
        return Brief(brief, warnings)
