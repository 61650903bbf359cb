"""The parts of an open store that depend on its settings. They are remade when those change."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from threadkeep.access.scope import Scope
from threadkeep.api.history import History
from threadkeep.archive.database import Archive
from threadkeep.base.settings import HUB_LOGIN, Settings
from threadkeep.search.index import Index
from threadkeep.sync.run import Syncer

# Imported when first used, so that a search loads none of them.
if TYPE_CHECKING:
    from threadkeep.api.continuity import Continuity
    from threadkeep.api.families import Families
    from threadkeep.continuity.checkpoints.store import Checkpoints
    from threadkeep.remote.hub.joined import JoinedHistory
    from threadkeep.remote.store import Store


class Components:
    def __init__(self, settings: Settings, archive: Archive, index: Index, discovers: bool) -> None:
        self.settings, self._archive, self._discovers = settings, archive, discovers
        self.owner = Scope(settings)
        self.syncer = Syncer(settings, archive, index, discovers)
        self.history = History(
            settings, archive, index, self.syncer, lambda name: self.families.find(self.owner, name).session
        )

    @cached_property
    def families(self) -> "Families":
        from threadkeep.api.families import Families

        return Families(self.settings, self._archive, self.syncer, self._discovers)

    @cached_property
    def checkpoints(self) -> "Checkpoints":
        from threadkeep.continuity.checkpoints.store import Checkpoints

        return Checkpoints(self.settings)

    @cached_property
    def continuity(self) -> "Continuity":
        from threadkeep.api.continuity import Continuity

        return Continuity(self.settings, self._archive, self.syncer, self.history, self.joined)

    @cached_property
    def store(self) -> "Store":
        from threadkeep.remote.store import Store

        return Store(self.settings, self._archive, self.syncer)

    def is_signed_in(self) -> bool:
        """Asked each time, so that a running server follows a login or a logout."""
        return os.path.lexists(os.path.join(self.settings.store, HUB_LOGIN))

    def asks_hub(self, scope: Scope) -> bool:
        """An agent that is confined to a conversation stays on this machine."""
        return bool(self.settings.hub_patience_ms) and not scope.conversation and self.is_signed_in()

    def joined(self, scope: Scope) -> "JoinedHistory | None":
        if not self.asks_hub(scope):
            return None
        from threadkeep.remote.hub.joined import JoinedHistory

        return JoinedHistory(self.history, self.store)
