"""Which folders are one project, now and in the past.

A project's key is its remote, or else its latest folder.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress

from threadkeep.archive import checkouts
from threadkeep.archive.catalog import Place
from threadkeep.archive.checkouts import Checkout, Move
from threadkeep.archive.database import Archive, Connection
from threadkeep.base.rules import matches
from threadkeep.base.settings import Settings
from threadkeep.fs.paths import comparable, native, part_below, repository_root, work_tree
from threadkeep.fs.remotes import remote_of, stamp_of

_PEEK_SECONDS = 0.5
# Agents clone anything into these, so a rule for one says nothing about the repositories in it.
_SCRATCH = ("/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/private/var/folders")


class Projects:
    """What the store knows of repositories, with what this object has since seen on disk."""

    def __init__(self, settings: Settings, seen: Iterable[Checkout] = (), moves: Sequence[Move] = ()) -> None:
        self._settings, self.moves = settings, moves
        self.seen: list[Checkout] = []
        self._by_folder: dict[str, list[Checkout]] = {}
        self._by_stamp: dict[str, list[Checkout]] = {}
        self._on_disk: dict[str, Checkout | None] = {}
        self._at_top: dict[str, Checkout] = {}
        self._has_new_remotes = False
        self._by_key: dict[str, list[str]] | None = None
        self._names: dict[tuple[str, str | None], list[str]] = {}
        for checkout in seen:
            self._add(checkout)
        self._saved = len(self.seen)
        self._scratch = {*_SCRATCH, settings.env.get("TMPDIR", "").rstrip("/")}
        self._look_at_rules()

    @classmethod
    def load(cls, db: Connection, settings: Settings, with_worktrees: bool = True) -> "Projects":
        """Some agents make a worktree for each session, so a caller that can do without them does."""
        seen = checkouts.load(db, with_worktrees or bool(folder_rules(settings)))
        return cls(settings, seen, checkouts.moves(db))

    @classmethod
    def of_store(cls, settings: Settings) -> "Projects":
        """For a caller that has no connection."""
        if not os.path.exists(f"{settings.store}/archive.sqlite"):
            return cls(settings)
        with closing(Archive(settings.store, _PEEK_SECONDS)) as archive, archive.reading() as db:
            return cls.load(db, settings)

    def look(self, folder: str | None) -> Checkout | None:
        """The repository that holds a folder on disk now. It is known from here on."""
        if folder and folder not in self._on_disk:
            top = work_tree(folder, self._settings.home)
            self._on_disk[folder] = self._look_at(top) if top else None
        return self._on_disk[folder] if folder else None

    def look_for_moved(self, is_wanted: Callable[[str], bool] = bool) -> None:
        """Look beside each repository that has left its folder, where a rename puts it, and in this one."""
        with suppress(OSError):
            if is_wanted(current := os.getcwd()):
                self.look(current)
        mains = [one for one in self.seen if one.folder == one.project]
        for parent in {os.path.dirname(one.folder) for one in mains if not self._is_still_there(one)}:
            with suppress(OSError, ValueError):
                for folder in sorted(os.path.join(parent, name) for name in os.listdir(parent)):
                    if is_wanted(folder) and os.path.lexists(f"{folder}/.git"):
                        self.look(folder)

    def take_unsaved(self) -> list[Checkout]:
        unsaved, self._saved = self.seen[self._saved :], len(self.seen)
        return unsaved

    def holder(self, folder: str) -> Checkout | None:
        """The repository that holds a folder, or that last did if the folder is gone."""
        here = self.look(folder)
        if os.path.isdir(native(folder)) or not (earlier := self._around(folder)):
            return here
        return here if here and len(here.folder) >= len(earlier[-1].folder) else earlier[-1]

    def was_reused(self, checkout: Checkout) -> bool:
        """Whether another repository has been in its folder."""
        return len(set(map(self.key_of_checkout, self._by_folder[comparable(checkout.folder)]))) > 1

    def key(self, folder: str | None, remote: str | None = None) -> str | None:
        """The project of something that was recorded in `folder`, when that had `remote`."""
        seen = self._by_folder.get(comparable(folder), []) if folder else []
        if same := [one for one in seen if one.remote == (remote or "")]:
            return self.key_of_checkout(same[-1])
        if remote or not folder:
            return remote
        return self.key_of_checkout(seen[0]) if seen else comparable(folder)

    def key_of(self, place: Place) -> str | None:
        """Another machine's folders say nothing about this one's."""
        if place.machine:
            return place.repository or (place.project and comparable(place.project))
        return self.key(place.project, place.repository)

    def key_of_checkout(self, checkout: Checkout) -> str:
        history = self._by_stamp.get(checkout.stamp, [checkout])
        remotes = (one.remote for one in reversed(history) if one.remote)
        return next(remotes, None) or comparable(history[-1].project)

    def folders(self, key: str | None) -> list[str]:
        """Every folder that a project is known to have had, worktrees included, the latest last."""
        if self._by_key is None:
            self._by_key = {}
            for one in self.seen:
                self._by_key.setdefault(self.key_of_checkout(one), []).append(one.folder)
            for move in reversed(self.moves):
                folders = self._by_key.setdefault(self.key_of_move(move), [move.new])
                folders[:0] = [*self._by_key.get(self.key(move.old) or "", ()), move.old]
        return list(dict.fromkeys(reversed(self._by_key.get(key or "", []))))[::-1]

    def names(self, folder: str | None, key: str | None = None) -> list[str]:
        """A path, then the same place in each other folder of its project, which is `key` if that fits."""
        if not folder:
            return []
        if (folder, key) not in self._names:
            keys = [key] if key and self.part_of(folder, key) is not None else self.keys_around(folder)
            others = (top + (self.part_of(folder, one) or "") for one in keys for top in self._kin(one))
            self._names[folder, key] = list(dict.fromkeys([folder, *others]))
        return self._names[folder, key]

    def part_of(self, path: str, key: str | None) -> str | None:
        """What follows the top of the project in a path, such as "/api" or "". None if it is outside."""
        parts = (part_below(path, top) for top in self.folders(key))
        return min((part for part in parts if part is not None), key=len, default=None)

    def keys_around(self, folder: str) -> list[str]:
        """The projects that have held a folder, the outermost first."""
        moved = (move for move in self.moves for end in move[:2] if part_below(folder, end) is not None)
        keys = (*map(self.key_of_checkout, self._around(folder)), *map(self.key_of_move, moved))
        return list(dict.fromkeys(keys))

    def fits(self, rules: Sequence[str], folder: str | None, key: str | None = None) -> bool:
        """Whether a rule covers a folder, or the same place in another folder of its project."""
        if not (rules and folder):
            return False
        spreading = self._spreading(rules)
        return matches(folder, rules) or any(matches(name, spreading) for name in self.names(folder, key)[1:])

    def covers(self, rules: Sequence[str], place: Place) -> bool:
        """Whether a rule covers where a session started, or whose a note is."""
        if not rules:
            return False
        key = self.key_of(place)
        if self.fits(rules, place.project, key) or self.fits(rules, place.cwd, key):
            return True
        # Its own folder may be unknown here, such as another machine's.
        part = part_below(place.cwd or "", place.project or "/") or ""
        return any(self.fits(self._spreading(rules), top + part, key) for top in self.folders(key)[-1:])

    def folder_now(self, place: Place) -> str | None:
        """Where a session's folder is now: itself, else the same place in its project, else its top."""
        if not place.cwd:
            return None
        cwd = native(place.cwd)
        here = self.look(cwd)
        if os.path.isdir(cwd) and self._belongs(cwd, here, place):
            return cwd
        if not self.present_folder(self.key_of(place)):
            self.look_for_moved()
        if not (top := self.present_folder(self.key_of(place))):
            return cwd
        folder = top + (self.part_of(cwd, self.key_of(place)) or "")
        return folder if os.path.isdir(folder) else top

    def present_folder(self, key: str | None) -> str | None:
        """Where a project is now, if that is among the folders that have been seen."""
        for folder in reversed(self.folders(key) or [key or ""]):
            if os.path.isabs(folder := native(folder)) and os.path.isdir(folder):
                here = self.look(folder)
                if here and self.key_of_checkout(here) == key:
                    return here.project if os.path.lexists(f"{here.project}/.git") else here.folder
                if comparable(folder) == key and not (here and here.folder == folder):
                    return folder
        return None

    def key_of_move(self, move: Move) -> str:
        """The project that a move leads to, through any later ones."""
        target = move.new
        for later in self.moves:
            if later.time > move.time and comparable(later.old) == comparable(target):
                target = later.new
        return self.key(target) or target

    def _spreading(self, rules: Sequence[str]) -> list[str]:
        return [rule for rule in rules if rule not in self._scratch]

    def _kin(self, key: str) -> list[str]:
        """A project's folders, and those of any remote that it had before: a new URL lifts no rule."""
        seen = (one for folder in self.folders(key) for one in self._by_folder.get(comparable(folder), ()))
        former = {one.remote for one in seen if one.remote and self.key_of_checkout(one) == key}
        left = (one.folder for one in self.seen if one.remote == key) if self._has_new_remotes else ()
        return [
            *self.folders(key),
            *(one for remote in former - {key} for one in self.folders(remote)),
            *left,
        ]

    def _belongs(self, cwd: str, here: Checkout | None, place: Place) -> bool:
        """Whether a folder that exists still holds a session's project."""
        if here and self.key_of_checkout(here) == self.key_of(place):
            return True
        is_below = part_below(cwd, place.project or "/") is not None
        return is_below and not self.folders(self.key_of(place))

    def _is_still_there(self, checkout: Checkout) -> bool:
        return os.path.exists(checkout.folder) and stamp_of(checkout.project) == checkout.stamp

    def _around(self, folder: str) -> list[Checkout]:
        """The checkouts that have held a folder, the innermost and latest last."""
        return [one for above in _from_the_root(comparable(folder)) for one in self._by_folder.get(above, ())]

    def _look_at(self, top: str) -> Checkout:
        if top not in self._at_top:
            project = repository_root(top, self._settings.home) or top
            main = Checkout(project, project, remote_of(project) or "", stamp_of(project))
            self._at_top[top] = main._replace(folder=top)
            # A worktree still names its main folder after that was renamed.
            if not os.path.lexists(project) and (earlier := self._by_folder.get(comparable(project))):
                self._at_top[top] = earlier[-1]._replace(folder=top)
            elif top != project:
                self._add_if_new(main)
            self._add_if_new(self._at_top[top])
        return self._at_top[top]

    def _add_if_new(self, one: Checkout) -> None:
        in_folder = self._by_folder.get(comparable(one.folder), [None])[-1]
        if in_folder != one or self._by_stamp.get(one.stamp, [one])[-1].project != one.project:
            self._add(one)

    def _add(self, checkout: Checkout) -> None:
        self.seen.append(checkout)
        self._by_folder.setdefault(comparable(checkout.folder), []).append(checkout)
        if checkout.stamp:
            history = self._by_stamp.setdefault(checkout.stamp, [])
            history.append(checkout)
            self._has_new_remotes |= history[0].remote != checkout.remote
        self._by_key, self._names = None, {}

    def _look_at_rules(self) -> None:
        """A rule may name a clone, or a new folder, in which no session has run yet."""
        if not (rules := self._spreading(folder_rules(self._settings))):
            return
        from glob import glob

        for rule in (rule for rule in rules if rule[0] == "/"):
            for folder in (*map(os.path.dirname, glob(f"{rule}/*/.git")), *glob(rule), rule):
                if os.path.isdir(folder):
                    self.look(folder)
        if loose := [rule for rule in rules if rule[0] != "/"]:
            self.look_for_moved(lambda folder: matches(folder, loose))


def folder_rules(settings: Settings) -> tuple[str, ...]:
    return (*settings.exclude_projects, *settings.exclude_paths, *settings.sealed_projects)


def is_folder(key: str) -> bool:
    """Whether a project's key is a folder, which means that it has no remote."""
    return key.startswith(("/", "~", ".")) or "/" not in key


def _from_the_root(folder: str) -> Iterator[str]:
    parts = folder.split("/")
    return ("/".join(parts[:count]) for count in range(2, len(parts) + 1))
