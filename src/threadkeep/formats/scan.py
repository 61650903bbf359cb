"""Walking an agent's folders. Whatever cannot be used is reported, never passed over."""

import os
import re
import stat
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from xxhash import xxh3_64_intdigest

from threadkeep.base.errors import ACKNOWLEDGE
from threadkeep.base.model import Gap
from threadkeep.formats.sources import Format
from threadkeep.fs.paths import expand, is_within
from threadkeep.fs.places import app_folders
from threadkeep.tuples import NamedTuple

LINK_REMEDY = "Add the place that it leads to, to the `roots` setting"
FILE_LINK_REMEDY = f"Add the agent's folder that it leads into to the `roots` setting. {ACKNOWLEDGE}"
ACCESS_REMEDY = "Make it readable, or add it to `exclude_paths`"
UNREAD = 0  # The stamp of a file that is to be looked into, however it is found.


class Source(NamedTuple):
    """A file as found. Its `signature` changes whenever its content may have."""

    client: str
    path: str
    format: Format
    signature: str
    size: int
    modified_ns: int
    changed_ns: int


def stamp_of(path: str, signature: str) -> int:
    """A number for a file as it was. It is quicker to load and compare than its path and signature."""
    with suppress(ValueError):
        return _stamp(path, tuple(map(int, signature.split())))
    return UNREAD


def _stamp(path: str, numbers: tuple[int, ...]) -> int:
    # Python hashes numbers alike in every process. Should that change, each file is looked into once more.
    return hash((xxh3_64_intdigest(path.encode("utf-8", "surrogatepass")), numbers))


class Known(NamedTuple):
    """What earlier syncs have read: the stamps of the files, and whether a path is among them."""

    stamps: frozenset[int] = frozenset()
    has_path: Callable[[str], bool] = lambda path: False


NOTHING_KNOWN = Known()


class Focus(NamedTuple):
    """A hint that only one session's files are wanted, for an agent that names them after it."""

    session: str
    transcript: str

    def covers(self, path: str) -> bool:
        return self.session in path or self.transcript.startswith(path)


