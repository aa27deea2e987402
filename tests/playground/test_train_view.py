"""The Train view. Its exported script, run on the desktop, is the independent answer."""

import re
import runpy

import pytest
from visiting import expect

from micrograd import backprop, losses

pytestmark = pytest.mark.browser

DROPOUT = """\
from micrograd import nn
model = nn.Sequential(nn.Linear(2, 6), nn.Tanh(), nn.Dropout(0.3), nn.Linear(6, n_outputs))
"""


def number(site, name):
    return float(site[name].inner_text().replace(",", "").rstrip("%"))


def play_to(site, step):
    site.press("Play")
    reached = "n => parseInt(document.getElementById('steps').textContent.replaceAll(',', '')) >= n"
    while not site.page.evaluate(reached, step):
        expect(site["play"]).to_have_text("Pause")
        site.page.wait_for_timeout(30)
    site.press("Pause")


def on_desktop(site, folder):
    return runpy.run_path(str(site.download("Export", folder)))


def click_at(site, x1, x2):
    size = site["points"].bounding_box()["width"]
    site["points"].click(position={"x": size * (x1 + 2.2) / 4.4, "y": size * (2.2 - x2) / 4.4})


def expect_the_same_losses(site, capsys):
    printed = dict(re.findall(r"(\S+) loss (\S+)", capsys.readouterr().out))
    assert printed
    for name, loss in printed.items():
        assert number(site, f"{name}-loss") == float(loss)


def test_the_script_repeats_a_run_with_changes_on_the_way(site, tmp_path, capsys):
    site.open("Train", "moons")
    play_to(site, 30)
    site["rate"].select_option("0.1")
    site["batch"].select_option("32")
    site.press("Step")
    site.page.get_by_label("Add class 1").check()
    click_at(site, -2, 2)
    site["optimizer"].select_option("momentum")
    play_to(site, 90)
    script = on_desktop(site, tmp_path)
    expect_the_same_losses(site, capsys)
    assert (len(script["X"]), script["y"][-1]) == (101, 1)
    assert script["X"][-1] == pytest.approx([-2, 2], abs=0.03)
    outputs = [script["model"](x) for x in script["X"]]
    accuracy = losses.accuracy(outputs, script["y"], threshold=0)
    assert number(site, "training-accuracy") == round(100 * accuracy)


@pytest.mark.parametrize(("example", "code"), [("three", DROPOUT), ("own", None)])
def test_the_script_repeats_other_models(site, example, code, tmp_path, capsys):
    site.open("Train", example)
    if code:
        site.write(code)
    play_to(site, 20)
    on_desktop(site, tmp_path)
    expect_the_same_losses(site, capsys)


def test_step_and_reset(site):
    site.open("Train", "moons")
    site["batch"].select_option("10")
    start = site["training-loss"].inner_text()
    for _ in range(3):
        site.press("Step")
    expect(site["steps"]).to_have_text("3")
    expect(site["training-loss"]).not_to_have_text(start)
    site.press("Reset")
    expect(site["steps"]).to_have_text("0")
    expect(site["training-loss"]).to_have_text(start)
    expect(site["layers"].get_by_role("img", name="Hidden")).to_have_count(4 + 3)


def test_a_click_opens_that_point_s_backward_pass(site, tmp_path):
    site.open("Train", "moons")
    play_to(site, 25)
    script = on_desktop(site, tmp_path)
    model, x, target = script["model"], script["X"][7], script["y"][7]
    hidden = model.layers[0](x)
    loss = losses.binary_cross_entropy_with_logits(model.layers[2](model.layers[1](hidden)), target)
    steps = backprop(loss, lr=0.03)

    click_at(site, *x)
    expect(site["inspected"]).to_contain_text(f"has a loss of {loss.data:.4g}")
    site.last_step()
    for k, neuron in enumerate(hidden):
        site.expect_number(f"L0.n{k}", "grad", steps.grad(neuron))
    expect(site.player.locator(".panel")).to_contain_text(f"{steps.update.after:.4g}")

    site.press("Open the worst point")
    worst = max(
        losses.binary_cross_entropy_with_logits(model(x), t).data
        for x, t in zip(script["X"], script["y"])
    )
    expect(site["inspected"]).to_contain_text(f"has a loss of {worst:.4g}")
    site.press("Back to the network")
    again = on_desktop(site, tmp_path)["model"]
    assert [p.data for p in again.parameters()] == [p.data for p in model.parameters()]


