"""Each page's main task, in a real browser. One server and one browser serve all of these."""

import fcntl
import re
from types import SimpleNamespace

import pytest
from agents import Claude
from browser import link, needs_browser, press
from helpers import Command
from playwright.sync_api import expect
from web_history import SCRIPT, SECRET, write_history
from web_server import serve

from threadkeep import Memory

PAGES = [
    "/", "/?q=xss+script", "/session?ref=hostile", "/session/handoff?ref=hostile", "/timeline", "/family",
    "/family?ref=hostile", "/notes", "/notes/graph", "/notes/log", "/note?ref=/hostile.md",
    "/file?path=hostile.py", "/file/versions?path=hostile.py", "/file/versions?path=hostile.py&show=2",
    "/notes/deleted", "/?role=user&session=hostile", "/timeline?since=<script>alert(1)</script>",
    "/note/edit?ref=/hostile.md", "/note/history?ref=/hostile.md", "/session?ref=<script>alert(1)</script>",
]  # fmt: skip

pytestmark = needs_browser


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    env = {"HOME": str(home), "THREADKEEP_HOME": str(home / "store"), "TZ": "UTC"}
    gone = write_history(home, env)
    with serve(Command(env, home)) as server, Memory.open(env=env) as memory:
        yield SimpleNamespace(server=server, notes=memory.notes, home=home, gone=gone)


def test_signing_in_leads_to_the_page_that_was_asked_for(page, site):
    page.context.clear_cookies()
    page.goto("/session?ref=carts")
    page.get_by_label("token").fill(site.server.token)
    press(page, "Sign in")
    expect(page.locator("h1")).to_have_text("Carts vanish")
    assert site.server.token not in page.url


def test_search_as_you_type_filter_share_and_open_by_keyboard(page):
    page.goto("/")
    page.get_by_role("searchbox").press_sequentially("deploy")
    expect(page).to_have_url(re.compile(r"\?q=deploy$"))
    expect(page.locator("mark").first).to_have_text(re.compile("deploy", re.I))
    page.get_by_text("Filters", exact=True).click()
    page.get_by_label("Agent").select_option("pi")
    expect(page).to_have_url(re.compile(r"\?q=deploy&client=pi$"))
    page.reload()
    expect(page.locator(".snippet")).to_have_text(["Tune the deploy"])
    page.get_by_role("searchbox").press("ArrowDown")
    page.keyboard.press("Escape")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".target")).to_contain_text("Tune the deploy")


def test_more_hits_are_added_below(page):
    page.goto("/?q=done")
    expect(page.locator(".snippet")).to_have_count(10)
    link(page, "More hits").click()
    expect(page.locator(".snippet").nth(10)).to_be_visible()


def test_a_bad_filter_or_no_match_says_what_to_do(page):
    page.goto("/?q=deploy&since=soon")
    expect(page.get_by_role("alert")).to_contain_text("is not a date")
    page.get_by_label("Since").fill("2099-01-01")
    link(page, "drop the filters").click()
    expect(page.locator("mark").first).to_be_visible()


def test_reader_draws_markdown_folds_tools_and_marks_compaction(page):
    page.goto("/session?ref=carts")
    expect(page.locator(".prose strong")).to_have_text("Redis")
    expect(page.locator(".prose pre .k").first).to_have_text("def")
    expect(page.locator("details.summary")).to_contain_text("Compacted")
    expect(page.get_by_text("policy:allkeys-lru")).to_be_hidden()
    press(page, "Unfold all")
    expect(page.get_by_text("policy:allkeys-lru")).to_be_visible()
    assert SECRET not in page.content()
    press(page, "Copy resume command")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").endswith("claude --resume carts")
    page.locator("article.user .permalink").last.click()
    expect(page.locator(".target")).to_contain_text("Is the deploy safe now?")


