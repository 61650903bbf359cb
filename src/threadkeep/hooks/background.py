"""Catching up behind the agent's back, so that today's session is indexed before tomorrow's asks."""

import sys

from threadkeep.base.settings import Settings
from threadkeep.fs.system import start_detached
from threadkeep.hooks.event import Event


def catch_up(settings: Settings) -> None:
    if settings.background_sync:
        # Without -P, a folder of our name in the agent's project would be run instead.
        start_detached([sys.executable, "-P", "-m", "threadkeep", "sync"], settings.env)


def end(settings: Settings, event: Event) -> None:
    from threadkeep.hooks.hints import remove_old_claims

    catch_up(settings)
    remove_old_claims(settings.store)
