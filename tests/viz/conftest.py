"""Chromium, for the tests of the player."""

import shutil

import pytest


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium")
    assert program, "These tests need chromium on the PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(chromium):
    page = chromium.new_page(viewport={"width": 1200, "height": 900}, has_touch=True)
    yield page
    page.close()


@pytest.fixture
def play(page, tmp_path):
    """Opens the saved player with no network, and fails the test on any script error."""
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("requestfailed", lambda request: faults.append(request.url))
    page.context.set_offline(True)

    def open_saved(steps):
        page.goto(steps.save(tmp_path / "player.html").as_uri())
        return page.locator(".micrograd-player")

    yield open_saved
    assert not faults