@pytest.mark.parametrize(
    ("session", "removed", "added"),
    [
        ("carts", ["-store = Redis()"], ["+store = Table()"]),
        ("tax", ["-RATE = 19"], ["+RATE = 20"]),
        ("pair", ["-a = 1", "-b = 1"], ["+a = 2"]),
    ],
)
def test_edits_are_diffs(page, session, removed, added):
    page.goto(f"/session?ref={session}")
    expect(page.locator(".diff .removed")).to_have_text(removed)
    expect(page.locator(".diff .added")).to_have_text(added)


def test_a_long_session_opens_at_the_hit_and_grows_both_ways(page):
    page.goto("/?q=step140x")
    link(page, "A long night").first.click()
    expect(page.locator(".target")).to_be_in_viewport()
    link(page, "110 earlier messages").click()
    link(page, "50 earlier messages").click()
    expect(page.locator("article")).to_have_count(171)
    for count in (231, 250):
        page.locator("#later").scroll_into_view_if_needed()
        expect(page.locator("article")).to_have_count(count)
    expect(page.locator("article .prose")).to_have_text([f"step{number}x is done" for number in range(250)])
    page.locator("summary", has_text="cat big.log").click()
    link(page, "Read it whole").click()
    expect(page.locator("body")).to_contain_text("the last row")


def test_handoff_export_and_restore(page, site):
    page.goto("/session?ref=gone")
    page.get_by_text("Export").click()
    with page.expect_download() as download:
        link(page, "Markdown").click()
    assert "A deleted conversation" in download.value.path().read_text()
    press(page, "Restore")
    expect(page.get_by_text("restored", exact=True)).to_be_visible()
    assert "A deleted conversation" in site.gone.read_text()
    page.goto("/session?ref=carts")
    link(page, "Hand off").click()
    expect(page.locator("#brief")).to_contain_text("Is the deploy safe now?")


def test_timeline_by_day_project_and_file(page):
    page.goto("/timeline?until=2026-03-31")
    link(page, "2026-03-06: 2 sessions").click()
    expect(page.locator("h2").first).to_have_text("Friday 6 March 2026")
    link(page, "/work/infra").first.click()
    expect(page.locator(".cards .title")).to_have_text(["Tune the deploy", "A long night"])
    page.goto("/timeline")
    page.get_by_label("File touched").fill("src/tax.py")
    press(page, "Show")
    expect(page.locator(".cards .title")).to_have_text(["Raise the tax rate"])
    link(page, "Raise the tax rate").click()
    page.locator("summary", has_text="src/tax.py").click()
    link(page, "Sessions that touched this file").click()
    expect(page.locator("h1")).to_have_text("Sessions that touched tax.py")
    expect(page.get_by_label("File touched")).to_have_value("/work/shop/src/tax.py")


def test_family_tells_forks_from_subagents_and_narrows_hundreds(page):
    page.goto("/family")
    link(page, "Carts vanish").click()
    expect(page.locator("li.fork .title")).to_have_text("Try SQLite instead")
    expect(page.locator("li.subagent")).to_have_count(301)
    expect(page.locator(".tree .title:visible")).to_have_count(3)
    page.wait_for_load_state()
    page.get_by_label("Narrow the tree").fill("shard271x")
    expect(page.locator(".tree .title:visible")).to_have_text(
        ["Carts vanish", "Audit every shard", "Inspect shard271x"]
    )


def test_a_note_is_shown_masked_and_edited_whole(page, site):
    page.goto("/notes")
    link(page, "Deploying").click()
    expect(page.locator("article")).to_contain_text("[masked]")
    link(page, "Edit").click()
    text = page.get_by_label("Text, in Markdown")
    text.fill(f"{text.input_value()}\n\nNever on Fridays.")
    press(page, "Save")
    expect(page.locator("article")).to_contain_text("Never on Fridays.")
    saved = site.notes.read("/deploying.md")
    assert SECRET in saved.body and saved.tags == ("ops",)
    link(page, "History").click()
    expect(page.locator(".diff .added").last).to_have_text("+Never on Fridays.")
    assert SECRET not in page.content()
    press(page, "Restore this version")
    expect(page.locator("article")).not_to_contain_text("Fridays")
    link(page, "the reason").click()
    expect(page.locator("h1")).to_have_text("No Redis")


