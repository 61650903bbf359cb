"""A forgotten text goes from the words of messages, and nothing else changes."""

import json
import tempfile
import unicodedata
from pathlib import Path

import pytest
from agents import WRITERS, Claude, Codex, Gemini, Pi
from helpers import holders, read_files, repository, texts, write_files
from hypothesis import given, settings
from hypothesis import strategies as st
from release.pinned import described
from residue import traces

from threadkeep import Memory

STRUCTURE = ["Sage", "Stan", "user", "type", "text", "role", "content", "assistant", "2026", "shop", "time"]
WRAPPING = ("antigravity", "copilot-cli", "roo-code")  # They put the date or the folder around what is said.


def converse(session, *prompts):
    for prompt in prompts:
        session.user(prompt)
        if session.has_reasoning:
            session.reason("thinking it over")
        if session.has_tools:
            session.shell("ls", "a listing")
        session.assistant("an answer")
    return session


@pytest.mark.parametrize("Agent", WRITERS)
def test_words_that_are_also_structure_go_only_from_what_was_said(Agent, home, memory):
    plain, telling = converse(Agent(home), "why so slow?"), Agent(home).user(" and ".join(STRUCTURE))
    memory.sync()
    before = described(memory)[name := f"{Agent.client}:{plain.id}"]
    for word in STRUCTURE:
        memory.forget(text=word)
    if Agent.client in WRAPPING:  # Their records changed, so each old ref leads to a new one.
        for message in before["messages"]:
            message[0] = memory.show(message[0], context=0).messages[0].ref
    assert described(memory)[name] == before
    assert texts(memory, telling.id) == [" and ".join(["[forgotten]"] * len(STRUCTURE))]
    later = converse(Agent(home), "why so slow?")
    assert memory.sync().gaps == [] and texts(memory, later.id) == texts(memory, plain.id)


@pytest.mark.parametrize(
    ("text", "said", "left"),
    [
        ("Sage", "sage, SAGE's message", "[forgotten], [forgotten]'s message"),
        ("Анна", "анна и АННА, не Жанна", "[forgotten] и [forgotten], не Жанна"),
        ("Straße", "STRASSE or straße", "[forgotten] or [forgotten]"),
        ("Οδός", "ΟΔΌΣ οδός", "[forgotten] [forgotten]"),
        ("Renée", unicodedata.normalize("NFD", "RENÉE came"), "[forgotten] came"),
        ("田中", "私は田中です", "私は[forgotten]です"),
        ("Zoë Hart", json.dumps({"who": "Zoë Hart"}), '{"who": "[forgotten]"}'),
        ("Zoë Hart", "/find?q=Zo%C3%AB%20Hart", "/find?q=[forgotten]"),
        ("Anna Hart", "dear Anna\n  Hart,", "dear [forgotten],"),
        ("nKey-77", "a\nKey-77 nKey-77", "a\nKey-77 [forgotten]"),
        ("Sage", "a\tSage \x1b[1mSage\x1b[0m ?q=%20Sage", "a\t[forgotten] [forgotten] ?q=%20[forgotten]"),
        ("dear old Sage-42", "dear\n old \x1b[1mSage-42", "[forgotten]"),
        ("abc日本語日本", "xxabc日本語日本", "xx[forgotten]"),
        ("correcthorsebattery", "xcorrecthorsebatteryx", "x[forgotten]x"),
    ],
)
def test_any_script_case_or_escape(home, memory, text, said, left):
    raw, escaped = Claude(home).user(said), Claude(home)
    escaped.raw(json.dumps(escaped.record("user", said)).encode() + b"\n")
    memory.forget(text=text)
    assert texts(memory, raw.id) == texts(memory, escaped.id) == [left]


WORDS = st.sampled_from([*STRUCTURE, "message", "usage", "Ünï", "a\\b", '"q"', "日本語", "true", "null"])


