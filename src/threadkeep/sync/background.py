"""A sync in a process of its own, which outlives the hook or the server that asks for it."""

import sys

from threadkeep.base.settings import Settings
from threadkeep.fs.system import start_detached


def sync_in_background(settings: Settings) -> None:
    if settings.background_sync:
        env = {**settings.env, "THREADKEEP_HOME": settings.store}
        # Without -P, a folder of our name in the agent's project would be run instead.
        start_detached([sys.executable, "-P", "-m", "threadkeep", "sync"], env)
