"""The transcript reader shows what happened, and keeps the reader's place."""

import pytest
from agents import Claude
from browser import link, needs_browser
from playwright.sync_api import expect

from threadkeep import Message
from threadkeep.api.details import CallDetails
from threadkeep.web.message_groups import paired


def call(session, id, command):
    session.reply({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}})


def answer(session, id, output, **more):
    session.user([{"type": "tool_result", "tool_use_id": id, "content": output, **more}])


def step(page, gist):
    return page.locator("details.step", has=page.locator(".gist").get_by_text(gist, exact=True))


def top_of(locator):
    return pytest.approx(locator.bounding_box()["y"], abs=2)


@needs_browser
def test_each_call_shows_its_own_output_and_whether_it_failed(page, site):
    session = Claude(site.home, id="overlap").user("Check it all")
    call(session, "a", "make slow")
    call(session, "b", "make quick")
    answer(session, "b", "quick is done")
    call(session, "c", "make broken")
    answer(session, "a", "slow is done")
    answer(session, "c", "Exit code 2\nno rule for broken", is_error=True)
    call(session, "d", "test -f mute")
    answer(session, "d", "", is_error=True)
    site.server.catch_up()
    page.goto("/session?ref=overlap")
    for name, output in [("slow", "slow is done"), ("quick", "quick is done"), ("broken", "no rule")]:
        expect(step(page, f"make {name}").locator(".output")).to_contain_text([output])
    expect(page.locator("details.step")).to_have_count(4)
    expect(page.locator(".failed .gist")).to_have_text(["make broken", "test -f mute"])
    expect(step(page, "make broken").locator("summary")).to_contain_text("failed: exit 2")


@needs_browser
def test_a_call_at_the_edge_of_a_page_has_its_output_once(page, site):
    session = Claude(site.home, id="edge").user("Run them")
    for number in range(50):
        session.shell(f"job {number}", f"result {number}")
    site.server.catch_up()
    page.goto("/session?ref=edge")
    expect(step(page, "job 29").locator(".output")).to_have_text("result 29")
    page.keyboard.press("End")
    expect(page.locator(".output")).to_have_text([f"result {number}" for number in range(50)])
    expect(page.locator("details.step")).to_have_count(50)


@pytest.mark.parametrize(
    ("kinds", "anchors", "pairs"),
    [
        ("coco", [None] * 4, {1: 0, 3: 2}),
        ("ccocoo", [None] * 6, {}),
        ("coco", [7] * 4, {1: 0, 3: 2}),
        ("ccoo", [7] * 4, {}),
        ("co", [None, 7], {}),
        ("cocoo", [7, 7, 8, 7, 8], {1: 0, 3: 0, 4: 2}),
    ],
    ids=["no ids", "no ids, overlapping", "an id again", "one id for two", "a far call's", "in pieces"],
)
def test_an_output_joins_a_call_only_when_that_is_sure(kinds, anchors, pairs):
    labels = {"c": "Bash", "o": "output"}
    messages = [Message(str(at), "tool", labels[kind], None, "") for at, kind in enumerate(kinds)]
    assert paired(messages, {str(at): CallDetails(anchor) for at, anchor in enumerate(anchors)}) == pairs


@needs_browser
def test_what_a_person_typed_keeps_every_character(page, site):
    typed = "Fix __init__.py: 2*3*4 is not `24`\n# not a heading\n    indented &amp; C:\\_tmp\n1) one\n1) two"
    Claude(site.home, id="typed").user(typed).assistant("It is **done**.")
    site.server.catch_up()
    page.goto("/session?ref=typed")
    assert page.locator("article.user .said").inner_text() == typed
    expect(page.locator("article.assistant strong")).to_have_text("done")


@needs_browser
@pytest.mark.parametrize(("word", "lines"), [("numbat", 400), ("quoll", 9000)])
@pytest.mark.parametrize("role", ["user", "assistant", "tool"])
def test_a_hit_opens_with_its_words_marked_and_in_view(page, site, role, word, lines):
    filler = "".join(f"row {number} says little\n" for number in range(lines))
    text = f"a spotted beginning\n{filler}the spotted {word} & co\n{filler}"
    session = Claude(site.home, id=(name := f"{role}-{word}")).user("Look around")
    {"user": session.user, "assistant": session.assistant}.get(role, lambda text: session.shell("ls", text))(
        text
    )
    site.server.catch_up()
    page.goto(f"/?q=spotted+{word}&session={name}")
    page.locator(".hit").first.click()
    expect(page.locator(".target mark", has_text=word)).to_be_in_viewport()
    expect(page.locator(".target")).to_contain_text(f"the spotted {word} & co")


@needs_browser
def test_back_and_reload_return_to_the_place_with_its_calls_unfolded(page, site):
    session = Claude(site.home, id="far").user("Go on")
    for number in range(100):
        session.assistant(f"Step {number}").shell(f"job {number}", f"result {number}\n" * 5)
    site.server.catch_up()
    page.goto("/session?ref=far")
    for count in (40, 60, 80):
        page.locator("#later").scroll_into_view_if_needed()
        expect(page.locator("details.step").nth(count - 1)).to_be_attached()
    place = step(page, "job 70")
    place.locator("summary").click()
    top = top_of(place)
    for leave in (page.reload, lambda: (page.goto("/notes"), page.go_back())):
        leave()
        expect(place.locator(".output")).to_be_in_viewport()
        assert place.bounding_box()["y"] == top
    page.goto("/notes")
    page.goto("/session?ref=far")
    expect(page.locator("h1")).to_be_in_viewport()


@needs_browser
def test_a_subagent_and_its_call_link_to_each_other(page, site):
    parent = Claude(site.home, id="boss").rename("The audit").user("Audit both")
    for name in ("north", "south"):
        parent.reply({"type": "tool_use", "id": name, "name": "Task", "input": {"prompt": f"Audit {name}"}})
    for name in ("south", "north"):
        Claude(site.home, id=name, parent=parent).user(f"Audit {name}").assistant(f"{name} is sound")
        result = {"type": "tool_result", "tool_use_id": name, "content": "Sound"}
        parent.user([result], toolUseResult={"agentId": name})
    site.server.catch_up()
    page.goto("/session?ref=boss")
    page.locator("summary", has_text="Audit south").click()
    link(page, "Read the sub-agent").click()
    expect(page.locator("article.assistant")).to_contain_text("south is sound")
    expect(link(page, "The audit")).to_be_visible()
    link(page, "this call").click()
    expect(page.locator(".target .gist")).to_contain_text("Audit south")
