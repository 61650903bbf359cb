"""Starting in understory's place: its variables, and the checkpoints that it left in its bundle."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from threadkeep.api.store import Store
from threadkeep.base.errors import ThreadkeepError
from threadkeep.compat.understory.variables import translated
from threadkeep.continuity.checkpoints.files import digest
from threadkeep.formats.values import mapping, parse
from threadkeep.fs.durable import opened_folder, private_folder, write_file
from threadkeep.fs.folders import subfolder
from threadkeep.librarian.llm import endpoints
from threadkeep.notes.bundle import read_file

_CHECKPOINTS = ".checkpoints"
_RECEIPTS = "understory-checkpoints"


def in_understorys_place(store: Store, warn: Callable[[list[str]], None]) -> Store:
    """The store under understory's variables. A wrong endpoint is refused now, not at the first call."""
    settings, warnings = translated(store.settings)
    endpoints.primary(settings)
    endpoints.fallback(settings)
    store = store.with_settings(settings)
    warn([*warnings, *_take_checkpoints(store)])
    return store


def _take_checkpoints(store: Store) -> Iterator[str]:
    """Copy them, so that they are searchable. Yields a warning for each that cannot be used."""
    bundle = store.library.settings.notes_dir
    with suppress(OSError), subfolder(bundle, _CHECKPOINTS) as folder:
        for name in sorted(name for name in os.listdir(folder) if name.endswith(".json")):
            try:
                _take(store, folder, name)
            except (OSError, ValueError, ThreadkeepError) as error:
                yield f"{bundle}/{_CHECKPOINTS}/{name} is not searchable: {error}"


def _take(store: Store, folder: int, name: str) -> None:
    """Copy one checkpoint. Its receipt keeps it from coming back once it is pruned or forgotten."""
    settings, status = store.settings, os.stat(name, dir_fd=folder)
    receipt = digest(ascii((name, status.st_size, status.st_mtime_ns)).encode())
    if os.path.exists(os.path.join(settings.store, _RECEIPTS, receipt)):
        return
    document = parse(read_file(folder, name, settings.checkpoint_limit_mb).data)
    heading = mapping(document)
    lists = (
        each for each in (document, heading.get("messages"), *heading.values()) if isinstance(each, list)
    )
    if (messages := next(lists, None)) is None:
        raise ValueError("it has no array of messages")
    session = heading.get("sessionId") or heading.get("session_id") or name.removesuffix(".json")
    store.checkpoints.save(str(session), messages)
    with opened_folder(settings.store) as root, private_folder(root, _RECEIPTS) as receipts:
        write_file(receipts, receipt, [])
