"""A store that the release wrote stays whole, and the same files keep the same refs."""

import pytest
from agents import FIRST_WRITERS
from helpers import holders, read_files, snippets

from release import pinned
from threadkeep import NotFound

SESSIONS = pinned.load("sessions")
FORGOTTEN = ["gone-session", "gone-child", "gone-project", "gone-faded"]
# A hook alone saw the first, and `forget` changed the others.
NOT_AS_ON_DISK = ("hooked", "lost-text", "lost-period")


def refs(sessions):
    return {name: [message[0] for message in session["messages"]] for name, session in sessions.items()}


def assert_still_forgotten(memory):
    assert snippets(memory, "quagga") == []
    assert "quagga" not in str(pinned.described(memory))
    assert {session.id for session in memory.sessions()}.isdisjoint(FORGOTTEN)
    assert snippets(memory, "door") == ["the door opens to [forgotten] only"]
    assert holders(memory, "okapi") == ["lost-period"]
    assert "Doomed" not in [note.title for note in memory.notes.all()]


def test_the_pinned_store_has_every_client_and_every_kind_of_tombstone(store):
    pinned.unpack("store", "store", store)
    assert pinned.released_sql(store, "PRAGMA user_version") == [(1,)]
    assert {kind for (kind,) in pinned.released_sql(store, "SELECT kind FROM tombstones")} == {
        "session", "text", "period", "cut", "faded", "project", "note", "expiry",
    }  # fmt: skip
    assert {name.partition(":")[0] for name in SESSIONS} == {
        "claude-code", "codex", "gemini-cli", "opencode", "openclaw", "prime-agent", "pi", "hermes",
        "chatgpt", "claude-web", "custom",
    }  # fmt: skip
    assert pinned.observed_keys(store) == pinned.load("observed")["in the store"]


@pytest.mark.parametrize("step", ["check", "sync", "rebuild"])
def test_sessions_and_messages_are_as_the_release_showed_them(released, step):
    getattr(released, step)()
    assert pinned.described(released) == SESSIONS
    assert released.check() == []
    assert_still_forgotten(released)


def test_every_ref_opens_its_message(released):
    for session in SESSIONS.values():
        for ref, *_, text in session["messages"]:
            assert [(one.ref, one.text) for one in released.show(ref, context=0).messages] == [(ref, text)]


def test_search_finds_every_kind_of_history(released):
    released.sync()
    for name in (key.partition(":root-")[2] for key in SESSIONS if ":root-" in key):
        assert holders(released, f'"the {name} importer"', file="cart.py") == [f"root-{name}"]
    found = {"dense": "c1", "deductible": "c2", "narwhal": "hooked", "ibex": "pulled", "lemurs": "guest"}
    assert {word: holders(released, word) for word in found} == {word: [found[word]] for word in found}
    assert [(hit.kind, hit.session) for hit in released.search("beluga")] == [("checkpoint", "root-opencode")]
    assert [hit.ref for hit in released.search("indent")] == ["note:/style.md"]


def test_families_hold(released):
    tree = [(session.id, session.relation, session.parent) for session in released.family("child-codex")]
    assert sorted(tree) == [
        ("child-codex", "subagent", "root-codex"),
        ("fork-codex", "fork", "root-codex"),
        ("root-codex", "root", None),
    ]


def test_agents_of_ones_own_carry_on(released):
    planner, coder = released.open_session("planner"), released.open_session("coder")
    assert [(one.relation, one.name) for one in coder.roster()] == [("parent", "planner")]
    coder.append("assistant", "Added the carts table", id="turn-1")
    coder.send("parent", "done", id="mail-1")
    assert coder.messages() == [
        {"role": "assistant", "content": "Added the carts table", "id": "turn-1", "metadata": {"tokens": 7}}
    ]
    assert [(mail.sender, mail.relation, mail.text) for mail in planner.inbox()] == [
        (f"custom:{coder.id}", "child", "done")
    ]
    assert coder.load_checkpoint() == [{"role": "user", "content": "a later wombat"}, {"step": 2}]


def test_notes_keep_their_versions(released):
    notes = released.notes
    assert {note.title: (note.body.strip(), note.project, note.is_deprecated) for note in notes.all()} == {
        "Use Redis": ("Carts live in Redis.", pinned.SHOP, True),
        "No Redis": ("Redis lost carts on failover.", pinned.SHOP, False),
        "Style": ("Indent with spaces.", None, False),
    }
    assert notes.check().conformant
    (earlier,) = notes.versions("/style.md")
    assert notes.restore("/style.md", earlier.version).body.strip() == "Indent with tabs."
    assert notes.restore("/fridays.md").body.strip() == "Deploy on Fridays."


def test_checkpoints_of_both_kinds_are_whole(released, cli):
    saved = cli.json("checkpoint", "list")["checkpoints"]
    coder = released.open_session("coder").id
    assert sorted(one["session"] for one in saved) == sorted(
        [coder, coder, "guest", "hooked", "root-opencode"]
    )
    assert cli.json("checkpoint", "read", "root-opencode")["messages"] == [
        {"role": "user", "content": "a plugin handed over this beluga"}
    ]


@pytest.mark.parametrize(
    "session",
    [
        "root-claude",
        "screenshot",
        "hooked",
        "root-codex",
        "root-gemini",
        "root-openclaw",
        "root-pi",
        "root-prime",
    ],
)
def test_restore_gives_the_agents_own_bytes(released, tmp_path, session):
    originals = read_files(pinned.unpack("store", "home", tmp_path / "originals")).values()
    released.restore(session, to=tmp_path / "restored")
    restored = read_files(tmp_path / "restored").values()
    assert restored and all(data in originals for data in restored)


def test_meeting_its_sources_again_adds_nothing_and_brings_nothing_forgotten_back(released, home):
    pinned.unpack("store", "home", home)
    released.sync()
    now = refs(pinned.described(released))
    now.pop("codex:expired", None)  # Retention is a rule, and it is not set here.
    assert now == refs(SESSIONS)
    assert_still_forgotten(released)
    with pytest.raises(NotFound):
        released.show("gone-session")


def test_a_fresh_sync_of_the_same_files_gives_the_same_refs(home, memory):
    pinned.unpack("store", "home", home)
    memory.sync()
    for export in (home / "exports").iterdir():
        memory.import_file(export)
    fresh = refs(pinned.described(memory))
    # The beluga came from a checkpoint, and not from these files.
    expected = {
        name: [ref for ref, *_, text in session["messages"] if "beluga" not in text]
        for name, session in SESSIONS.items()
        if session["about"]["path"] and name.partition(":")[2] not in NOT_AS_ON_DISK
    }
    assert {name: fresh.get(name) for name in expected} == expected


def test_a_sync_observes_under_the_same_keys(home, store, memory):
    """Other machines read these records, after a pull, with whichever release they have."""
    pinned.unpack("store", "home", home)
    for Agent in FIRST_WRITERS:
        Agent(home, cwd=home / "shop").user("in a repository that exists")
    memory.sync()
    today = pinned.observed_keys(store)
    for client, keys in pinned.load("observed")["by a sync"].items():
        assert set(keys) <= set(today[client]), client
