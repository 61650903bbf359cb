"""Signing in and pushing, with real processes and a real hub."""

import json
import shutil
import ssl
import subprocess
from datetime import UTC, datetime

from agents import FIRST_WRITERS, Claude, Codex, OpenClaw, Pi
from helpers import Command
from hub_history import listed, texts
from hub_members import Member
from hub_relay import relaying
from machines import Machine
from residue import traces

from threadkeep.agents import pi
from threadkeep.api.store import Store
from threadkeep.formats.items import Turn
from threadkeep.remote.hub.link import Link
from threadkeep.remote.hub.push import Pusher
from threadkeep.remote.projects import ChoiceRequest

SECRET = "sk-" + "a1" * 16


def everything(machine):
    with machine.open() as memory:
        memory.sync()
        return {
            (one.client, one.id, one.title, one.relation, one.parent, one.depth, one.updated): (
                memory.show(f"{one.client}:{one.id}").messages
            )
            for one in memory.sessions()
        }


def test_the_token_is_kept_private_and_leaves_with_a_logout(tmp_path, relay, ada):
    laptop = Machine(tmp_path, "laptop")
    Claude(laptop.home).user("a wombat")
    said = [laptop.cli("hub", "login", f"{relay.url}/", input=f"\ufeff{ada.token}\r\n")]
    said += [
        laptop.cli(*words)
        for words in (["hub", "status"], ["doctor", "--json"], ["backup", tmp_path / "copy"])
    ]
    assert ada.name in said[0].stdout and "never pushed" in said[1].stdout
    assert json.loads(said[2].stdout)["hub"]["teams"] == ada.teams
    assert not any(ada.token in done.stdout + done.stderr for done in said)
    assert traces(laptop.store, ada.token) == [str(laptop.store / "hub-login.json")]
    assert (laptop.store / "hub-login.json").stat().st_mode & 0o777 == 0o600
    assert traces(tmp_path / "copy", ada.token) == [] and "wombat" not in relay.heard
    laptop.cli("hub", "logout")
    assert traces(laptop.store, ada.token) == []
    assert "hub login" in laptop.cli("hub", "push", status=2).stderr


def test_a_failed_login_says_why_and_keeps_the_old_one(laptop, relay, ada):
    def refusal(url, token, status=1):
        said = laptop.cli("hub", "login", url, "--token", token, status=status).stderr
        assert ada.token not in said
        return said

    assert "refuses the token" in refusal(relay.url, ada.token + "x")
    assert "not a hub's address" in refusal(ada.token, relay.url, status=2)
    assert "not a token" in refusal(relay.url, f"{ada.token}\nHost: x", status=2)
    for fault, words in (
        (200, "does not answer as a hub"),
        (307, "redirects to"),
        ("drop", "cannot be reached"),
    ):
        relay.fail(fault)
        assert words in refusal(relay.url, ada.token)
    assert "/elsewhere" not in relay.heard
    relay.fail(None)
    assert laptop.cli.json("hub", "status")["reachable"]
    (laptop.store / "hub-login.json").write_text(f'{{"token": "{ada.token}')
    assert "cannot be read" in laptop.cli("search", "x").stderr
    assert "cannot be read" in laptop.cli("doctor", status=3).stdout


def test_a_certificate_must_be_trusted(tmp_path, hub, ada):
    pair = [tmp_path / "certificate.pem", tmp_path / "key.pem"]
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=hub -addext"
    words = [*making.split(), "subjectAltName=IP:127.0.0.1", "-out", pair[0], "-keyout", pair[1]]
    subprocess.run(words, check=True, capture_output=True)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(*pair)
    laptop = Machine(tmp_path, "laptop")
    with relaying(hub, context) as relay:
        login = ["hub", "login", relay.url, "--token", ada.token]
        assert "SSL_CERT_FILE" in laptop.cli(*login, status=1).stderr and not relay.requests
        assert ada.name in laptop.cli(*login, SSL_CERT_FILE=str(pair[0])).stdout


