"""Listing and lifting tombstones, and names that could mean two things."""

import shutil

import pytest
from agents import Claude, Hermes
from helpers import repository, texts
from hub_history import listed

from threadkeep import AmbiguousName


def tombstones(cli):
    return cli.json("forget", "--list")["tombstones"]


@pytest.mark.parametrize("Agent", [Claude, Hermes])
@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("session", ["doomed"]),
        ("project", ["--project", "/work/shop"]),
        ("text", ["--text", "quagga"]),
        ("period", ["--until", "2026-04-01"]),
    ],
)
def test_lifting_takes_back_what_the_agent_still_has(Agent, kind, words, home, cli, memory):
    Agent(home, id="doomed").user("the quagga plan").assistant("a fine plan")
    memory.sync()
    before = memory.show("doomed").messages
    for _ in range(2):
        cli("forget", *words, "--yes")
        (tombstone,) = tombstones(cli)
        assert tombstone["kind"] == kind and "quagga" not in str(tombstone)
        assert "Nothing was changed" in cli("forget", "--lift", tombstone["name"]).stdout
        assert memory.search("quagga") == []
        cli("forget", "--lift", tombstone["name"], "--yes")
        assert tombstones(cli) == [] and memory.show("doomed").messages == before


def test_a_text_is_lifted_by_itself_and_others_stay_forgotten(home, cli, memory):
    session = Claude(home).user("quagga and tapir")
    memory.forget(text="quagga")
    memory.forget(text="tapir")
    cli("forget", "--lift", "-", "--yes", input="Quagga\n")
    assert texts(memory, session.id) == ["quagga and [forgotten]"]
    assert "forget --list" in cli("forget", "--lift", "nothing", status=1).stderr


def test_a_lift_reaches_the_hub_and_the_other_machines(laptop, join, ada):
    devbox = join("devbox")
    session = Claude(laptop.home, cwd=laptop.shop).user("quagga plan")
    shutil.copytree(laptop.home / ".claude", devbox.home / ".claude")
    laptop.push_shop()
    devbox.push_shop()
    laptop.cli("forget", session.id, "--yes")
    (tombstone,) = tombstones(devbox.cli)
    devbox.push()
    assert listed(ada) == devbox.found("quagga") == []
    devbox.cli("forget", "--lift", tombstone["name"], "--yes")
    devbox.push()
    assert listed(ada) == [session.id]
    laptop.push()
    assert tombstones(laptop.cli) == [] and [hit.machine for hit in laptop.search("quagga")] == [None]


def test_an_ambiguous_name_is_refused(home, memory):
    for owner in ("work", "play"):
        Claude(home, id=f"abcdef-{owner}", cwd=repository(home / owner / "api")).user("quagga")
    for channel in ("signal", "discord"):
        Hermes(home, row={"source": channel, "chat_id": "7"}).user("quagga")
    for request in ({"project": "api"}, {"session": "abcdef"}, {"peer": "7"}):
        with pytest.raises(AmbiguousName):
            memory.forget(**request)
    assert len(memory.sessions()) == 4
