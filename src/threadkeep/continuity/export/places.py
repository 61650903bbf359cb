"""Where a kept file belongs now. The home, or the agent's folder, may have moved since it was read."""

import os

from threadkeep.agents import files_of
from threadkeep.agents.discovery import extra_roots, find_files
from threadkeep.base.settings import Settings
from threadkeep.formats.scan import Scan
from threadkeep.fs.paths import is_within


class Places:
    """For one agent, in the present home and environment."""

    def __init__(self, settings: Settings, client: str) -> None:
        self._settings, self._client = settings, client
        self._roots = [folder for _, folder in extra_roots(settings) if os.path.isdir(folder)]
        self._stores = find_files(settings._replace(exclude_clients=()), [client]).stores.get(client, [])

    def of(self, path: str, is_in_place: bool) -> str | None:
        """None if that cannot be told. `is_in_place` says that the session still has a file there."""
        agent, home = files_of(self._client), self._settings.home
        if any(is_within(path, root) for root in self._roots):
            return path
        # The default folder is still read once a variable has moved the agent, which no longer looks there.
        is_default = agent.place(path, Scan(self._client, home, {})) == path
        if any(is_within(path, store) for store in self._stores) and (is_in_place or not is_default):
            return path
        if moved := agent.place(path, Scan(self._client, home, self._settings.env)):
            return moved
        return path if is_within(path, home) or os.path.isdir(os.path.dirname(path)) else None