def test_two_homes_converge_and_what_both_have_is_stored_once(laptop, join, relay):
    devbox = join("devbox")
    shared = Claude(laptop.home, cwd=laptop.shop).user("plan the migration")
    shutil.copytree(laptop.home / ".claude", devbox.home / ".claude")
    shared.assistant("The migration has three steps.")
    for Agent in FIRST_WRITERS:
        parent = Agent(devbox.home).user("why is the importer slow?").shell("ls", "a b").rename("Importer")
        if Agent.has_subagents:
            Agent(devbox.home, parent=parent).user("profile it").assistant("It is the parser.")
        Agent(devbox.home, fork_of=parent).user("try another way")
    assert devbox.push("--all", "--conversations")["messages"] > 40
    assert laptop.push_shop()["messages"] == 1
    assert everything(laptop) == everything(devbox)
    assert len(laptop.search("importer")) == len(devbox.search("importer"))
    relay.pushes()
    assert devbox.push()["sessions"] == 0 and relay.pushes() == []
    shared.assistant("Step one is done.")
    assert laptop.cli.json("hub", "status")["unpushed_sessions"] == 1
    assert laptop.push()["messages"] == 1 and b"three steps" not in b"".join(relay.pushes())
    with laptop.open() as memory:
        memory.rebuild()
    assert laptop.push()["messages"] == 0 and b"three steps" not in b"".join(relay.pushes())
    assert [(hit.author, hit.machine) for hit in devbox.search("done")] == [(laptop.user.name, "laptop")]


def test_only_what_was_chosen_leaves_even_if_its_folder_is_gone(laptop, relay, ada):
    names = ("blog", "diary", "payroll", "hidden")
    folders = {name: laptop.clone(f"code/{name}", f"git@example.com:{name}") for name in names}
    for name, folder in (folders | {"vault": folders["blog"] / "vault"}).items():
        folder.mkdir(exist_ok=True)
        Claude(laptop.home, id=name, cwd=folder).user(f"word {name}")
    OpenClaw(laptop.home, id="chat", key="agent:main:telegram:direct:42").user("word chat")
    refused = laptop.cli("hub", "push", status=2).stderr
    assert "--project DIR" in refused and "example.com/diary" in refused
    laptop.env |= {"THREADKEEP_SEALED_PROJECTS": "payroll,vault", "THREADKEEP_EXCLUDE_PROJECTS": "hidden"}
    shutil.rmtree(folders["blog"])
    assert laptop.push("--project", folders["blog"])["chosen"] == "example.com/blog"
    assert listed(ada) == ["blog"] and "diary" not in relay.heard
    laptop.push("--project", laptop.home / "code")
    laptop.push("--all")
    assert listed(ada) == ["blog", "diary"]
    assert not any(name in relay.heard for name in ("payroll", "hidden", "vault", "word chat"))
    laptop.push("--project", "payroll", "--conversations")
    assert listed(ada) == ["blog", "chat", "diary", "payroll"]
    assert "Add --yes" in laptop.cli("hub", "withdraw", "diary").stdout and "diary" in listed(ada)
    laptop.cli("hub", "withdraw", "diary", "--yes")
    assert "but not example.com/diary" in laptop.push()["chosen"] and "diary" not in listed(ada)
    assert laptop.push("--project", "diary")["messages"] == 1
    assert "no project 'blgo'" in laptop.cli("hub", "push", "--project", "blgo", status=1).stderr


