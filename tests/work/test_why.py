"""From a line, a file or a commit to the request behind it."""

import shutil

import pytest
from agents import Codex
from helpers import Command, read_files

from threadkeep import AmbiguousName, BadRequest

PERSONS = "import time\n\nLIMIT_SET_BY_A_PERSON = 20 * 1024\nstarted = time.time()\n"
LINE = "started = time.monotonic()  # wall clocks jump"
REQUEST = "NTP steps our clocks, so the limiter must not trust them"


@pytest.fixture
def why(memory):
    def ask(*target, **filters):
        memory.sync()
        return memory.why(*target, **filters)

    return ask


@pytest.fixture
def writer(shop):
    """A session that changed line 4 of a person's committed file."""
    shop.put("limit.py", PERSONS)
    shop.commit("Add the limiter")
    session = shop.session(REQUEST).assistant("I will use a monotonic clock, because it never jumps.")
    return session.edit("limit.py", "started = time.time()", LINE).assistant("limit.py is now safe from NTP.")


def sessions(edits):
    return [edit.session for edit in edits]


def test_a_line_leads_to_its_request_before_and_after_its_commit(shop, writer, why, memory):
    (edit,) = why(shop / "limit.py", 4)
    assert (edit.session, edit.client, edit.request.text) == (writer.id, "claude-code", REQUEST)
    assert "never jumps" in edit.explanation.text and "safe from NTP" in edit.conclusion.text
    assert "not committed" in edit.evidence and not edit.is_inferred
    assert LINE in memory.show(edit.ref, context=0).messages[0].text
    commit = shop.commit("Use a monotonic clock")
    shop.put("limit.py", "# A new first line\n" + (shop / "limit.py").read_text())
    assert [(one.ref, one.commit) for one in why(f"{shop / 'limit.py'}:5")] == [(edit.ref, commit)]


def test_a_persons_line_leads_nowhere_even_in_an_agents_commit(shop, writer, why):
    shop.put("limit.py", (shop / "limit.py").read_text() + "BURST_ALSO_SET_BY_A_PERSON = 5\n")
    writer.user("commit it").commit("Use a monotonic clock")
    assert why(shop / "limit.py", 3) == [] and why(shop / "limit.py", 1) == []
    assert (found := why(shop / "limit.py", 5)) == [] and "an agent made its commit" in found.warnings[0]


def test_rewriting_a_whole_file_credits_only_its_new_lines(shop, why):
    shop.put("limit.py", PERSONS)
    session = shop.session("tidy the limiter up").create("limit.py", PERSONS + LINE + "\n")
    assert why(shop / "limit.py", 3) == [] and sessions(why(shop / "limit.py", 5)) == [session.id]


def test_a_failed_edit_and_a_forks_copy_do_not_count(shop, writer, why):
    shop.session("and now for something else", fork_of=writer)
    shop.session("try it again some other way").edit("limit.py", "nothing", LINE, failed=True)
    assert sessions(why(shop / "limit.py", 4)) == sessions(why(shop / "limit.py")) == [writer.id]


def test_a_trivial_line_goes_by_its_neighbours(shop, why):
    shop.put("a.go", "func byAPerson() {\n\treturn computeEverything()\n}\n")
    added = "}\n\nfunc byAnAgent() {\n\treturn computeNothingAtAll()\n}\n"
    session = shop.session("add the second function").edit("a.go", "}\n", added)
    assert why(shop / "a.go", 3) == [] and sessions(why(shop / "a.go", 7)) == [session.id]


def test_a_bare_answer_comes_with_its_question(shop, why):
    session = shop.session("the limiter lets bursts through").assistant(
        "1. A window\n2. A token bucket\nWhich?"
    )
    session.user("2").create("bucket.py", "class TokenBucketLimiter: ...\n")
    (edit,) = why(shop / "bucket.py", 1)
    assert [(label, said.text) for label, said in edit.quotes()] == [
        ("Earlier", "the limiter lets bursts through"),
        ("Question", "1. A window\n2. A token bucket\nWhich?"),
        ("Request", "2"),
    ]


