"""What must be on the screen at once, on a small laptop and on a phone."""

import pytest
from test_build_view import solved
from visiting import Profile, expect

pytestmark = pytest.mark.browser


def test_a_small_laptop_shows_a_slip_with_its_whole_replay(browser, host):
    with Profile(browser, host, 1366, 650) as profile:
        site = profile.visit("#build")
        site["example"].select_option("stage-4")
        expect(site["note"].get_by_text("Hint 1")).to_be_in_viewport(ratio=1)
        site.run(solved(4).replace("+=", "="))
        expect(site.player.locator(".banner")).to_be_visible()
        expect(site["report"].locator("h3").first).to_be_in_viewport(ratio=1)
        site.player.get_by_role("button", name="Go to the mistake").click()
        stage = site.place_of(site.player.locator(".stage"))
        assert stage["height"] > 200
        slot = site.place_of(site.box("a").locator(".slot.grad"))
        assert stage["y"] <= slot["y"] < slot["y"] + slot["height"] <= 650
        for stage in range(1, 9):
            site["example"].select_option(f"stage-{stage}")
            assert site["note"].evaluate("note => note.scrollHeight <= note.clientHeight + 1")
            expect(site["run"]).to_be_in_viewport(ratio=1)
            assert site["source"].evaluate("all => all.scrollHeight <= all.clientHeight + 1")


def expect_the_whole_graph(site):
    stage = site.place_of(site.player.locator(".stage"))
    boxes = [site.place_of(box) for box in site.player.locator(".box").all()]
    assert boxes
    for box in boxes:
        for start, size in (("x", "width"), ("y", "height")):
            assert stage[start] <= box[start] <= stage[start] + stage[size] - box[size]


def test_a_phone_opens_on_the_graph_wraps_lines_and_keeps_drawings_legible(browser, host):
    with Profile(browser, host, 390, 664) as profile:
        site = profile.visit()
        for part in (site.player.get_by_role("button", name="Next"), site.player.locator(".stage")):
            box = site.place_of(part)
            assert box["y"] + box["height"] <= 664
        expect_the_whole_graph(site)
        site.run(site.code + "\nprint('ran')")
        expect(site["printed"]).to_contain_text("ran")
        expect_the_whole_graph(site.ready())
        site.write("# " + "a long line " * 20)
        expect(site.editor).to_contain_text("a long line")
        scroller = site.page.locator(".cm-scroller")
        assert scroller.evaluate("editor => editor.scrollWidth <= editor.clientWidth")

        site.page.close()

        site = profile.visit("#build")
        site["example"].select_option("stage-8")
        site.run(solved(8))
        expect(site["report"].locator("h2")).to_have_class("right")
        expect(site["drawing"]).to_be_visible()
        scale = site["drawing"].evaluate("picture => picture.width / picture.naturalWidth")
        assert 16 * scale > 11  # its text is 12 points, which is 16 pixels
        assert site.page.evaluate("document.documentElement.scrollWidth") == 390
