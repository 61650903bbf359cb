"""`why`, `fix`, `versions`, `usage` and `recap`, as one scope sees this machine's archive and the hub."""

import os
import re
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from threadkeep.access.scope import Scope
from threadkeep.api.local import LocalCorpus
from threadkeep.api.store import Store
from threadkeep.archive.database import Connection
from threadkeep.base.errors import BadRequest, NotFound
from threadkeep.base.model import Json, Results, Session, now_milliseconds
from threadkeep.search.dates import midnight
from threadkeep.search.filters import Filters, select, unscoped
from threadkeep.search.places import folder_here
from threadkeep.search.request import Query
from threadkeep.search.selection import Selection
from threadkeep.work.commits import HASH
from threadkeep.work.files import WorkTree, find_file, tree_at
from threadkeep.work.fixes import find_fixes
from threadkeep.work.history import History
from threadkeep.work.results import Attribution, FileVersion, Fix
from threadkeep.work.shared import SharedWork
from threadkeep.work.versions import shortcomings, versions_of
from threadkeep.work.why import paths_in_commit, why_commit, why_file, why_lines

if TYPE_CHECKING:
    from threadkeep.activity.results import SessionDay, UsageReport
    from threadkeep.api.joined import JoinedCorpus
    from threadkeep.remote.hub.work import HubWork

_Item = TypeVar("_Item")
_WITH_LINE = r"(?s)(.+?)(?::|#L)(\d+)(?::\d+|-L?(\d+))?:?"
_REVISION = rf"(?:{HASH}|HEAD|@)(?:[~^]\d*)*"


