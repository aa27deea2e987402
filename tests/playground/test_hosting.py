"""Hosts and frames that get in the way: the page works, or it says what to change."""

import re
from pathlib import Path

import pytest
from visiting import Host, Profile, expect

pytestmark = pytest.mark.browser

MANUAL = (Path(__file__).parents[2] / "docs" / "playground.md").read_text(encoding="utf-8")
POLICY = "Content-Security-Policy"


@pytest.mark.firefox
def test_it_works_with_scripts_as_plain_text_and_the_manual_s_headers(browser, dist):
    headers = dict(re.findall(rf"(?m)^({POLICY}|X-Frame-Options): (.*)", MANUAL))
    assert len(headers) == 2
    with Host(dist, headers, {".js": "text/plain"}) as host, Profile(browser, host) as profile:
        site = profile.visit().ready()
        site.write(site.code + "print(6 * 7)")
        expect(site["printed"]).to_contain_text("42")
        expect(site.box("w")).to_be_visible()


@pytest.mark.parametrize(
    ("headers", "remedy"),
    [
        ({"X-Frame-Options": "DENY"}, "or send SAMEORIGIN"),
        ({POLICY: "script-src 'self'"}, "'unsafe-inline' 'unsafe-eval'"),
        ({POLICY: "script-src 'self' 'unsafe-inline' 'unsafe-eval'"}, "worker-src data:"),
        ({POLICY: "script-src 'self' 'unsafe-inline'; worker-src data:"}, "'unsafe-eval'"),
    ],
    ids=["no frames", "no inline script", "no worker", "no eval"],
)
def test_a_header_that_blocks_python_is_named(browser, dist, headers, remedy):
    with Host(dist, headers) as host:
        page = browser.new_page()
        page.goto(host.url)
        expect(page.locator("#error")).to_contain_text(remedy)
        expect(page.locator("#error")).to_contain_text(next(iter(headers)))
        expect(page.locator("#status")).to_have_text("Not loaded")
        page.close()


def test_a_script_that_never_starts_leaves_a_message(browser, dist):
    with Host(dist, {"X-Content-Type-Options": "nosniff"}, {".js": "text/plain"}) as host:
        page = browser.new_page()
        page.goto(host.url)
        expect(page.get_by_text("text/javascript")).to_be_visible()
        page.close()


def test_opening_it_as_a_file_says_to_serve_it(browser, dist):
    page = browser.new_page()
    page.goto((dist / "index.html").as_uri())
    expect(page.locator("#error")).to_contain_text("python -m http.server")
    page.close()


@pytest.fixture
def course(browser, host, tmp_path):
    """Opens another host's page, which has the playground in a frame."""
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    with Host(tmp_path) as other:

        def embed(flags):
            frame = f'<iframe src="{host.url}" sandbox="{flags}" width=1300 height=700></iframe>'
            (tmp_path / "index.html").write_text(frame, encoding="utf-8")
            page.goto(other.url)
            return page, page.frame_locator("iframe")

        yield embed
    page.close()


def test_a_frame_without_its_origin_is_told_the_flag(course):
    _, site = course("allow-scripts")
    expect(site.locator("#error")).to_contain_text("lacks allow-same-origin")


def test_a_frame_with_the_manual_s_flags_runs_and_saves(course):
    page, site = course(re.search(r'sandbox="(.*?)"', MANUAL)[1])
    expect(site.locator("#status")).to_have_text("Ready")
    site.locator("#my-work").click()
    with page.expect_download() as started:
        site.locator("#save-work").click()
    assert started.value.suggested_filename == "micrograd-work.json"
    site.get_by_role("button", name="Close").click()
    expect(site.locator("#keeping")).to_be_hidden()


def test_the_page_links_to_the_licences_of_all_that_it_holds(visit):
    site = visit(python=False)
    address = site.page.get_by_role("link", name="Licences").evaluate("link => link.href")
    notices = site.page.request.get(address).text()
    for words in (
        "Mozilla Public License Version 2.0",
        "PYTHON SOFTWARE FOUNDATION LICENSE VERSION 2",
        "Michael Daines\n\nPermission is hereby granted",
        "THE TERMS OF THIS ECLIPSE",
        "Expat maintainers",
    ):
        assert words in notices