def test_what_only_steers_or_is_no_ones_words_does_not_hide_the_request(shop, why):
    session = shop.session(REQUEST).run("ls").user("and keep the names short please")
    queued = '{"task_id":"a1","description":"Explore","task_type":"local_agent"}'
    session.write(
        {"type": "queue-operation", "operation": "enqueue", "timestamp": session.iso(), "content": queued}
    )
    session.create("limit.py", LINE + "\n")
    (edit,) = why(shop / "limit.py", 1)
    assert (edit.earlier_request.text, edit.request.text) == (REQUEST, "and keep the names short please")


def test_a_subagents_edit_leads_to_the_persons_request(shop, why):
    parent = shop.session(REQUEST)
    child = shop.session("Replace each use of the wall clock", parent=parent)
    parent.user("meanwhile, what is for lunch today?")
    child.create("limit.py", LINE + "\n")
    (edit,) = why(shop / "limit.py", 1)
    assert (edit.session, edit.subagent, edit.request.text) == (parent.id, child.id, REQUEST)
    assert edit.task.text == "Replace each use of the wall clock"


def test_a_commit_is_found_by_any_abbreviation_and_after_a_rebase_or_a_squash(shop, writer, why):
    shop.git("checkout", "-qb", "clock")
    writer.user("commit it").commit("Use a monotonic clock in the limiter")
    first = shop.git("rev-parse", "HEAD").strip()
    shop.git("checkout", "-q", "main")
    shop.put("other.txt", "x\n")
    persons = shop.commit("Something else")
    shop.tick(days=2)
    shop.git("rebase", "main", "clock")
    rebased = shop.git("rev-parse", "HEAD").strip()
    shop.git("checkout", "-q", "main")
    shop.git("merge", "--squash", "clock")
    squashed = shop.commit("Clocks (#7)\n\n* Use a monotonic clock in the limiter")
    for name in (first, first[:5], rebased[:12], squashed, "HEAD"):
        edits = why(name, project=shop.folder)
        assert [edit.request.text for edit in edits] == [REQUEST, "commit it"], name
    assert why(persons, project=shop.folder) == []
    assert sessions(why(shop / "limit.py", 4)) == [writer.id]
    shutil.rmtree(shop.folder)
    assert [edit.request.text for edit in why(first)] == [REQUEST, "commit it"]


def test_clones_worktrees_and_renames(shop, home, why):
    shop.put("src/limit.py", PERSONS)
    shop.commit("Add the limiter")
    shop.git("worktree", "add", "-qb", "clock", home / "aside")
    session = shop.session(REQUEST, cwd=home / "aside").edit("src/limit.py", "started = time.time()", LINE)
    shop.git("commit", "-qam", "Use a monotonic clock", cwd=home / "aside")
    shop.git("merge", "-q", "clock")
    shop.git("mv", "src/limit.py", "src/rate límit.py")
    shop.commit("Rename it")
    shop.git("clone", "-q", shop.folder, home / "copy")
    shop.git("remote", "set-url", "origin", "git@example.com:acme/shop.git", cwd=home / "copy")
    for folder in (shop.folder, home / "copy"):
        assert sessions(why(folder / "src/rate límit.py", 4)) == [session.id]
        assert sessions(why(folder / "src/rate límit.py")) == [session.id]


def test_a_file_of_the_same_name_is_another_file(shop, why, home):
    shop.session(REQUEST).create("docs/limit.py", LINE + "\n").create("api/limit.py", "pass\n")
    shop.put("limit.py", LINE + "\n")
    assert why(shop / "limit.py", 1) == why(shop / "limit.py") == []
    assert len(why("docs/limit.py", 1)) == 1
    with pytest.raises(AmbiguousName, match=r"api/limit\.py"):
        why("limit.py")


