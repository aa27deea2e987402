"""A player that a page makes from data, under a policy that allows only the page's script files."""

import json

import pytest
from browsing import box, expect, press, shown

from micrograd import Value, backprop, dot
from micrograd.viz import playing
from micrograd.viz.player.geometry import Geometry

pytestmark = pytest.mark.browser

PAGE = """<!doctype html><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src file:; style-src 'unsafe-inline'">
<div id="host" style="height: 600px"></div><script src="player.js"></script>"""


def data(w, ending=Value.tanh):
    timeline = backprop(ending(dot([Value(w, label="w")], [Value(2, label="x")])))._timeline
    return json.loads(json.dumps(playing.data(timeline, Geometry(timeline, steady=True))))


@pytest.fixture
def player(page, tmp_path):
    (tmp_path / "player.js").write_text(playing.script(), encoding="utf-8")
    (tmp_path / "index.html").write_text(PAGE)
    page.clock.install()
    page.goto((tmp_path / "index.html").as_uri())
    page.evaluate(
        """data => {
          window.heard = [];
          host.addEventListener("step", ({detail}) => heard.push([detail.at, detail.frame.node]));
          window.player = new MicrogradPlayer(host, data, {fill: true, keys: true});
        }""",
        data(0.5),
    )
    return page.locator("#host")


def test_new_numbers_keep_the_step_zoom_pan_and_open_sum(page, player):
    page.keyboard.press("End")
    box(player, "w").click()
    press(player, "Zoom in")
    page.mouse.move(600, 100)
    page.mouse.down()
    page.mouse.move(660, 130, steps=2)
    page.mouse.up()
    places = [outline.bounding_box() for outline in player.locator(".outline").all()]
    page.evaluate("data => player.update(data)", data(-1.2345e-5))
    assert (shown(player, "w", "data"), shown(player, "w")) == (-1.2345e-5, 2)
    assert places == [outline.bounding_box() for outline in player.locator(".outline").all()]
    expect(player.locator(".explanation")).to_contain_text("= 2")

    page.evaluate("data => player.update(data)", data(0.5, lambda n: n * n + 1))
    expect(player.get_by_role("slider")).to_have_value("0")
    expect(player.locator(".explanation")).to_be_hidden()


def test_steps_are_announced_until_it_is_destroyed(page, player):
    press(player, "Play")
    page.evaluate("player.destroy()")
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.evaluate("document.body.className = 'other'")
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 700, "height": 500})
    page.keyboard.press("ArrowRight")
    page.clock.run_for(10_000)
    assert page.evaluate("heard") == [[0, None], [1, 2]]
    assert not faults

    page.evaluate("data => { new MicrogradPlayer(host, data) }", data(3))
    assert shown(player, "w", "data") == 3
