"""The Train view. Its exported script, run on the desktop, is the independent answer."""

import re
import runpy
from pathlib import Path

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


def begin(site, example):
    """The example as it came, at step 0: a run outlasts a visit to another."""
    if site["back"].is_visible():
        site.press("Back to the network")
    site.open("Train", example)
    site.press("Reset")
    expect(site["steps"]).to_have_text("0")


def play_to(site, step):
    site.press("Play")
    reached = "n => parseInt(document.getElementById('steps').textContent.replaceAll(',', '')) >= n"
    while not site.page.evaluate(reached, step):
        expect(site["play"]).to_have_text("Pause")
        site.page.wait_for_timeout(30)
    site.press("Pause")


def on_desktop(site, folder):
    script = runpy.run_path(str(site.download("Export", folder)))
    rows = script["playground_run"]["training"]
    return script | {"X": [row[:-1] for row in rows], "y": [row[-1] for row in rows]}


def click_at(site, x1, x2):
    size = site["points"].bounding_box()["width"]
    site["points"].click(position={"x": size * (x1 + 2.2) / 4.4, "y": size * (2.2 - x2) / 4.4})


def expect_the_same_losses(site, capsys):
    printed = dict(re.findall(r"(\S+) loss (\S+)", capsys.readouterr().out))
    assert printed
    for name, loss in printed.items():
        assert number(site, f"{name}-loss") == float(loss)


def test_the_script_repeats_a_run_with_changes_on_the_way(site, tmp_path, capsys):
    begin(site, "moons")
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


@pytest.mark.parametrize(("example", "code"), [("three", DROPOUT), ("own", None), ("curve", None)])
def test_the_script_repeats_other_models(site, example, code, tmp_path, capsys):
    begin(site, example)
    if code:
        site.write(code)
    play_to(site, 20)
    on_desktop(site, tmp_path)
    expect_the_same_losses(site, capsys)


@pytest.mark.firefox
def test_step_and_reset(site):
    begin(site, "moons")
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


@pytest.mark.firefox
def test_a_click_opens_that_point_s_backward_pass(site, tmp_path):
    begin(site, "moons")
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
        for part in ("training", "held_out")
        for *x, t in script["playground_run"][part]
    )
    expect(site["inspected"]).to_contain_text(f"has a loss of {worst:.4g}")
    site.press("Back to the network")
    again = on_desktop(site, tmp_path)["model"]
    assert [p.data for p in again.parameters()] == [p.data for p in model.parameters()]


def test_the_map_is_coloured_as_the_model_decides(site, tmp_path):
    begin(site, "moons")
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
    begin(site, example)
    play_to(site, steps)
    assert least <= number(site, "training-accuracy") <= most
    if example == "dead":
        expect(site["flat-count"]).to_contain_text("6 dashed")


def test_too_large_a_rate_fails_where_a_smaller_one_learns(site):
    begin(site, "rate")
    play_to(site, 500)
    seen = []  # the loss leaps about, and the step at which Pause lands depends on the machine
    for _ in range(20):
        before = site["steps"].inner_text()
        site.press("Step")
        expect(site["steps"]).not_to_have_text(before)
        seen.append(number(site, "training-loss"))
    assert sum(seen) / len(seen) > 0.5
    site["rate"].select_option("0.3")
    site.press("Reset")
    expect(site["steps"]).to_have_text("0")
    play_to(site, 1000)
    assert number(site, "training-loss") < 0.2


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("model = nn.MLP(3, [4, 1])", "Line 2 ValueError: Expected 3 inputs"),
        ("model = nn.MLP(2, [1])\nloss = lambda y, t: (99 * y - t) ** 4", "then press Reset"),
    ],
)
def test_a_mistake_is_explained(site, code, message):
    begin(site, "rate")
    site.run(f"from micrograd import nn\n{code}")
    expect(site["error"]).to_contain_text(message)
    expect(site["play"]).to_have_text("Play")


def test_right_follows_the_reader_s_own_loss(site):
    begin(site, "moons")
    site.write(f"{site.code}\nloss = lambda output, target: (output - target) ** 2")
    play_to(site, 400)
    assert number(site, "training-loss") < 0.05
    assert number(site, "training-accuracy") >= 95


def trained(site):
    """The step at which a run on the moons is paused."""
    begin(site, "moons")
    play_to(site, 20)
    site.press("Open the worst point")  # which waits for the last steps
    site.press("Back to the network")
    return int(number(site, "steps"))


def test_a_run_outlasts_all_that_does_not_change_it(site, tmp_path):
    steps = trained(site)
    site.write(site.code + "# a comment")
    script = on_desktop(site, tmp_path)
    click_at(site, *script["X"][0])
    expect(site["inspected"]).to_contain_text(f"at step {steps}.")
    site.press("Graph")
    site.press("Train")
    site["example"].select_option("linear")
    site["example"].select_option("moons")
    site.page.get_by_label("Add class 1").check()
    click_at(site, -2, 2)
    site.press("Remove added")
    expect(site["remove-added"]).to_be_hidden()
    site.press("Step")
    expect(site["steps"]).to_have_text(str(steps + 1))
    expect(site["run-note"]).to_be_hidden()


