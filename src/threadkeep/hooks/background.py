"""Catching up behind the agent's back, so that today's session is indexed before tomorrow's asks."""

from threadkeep.base.settings import Settings
from threadkeep.hooks.event import Event
from threadkeep.sync.background import sync_in_background


def catch_up(settings: Settings) -> None:
    sync_in_background(settings)


def end(settings: Settings, event: Event) -> None:
    from threadkeep.hooks.hints import remove_old_claims

    catch_up(settings)
    remove_old_claims(settings.store)