@settings(max_examples=15)
@given(
    st.sampled_from([Claude, Codex, Gemini, Pi]),
    st.lists(st.lists(WORDS, min_size=1, max_size=4), min_size=1, max_size=5),
    st.sampled_from([*STRUCTURE, "日本語", "true", "null"]),
)
def test_every_message_without_the_text_is_unchanged(Agent, sentences, text):
    with tempfile.TemporaryDirectory() as folder, Memory.open(env={"HOME": folder}) as memory:
        session = Agent(Path(folder))
        for number, words in enumerate(sentences):
            (session.assistant if number % 2 else session.user)(" ".join([str(number), *words]))
        memory.sync()
        before = memory.show(session.id).messages
        memory.forget(text=text)
        for words, old, new in zip(sentences, before, memory.show(session.id).messages, strict=True):
            if text not in words:
                assert new == old
            assert new.text.split()[1:] == ["[forgotten]" if word == text else word for word in words]
            assert (new.role, new.time) == (old.role, old.time)


def test_the_ref_of_a_changed_message_still_opens(home, memory):
    Claude(home).user("ask Sage about the carts")
    memory.sync()
    (hit,) = memory.search("carts")
    memory.forget(text="Sage")
    memory.forget(text="about")
    memory.rebuild()
    assert texts(memory, hit.ref) == ["ask [forgotten] [forgotten] the carts"]


def test_a_sealed_folder_keeps_its_name_and_its_seal(home, cli, memory):
    payroll, blog = repository(home / "payroll"), repository(home / "blog")
    session = Claude(home, cwd=payroll).user("payroll kiwi")
    assert any("folder" in line for line in memory.forget(text="payroll").remains)
    assert memory.show(session.id).session.project == str(payroll)
    with cli.mcp(cwd=blog, THREADKEEP_SEALED_PROJECTS=str(payroll)) as server:
        assert session.id not in server.call("memory_recall", query="kiwi", all_projects=True)


def test_a_former_secret_pattern_goes_and_what_else_it_masked_stays_masked(home, store, open_memory):
    session = Claude(home).user("Quagga.77 and okapi99 and zebra55")
    (store / "config.toml").parent.mkdir(parents=True, exist_ok=True)
    (store / "config.toml").write_text(r"secret_patterns = ['\bQuagga\.77\b', 'zebra55|okapi99']")
    assert any("secret_patterns" in line for line in open_memory().forget(text="Quagga.77").remains)
    (store / "config.toml").unlink()
    memory = open_memory()
    memory.forget(text="Quagga.77")
    assert texts(memory, session.id)[0].startswith("[forgotten] and ")
    memory.forget(text="zebra55")
    assert traces(store, "quagga") == traces(store, "zebra55") == []
    assert "okapi99" not in texts(memory, session.id)[0]


def test_notes_stay_valid_and_other_files_whole(store, cli, memory):
    note = memory.notes.add("the type of tea that Sage likes", "Tea")
    others = {"photo.png": b"\x89PNG type Sage \0", ".obsidian/app.json": b'{"type": "Sage"}'}
    write_files(store / "notes", others)
    memory.forget(text="type")
    assert any("photo.png" in line for line in memory.forget(text="Sage").remains)
    assert others.items() <= read_files(store / "notes").items()
    assert texts(memory, note.ref)[0].strip().endswith("the [forgotten] of tea that [forgotten] likes")
    assert "Tea" in (store / "notes/log.md").read_text()
    cli("notes", "check")


def test_preview_shows_what_matched_and_what_is_spared(home, cli, memory):
    session = Claude(home).user("please ask Sage about that message")
    said = cli("forget", "--text", "sage").stdout
    assert "please ask «Sage» about that" in said and "part of longer words" in said
    assert holders(memory, "sage") == [session.id]


def test_nothing_is_forgotten_if_the_preview_cannot_be_shown(home, store, cli):
    Claude(home).user("quagga")
    with cli.start("forget", "--text", "quagga", "--yes") as process:
        process.stdout.close()
        assert process.wait() != 0 and "Nothing was changed" in process.stderr.read()
    assert traces(store, "quagga")
