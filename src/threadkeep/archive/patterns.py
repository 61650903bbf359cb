"""The user's secret patterns. One stays in force until `rebuild`, even in a process that lacks it."""

import json

from threadkeep.archive.database import Connection, get_meta, set_meta
from threadkeep.config import Settings
from threadkeep.masking import Masker


def stored(db: Connection) -> list[str]:
    return list(json.loads(get_meta(db, "secret_patterns", "[]")))


def save(db: Connection, masker: Masker) -> None:
    set_meta(db, "secret_patterns", json.dumps(list(masker.own_patterns)))


def masker(db: Connection, settings: Settings) -> Masker:
    return Masker(sorted({*settings.secret_patterns, *stored(db)}))
