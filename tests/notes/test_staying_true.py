"""Notes do not pile up: repeats, taken titles, naming by title, pinning and retiring."""

import re
import subprocess
import sys
from unicodedata import normalize

import pytest
from helpers import repository, write_files
from web_server import serve

from threadkeep import AmbiguousName, NotFound

PORT = "Staging listens on 8081"
SECRET = "ghp_" + "a1" * 15


@pytest.fixture
def notes(memory):
    return memory.notes


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop")


def chat(peer):
    return {"threadkeep/caller": {"client": "openclaw", "channel": "telegram", "peer": peer, "session": "s1"}}


def current(cli):
    return sorted(note["title"] for note in cli.json("notes")["notes"])


@pytest.mark.parametrize("others", [0, 310])
@pytest.mark.parametrize("is_indexed", [False, True])
def test_the_same_text_is_one_note_and_gains_what_came_with_it(memory, notes, store, is_indexed, others):
    write_files(store / "notes", {f"old/{number}.md": f"fact {number}" for number in range(others)})
    memory.sync()
    first = notes.add(PORT, "Staging port", tags=["ops"])
    if is_indexed:
        memory.sync()
    assert notes.add(f"\n{PORT}  \r\n", "staging  PORT") == notes.read(first.path)
    again = notes.add(PORT, "Where staging is", tags=["net"], pinned=True)
    assert (again.path, again.title, again.time) == (first.path, first.title, first.time)
    assert (again.tags, again.is_pinned, len(notes.all())) == (("ops", "net"), True, others + 1)


@pytest.mark.parametrize("is_indexed", [False, True])
@pytest.mark.parametrize(("first", "second"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_accents_are_the_same_however_they_are_encoded(memory, notes, is_indexed, first, second):
    text, title = "Das Café ist zu, 카페는 닫았다", "Café"
    saved = notes.add(normalize(first, text), normalize(first, title))
    if is_indexed:
        memory.sync()
    assert notes.add(normalize(second, text)).path == saved.path
    assert notes.read(saved.path).body.strip() == normalize(first, text)
    assert notes.retire(normalize(second, title)).path == saved.path


def test_what_only_looks_the_same_is_another_note(notes, shop, tmp_path):
    retired = notes.retire(notes.add(PORT).path)
    saved = [
        notes.add(PORT),
        notes.add(PORT, project=shop),
        notes.add(PORT, project=repository(tmp_path / "bank")),
        notes.add(PORT, conversation=("openclaw", "telegram", "ann")),
        notes.add("8081", "Staging port"),
        notes.add("8081", "Preview port"),
        notes.add("retries:\n  limit: 3\n  wait: 2"),
        notes.add("retries:\n  limit: 3\nwait: 2"),
    ]
    assert len({note.path for note in (retired, *saved)}) == 9


def test_a_file_written_by_hand_counts_at_once(notes, store):
    write_files(store / "notes", {"ops/ports.md": f"---\ntype: Note\ntitle: Ports\n---\n{PORT}\n"})
    assert notes.add(PORT).path == notes.read("ports").path == "/ops/ports.md"


def test_writers_at_once_leave_each_text_once(env, notes):
    script = (
        "import sys; from threadkeep import Memory; notes = Memory.open().notes\n"
        "for number in range(8): notes.add(f'Worker {number} owns its queue', f'{sys.argv[1]} {number}')"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, name], env=env) for name in "abcd"]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert sorted(note.body for note in notes.all()) == [f"Worker {n} owns its queue" for n in range(8)]


def test_a_taken_title_keeps_both_texts_and_says_how_to_supersede(cli, notes, caplog):
    old = notes.add(f"{PORT} with {SECRET}", "Staging port", pinned=True)
    new = notes.add("Staging listens on 9090", "Staging port")
    assert old.ref in caplog.text and "supersedes=" in caplog.text and SECRET not in caplog.text
    with pytest.raises(AmbiguousName, match=f"{new.ref}, {old.ref}"):
        notes.read("Staging port")
    words = ("notes", "add", new.body, "--title", new.title)
    assert f"--supersedes {old.ref}" in cli(*words).stderr
    assert cli.json(*words, "--supersedes", old.ref)["warnings"] == []
    named = notes.read("Staging port")
    assert (named.path, named.is_pinned, named.supersedes) == (new.path, True, (old.path,))
    assert notes.read(old.ref).body == old.body and len(notes.all()) == 2


