import re
from datetime import UTC, datetime, timedelta

import pytest
from agents import Claude
from helpers import holders, repository, snippets

NOW = datetime.now(UTC)


def test_answer_borrows_from_the_question_before_it(home, searcher):
    Claude(home).user("Which colour suits the logo?").assistant("The limit is teal.")
    wanted = Claude(home).user("What about the upload size?").assistant("The limit is forty.")
    Claude(home).user("Which font suits the page?").assistant("The limit is serif.")
    searcher.sync()
    assert holders(searcher, "upload size limit", role="assistant")[0] == wanted.id


@pytest.mark.parametrize(
    ("words", "when"),
    [
        ("in March 2024", datetime(2024, 3, 20, tzinfo=UTC)),
        ("on 5 June 2023", datetime(2023, 6, 5, 12, tzinfo=UTC)),
        ("on Jun 5th, 2023", datetime(2023, 6, 5, 12, tzinfo=UTC)),
        ("2023-06-05", datetime(2023, 6, 5, 12, tzinfo=UTC)),
        ("in 2022", datetime(2022, 8, 1, tzinfo=UTC)),
        ("last week", NOW - timedelta(7)),
        ("yesterday", NOW - timedelta(1)),
        ("two months ago", NOW - timedelta(60)),
    ],
)
def test_date_in_the_question_boosts_and_never_filters(home, searcher, words, when):
    wanted = Claude(home, at=when).user("the deploy broke because of a lock")
    for number in range(80):
        Claude(home, at=datetime(2020, 1, 1, tzinfo=UTC)).user(
            f"deploy broke {'abcdefghi'[number % 9]}{'jklmnopqr'[number // 9]}"
        )
    searcher.sync()
    found = holders(searcher, f"why did the deploy break {words}?")
    assert found[0] == wanted.id and len(found) == 10


def test_pasted_error_beats_its_scattered_words(home, searcher):
    Claude(home).assistant(
        "We cannot allocate more. Memory for the thread stack is fine, and thread memory is local."
    )
    wanted = Claude(home).shell("run", "starting\n" * 30 + "cannot allocate memory for thread stack")
    searcher.sync()
    assert holders(searcher, "cannot allocate memory for thread stack")[0] == wanted.id


def test_typo_is_tolerated_only_when_nothing_matches_and_is_said(home, searcher):
    Claude(home).user("the kubernetes upgrade").user("a trail of logs").user("a trial run")
    searcher.sync()
    hits = searcher.search("kuberentes")
    assert [hit.snippet for hit in hits] == ["the kubernetes upgrade"] and "near spelling" in hits.warnings[0]
    assert snippets(searcher, "trial") == ["a trial run"]
    assert snippets(searcher, '"kuberentes"') == snippets(searcher, "logz") == []


def test_scheduled_runs_are_one_hit_with_a_count(home, searcher, cli):
    for run in range(150):
        Claude(home, at=NOW - timedelta(hours=run)).assistant(
            f"Backup check {run}: the backup took {run * 7}s, all fine"
        )
    real = Claude(home).assistant(
        "After much digging through the vendor's logs I found that the backup skips new tables"
    )
    searcher.sync()
    hits = searcher.search("backup")
    assert sorted((hit.repeats, hit.session == real.id) for hit in hits) == [(1, True), (150, False)]
    assert "150 alike" in cli("search", "backup").stdout
    assert "check 77:" in snippets(searcher, "backup check 77")[0]
    assert len(searcher.search('"all fine"', limit=200)) == 150


def test_explain_adds_up_to_the_score(home, memory, cli):
    Claude(home).user("What about the upload size?").assistant("The limit is forty, with --force.")
    memory.sync()
    for hit in memory.search("upload limit --force in March 2026", explain=True):
        assert sum(hit.why.values()) == pytest.approx(hit.score, abs=0.01) and {"words", "date"} <= set(
            hit.why
        )
    assert re.search(r"score [\d.]+ = [\d.]+ words", cli("search", "upload", "--explain").stdout)


def test_current_note_leads_history_and_the_note_that_it_superseded(home, memory):
    Claude(home).assistant("The staging port is 8080.")
    memory.sync()
    old = memory.notes.add("The staging port is 8081.", "Staging port")
    new = memory.notes.add(
        "We moved it again: staging now listens on port 9090.", "Staging", supersedes=[old.path]
    )
    for _ in range(2):
        hits = memory.search("staging port")
        assert [hit.kind for hit in hits] == ["note", "message", "note"]
        assert hits[0].ref == f"note:{new.path}" and "superseded" in hits[2].title
        memory.rebuild()
    assert "9090" in memory.show(hits[0].ref).messages[0].text


def test_hand_edits_of_notes_are_picked_up(store, cli):
    path = store / "notes/ops/deploy.md"
    path.parent.mkdir(parents=True)
    path.write_text("---\ntype: [broken\n---\nquetzal, with password: hunter2abc")
    (hit,) = cli.json("search", "quetzal")["hits"]
    assert hit["ref"] == "note:/ops/deploy.md" and "hunter2" not in hit["snippet"]
    path.write_text("hoatzin")
    assert [len(cli.json("search", word)["hits"]) for word in ("quetzal", "hoatzin")] == [0, 1]
    path.unlink()
    assert cli.json("search", "hoatzin")["hits"] == []
    cli("doctor", "--deep")


def test_notes_are_scoped_like_sessions(tmp_path, memory, cli):
    shop, bank = repository(tmp_path / "shop"), repository(tmp_path / "bank")
    owners = {"shop": {"project": str(shop)}, "bank": {"project": str(bank)}, "global": {}}
    owners["chat"] = {"conversation": ("hermes", "signal", "7")}
    notes = {name: memory.notes.add(f"rhea of {name}", "A note", **owner) for name, owner in owners.items()}
    chat = {"threadkeep/caller": {"client": "hermes", "channel": "signal", "peer": "7"}}
    with cli.mcp(cwd=shop, THREADKEEP_SEALED_PROJECTS=str(bank)) as server:
        assert sorted(
            re.findall(r"rhea of (\w+)", server.call("memory_recall", query="rhea", all_projects=True))
        ) == ["global", "shop"]
        assert re.findall(r"rhea of (\w+)", server.call("memory_recall", meta=chat, query="rhea")) == ["chat"]
        for name, note in notes.items():
            server.call("memory_read", fails=name in ("bank", "chat"), ref=f"note:{note.path}")


def test_command_borrows_from_the_request_before_it(home, searcher):
    wanted = Claude(home).user("Check when the certificate expires.").shell("openssl x509 -dates", "ok")
    Claude(home).user("Make me a password.").shell("openssl rand 9", "ok")
    searcher.sync()
    assert holders(searcher, "openssl certificate")[:2] == [wanted.id, wanted.id]
