"""Taking, listing and restoring snapshots, and clearing up after ones that were cut short."""

import logging
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import UTC, datetime

import msgspec

from threadkeep.base.model import Json
from threadkeep.compat.anolisa import tarball
from threadkeep.compat.anolisa.errors import Invalid, Missing, ToolFailure, warned
from threadkeep.compat.anolisa.layout import META, StoreLayout
from threadkeep.compat.anolisa.paths import is_staged
from threadkeep.compat.anolisa.tree import FileTree
from threadkeep.compat.anolisa.wire import as_json, instant, new_id, now, stamp
from threadkeep.fs.durable import flush, new_file, opened_folder, write_file
from threadkeep.fs.folders import TreeItem, subfolder
from threadkeep.fs.locks import locked

_FOLDER = "snapshots"
_PLACE = f"{META}/{_FOLDER}"
_ARCHIVE, _SIDECAR = ".tar.gz", ".json"

_log = logging.getLogger(__name__)


class _Sidecar(msgspec.Struct):
    id: str
    name: str
    created_at: str
    size: int
    backend: str = "tar.gz"


class Snapshots:
    def __init__(self, layout: StoreLayout, tree: FileTree) -> None:
        self._layout, self._tree = layout, tree

    def take(self, name: str | None) -> Json:
        id = f"snap_{new_id()}"
        with (
            self._layout.meta_folder(_FOLDER) as folder,
            new_file(folder, id + _ARCHIVE, replace=False) as file,
        ):
            tarball.pack(self._tree, file)
            size = file.tell()
        return self._describe(_Sidecar(id=id, name=name or id, created_at=now(), size=size))

    def all(self) -> list[Json]:
        """Every snapshot, the oldest first."""
        ids = (_id_of(item, _ARCHIVE) for item in self._tree.files(_PLACE, _ARCHIVE))
        found = sorted(filter(None, map(self._sidecar, ids)), key=lambda one: instant(one.created_at))
        return [msgspec.structs.asdict(one) for one in found]

    def restore(self, id: str) -> None:
        """What it displaces goes to the trash. A repository stays, so that the restore is one more commit."""
        if not re.fullmatch(r"[A-Za-z0-9_.-]{1,128}", id) or ".." in id:
            raise Invalid(f"invalid snapshot id '{id}'; use 1 to 128 of A-Z a-z 0-9 _ . - and no '..'")
        if not self._tree.find(path := f"{_PLACE}/{id}{_ARCHIVE}"):
            raise Missing(f"snapshot {id}")
        with self._lock() as is_ours:
            if not is_ours:
                raise ToolFailure("other: another snapshot restore or reclaim is in progress")
            with self._tree.opened(path) as file, self._staging(id) as staging:
                tarball.unpack(file, staging)
                with (
                    self._layout.meta_folder(f"trash/{stamp()}-{id}") as trash,
                    opened_folder(self._layout.root) as root,
                ):
                    _swap(root, staging, trash)

    @warned("clearing up")
    def reclaim(self) -> None:
        """Remove what snapshots that were cut short left. A sound archive with no sidecar is given one."""
        cutoff = time.time() - self._layout.config.snapshot_reclaim.min_artifact_age_secs
        with self._lock() as is_ours:
            for place in (META, _PLACE) if is_ours else ():
                with suppress(Missing):
                    for item in list(self._tree.walk(place, 1, lambda _: True)):
                        if self._is_leftover(item) and item.status.st_mtime < cutoff:
                            self._discard(item)

    @warned("clearing up")
    def reclaim_staged(self) -> None:
        """Writes that were cut short. This walks the whole store."""
        cutoff = time.time() - self._layout.config.snapshot_reclaim.min_artifact_age_secs
        for item in self._tree.walk(admits=lambda path: path not in (META, ".git")):
            if item.is_file and is_staged(os.path.basename(item.path)) and item.status.st_mtime < cutoff:
                self._discard(item)

    def _is_leftover(self, item: TreeItem) -> bool:
        place, name = os.path.split(item.path)
        if name.endswith(".partial") or is_staged(name) or (name[0] == "." and name.endswith(".staging")):
            return True
        if place != _PLACE or not item.is_file:
            return False
        if name.endswith(_ARCHIVE):
            return not self._is_sound(item)
        return name.endswith(_SIDECAR) and not self._has_archive(_id_of(item, _SIDECAR))

    def _has_archive(self, id: str) -> bool:
        archive = self._tree.find(f"{_PLACE}/{id}{_ARCHIVE}")
        return archive is not None and self._is_sound(archive)

    def _is_sound(self, archive: TreeItem) -> bool:
        """Whether an archive is whole. One of the recorded size is trusted, so that a start reads none."""
        id, size = _id_of(archive, _ARCHIVE), archive.status.st_size
        if (sidecar := self._sidecar(id)) and sidecar.size == size:
            return True
        try:
            with self._tree.opened(archive.path) as file:
                tarball.verify(file)
        except tarball.Damaged:
            return False
        if not sidecar:
            self._describe(
                _Sidecar(
                    id=id,
                    name=id,
                    created_at=datetime.fromtimestamp(archive.status.st_mtime, UTC).isoformat(),
                    size=size,
                )
            )
        return True

    def _discard(self, item: TreeItem) -> None:
        _log.info("removing the leftover %r", item.path)
        place, name = os.path.split(item.path)
        with subfolder(self._layout.root, place) as folder:
            if item.is_folder:
                shutil.rmtree(name, dir_fd=folder)
            else:
                os.unlink(name, dir_fd=folder)

    def _sidecar(self, id: str) -> _Sidecar | None:
        with suppress(ToolFailure, msgspec.DecodeError):
            return msgspec.json.decode(self._tree.text(f"{_PLACE}/{id}{_SIDECAR}"), type=_Sidecar)
        return None

    def _describe(self, sidecar: _Sidecar) -> Json:
        described = msgspec.structs.asdict(sidecar)
        with self._layout.meta_folder(_FOLDER) as folder:
            write_file(folder, sidecar.id + _SIDECAR, [as_json(described).encode()])
        return described

    def _lock(self) -> AbstractContextManager[bool]:
        return locked(os.path.join(self._layout.meta, ".restore.lock"), 0)

    @contextmanager
    def _staging(self, id: str) -> Iterator[int]:
        name = f".{id}.staging"
        with self._layout.meta_folder(_FOLDER) as folder:
            shutil.rmtree(name, ignore_errors=True, dir_fd=folder)
            try:
                with subfolder(folder, name, create=True) as staging:
                    yield staging
            finally:
                shutil.rmtree(name, ignore_errors=True, dir_fd=folder)


def _id_of(item: TreeItem, ending: str) -> str:
    return os.path.basename(item.path).removesuffix(ending)


def _swap(root: int, staging: int, trash: int) -> None:
    present = set(os.listdir(root))
    staying = present & {META, ".git"}
    moves = [(name, root, trash) for name in present - staying]
    moves += [(name, staging, root) for name in set(os.listdir(staging)) - staying]
    with ExitStack() as undo:
        for name, source, target in moves:
            os.rename(name, name, src_dir_fd=source, dst_dir_fd=target)
            undo.callback(os.rename, name, name, src_dir_fd=target, dst_dir_fd=source)
        undo.pop_all()
    flush(trash)
    flush(root)
