"""A project's sessions, as one agent may see them, and what can be told of them without reading any."""

import json
from collections import Counter
from functools import cached_property

from threadkeep.access.scope import Scope
from threadkeep.archive import catalog
from threadkeep.archive.database import Connection
from threadkeep.base.model import SessionKey
from threadkeep.fs.paths import part_below

_LATEST = f"""
SELECT session, depth FROM catalog WHERE listed AND messages AND {catalog.IS_CONVERSATION}
AND {catalog.IS_AMONG} ORDER BY +updated DESC, session DESC
"""
_BRANCHES = """
SELECT session, name FROM branches WHERE session IN (SELECT value FROM json_each(?)) ORDER BY rowid
"""
_CHANGED = """
SELECT DISTINCT session, call_files.path, project FROM call_files JOIN catalog USING (session)
WHERE is_edit AND session IN (SELECT value FROM json_each(?))
"""


class OwnSessions:
    """Rows of the catalog, the latest first. The session that asks is not among them."""

    def __init__(self, db: Connection, scope: Scope, asker: SessionKey | None) -> None:
        self._db = db
        own, rows = asker and catalog.row_of(db, asker), _rows(db, scope)
        found = db.execute(_LATEST, (catalog.among(rows - {own}),)).fetchall()
        self.with_subagents: list[int] = [row for row, _ in found]
        self.roots: list[int] = [row for row, depth in found if depth == 0]

    def branch(self, row: int) -> str | None:
        """The last that a session went to, if its agent records them."""
        return self._branches.get(row)

    def most_changed(self, sessions: int) -> list[tuple[str, int]]:
        """The files that the most of the latest sessions edited, with how many did. Paths are not masked."""
        found = self._db.execute(_CHANGED, (json.dumps(self.with_subagents[:sessions]),))
        parts = (part_below(path, project) for _, path, project in found if project)
        ranked = Counter(part.lstrip("/") for part in parts if part).most_common()
        return [(path, times) for path, times in ranked if times > 1]

    @cached_property
    def _branches(self) -> dict[int, str]:
        return dict(self._db.execute(_BRANCHES, (json.dumps(self.roots),)))


def _rows(db: Connection, scope: Scope) -> set[int]:
    if scope.conversation:
        visible = scope.rows(db)
        return {place.row for place in catalog.places(db)} if visible is None else visible
    if not scope.project:
        return set()
    own, visible = scope.own_rows(db), scope.rows(db)
    return own if visible is None else own & visible
