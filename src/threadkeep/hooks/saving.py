"""The hooks that write: a checkpoint, and a sub-agent's place in the ledger."""

import os

from threadkeep.agents import AGENTS
from threadkeep.base.errors import BadRequest, NotFound
from threadkeep.base.settings import Settings
from threadkeep.fs.private import make_folder
from threadkeep.hooks.event import Event


def checkpoint(settings: Settings, event: Event) -> None:
    """Of the messages that a plugin hands over, or else of the session's files."""
    from threadkeep.continuity.checkpoints.store import Checkpoints
    from threadkeep.continuity.checkpoints.unsynced import capture

    client, session = event.session
    if event.messages is not None:
        said = [message for message in event.messages if not AGENTS[client].host.is_summary(message)]
        Checkpoints(settings).save(session, said, client, event.cwd, event.conversation)
        return
    try:
        capture(settings, event.session, event.transcript)
    except NotFound:
        # A session that has said nothing yet, or that was told to keep no transcript, has no file.
        if event.transcript and os.path.lexists(event.transcript):
            raise


def note_subagent(settings: Settings, event: Event) -> None:
    from threadkeep.family.ledger import Ledger

    if event.parent is None or event.parent == event.session:
        raise BadRequest("The hook's input has no agent_id of its own", "Run `threadkeep setup` again")
    _, channel, peer = event.conversation or (None, None, None)
    make_folder(settings.store)
    with Ledger(settings.store).writing() as entries:
        entries.add("spawn", event.session, parent=event.parent, cwd=event.cwd, channel=channel, peer=peer)
