"""The player on a projector, a small laptop and a phone."""

import pytest
from browsing import box, expect, press, survey
from viz_examples import batch_loss, diamond, neuron

from micrograd import Value, backprop, nn

pytestmark = pytest.mark.browser


def network(**options):
    model = nn.MLP(3, [4, 4, 1], activation="tanh")
    return backprop(batch_loss(model, 4, width=3), model=model, **options)


GRAPHS = {
    "neuron": lambda: backprop(neuron()["o"], lr=0.1),
    "mistake": lambda: backprop(diamond()[2], mistake="unsorted"),
    "folded": lambda: network(lr=0.1),
    "unfolded": lambda: network(fold=False),
    "downwards": lambda: network(fold=False, rankdir="TB"),
}


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize(
    ("width", "height", "text_size"), [(1920, 1080, 16), (1366, 650, 9), (390, 750, 9)]
)
def test_every_frame_is_legible_and_on_screen(play, page, graph, width, height, text_size):
    page.set_viewport_size({"width": width, "height": height})
    lost, smallest = survey(play(GRAPHS[graph]()))
    assert not lost
    assert smallest >= text_size


def test_a_phone_opens_on_an_input(play, page):
    page.set_viewport_size({"width": 390, "height": 750})
    x, w = Value(2.0, label="x"), Value(-3.0, label="weight")
    player = play(backprop(((w * x + 1).tanh() - 1) ** 2))
    expect(box(player, "weight")).to_be_in_viewport(ratio=0.99)


def test_fit_shows_all_of_a_large_graph_and_follow_comes_back(play):
    player = play(network(fold=False))
    press(player, "Next")
    close_up = player.locator(".ring").bounding_box()["width"]
    press(player, "Fit")
    press(player, "Next")
    whole, stage = (player.locator(part).bounding_box() for part in (".paper", ".stage"))
    assert whole["width"] <= stage["width"] + 1 and whole["height"] <= stage["height"] + 1
    press(player, "Previous")
    press(player, "Follow")
    assert player.locator(".ring").bounding_box()["width"] == pytest.approx(close_up)


def test_fingers_drag_pinch_and_tap(play, page):
    page.set_viewport_size({"width": 390, "height": 750})
    player = play(backprop(diamond()[2]))
    screen = page.context.new_cdp_session(page)

    def gesture(fingers_at):
        for k, kind in enumerate(["touchStart", *["touchMove"] * 10, "touchEnd"]):
            fingers = [{"x": x, "y": y} for x, y in fingers_at(k / 10) if kind != "touchEnd"]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        page.evaluate("new Promise(requestAnimationFrame)")
        return box(player, "h").bounding_box()

    start = box(player, "h").bounding_box()
    dragged = gesture(lambda t: [(200, 200 + 60 * t)])
    assert (dragged["x"], dragged["y"]) == pytest.approx((start["x"], start["y"] + 60), abs=1)
    pinched = gesture(lambda t: [(100 + 50 * t, 250), (300 - 50 * t, 250)])
    assert pinched["width"] == pytest.approx(start["width"] / 2, rel=0.02)
    expect(player.locator(".explanation")).to_be_hidden()
    box(player, "h").tap()
    expect(player.locator(".explanation")).to_be_in_viewport(ratio=1)
