"""Choosing sessions by OpenClaw's own flags: --agent, --all-agents and --store."""

import os

from threadkeep.agents.openclaw import config as configuration
from threadkeep.agents.openclaw.discovery import database_paths, find_stores
from threadkeep.agents.openclaw.reader import stores_of
from threadkeep.base.errors import BadSetting, NotFound, Unreadable
from threadkeep.formats.keys import agent_id, split_key
from threadkeep.formats.scan import Scan, Source
from threadkeep.formats.spec import StoreChoice
from threadkeep.formats.summary import Summary


class ChosenStores:
    def __init__(self, choice: StoreChoice, scan: Scan) -> None:
        (agent, all_agents, store), env, home = choice, scan.env, scan.home
        state = configuration.active_state(env, home)
        try:
            config = configuration.load_config(state, env, home)
        except Unreadable as error:
            raise BadSetting(f"OpenClaw's configuration {error.cause}", error.remedy) from error
        if agent and store and not all_agents and _owns(config, agent, store):
            store = None  # The SQLite era allows both flags if they name the same database.
        self._stores = config.select(agent, all_agents, store)
        self._is_one_agent = agent is not None
        self._is_by_path = store is not None
        self._scan = scan
        named = (path for store in self._stores for path in (store.path, *database_paths(store)))
        self._paths = set(map(os.path.realpath, named))

    def sources(self) -> list[Source]:
        """The files of a store given by path, which discovery may never have seen."""
        if not self._is_by_path:
            return []
        find_stores(self._scan, self._stores)
        for gap in self._scan.gaps[: not self._scan.sources]:
            raise NotFound(f"{gap.path} {gap.cause}", gap.remedy)
        if not self._scan.sources:
            raise NotFound(
                f"There is no store at {self._stores[0].path}", "Name a sessions.json or a .sqlite file"
            )
        return self._scan.sources

    def has(self, summary: Summary) -> bool:
        agents = {store.agent for store in self._stores}
        if self._is_one_agent and split_key(summary.details.key or "")[0] not in (None, *agents):
            return False  # Agents can share one store.
        if stores_of(summary):
            return any(os.path.realpath(path) in self._paths for path in stores_of(summary))
        # No index lists a reset or deleted transcript, so it goes by its agent.
        return not self._is_by_path and summary.details.agent in agents


def _owns(config: configuration.Config, agent: str, store: str) -> bool:
    own, named = (database_paths(config.store(agent_id(agent), template)) for template in (None, store))
    return any(os.path.isfile(path) for path in set(own) & set(named))
