"""Which file a path means, and which recorded calls read or changed it, in any clone of its project."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property

from threadkeep.access.projects import Projects
from threadkeep.access.scope import ANY_CLIENT, Scope, place_on_disk
from threadkeep.archive import catalog
from threadkeep.base.errors import AmbiguousName, BadRequest
from threadkeep.formats.work import Edit
from threadkeep.fs.encoding import decode, well_formed
from threadkeep.fs.paths import comparable, expand, native, part_below, portable
from threadkeep.tuples import NamedTuple
from threadkeep.work.git import GitRepository
from threadkeep.work.history import History, RecordedCall

_LARGEST_FILE = 32 << 20
_NAMED_IN_ERROR = 4


class FileCall(NamedTuple):
    """A call with one file that it reads or changes. `numbers` count within the call's work."""

    call: RecordedCall
    path: str
    numbers: list[int]

    def edits(self, history: History) -> list[Edit]:
        """The call's edits of this file, with their secrets."""
        work = enumerate(history.work(self.call))
        return [item for number, item in work if number in self.numbers and isinstance(item, Edit)]


class WorkTree:
    """A checkout of a project, or for a file in no repository, the folder that holds it."""

    def __init__(self, history: History, scope: Scope, projects: Projects, folder: str) -> None:
        self._history, self._projects = history, projects
        holder = projects.holder(folder)
        self.top = holder.folder if holder else folder
        self._key = holder and projects.key_of_checkout(holder)
        is_on_disk = holder and os.path.lexists(f"{self.top}/.git")
        self.repository = GitRepository(self.top, scope.settings.env) if is_on_disk else None

    @cached_property
    def sessions(self) -> set[int]:
        """Those that ran in the project, or in no repository, in or above the folder."""
        return {row for _, rows in self._places for row in rows}

    def file_calls(self, paths: Sequence[str], with_reads: bool = False) -> list[FileCall]:
        """The calls on the files at these paths from the top, the earliest first.

        None has failed, but one whose outcome is not recorded may have.
        """
        found = (
            (session, message, number, recorded)
            for path in dict.fromkeys(paths)
            for session, message, number, recorded in _recorded(
                self._history, os.path.basename(path), with_reads
            )
            if self._is_same(recorded, path, session)
        )
        return with_calls(self._history, found)

    def all_edits(self, since: int, until: int) -> list[FileCall]:
        """The project's edits of any file within a period, the earliest first."""
        query = (
            "SELECT session, message, number, path FROM call_files JOIN messages ON id = message"
            " WHERE is_edit AND time BETWEEN ? AND ?"
        )
        found = self._history.db.execute(query, (since, until))
        return with_calls(self._history, (row for row in found if row[0] in self.sessions))

    def holds(self, recorded: str) -> bool:
        """Whether a recorded path is in one of the project's known folders."""
        return any(part_below(recorded, top) for top in self._tops)

    @cached_property
    def _places(self) -> list[tuple[catalog.Place, list[int]]]:
        def is_own(place: catalog.Place) -> bool:
            if self._key:
                return self._projects.key_of(place) == self._key
            return bool(place.cwd) and part_below(self.top, place.cwd or "") is not None

        gathered = catalog.gathered(self._history.db, by_path=False, by_folders=False)
        return [(place, rows) for place, rows in gathered if is_own(place)]

    @cached_property
    def _tops(self) -> set[str]:
        if not self._key:
            return {comparable(self.top)}
        recorded = (place.project for place, _ in self._places if place.project)
        return set(map(comparable, (self.top, *self._projects.folders(self._key), *recorded)))

    def _is_same(self, recorded: str, path: str, session: int) -> bool:
        """Whether a session's recorded path is the file at `path` from the top."""
        if comparable(recorded) == comparable(f"{self.top}/{path}") or self._resolves_to(recorded, path):
            return not self._is_foreign(session)
        if not (self._key and comparable(recorded).endswith((f"/{path}", f"/{path.lower()}"))):
            return False
        top = comparable(recorded)[: -len(path) - 1]
        if top in self._tops:
            return comparable(recorded) == comparable(f"{top}/{path}") and not self._is_foreign(session)
        return session in self.sessions and self._is_lost_checkout(top, path)

    def _resolves_to(self, recorded: str, path: str) -> bool:
        return os.path.isabs(recorded) and os.path.realpath(recorded) == f"{self.top}/{path}"

    def _is_foreign(self, session: int) -> bool:
        """Whether a session ran in another project that once had the same folder."""
        if session in self.sessions or not (entry := self._history.entry(session)):
            return False
        place = entry.place
        return bool(self._key and place.repository and comparable(place.project or "") in self._tops)

    def _is_lost_checkout(self, top: str, path: str) -> bool:
        """Whether a folder may have been a clone or a worktree, which was gone before it was looked at."""
        if os.path.isdir(native(top)):
            holder = self._projects.look(top)
            return bool(
                holder and holder.folder == top and self._projects.key_of_checkout(holder) == self._key
            )
        if below := [part for known in self._tops if (part := part_below(top, known))]:
            return "worktree" in min(below, key=len).rpartition("/")[0]
        return "/" in path  # A bare name such as README.md is in every project.