def test_no_secret_leaves_and_a_new_pattern_reaches_what_has(laptop, relay, ada):
    session = Claude(laptop.home, cwd=laptop.shop).user(f"use {SECRET} for ACME-12345678").rename(SECRET)
    session.tool("Edit", {"file_path": f"/tmp/{SECRET}"}, "done")
    with laptop.open() as memory:
        note = memory.notes.add(f"It is {SECRET} at ACME-12345678", "Keys", project=laptop.shop)
    saved = [{"role": "user", "content": "a checkpointed numbat", "api_key": "hunter2hunter2"}]
    laptop.cli("checkpoint", "save", session.id, input=json.dumps(saved))
    laptop.push_shop()
    laptop.search(SECRET)
    assert SECRET not in relay.heard and "hunter2" not in relay.heard
    assert ada.api("GET", f"checkpoint?session={session.id}")["messages"] == [
        saved[0] | {"api_key": "[masked]"}
    ]
    assert [hit["kind"] for hit in ada.search("numbat")["hits"]] == ["checkpoint"]
    laptop.push(THREADKEEP_SECRET_PATTERNS=r"ACME-\d{8}")
    assert texts(ada, session.id)[0] == "use [masked] for [masked]" and ada.snippets("12345678") == []
    assert texts(ada, f"note:@{ada.name}{note.path}") == ["It is [masked] at [masked]"]


def test_a_push_that_is_killed_carries_on_and_one_that_is_troubled_gets_through(laptop, relay, ada):
    session = Codex(laptop.home, cwd=laptop.shop)
    for number in range(2600):
        session.user(f"step {number} " + "x" * 200)
    with laptop.cli.start("hub", "push", "--project", laptop.shop) as process:
        relay.fail(lambda route, body: (b"step 2599" in body and (process.kill() or "drop")) or None)
        process.communicate()
    assert 0 < (arrived := len(texts(ada, session.id))) < 2600
    relay.pushes()
    faults = ["lose", 429, 503]
    relay.fail(
        lambda route, body: (
            413 if len(body) > 100_000 else faults.pop() if route == "push" and faults else None
        )
    )
    laptop.push()
    assert not faults and f"step {arrived - 1} ".encode() not in b"".join(relay.pushes())
    assert [text.split()[1] for text in texts(ada, session.id)] == [str(number) for number in range(2600)]


def test_a_machine_that_was_offline_catches_up_and_so_does_a_restored_hub(tmp_path, postgres, start_hub):
    import psycopg

    hub = start_hub(THREADKEEP_HUB_REQUEST_LIMIT_MB="1")
    laptop = Member(tmp_path, "laptop", ada := hub.add_user("ada"), hub.url)
    session = Claude(laptop.home, cwd=laptop.shop, at=datetime(2026, 1, 5, tzinfo=UTC)).user("first wombat")
    with laptop.open() as memory:
        note = memory.notes.add("Old text.", "Plan", project=laptop.shop)
    laptop.push_shop()
    hub.stop(kill=True)
    session.shell("cat log", "wombat " + "\x01é" * 400_000)
    assert "cannot be reached" in laptop.cli("hub", "push", status=1).stderr
    assert len(found := laptop.search("wombat")) == 2 and "cannot be reached" in found.warnings[0]
    with psycopg.connect(postgres.url(), autocommit=True) as db:
        name = hub.database_url.partition("?")[0].rpartition("/")[2]
        db.execute(f"CREATE DATABASE {name}_copy TEMPLATE {name}")
    hub.start()
    with laptop.open() as memory:
        memory.notes.edit(note.path, note.version, body="New text.")
    assert "has only its start" in laptop.push(status=3)["warnings"][0]
    hub.stop()
    hub.start(THREADKEEP_HUB_DATABASE_URL=postgres.url(f"{name}_copy"))
    assert laptop.push(status=3)["messages"] == 2 and laptop.push()["sessions"] == 0
    assert texts(ada, session.id)[2].startswith("wombat") and texts(ada, f"note:@ada{note.path}") == [
        "New text."
    ]


def push_in_this_process(machine):
    """Unlike a command, this uses a reader that a test has put in place."""
    with Store.open(env=machine.env) as store:
        store.sync()
        return Pusher(Link.of(store.replica), lambda *_: None).push(ChoiceRequest())


