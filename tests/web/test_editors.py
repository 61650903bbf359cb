"""Neither a person's typed text nor anyone else's edit is lost, in the local editor and in the hub's."""

import secrets

import pytest
from browser import link, needs_browser, press, watched_page
from hub_history import SHOP, note, push
from playwright.sync_api import expect

from threadkeep.remote import wire

pytestmark = needs_browser

LONG = "\n\n".join(f"Rule {number % 700} holds." for number in range(1500))


class Local:
    def __init__(self, site):
        self.server, self.notes = site.server, site.notes

    def sign_in(self, page):
        page.goto(self.server.link)

    def add(self, body):
        self.ref = self.notes.add(body, secrets.token_hex(4)).path

    def body(self):
        return self.notes.read(self.ref).body

    def replace(self, old, new):
        self.notes.edit(self.ref, self.notes.read(self.ref).version, body=self.body().replace(old, new))

    def delete(self):
        self.notes.delete(self.ref)


class OnHub:
    def __init__(self, user):
        self.server = user

    def sign_in(self, page):
        page.goto(f"{self.server.address}/notes")
        page.get_by_label("Your token").fill(self.server.token)
        press(page, "Sign in")
        expect(page.locator("h1")).to_have_text("Notes")

    def add(self, body):
        push(self.server, note("/n.md", body, SHOP))
        self.ref = f"note:@{self.server.name}/n.md"

    def body(self):
        return self._held()["text"].partition("\n---\n")[2].strip()

    def replace(self, old, new):
        held = self._held()
        change = wire.NoteReplacement(held["text"].replace(old, new), held["version"])
        self.server.api("PUT", f"note?ref={self.ref}", change)

    def delete(self):
        push(self.server, wire.PushedNote.deletion("/n.md", self._held()["version"]))

    def _held(self):
        return self.server.api("GET", f"note?ref={self.ref}")


@pytest.fixture(params=["local", "hub"])
def place(request, site):
    return Local(site) if request.param == "local" else OnHub(request.getfixturevalue("add_user")("ada"))


@pytest.fixture
def editor(context, place):
    """A page that is signed in to the `place`."""
    context.clear_cookies()
    with watched_page(context, place.server) as page:
        place.sign_in(page)
        yield page


@pytest.fixture
def page(page, site):
    page.goto(site.server.link)
    return page


def edit(page, place, body):
    place.add(body)
    page.goto(f"{place.server.address}/note/edit?ref={place.ref}")


def text_box(page):
    return page.get_by_label("Text, in Markdown")


def retype(page, old, new):
    text_box(page).evaluate("(box, [old, now]) => (box.value = box.value.replace(old, now))", [old, new])
    text_box(page).press("x")
    text_box(page).press("Backspace")


def save(page):
    press(page, "Save")
    expect(page.locator("article")).to_be_visible()


def test_back_after_saving_overwrites_no_later_edit(editor, place):
    edit(editor, place, "Soup\n\nBread")
    retype(editor, "Soup", "Salad")
    save(editor)
    place.replace("Bread", "Rice")
    editor.go_back()
    save(editor)
    assert place.body() == "Salad\n\nRice"


def test_edits_to_other_lines_are_merged(editor, place):
    edit(editor, place, "Soup\nBread\nTea")
    retype(editor, "Soup", "Salad")
    place.replace("Bread", "Rice")
    save(editor)
    expect(editor.locator(".notice")).to_contain_text("both edits")
    assert place.body() == "Salad\nRice\nTea"


def test_a_clash_in_a_long_note_shows_its_own_lines_and_merges_the_rest(editor, place):
    edit(editor, place, f"Top\n{LONG}\nSoup\n{LONG}\nBottom")
    retype(editor, "Soup", "Salad")
    retype(editor, "Top", "Head")
    place.replace("Soup", "Noodles")
    place.replace("Bottom", "Foot")
    press(editor, "Save")
    expect(editor.locator(".diff :is(.removed, .added)")).to_have_text(
        ["-Top", "+Head", "-Noodles", "+Salad"]
    )
    assert "Noodles" in place.body()
    save(editor)
    assert place.body() == f"Head\n{LONG}\nSalad\n{LONG}\nFoot"


