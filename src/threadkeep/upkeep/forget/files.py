"""Erasing from the store's plain files. Every step is safe to repeat."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress

from threadkeep.archive.tombstones.model import Tombstone, Tombstones
from threadkeep.archive.tombstones.texts import Texts
from threadkeep.base.errors import StoreError
from threadkeep.base.model import SessionKey, to_milliseconds
from threadkeep.base.settings import Settings
from threadkeep.continuity.checkpoints import files as checkpoints
from threadkeep.continuity.checkpoints.store import Checkpoints
from threadkeep.derive.filtering import TombstoneFilter, cleaned_messages
from threadkeep.derive.own_records import SPAWN
from threadkeep.family.ledger import Ledger
from threadkeep.formats.values import first_object
from threadkeep.fs.durable import flush, opened_folder, remove_litter, write_file
from threadkeep.notes import bundle, indexes, listing, log
from threadkeep.notes.notebook import Notebook
from threadkeep.notes.scrubbing import without_texts
from threadkeep.upkeep.forget.database import Unfinished

_LOGS = ("session-logs", "hook-failures")
_TRACES = "traces"
_VERSIONS, _DRAFTS = "note-versions", "note-drafts"


def erase(settings: Settings, tombstones: Tombstones, work: Unfinished) -> None:
    store = settings.store
    for session in work.sessions:
        _remove(f"{store}/{checkpoints.FOLDER}/{checkpoints.folder_name(session)}")
    for session, since, until in work.checkpoints:
        for saved in Checkpoints(settings).saved(session):
            if since <= to_milliseconds(saved.time) <= until:
                _remove(saved.path)
    _erase_notes(settings, work.notes)
    _remove(f"{store}/{_TRACES}")  # A model's words may stem from anything that it read.
    _clean_ledger(store, tombstones)
    named = Tombstones(work.texts)
    _clean_logs(store, [*work.notes, *work.sessions], named.texts)
    if named:
        for path in walk(f"{store}/{checkpoints.FOLDER}"):
            _clean_checkpoint(path, named)
        _clean_notes(
            settings, Tombstones([*work.texts, *(Tombstone("words", one) for one in work.slugs)]).texts
        )


def walk(*tops: str) -> Iterator[str]:
    """The regular files below some folders."""
    for top in tops:
        for folder, folders, names in os.walk(top):
            folders[:] = [name for name in folders if name != ".git"]
            paths = (f"{folder}/{name}" for name in names)
            yield from (path for path in paths if os.path.isfile(path) and not os.path.islink(path))


def is_note(top: str, path: str) -> bool:
    """Whether a file below `top` is Markdown, and not hidden. Any other is left whole."""
    return path.endswith(".md") and "/." not in path.removeprefix(top)


def _erase_notes(settings: Settings, notes: list[str]) -> None:
    """They go with every earlier version, and with their entries in the log."""
    if not notes:
        return
    with bundle.writing(settings):
        _rewrite(f"{settings.notes_dir}/log.md", lambda data: log.without_entries(data, notes))
        for path in notes:
            _remove(settings.notes_dir + path)
            _remove(f"{settings.store}/{_VERSIONS}{path}")
    Notebook(settings, lambda paths: None).write_indexes()


def _clean_ledger(store: str, tombstones: Tombstones) -> None:
    def cleaned(line: bytes) -> bytes:
        record = first_object([line])
        key = SessionKey(record.get("client", ""), record.get("session", ""))
        if key in tombstones.sessions or record.get("at", 0) * 1000 <= tombstones.faded.get(key, -1):
            return b""
        return TombstoneFilter(tombstones, key, SPAWN, "lines", 0)(line)

    Ledger(store).rewrite(lambda lines: list(filter(None, map(cleaned, lines))))


def _clean_logs(store: str, names: list[str], texts: Texts) -> None:
    """A log's line about a session or a note has its whole name, in quotes or after a client's."""
    wanted = "|".join(re.escape(json.dumps(name)[1:-1]) for name in names)
    mention = re.compile(rf"""(?:["']|[a-z]:)(?:{wanted})(?![\w.-]*\w)""")

    def cleaned(data: bytes) -> bytes:
        lines = data.decode(errors="replace").splitlines(keepends=True)
        kept = "".join(line for line in lines if not (names and mention.search(line)))
        return texts.erased(kept).encode()

    for path in walk(*(f"{store}/{name}" for name in _LOGS)):
        _rewrite(path, cleaned)


def _clean_checkpoint(path: str, tombstones: Tombstones) -> None:
    folder, name = os.path.split(path)
    with opened_folder(folder) as descriptor:
        remove_litter(descriptor, [name])
    if not checkpoints.saved_names([name]):
        return
    try:
        is_stale = (
            _holds_text(path, tombstones) if name.endswith(checkpoints.TAIL) else _resave(path, tombstones)
        )
    except StoreError:
        with open(path, "rb") as file:  # It is damaged, and so of no use to anyone.
            is_stale = bool(tombstones.texts.found_in(file.read()))
    if is_stale:
        _remove(path)


def _holds_text(path: str, tombstones: Tombstones) -> bool:
    """The archive has a tail's bytes, cleaned. The file itself cannot change and stay exact."""
    for one in checkpoints.read_tail(path):
        key = SessionKey(one.client, one.owner.session)
        if TombstoneFilter(tombstones, key, one.kind, one.shape, 0)(one.data) != one.data:
            return True
    return False


def _resave(path: str, tombstones: Tombstones) -> bool:
    """Write a checkpoint's messages again under their new digest, if they have changed."""
    heading, (folder, name) = checkpoints.read_messages(path), os.path.split(path)
    messages = heading.pop("messages")
    if (clean := cleaned_messages(tombstones, SessionKey("", heading["session_id"]), messages)) is messages:
        return False
    content = checkpoints.pack_messages(heading, checkpoints.encode_messages(clean))
    with opened_folder(folder) as descriptor:
        write_file(descriptor, f"{name[:20]}-{checkpoints.digest(content)}{checkpoints.MESSAGES}", [content])
    return True


def _clean_notes(settings: Settings, texts: Texts) -> None:
    versions, has_changed = f"{settings.store}/{_VERSIONS}", False
    with bundle.writing(settings):
        for top in (settings.notes_dir, versions, f"{settings.store}/{_DRAFTS}"):
            for path in list(walk(top)):
                with opened_folder(os.path.dirname(path)) as folder:
                    remove_litter(folder, [os.path.basename(path)])
                is_ours = top == settings.notes_dir and indexes.is_generated(path)
                if is_note(top, path) and not is_ours:
                    has_changed |= _rewrite(path, lambda data: without_texts(data, texts))
        for top in (settings.notes_dir, versions):
            has_changed |= _clean_names(top, texts)
    if has_changed:
        Notebook(settings, lambda paths: None).write_indexes()


def _clean_names(top: str, texts: Texts) -> bool:
    """A note's file is named after its title, and so is the folder of its versions."""
    has_changed = False
    for folder, folders, names in os.walk(top, topdown=False):
        for name in (*names, *folders):
            if is_note(top, f"{folder}/{name}") and listing.is_concept(name):
                if (clean := f"{texts.erased(name.removesuffix('.md'))}.md") == name:
                    continue
                while os.path.lexists(f"{folder}/{clean}"):
                    clean = f"_{clean}"
                os.rename(f"{folder}/{name}", f"{folder}/{clean}")
                has_changed = True
    return has_changed


def _rewrite(path: str, change: Callable[[bytes], bytes]) -> bool:
    """Whether it changed. The file keeps its time, which may be all that dates a note."""
    with suppress(FileNotFoundError):
        with open(path, "rb") as file:
            data, status = file.read(), os.fstat(file.fileno())
        if (clean := change(data)) != data:
            with opened_folder(os.path.dirname(path)) as folder:
                write_file(folder, os.path.basename(path), [clean], mode=status.st_mode & 0o777)
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
            return True
    return False


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(path) if os.path.isdir(path) and not os.path.islink(path) else os.unlink(path)
        with opened_folder(os.path.dirname(path)) as folder:
            flush(folder)
