"""Which notes exist, and whether they have changed. This runs before every search, so it reads none."""

import os
from contextlib import suppress

from threadkeep.base.model import NOTE_PREFIX, Gap
from threadkeep.fs.encoding import well_formed
from threadkeep.fs.folders import ABSENT, item_in, subfolder
from threadkeep.fs.paths import is_within
from threadkeep.tuples import NamedTuple

RESERVED = ("index.md", "log.md")
DEEPEST = 32

_FOLDER = os.O_RDONLY | os.O_DIRECTORY


class Listing(NamedTuple):
    """Each note's path, with a string that changes whenever its file does, and where notes may be missed."""

    signatures: dict[str, str]
    gaps: list[Gap]

    def hides(self, path: str) -> bool:
        """Whether a note at `path` may exist without being listed."""
        return any(is_within(NOTE_PREFIX + path, gap.path) for gap in self.gaps)


def survey(notes_dir: str) -> Listing:
    found = Listing({}, [])
    try:
        _walk(os.open(notes_dir, _FOLDER), "/", found)
    except OSError as error:
        # A link to nothing may lead to a disk that is not mounted.
        if error.errno not in ABSENT or os.path.lexists(notes_dir):
            cause = f"is the notes folder {notes_dir}, which cannot be read ({error.strerror})"
            found.gaps.append(_gap("/", cause, "Make it a readable folder, or change `notes_dir`"))
    found.gaps.sort()
    return found


def signatures(notes_dir: str) -> dict[str, str]:
    """Each note's path, with a string that changes whenever its file does."""
    return survey(notes_dir).signatures


def signature(notes_dir: str, path: str) -> str | None:
    """What `signatures` has for one path."""
    *folders, name = path.removeprefix("/").split("/")
    if len(folders) > DEEPEST or not (is_concept(name) and all(map(is_visible, folders))):
        return None
    with suppress(OSError, ValueError), subfolder(notes_dir, "/".join(folders)) as folder:
        if (item := item_in(folder, name)).is_file:
            return _signature(item.status)
    return None


def modified(signature: str) -> int:
    """When the file that has a signature was written, in nanoseconds."""
    return int(signature.split(":")[2])


def is_visible(name: str) -> bool:
    """Whether a name is not hidden and is UTF-8. Any other could be neither stored in a ref nor typed."""
    if not name or name[0] == ".":
        return False
    return name.isascii() or not any("\ud800" <= character <= "\udfff" for character in name)


def is_concept(name: str) -> bool:
    return name.endswith(".md") and name not in RESERVED and is_visible(name)


def _walk(folder: int, prefix: str, found: Listing) -> None:
    """List an open folder, and close it."""
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                name = entry.name
                if name[0] == ".":
                    continue
                try:
                    is_file = entry.is_file(follow_symlinks=False)
                    if is_file and (name[-3:] != ".md" or name in RESERVED):
                        continue
                    if not (is_file or entry.is_dir(follow_symlinks=False)):
                        continue
                    # The usual name passes without a call; this loop is most of an idle catch-up.
                    if not (name.isascii() or is_visible(name)):
                        found.gaps.append(_gap(prefix + name, "has a name that is not UTF-8", "Rename it"))
                    elif is_file:
                        found.signatures[prefix + name] = _signature(entry.stat(follow_symlinks=False))
                    elif prefix.count("/") > DEEPEST:
                        found.gaps.append(
                            _gap(prefix + name, f"is over {DEEPEST} folders deep", "Move it up")
                        )
                    else:
                        _walk(
                            os.open(name, _FOLDER | os.O_NOFOLLOW, dir_fd=folder), f"{prefix}{name}/", found
                        )
                except OSError as error:
                    if error.errno not in ABSENT:  # Otherwise it was removed since it was listed.
                        found.gaps.append(
                            _gap(prefix + name, f"cannot be read ({error.strerror})", "Make it readable")
                        )
    finally:
        os.close(folder)


def _gap(path: str, cause: str, remedy: str) -> Gap:
    return Gap(client="notes", path=NOTE_PREFIX + path, cause=well_formed(cause), remedy=remedy)


def _signature(status: os.stat_result) -> str:
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