def test_a_new_run_is_announced_and_the_old_one_waits(site, tmp_path):
    steps, code = trained(site), site.code
    site.write(code.replace("4, 3", "5"))
    expect(site["run-note"]).to_contain_text("The code has changed")
    assert len(on_desktop(site, tmp_path)["model"].parameters()) == 31
    site.press("Step")
    expect(site["parameters"]).to_have_text("21")
    site.press(f"Go back to step {steps}")
    expect(site["steps"]).to_have_text(str(steps))
    assert site.code == code

    site["shape"].select_option("xor")
    expect(site["steps"]).to_have_text("0")
    site.press(f"Go back to step {steps}")
    expect(site["steps"]).to_have_text(str(steps))
    expect(site["shape"]).to_have_value("moons")


def test_a_run_that_python_lost_is_not_exported_as_a_new_one(site):
    steps = trained(site)
    site.press("Graph")
    site.run("while True: pass")
    expect(site["status"]).to_contain_text("Running")
    site.press("Stop")
    site.press("Train")
    expect(site["run-note"]).to_contain_text(f"ended the run at step {steps}")


def test_added_points_stay_with_their_data(site):
    begin(site, "own")
    site.page.get_by_label("Add class 1").check()
    site["points"].click(position={"x": 3, "y": 3})
    expect(site["row-counts"]).to_contain_text("151 rows for training")
    site.write(site.code.replace("range(200)", "range(100)"))
    site.press("Step")
    expect(site["row-counts"]).to_contain_text("75 rows for training")


def test_by_keyboard(site):
    begin(site, "moons")
    site.page.get_by_label("Add class 0").check()
    site["points"].focus()
    for key in ["ArrowUp"] * 23 + ["Enter"]:
        site.page.keyboard.press(key)
    expect(site["remove-added"]).to_be_visible()
    site.page.keyboard.press("Enter")
    expect(site["inspected"]).to_contain_text("The point (0, 2.024) of class")


def test_on_a_phone(site, tmp_path):
    begin(site, "moons")
    x1, x2 = max(on_desktop(site, tmp_path)["X"], key=lambda x: x[1])
    site.page.set_viewport_size({"width": 390, "height": 660})
    try:
        site.press("Play")
        site["plot"].evaluate("plot => plot.scrollIntoView({block: 'center'})")
        for name in ("play", "map"):
            expect(site[name]).to_be_in_viewport(ratio=1)
        click_at(site, x1, x2 + 0.25)  # a near miss
        expect(site["inspected"]).to_contain_text("The point")
        expect(site["remove-added"]).to_be_hidden()
        begin(site, "table")
        site["picture"].select_option("map")
        expect(site["plane"]).to_be_visible()
        for view in ("Graph", "Build", "Train"):
            site.press(view)
            assert site.page.evaluate("document.documentElement.scrollWidth") == 390
    finally:
        site.page.set_viewport_size({"width": 1366, "height": 768})


PETS = "Pets, 2024\r\n\r\nkg;cm;coat;kind\r\n" + "".join(
    f"{3 + 20 * (k % 2) + k % 5},5;{25 + 2 * k};{['long', '<b>short</b>', 'none'][k % 3]};"
    f"{['cat', '<img src=x>dog'][k % 2]}\r\n"
    for k in range(40)
)


def open_table(site, content):
    site.press("Your table")
    site["table-file"].set_input_files({"name": "t.csv", "mimeType": "text/csv", "buffer": content})


def test_a_file_is_previewed_learned_inspected_and_exported(site, tmp_path, capsys):
    begin(site, "moons")
    open_table(site, (PETS + "4;;long;cat\r\n").encode("utf-16"))
    expect(site["table-summary"]).to_contain_text("1 row with a missing cell left out")
    expect(site["table-rows"]).to_contain_text("From 3.5 to 27.5")
    expect(site["table-rows"]).to_contain_text("<b>short</b>")
    site.press("Use this table")
    expect(site["across-axis"]).to_contain_text("kg")
    expect(site["slice"]).to_contain_text("coat = ")
    expect(site["adding"]).to_contain_text("<img src=x>dog")
    play_to(site, 60)
    site["up"].select_option(label="coat")
    expect(site["up-axis"]).to_contain_text("<b>short</b>")
    assert number(site, "held-out-accuracy") == 100 > number(site, "baseline")
    site.press("Open the worst point")
    expect(site["inspected"]).to_contain_text("The row on line")
    expect(site.player.locator(".player")).to_contain_text("kg")
    site.press("Back to the network")
    on_desktop(site, tmp_path)
    expect_the_same_losses(site, capsys)
    site["standardise"].uncheck()
    expect(site["scale-warning"]).to_contain_text("cm runs from 25 to 103")


