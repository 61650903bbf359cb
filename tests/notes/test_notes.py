"""The notebook, on real files."""

import codecs
import errno
import os
import stat
import subprocess
import sys
from datetime import UTC, datetime
from itertools import count

import pytest

from threadkeep import BadRequest, NotFound, StoreError
from threadkeep.base.settings import load_settings
from threadkeep.notes.errors import Conflict
from threadkeep.notes.listing import signature, signatures
from threadkeep.notes.notebook import Notebook

SECRET = "ghp_" + "a1" * 15


@pytest.fixture
def folder(store):
    (store / "notes").mkdir(parents=True)
    return store / "notes"


@pytest.fixture
def changes():
    return []


@pytest.fixture
def notes(env, folder, changes):
    return Notebook(load_settings(env | {"THREADKEEP_NOTE_LIMIT_MB": "1"}), changes.append)


def put(folder, name, text):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder / name


def test_saved_note_reads_back_and_is_private(notes, folder, changes):
    saved = notes.add(
        "Carts\r\nvanished", "No: Redis #1", tags=["db"], project="/work/shop", session="codex:7"
    )
    note = notes.read(saved.ref)
    assert note == saved and changes == [[note.path]]
    assert (note.title, note.body, note.project, note.session) == (
        "No: Redis #1",
        "Carts\nvanished",
        "/work/shop",
        "codex:7",
    )
    assert all(word in note.text for word in ("Redis", "vanished", "db"))
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.rglob("*")} == {0o600, 0o700}
    assert notes.check().conformant


def test_edit_keeps_the_session_that_a_note_came_from(notes):
    note = notes.add("one", session="codex:1")
    edited = notes.edit(note.ref, note.version, body="two", session="pi:2")
    assert (edited.session, edited.fields["edited_in"]) == ("codex:1", "pi:2")


def test_title_is_searchable_once(notes):
    assert notes.add("Started late", "Start").text == "Start\nStarted late"
    assert notes.add("# Start\nlate").text == "# Start\nlate"


def test_taken_deleted_and_reserved_names_get_a_new_file(notes):
    first = notes.add("one", "Same")
    notes.delete(notes.add("two", "same!").path)
    titles = ("Same", "Index", "../../x", "?", "नमस्ते 數據")
    assert [notes.add("more", title).path for title in titles] == [
        "/same-3.md", "/index-2.md", "/x.md", "/note.md", "/नमस्ते-數據.md",
    ]  # fmt: skip
    assert notes.read(first.path).body == "one"


def test_eight_processes_saving_fifty_each_leave_four_hundred(env, notes, folder):
    script = (
        "import os, sys; from threadkeep.base.settings import load_settings\n"
        "from threadkeep.notes.notebook import Notebook\n"
        "notes = Notebook(load_settings(os.environ), len)\n"
        "for number in range(50): notes.add(f'{sys.argv[1]} {number}', 'Same title')"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, str(number)], env=env) for number in range(8)]
    assert [writer.wait() for writer in writers] == [0] * 8
    assert len({note.body for note in notes.all()}) == 400
    assert [(folder / name).read_text().count("\n* ") for name in ("index.md", "log.md")] == [400, 400]


def test_stale_edit_is_a_conflict_and_every_version_comes_back(notes, folder):
    note = notes.add("port 1")
    file = folder / note.path[1:]
    by_hand = file.read_bytes().replace(b"port 1", b"port 2")
    file.write_bytes(by_hand)
    for attempt in (
        lambda: notes.edit(note.path, note.version, body="x"),
        lambda: notes.delete(note.path, note.version),
    ):
        with pytest.raises(Conflict):
            attempt()
    second = notes.read(note.path)
    assert "port 2" not in notes.edit(note.path, second.version, body="port 3").text
    notes.delete(note.path)
    assert not file.exists() and "port" not in (folder / "index.md").read_text()
    assert notes.restore(note.path).body == "port 3"
    notes.restore(note.path, second.version[:6])
    assert file.read_bytes() == by_hand and len(notes.versions(note.path)) == 3
    with pytest.raises(NotFound):
        notes.restore(note.path, "nothing")


def test_editor_saving_during_an_edit_wins(notes, folder, monkeypatch):
    note, sync = notes.add("ours"), os.fsync
    monkeypatch.setattr(os, "fsync", lambda descriptor: (put(folder, "ours.md", "theirs"), sync(descriptor)))
    with pytest.raises(Conflict):
        notes.edit(note.path, note.version, body="again")
    assert notes.read(note.path).body == "theirs"


def test_failure_at_any_step_leaves_the_old_text_or_the_new(notes, folder, monkeypatch):
    sync, outcomes = os.fsync, set()
    for failing in count():
        note, steps = notes.add("old", "Note"), count()

        def flaky(descriptor, failing=failing, steps=steps):
            if next(steps) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")
            sync(descriptor)

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", flaky)
            try:
                outcome = notes.edit(note.path, note.version, body="new").body
            except StoreError as error:
                outcome = "refused" if "No space" in str(error) else error
        body = notes.read(note.path).body
        outcomes.add((outcome, body))
        assert body == "old" or notes.versions(note.path)[0].version == note.version
        assert notes.check().conformant and not list(folder.glob(".tmp-*"))
        if next(steps) <= failing:
            break
    assert outcomes == {("refused", "old"), ("refused", "new"), ("new", "new")}


