"""Noticing every way that a file changes, and nothing else."""

import os
import shutil
import signal
import sys
import threading
import time
from datetime import UTC, datetime

import pytest
from agents import Claude, Pi
from agents.base import line
from helpers import eventually, holders, snippets, sql, texts, without_privilege, write_files

from threadkeep.api.store import Store
from threadkeep.api.view import View
from threadkeep.search.request import Query


def edit(path, old, new, keep_time=False):
    before = path.stat()
    with path.open("r+b") as file:
        data = file.read().replace(old.encode(), new.encode())
        file.seek(0)
        file.write(data)
        file.truncate()
    if keep_time:
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_unchanged_file_is_not_opened(home, memory):
    quiet, busy = Claude(home).user("quiet"), Claude(home).user("busy")
    memory.sync()
    busy.user("more")
    opened = []
    sys.addaudithook(
        lambda event, values: (
            event == "open" and str(values[0]).startswith(str(home)) and opened.append(values[0])
        )
    )
    memory.sync()
    assert str(busy.path) in opened and str(quiet.path) not in opened


@pytest.mark.parametrize("mtime", ["same", "older"])
def test_same_size_rewrite_keeps_both_versions(home, memory, mtime):
    session = Claude(home).user("alpha one")
    memory.sync()
    edit(session.path, "alpha", "omega", keep_time=True)
    if mtime == "older":
        os.utime(session.path, (1e9, 1e9))
    memory.sync()
    assert sorted(snippets(memory, "alpha omega")) == ["alpha one", "omega one"]


def test_earlier_line_edited_while_another_is_appended(home, memory):
    session = Claude(home).shell("a", "pad " * 100_000).user("the cat").shell("b", "fill " * 100_000)
    memory.sync()
    edit(session.path, "the cat", "the dog")
    session.user("the eel")
    assert memory.sync().messages == 2
    assert sorted(snippets(memory, "cat dog eel")) == ["the cat", "the dog", "the eel"]


def test_file_replaced_by_another_session(home, memory):
    first, second = Pi(home).user("first fox"), Pi(home).user("second fox")
    spare = second.path.rename(home / "spare")
    memory.sync()
    spare.replace(first.path)
    memory.sync()
    assert {s.id: s.on_disk for s in memory.sessions()} == {first.id: False, second.id: True}


def test_half_written_line_is_indexed_once_when_complete(home, open_memory, cli):
    session = Claude(home).user("whole")
    data = line(session.record("user", "torn déjà")).encode()
    cut = data.index("é".encode()) + 1
    session.raw(data[:cut])
    assert open_memory().sync().gaps == []
    assert "half a line" in cli("doctor").stdout
    session.raw(data[cut:-1])
    restarted = open_memory()
    restarted.sync()
    session.raw(b"\n").user("next")
    assert restarted.sync().gaps == []
    assert texts(restarted, session.id) == ["whole", "torn déjà", "next"]


@pytest.mark.parametrize(
    "cursor",
    [
        "'nonsense'",
        "NULL",
        "'[]'",
        "x'ff00'",
        "json_set(cursor, '$.offset', 9e99)",
        "json_set(cursor, '$.offset', 7)",
    ],
)
def test_corrupt_state_means_dirty(home, store, memory, cursor):
    session = Claude(home).user("one")
    memory.sync()
    sql(store, f"UPDATE sources SET signature = 1.5, cursor = {cursor}")
    session.user("two")
    assert memory.sync().gaps == []
    assert texts(memory, session.id) == ["one", "two"]


def test_files_that_come_and_go_during_a_scan_are_no_error(home, memory):
    steady, stop = Claude(home).user("steady"), threading.Event()

    def churn():
        while not stop.is_set():
            Claude(home).user("fleeting").path.unlink()

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        assert [gap for _ in range(15) for gap in memory.sync().gaps] == []
    finally:
        stop.set()
        thread.join()
    assert holders(memory, "steady") == [steady.id]


