"""Erasing from the store's plain files. Every step is safe to repeat."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress

from threadkeep.archive.tombstones import Tombstones
from threadkeep.checkpoints import files as checkpoints
from threadkeep.clients.lines import first_object
from threadkeep.config import Settings
from threadkeep.family.ledger import Ledger
from threadkeep.fs.durable import flush, opened_folder, remove_litter, write_file
from threadkeep.model import SessionKey
from threadkeep.notes import bundle
from threadkeep.notes.notebook import Notebook

_LOGS = ("session-logs", "hook-failures")
_TRACES = "traces"
_NOTE_COPIES = ("note-versions", "note-drafts")


def erase(settings: Settings, tombstones: Tombstones, sessions: list[str], notes: list[str]) -> None:
    """`sessions` lose their checkpoints, and `notes` go with every earlier version."""
    store = settings.store
    for session in sessions:
        _remove(f"{store}/{checkpoints.FOLDER}/{checkpoints.folder_name(session)}")
    _erase_notes(settings, notes)
    _remove(f"{store}/{_TRACES}")  # A model's words may stem from anything that it read.
    _clean_ledger(store, tombstones)
    traces = [name.encode() for name in (*notes, *sessions)]
    for path in (f"{settings.notes_dir}/log.md", *_files(*(f"{store}/{name}" for name in _LOGS))):
        _rewrite(
            path,
            lambda data: b"".join(
                line for line in data.splitlines(True) if not any(trace in line for trace in traces)
            ),
        )
    if not tombstones.texts:
        return
    for path in _files(f"{store}/{checkpoints.FOLDER}"):
        _clean_checkpoint(path, tombstones)
    with bundle.writing(settings):
        for path in _files(settings.notes_dir, *(f"{store}/{name}" for name in (*_NOTE_COPIES, *_LOGS))):
            _rewrite(path, lambda data: tombstones.without_texts(data, is_json=False))
        for folder in (settings.notes_dir, f"{store}/{_NOTE_COPIES[0]}"):
            _clean_names(folder, tombstones)


def _erase_notes(settings: Settings, notes: list[str]) -> None:
    if not notes:
        return
    with bundle.writing(settings):
        for path in notes:
            _remove(settings.notes_dir + path)
            _remove(f"{settings.store}/{_NOTE_COPIES[0]}{path}")
    Notebook(settings, lambda paths: None).write_indexes()


def _clean_ledger(store: str, tombstones: Tombstones) -> None:
    def is_kept(line: bytes) -> bool:
        record = first_object([line])
        key = SessionKey(record.get("client", ""), record.get("session", ""))
        return key not in tombstones.sessions and record.get("at", 0) * 1000 > tombstones.faded.get(key, -1)

    Ledger(store).rewrite(
        lambda lines: [tombstones.without_texts(line, is_json=True) for line in lines if is_kept(line)]
    )


def _clean_checkpoint(path: str, tombstones: Tombstones) -> None:
    folder, name = os.path.split(path)
    with open(path, "rb") as file:
        content = file.read()
    if name.endswith(checkpoints.TAIL):
        # The archive has these bytes, cleaned. The file itself cannot change and stay exact.
        stretches = checkpoints.read_tail(path)
        if any(
            tombstones.without_texts(data, False) != data
            for data in (content, *(one.data for one in stretches))
        ):
            _remove(path)
    elif (clean := tombstones.without_texts(content, is_json=True)) != content:
        with opened_folder(folder) as descriptor:
            write_file(descriptor, f"{name[:20]}-{checkpoints.digest(clean)}{checkpoints.MESSAGES}", [clean])
        _remove(path)


def _clean_names(top: str, tombstones: Tombstones) -> None:
    """A note's file is named after its title."""
    for folder, folders, names in os.walk(top, topdown=False):
        for name in (*names, *folders) if "/." not in folder.removeprefix(top) else ():
            clean = os.fsdecode(tombstones.without_texts(os.fsencode(name), is_json=False))
            if clean != name:
                while os.path.lexists(f"{folder}/{clean}"):
                    clean = f"_{clean}"
                os.rename(f"{folder}/{name}", f"{folder}/{clean}")


def _files(*tops: str) -> Iterator[str]:
    for top in tops:
        yield from [top] if os.path.isfile(top) else ()
        for folder, folders, names in os.walk(top):
            folders[:] = [name for name in folders if name != ".git"]
            with opened_folder(folder) as descriptor:
                remove_litter(descriptor, names)
            yield from (
                path
                for name in names
                if os.path.isfile(path := f"{folder}/{name}") and not os.path.islink(path)
            )


def _rewrite(path: str, change: Callable[[bytes], bytes]) -> None:
    with suppress(FileNotFoundError):
        with open(path, "rb") as file:
            data, mode = file.read(), os.fstat(file.fileno()).st_mode & 0o777
        if (clean := change(data)) != data:
            with opened_folder(os.path.dirname(path)) as folder:
                write_file(folder, os.path.basename(path), [clean], mode=mode)


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(path) if os.path.isdir(path) and not os.path.islink(path) else os.unlink(path)
        with opened_folder(os.path.dirname(path)) as folder:
            flush(folder)
