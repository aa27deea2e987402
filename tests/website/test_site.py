"""The site, served from a sub-folder. The tests build it, unless WEBSITE names a built one."""

import functools
import os
import shutil
import subprocess
import sys
import threading
import zipfile
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

ROOT = Path(__file__).parents[2]
LESSONS = sorted(ROOT.glob("notebooks/*.ipynb"))
SCREENS = [(1920, 1080), (1366, 650), (390, 844)]


def build(*arguments, root=ROOT, **environment):
    command = [sys.executable, root / "website" / "build.py", *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if built := os.environ.get("WEBSITE"):
        return Path(built).resolve()
    folder = tmp_path_factory.mktemp("host") / "site"
    playground = os.environ.get("PLAYGROUND_DIST")
    result = build(folder, *(["--playground", playground] if playground else []))
    assert result.returncode == 0, result.stderr
    return folder


@pytest.fixture(scope="module")
def address(site):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{site.name}/"
        server.shutdown()


@pytest.fixture
def page(address):
    """A tab in which any error, missing file or request outside the site fails the test."""
    from playwright.sync_api import sync_playwright

    faults = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.route(lambda url: not url.startswith(address), lambda route: route.abort())
        page.route("**/*.bin", lambda route: route.abort())  # the playground's Python is slow
        page.on("pageerror", lambda error: faults.append(error))
        page.on("response", lambda reply: reply.status < 400 or faults.append(reply.url))
        page.on("request", lambda r: r.url.startswith((address, "data:")) or faults.append(r.url))
        yield page
    assert faults == []


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.ids, self.links = {""}, []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        self.ids.add(found.get("id"))
        self.links += [(tag, found[name]) for name in ("href", "src") if name in found]


def bad_links(site):
    """Links that lead nowhere, and anything but a link that comes from another host."""
    pages = {path: Page(path) for path in site.rglob("*.html")}
    if playground := pages.get(site / "playground" / "index.html"):
        playground.ids |= {"graph", "build", "train"}  # its script reads these
    for path, page in pages.items():
        for tag, link in page.links:
            url = urlsplit(link)
            if url.scheme == "data" or (url.netloc and tag == "a"):
                continue
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            exists = not url.netloc and target.is_relative_to(site) and target.is_file()
            if not exists or (target in pages and unquote(url.fragment) not in pages[target].ids):
                yield path.name, link


def test_bad_links_are_noticed(tmp_path):
    bad = ["gone.html", "#gone", "/a.html", "."]
    links = "".join(f'<a href="{link}">' for link in ["a.html#top", "https://example.org", *bad])
    (tmp_path / "a.html").write_text(f'<p id="top">{links}<script src="//example.org"></script>')
    assert [link for _, link in bad_links(tmp_path)] == [*bad, "//example.org"]


def test_a_folder_of_other_things_is_left_alone(tmp_path):
    (tmp_path / "index.html").write_text("my home page")
    assert "Name a new folder" in build(tmp_path).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["my home page"]


@pytest.mark.slow
def test_without_npm_it_says_what_to_install(tmp_path):
    assert "Install Node.js" in build(tmp_path / "site", PATH="").stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_dead_link_stops_the_build(site, tmp_path):
    clone = tmp_path / "clone"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "playground", "tests", "site"))
    with (clone / "docs" / "engine.md").open("a", encoding="utf-8") as page:
        page.write("\n[a](training.md#no-such-heading) [b](no-such-page.md)\n")
    result = build(tmp_path / "site", "--playground", site / "playground", root=clone)
    assert result.returncode == 1
    assert "no-such-heading" in result.stderr and "no-such-page" in result.stderr
    assert not (tmp_path / "site").exists()


@pytest.mark.slow
def test_every_link_leads_somewhere_and_nothing_loads_from_outside(site):
    assert list(bad_links(site)) == []


@pytest.mark.slow
def test_each_lesson_is_in_the_menu_in_order_and_downloads_as_it_is(site):
    menu = [link for _, link in Page(site / "index.html").links if link.startswith("notebooks/")]
    assert menu[: len(LESSONS)] == [f"notebooks/{lesson.stem}.html" for lesson in LESSONS]
    for lesson in LESSONS:
        links = Page(site / "notebooks" / f"{lesson.stem}.html").links
        (download,) = (link for _, link in links if link.endswith(".ipynb"))
        assert (site / "notebooks" / download).read_bytes() == lesson.read_bytes()


@pytest.mark.browser
def test_players_step_on_the_front_page_in_the_manual_and_in_a_lesson(page, address):
    for name in "index", "docs/player", f"notebooks/{LESSONS[0].stem}":
        page.goto(f"{address}{name}.html")
        player = page.locator(".micrograd-player").first
        player.get_by_role("button", name="Next").click()
        assert player.locator(".counter").inner_text().startswith("1 / ")


@pytest.mark.browser
@pytest.mark.parametrize(("width", "height"), SCREENS)
def test_the_front_page_shows_one_player_with_its_whole_graph(page, address, width, height):
    page.set_viewport_size({"width": width, "height": height})
    page.goto(f"{address}index.html")
    player = page.locator(".micrograd-player:visible")
    player.get_by_role("button", name="Next").wait_for()
    frame = player.bounding_box()
    boxes = [box.bounding_box() for box in player.locator(".box").all()]
    assert len(boxes) == 6
    for box in boxes:
        assert frame["x"] <= box["x"] <= frame["x"] + frame["width"] - box["width"]


@pytest.mark.browser
def test_search_finds_a_page_of_the_manual(page, address):
    page.goto(f"{address}search.html?q=gradcheck")
    page.locator(".search a[href*='docs/your-own-engine.html']").first.wait_for()


@pytest.mark.browser
def test_the_install_command_names_the_wheel_on_this_site(page, address, site):
    page.goto(f"{address}docs/lessons.html")
    wheel = site / page.locator("#wheel-address").inner_text().removeprefix(address)
    assert f"micrograd/_course/notebooks/{LESSONS[0].name}" in zipfile.ZipFile(wheel).namelist()


@pytest.mark.browser
def test_lesson_2_leads_to_the_build_view_and_the_playground_leads_back(page, address):
    page.goto(f"{address}notebooks/{LESSONS[1].stem}.html")
    page.get_by_role("link", name="Build view").first.click()
    page.locator("body[data-view='build']").wait_for()
    page.get_by_role("link", name="Course", exact=True).click()
    page.wait_for_url(f"{address}docs/index.html")


@pytest.mark.browser
def test_nothing_is_wider_than_its_page(page, address):
    too_wide = """() => [...document.querySelectorAll("article :is(img, p, .micrograd-player)")]
        .filter((x) => !x.closest("table") && x.getBoundingClientRect().right > innerWidth)
        .map((x) => x.outerHTML.slice(0, 80))"""
    for name in "index", "README", "docs/drawing", "micrograd/ops", f"notebooks/{LESSONS[0].stem}":
        page.goto(f"{address}{name}.html")
        for width, height in SCREENS:
            page.set_viewport_size({"width": width, "height": height})
            assert page.evaluate(too_wide) == []
            assert page.evaluate("document.documentElement.scrollWidth") <= width