def test_a_new_note_survives_a_conflict_and_a_deletion(page, site):
    page.goto("/note/edit")
    page.get_by_label("Title").fill("Lunch")
    page.get_by_label("Text, in Markdown").fill("Soup")
    press(page, "Save")
    link(page, "Edit").click()
    page.get_by_label("Text, in Markdown").fill("Salad")
    site.notes.edit("/lunch.md", site.notes.read("/lunch.md").version, body="Noodles")
    press(page, "Save")
    expect(page.locator(".diff .removed")).to_have_text("-Noodles")
    assert site.notes.read("/lunch.md").body == "Noodles"
    press(page, "Save")
    press(page, "Delete")
    press(page, "Delete it")
    press(page, "Restore this version")
    expect(page.locator("article")).to_have_text("Salad")


def test_graph_log_and_conformance(page):
    page.goto("/notes/graph")
    expect(page.locator(".graph .link")).to_have_count(2)
    expect(page.locator(".orphan", has_text="Deploying")).to_have_count(1)
    expect(page.locator(".orphan", has_text="No Redis")).to_have_count(0)
    link(page, "Conformance").click()
    expect(page.locator("main")).to_contain_text("/missing.md")
    link(page, "Log").click()
    link(page, "Backups").click()
    expect(page.locator("article")).to_have_text("Nightly, at 03:30.")


def test_a_checkpoint_is_read_masked(page):
    page.goto("/checkpoints")
    link(page, "Planner").click()
    expect(page.locator("article.user")).to_contain_text("Plan the launch with [masked]")
    expect(page.locator("main script, main img")).to_have_count(0)


def test_health_follows_a_sync_and_names_its_gap(page, site):
    page.goto("/health?deep=1")
    expect(page.get_by_text("The whole store was read")).to_be_visible()
    with open(site.home / "store/sync.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        Claude(site.home, id="damaged").raw(b"not json\n").user("after the damage")
        press(page, "Sync now")
        expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.locator(".cards li", has_text="damaged.jsonl")).to_contain_text("gap")
    expect(page.get_by_role("progressbar")).to_have_count(0)


def test_script_stays_text_and_every_page_fits_a_phone_with_labelled_controls(page):
    page.set_viewport_size({"width": 360, "height": 700})
    for address in PAGES:
        page.goto(address)
        assert "alert(1)" in page.locator("main").text_content(), address
        planted = "main script, main img, [onerror], [onfocus], [href^='javascript:'], [href^='data:']"
        assert page.locator(planted).count() == 0, address
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
        controls = page.locator("input:not([type=hidden]), select, textarea")
        assert controls.evaluate_all("all => all.every(one => one.labels.length || one.ariaLabel)"), address
    page.goto("/?q=script+alert+lt+quot&session=hostile&limit=30")
    for address in page.locator(".hit").evaluate_all("all => all.map(one => one.href)"):
        page.goto(address)
        expect(page.locator(".target mark").first).to_be_visible()
        assert "<script>alert(1)</script>" in page.locator(".target").text_content(), address
        assert page.locator(planted).count() == 0, address
    page.goto("/session?ref=hostile")
    assert page.title().startswith(SCRIPT[:50])
    expect(link(page, "[image: pixel]").first).to_be_visible()


def test_theme_follows_the_system_until_it_is_switched(page):
    def background():
        return page.evaluate("getComputedStyle(document.documentElement).backgroundColor")

    page.goto("/")
    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    press(page, "Switch between light and dark")
    page.reload()
    assert background() == light