def test_pasted_cells_with_a_chosen_target_and_features(site):
    begin(site, "moons")
    paste = """(body, text) => {
        const clipboardData = new DataTransfer();
        clipboardData.setData("text", text);
        body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }"""
    site.page.locator("body").evaluate(paste, PETS.replace(";", "\t"))
    site.page.get_by_label("What should the model predict?").select_option(label="cm")
    expect(site["table-summary"]).to_contain_text("predicts a number for “cm”, with n_inputs = 6")
    site.press("Use this table")
    expect(site["up-axis"]).to_contain_text("Predicted cm")
    site.press("Your table")
    for name, inputs in [("coat", 3), ("kind", 1)]:
        site.page.get_by_label(f"Feature: {name}").uncheck()
        expect(site["table-summary"]).to_contain_text(f"n_inputs = {inputs}")
    site.press("Use this table")
    expect(site["across-axis"]).to_contain_text("kg")
    expect(site["score-name"]).to_have_text("Error")


def test_a_dropped_file_that_is_ambiguous_or_too_large(site):
    begin(site, "moons")
    code = site.code
    drop = """(editor, [text, times]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text.repeat(times)], "dropped.csv"));
        editor.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    for times, cause in [(7_000_000, "28 MB"), (1, "at least two rows")]:
        site.editor.evaluate(drop, ["1,2\n", times])
        expect(site["table-problem"]).to_contain_text(cause)
    site.editor.evaluate(drop, ["x;y\n1.250;a\n2.500;b\n", 1])
    expect(site["table-problem"]).to_contain_text("could be 1.25 or 1250")
    expect(site["use-table"]).to_be_disabled()
    site["table-decimal"].select_option(",")
    expect(site["table-rows"]).to_contain_text("From 1,250 to 2,500")
    site.press("Cancel")
    expect(site["shape"]).to_have_value("moons")
    assert site.code == code


def test_a_wide_table_is_accepted_with_one_tab(site):
    begin(site, "moons")
    rows = [[f"c{k}" for k in range(33)], *([n * k % 7 for k in range(33)] for n in range(40))]
    open_table(site, "\n".join(" ".join(map(str, row)) for row in rows).encode())
    expect(site["table-target"]).to_be_focused()
    site.page.keyboard.press("ArrowUp")
    expect(site["table-summary"]).to_contain_text("for “c31”")
    site.page.keyboard.press("Tab")
    site.page.keyboard.press("Enter")
    expect(site["row-counts"]).to_contain_text("30 rows for training")


def test_a_table_s_layout_is_corrected_in_the_preview(site):
    begin(site, "moons")
    open_table(site, b"Sales,May\nregion,sold\nEU,5\nNA,7\nAS,4,oops\nNA,9\nEU,3\n")
    expect(site["table-problem"]).to_contain_text("Line 5 has 3 cells")
    site["table-start"].select_option(label="2: region,sold")
    site["table-skip"].fill("5")
    site["table-skip"].press("Enter")
    site.page.get_by_label("Read region as").select_option(label="Categories, NA too")
    expect(site["table-rows"]).to_contain_text("2 categories: EU, NA")
    site.press("Use this table")
    expect(site["row-counts"]).to_contain_text("4 rows for training")
    site.press("Your table")
    expect(site["table-skip"]).to_have_value("5")
    site.press("Cancel")


def test_a_stored_link_keeps_every_choice_about_its_table(visit):
    site = visit((Path(__file__).parent / "stored/link-3.txt").read_text(encoding="utf-8").strip())
    site.press("Run")
    expect(site["parameters"]).to_have_text("21")  # by hand: 4 × (EU, NA, weight, 1) + (4 + 1)
    expect(site["baseline-name"]).to_have_text("Baseline: always 6")


def test_the_rule_and_a_fault_are_shown_and_an_error_leaves_nothing_stale(site):
    begin(site, "moons")
    expect(site["rule"]).to_contain_text("class 1 when the output is above 0,")
    site.run("from micrograd import nn\nmodel = nn.Sequential(nn.Linear(2, 1), nn.Sigmoid())")
    expect(site["code-fault"]).to_contain_text("Line 2: ")
    site.run("model = (")
    expect(site["baseline-name"]).to_have_text("Baseline")
    expect(site["baseline"]).to_have_text("–")
    for name in ("rule", "code-fault", "adding"):
        expect(site[name]).to_be_empty()


@pytest.mark.parametrize("example", ["curve", "hills", "table"])
def test_each_regression_example_beats_its_baseline(site, example):
    begin(site, example)
    play_to(site, 400)
    assert number(site, "held-out-accuracy") < 0.4 * number(site, "baseline")
