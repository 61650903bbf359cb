"""Getting a session back: restored or exported."""

import base64
import json
import random
import shutil
from pathlib import Path

import pytest
from agents import FILE_WRITERS, Claude, Codex, Hermes, OpenClaw, Prime
from agents.files import save
from helpers import read_files, texts, write_files
from markdown_it import MarkdownIt

from threadkeep import NotFound


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("Agent", FILE_WRITERS)
def test_transcript_returns_byte_for_byte_as_it_was_last(Agent, home, memory):
    image = base64.b64encode(random.Random(1).randbytes(3000)).decode()
    session = (
        Agent(home)
        .user("key sk-" + "a1" * 20)
        .shell("cat", f"data:image/png;base64,{image} [image {'0' * 64}]")
    )
    memory.sync()
    session.path.write_bytes(session.path.read_bytes().replace(b"key", b"the key"))
    session.raw(b"garbled \xff\r\n\n").user("twice").write(session.records[-1])
    memory.sync()
    session.user("last")
    last = session.path.read_bytes()
    memory.sync()
    session.path.write_bytes(b"")
    memory.sync()
    assert [file.outcome for file in memory.restore(session.id)] == ["different"]
    shutil.rmtree(session.root)
    memory.rebuild()
    assert [tuple(file) for file in memory.restore(session.id)] == [(str(session.path), "restored")]
    assert session.path.read_bytes() == last
    assert [file.outcome for file in memory.restore(session.id)] == ["present"]


@pytest.mark.parametrize("Agent", [Claude, Prime])
def test_subagents_and_side_files_return_too(Agent, home, cli):
    root = Agent(home).user("go")
    Agent(home, parent=Agent(home, parent=root).user("task")).user("nested task")
    if Agent is Claude:
        save(root.path.with_suffix("") / "tool-results/b1.txt", "spilled\r\noutput")
    before = files_under(home)
    Agent(home).user("unrelated")
    cli("sync")
    shutil.rmtree(root.root)
    assert "Resume:" in cli("restore", root.id).stdout
    assert files_under(home) == before


def test_codex_fork_brings_its_bases(home, memory):
    chain = [Codex(home).user("first")]
    for _ in range(2):
        chain.append(
            Codex(home, fork_of=chain[-1], header={"history_base": {"thread_id": chain[-1].id}}).user("next")
        )
    before = files_under(home)
    memory.sync()
    shutil.rmtree(home / ".codex")
    memory.restore(chain[-1].id)
    assert files_under(home) == before


def test_renamed_transcript_returns_once_and_can_go_elsewhere(tmp_path, home, memory):
    session = OpenClaw(home).user("hello")
    memory.sync()
    renamed = session.path.rename(f"{session.path}.reset.1")
    memory.sync()
    data = renamed.read_bytes()
    renamed.unlink()
    (file,) = memory.restore(session.id, to=tmp_path / "out")
    assert files_under(tmp_path / "out") == {tmp_path / "out" / renamed.relative_to("/"): data}
    assert file.outcome == "restored" and not renamed.exists()


def test_database_session_says_what_to_use_instead(home, memory):
    session = Hermes(home).user("hello")
    memory.sync()
    with pytest.raises(NotFound, match="export"):
        memory.restore(session.id)


def test_exports_are_whole_masked_and_inert(tmp_path, home, memory, cli):
    attack = "<script>alert(1)</script> ![x](http://example.org/x.png)"
    session = (
        Claude(home)
        .user(attack)
        .rename(attack)
        .assistant("```\nopen fence")
        .shell("cat", "````\nsk-" + "a1" * 20)
    )
    session.assistant("**the end**")
    memory.sync()
    pages = [MarkdownIt().render(memory.export(session.id)), memory.export(session.id, "html")]
    for page in pages:
        assert "<script" not in page and "<img" not in page and "a1a1" not in page and "the end" in page
    assert "<strong>the end</strong>" in pages[0]

    cli("export", session.id, "--output", tmp_path / "out.jsonl")
    assert "new file" in cli("export", session.id, "--output", tmp_path / "out.jsonl", status=1).stderr
    memory.import_file(tmp_path / "out.jsonl")
    assert texts(memory, f"custom:{session.id}") == texts(memory, f"claude-code:{session.id}")


def flipped(data):
    return data[:-20] + b"\xff" + data[-19:]


DAMAGE = {
    "rubbish": lambda data: random.Random(1).randbytes(20_000),
    "zeros": lambda data: bytes(len(data)),
    "other JSON": lambda data: b'{"hello": "world"}\n',
    "one byte": flipped,
    "first line": lambda data: b"\0" * 9 + data[9:],
    "empty": lambda data: b"",
    "cut in a line": lambda data: data[:-20],
    "cut in the first line": lambda data: data[:20],
    "cut after a line": lambda data: b"".join(data.splitlines(keepends=True)[:-1]),
}