def test_the_map_is_coloured_as_the_model_decides(site, tmp_path):
    site.open("Train", "moons")
    play_to(site, 60)
    model = on_desktop(site, tmp_path)["model"]
    places = [(x1, x2) for x1 in (-2, -1, 0, 1, 2) for x2 in (-1.5, -0.5, 0.5, 1.5)]
    clear = [place for place in places if abs(model(place).data) > 0.5]
    orange = site["regions"].evaluate(
        """(canvas, places) => places.map(([x1, x2]) => {
            const at = [x1 + 2.2, 2.2 - x2].map(x => canvas.width * x / 4.4);
            const [red, , blue] = canvas.getContext("2d").getImageData(...at, 1, 1).data;
            return red > blue;
        })""",
        clear,
    )
    assert orange == [model(place).data > 0 for place in clear]
    assert set(orange) == {True, False}


@pytest.mark.parametrize(
    ("example", "steps", "least", "most"),
    [
        ("moons", 400, 97, 100),
        ("spiral", 800, 97, 100),
        ("three", 400, 90, 100),
        ("features", 200, 95, 100),
        ("own", 500, 93, 100),
        ("linear", 200, 0, 70),
        ("dead", 100, 50, 50),
    ],
)
def test_each_example_does_what_its_note_says(site, example, steps, least, most):
    site.open("Train", example)
    play_to(site, steps)
    assert least <= number(site, "training-accuracy") <= most
    if example == "dead":
        expect(site["flat-count"]).to_contain_text("6 dashed")


def test_too_large_a_rate_fails_where_a_smaller_one_learns(site):
    site.open("Train", "rate")
    play_to(site, 500)
    assert number(site, "training-loss") > 0.5
    site["rate"].select_option("0.3")
    site.press("Reset")
    expect(site["steps"]).to_have_text("0")
    play_to(site, 1000)
    assert number(site, "training-loss") < 0.2


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("network = 1", "should make a model"),
        ("model = nn.MLP(2, [4, 5])", "needs 1 output, and it has 5"),
        ("model = nn.MLP(3, [4, 1])", "Expected 3 inputs"),
        ("model = nn.MLP(2, [1])\nX, y = [[0, 0, 1], [1, 1, 0]], [0, 1]", "two numbers in each"),
        ("model = nn.MLP(2, [1])\nX = [[0, 0], [1, 1]]", "needs a y"),
        ("model = nn.MLP(2, [1])\nloss = lambda y, t: (99 * y - t) ** 4", "diverged"),
    ],
)
def test_a_mistake_is_explained(site, code, message):
    site.open("Train", "rate")
    site.run(f"from micrograd import nn\n{code}")
    expect(site["error"]).to_contain_text(message)
    expect(site["play"]).to_have_text("Play")


def test_by_keyboard_and_on_a_phone(site):
    site.open("Train", "moons")
    site["points"].focus()
    for key in ["ArrowUp"] * 23 + ["Enter"]:
        site.page.keyboard.press(key)
    expect(site["remove-added"]).to_be_visible()
    site.page.keyboard.press("Enter")
    expect(site["inspected"]).to_contain_text("The point (0, 2.024) of class")

    site.page.set_viewport_size({"width": 390, "height": 800})
    for view in ("Graph", "Build", "Train"):
        site.press(view)
        assert site.page.evaluate("document.documentElement.scrollWidth") == 390
    site.page.set_viewport_size({"width": 1366, "height": 768})
