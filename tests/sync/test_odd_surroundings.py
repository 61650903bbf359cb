"""Folders that cannot be read, links, odd names and closed streams: each works or is reported."""

import os

import pytest
from agents import Claude
from helpers import snippets, sql, without_privilege, write_files


@pytest.mark.parametrize(("folder", "mode"), [("", 0), ("animals", 0), ("animals", 0o400)])
def test_unreadable_notes_folder_is_a_gap_and_deletes_nothing(tmp_path, store, cli, folder, mode):
    notes = write_files(tmp_path / "notes", {"animals/a.md": "wombat", "b.md": "numbat"})
    cli.env["THREADKEEP_NOTES_DIR"], bound = str(notes), without_privilege()
    cli("sync")
    (notes / folder).chmod(mode)
    try:
        assert "cannot be read" in cli.json("doctor", status=3, prefix=bound)["gaps"][0]["cause"]
        assert "cannot be read" in cli.json("sync", status=3, prefix=bound)["gaps"][0]["cause"]
        assert cli.json("search", "wombat", prefix=bound)["warnings"]
        assert "cannot be read" in cli("notes", "list", prefix=bound).stderr
        assert len(sql(store, "SELECT path FROM notes")) == 2
    finally:
        (notes / folder).chmod(0o700)
    assert cli.json("sync")["gaps"] == [] and len(cli.json("search", "wombat")["hits"]) == 1


@pytest.mark.parametrize(
    ("path", "cause"),
    [(b"caf\xe9.md", "not UTF-8"), (b"caf\xe9/a.md", "not UTF-8"), (b"d/" * 40 + b"a.md", "folders deep")],
    ids=["name", "folder", "depth"],
)
def test_note_that_cannot_be_indexed_is_reported(store, cli, path, cause):
    write_files(store / "notes", {os.fsdecode(path): "wombat", os.fsdecode(b"caf\xe9.png"): "no note"})
    (gap,) = cli.json("sync", status=3)["gaps"]
    assert cause in gap["cause"] and cause in cli("doctor", status=3).stdout


@pytest.mark.parametrize("root", ["disk", "disk/real"])
def test_linked_project_folder_is_read_once_its_place_is_a_root(tmp_path, home, open_memory, root):
    folder = Claude(home).user("zebra").path.parent
    (tmp_path / "disk").mkdir()
    folder.symlink_to(real := folder.rename(tmp_path / "disk/real"))
    (real / "circle").symlink_to(real)
    assert "`roots`" in open_memory().sync().gaps[0].remedy
    memory = open_memory(THREADKEEP_ROOTS=str(tmp_path / root))
    assert memory.sync().gaps == [] and snippets(memory, "zebra") == ["zebra"]


@pytest.mark.parametrize("closing", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_streams_do_no_harm(home, cli, closing):
    Claude(home).user("zebra")
    cli("search", "zebra", prefix=["sh", "-c", f'exec "$@" {closing}', "sh"])
    assert cli.json("doctor", "--deep")["healthy"]


def test_endless_input_for_a_note_is_refused_at_the_limit(cli):
    endless = ["sh", "-c", 'yes | "$@"', "sh"]
    assert "note_limit_mb" in cli("notes", "add", status=2, prefix=endless).stderr


@pytest.mark.parametrize("ending", ["\r", "\r\n", "\n"])
def test_setup_keeps_any_line_ends_in_yaml(home, cli, ending):
    before = "model: four # mine\nmemory:\n  limit: 2200\nlast: 1\n".replace("\n", ending).encode()
    config = write_files(home, {".hermes/config.yaml": before}) / ".hermes/config.yaml"
    cli("setup", "hermes", "--yes")
    lines = config.read_bytes().decode().splitlines(keepends=True)
    assert "threadkeep" in "".join(lines) and {line[len(line.rstrip()) :] for line in lines} == {ending}
    cli("setup", "hermes", "--remove", "--yes")
    assert config.read_bytes() == before


@pytest.mark.parametrize(
    ("variables", "told"),
    [
        ({}, "Nothing leaves this machine"),
        ({"EMBEDDING_URL": "http://embed.invalid"}, "Nothing leaves this machine"),
        ({"EMBEDDING_URL": "http://embed.invalid", "SEARCH_MODE": "hybrid"}, "server at embed.invalid"),
        (
            {"LLM_URL": "http://me:hunter2@llm.invalid/v1"},
            "history that answer them, go to the model at llm.invalid",
        ),
        (
            {"LLM_URL": "http://llm.invalid", "LLM_FALLBACK_URL": "http://b.invalid"},
            "llm.invalid or b.invalid",
        ),
        ({"LLM_URL": "http://llm.invalid", "LLM_HISTORY": "false"}, "History does not"),
    ],
)
def test_notice_says_where_history_goes(home, cli, variables, told):
    Claude(home).user("zebra")
    notice = cli(
        "sync", "--dry-run", **{f"THREADKEEP_{name}": value for name, value in variables.items()}
    ).stdout
    assert told in notice and ("Nothing leaves" in notice) != ("Sent:" in notice) and "hunter2" not in notice
