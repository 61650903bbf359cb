"""Saving, reading and pruning checkpoints, as tools, commands and pages do."""

import os
from collections.abc import Iterator
from typing import BinaryIO

from threadkeep.access.identity import Identity
from threadkeep.access.scope import place_of_note
from threadkeep.api.store import Store
from threadkeep.api.view import View
from threadkeep.archive import catalog, sources
from threadkeep.archive.catalog import Place
from threadkeep.base.errors import BadRequest
from threadkeep.base.model import Json
from threadkeep.continuity.checkpoints.files import Checkpoint
from threadkeep.formats.values import mapping, parse
from threadkeep.fs.encoding import well_formed
from threadkeep.fs.paths import repository_root


def save_for(store: Store, identity: Identity, session: str, messages: list[Json]) -> Checkpoint:
    """Save for an agent. An id that belongs to another project or conversation is set apart."""
    scope = View.for_agent(store, identity).scope
    conversation = scope.conversation
    client, _, own = (identity.session or "").partition(":")
    is_own = session == own and identity.is_client_named
    if session.strip() and not is_own:
        if conversation:
            session = f"{session}@{conversation.channel}:{conversation.peer}"
        elif not all(scope.may_add_to(place) for place in _holders(store, session)):
            session = f"{session}@{scope.project or scope.folder}"
    saved = store.checkpoints.save(
        session, messages, client if is_own else None, identity.folder, conversation
    )
    store.syncer.wrote()
    return saved


def save_document(store: Store, session: str, stream: BinaryIO) -> Checkpoint:
    """Save from JSON: an array of messages, or an object that has one."""
    try:
        document = parse(stream.read((8 * store.settings.checkpoint_limit_mb + 1) << 20))
    except ValueError as error:
        raise BadRequest(f"The input is not JSON ({error})", "Give an array of messages") from error
    if not isinstance(messages := mapping(document).get("messages", document), list):
        raise BadRequest("The input has no array of messages", "Give an array, or an object with `messages`")
    return store.checkpoints.save(session, messages, cwd=os.getcwd())


def read_masked(store: Store, name: str) -> Json:
    return store.masker.mask_json(store.checkpoints.read(name))


def prune(store: Store, session: str | None, keep: int) -> list[Checkpoint]:
    """Remove all but the latest `keep` of each session, once the archive has them."""
    store.syncer.sync()
    with store.archive.reading() as db:

        def is_archived(path: str) -> bool:
            return os.path.basename(path) in sources.cursor_of(db, os.path.dirname(path)).get("taken", ())

        return store.checkpoints.prune(session, keep, is_archived)


def _holders(store: Store, session: str) -> Iterator[Place]:
    """Where the sessions and checkpoints with this id are."""
    with store.archive.reading() as db:
        yield from [entry.place for entry in catalog.entries(db, "name = ?", well_formed(session))]
        excluded = sources.excluded_folders(db)
    yield from (place_of_note(folder, None) for (_, name), folder in excluded.items() if name == session)
    if heading := store.checkpoints.latest_heading(session):
        cwd, chat = heading.get("cwd"), heading.get("conversation")
        project = cwd and (repository_root(cwd, store.settings.home) or cwd)
        yield place_of_note(project, chat)._replace(cwd=cwd)