def test_unusable_files_cost_only_themselves(home, cli):
    good, locked = Claude(home).user("good gecko"), Claude(home).user("locked gecko")
    folder = good.path.parent
    locked.path.chmod(0)
    os.mkfifo(folder / "pipe.jsonl")
    (folder / "link.jsonl").symlink_to(good.path)
    (folder / "binary.jsonl").write_bytes(b"\x89PNG\r\x1a\xfe")
    (folder / "deep.jsonl").write_text('{"a":' * 500_000 + "1" + "}" * 500_000 + "\n")
    for command in ("sync", "doctor"):
        gaps = cli.json(command, status=3, prefix=without_privilege())["gaps"]
        causes = {os.path.basename(gap["path"]): gap["cause"] for gap in gaps if gap["remedy"]}
        assert "Permission denied" in causes.pop(locked.path.name)
        assert "not a regular file" in causes.pop("pipe.jsonl")
        assert "symlink" in causes.pop("link.jsonl")
        assert "nested" in causes.pop("deep.jsonl")
        assert list(causes) == ["binary.jsonl"]
    found = cli.json("search", "gecko", prefix=without_privilege())
    assert len(found["hits"]) == 1 and "5 files" in found["warnings"][0]

    locked.path.chmod(0o600)
    for name in ("pipe", "link", "binary", "deep"):
        (folder / f"{name}.jsonl").unlink()
    assert len(cli.json("search", "gecko")["hits"]) == 2
    cli("doctor")


def test_repairing_a_line_clears_its_gap(home, memory):
    session = Claude(home).user("fine").raw(b"oops\n")
    assert len(memory.sync().gaps) == 1
    edit(session.path, "oops\n", "")
    assert memory.sync().gaps == []


def test_invalid_utf8_and_half_an_emoji_keep_their_message(home, memory):
    session = Claude(home).rename("HALF")
    session.raw(line(session.record("user", "cut HALF emoji")).encode().replace(b"HALF", b"\\ud83d"))
    session.raw(line(session.record("user", "bad BYTE here")).encode().replace(b"BYTE", b"\x81"))
    edit(session.path, "HALF", "\\ud83d title")
    assert memory.sync().gaps == []
    assert texts(memory, session.id) == ["cut \ufffd emoji", "bad \ufffd here"]
    assert memory.sessions()[0].title == "\ufffd title"


def test_record_over_the_limit_is_named_and_kept_once_the_limit_allows(home, open_memory):
    session = Claude(home).user("before").user("huge " * 300_000).user("after")
    strict = open_memory(THREADKEEP_RECORD_LIMIT_MB="1")
    (gap,) = strict.sync().gaps
    assert "line 3" in gap.cause and "record_limit_mb" in gap.remedy
    assert texts(strict, session.id) == ["before", "after"]
    roomy = open_memory()
    assert roomy.sync().gaps == [] and len(roomy.search("huge")) == 1


def test_full_disk_stops_a_sync_and_only_warns_a_search(home, cli):
    session = Claude(home).user("old yak")
    cli("sync")
    session.user("new yak")
    full = {"THREADKEEP_MIN_FREE_MB": str(10**9)}
    assert "min_free_mb" in cli("sync", status=1, **full).stderr
    found = cli.json("search", "yak", **full)
    assert len(found["hits"]) == 1 and "Could not catch up" in found["warnings"][0]
    found = cli.json("search", "yak")
    assert (len(found["hits"]), found["warnings"]) == (2, [])


def large_history(home, sessions=30):
    written = [Claude(home).user(f"marker{number}") for number in range(sessions)]
    for number, session in enumerate(written):
        session.shell("cat log", f"{number} " + "some words in a log\n" * 25_000)
        os.utime(session.path, (1e9 + number, 1e9 + number))
    return written


def test_first_import_takes_the_newest_first_and_resumes_after_a_kill(home, store, cli, memory):
    written = large_history(home, 60)
    with cli.start("sync") as process:
        early = eventually(memory.sessions)
        process.kill()
    assert written[-1].id in {session.id for session in early}
    if len(early) < len(written):
        assert "not searchable yet" in early.warnings[0]
    assert memory.sync().bytes < sum(session.path.stat().st_size for session in written)
    assert [holders(memory, f"marker{number}") for number in range(60)] == [
        [session.id] for session in written
    ]


