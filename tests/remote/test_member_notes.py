"""Notes between their owner's machine, the hub and teammates."""

import shutil

import pytest
from hub_history import texts
from ssh_server import running_sshd
from web_server import serve

from threadkeep import Conflict

SECRET = "sk-" + "a1" * 16


@pytest.fixture
def desk(join, add_user):
    return join("desk", add_user("bob", "backend"))


@pytest.fixture
def note(laptop):
    """One of Ada's, which is shared."""
    with laptop.open() as memory:
        added = memory.notes.add(f"Carts live in Redis.\nIts key is {SECRET}.", "Cache", project=laptop.shop)
    assert laptop.push_shop()["notes"] == 1
    laptop.cli("hub", "share", "shop")
    return added


def body(machine, ref):
    with machine.open() as memory:
        return memory.notes.read(ref).body


def edit(machine, ref, text):
    with machine.open() as memory:
        memory.notes.edit(ref, memory.notes.read(ref).version, body=text)


def test_a_teammates_edit_comes_home_and_the_secret_stays_there(laptop, desk, note):
    assert [hit.ref for hit in laptop.search("carts")] == [note.ref]
    (hit,) = desk.search("carts")
    shown = desk.cli.json("notes", "show", hit.ref)["note"]
    with desk.cli.mcp(cwd=desk.shop) as agent:
        assert shown["version"] in agent.call("memory_read", ref=hit.ref)
        change = {"ref": hit.ref, "version": shown["version"]}
        agent.call("memory_remember", content=shown["body"].replace("Redis", "Postgres"), **change)
        assert "has changed" in agent.call("memory_remember", content="Too late.", fails=True, **change)
    with desk.open() as memory, pytest.raises(Conflict):
        memory.notes.write(hit.ref, b"Too late.", shown["version"])
    assert laptop.push()["updated_notes"] == [note.ref]
    assert body(laptop, note.ref) == f"Carts live in Postgres.\nIts key is {SECRET}."
    assert laptop.push()["notes"] == 0
    desk.cli("notes", "edit", hit.ref, EDITOR="sed -i s/Carts/Baskets/", PATH="/usr/bin:/bin")
    assert body(laptop, hit.ref).startswith("Baskets")
    assert "to delete" in desk.cli("notes", "delete", hit.ref, status=2).stderr


@pytest.mark.parametrize(("keep", "text"), [("mine", "Ada's."), ("hub", "Bob's.")])
def test_a_conflict_overwrites_nothing_until_it_is_resolved(laptop, desk, note, ada, keep, text):
    there = f"note:@{ada.name}{note.path}"
    edit(desk, there, "Bob's.")
    edit(laptop, note.ref, "Ada's.")
    assert laptop.push(status=3)["conflicts"] == [note.ref]
    assert "-Bob's.\n+Ada's." in laptop.cli("hub", "resolve", there).stdout
    assert (body(laptop, note.ref), body(desk, there)) == ("Ada's.", "Bob's.")
    laptop.cli("hub", "resolve", note.ref, "--keep", keep)
    assert laptop.push()["notes"] == 0 and body(laptop, note.ref) == body(desk, there) == text


def test_only_a_deletion_of_what_the_hub_has_deletes_it(laptop, desk, note, ada):
    folder = laptop.store / "notes"
    (folder / "wide.md").write_bytes(
        f"---\r\nproject: {laptop.shop}\r\n---\r\nA wide café.\r\n".encode("utf-16")
    )
    assert laptop.push()["notes"] == 1 and texts(ada, f"note:@{ada.name}/wide.md") == ["A wide café."]
    shutil.move(folder, laptop.home / "away")
    laptop.push()
    shutil.move(laptop.home / "away", folder)
    edit(desk, f"note:@{ada.name}/wide.md", "A narrow café.")
    for path in (note.path, "/wide.md"):
        (folder / path[1:]).unlink()
    assert "stays there" in laptop.push(status=3)["warnings"][0]
    assert desk.found("carts") == [] and len(desk.found("café")) == 1
    laptop.cli("notes", "delete", f"note:@{ada.name}/wide.md")
    assert desk.found("café") == []


def test_a_note_on_two_of_ones_machines_follows_edits_from_either(laptop, join, note):
    devbox = join("devbox")
    with devbox.open() as memory:
        data = (
            (laptop.store / "notes" / note.path[1:]).read_text().replace(str(laptop.shop), str(devbox.shop))
        )
        memory.notes.write(note.path, data.encode())
    assert devbox.push_shop()["notes"] == 0
    edit(devbox, note.ref, "From the devbox.")
    assert devbox.push()["notes"] == 1 and laptop.push()["updated_notes"] == [note.ref]
    with laptop.open() as memory:
        assert memory.notes.read(note.ref).project == str(laptop.shop)
    assert (laptop.push()["notes"], devbox.push()["updated_notes"]) == (0, [])


def test_a_shared_note_is_named_by_its_title_and_retired_from_afar(laptop, desk, note):
    assert "Redis" in desk.cli("notes", "show", "cache").stdout
    assert desk.cli.json("notes", "pin", "Cache")["note"]["is_pinned"]
    desk.cli("notes", "retire", "Cache")
    laptop.push_shop()
    with laptop.open() as memory:
        ours = memory.notes.read(note.ref)
    assert (ours.is_pinned, ours.is_deprecated, ours.body) == (True, True, note.body)


