"""Noticing a compaction that its agent does not announce, and briefing it only once."""

import os
from contextlib import suppress

from threadkeep.agents import AGENTS
from threadkeep.continuity.checkpoints.files import folder_name
from threadkeep.fs.private import make_folder, open_regular
from threadkeep.hooks.event import Event


def unbriefed(store: str, event: Event) -> str | None:
    """The id of the latest summary, if no brief has followed it."""
    latest = None
    if last_summary := AGENTS[event.session.client].host.last_summary:
        with suppress(FileNotFoundError), open_regular(event.transcript or "") as file:
            latest = last_summary(file)
    with suppress(FileNotFoundError), open_regular(_mark(store, event)) as file:
        return None if file.read().decode(errors="replace") == latest else latest
    return latest


def mark_briefed(store: str, event: Event, snapshot: str) -> None:
    """Not synced to disk: losing it only repeats a brief."""
    make_folder(os.path.dirname(path := _mark(store, event)))
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, 0o600), "wb") as file:
        file.write(snapshot.encode(errors="replace"))


def _mark(store: str, event: Event) -> str:
    return f"{store}/briefed/{folder_name(event.session.id)}"
