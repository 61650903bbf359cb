"""The reader, the timeline and the search page on a hub, which has its own store of their details."""

import pytest
from browser import needs_browser, opened_browser, press, watched_page
from hub_history import MARCH, push, session
from playwright.sync_api import expect

pytestmark = needs_browser

DAY = 86_400_000


@pytest.fixture
def ada(add_user):
    return add_user("ada")


@pytest.fixture
def page(ada, tmp_path):
    with opened_browser(ada, tmp_path) as context, watched_page(context, ada) as page:
        page.goto("/")
        page.get_by_label("Your token").fill(ada.token)
        press(page, "Sign in")
        expect(page.get_by_role("searchbox")).to_be_visible()
        yield page


def tool(label, text, anchor=0, **more):
    return {"role": "tool", "label": label, "text": text, "anchor": anchor, **more}


def test_calls_have_their_own_outputs_and_a_subagent_leads_to_its_parent(page, ada):
    said = [
        *(tool("Bash", "slow", 1), tool("Bash", "quick", 2), tool("output", "quick ran", 2)),
        *(tool("Bash", "bad", 3), tool("output", "slow ran", 1), tool("output", "bad ran", 3, failed=True)),
    ]
    parent = session("s", "Check", *said)
    push(ada, parent, session("child", "Help", relation="subagent", parent=("claude-code", "s"), depth=1))
    page.goto("/session?ref=child")
    page.get_by_role("link", name="About s").click()
    expect(page.locator(".output")).to_have_text(["slow ran", "quick ran", "bad ran"])
    expect(page.locator(".gist")).to_have_text(["slow", "quick", "bad"])
    expect(page.locator(".failed .gist")).to_have_text(["bad"])


def test_the_timeline_knows_days_and_relative_paths_and_a_role_needs_no_words(page, ada, add_user):
    def reading(name, cwd, path):
        return session(name, tool("Read", path, files=[path]), cwd=cwd, time=MARCH - 9 * DAY)

    push(add_user("bob"), session("long", "Not hers", "At all", apart=DAY))
    push(
        ada,
        session("long", "First", "Second", "Third", "Fourth", apart=3 * DAY),
        reading("relative", "/home/dev/shop", "src/cart.py"),
        reading("beside", "/home/dev/shop/docs", "../src/cart.py"),
        reading("other", "/home/dev/blog", "src/cart.py"),
    )
    page.goto("/timeline?file=/home/dev/shop/src/cart.py")
    assert sorted(page.locator(".cards .title").all_inner_texts()) == ["About beside", "About relative"]
    page.goto("/timeline?since=2026-03-15&until=2026-03-21")
    expect(page.locator("h2")).to_have_text(["Friday 20 March 2026", "Tuesday 17 March 2026"])
    page.goto("/?role=user")
    expect(page.locator(".snippet")).to_have_text(["Third", "First"])


def test_times_and_days_are_in_the_readers_zone(page, ada):
    push(ada, session("s", "the quokka"))  # At 09:20 on the 14th, in the hub's zone.
    page.context.new_cdp_session(page).send(
        "Emulation.setTimezoneOverride", {"timezoneId": "Pacific/Honolulu"}
    )
    page.reload()
    page.goto("/timeline?since=2026-03-13&until=2026-03-13")
    expect(page.locator("h2")).to_have_text(["Friday 13 March 2026"])
    page.goto("/?q=quokka&until=2026-03-13")
    expect(page.locator("time")).to_have_text(["13 Mar 2026, 23:20"])
