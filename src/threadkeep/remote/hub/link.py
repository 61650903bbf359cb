"""A signed-in store: its hub, and what it remembers about that hub and user."""

import json

from threadkeep.base.model import Json
from threadkeep.fs.system import machine_name
from threadkeep.remote import wire
from threadkeep.remote.hub import login
from threadkeep.remote.hub.client import HubClient
from threadkeep.remote.projects import Choice
from threadkeep.remote.replica import HUB_PEER, Marks, Replica
from threadkeep.tuples import NamedTuple

_RESTRICTIONS = ("exclude_clients", "exclude_projects", "exclude_paths", "sealed_projects")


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

    def keep_restrictions(self) -> None:
        """Remember what is excluded and sealed, for a push in a process that lacks the user's variables."""
        rules = json.dumps({name: getattr(self.replica.settings, name) for name in _RESTRICTIONS})
        if rules != self.marks.get("restrictions"):
            self.marks.save({"restrictions": rules})

    def with_kept_restrictions(self) -> "Link":
        settings, kept = self.replica.settings, json.loads(self.marks.get("restrictions") or "{}")
        both: dict[str, Json] = {
            name: tuple(dict.fromkeys((*rules, *getattr(settings, name)))) for name, rules in kept.items()
        }
        return self._replace(replica=self.replica._replace(settings=settings._replace(**both)))

    def has_project(self, key: str) -> bool:
        """Whether the hub has a project for this user. Asking tells it nothing of the project."""
        return any(held.key == key for held in self.client.get("projects", wire.ProjectList).projects)

    def waiting(self, timeout: float, retries: int = 0) -> "Link":
        return self._replace(client=self.client._replace(timeout=timeout, retries=retries))

    @property
    def marks(self) -> Marks:
        return Marks(self.replica.archive, f"{HUB_PEER}{self.url} {self.user}")
