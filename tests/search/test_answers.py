"""Search gives the answer: the conclusion, with its prompt, and what has changed since."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from agents import Claude, Codex
from helpers import holders, repository, snippets

MAY = datetime(2026, 5, 1, tzinfo=UTC)
ERROR = "yaml: unmarshal errors: field retry not found in type config.Notarize"
CAUSE = "The releaser has no such option, because only the paid edition knows it. I took that line out."


def debugged(home):
    session = Claude(home).user(f"The release broke:\n{ERROR}")
    session.assistant("Let me look at the retry field in the yaml config:").shell(
        "cat release.yaml", "retry: 3"
    )
    return session.assistant(CAUSE).user("thanks").assistant("You are welcome.")


@pytest.mark.parametrize("query", [ERROR, f'release says "{ERROR}", what fixed it?', f"$ release\n{ERROR}\n"])
def test_an_error_leads_to_its_explanation_which_shares_no_word_with_it(home, searcher, query):
    debugged(home)
    Claude(home).user("Which yaml library do we use?").assistant("One that has no errors in its type hints.")
    searcher.sync()
    hits = searcher.search(query)
    assert hits[0].snippet == CAUSE and hits.warnings == []
    assert ERROR in hits[0].prompt.snippet
    assert hits[0].prompt.ref == searcher.search('"release broke"')[0].ref


def test_a_quote_in_a_question_must_be_in_the_session_and_alone_in_the_message(home, searcher):
    wanted = debugged(home)
    Claude(home).assistant("The release was fixed by what the retry did when it was not found.")
    searcher.sync()
    assert set(holders(searcher, 'what fixed the release after "retry not found"?')) == {wanted.id}
    assert all(ERROR in line for line in snippets(searcher, '"retry not found" release'))
    assert "quoted phrase" in searcher.search('what fixed the release after "retry was lost"?').warnings[0]


@pytest.mark.parametrize("query", ["flush_pending_rows", "ledger/flush.py", '"pending rows"'])
def test_a_name_or_a_phrase_finds_tool_output_before_talk_of_its_parts(home, searcher, query):
    Claude(home).user("Tidy up").shell("make", "ok").assistant(
        "I flush the ledger rows that are pending, in py."
    )
    Claude(home).shell(
        "grep -rn def .", "app/views.py:1: def index\n" * 20 + "ledger/flush.py: flush_pending_rows"
    )
    searcher.sync()
    assert searcher.search(query)[0].role == "tool"


def test_what_i_said_is_my_own_words(home, searcher):
    session = Claude(home).user("Keep assertions in the tests literal.").shell("make test", "ok")
    session.assistant("All tests pass, and the assertions in them are literal strings.")
    searcher.sync()
    assert searcher.search("what did I say about assertions in tests?")[0].role == "user"
    assert searcher.search("are the assertions in the tests literal?")[0].role == "assistant"


def test_a_bare_yes_comes_with_its_question(home, searcher):
    session = Claude(home).user("The build is slow.").assistant("It links twice. Shall I cache the objects?")
    session.user("yes").assistant("The linker cache is on.")
    searcher.sync()
    assert searcher.search("linker")[0].prompt.snippet == "yes (to: Shall I cache the objects?)"
    assert searcher.search('"build is slow"')[0].prompt is None


def test_the_snippet_is_the_reason_and_not_the_list_of_files(home, searcher):
    reason = "The importer stalled because two workers took the same lock."
    files = "".join(f"- importer/stall_{name}.py: importer stall test\n" for name in "abcdefghij")
    Claude(home).assistant(f"{reason} {'Nothing else changed in how it behaves. ' * 20}\n{files}")
    searcher.sync()
    assert searcher.search("why did the importer stall test hang?")[0].snippet.startswith(reason)


def test_restatements_give_way_to_something_else(home, searcher):
    said = "the session cache is keyed by tenant and locale, expires after ten minutes and lives in Redis"
    for opening in ("Done", "In short", "To sum up", "As before", "Again"):
        Claude(home).assistant(f"{opening}: {said}.")
    Claude(home).assistant("Logging out empties that session's cache.")
    searcher.sync()
    hits = searcher.search("session cache")
    assert (
        len(hits) == 6
        and sum("tenant" in hit.snippet for hit in hits[:2]) == 1
        and hits[2].score < 0.7 * hits[0].score
    )
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert searcher.search("session cache", limit=2) == hits[:2]


@pytest.mark.parametrize(
    ("old", "new", "question"),
    [
        (
            "The staging port is 8081.",
            "We moved staging off 8081, it now listens on 9090.",
            "what is the staging port",
        ),
        (
            "The job queue runs on Redis.",
            "We switched the queue from Redis to Postgres.",
            "what runs the job queue?",
        ),
        ("The upload limit is 10 MB.", "Actually, the upload limit is 25 MB for everyone.", "upload limit"),
    ],
)
def test_a_correction_is_first_or_beside_what_it_corrects(home, searcher, old, new, question):
    Claude(home, at=MAY).user("Set it up").assistant(old)
    Claude(home, at=MAY + timedelta(20)).user(new).assistant("Noted.")
    searcher.sync()
    (hit,) = searcher.search(question, limit=1)
    assert new in (hit.snippet, hit.later and hit.later.snippet)


@pytest.mark.parametrize(
    ("objection", "reply", "shown"),
    [
        ("No, that is wrong.", "You are right. They count 20 in each minute.", "They count 20"),
        ("Actually they lowered it, it is 20 now.", "Understood.", "it is 20 now"),
        ("Are you sure?", "I was wrong: that page is old, and it is 20.", "it is 20"),
        ("Thanks. No need to write it down.", "Fine, I will not.", None),
    ],
)
def test_an_objection_in_the_next_turn_is_beside_the_answer(home, searcher, objection, reply, shown):
    session = (
        Claude(home).user("What is the partner's rate limit?").assistant("The partner's rate limit is 100.")
    )
    session.user(objection).assistant(reply)
    searcher.sync()
    (hit,) = [hit for hit in searcher.search("partner rate limit") if "100" in hit.snippet]
    assert shown in hit.later.snippet if shown else hit.later is None


def test_an_earlier_change_a_question_and_another_project_correct_nothing(home, searcher):
    shop, bank = (str(repository(home / name)) for name in ("shop", "bank"))
    Claude(home, cwd=shop, at=MAY).user("We moved staging to 8081, it is now quicker.")
    Claude(home, cwd=shop, at=MAY + timedelta(1)).assistant("The staging port is 8081.")
    Claude(home, cwd=shop, at=MAY + timedelta(2)).user("Has anyone moved staging off 8081 this week?")
    Claude(home, cwd=bank, at=MAY + timedelta(3)).user("We moved staging off 8081, it now listens on 9090.")
    searcher.sync()
    (hit,) = [hit for hit in searcher.search("what is the staging port") if "port is" in hit.snippet]
    assert hit.later is None


def test_every_front_end_shows_the_prompt_and_the_correction(home, cli):
    Claude(home, at=MAY).user("Set up \x1b[31mthe hosts").assistant("The staging port is 8081.")
    Claude(home, at=MAY + timedelta(20)).user("We moved staging off 8081, it now listens on 9090.")
    printed = cli("search", "what is the staging port", "--limit", "1").stdout
    with cli.mcp() as server:
        recalled = server.call("memory_recall", query="what is the staging port", limit=1, all_projects=True)
    for text in (printed, recalled):
        assert "asked: Set up" in text and "9090" in text and "\x1b" not in text
    assert all(line.startswith("> ") for line in recalled.splitlines() if "hosts" in line or "9090" in line)


@pytest.mark.parametrize(
    ("title", "query"),
    [
        ("croissant-audit", "croissant-audit"),
        ("croissant-audit", "what did the croissant audit session find?"),
        ("Überprüfung der Öfen", "uberprufung"),
        ("Auditing 100% of croissants", '"of croissants"'),
    ],
)
def test_a_session_is_found_by_its_title(home, searcher, title, query):
    wanted = Claude(home).user("The totals are off by one").assistant("Fixed the rounding.")
    wanted.write({"type": "custom-title", "customTitle": title, "sessionId": wanted.id})
    Claude(home).user("Hello").assistant("The tax audit is in May.")
    searcher.sync()
    hits = searcher.search(query)
    assert (hits[0].session, hits[0].title, hits.warnings) == (wanted.id, title, [])
    assert wanted.id not in holders(searcher, query, client="codex")


def quoted(reply):
    return re.findall(r"^> (?!\(asked)(.*)", reply, re.M)


def test_what_the_asker_still_sees_comes_last_and_what_was_compacted_does_not(home, cli):
    question = "Why did we stop using the wall clock in the limiter?"
    Claude(home, at=MAY).user("Never trust the clock here: NTP steps it on our hosts.")
    own = Claude(home, at=MAY + timedelta(1)).user("The limiter must stop using the wall clock.")
    own.compact("We worked on rates.").user(question)
    with cli.mcp(CLAUDE_CODE_SESSION_ID=own.id) as server:
        found = quoted(server.call("memory_recall", query=question, all_projects=True))
        assert [line.split()[0] for line in found] == ["The", "Never", "Why"]
        assert question in quoted(server.call("memory_recall", query="stop using limiter", session=own.id))


def test_a_compaction_without_a_summary_ends_what_the_asker_sees(home, cli):
    Claude(home, at=MAY).user("A clock.")
    own = Codex(home, at=MAY + timedelta(1)).user("The limiter must stop using the wall clock.")
    own.compact("").user("Which clock does the limiter use?")
    with cli.mcp() as server:
        reply = server.call(
            "memory_recall", meta={"threadId": own.id}, query="limiter clock", all_projects=True
        )
    assert [line.split()[0] for line in quoted(reply)] == ["The", "A", "Which"]
