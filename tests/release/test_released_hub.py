"""Today's hub serves a database that the release wrote."""

import pytest
from helpers import holders

from release import pinned
from release.surface import restored_hub

SESSIONS = pinned.load("sessions")


@pytest.fixture(scope="module")
def restored(postgres, tmp_path_factory):
    """Ada pushed all that she has and shared the shop with Bob's team. Eve is in no team."""
    with restored_hub(tmp_path_factory.mktemp("hub"), postgres) as hub_and_users:
        yield hub_and_users


@pytest.fixture
def users(restored):
    return restored[1]


def test_every_message_is_there_under_its_ref(users):
    for name, session in SESSIONS.items():
        if session["messages"]:
            shown = users["ada"].api("GET", f"show?ref={name}")["messages"]
            expected = [(ref, text) for ref, *_, text in session["messages"]]
            assert sorted((one["ref"], one["text"]) for one in shown) == sorted(expected), name


def test_teams_and_shares_hold(users):
    def readers(word):
        return [name for name, user in users.items() if user.snippets(word)]

    assert users["bob"].api("GET", "me")["teams"] == ["backend"]
    assert readers("importer") == readers("failover") == ["ada", "bob"]
    assert readers("marmots") == readers("otters") == readers("lemurs") == ["ada"]


def test_notes_and_checkpoints_are_there(users):
    ada = users["ada"]
    assert "Indent with spaces." in ada.api("GET", "note?ref=note:@ada/style.md")["text"]
    assert ada.api("GET", "checkpoint?session=root-opencode")["messages"] == [
        {"role": "user", "content": "a plugin handed over this beluga"}
    ]


def test_what_was_forgotten_is_refused_from_a_machine_of_that_release(users):
    def session(client, name, text, time=1_773_500_000_000):
        message = {"ref": "m" + "1" * 16, "role": "user", "time": time, "text": text, "number": 0}
        times = {"started": time, "updated": time}
        return {"client": client, "id": name, "project": {}, **times, "messages": [message]}

    sessions = [
        session("claude-code", "gone-session", "a quagga"),
        session("pi", "new-text", "it is quagga-7731-stripes"),
        session("pi", "new-period", "a quagga", time=1_770_720_000_000),
    ]
    receipt = users["ada"].api("POST", "push", {"machine": "desk", "sessions": sessions})
    assert (receipt["stored"], users["ada"].snippets("quagga")) == (0, [])


def test_the_member_that_pushed_carries_on(restored, store, cli, open_memory):
    hub, users = restored
    pinned.unpack("store", "store", store)
    pinned.released_sql(
        store, "UPDATE marks SET peer = replace(peer, ?, ?)", pinned.load("hub")["url"], hub.url
    )
    held = users["ada"].api("GET", "held")
    cli("hub", "login", hub.url, "--token", users["ada"].token)
    memory = open_memory(THREADKEEP_HUB_PATIENCE_MS="60000")
    planner = memory.open_session("planner")
    planner.append("user", "and now a capybara")
    cli("hub", "push")  # The choice of projects is remembered.
    held["sessions"][f"custom:{planner.id}"] += 1
    assert users["ada"].api("GET", "held") == held
    assert users["bob"].snippets("capybara") == ["and now a capybara"]
    assert holders(memory, '"the codex importer"') == ["root-codex"]