def test_a_deleted_file_no_git_and_no_repository(shop, writer, why, open_memory):
    shop.commit("Use a monotonic clock")
    assert sessions(why(shop / "limit.py", 4)) == [writer.id]
    assert sessions(open_memory(PATH="/nowhere").why(shop / "limit.py", 4)) == [writer.id]
    shop.git("rm", "-q", "limit.py")
    shop.commit("Drop the limiter")
    assert sessions(why(shop / "limit.py", 4)) == sessions(why(shop / "limit.py")) == [writer.id]
    shutil.rmtree(shop / ".git")
    assert sessions(why(shop / "limit.py", 4)) == [writer.id] and why(shop / "limit.py", 3) == []
    with pytest.raises(BadRequest, match="only 4 lines"):
        why(shop / "limit.py", 5)


def test_a_patch_counts_and_survives_a_formatter(shop, home, why):
    added = "+const limiter = makeLimiter('checkout', burstSize)"
    patch = f"*** Begin Patch\n*** Add File: a.js\n{added}\n*** End Patch"
    session = (
        Codex(home, cwd=shop.folder, at=shop.time).user(REQUEST).tool("apply_patch", {"input": patch}, "Done")
    )
    shop.put("a.js", '  const limiter = makeLimiter("checkout", burstSize);\r\n')
    assert sessions(why(shop / "a.js", 1)) == [session.id]


def test_a_writer_is_inferred_only_where_the_history_is_known_to_lack_something(shop, writer, why):
    shop.put("limit.py", (shop / "limit.py").read_text() + "first_unrecorded_line = 1\n")
    shop.commit("By a person, a minute later")
    shop.put("limit.py", (shop / "limit.py").read_text() + "second_unrecorded_line = 2\n")
    shop.commit("By the agent\n\nCo-Authored-By: Claude <noreply@anthropic.com>")
    assert why(shop / "limit.py", 5) == []
    assert [(edit.session, edit.is_inferred) for edit in why(shop / "limit.py", 6)] == [(writer.id, True)]
    shop.git("config", "user.email", "not-the-author@example.com")
    assert why(shop / "limit.py", 6) == []


def test_a_signed_commit_is_credited_to_the_session_that_wrote_its_other_lines(shop, why):
    shop.session("write the docs").create(
        "README.md", "The limiter counts tokens.\nIt refills each second.\n"
    )
    writer = shop.session("add a burst").create(
        "burst.py", "burst_size_in_tokens = 5\nburst_in_seconds = 10\n"
    )
    shop.put("other.py", "unrecorded_line = 1\n")
    shop.put("README.md", "Written again by a person.\n")
    shop.commit("Add bursts\n\nCo-Authored-By: Claude <noreply@anthropic.com>")
    (edit,) = why(shop / "other.py", 1)
    assert (edit.session, edit.is_inferred) == (writer.id, True) and "other lines" in edit.evidence
    shop.session("add a cap").create("cap.py", "cap_size_in_tokens = 50\ncap_in_seconds = 60\n")
    shop.put("mine.py", "a_persons_own_line = 1\n")
    shop.commit("Add a cap")
    assert why(shop / "mine.py", 1) == []


def test_a_transcript_that_stops_in_mid_turn_is_credited_with_the_rest_of_its_file(shop, writer, why):
    writer.reply({"type": "tool_use", "id": "t1", "name": "Task", "input": {"prompt": "finish it"}})
    shop.put("limit.py", (shop / "limit.py").read_text() + "first_unrecorded_line = 1\n")
    shop.commit("Minutes later")
    shop.tick(hours=2)
    shop.put("limit.py", (shop / "limit.py").read_text() + "second_unrecorded_line = 2\n")
    shop.commit("Hours later")
    assert [(edit.session, edit.is_inferred) for edit in why(shop / "limit.py", 5)] == [(writer.id, True)]
    assert why(shop / "limit.py", 6) == []


