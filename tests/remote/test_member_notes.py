"""Notes between their owner's machine, the hub and teammates."""

import shutil

import pytest
from hub_history import texts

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
