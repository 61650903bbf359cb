"""Machines that are signed in to the shared hub, through a relay."""

import pytest
from hub_relay import relaying
from machines import Machine

SHOP = "git@example.com:acme/shop.git"


class Member(Machine):
    """`shop` is its clone of one repository, at a path that no other machine has."""

    def __init__(self, folder, name, user, url, **variables):
        # A loaded machine must not pass for a slow hub.
        settings = {"THREADKEEP_MACHINE_NAME": name, "THREADKEEP_HUB_PATIENCE_MS": "60000"}
        super().__init__(folder, name, **settings | variables)
        self.user, self.shop = user, self.clone(f"{name}-shop", SHOP)
        self.cli("hub", "login", url, "--token", user.token)

    def push(self, *words, **options):
        return self.cli.json("hub", "push", *words, **options)

    def push_shop(self, **options):
        return self.push("--project", self.shop, **options)


@pytest.fixture
def relay(hub):
    with relaying(hub) as started:
        yield started


@pytest.fixture
def ada(add_user):
    return add_user("ada", "backend")


@pytest.fixture
def join(tmp_path, relay, ada):
    """Signs a new machine in, by default as Ada."""
    return lambda name, user=ada, **variables: Member(tmp_path, name, user, relay.url, **variables)


@pytest.fixture
def laptop(join):
    return join("laptop")
