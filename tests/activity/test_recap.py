from datetime import UTC, date, datetime, timedelta

from agents import Claude

MONDAY = datetime(2026, 3, 2, 12, tzinfo=UTC)
REPORT = """All done. Here's a summary of what was implemented:

## Changes

- `src/billing/totals.py` now adds Decimals, and rounds once for each invoice, not for each line.
- Tests were added.

All tests pass. Want me to push?"""


def edit(session, path):
    return session.tool("Edit", {"file_path": path, "old_string": "a", "new_string": "b"}, "ok")


def commit(session, hash, subject):
    return session.shell(f"git commit -m '{subject}'", f"[main {hash}] {subject}")


def test_work_is_told_under_its_own_day_and_project(home, cli):
    session = Claude(home, at=MONDAY).user("hi").assistant("Hello! What shall we do?")
    edit(session.user("Invoice totals are one cent off"), "/work/shop/src/billing/totals.py").assistant(
        REPORT
    )
    commit(commit(session.user("yes"), "1111111", "Round once"), "2222222", "Round once").assistant(REPORT)
    session.at += timedelta(days=2)
    tasks = [{"content": "Refunds", "status": "pending"}, {"content": "Cards", "status": "completed"}]
    session.user("Now add gift cards to the checkout").tool("TodoWrite", {"todos": tasks}, "ok")
    commit(Claude(home, parent=session, at=session.at).user("write it"), "3333333", "Add cards")
    session.assistant("A gift card now pays first, and the usual method covers the rest.")
    Claude(home, cwd="/work/blog", at=MONDAY).user("Why is the feed empty?").assistant("The cache is stale.")
    assert cli("recap", "--since", "2026-03").stdout.splitlines() == [
        "## blog",
        "",
        "### Monday 2026-03-02",
        "- Why is the feed empty?",
        "  - Outcome: The cache is stale.",
        "",
        "## shop",
        "",
        "### Monday 2026-03-02",
        "- Invoice totals are one cent off",
        "  - Outcome: `totals.py` now adds Decimals, and rounds once for each invoice, not for each line.",
        "  - Commit: 2222222 Round once",
        "",
        "### Wednesday 2026-03-04",
        "- Now add gift cards to the checkout",
        "  - Outcome: A gift card now pays first, and the usual method covers the rest.",
        "  - Commit: 3333333 Add cards",
        "  - Open: Refunds",
    ]
    monday = cli("recap", "--since", "2026-03-02", "--until", "2026-03-03", "--project", "shop").stdout
    assert "Round once" in monday and "gift" not in monday and "Open" not in monday and "blog" not in monday
    assert cli("recap", "--since", "2026-03-03", "--until", "2026-03-03").stdout.startswith("Nothing was")


def test_a_fork_repeats_nothing_and_a_night_splits_a_request(home, memory):
    source = Claude(home, at=MONDAY).user("Move the carts to Postgres").assistant("Shall I keep Redis?")
    source.at += timedelta(days=1)
    edit(source.user("yes"), "/work/shop/cart.py").shell("make", "building")
    fork = Claude(home, fork_of=source, at=source.at).user("Try SQLite for the carts instead")
    memory.sync()
    told = [
        (one.session, one.day.day, done.goal, done.is_continued, done.is_finished, done.files_changed)
        for one in memory.recap(since=date(2026, 3, 1))
        for done in one.work
    ]
    assert told == [
        (source.id, 2, "Move the carts to Postgres", False, True, []),
        (source.id, 3, "Move the carts to Postgres", True, False, ["cart.py"]),
        (fork.id, 3, "Try SQLite for the carts instead", False, False, []),
    ]


def test_by_default_it_starts_with_the_last_day_of_work(home, cli):
    today, key = datetime.now(UTC).replace(hour=0, minute=0, second=0), f"sk-ant-api03-{'aB3x' * 23}AA"
    for days, bird in ((9, "herons"), (3, "egrets"), (0, "storks")):
        Claude(home, at=today - timedelta(days)).user(f"A plan for {bird}").assistant(f"The key is {key}.")
    shown = cli("recap").stdout
    assert "egrets" in shown and "storks" in shown and "herons" not in shown and "aB3x" not in shown
    days = [str((today - timedelta(back)).date()) for back in (3, 0)]
    assert [one["day"] for one in cli.json("recap")["recap"]] == days
