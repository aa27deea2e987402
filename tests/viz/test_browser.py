"""The player in Chromium, as a saved page."""

import pytest
from browsing import box, every_frame, expect, press, shown
from viz_examples import AWKWARD_LABELS, batch_loss, diamond, neuron

from micrograd import Value, backprop, nn
from micrograd.viz import forward_mode

pytestmark = pytest.mark.browser


def test_every_step_shows_the_engines_numbers(play):
    nodes = neuron()
    steps = backprop(nodes["o"], names=nodes)
    player = play(steps)
    places = [b.bounding_box() for b in player.locator(".outline").all()]
    for step in reversed(steps):
        assert shown(player, step.name, "data") is None
        press(player, "Next")
        assert shown(player, step.name, "data") == step.node.data
    press(player, "Next")

    nodes["o"].grad, reached = 1.0, {nodes["o"]}
    for step in steps:
        press(player, "Next")
        step.node._backward()
        reached.update(step.node._prev)
        for name, node in nodes.items():
            assert shown(player, name) == (node.grad if node in reached else None)
        expect(player.get_by_role("table")).to_contain_text(step.flows[0].formula)
        expect(player.locator(".overlay .flow")).to_have_count(len(step.flows))
        expect(player.locator(".callout")).to_contain_text(f"= {step.flows[0].contribution:.4g}")
    assert shown(player, "u") == 0
    assert places == [b.bounding_box() for b in player.locator(".outline").all()]


def test_buttons_slider_keys_and_play(play, page):
    page.clock.install()
    player = play(backprop(diamond()[2]))
    slider = player.get_by_role("slider", name="Step")
    slider.fill("7")
    assert shown(player, "h") == 1
    press(player, "Previous")
    assert shown(player, "h") is None
    for key, position in [("ArrowRight", "7"), ("ArrowLeft", "6"), ("End", "10"), ("Home", "0")]:
        page.keyboard.press(key)
        expect(slider).to_have_value(position)
    press(player, "Play")
    press(player, "Pause")
    paused_at = slider.input_value()
    page.clock.run_for(60_000)
    expect(slider).to_have_value(paused_at)
    press(player, "Play")
    page.clock.run_for(60_000)
    assert shown(player, "a") == 4
    expect(player.get_by_role("button", name="Play")).to_be_visible()


def test_pan_zoom_and_a_click_for_the_sum(play, page):
    player = play(backprop(diamond()[2]))
    node = box(player, "h")
    start = node.bounding_box()
    x, y = start["x"] + 20, start["y"] + 20
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60, y + 30, steps=3)
    page.mouse.up()
    assert node.bounding_box()["x"] == pytest.approx(start["x"] + 60, abs=2)
    expect(player.locator(".explanation")).to_be_hidden()
    press(player, "Zoom in")
    assert node.bounding_box()["width"] > 1.2 * start["width"]
    press(player, "Fit")
    assert node.bounding_box() == pytest.approx(start, abs=1)
    node.hover()
    page.keyboard.down("Control")
    page.mouse.wheel(0, 100)
    page.keyboard.up("Control")
    page.wait_for_timeout(200)
    assert node.bounding_box()["width"] < 0.9 * start["width"]
    node.click()
    expect(player.locator(".explanation")).to_contain_text("= 1 × 1 + 1 × 1")


def test_a_mistake_is_marked_beside_the_right_answer(play, page):
    player = play(backprop(diamond()[2], mistake="unsorted"))
    press(player, "Go to the mistake")
    expect(player.get_by_role("status")).to_contain_text("too early")
    page.keyboard.press("End")
    assert (shown(player, "a"), shown(player, "a", "right")) == (6, 4)


def test_labels_stay_text(play):
    labels = [*AWKWARD_LABELS, "<img src=x>", "it's", "<!--<script>"]
    player = play(backprop(sum(Value(1, label=label) for label in labels)))
    assert set(labels) <= set(player.locator(".box .title").all_text_contents())
    heard = ""
    for position in range(2 * len(labels) + 2):
        player.get_by_role("slider").fill(str(position))
        heard += player.get_by_role("status").text_content()
    assert all(label in heard for label in labels)
    expect(player.locator(".player img, .player script, .player b")).to_have_count(0)


CONTRASTS = """player => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
    .map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4)
    .reduce((sum, c, k) => sum + c * [0.2126, 0.7152, 0.0722][k], 0.05);
  const fill = (element) => element && getComputedStyle(element).fill;
  return [...player.shadowRoot.querySelectorAll("svg text")].map((text) => {
    const groups = [text.parentNode, text.closest(".box")];
    const behind = groups.map((group) => fill(group?.querySelector("rect")));
    return light(fill(text)) / light(behind.find((colour) => colour && colour !== "none"));
  });
}"""


@pytest.mark.parametrize(
    "steps",
    [
        lambda a, y: backprop(y, mistake="overwrite"),
        lambda a, y: backprop(y, lr=0.1),
        lambda a, y: forward_mode(y, a),
    ],
)
def test_follows_the_theme_with_enough_contrast(play, page, steps):
    a, _, y = diamond()
    player = play(steps(a, y))
    for scheme, paper in [("dark", "rgb(20, 24, 30)"), ("light", "rgb(255, 255, 255)")]:
        page.emulate_media(color_scheme=scheme)
        expect(player.locator(".paper")).to_have_css("fill", paper)
        for _ in every_frame(player):
            assert min(max(ratio, 1 / ratio) for ratio in player.evaluate(CONTRASTS)) >= 4.5


def test_keys_work_before_any_click(play, page):
    player = play(backprop(diamond()[2]))
    for key, position in [("ArrowRight", "1"), ("PageDown", "2"), ("End", "10")]:
        page.keyboard.press(key)
        expect(player.get_by_role("slider")).to_have_value(position)


def test_a_folded_network_shows_the_engines_numbers(play, page):
    model = nn.MLP(2, [3, 1], activation="tanh")
    loss = batch_loss(model, 1)
    player = play(backprop(loss, model=model, fold="neurons"))
    page.keyboard.press("End")
    loss.backward()
    assert shown(player, "L1.n0") == loss._prev[0]._prev[1]._prev[0].grad


def test_the_update_shows_old_and_new_numbers(play, page):
    w = Value(1, label="w")
    player = play(backprop((w * 2 - 5) ** 2, lr=0.1))
    while not player.locator(".overlay .update").count():
        press(player, "Next")
    callout, leaf = player.locator(".callout").bounding_box(), box(player, "w").bounding_box()
    assert callout["y"] + callout["height"] <= leaf["y"]
    page.keyboard.press("End")
    changed = player.locator('[data-state="changed"]').all_text_contents()
    assert (changed[0], changed[-1]) == ("1 → 2.2", "9 → 0.36")


@pytest.mark.parametrize(("phase", "sign"), [("tangent", 1), ("backward", -1)])
def test_arrows_point_the_way_that_the_pass_goes(play, phase, sign):
    x = Value(3, label="x")
    y = x.sin()
    player = play(forward_mode(y, x) if phase == "tangent" else backprop(y))
    while not player.locator(f".{phase} .flow").count():
        press(player, "Next")
    head, line = (player.locator(f".flow {part}").bounding_box() for part in ("polygon", "path"))
    assert sign * (head["x"] + head["width"] / 2 - line["x"] - line["width"] / 2) > 0
    expect(player.locator(".callout")).to_contain_text("= -0.99")
