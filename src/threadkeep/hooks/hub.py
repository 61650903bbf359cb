"""Whether a hint may come from the hub. It is asked before the hub's client is loaded."""

import os

from threadkeep.access.scope import Scope
from threadkeep.base.settings import HUB_LOGIN


def asks_hub(scope: Scope) -> bool:
    settings = scope.settings
    is_on = settings.hub_hint_ms and settings.hub_patience_ms
    return bool(is_on and not scope.conversation and os.path.lexists(os.path.join(settings.store, HUB_LOGIN)))