def test_edit_keeps_unknown_keys_comments_and_mode(notes, folder):
    theirs = "# mine\nowner:   {team: 007}  # why\nlines: |\n  a: b\n\n  c\nwhen: 2026-13-45\n"
    file = put(
        folder, "a.md", f"---\ntitle: >\n  Old\n{theirs}type: Fact\ntimestamp: 2020-01-01\n---\ntext\n"
    )
    file.chmod(0o640)
    before = notes.read("a.md")
    after = notes.edit("a.md", before.version, title="New", tags=["x"])
    assert theirs in file.read_text() and (after.title, after.body, after.type) == ("New", "text", "Fact")
    assert before.time == datetime(2020, 1, 1, tzinfo=UTC) < after.time
    assert stat.S_IMODE(file.stat().st_mode) == 0o640


def test_superseding_deprecates_but_leaves_a_broken_file_alone(notes, folder, changes):
    old, broken = notes.add("use Redis"), put(folder, "broken.md", "---\na: [\n---\nRedis")
    new = notes.add("use Postgres", supersedes=[old.ref, "broken.md"])
    assert new.supersedes == (old.path, "/broken.md") and changes[-1] == [new.path, old.path]
    assert notes.read(old.path).is_deprecated and notes.read(old.path).time == old.time
    assert broken.read_text() == "---\na: [\n---\nRedis"
    with pytest.raises(NotFound):
        notes.add("never", supersedes=["absent.md"])
    assert len(notes.all()) == 3


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_any_encoding_reads_like_a_clean_note(notes, folder, encoding, newline):
    text = "---\ntype: Note\ntitle: Café\ntimestamp: 2026-01-02T03:04+01:00\nproject: /p\n---\n\n“Naïve”\n€"
    put(folder, "clean.md", text)
    file = put(folder, "other.md", text.replace("\n", newline).encode(encoding))
    clean, other, data = notes.read("clean.md"), notes.read("other.md"), file.read_bytes()
    assert other._replace(path=clean.path, version=clean.version) == clean and clean.title == "Café"
    assert notes.edit("other.md", other.version, title="Thé").body == clean.body
    notes.restore("other.md")
    assert file.read_bytes() == data


@pytest.mark.parametrize(
    "rest",
    [
        "title: a: b\n---\n",
        "tags: [x\n---\n",
        "\tx: \x01\n---\n",
        "a: 1\na: 2\n---\n",
        "never: closed\n",
        "a: " + "[" * 600 + "\n---\n",
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)) + "---\n",
    ],
    ids=["colon", "bracket", "control", "repeat", "unclosed", "deep", "aliases"],
)
def test_broken_front_matter_keeps_its_text_its_owner_and_its_bytes(notes, folder, rest):
    text = f"---\nproject: /work/bank\n{rest}kiwi"
    file = put(folder, "a.md", text)
    note = notes.read("a.md")
    assert note.text == text and note.project == "/work/bank" and not notes.check().conformant
    with pytest.raises(BadRequest, match="by hand"):
        notes.edit("a.md", note.version, body="x")
    notes.write_indexes()
    assert file.read_text() == text


def test_unreadable_owner_never_makes_a_note_global(notes, folder):
    note = notes.add("private", conversation=("openclaw", None, "007"))
    assert notes.read(note.path).conversation == ("openclaw", None, "007")
    put(folder, note.path[1:], "front matter lost")
    put(folder, "a.md", "---\nconversation: {client: openclaw, peer\n---\n")
    put(folder, "b.md", "---\nproject: [one, two]\n---\n")
    assert [bool(each.conversation or each.project) for each in notes.all()] == [True] * 3


def test_no_path_or_symlink_leaves_the_bundle(notes, folder, tmp_path):
    outside = put(tmp_path, "outside/x.md", "not a note")
    (folder / "link.md").symlink_to(outside)
    (folder / "away").symlink_to(outside.parent)
    (folder / "projects").symlink_to(outside.parent)
    for name in ("index.md", "log.md"):
        (folder / name).symlink_to(outside)
    os.mkfifo(folder / "pipe.md")
    put(folder, ".git/x.md", "hidden")
    for name in (
        "../../outside/x.md",
        "link.md",
        "away/x.md",
        "pipe.md",
        ".git/x.md",
        "log.md",
        "a\0.md",
        "",
    ):
        for attempt in (notes.read, notes.delete, notes.restore, lambda name: notes.write(name, b"x")):
            with pytest.raises((BadRequest, NotFound, Conflict, StoreError)):
                attempt(name)
        assert signature(str(folder), f"/{name}") is None
    with pytest.raises(BadRequest, match="symlink"):
        notes.add("x", project="/work/shop")
    assert list(signatures(str(folder))) == [] and notes.add("fine").path == "/fine.md"
    notes.write_indexes()
    assert os.listdir(outside.parent) == ["x.md"] and outside.read_text() == "not a note"
    assert {"/link.md", "/away", "/pipe.md"} <= {issue.path for issue in notes.check().issues}


