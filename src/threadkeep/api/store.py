"""An open store: its settings, archive, index and masker, and keeping them up to date."""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self

from threadkeep.archive import sources
from threadkeep.archive.database import ARCHIVE, BUSY_SECONDS, FORGETTING, Archive, get_meta
from threadkeep.base.errors import StoreError, ThreadkeepError
from threadkeep.base.masking.masker import Masker
from threadkeep.base.model import Json, SyncReport
from threadkeep.base.settings import HUB_LOGIN, Settings, is_outdated, load_settings
from threadkeep.search.index import Index
from threadkeep.sync.background import sync_in_background
from threadkeep.sync.batches import Observer
from threadkeep.sync.run import Syncer

# Imported when first used, so that a search loads none of them.
if TYPE_CHECKING:
    from threadkeep.continuity.checkpoints.store import Checkpoints
    from threadkeep.family.current import CurrentTree
    from threadkeep.remote.replica import Replica
    from threadkeep.sync.preview import Preview
    from threadkeep.sync.watch import Follower

_CATCH_UP_SECONDS = 2.0


class Store:
    """Safe to share between threads. It follows config.toml, and a replaced database, from its next call.

    Whatever changes what a search finds goes through here. Reading goes through a `View`.
    """

    def __init__(
        self,
        settings: Settings,
        discovers: bool = True,
        timeout: float = BUSY_SECONDS,
        may_spawn: bool = False,
    ) -> None:
        """Open it. Unless it `discovers`, no agent's folder is read. `timeout` bounds waits for a writer.

        Only our own programs `may_spawn` workers: a library user's process is not ours.
        """
        self.archive = Archive(settings.store, timeout)
        self.index = Index(settings.store, self.archive.is_read_only)
        self.configured_path = settings.store
        self._discovers, self._may_spawn = discovers, may_spawn
        self._overrides: dict[str, Json] = {}
        self._latest = self._configured(settings)
        self._file = self.archive.file()

    @classmethod
    def open(
        cls, path: str | None = None, env: Mapping[str, str] | None = None, discovers: bool = True
    ) -> Self:
        """For our own programs: open the store at `path` or the configured one, creating it if need be."""
        return cls(load_settings(os.environ if env is None else env, path), discovers, may_spawn=True)

    @classmethod
    @contextmanager
    def open_or_empty(cls, env: Mapping[str, str]) -> Iterator[Self]:
        """Open the configured store. If there is none, an empty one stands in, and is gone afterwards."""
        from tempfile import TemporaryDirectory

        settings = load_settings(env)
        if os.path.lexists(os.path.join(settings.store, ARCHIVE)) or os.path.isfile(settings.store):
            with cls(settings) as store:
                yield store
        else:
            with TemporaryDirectory() as folder, cls(settings._replace(store=folder)) as store:
                store.configured_path = settings.store
                yield store

    def close(self) -> None:
        self.index.close()
        self.archive.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def settings(self) -> Settings:
        return self._current.settings

    @property
    def syncer(self) -> Syncer:
        return self._current.syncer

    @property
    def masker(self) -> Masker:
        syncer = self.syncer
        with self.archive.reading() as db:
            return syncer.masker(db)

    @property
    def tree(self) -> "CurrentTree":
        return self._current.tree

    @property
    def checkpoints(self) -> "Checkpoints":
        from threadkeep.continuity.checkpoints.store import Checkpoints

        return Checkpoints(self.settings)

    @property
    def replica(self) -> "Replica":
        from threadkeep.remote.replica import Replica

        current = self._current
        return Replica(
            settings=current.settings,
            archive=self.archive,
            syncer=current.syncer,
            is_signed_in=self.is_signed_in,
        )

    @property
    def is_signed_in(self) -> bool:
        """Whether it has a hub's login right now, so that a running server follows a login or a logout."""
        return os.path.lexists(os.path.join(self.archive.store, HUB_LOGIN))

    def is_new(self) -> bool:
        with self.archive.reading() as db:
            return sources.is_empty(db)

    def is_forgetting(self) -> bool:
        with self.archive.reading() as db:
            return get_meta(db, FORGETTING) is not None

    def with_settings(self, settings: Settings) -> Self:
        """The same open store, with whatever differs in `settings` overriding config.toml."""
        from copy import copy

        before, other = self.settings._asdict(), copy(self)
        changes = {name: value for name, value in settings._asdict().items() if value != before[name]}
        other._overrides = self._overrides | changes
        other._latest = self._configured(settings)
        return other

    @property
    def library(self) -> Self:
        """The same open store, with the librarian's bundle as its notes."""
        settings = self.settings
        if not settings.guest_bundle:
            return self
        return self.with_settings(settings._replace(notes_dir=settings.guest_bundle))

    def notes_changed(self, paths: list[str]) -> None:
        """Have these notes indexed, unless they are a guest bundle's, which stays out of the shared index."""
        current = self._current
        if current.settings.notes_dir != current.settings.guest_bundle:
            current.syncer.notes_changed(paths)

    def catch_up(
        self, observer: Observer | None = None, timeout: float = _CATCH_UP_SECONDS, is_brief: bool = True
    ) -> list[str]:
        """Sync if anything changed. Returns warnings instead of failing or waiting long.

        Unless it `is_brief`, it also sees an upgrade through, which is for a thread that nobody waits for.
        """
        try:
            if not self.finish_forgetting():
                return ["A `forget` is still at work, so some messages may be missing."]
        except StoreError as error:
            return [f"Could not finish a `forget` that was interrupted: {error}"]
        return self.syncer.catch_up(timeout, observer, is_brief)

    def upgrade_in_background(self) -> list[str]:
        """Leave the rest of an upgrade to another process, and say so. Not for a library user's process."""
        if not (self.settings.background_sync and self.syncer.is_upgrade_waiting()):
            return []
        sync_in_background(self.settings)
        return ["threadkeep was upgraded, and goes on reading your history again in the background."]

    def follow(self) -> "Follower":
        """Start catching up in the background. The caller closes it."""
        from threadkeep.sync.watch import Follower

        # Within the time that a tool call waits, so that its reply can say who has the lock.
        catch_up = partial(self.catch_up, timeout=_CATCH_UP_SECONDS / 2, is_brief=False)
        return Follower(lambda: self.syncer, catch_up, self.archive.lock_path("watch"))

    def sync(self, observer: Observer | None = None) -> SyncReport:
        """Take in all that is new, apply the rule of retention, and tell the hub what was forgotten."""
        from threadkeep.upkeep.forget import retention

        if self.is_forgetting():
            self.replica.forgetter.finish()
        retention.follow_rule(self.archive, self.settings.retention_days)
        report = self.syncer.sync(observer)
        is_clock_trusted = retention.check_clock(self.archive)
        if self.settings.retention_days:
            report = self.replica.forgetter.expire(report, is_clock_trusted)
        if self.is_signed_in:
            from threadkeep.remote.hub.membership import deliver_queued

            deliver_queued(self.replica)
        return report

    def push_if_wanted(self) -> list[str]:
        """Push to the hub if the user has opted in to that. Returns warnings instead of failing."""
        if not self.is_signed_in:
            return []
        from threadkeep.remote.hub.automatic import push_if_wanted

        return push_if_wanted(self.replica)

    @contextmanager
    def pushing(self) -> Iterator[None]:
        """Have a server push in the background, and once more when it ends, if the user has opted in."""
        from threadkeep.remote.hub.automatic import BackgroundPusher, is_wanted

        with closing(BackgroundPusher(lambda: self.replica)):
            yield
        # A server often ends with its agent's session, and is not given the time for a push.
        with suppress(ThreadkeepError):
            if self._discovers and self.is_signed_in and is_wanted(self.replica):
                sync_in_background(self.settings)

    def preview(self) -> "Preview":
        """What a sync would keep, and where it would send anything."""
        from threadkeep.sync.preview import preview

        return preview(self.archive, self.syncer.plan(retry=True), self.settings, self.is_signed_in)

    def import_file(self, path: str, observer: Observer | None = None) -> SyncReport:
        from threadkeep.agents.imports.files import import_source

        with import_source(path, self.settings.store, self.settings.record_limit_mb) as source:
            return self.syncer.take([source], observer)

    def finish_forgetting(self) -> bool:
        """Complete a `forget` that was interrupted. False while one is still at work."""
        if self.is_forgetting() and not self.archive.is_read_only:
            self.replica.forgetter.finish(timeout=0)
        return not self.is_forgetting()

    def _configured(self, settings: Settings) -> "_Configured":
        syncer = Syncer(settings, self.archive, self.index, self._discovers, self._may_spawn)
        return _Configured(settings, self.archive, syncer, self._discovers)

    @property
    def _current(self) -> "_Configured":
        earlier, file = self._latest.settings, self.archive.file()
        if file != self._file or is_outdated(earlier):
            settings = load_settings(earlier.env, earlier.store)._replace(**self._overrides)
            self.archive.upgrade()
            self.index.close()
            latest = self._configured(settings)
            latest.syncer.wrote()
            self._latest, self._file = latest, file
        return self._latest


class _Configured:
    """The parts of a store that depend on its settings. They are remade when those change."""

    def __init__(self, settings: Settings, archive: Archive, syncer: Syncer, discovers: bool) -> None:
        self.settings, self._archive, self._discovers = settings, archive, discovers
        self.syncer = syncer

    @cached_property
    def tree(self) -> "CurrentTree":
        from threadkeep.family.current import CurrentTree

        return CurrentTree(self._archive, self.settings, self._discovers)
