"""The folders that may hold runs, and the proof that one is usable."""

import errno
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from threadkeep.base.settings import Settings
from threadkeep.fs.durable import opened_folder
from threadkeep.fs.folders import ensure_folder, item_in
from threadkeep.fs.paths import expand
from threadkeep.fs.system import host_uid, is_ours
from threadkeep.tuples import NamedTuple

_PROBES = 8
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW


class Base(NamedTuple):
    """A folder that holds runs. `given` is left as it is, and the `chosen` names below it must be ours."""

    given: str
    chosen: tuple[str, ...] = ()

    @property
    def path(self) -> str:
        return os.path.join(self.given, *self.chosen)


def candidates(settings: Settings, product: str = "threadkeep") -> list[Base]:
    """The bases to try, in order. Hosts may name one that only root can write, so none is binding."""
    env, found = settings.env, []
    if configured := settings.session_dir or env.get("MEMORY_SESSION_DIR", "").strip():
        found.append(Base(expand(configured, settings.home)))
    if runtime := env.get("XDG_RUNTIME_DIR", "").strip():
        found.append(Base(os.path.abspath(runtime), (product, "sessions")))
    temporary = os.path.abspath(env.get("TMPDIR", "").strip() or "/tmp")
    return [*found, Base(temporary, (f"{product}-sessions-{host_uid()}",))]


@contextmanager
def opened_base(base: Base) -> Iterator[int]:
    """The descriptor of a base that has just proved writable. Raises OSError with the reason if not."""
    ensure_folder(base.given)
    with ExitStack() as stack:
        folder = stack.enter_context(opened_folder(base.given))
        for name in base.chosen:
            folder = stack.enter_context(own_folder(folder, name))
        _probe(folder)
        yield folder


@contextmanager
def own_folder(parent: int, name: str) -> Iterator[int]:
    """Open a subfolder that is real, ours and closed to others, creating it if need be."""
    with suppress(FileExistsError):
        os.mkdir(name, 0o700, dir_fd=parent)
    if item_in(parent, name).is_symlink:  # Only for the message: opening refuses one too.
        raise OSError(errno.ELOOP, f"{name} is a symlink")
    with opened_folder(name, parent) as folder:
        status = os.fstat(folder)
        # Root is not exempt, or any user could own a root server's files.
        if not is_ours(status):
            raise OSError(errno.EPERM, f"{name} belongs to uid {status.st_uid}")
        if status.st_mode & 0o777 != 0o700:
            os.fchmod(folder, 0o700)
            # Some network and FUSE mounts report success and change nothing.
            if os.fstat(folder).st_mode & 0o077:
                raise OSError(errno.EPERM, f"{name} stays open to other users")
        yield folder


def _probe(folder: int) -> None:
    """Create and remove a file, as a read-only folder passes every lesser test."""
    for number in range(_PROBES):
        name = f".threadkeep-probe-{os.getpid()}-{number}"
        try:
            os.close(os.open(name, _NEW_FILE, 0o600, dir_fd=folder))
        except FileExistsError:
            if item_in(folder, name).is_symlink:
                raise OSError(errno.ELOOP, f"{name} is a symlink") from None
        else:
            os.unlink(name, dir_fd=folder)
            return
    raise OSError(errno.EEXIST, f"{_PROBES} stale probe files are in the way")