@pytest.mark.parametrize("is_old_hub", [False, True])
def test_a_line_that_a_teammate_adds_and_removes_does_not_come_back_unseen(
    laptop, desk, note, ada, relay, is_old_hub
):
    relay.is_old = is_old_hub
    there = f"note?ref=note:@{ada.name}{note.path}"
    before = desk.user.api("GET", there)
    added = desk.user.api("PUT", there, {"text": before["text"] + "Wrong.\n", "base": before["version"]})
    assert laptop.push()["updated_notes"] == [note.ref]
    desk.user.api("PUT", there, {"text": before["text"], "base": added["version"]})
    edit(laptop, note.ref, "A new first line.\n" + body(laptop, note.ref))
    assert laptop.push(status=3)["conflicts"] == [note.ref]
    assert "Wrong" not in desk.user.api("GET", there)["text"]


def test_an_undoing_on_ones_other_machine_is_taken_and_a_backups_text_is_not(laptop, note, ada, hub):
    there = f"note?ref=note:@{ada.name}{note.path}"
    first = ada.api("GET", there)

    def after_an_edit():
        edit(laptop, note.ref, f"{note.body}\nSecond.")
        laptop.push()
        return ada.api("GET", there)["version"]

    # A file that is put back has its old date too.
    old = {key: first[key] for key in ("project", "time", "text")} | {"path": note.path}
    ada.api("POST", "push", {"machine": "devbox", "notes": [old | {"base": after_an_edit()}]})
    assert laptop.push()["updated_notes"] == [note.ref] and body(laptop, note.ref) == note.body
    ada.api("POST", "push", {"machine": "devbox", "notes": [old | {"base": after_an_edit()}]})
    with hub.operating() as db:
        db.execute("DELETE FROM revisions WHERE editor = %s", (ada.name,))
    assert laptop.push()["notes"] == 1 and "Second." in texts(ada, first["ref"])[0]


def test_a_note_that_was_deleted_on_the_hub_stays_away_until_it_is_changed(laptop, note, ada):
    assert f"Visible to you and the team {ada.teams[0]}" in laptop.cli("notes", "show", note.ref).stdout
    held = ada.api("GET", f"note?ref=note:@{ada.name}{note.path}")
    assert ada.post("/note/delete", ref=held["ref"], version=held["version"]).status == 303
    assert laptop.push()["notes"] == 0 and body(laptop, note.ref) == note.body
    edit(laptop, note.ref, "Again.")
    assert laptop.push()["notes"] == 1 and "deleted_notes" not in ada.api("GET", "held")


def test_a_members_own_pages_say_who_can_see_a_note(laptop, note, ada, relay):
    shared = f"isible to you and the team {ada.teams[0]}"
    with serve(laptop.cli) as server:
        for ref in (note.path, f"@{ada.name}{note.path}"):
            assert all(shared in server.get(page, ref=ref).text for page in ("/note", "/note/edit"))
        assert shared in server.get("/note/edit").text
        relay.fail(503)
        assert "the hub cannot say" in server.get("/note", ref=note.path).text


def test_doctor_reports_a_conflict_until_it_is_resolved_by_its_title(laptop, desk, note):
    laptop.push("--auto")
    edit(desk, "Cache", "Bob's.")
    edit(laptop, note.ref, "Ada's.")
    laptop.cli("sync")
    laptop.cli("hub", "resolve", "Cache")
    assert f"hub resolve {note.ref}`" in laptop.cli("doctor").stdout
    laptop.cli("hub", "resolve", "Cache", "--keep", "hub")
    assert laptop.cli.json("doctor")["hub"]["warnings"] == [] and body(laptop, note.ref) == "Bob's."


def test_the_history_of_a_note_on_the_hub_is_not_said_to_be_empty(laptop, desk, note, ada, relay):
    there = f"note:@{ada.name}{note.path}"
    for words in (["versions", there], ["restore", "Cache"]):
        assert f"{relay.url}/note?ref={there}" in desk.cli("notes", *words, status=1).stderr
    laptop.cli("notes", "delete", "Cache")
    assert there in laptop.cli("notes", "delete", "Cache", status=1).stderr
    laptop.cli("notes", "restore", "Cache")
    assert "restore" not in laptop.cli("notes", "delete", there).stdout
    assert body(laptop, note.ref) == note.body and desk.found("carts") == []


def test_saving_a_note_says_who_can_see_it_now_and_who_will(laptop, desk, join, note, ada, relay):
    def added(machine):
        return machine.cli("notes", "add", "A numbat", "--project", machine.shop).stderr

    team = f"the team {ada.teams[0]}"
    assert added(laptop) == f"Visible to only you for now, and to you and {team} once it is pushed.\n"
    assert added(join("unchosen")) == "Visible to only you.\n" and "numbat" not in relay.heard
    assert f"Visible to {ada.name}, {team}" in desk.cli("notes", "edit", "Cache", "Bob's.").stderr


def test_a_pulled_copy_does_not_bring_a_deleted_note_back(laptop, join, note, tmp_path_factory):
    with running_sshd(tmp_path_factory.mktemp("ssh")) as sshd:
        sshd.serve(laptop)
        devbox = join("devbox", THREADKEEP_SSH_COMMAND=sshd.ssh_command)
        devbox.cli("pull", "laptop")
    laptop.cli("notes", "delete", note.ref)
    laptop.push()
    assert devbox.push_shop()["notes"] == 0 and body(devbox, note.ref) == note.body
    laptop.cli("notes", "restore", note.ref)
    assert laptop.push()["notes"] == 1