def test_a_new_reader_replaces_only_what_this_machine_pushed(laptop, join, ada, monkeypatch):
    def read(kind, record, session):
        for item in spec.read(kind, record, session):
            if not isinstance(item, Turn):
                yield item
            elif item.text != "noise":
                yield item._replace(text=item.text.replace("kiwi", "Kiwi"))

    devbox, spec = join("devbox"), pi.SPEC
    session = Pi(laptop.home, cwd=laptop.shop).user("a kiwi").assistant("noise").user("a wombat")
    Claude(laptop.home, cwd=laptop.shop).user("of another agent")
    laptop.push_shop()
    session.assistant("only on the devbox")
    shutil.move(laptop.home / ".pi", devbox.home / ".pi")
    devbox.push("--all")
    # Neither the number of messages nor the description tells of this change.
    monkeypatch.setattr(pi, "SPEC", spec._replace(version=spec.version + 1))
    assert push_in_this_process(laptop).sessions == 1
    monkeypatch.setattr(pi, "SPEC", spec._replace(version=spec.version + 2, read=read))
    assert push_in_this_process(laptop).sessions == 1 and push_in_this_process(laptop).sessions == 0
    assert texts(ada, session.id) == ["a Kiwi", "a wombat", "only on the devbox"]
    assert ada.snippets("noise") == []


def test_a_new_reader_leaves_on_the_hub_what_has_expired_here(laptop, ada, monkeypatch):
    session = Pi(laptop.home, cwd=laptop.shop, at=datetime(2020, 1, 1, tzinfo=UTC)).user("an old wombat")
    laptop.push_shop()
    session.at = datetime.now(UTC)
    session.user("a new wombat")
    laptop.env["THREADKEEP_RETENTION_DAYS"] = "30"
    monkeypatch.setattr(pi, "SPEC", pi.SPEC._replace(version=pi.SPEC.version + 1))
    assert push_in_this_process(laptop).sessions == 1
    with laptop.open(THREADKEEP_HUB_PATIENCE_MS="0") as memory:
        assert [hit.snippet for hit in memory.search("wombat")] == ["a new wombat"]
    assert texts(ada, session.id) == ["an old wombat", "a new wombat"]


def test_someone_who_is_not_signed_in_loads_none_of_it(home, cli):
    session = Claude(home).user("a wombat")
    for words in (["search", "wombat"], ["show", session.id], ["handoff"], ["sessions"], ["notes"]):
        loaded = cli(*words, PYTHONPROFILEIMPORTTIME="1").stderr
        assert (
            "threadkeep.api.view" in loaded
            and "threadkeep.remote" not in loaded
            and "http.client" not in loaded
        )


def test_an_agents_memory_file_is_not_pushed(laptop, ada):
    session = Claude(laptop.home, cwd=laptop.shop).user("a wombat")
    (folder := session.path.parent / "memory").mkdir()
    (folder / "MEMORY.md").write_text("The user fears the quokka.")
    assert laptop.push_shop()["messages"] == 1
    assert ada.search("quokka")["hits"] == [] and len(laptop.search("quokka")) == 1


def test_a_mistaken_name_is_not_the_repository_that_one_stands_in(laptop, ada):
    Claude(laptop.home, cwd=laptop.shop).user("a wombat")
    (laptop.shop / "src").mkdir()
    inside = Command(laptop.env, laptop.shop / "src")

    def refused(*words):
        for name in ("shpo", "acme/blog", "../blog"):
            said = inside("hub", *words, name, status=1).stderr
            assert f"no project {name!r}" in said and "example.com/acme/shop" in said

    refused("push", "--project")
    assert ada.snippets("wombat") == []
    inside("hub", "push", "--project", ".")
    refused("share")
    refused("withdraw", "--yes")
    (held,) = laptop.cli.json("hub", "status")["projects"]
    assert (held["sessions"], held["teams"]) == (1, [])
    assert inside.json("hub", "share", "shop")["teams"] == ada.teams
