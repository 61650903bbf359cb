"""A signed-in store: its hub, and what it remembers about that hub and user."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from threadkeep.base.model import Json
from threadkeep.fs.system import machine_name
from threadkeep.remote.hub import login
from threadkeep.remote.hub.client import HubClient
from threadkeep.remote.projects import Choice
from threadkeep.remote.replica import HUB_PEER, Replica


class Link(NamedTuple):
    replica: Replica
    client: HubClient

    @classmethod
    def of(cls, replica: Replica) -> "Link":
        return cls(replica, HubClient(login.load(replica.settings.store), replica.settings.env))

    @property
    def url(self) -> str:
        return self.client.login.url

    @property
    def user(self) -> str:
        return self.client.login.user

    @property
    def machine(self) -> str:
        return self.replica.settings.machine_name or machine_name()

    @property
    def choice(self) -> Choice:
        return Choice.parse(self.saved("choice"))

    def choose(self, choice: Choice) -> None:
        self.save({"choice": json.dumps(choice)})

    def waiting(self, timeout: float, retries: int = 0) -> "Link":
        return self._replace(client=self.client._replace(timeout=timeout, retries=retries))

    def saved(self, name: str) -> Json:
        return self.replica.saved(self._peer, name)

    def saved_under(self, prefix: str) -> dict[str, Json]:
        return self.replica.saved_under(self._peer, prefix)

    def save(self, values: Mapping[str, str | int | None]) -> None:
        self.replica.save(self._peer, values)

    @property
    def _peer(self) -> str:
        return f"{HUB_PEER}{self.url} {self.user}"