class PastWork:
    """Each method takes a `Query`, whose `text` is what is asked about."""

    def __init__(self, store: Store, scope: Scope, local: LocalCorpus, joined: "JoinedCorpus | None") -> None:
        self._store, self._scope, self._local, self._joined = store, scope, local, joined

    def why(self, query: Query, line: int | None = None) -> Results[Attribution]:
        """The edits behind a file, a `FILE:LINE`, a `FILE:FIRST-LAST` or a commit, the best first."""
        name, folder = query.text, self._folder(query.filters)
        missing, warnings = self._warnings(query), list[str]()
        is_on_disk = os.path.lexists(os.path.join(folder, name))
        last = None
        if line is None and not is_on_disk and (parts := re.fullmatch(_WITH_LINE, name)):
            name, line = parts[1], int(parts[2][:18])
            last = int(parts[3][:18]) if parts[3] else None
        with self._history(query) as history:
            found = None
            if line is None and not is_on_disk and re.fullmatch(_REVISION, name):
                if tree := tree_at(history, self._scope, folder):
                    warnings += self._add_edits(history, query, tree, partial(paths_in_commit, tree, name))
                found = why_commit(history, tree, name, query.limit)
            if found is None and (file := find_file(history, self._scope, name, folder)):
                warnings += self._add_edits(history, query, file.tree, file.paths)
                if line is None or last is None or last == line:
                    found = why_file(history, file, line, query.limit)
                else:
                    found = why_lines(history, file, line, last, query.limit)
                if not (found or found.warnings or os.path.lexists(file.whole_path)):
                    found = None
        is_on_hub = any(edit.author for edit in found or ())
        warnings += self._warnings(query, is_on_hub) if is_on_hub else missing
        if found is None:
            what = "commit or file" if re.fullmatch(_REVISION, name) else "file"
            return Results([], [f"No {what} of that name is known, here or in the history.", *warnings])
        return Results(found, [*found.warnings, *warnings])

    def fixes(self, query: Query, exactly: bool = False) -> Results[Fix]:
        """What made an error go away before, the best first. The text may be a command's whole output.

        Unless it is asked for `exactly`, a part of an error's line is enough.
        """
        if not query.text.strip():
            raise BadRequest("There is no error to look for", "Try: make 2>&1 | threadkeep fix -")
        shared = self._from_hub(query, lambda hub: hub.fixes(query.text, exactly))
        warnings = self._warnings(query, any(one.is_chosen for one in shared))
        with self._history(query) as history:
            history.shared = SharedWork(shared)
            found = find_fixes(history, query.text, query.limit, exactly=exactly)
        return Results(found, [*found.warnings, *warnings, *shared.warnings])

    def versions(self, query: Query, with_text: Container[int] | None = None) -> Results[FileVersion]:
        """A file's states, the earliest first. If given, only the numbers `with_text` have their text."""
        warnings = self._warnings(query)
        with self._history(query) as history:
            file = find_file(history, self._scope, query.text, self._folder(query.filters))
            return Results(versions_of(history, file, with_text) if file else [], warnings)

    def some_versions(self, query: Query, numbers: list[int]) -> Results[FileVersion]:
        """The versions with these numbers, each with its text, and a warning for each that is not exact."""
        found = self.versions(query, numbers)
        by_number = {version.number: version for version in found}
        for number in numbers:
            if number not in by_number:
                known = f"They go from {found[0].number} to {found[-1].number}" if found else "It has none"
                raise NotFound(f"The history has no version {number} of that file", known)
        chosen = [by_number[number] for number in numbers]
        return Results(
            chosen, [*(one for version in chosen for one in shortcomings(version)), *found.warnings]
        )

    def usage(self, filters: Filters, by: str, mine: bool = False) -> "UsageReport":
        """Tokens and their cost. The filter `model` keeps that model's calls, and not whole sessions."""
        return self.usage_reports(filters, mine)(by)

    def usage_reports(self, filters: Filters, mine: bool = False) -> "Callable[[str], UsageReport]":
        """What gives `usage` by any grouping, from calls that are read and priced once."""
        from threadkeep.activity.prices import Prices
        from threadkeep.activity.results import SharedUsage
        from threadkeep.activity.usage import priced_calls, usage_report

        query, period = Query(filters=filters._replace(model=())), unscoped(filters)
        shared = self._from_hub(
            query, lambda hub: hub.in_period("usage", SharedUsage, period.since, period.until)
        )
        kept = [one for one in shared if not mine or one[0].author == self._user]
        warnings = self._warnings(Query(filters=filters), bool(kept))
        with self._store.archive.reading() as db:
            selection, prices = self._select(db, query.filters), Prices(self._scope.settings.prices)
            calls = priced_calls(db, selection, filters.model, prices, kept)
        teammates = sorted(
            {author for one in calls if (author := one.session.author) not in (None, self._user)}
        )

        def report(by: str) -> "UsageReport":
            grouped = usage_report(calls, by, self._user if by == "author" else None)
            return grouped._replace(warnings=[*warnings, *shared.warnings], teammates=teammates)

        return report

    def recap(self, filters: Filters, mine: bool = False) -> "Results[SessionDay]":
        """What was done. With no `since`, it starts with the last day of work before the period's last."""
        from threadkeep.activity.recap import last_working_day, recap
        from threadkeep.activity.results import SessionDay, WorkDone

        self._warnings(query := Query(filters=filters))  # It takes in what was just handed to the store.
        with self._history(query) as history:
            if filters.since is None:
                today = date.fromtimestamp(min(history.until, now_milliseconds()) / 1000)
                history.since = midnight(last_working_day(history, today))
            shared = self._from_hub(
                query, lambda hub: hub.in_period("day", SessionDay, history.since, history.until, WorkDone)
            )
            days = [
                (ended, day._replace(**_told_by(of)))
                for of, ended, day in shared
                if day.work and (not mine or of.author == self._user)
            ]
            found = recap(history, days)
        return Results(found, [*self._warnings(query, bool(days)), *shared.warnings])

    @property
    def _user(self) -> str | None:
        return self._joined.user if self._joined else None

    def _from_hub(self, query: Query, ask: "Callable[[HubWork], Results[_Item]]") -> Results[_Item]:
        return self._joined.work(query, ask) if self._joined else Results()

    def _add_edits(
        self, history: History, query: Query, tree: WorkTree, paths: Callable[[], list[str]]
    ) -> list[str]:
        """Give a history the hub's edits of some files, and return warnings."""
        if not (self._joined and (names := paths())):
            return []
        from threadkeep.remote.projects import key_of_folder

        project = key_of_folder(tree.top, self._scope.settings)
        shared = self._joined.work(query, lambda hub: hub.edits(project, names))
        history.shared = SharedWork(shared)
        return shared.warnings

    @contextmanager
    def _history(self, query: Query) -> Iterator[History]:
        scope = self._scope
        with self._store.archive.reading() as db:
            selection, masker = self._select(db, query.filters), self._store.syncer.masker(db)
            chosen = selection.rows
            if query.own_only and scope.project and not scope.conversation:
                chosen = set(filter(selection.has, scope.own_rows(db)))
            yield History(db, masker, scope.rows(db), chosen, selection.since, selection.until)

    def _select(self, db: Connection, filters: Filters) -> Selection:
        """A filter may name a session that only the hub has."""
        try:
            return select(db, filters, self._scope)
        except NotFound:
            if not self._joined:
                raise
            here = self._joined.named_here(filters)
            return select(db, here, self._scope) if here else unscoped(filters)._replace(rows=set())

    def _warnings(self, query: Query, is_on_hub: bool = False) -> list[str]:
        """What may be missing. Asking also takes in what was just handed to the store.

        A project that this machine does not know is no mistake if something of it `is_on_hub`.
        """
        if query.limit < 1:
            raise BadRequest(f"The limit is {query.limit}", "Ask for at least one")
        filters = query.filters._replace(project=()) if is_on_hub else query.filters
        filters = filters._replace(session=(), family=()) if self._joined else filters
        return self._local.warnings(query._replace(text="", filters=filters))

    def _folder(self, filters: Filters) -> str:
        """Where a relative path or a commit is looked for: in the project that is named, or else here."""
        if len(filters.project) == 1 and os.path.isdir(
            folder := folder_here(filters.project[0], self._scope)
        ):
            return folder
        try:
            return self._scope.folder or os.getcwd()
        except FileNotFoundError:
            return self._scope.settings.home


def _told_by(session: Session) -> dict[str, Json]:
    """The fields of a hub's `SessionDay` that are its session's, as this machine shows that."""
    names = "client", "project", "title", "author", "machine"
    return {"session": session.id} | {name: getattr(session, name) for name in names}
