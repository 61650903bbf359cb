"""Saving, listing, verifying and pruning checkpoints."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from threadkeep.access.identity import Conversation
from threadkeep.access.scope import is_excluded
from threadkeep.archive.tombstones import table
from threadkeep.archive.tombstones.model import Tombstones
from threadkeep.base.errors import BadRequest, NotFound, StoreError
from threadkeep.base.model import Json, SessionKey
from threadkeep.base.settings import Settings
from threadkeep.continuity.checkpoints import files
from threadkeep.continuity.checkpoints.files import Checkpoint
from threadkeep.derive.filtering import cleaned_messages
from threadkeep.formats.sources import Segment
from threadkeep.fs.durable import flush, opened_folder, private_folder, remove_litter, write_file
from threadkeep.fs.locks import holding
from threadkeep.fs.private import make_folder

_ID_LENGTH = 16 << 10


class Checkpoints:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._root = os.path.join(settings.store, files.FOLDER)

    def save(
        self,
        session: str,
        messages: Sequence[Json],
        client: str | None = None,
        cwd: str | None = None,
        conversation: Conversation | None = None,
    ) -> Checkpoint:
        """Durable on return. Saving what the latest checkpoint already holds adds nothing.

        What is forgotten is left out, and a session that is forgotten or excluded is refused.
        """
        tombstones, key = table.peek(self._settings.store), SessionKey(client or "", session)
        self._require_wanted(key, cwd, tombstones)
        try:
            body = files.encode_messages(cleaned_messages(tombstones, key, list(messages)))
        except (TypeError, ValueError, RecursionError) as error:
            raise BadRequest(
                f"The messages are not JSON ({error})", "Use dicts, lists, strings and numbers"
            ) from error
        limit = self._settings.checkpoint_limit_mb
        if len(body) > limit << 20:
            raise BadRequest(
                f"The checkpoint is over the limit of {limit} MiB",
                "Save less, or raise `checkpoint_limit_mb`",
            )
        heading = {"session_id": session, "client": client, "cwd": cwd, "conversation": conversation}
        saved = self._write(session, files.MESSAGES, lambda earlier: files.pack_messages(heading, body))
        assert saved is not None
        return saved

    def save_tail(self, session: str, new: Callable[[list[Json]], list[Segment]]) -> Checkpoint | None:
        """Save the segments that `new` gives for the headings of the session's earlier ones, if any."""

        def content(earlier: list[str]) -> bytes | None:
            headings: list[Json] = []
            for path in earlier:
                with suppress(OSError, ValueError, KeyError):
                    headings += files.heading_of(path)["stretches"] if path.endswith(files.TAIL) else []
            return files.pack_tail(session, segments) if (segments := new(headings)) else None

        return self._write(session, files.TAIL, content)

    def saved(self, session: str | None = None) -> list[Checkpoint]:
        """One session's checkpoints, or all, the oldest first."""
        found = []
        for path in self._paths(session):
            with suppress(FileNotFoundError):
                found.append(files.describe(path, session or _session_of(path)))
        return sorted(found, key=lambda checkpoint: os.path.basename(checkpoint.path))

    def latest_messages(self, session: str) -> list[Json] | None:
        return list(files.read_messages(path)["messages"]) if (path := self.latest_path(session)) else None

    def latest_path(self, session: str) -> str | None:
        """Of those that hold messages."""
        return next((path for path in reversed(self._paths(session)) if path.endswith(files.MESSAGES)), None)

    def read(self, name: str) -> Json:
        """The messages or transcript lines of a checkpoint's path, or of a session's latest."""
        paths = [name] if name in self._paths(None) else self._paths(name)
        if not paths:
            raise NotFound(f"{name!r} has no checkpoint", "See `threadkeep checkpoint list`")
        if paths[-1].endswith(files.MESSAGES):
            return files.read_messages(paths[-1])["messages"]
        return [
            line
            for segment in files.read_tail(paths[-1])
            for line in segment.data.decode(errors="replace").split("\n")
            if line
        ]

    def problems(self) -> list[str]:
        problems = []
        for path in self._paths(None):
            try:
                files.verified(path)
            except StoreError as error:
                problems += [str(error)] if os.path.lexists(path) else []
        return problems

    def prune(self, session: str | None, keep: int, is_archived: Callable[[str], bool]) -> list[Checkpoint]:
        """Remove all but each session's latest `keep` of each kind, sparing any that is not archived yet."""
        groups: dict[tuple[str, str], list[Checkpoint]] = {}
        for checkpoint in self.saved(session):
            groups.setdefault((os.path.dirname(checkpoint.path), checkpoint.kind), []).append(checkpoint)
        older = (checkpoint for group in groups.values() for checkpoint in group[: max(len(group) - keep, 0)])
        removed = [checkpoint for checkpoint in older if is_archived(checkpoint.path)]
        for checkpoint in removed:
            with suppress(FileNotFoundError):
                os.unlink(checkpoint.path)
        return removed

    def latest_heading(self, session: str) -> Json:
        """Whose the latest checkpoint of messages under an id is, or None."""
        with suppress(OSError, ValueError):
            return (path := self.latest_path(session)) and files.heading_of(path)
        return None

    def _require_wanted(self, key: SessionKey, cwd: str | None, tombstones: Tombstones) -> None:
        settings = self._settings
        if is_excluded(settings, key.client, cwd, None):
            raise BadRequest("Nothing was saved: the user excludes this project or agent", "Go on without it")
        for gone in tombstones.sessions:
            if gone.id == key.id and key.client in ("", gone.client):
                raise forgotten(gone)

    def _paths(self, session: str | None) -> list[str]:
        names = _listed(self._root) if session is None else [files.folder_name(session)]
        folders = [f"{self._root}/{name}" for name in sorted(names)]
        return [f"{folder}/{name}" for folder in folders for name in files.saved_names(_listed(folder))]

    def _write(
        self, session: str, suffix: str, make: Callable[[list[str]], bytes | None]
    ) -> Checkpoint | None:
        if not session or len(session) > _ID_LENGTH:
            raise BadRequest("Checkpoint session ID is required", "Give an id of 1 to 16,384 characters")
        folder_path = f"{self._root}/{files.folder_name(session)}"
        try:
            with self._session_folder(session) as folder:
                names = os.listdir(folder)
                remove_litter(folder, names)
                earlier = files.saved_names(names)
                if (content := make([f"{folder_path}/{name}" for name in earlier])) is None:
                    return None
                ending = f"-{files.digest(content)}{suffix}"
                if earlier and (name := earlier[-1]).endswith(ending) and _is_intact(f"{folder_path}/{name}"):
                    flush(folder)  # Its writer may have been killed before this step.
                else:
                    # A clock that was set back must not hide the newest one.
                    name = f"{max(time.time_ns(), int(earlier[-1][:20]) + 1 if earlier else 0):020d}{ending}"
                    write_file(folder, name, [content])
                return files.describe(f"{folder_path}/{name}", session)
        except OSError as error:
            remedy = "Free some space or fix its permissions; earlier checkpoints are whole"
            raise StoreError(f"Cannot save a checkpoint in {self._root}: {error.strerror}", remedy) from error

    @contextmanager
    def _session_folder(self, session: str) -> Iterator[int]:
        make_folder(self._settings.store)
        with (
            opened_folder(self._settings.store) as store,
            private_folder(store, files.FOLDER) as root,
            private_folder(root, files.folder_name(session)) as folder,
            holding(folder),
        ):
            if not os.listdir(folder):
                # Whoever made these folders may not have flushed them yet.
                flush(store)
                flush(root)
            yield folder


def forgotten(key: SessionKey) -> BadRequest:
    return BadRequest(
        f"Nothing was saved: the session {key} is forgotten",
        "Start another, or see `threadkeep forget --lift`",
    )


def _listed(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def _session_of(path: str) -> str:
    try:
        return str(files.heading_of(path)["session_id"])
    except (ValueError, KeyError):
        return os.path.basename(os.path.dirname(path))


def _is_intact(path: str) -> bool:
    try:
        files.verified(path)
    except StoreError:
        return False
    return True
