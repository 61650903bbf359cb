"""`pull`, through a real ssh and sshd."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest
from agents import FIRST_WRITERS, Claude, Codex, OpenClaw
from helpers import by_id, kept_bytes, texts
from machines import Machine
from residue import traces
from ssh_server import running_sshd

from threadkeep.fs.remotes import remote_name


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    with running_sshd(tmp_path_factory.mktemp("ssh")) as server:
        yield server


@pytest.fixture
def pair(sshd, tmp_path):
    machines = [
        Machine(tmp_path, name, THREADKEEP_SSH_COMMAND=sshd.ssh_command) for name in ("laptop", "devbox")
    ]
    for machine in machines:
        sshd.serve(machine)
    yield machines
    with machines[0].open() as memory:
        assert memory.check() == []


def everything(machine):
    with machine.open() as memory:
        memory.sync()
        return {
            (one.client, one.id, one.title, one.cwd, one.relation, one.parent, one.depth, one.updated): (
                memory.show(f"{one.client}:{one.id}").messages
            )
            for one in memory.family()
        }


def test_every_agents_history_arrives_whole_and_outlives_a_rebuild(pair):
    laptop, devbox = pair
    for Agent in FIRST_WRITERS:
        parent = Agent(devbox.home).user("why is the importer slow?").shell("ls", "a b").rename("Importer")
        if Agent.has_subagents:
            Agent(devbox.home, parent=parent).user("profile it").assistant("It is the parser.")
    Claude(devbox.home).user("key sk-" + "a1" * 16 + " and data:image/png;base64," + "QUJD" * 500)
    assert laptop.cli.json("pull", "devbox", "--conversations")["messages"] > 40
    theirs = everything(devbox)
    shutil.rmtree(devbox.home)
    with laptop.open() as memory:
        memory.rebuild()
        assert {(one.machine, one.on_disk) for one in memory.sessions()} == {("devbox", False)}
    assert everything(laptop) == theirs
    assert "on devbox" in laptop.cli("search", "parser").stdout


def test_machines_that_pull_from_each_other_converge_without_duplicates(pair):
    laptop, devbox = pair
    shared = Claude(laptop.home).user("plan the migration")
    shutil.copytree(laptop.home / ".claude", devbox.home / ".claude")
    shared.assistant("The migration has three steps.")
    own = Codex(devbox.home).user("test the migration").shell("make", "built\n" * 5000)
    assert laptop.cli.json("pull", "devbox")["messages"] == 3
    assert devbox.cli.json("pull", "laptop")["messages"] == 1
    own.assistant("The migration passes.")
    later = laptop.cli.json("pull", "devbox")
    assert later["messages"] == 1 and later["bytes"] < 600
    assert laptop.cli.json("pull", "devbox")["sessions"] == 0
    assert everything(laptop) == everything(devbox)
    assert kept_bytes(laptop.store).count(b"plan the migration") == 1
    assert sorted(hit.machine or "" for hit in laptop.search("migration")) == ["", "", "devbox", "devbox"]


def test_a_repository_is_one_project_under_any_path(pair):
    laptop, devbox = pair
    there = devbox.clone("src/shop-main", "https://ada:hunter22@GitHub.com/acme/shop.git")
    Claude(devbox.home, cwd=there).user("cart bug on the devbox")
    Claude(devbox.home, cwd=devbox.clone("blog", "git@github.com:acme/blog")).user("cart of the blog")
    with devbox.open() as memory:
        memory.sync()
    shutil.rmtree(there)
    here = laptop.clone("code/shop", "git@github.com:acme/shop.git")
    laptop.cli("pull", "devbox", "--project", here)
    assert laptop.found("cart") == laptop.found("cart", project=here) == ["cart bug on the devbox"]
    with laptop.cli.mcp(cwd=here, THREADKEEP_CROSS_PROJECT="false") as agent:
        assert "cart bug on the devbox" in agent.call("memory_recall", query="cart")
    Claude(laptop.home, cwd=here).user("cart bug on the laptop")
    assert laptop.cli.json("pull", "devbox")["chosen"] == "github.com/acme/shop"
    assert [hit.project for hit in laptop.search("cart")] == [str(here)] * 2
    assert traces(laptop.store, "hunter22") == []


def test_what_is_sealed_or_excluded_on_either_side_stays_behind(pair, sshd):
    laptop, devbox = pair
    for name in ("open", "sealed", "hidden", "unwanted"):
        Claude(devbox.home, cwd=devbox.clone(name, f"git@host:{name}")).user(f"word {name}")
    OpenClaw(devbox.home, key="agent:main:telegram:direct:42").user("word chat")
    with devbox.open() as memory:
        memory.sync()
    devbox.env |= {"THREADKEEP_SEALED_PROJECTS": "sealed", "THREADKEEP_EXCLUDE_PROJECTS": "hidden"}
    sshd.serve(devbox)
    laptop.env["THREADKEEP_EXCLUDE_PROJECTS"] = str(laptop.clone("client", "ssh://git@host:22/unwanted"))
    laptop.cli("pull", "devbox")
    assert [
        word
        for word in ("open", "sealed", "hidden", "unwanted", "chat")
        if traces(laptop.store, f"word {word}")
    ] == ["open"]
    assert (
        "sealed on devbox but not here"
        in laptop.cli("pull", "devbox", "--project", "sealed", status=3).stderr
    )
    assert laptop.found("word") == ["word open", "word sealed"]


def test_forgetting_crosses_and_a_stale_host_brings_nothing_back(pair):
    laptop, devbox = pair
    day = datetime(2026, 2, 1, 12, tzinfo=UTC)
    theirs, ours = Claude(devbox.home).user("quagga plan"), Claude(devbox.home).user("okapi plan")
    Claude(devbox.home, parent=theirs).user("quagga task")
    long = Claude(devbox.home, at=day).user("tapir plan")
    long.at += timedelta(days=3)
    long.user("later plan with narwhal77")
    Claude(laptop.home, at=day).user("the laptop's own plan of that day")
    laptop.cli("pull", "devbox")
    with devbox.open() as memory:
        memory.forget(theirs.id)
        memory.forget(text="narwhal77")
        memory.forget(since="2026-02-01", until="2026-02-01")
    with laptop.open() as memory:
        memory.forget(ours.id)
    ours.user("more okapi")
    Claude(devbox.home, parent=ours).user("okapi task")
    assert laptop.cli.json("pull", "devbox")["forgotten_sessions"] == 2
    assert laptop.found("plan") == ["later plan with [forgotten]", "the laptop's own plan of that day"]
    assert [word for word in ("quagga", "okapi", "tapir", "narwhal77") if traces(laptop.store, word)] == []


def test_one_machines_retention_is_its_own(pair):
    laptop, devbox = pair
    old = Claude(devbox.home, at=datetime(2020, 1, 1, tzinfo=UTC)).user("an old plan")
    laptop.cli("pull", "devbox")
    with devbox.open(THREADKEEP_RETENTION_DAYS="30") as memory:
        memory.sync()
        assert memory.sessions() == []
    laptop.cli("pull", "devbox")
    with laptop.open() as memory:
        assert texts(memory, old.id) == ["an old plan"]


def test_notes_follow_their_project_and_a_conflict_overwrites_nothing(pair):
    laptop, devbox = pair
    here, there = laptop.clone("shop", "git@host:shop"), devbox.clone("srv/shop", "git@host:shop")
    Claude(laptop.home, cwd=here).user("hello")
    with laptop.open() as ours, devbox.open() as theirs:
        edited, disputed = (theirs.notes.add("First.", title, project=there) for title in ("Cache", "Queue"))
        assert laptop.cli.json("pull", "devbox")["notes"] == 2
        assert ours.notes.read(edited.path).project == str(here)
        assert devbox.cli.json("pull", "laptop")["notes"] == 0
        for note in (edited, disputed):
            theirs.notes.edit(note.path, note.version, body="Theirs.")
        ours.notes.edit(disputed.path, ours.notes.read(disputed.path).version, body="Ours.")
        assert disputed.ref in laptop.cli("pull", "devbox", status=3).stderr
        assert [ours.notes.read(note.path).body for note in (edited, disputed)] == ["Theirs.", "Ours."]
        theirs.forget(project=there)
        laptop.cli("pull", "devbox")
        assert ours.notes.all() == []


def test_a_cut_connection_keeps_what_arrived_and_the_next_pull_finishes(pair, sshd):
    laptop, devbox = pair
    sessions = [Claude(devbox.home).user(f"plan {number}") for number in range(30)]
    sshd.serve(
        devbox, before='SSH_ORIGINAL_COMMAND="$SSH_ORIGINAL_COMMAND | dd bs=1 count=16000 status=none"'
    )
    assert "stopped answering" in laptop.cli("pull", "devbox", status=1).stderr
    assert 0 < (arrived := len(everything(laptop))) < 30
    sshd.serve(devbox, before="echo Welcome; printf 'no newline'")
    assert laptop.cli.json("pull", "devbox")["messages"] == 30 - arrived
    with laptop.open() as memory:
        assert by_id(memory.sessions()).keys() == {session.id for session in sessions}


def test_each_failure_says_what_to_do(pair, sshd):
    laptop, devbox = pair

    def refusal(*words, status=1, **variables):
        return laptop.cli("pull", *words, status=status, **variables).stderr

    assert "Check that `ssh asleep` works" in refusal("asleep")
    assert "Install OpenSSH" in refusal("devbox", THREADKEEP_SSH_COMMAND="/no/ssh")
    for host in ("-V", "devbox; touch ran", "$(touch ran)"):
        assert "is not a host" in refusal("--", host, status=2)
    assert "no project '$(touch ran)' on devbox" in refusal("devbox", "--project", "$(touch ran)")
    assert "cannot be run on devbox" in refusal("devbox", "--threadkeep", "x; touch ran")
    assert not list(devbox.home.parent.parent.rglob("ran"))
    (devbox.store / "config.toml").write_text("colour = 1")
    assert "On devbox: " in refusal("devbox")
    sshd.serve(devbox, has_threadkeep=False)
    assert "--threadkeep" in refusal("devbox")
    sshd.serve(devbox, before="echo threadkeep-pull 99 9.0")
    assert "devbox has threadkeep 9.0" in refusal("devbox")


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("git@github.com:Acme/Shop.git", "github.com/acme/shop"),
        ("https://x:p@ss@github.com/acme/shop/", "github.com/acme/shop"),
        ("ssh://git@github.com:2222/acme/shop.git", "github.com/acme/shop"),
        ("/srv/git/shop.git", "localhost/srv/git/shop"),
        ("../shop", None),
        ("", None),
    ],
)
def test_every_spelling_of_a_remote_has_one_name(url, name):
    assert remote_name(url) == name


def test_the_latest_version_of_an_agents_memory_file_arrives(pair):
    laptop, devbox = pair
    (path := devbox.home / ".codex/memories/MEMORY.md").parent.mkdir(parents=True)
    for text in ("The quokka naps.", "The quokka digs."):
        path.write_text(text)
        laptop.cli("pull", "devbox")
        assert laptop.found("quokka") == [text] and laptop.cli.json("sessions")["sessions"] == []
