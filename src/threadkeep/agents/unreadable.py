"""Agents whose history threadkeep does not read. `doctor` names those that are installed."""

from collections.abc import Iterator
from contextlib import suppress

from threadkeep.agents.discovery import homes
from threadkeep.agents.signs import Signs
from threadkeep.base.settings import Settings

_NO_READER = "threadkeep has no reader for its files"
# Each one's signs, and the reason.
_UNREADABLE = {
    "Amp": (("APP/amp",), "it keeps its threads on its maker's server"),
    "Windsurf": ((".codeium/windsurf", "APP/Windsurf"), "it encrypts its conversations"),
    "Continue": ((".continue/sessions",), _NO_READER),
    "OpenHands": ((".openhands/conversations",), _NO_READER),
}


def unreadable_agents(settings: Settings) -> Iterator[str]:
    """A sentence for each of them that is installed."""
    seen: list[Signs] = []
    for home, env in homes(settings):
        with suppress(OSError):  # Discovery reports a home that cannot be listed.
            seen.append(Signs(home, env))
    for title, (signs, reason) in _UNREADABLE.items():
        if place := next((place for one in seen for sign in signs for place in one.places(sign)), None):
            yield f"{title} is installed ({place}), but its history is not kept: {reason}."
