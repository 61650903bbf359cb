"""A real browser. It is signed in to a server that has a link for that."""

import os
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = "/usr/bin/chromium"
PATIENCE = 60_000

needs_browser = pytest.mark.skipif(not os.path.exists(CHROMIUM), reason="Chromium is not installed")


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@contextmanager
def opened_browser(server, home):
    expect.set_options(timeout=PATIENCE)
    env = {"HOME": str(home), "PATH": os.defpath}
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, env=env) as browser,
    ):
        context = browser.new_context(
            base_url=server.address, permissions=["clipboard-read", "clipboard-write"]
        )
        context.set_default_timeout(PATIENCE)
        if server.link:
            context.request.get(server.link)
        yield context


@contextmanager
def watched_page(context, server):
    """No test may run a planted script, break the policy, or fetch from elsewhere."""
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.accept()))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda sent: sent.url.startswith(server.address) or faults.append(sent.url))
    yield page
    page.close()
    assert faults == []
