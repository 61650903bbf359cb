"""The user's secret patterns. One stays in force until `rebuild`, even in a process that lacks it."""

import json
import os
from contextlib import closing

from threadkeep.archive.database import Archive, Connection, get_meta, set_meta
from threadkeep.base.masking import Masker
from threadkeep.base.settings import Settings


def stored(db: Connection) -> list[str]:
    return list(json.loads(get_meta(db, "secret_patterns", "[]")))


def save(db: Connection, masker: Masker) -> None:
    set_meta(db, "secret_patterns", json.dumps(list(masker.own_patterns)))


def masker(db: Connection, settings: Settings) -> Masker:
    """The one masker: the built-in rules, with the patterns of the settings and of the store."""
    return Masker(sorted({*settings.secret_patterns, *stored(db)}))


def current_masker(settings: Settings) -> Masker:
    """The same for a caller without a connection. Ask at each use, as another process may add a pattern."""
    if not os.path.exists(os.path.join(settings.store, "archive.sqlite")):
        return Masker(settings.secret_patterns)
    with closing(Archive(settings.store)) as archive, archive.reading() as db:
        return masker(db, settings)
