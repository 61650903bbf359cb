"""The pages of usage and of the recap."""

from datetime import UTC, datetime

import pytest
from agents import Claude
from browser import link, needs_browser, press
from playwright.sync_api import expect

pytestmark = needs_browser
GOAL = "=Rename __init__.py <script>alert(1)</script>"


@pytest.fixture(scope="module", autouse=True)
def history(site):
    for day, model, goal in ((2, "claude-opus-4-6", GOAL), (5, "<b>mine</b>", "Tidy the docs for release")):
        session = Claude(site.home, at=datetime(2026, 3, day, 12, tzinfo=UTC)).user(goal)
        reply = session.record("assistant", f"The work of day {day} is merged.")
        reply["message"] |= {"id": str(day), "model": model, "usage": {"output_tokens": 200_000 // day}}
        session.write(reply)
    site.server.catch_up()


def test_usage_is_charted_and_leads_to_sessions(page, site):
    page.goto("/")
    link(page, "Usage").click()
    expect(page.locator(".totals dd").first).to_have_text("$2.50+")
    expect(page.locator(".notice code").first).to_have_text("<b>mine</b>")
    expect(page.locator(".chart .bar")).to_have_count(2)
    link(page, "2026-03-02: $2.50, 100.0k tokens").click()
    expect(page.locator("tbody td:first-child")).to_have_text([GOAL])
    saved = site.server.send("GET", link(page, "Download as CSV").get_attribute("href"))
    assert len(saved.text.splitlines()) == 2 and f",'{GOAL}," in saved.text
    assert site.server.get("/api/v1/usage", by="agent").json["totals"]["output"] == 140_000
    page.goto("/usage?since=soon")
    expect(page.get_by_text("is not a date")).to_be_visible()
    expect(page.get_by_label("Since")).to_have_value("soon")


def test_the_recap_is_copied_as_markdown_and_leads_to_its_requests(page, site):
    page.goto("/recap")
    expect(page.locator("h3")).to_have_text(["Thursday 5 March 2026"])
    page.get_by_label("Since").fill("2026-03")
    press(page, "Show")
    expect(page.locator("h3")).to_have_count(2)
    press(page, "Copy as Markdown")
    expect(page.get_by_text("Copied")).to_be_visible()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert f"- {GOAL}\n  - Outcome: The work of day 2 is merged." in copied
    assert [one["day"] for one in site.server.get("/api/v1/recap", until="2026-03-04").json["recap"]] == [
        "2026-03-02"
    ]
    link(page, GOAL).click()
    expect(page.get_by_text("The work of day 2 is merged.")).to_be_visible()