def test_repeating_a_call_that_supersedes_by_title_changes_nothing(notes):
    notes.add(PORT, "Port")
    first, second = (notes.add("Staging listens on 9090", "Port", supersedes="Port") for _ in range(2))
    assert first.version == second.version and not second.is_deprecated and len(notes.all()) == 2


def test_every_command_takes_a_title(cli, notes):
    title = "CI/CD: don't edit AGENTS.md"
    path = notes.add(PORT, title).path
    assert PORT in cli("notes", "show", title.upper()).stdout and PORT in cli("show", title).stdout
    cli("notes", "edit", title, "It is generated")
    assert cli.json("notes", "pin", title)["note"]["is_pinned"] and "pinned" in cli("notes").stdout
    assert not cli.json("notes", "unpin", title)["note"]["is_pinned"]
    cli("notes", "retire", title)
    assert current(cli) == []
    cli("notes", "restore", title)
    assert current(cli) == [title]
    cli("notes", "delete", title)
    with pytest.raises(NotFound, match="no note"):
        notes.read(title)
    assert cli.json("notes", "versions", title)["versions"]
    assert cli.json("notes", "restore", title)["note"]["path"] == path


def test_an_agent_lists_pins_and_retires_only_its_own(cli, notes, shop, tmp_path):
    bank = repository(tmp_path / "bank")
    theirs = notes.add("The vault listens on 1", "Port", project=bank)
    notes.add("Salaries are monthly", "Payroll", project=bank)
    notes.add(f"Answer briefly, {SECRET}", "Style")
    with cli.mcp(cwd=shop, THREADKEEP_SEALED_PROJECTS=str(bank)) as agent:
        saved = agent.call("memory_remember", content=PORT, title="Port")
        ref = re.search(r"note:\S+", saved)[0]
        assert "taken" not in saved and "Already" in agent.call("memory_remember", content=PORT, title="Port")
        assert PORT in agent.call("memory_read", ref="port")
        agent.call("memory_remember", ref="Style", pinned=True)
        listed = agent.call("memory_browse", what="notes", all_projects=True)
        assert re.findall(r"ref (note:\S+)", listed) == ["note:/style.md", ref] and SECRET not in listed
        assert "offset=1" in agent.call("memory_browse", what="notes", limit=1)
        assert ref in agent.call("memory_browse", what="notes", offset=1)
        for tool, more in (("memory_read", {}), ("memory_remember", {"retire": True})):
            absent = agent.failure(tool, ref="Nothing", **more)
            assert agent.failure(tool, ref="Payroll", **more) == absent.replace("Nothing", "Payroll")
        agent.failure("memory_remember", ref=theirs.ref, retire=True)
        assert f'supersedes=["{ref}"]' in agent.call("memory_remember", content="Now 9090", title="Port")
        assert theirs.path not in agent.failure("memory_remember", ref="Port", retire=True)
        assert "Retired" in agent.call("memory_remember", ref=ref, retire=True)
        assert ref not in agent.call("memory_browse", what="notes")
    assert current(cli) == ["Payroll", "Port", "Port", "Style"]


def test_a_chat_learns_nothing_from_titles_or_repeats(cli, notes):
    notes.add(PORT, "Plan", pinned=True)
    with cli.mcp("--gateway") as agent:
        agent.call("memory_remember", meta=chat("ann"), content=PORT, title="Plan")
        agent.call("memory_read", fails=True, meta=chat("bob"), ref="Plan")
        agent.call("memory_remember", fails=True, meta=chat("bob"), ref="Plan", retire=True)
        for what in ("notes", "overview"):
            assert "8081" not in agent.call("memory_browse", meta=chat("bob"), what=what, all_projects=True)
        receipt = agent.call("memory_remember", meta=chat("bob"), content=PORT, title="Plan")
        assert receipt.startswith("Saved") and "taken" not in receipt


def test_the_web_page_tells_of_repeats_and_titles_and_pins_and_retires(cli, notes):
    old = notes.add(PORT, "Port")
    with serve(cli) as server:

        def save(body):
            return server.send("GET", server.post("/note/edit", title="Port", body=body).headers["Location"])

        assert "already had that text" in save(PORT).text
        assert f">{old.path}</a>" in save("Staging listens on 9090").text
        assert server.get("/note", ref="Port").status == 409
        assert server.post("/note/mark", ref=old.path, version="0", mark="retire").status == 409
        server.post("/note/mark", ref=old.path, version=old.version, mark="retire")
        server.post("/note/mark", ref="Port", mark="pin")
        assert all(word in server.get("/note", ref="Port").text for word in ("9090", "Unpin"))