def test_a_double_click_saves_once(editor, place):
    editor.goto(f"{place.server.address}/note/edit")
    text_box(editor).fill(f"Lunch is at {secrets.token_hex(4)}")
    sent = []
    editor.on("request", lambda request: request.method == "POST" and sent.append(request))
    editor.get_by_role("button", name="Save").evaluate("button => (button.click(), button.click())")
    expect(editor.locator("article")).to_contain_text("Lunch")
    expect(editor.locator(".notice")).to_have_count(0)
    editor.get_by_role("button", name="Pin").dblclick(delay=20)
    expect(editor.get_by_role("button", name="Unpin")).to_be_visible()
    assert len(sent) == 2


def test_editing_the_first_line_keeps_the_title(editor, place):
    editor.goto(f"{place.server.address}/note/edit")
    text_box(editor).fill("Staging\nIt listens on 8081.")
    save(editor)
    link(editor, "Edit").click()
    editor.wait_for_load_state()
    retype(editor, "Staging\nIt", "Ask Ann first.\nIt")
    save(editor)
    expect(editor.locator("article")).to_contain_text("Ask Ann first.")
    expect(editor.locator("h1")).to_have_text("Staging")


def test_typed_text_outlives_the_sign_in_and_the_connection(editor, place):
    edit(editor, place, "Soup")
    retype(editor, "Soup", "An hour's work")
    editor.context.clear_cookies()
    press(editor, "Save")
    expect(editor.get_by_role("alert")).to_contain_text("no longer signed in")
    with editor.expect_popup() as opened:
        link(editor, "Sign in in a new tab").click()
    place.sign_in(opened.value)
    opened.value.close()
    editor.route("**/note/edit", lambda route: route.abort(), times=1)
    press(editor, "Save")
    expect(editor.get_by_role("alert")).to_contain_text("does not answer")
    save(editor)
    assert place.body() == "An hour's work"


def test_typed_text_outlives_its_note(editor, place):
    edit(editor, place, "Soup")
    retype(editor, "Soup", "A day's work")
    place.delete()
    press(editor, "Save")
    expect(editor.get_by_role("alert")).to_contain_text("was deleted")
    save(editor)
    expect(editor.locator("article")).to_have_text("A day's work")
    expect(editor.locator(".facts")).to_contain_text(place.ref if isinstance(place, Local) else SHOP.key)


def test_a_note_that_was_removed_by_hand_is_saved_anew(page, site):
    edit(page, place := Local(site), "Broth")
    retype(page, "Broth", "A week's work")
    (site.home / f"store/notes{place.ref}").unlink()
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("as a new note")
    save(page)
    assert place.body() == "A week's work"


def test_restore_replaces_only_what_it_showed(page, site):
    (place := Local(site)).add("One")
    place.replace("One", "Two")
    page.goto(f"/note/history?ref={place.ref}")
    place.replace("Two", "Three")
    press(page, "Restore this version")
    expect(page.get_by_role("alert")).to_contain_text("nothing was restored")
    expect(page.locator(".diff .added").last).to_have_text("+Three")
    assert place.body() == "Three"
    press(page, "Restore this version")
    expect(page.locator("article")).to_have_text("One")


def test_delete_asks_and_the_note_can_be_found_again(page, site):
    path = site.notes.add("Under the mat.", "The spare key").path
    page.goto(f"/note?ref={path}")
    press(page, "Delete")
    press(page, "Keep it")
    assert site.notes.read(path).body == "Under the mat."
    press(page, "Delete")
    press(page, "Delete it")
    expect(page.get_by_text("This note is deleted")).to_be_visible()
    assert page.goto(f"/note?ref={path}").status == 404
    expect(page.get_by_role("button", name="Restore this version")).to_be_visible()
    link(page, "Notes").click()
    link(page, "Deleted").click()
    link(page, "The spare key").click()
    press(page, "Restore this version")
    expect(page.locator("article")).to_have_text("Under the mat.")
