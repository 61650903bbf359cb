"""Telling oh-my-pi's files from pi's. It is a fork of pi, and the same variables move both."""

import os
from collections.abc import Sequence

from threadkeep.base.model import Json

HEAD_LINES = 8


def is_forks_transcript(head: Sequence[Json]) -> bool:
    """Whether oh-my-pi wrote these first lines: it keeps titles there, and names a model in one field."""
    return any(
        record.get("type") == "title"
        or (record.get("type") == "session" and "title" in record)
        or (record.get("type") == "model_change" and "model" in record and "modelId" not in record)
        for record in head
    )


def is_forks_folder(folder: str) -> bool:
    """Whether an agent's folder has oh-my-pi's database or settings, and not pi's settings."""
    has_own = any(os.path.lexists(f"{folder}/{name}") for name in ("agent.db", "config.yml"))
    return has_own and not os.path.lexists(f"{folder}/settings.json")
