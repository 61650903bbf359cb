"""Which notes exist, and whether they have changed. This runs before every search, so it reads none."""

import os
import stat

RESERVED = ("index.md", "log.md")
DEEPEST = 32

_FOLDER = os.O_RDONLY | os.O_DIRECTORY


def signatures(notes_dir: str) -> dict[str, str]:
    """Each note's path, with a string that changes whenever its file does."""
    found: dict[str, str] = {}
    _walk(notes_dir, None, "/", found)
    return found


def signature(notes_dir: str, path: str) -> str | None:
    """What `signatures` has for one path."""
    *folders, name = path.removeprefix("/").split("/")
    if len(folders) > DEEPEST or not (is_concept(name) and all(map(is_visible, folders))):
        return None
    opened = []
    try:
        opened.append(os.open(notes_dir, _FOLDER))
        for folder in folders:
            opened.append(os.open(folder, _FOLDER | os.O_NOFOLLOW, dir_fd=opened[-1]))
        status = os.stat(name, dir_fd=opened[-1], follow_symlinks=False)
    except (OSError, ValueError):
        return None
    finally:
        for descriptor in opened:
            os.close(descriptor)
    return _signature(status) if stat.S_ISREG(status.st_mode) else None


def is_visible(name: str) -> bool:
    """A name that is not UTF-8 could be neither stored in a ref nor typed."""
    if not name or name[0] == ".":
        return False
    return name.isascii() or not any("\ud800" <= character <= "\udfff" for character in name)


def is_concept(name: str) -> bool:
    return name.endswith(".md") and name not in RESERVED and is_visible(name)


def _walk(place: str, parent: int | None, prefix: str, found: dict[str, str]) -> None:
    try:
        folder = os.open(place, _FOLDER if parent is None else _FOLDER | os.O_NOFOLLOW, dir_fd=parent)
    except OSError:
        return
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                name = entry.name
                # The usual name passes without a call; this loop is most of an idle catch-up.
                if name[0] == "." or not (name.isascii() or is_visible(name)):
                    continue
                try:
                    if not entry.is_file(follow_symlinks=False):
                        if prefix.count("/") <= DEEPEST and entry.is_dir(follow_symlinks=False):
                            _walk(name, folder, f"{prefix}{name}/", found)
                    elif name[-3:] == ".md" and name not in RESERVED:
                        found[prefix + name] = _signature(entry.stat(follow_symlinks=False))
                except OSError:
                    continue  # Removed since it was listed.
    finally:
        os.close(folder)


def _signature(status: os.stat_result) -> str:
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