def test_a_repeated_line_is_inferred_only_if_edits_added_every_new_copy(shop, why):
    again = "log.warn('again now')\n"
    shop.put("retry.py", f"first()\n{again}second()\nthird()\n")
    shop.commit("Retry")
    shop.tick(minutes=5)
    writer = shop.session("log the second too").edit("retry.py", "second()\n", f"second()\n{again}")
    shop.put("retry.py", (shop / "retry.py").read_text().replace("second", "renamed"))
    shop.commit("Log more")
    shop.put("retry.py", (shop / "retry.py").read_text() + again)
    shop.commit("A person's copy")
    assert [(edit.session, edit.is_inferred) for edit in why(shop / "retry.py", 4)] == [(writer.id, True)]
    assert [edit.evidence for number in (2, 6) for edit in why(shop / "retry.py", number)] == []


def test_git_is_only_read_and_runs_no_program_of_the_repository(shop, writer, why, home):
    commit = shop.commit("Use a monotonic clock")
    (program := home / "program").write_text(f"#!/bin/sh\ntouch {home}/ran\ncat\n")
    program.chmod(0o700)
    shop.put(".git/info/attributes", "* diff=own filter=own\n")
    for name in [
        "diff.own.textconv",
        "diff.own.command",
        "diff.external",
        "filter.own.clean",
        "core.fsmonitor",
        "core.pager",
    ]:
        shop.git("config", name, program)
    shop.git("config", "blame.ignoreRevsFile", "missing")
    before = read_files(shop.folder)
    assert why(shop / "limit.py", 4)[0].commit == commit
    assert why(shop / "limit.py") and why(commit, project=shop.folder)
    assert not (home / "ran").exists() and read_files(shop.folder) == before


def test_the_command_prints_text_as_text_and_filters(shop, env):
    token = "ghp_" + "Zq7x" * 9
    shop.session(f"use the key {token} \x1b]0;title\x07 here").create("a.py", f"{LINE}\n")
    cli = Command(env, shop.folder)
    said = cli("why", "a.py:1").stdout
    assert "use the key [masked]" in said and "\x1b" not in said
    assert cli.json("why", "a.py:1", "--client", "codex") == {"edits": [], "warnings": []}
    assert "No file of that name" in cli("why", "b.py").stderr
    assert "is a folder" in cli("why", ".", status=2).stderr


@pytest.mark.parametrize(
    "answer", ["ja, mach das", "はい、お願いします", "sí, hazlo por favor", "да, давай так"]
)
def test_an_answer_in_any_language_comes_with_its_question(shop, why, answer):
    session = shop.session(REQUEST).assistant("Which clock?").user(answer).assistant("A monotonic one?")
    session.user(answer).create("limit.py", LINE + "\n")
    (edit,) = why(shop / "limit.py", 1)
    assert [said.text for _, said in edit.quotes()] == [REQUEST, "A monotonic one?", answer]


def test_a_short_request_that_follows_no_question_stands_alone(shop, why):
    shop.session(REQUEST).assistant("Done.").user("Uhr bitte austauschen").create("limit.py", LINE + "\n")
    assert [label for label, _ in why(shop / "limit.py", 1)[0].quotes()] == ["Request"]


def test_a_range_leads_to_each_edit_that_wrote_in_it(shop, writer, why):
    other = shop.session("add the two burst settings")
    other.edit("limit.py", LINE, f"{LINE}\nBURST_IN_REQUESTS = 5\nBURST_IN_SECONDS = 60")
    path = shop / "limit.py"
    assert sessions(why(f"{path}:1-4")) == sessions(why(f"{path}:4:6")) == [writer.id]
    assert [(one.session, one.lines) for one in why(f"{path}#L1-L6")] == [(other.id, 2), (writer.id, 1)]
    assert why(f"{path}:1-3") == [] and why(f"{path}:1-4")[0].evidence.startswith("Line 4: ")
    for lines, cause in (("4-2", "no lines"), ("1-7", "only 6 lines"), ("1-900", "at most")):
        with pytest.raises(BadRequest, match=cause):
            why(f"{path}:{lines}")
