"""A signed-in store: its hub, and what it remembers about that hub and user."""

import json

from threadkeep.fs.system import machine_name
from threadkeep.remote.hub import login
from threadkeep.remote.hub.client import HubClient
from threadkeep.remote.projects import Choice
from threadkeep.remote.replica import HUB_PEER, Marks, Replica
from threadkeep.tuples import NamedTuple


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
        return self.replica.settings.machine_name or self.marks.get("machine") or machine_name()

    def keep_machine_name(self) -> None:
        """A host's name changes with a laptop's network and with each start of a container."""
        if not self.marks.get("machine"):
            self.marks.save({"machine": machine_name()})

    @property
    def choice(self) -> Choice:
        return Choice.parse(self.marks.get("choice"))

    def choose(self, choice: Choice) -> None:
        self.marks.save({"choice": json.dumps(choice)})

    def waiting(self, timeout: float, retries: int = 0) -> "Link":
        return self._replace(client=self.client._replace(timeout=timeout, retries=retries))

    @property
    def marks(self) -> Marks:
        return Marks(self.replica.archive, f"{HUB_PEER}{self.url} {self.user}")