def test_newest_day_is_searchable_before_the_rest(home, env):
    written, steps = large_history(home, 50), []
    for session in written[20:]:
        os.utime(session.path, (time.time() - 2 * 86400,) * 2)
    # As in a copied home, a side file is newer than any transcript.
    write_files(written[0].path.with_suffix(""), {"tool-results/late.txt": "spilled"})

    def look(progress):
        if progress.searchable and progress.searchable not in dict(steps):
            steps.append((progress.searchable, {session.id for session in View(store).sessions(Query())}))

    with Store.open(env=env) as store:
        store.sync(look)
    newest = {session.id for session in written[20:]}
    assert steps[0][1] < newest <= steps[1][1] and written[0].id not in steps[1][1]


def test_a_copied_home_is_read_by_the_times_in_its_transcripts(home, env):
    for day in (3, 9, 1, 5):  # All of their files are from just now, and the newest is not the last.
        session = Claude(home, at=datetime(2026, 3, day, tzinfo=UTC)).user(f"day {day}")
        session.shell("cat log", " " * 9_000_000).assistant("done")
    first = []

    def look(progress):
        first[:] = first or [session.title for session in View(store).sessions(Query())]

    with Store.open(env=env) as store:
        store.sync(look)
    assert first == ["day 9"]


def test_slow_first_search_shows_early_hits_on_a_terminal(home, cli):
    large_history(home, 90)

    def slow_down(process, piece):
        """As on a machine where this import takes more than a few seconds."""
        if b"To keep" in piece and not paused:
            paused.append(process.send_signal(signal.SIGSTOP))
            time.sleep(2.1)
            process.send_signal(signal.SIGCONT)

    paused = []
    early, _, final = cli.on_terminal("search", "marker89 marker0", watch=slow_down).partition(
        "left to index"
    )
    assert "marker89" in early and "marker0" not in early and "marker0" in final


def test_failed_file_is_retried_by_sync_but_not_by_every_search(tmp_path, home, cli):
    broken = Pi(home).path.with_name("broken.jsonl")
    broken.write_text("not a transcript\n")
    cli("sync", status=3)
    trace = [
        shutil.which("strace") or pytest.skip("needs strace"),
        "-f",
        "-o",
        tmp_path / "trace",
        "-e",
        "openat,socket",
    ]
    for words, status, is_opened in ((["search", "x"], 0, False), (["sync"], 3, True)):
        cli(*words, status=status, prefix=trace)
        calls = (tmp_path / "trace").read_text()
        assert ("broken.jsonl" in calls) == is_opened
        assert "AF_INET" not in calls


def test_links_are_the_same_whichever_is_read_first(home, memory):
    root = Claude(home).user("shared start")
    relatives = [Claude(home, parent=root).user(f"task {number}") for number in range(24)]
    relatives += [
        Claude(home, fork_of=root).user("aside"),
        Claude(home, fork_of=root, unmarked=True).user("apart"),
    ]
    hidden = root.path.rename(home / "hidden")
    memory.sync()
    assert len(memory.search("shared")) == 1
    hidden.rename(root.path)
    memory.sync()
    assert {session.parent for session in memory.sessions() if session.id != root.id} == {root.id}
    assert holders(memory, "shared") == [root.id]


def test_many_processes_share_a_store_from_its_first_moment(home, cli, memory):
    written = [Claude(home).user(f"crowd {number}") for number in range(10)]
    processes = [
        cli.start(*words) for words in [("sync",), ("search", "crowd"), ("sessions",), ("rebuild",)] * 2
    ]
    outcomes = [(process.communicate()[1], process.returncode) for process in processes]
    assert [errors for errors, status in outcomes if status or "is locked" in errors] == []
    assert sorted(holders(memory, "crowd")) == sorted(session.id for session in written)