def offers(cli):
    with cli.start("doctor", "--json") as doctor:
        return [text for text in json.load(doctor.stdout)["warnings"] if "--replace-damaged" in text]


@pytest.mark.parametrize("Agent", FILE_WRITERS)
@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_file_returns_as_its_last_sound_version(Agent, damage, home, memory):
    session = Agent(home).user("the good words").assistant("all of them")
    sound = session.path.read_bytes()
    for data in (sound, DAMAGE["cut after a line"](sound), damaged := DAMAGE[damage](sound)):
        session.path.write_bytes(data)
        memory.sync()
    name = f"{Agent.client}:{session.id}"
    assert [file.outcome for file in memory.restore(name)] == ["different"]
    moved, restored = memory.restore(name, replace_damaged=True)
    assert (moved.outcome, restored.outcome) == ("moved", "restored")
    assert (Path(moved.path).read_bytes(), session.path.read_bytes()) == (damaged, sound)
    session.path.write_bytes(damaged)
    memory.sync()
    session.path.unlink()
    memory.restore(name)
    assert session.path.read_bytes() == sound and memory.sync().gaps == []


@pytest.mark.parametrize(
    ("Agent", "damage", "word"),
    [
        (Claude, "rubbish", "garbled"),
        (Prime, "zeros", "garbled"),
        (Codex, "empty", "emptied"),
        (Claude, "cut in a line", "cut short"),
    ],
)
def test_doctor_names_a_damaged_file_and_its_offer_works(Agent, damage, word, home, memory, cli):
    session = Agent(home).user("the good words").assistant("all of them")
    memory.sync()
    sound = session.path.read_bytes()
    session.path.write_bytes(DAMAGE[damage](sound))
    before_sync = offers(cli)
    memory.sync()
    (offer,) = offers(cli)
    assert before_sync == [offer] and offer.startswith(f"{session.path} was {word}")
    assert "moved the damaged file" in cli(*offer.split("`")[1].split()[1:]).stdout
    assert session.path.read_bytes() == sound and offers(cli) == []


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda lines: lines[-2:],
        lambda lines: [lines[0], lines[-1].replace(b"three", b"another ending")],
        lambda lines: [line.replace(b'":', b'": ') for line in lines],
    ],
    ids=["compacted", "rewound and continued", "migrated"],
)
def test_rewrite_by_the_agent_is_no_damage(rewrite, home, memory, cli):
    session = Claude(home).user("one").assistant("two").user("and").assistant("three")
    memory.sync()
    session.path.write_bytes(last := b"".join(rewrite(session.path.read_bytes().splitlines(keepends=True))))
    memory.sync()
    assert offers(cli) == []
    assert [file.outcome for file in memory.restore(session.id, replace_damaged=True)] == ["present"]
    session.path.unlink()
    memory.restore(session.id)
    assert session.path.read_bytes() == last


def test_damaged_side_files_return_sound(home, memory):
    session = Claude(home).user("go")
    sound = {"tool-results/a.txt": b"long output", "custom-title.json": b'{"customTitle": "Carts"}'}
    folder = write_files(session.path.with_suffix(""), sound)
    memory.sync()
    write_files(folder, {"tool-results/a.txt": b"long", "custom-title.json": b"\0\0"})
    memory.sync()
    shutil.rmtree(folder)
    memory.restore(session.id)
    assert read_files(folder) == sound


@pytest.mark.parametrize("Agent", FILE_WRITERS)
@pytest.mark.parametrize("is_relocated", [False, True])
def test_files_return_to_where_the_agent_looks_now(Agent, is_relocated, tmp_path, home, open_memory):
    session = Agent(home).user("hello")
    child = Agent(home, parent=session).user("task") if Agent in (Claude, Prime) else session
    open_memory().sync()
    wanted = {one.path.relative_to(session.root): one.path.read_bytes() for one in (session, child)}
    shutil.rmtree(session.root)
    new_home = {"HOME": str(tmp_path / "new")}, tmp_path / "new" / Agent.folder
    variables, root = Agent.relocated(tmp_path / "new") if is_relocated else new_home
    memory = open_memory(**variables)
    memory.restore(session.id)
    assert {path: (root / path).read_bytes() for path in wanted} == wanted and not session.root.exists()
    last = session.path.relative_to(session.root)
    (root / last).write_bytes(grown := wanted[last] + b"\n")
    memory.sync()
    (root / last).unlink()
    memory.restore(session.id)
    assert (root / last).read_bytes() == grown


def test_file_from_an_extra_root_returns_there_while_it_exists(tmp_path, home, open_memory):
    session = Claude(tmp_path / "disk").user("hello")
    memory = open_memory(THREADKEEP_ROOTS=str(tmp_path / "disk"))
    memory.sync()
    shutil.rmtree(session.root)
    assert [file.path for file in memory.restore(session.id)] == [str(session.path)]
    shutil.rmtree(tmp_path / "disk")
    (file,) = memory.restore(session.id)
    assert file.path == str(home / session.path.relative_to(tmp_path / "disk"))