class ProjectFile(NamedTuple):
    """A file, which need not exist. `path` counts from the top of its `tree`."""

    tree: WorkTree
    path: str

    @property
    def whole_path(self) -> str:
        return os.path.join(self.tree.top, self.path)

    def read(self) -> str | None:
        """What is on disk now."""
        path = native(self.whole_path)
        if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_FILE:
            return None
        try:
            with open(path, "rb") as file:
                return decode(file.read())
        except OSError as error:
            raise BadRequest(f"Cannot read {path}: {error.strerror}", "Check its permissions") from error

    def paths(self) -> list[str]:
        """Its path, and those that it had before."""
        repository = self.tree.repository
        return [self.path, *(repository.former_paths(self.path) if repository else ())]


def tree_at(history: History, scope: Scope, folder: str) -> WorkTree | None:
    """The tree that holds a folder. None if that is closed to the caller, who then learns nothing of it."""
    projects = Projects.load(history.db, scope.settings)
    folders = dict.fromkeys((folder, os.path.realpath(folder)))
    if not all(scope.admits(place_on_disk(projects, ANY_CLIENT, one)) for one in folders):
        return None
    return WorkTree(history, scope, projects, os.path.realpath(folder))


def find_file(history: History, scope: Scope, name: str, folder: str) -> ProjectFile | None:
    """The file that a name means in a folder. If there is none, the one recorded file whose path ends so."""
    if not name.strip() or "\0" in name:
        raise BadRequest(f"{name!r} is not a file's name", "Give a path, such as src/main.py")
    name = native(name)
    whole = expand(name if name.startswith("~") else os.path.join(folder, name), scope.settings.home)
    if not (file := _file_at(history, scope, whole)):
        return None
    if os.path.isdir(whole):
        raise BadRequest(f"{name} is a folder", "Name a file, or try `threadkeep sessions --file FOLDER/`")
    if (
        os.path.lexists(whole)
        or name.startswith(("/", "~", "../"))
        or file.tree.file_calls([file.path], True)
    ):
        return file
    return _by_ending(history, scope, os.path.normpath(name), file.tree) or file


def _file_at(history: History, scope: Scope, whole: str) -> ProjectFile | None:
    if not scope.admits(place_on_disk(scope.projects, ANY_CLIENT, os.path.dirname(whole))):
        return None
    real = os.path.realpath(whole)
    tree = tree_at(history, scope, os.path.dirname(real))
    return ProjectFile(tree, well_formed(os.path.relpath(real, tree.top))) if tree else None


def _by_ending(history: History, scope: Scope, name: str, here: WorkTree) -> ProjectFile | None:
    rows = _recorded(history, os.path.basename(name), with_reads=True)
    calls = with_calls(history, (row for row in rows if portable(row[3]).endswith(f"/{name}")))
    paths = dict.fromkeys(one.path for one in reversed(calls) if history.keeps(one.call.row))
    own = [path for path in paths if here.holds(path)]
    files: dict[str, ProjectFile] = {}
    covered: set[str] = set()  # The same file in other clones.
    for path in own or paths:
        if path not in covered and (file := _file_at(history, scope, expand(path, scope.settings.home))):
            files[path] = file
            covered |= {one.path for one in file.tree.file_calls([file.path], with_reads=True)}
        if len(files) > _NAMED_IN_ERROR:
            break
    if len(files) > 1:
        listed = history.masked(", ".join(list(files)[:_NAMED_IN_ERROR]))
        raise AmbiguousName(f"Several files are called {name}, such as {listed}", "Give more of its path")
    return next(iter(files.values()), None)


def _recorded(history: History, name: str, with_reads: bool) -> list[tuple[int, int, int, str]]:
    """The session, call, number and path of each visible use of a file whose name ends so, in any case."""
    pattern = "".join(letter if letter.isascii() else "_" for letter in name)
    query = "SELECT session, message, number, path FROM call_files WHERE (is_edit OR ?) AND path LIKE ?"
    return [row for row in history.db.execute(query, (with_reads, f"%{pattern}")) if history.sees(row[0])]


def with_calls(history: History, rows: Iterable[tuple[int, int, int, str]]) -> list[FileCall]:
    files: dict[int, dict[str, list[int]]] = {}
    sessions = set()
    for session, message, number, path in rows:
        files.setdefault(message, {}).setdefault(path, []).append(number)
        sessions.add(session)
    each = "IN (SELECT value FROM json_each(?))"
    calls = history.calls(f"calls.session {each} AND +calls.message {each}", list(sessions), list(files))
    return [
        FileCall(call, path, sorted(set(numbers)))
        for call in history.originals((call for call in calls if not call.failed), lambda call: call.row)
        for path, numbers in files[call.row.id].items()
    ]