class Scan:
    """One client's search of one home: the user's own, or an extra root."""

    def __init__(self, client: str, home: str, env: Mapping[str, str], folder: str | None = None) -> None:
        """`folder` names the agent's folder directly, wherever `home` would put it."""
        self.client = client
        self.home = home
        self.env = env
        self._folder = folder
        self.sources: list[Source] = []
        self.gaps: list[Gap] = []
        self.stores: list[str] = []
        self.listed: list[str] = []
        # Most files are as the last sync left them. Those are only named, which halves the time.
        self.known = NOTHING_KNOWN
        self.unchanged: dict[int, str] = {}
        self.focus: Focus | None = None
        # A link to a folder is followed only into a root, which the user has named.
        self.roots: Sequence[str] = ()
        self.followed: set[str] = set()
        # The folders that sessions are known to have run in, for an agent that may keep history there.
        self.projects: Callable[[], Sequence[str]] = tuple

    def variable(self, name: str) -> str | None:
        """The path in an environment variable."""
        value = self.env.get(name, "").strip()
        return expand(value, self.home) if value else None

    def folders(self, default: str, *others: str | None) -> list[str]:
        """Those of the agent's folders that exist: `others`, then `default` under the home.

        A relocated agent's default folder is read too, since it may hold earlier history.
        """
        is_the_folder = self.home.endswith(f"/{default}")
        return self.among(*others, self.home and (self.home if is_the_folder else f"{self.home}/{default}"))

    def app_folders(self, *names: str, chosen: str | None = None) -> list[str]:
        """Those that exist of a program's own folders, wherever any system keeps them, after `chosen`."""
        within = (f"{folder}/{name}" for folder in app_folders(self.home, self.env) for name in names)
        return self.among(chosen, *within)

    def among(self, *candidates: str | None) -> list[str]:
        """Those of these folders that exist, or else the one that an extra root names for this agent."""
        return [
            path for path in ([self._folder] if self._folder else candidates) if path and self.store(path)
        ]

    def moved(self, path: str, tail: str, default: str, chosen: str | None) -> str | None:
        """The end of `path` that fits the pattern `tail`, under the folder `chosen` or else `default`."""
        found = re.fullmatch(f".*/({tail})", path, re.DOTALL)
        return found and f"{chosen or f'{self.home}/{default}'}/{found[1]}"

    def store(self, folder: str) -> bool:
        """Note a folder that the agent keeps history in. False if it is missing or already noted."""
        try:
            status = os.stat(folder)
            if not stat.S_ISDIR(status.st_mode):
                return False
            if any(os.path.samestat(status, os.stat(known)) for known in self.stores):
                return False
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError as error:
            self.gap(folder, f"cannot be opened ({error.strerror})", ACCESS_REMEDY)
            return False
        self.stores.append(folder)
        return True

    def entries(self, folder: str) -> list[os.DirEntry[str]]:
        """List a folder. A missing one is empty."""
        try:
            with os.scandir(folder) as entries:
                self.listed.append(folder)
                return list(entries)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            self.gap(folder, f"cannot be listed ({error.strerror})", ACCESS_REMEDY)
            return []

    def is_folder(self, entry: os.DirEntry[str]) -> bool:
        """Whether to descend into `entry`. A link to a folder outside the roots is reported instead."""
        if entry.is_dir(follow_symlinks=False):
            return True
        if not (entry.is_symlink() and os.path.isdir(entry.path)):
            return False
        target = os.path.realpath(entry.path)
        if not any(is_within(target, os.path.realpath(root)) for root in self.roots):
            self.gap(entry.path, "is a symlink, which is not followed", LINK_REMEDY)
            return False
        # Once each, since links can form a circle.
        is_new = target not in self.followed
        self.followed.add(target)
        return is_new

    def subfolders(self, folder: str) -> list[os.DirEntry[str]]:
        return [entry for entry in self.entries(folder) if self.is_folder(entry)]

    def database(self, path: str, format: Format) -> bool:
        """A database's latest changes may be only in its WAL."""
        return self.file(path, format, [f"{path}-wal"])

    def file(self, path: str, format: Format, companions: Sequence[str] = ()) -> bool:
        """Report a source if it exists. It also counts as changed when a companion does."""
        try:
            status = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError as error:
            self.gap(path, f"cannot be examined ({error.strerror})", ACCESS_REMEDY)
            return False
        if not stat.S_ISREG(status.st_mode):
            if stat.S_ISLNK(status.st_mode):
                self.gap(path, "is a symlink, which is not followed", FILE_LINK_REMEDY)
            else:
                self.gap(path, "is not a regular file", ACKNOWLEDGE)
            return False
        # ctime catches a rewrite that keeps both the size and the mtime.
        numbers: tuple[int, ...] = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        for companion in companions:
            with suppress(OSError):
                other = os.lstat(companion)
                if other.st_size:  # Merely reading a database leaves an empty WAL.
                    numbers += (other.st_size, other.st_mtime_ns)
        if (stamp := _stamp(path, numbers)) in self.known.stamps:
            self.unchanged[stamp] = path
        else:
            self.sources.append(self._source(path, format, numbers))
        return True

    def _source(self, path: str, format: Format, numbers: tuple[int, ...]) -> Source:
        _, size, modified, changed, *others = numbers
        if others:
            size, latest = size + sum(others[::2]), max(others[1::2])
            modified, changed = max(modified, latest), max(changed, latest)
        return Source(self.client, path, format, " ".join(map(str, numbers)), size, modified, changed)

    def folder(self, entry: os.DirEntry[str], format: Format) -> None:
        """Report a folder of files that never change, so that only a new one changes its signature."""
        with suppress(FileNotFoundError):
            status = entry.stat(follow_symlinks=False)
            modified = status.st_mtime_ns
            signature = f"{status.st_ino} {modified}"
            self.sources.append(Source(self.client, entry.path, format, signature, 0, modified, modified))

    def gap(self, path: str, cause: str, remedy: str) -> None:
        self.gaps.append(Gap(self.client, path, cause, remedy))
