"""Finding work again: the search page, the timeline and a file's page."""

import fcntl
from datetime import UTC, datetime

import pytest
from agents import Claude, Codex
from browser import link, needs_browser, press
from playwright.sync_api import expect

pytestmark = needs_browser


def march(day):
    return datetime(2026, 3, day, 12, tzinfo=UTC)


def test_results_come_by_themselves_when_a_sync_ends(page, site):
    with open(site.home / "store/sync.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        Claude(site.home, id="late").user("the first bilby")
        site.server.post("/health/sync")
        page.goto("/?q=bilby")
        expect(page.locator("h2")).to_be_visible()
        expect(page.locator(".hit")).to_have_count(0)
    expect(page.locator(".snippet")).to_have_text("the first bilby")
    expect(page.locator(".notice")).to_have_count(0)


def test_hits_are_grouped_by_session_and_exchange(page, site):
    session = Claude(site.home, id="grouped").rename("Wombats").user("Where does the wombat sleep at noon?")
    session.shell("grep burrow *.md", "wombat: burrow 4").assistant("The wombat sleeps in its burrow.")
    session.user("And what does it eat all night?").assistant("A wombat eats grass.")
    Codex(site.home, id="other").user("Count the animals please").assistant("There is one wombat here.")
    site.notes.add("Never wake a wombat.", "Rules", session="claude-code:grouped")
    site.server.catch_up()
    page.goto("/?q=wombat")
    expect(page.locator(".groups > li")).to_have_count(3)
    exchanges = page.locator(".groups > li", has=link(page, "Wombats")).locator(".exchange")
    expect(exchanges).to_have_count(2)
    sleeping = exchanges.filter(has_text="sleep")
    expect(sleeping.locator(".tag")).to_have_text(["user", "tool", "assistant"])
    expect(sleeping.locator(".asked")).to_have_count(0)
    expect(exchanges.filter(has_text="grass").locator(".asked")).to_contain_text("what does it eat")
    sleeping.locator(".hit").last.click()
    expect(page.locator(".target")).to_contain_text("sleeps in its burrow")


def test_back_and_reload_keep_the_place_among_results(page, site):
    for number in range(28):
        Claude(site.home).user(f"dingo {number} " + " ".join(f"word{number}x{n}" for n in range(9)))
    site.server.catch_up()
    page.goto("/")
    page.get_by_role("searchbox").fill("dingo")
    link(page, "More hits").click()
    hit = page.locator(".hit").nth(20)
    hit.scroll_into_view_if_needed()
    top = hit.bounding_box()["y"]
    hit.click()
    expect(page.locator(".target")).to_be_visible()
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(hit).to_be_focused()
        assert hit.bounding_box()["y"] == pytest.approx(top, abs=2)


def test_every_filter_holds_without_words(page, site):
    root = Claude(site.home, id="root", cwd="/work/emu").user("Plan the fence").assistant("Planned.")
    root.reason("Hm.").user("Build it").assistant("Built.")
    Claude(site.home, id="helper", cwd="/work/emu", parent=root).user("Dig the holes")
    Claude(site.home, id="forked", cwd="/work/emu", fork_of=root).rename("A wall").user("Try a wall")
    Claude(site.home, id="apart").user("Something else")
    site.server.catch_up()
    for query, selector, shown in [
        ("session=helper", ".title", ["Dig the holes"]),
        ("family=helper", ".title", ["A wall", "Dig the holes", "Plan the fence"]),
        ("session=root&role=assistant", ".snippet", ["Built.", "Planned."]),
        ("project=emu&role=user", ".snippet", ["Try a wall", "Build it", "Plan the fence"]),
        ("project=emu&role=user&limit=2", ".snippet", ["Try a wall", "Build it"]),
    ]:
        page.goto(f"/?{query}")
        expect(page.locator(f"#results {selector}")).to_have_text(shown)
    page.goto("/?session=nobody")
    expect(page.get_by_role("alert")).to_contain_text("No session")


def test_a_whole_path_finds_the_sessions_that_named_it_relatively(page, site):
    patch = "*** Begin Patch\n*** Update File: src/gate.py\n@@\n-a\n+b\n*** End Patch"
    Codex(site.home, cwd="/work/pen").user("Patched").tool("apply_patch", {"input": patch}, "Done")
    for title, cwd, path in [
        ("Whole", "/work/pen", "/work/pen/src/gate.py"),
        ("From beside", "/work/pen/docs", "../src/gate.py"),
        ("Another project's", "/work/yard", "src/gate.py"),
    ]:
        Claude(site.home, cwd=cwd).user(title).tool("Read", {"file_path": path}, "a")
    site.server.catch_up()
    page.goto("/timeline?file=/work/pen/src/gate.py")
    expect(page.locator(".cards .title")).to_have_text(["From beside", "Whole", "Patched"])


def test_a_week_shows_the_work_of_its_own_days(page, site):
    long = Claude(site.home, cwd="/work/roo", at=march(1)).user("A long job")
    idle = Claude(site.home, cwd="/work/roo", at=march(1)).user("Idle that week")
    for session, day in [(long, 3), (long, 3), (long, 5), (long, 20), (idle, 21)]:
        session.at = max(session.at, march(day))
        session.assistant(f"Worked until {session.at}")
    Claude(site.home, cwd="/work/roo", fork_of=long, at=march(22)).rename("A later fork").user("Again")
    site.server.catch_up()
    page.goto("/timeline?project=roo&since=2026-03-02&until=2026-03-08")
    expect(page.locator("h2")).to_have_text(["Thursday 5 March 2026", "Tuesday 3 March 2026"])
    expect(page.locator(".cards .title")).to_have_text(["A long job"] * 2)
    expect(page.locator(".cards li").last).to_contain_text("2 of 5 messages")
    expect(page.locator("figcaption span")).to_have_text(["2 Mar 2026", "1 session", "5 Mar 2026"])
    link(page, "A long job").first.click()
    expect(page.locator(".target")).to_contain_text("Worked until 2026-03-05")


def test_a_date_that_cannot_be_read_leaves_the_form(page):
    page.goto("/timeline?project=roo")
    page.get_by_label("Since").fill("2026-13-45")
    press(page, "Show")
    expect(page.get_by_role("alert")).to_contain_text("is not a date")
    expect(page.get_by_label("Since")).to_have_value("2026-13-45")
    expect(page.get_by_label("Project")).to_have_value("roo")


def test_a_file_s_page_says_who_wrote_what_and_shows_each_version(page, site):
    path, secret = "/work/bank/rates.py", "ghp_" + "a1B2" * 9
    text = f"standard_rate = 19\nreduced_rate = 7\ntoken = '{secret}'\n"
    first = Claude(site.home, cwd="/work/bank").user("Write down the __rates__")
    first.tool("Write", {"file_path": path, "content": text}, "ok")
    edit = {"file_path": path, "old_string": "reduced_rate = 7", "new_string": "reduced_rate = 5"}
    Claude(site.home, id="lower", cwd="/work/bank").user("Lower the reduced rate").tool("Edit", edit, "ok")
    site.server.catch_up()
    page.goto("/session?ref=lower")
    page.locator("summary", has_text="rates.py").click()
    link(page, "History of rates.py").click()
    expect(page.locator(".quote")).to_have_count(2)
    page.get_by_label("Line").fill("1")
    press(page, "Show")
    expect(page.locator(".quote .snippet")).to_have_text(["Write down the __rates__"])
    link(page, "Versions").click()
    link(page, "Version 2").click()
    expect(page.locator(".diff :is(.removed, .added)")).to_have_text(
        ["-reduced_rate = 7", "+reduced_rate = 5"]
    )
    expect(page.locator(".numbered")).to_contain_text("token = '[masked]'")
    assert secret not in page.content()
    link(page, "Sessions").click()
    expect(page.locator(".cards .title")).to_have_count(2)
    link(page, "Who wrote what").click()
    page.locator(".quote", has_text="Lower").click()
    expect(page.locator(".target")).to_contain_text("Lower the reduced rate")
    page.goto(f"/file/versions?path={path}&show=9")
    expect(page.get_by_role("alert")).to_contain_text("no version 9")