def test_signatures_notice_an_edit_that_keeps_size_and_time(folder):
    file = put(folder, "a/b.md", "one")
    before, status = signatures(str(folder)), file.stat()
    assert before == {"/a/b.md": signature(str(folder), "/a/b.md")}
    while file.stat().st_ctime_ns == status.st_ctime_ns:
        file.write_text("two")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert signatures(str(folder)) != before and signatures(str(folder / "absent")) == {}


def test_limits_are_named_and_one_large_file_costs_only_itself(notes, folder):
    with pytest.raises(BadRequest, match="note_limit_mb"):
        notes.add("x" * 1_100_000)
    with pytest.raises(BadRequest, match="empty"):
        notes.add(" \n")
    put(folder, "big.md", "x" * 1_100_000)
    notes.add("small")
    found = notes.all()
    assert [note.body for note in found] == ["small"] and "big.md" in found.warnings[0]


def test_index_follows_saves_and_hand_edits_until_a_person_takes_it_over(notes, folder):
    index = folder / "index.md"
    by_hand = put(
        folder, "by hand (1).md", "---\ntype: Note\ntitle: 'A](b.md) \\'\ndescription: First\n---\n"
    )
    notes.add("kiwi", "One")
    notes.add("emu", "Two")
    assert (
        "* [A\\](b.md) \\\\](by%20hand%20%281%29.md) - First\n* [One](one.md) - kiwi\n" in index.read_text()
    )
    by_hand.write_text("---\ntype: Note\ndescription: Second\n---\n")
    index.write_bytes(index.read_bytes().replace(b"\n", b"\r\n"))  # As git does on checkout.
    assert notes.write_indexes() == [] and "Second" in index.read_text()
    index.write_text(mine := index.read_text().replace("# Notes", "# My notes"))
    notes.add("moa", project="/work/shop")
    assert notes.write_indexes() == ["/index.md"] and index.read_text() == mine
    assert "(moa.md)" in next(folder.glob("projects/shop-*/index.md")).read_text()


def test_long_index_is_patched_to_what_a_full_pass_would_write(notes, folder):
    for number in range(510):
        put(folder, f"m{number}.md", "---\ntype: Note\n---\n")
    notes.write_indexes()
    for title in ("A", "M3 é", "Z"):
        notes.add("text", title)
    notes.write("m2/deep/a.md", b"text")
    notes.edit("m7.md", notes.read("m7.md").version, title="Renamed")
    notes.delete("m8.md")
    patched = (folder / "index.md").read_text()
    notes.write_indexes()
    assert (folder / "index.md").read_text() == patched and patched.count("\n* ") == 513


def test_log_keeps_a_persons_entries_and_shows_titles_as_masked_text(notes, folder):
    theirs = b"## 2020-01-01\r\n\r\n- **Verified** caf\xe9\r\n"
    log = put(folder, "log.md", codecs.BOM_UTF8 + b"# History\r\n\r\n" + theirs)
    note = notes.add(f"key {SECRET}", f"<b>\n## x {SECRET}")
    notes.add(f"{'long ' * 14}{SECRET}")
    assert log.read_bytes().endswith(theirs) and log.read_bytes().count(b"\n## ") == 2
    assert b"[\\<b\\> ## x \\[masked\\]]" in log.read_bytes() and notes.check().conformant
    assert b"ghp" not in log.read_bytes() + (folder / "index.md").read_bytes()
    assert notes.read(note.path).body == f"key {SECRET}"


def test_check_follows_links_and_validates_both_versions(notes, folder):
    old = "---\ntype: T\ntitle: t\ndescription: d\ntimestamp: 2020-01-01T00:00:00Z\n---\n"
    new = old.replace("timestamp:", "verified: {by: 'human:a'}\ngenerated:\n  by: x/1\n  at:")
    put(folder, "a.md", old + "[b](d/b%20c.md#part) [me](a.md) [web](https://x/y.md) `[code](no.md)` [d](d/)")
    put(
        folder,
        "d/b c.md",
        new + "[up](../a.md) [again](/a.md) [r][r] [out](../../x.md)[^n]\n\n[r]: gone.md\n\n[^n]: word",
    )
    put(folder, "lone.md", new)
    put(folder, "index.md", '---\nokf_version: "0.9"\n---\n# Mine\n* [lone](lone.md)')
    review = notes.check()
    assert review.conformant and review.orphans == ["/lone.md"]
    assert review.links == [("/a.md", "/d/b c.md"), ("/d/b c.md", "/a.md")]
    assert [link.target for link in review.broken_links] == ["gone.md", "../../x.md"]
    assert {note.time.year for note in notes.all()} == {2020}
    faulty = {
        "bare.md": "text",
        "d/index.md": old,
        "log.md": "## May 1",
        "untyped.md": "---\ntitle: t\n---\n",
    }
    for name, text in faulty.items():
        put(folder, name, text)
    assert [issue.path[1:] for issue in notes.check().issues if issue.severity == "error"] == list(faulty)
