"""The user's secret patterns. One stays in force until `rebuild`, even in a process that lacks it."""

import json
import os
import re
from collections.abc import Callable
from contextlib import closing

from threadkeep.archive.database import Archive, Connection, get_meta, set_meta
from threadkeep.base.errors import BadSetting
from threadkeep.base.masking import Masker
from threadkeep.base.model import FORGOTTEN
from threadkeep.base.settings import Settings


def stored(db: Connection) -> list[str]:
    return list(json.loads(get_meta(db, "secret_patterns", "[]")))


def save(db: Connection, masker: Masker) -> None:
    set_meta(db, "secret_patterns", json.dumps(list(masker.own_patterns)))


def erase(db: Connection, settings: Settings, erased: Callable[[str], str]) -> None:
    """Take forgotten texts out of the patterns that are no longer in the settings."""
    before = stored(db)
    after = [one if one in settings.secret_patterns else without(one, erased) for one in before]
    if after != before:
        save(db, Masker(sorted(set(filter(None, after)))))


def without(pattern: str, erased: Callable[[str], str]) -> str | None:
    """The pattern for records that are `erased`, to mask whatever else it did. None if that is nothing."""
    plain = pattern.replace("\\ ", " ")
    clean = "".join(map(erased, re.split(r"(\\[sSdDwWBAzQE])", erased(plain))))
    if clean == plain:
        return pattern
    clean = clean.replace(FORGOTTEN, re.escape(FORGOTTEN))
    if re.sub(r"\(\?\w*[:)]|\\[bQE]|[()^$]", "", clean) == re.escape(FORGOTTEN):
        return None
    try:
        Masker([clean]).mask("")
    except BadSetting:  # The text had a part of its syntax.
        return None
    return clean


def masker(db: Connection, settings: Settings) -> Masker:
    """The one masker: the built-in rules, with the patterns of the settings and of the store."""
    return Masker(sorted({*settings.secret_patterns, *stored(db)}))


def current_masker(settings: Settings) -> Masker:
    """The same for a caller without a connection. Ask at each use, as another process may add a pattern."""
    if not os.path.exists(os.path.join(settings.store, "archive.sqlite")):
        return Masker(settings.secret_patterns)
    with closing(Archive(settings.store)) as archive, archive.reading() as db:
        return masker(db, settings)
