"""Warnings for a project, branch or model that selects nothing. They name only what the caller may see."""

import os
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches

from threadkeep.access.scope import Scope
from threadkeep.archive import catalog, patterns
from threadkeep.archive.database import Connection
from threadkeep.fs.paths import portable
from threadkeep.search.branches import sessions_by_branch
from threadkeep.search.models import sessions_by_model, short_names

_LISTED = 3


def unknown_warning(db: Connection, name: str, value: str, scope: Scope) -> str:
    visible = scope.rows(db)
    if name == "project":
        return _unknown_project(db, value, visible)
    if name == "branch":
        hint = _hint(value, sessions_by_branch(db, visible), lambda known: (known, known.rpartition("/")[2]))
    else:
        hint = _hint(value, sessions_by_model(db, visible), short_names)
    masked = patterns.masker(db, scope.settings).mask(hint)
    return f"This machine has no history of a {name} called {value!r}. {masked}."


def _unknown_project(db: Connection, project: str, visible: set[int] | None) -> str:
    seen = (place.project for place in catalog.places(db) if visible is None or place.row in visible)
    names = {os.path.basename(portable(folder)): folder for folder in seen if folder}
    nearest = _nearest(os.path.basename(portable(project).rstrip("/")), names)
    hint = f"The nearest is {nearest}" if nearest else "`threadkeep projects` lists them"
    which = "in that folder" if portable(project).startswith(("/", "~", ".")) else f"called {project!r}"
    return f"This machine has no history of a project {which}. {hint}."


def _hint(value: str, sessions: Mapping[str, set[int]], spellings: Callable[[str], Iterable[str]]) -> str:
    most_used = sorted(sessions, key=lambda known: (-len(sessions[known]), known))
    if nearest := _nearest(value, {one: known for known in most_used[::-1] for one in spellings(known)}):
        return f"The nearest is {nearest}"
    return f"The most used: {', '.join(most_used[:_LISTED])}" if most_used else "No session here records one"


def _nearest(value: str, by_spelling: Mapping[str, str]) -> str | None:
    folded = {spelling.casefold(): known for spelling, known in by_spelling.items()}
    return next((folded[near] for near in get_close_matches(value.casefold(), folded, 1)), None)
