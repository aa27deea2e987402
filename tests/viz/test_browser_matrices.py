"""The matrix form in Chromium: cells that open, the quiz, and small screens."""

import random
import re

import pytest
from browsing import every_frame, expect, press, survey
from test_matrix_form import LAYER, SOFTMAX, random_program, run
from viz_examples import NO_FORMULA

pytestmark = pytest.mark.browser
WIDE = "X, W = V(32, 64), V(64, 10); Z = X @ W; loss = np.sum(Z**2)"


def go_to(player, heading):
    next(at for at in every_frame(player) if heading in player.locator(".heading").text_content())


def click_cell(player, row, column, shape, grid=0):
    place = player.locator(".grids .frame").nth(grid).bounding_box()
    x = place["x"] + place["width"] * (column + 0.5) / shape[1]
    player.page.mouse.click(x, place["y"] + place["height"] * (row + 0.5) / shape[0])


def test_a_cell_opens_by_click_and_by_keyboard(play, page):
    player = play(run(LAYER)[1])
    go_to(player, "dW = Xᵀ dZ")
    click_cell(player, 1, 2, (3, 3))
    working = player.locator(".working")
    expect(working).to_contain_text(
        "dW[1][2] = X[0][1]·dZ[0][2] + X[1][1]·dZ[1][2] + X[2][1]·dZ[2][2]"
    )
    row, column = (rect.bounding_box() for rect in player.locator(".lit rect").all())
    assert row["width"] > row["height"] * 3 and column["height"] > row["height"] * 2
    page.keyboard.press("Escape")
    expect(working).to_have_text("(3×3) = (3×3)(3×3)")
    player.get_by_label("Quiz").focus()
    while not player.locator(".result:focus").count():
        page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    expect(working).to_contain_text("dW[1][0] = ")
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowRight")
    expect(player.locator(".heading")).not_to_contain_text("dW")


def test_a_heat_maps_cells_open(play):
    player = play(run(WIDE)[1])
    go_to(player, "dW = Xᵀ dZ")
    click_cell(player, 40, 7, (64, 10))
    expect(player.locator(".working")).to_contain_text("dW[40][7] = X[0][40]·dZ[0][7] + ")


OPEN_ALL = """(host) => {
  const $ = (selector) => host.shadowRoot.querySelector(selector), found = [];
  const keydown = (key) => new KeyboardEvent("keydown", { key, bubbles: true });
  const press = (key) => $(".result").dispatchEvent(keydown(key));
  for (let at = 0; at <= $(".slider").max; at++) {
    $(".slider").value = at;
    $(".slider").dispatchEvent(new Event("input"));
    for (const key of $(".grids .result") ? ["ArrowDown", "ArrowRight", "ArrowDown"] : []) {
      press(key);
      found.push($(".working").lastChild.textContent);
    }
  }
  return found;
}"""


def test_the_sum_that_a_cell_shows_adds_up(play, page):
    page.set_viewport_size({"width": 3000, "height": 900})
    checked = 0
    for code in [SOFTMAX, *(random_program(random.Random(seed)) for seed in range(25))]:
        for line in play(run(code, lr=0.1, digits=12)[1]).evaluate(OPEN_ALL):
            *_, left, right = (
                line.replace("·", "*").replace("−", "-").replace("²", "**2").split("= ")
            )
            assert "undefined" not in line
            if re.fullmatch(r"[-+*/(). \de]+", left):
                checked += 1
                assert eval(left) == pytest.approx(float(right), rel=1e-6, abs=1e-9), code
    assert checked > 500


def test_the_quiz_asks_for_a_shape_then_a_row_and_a_column_and_then_the_number(play):
    names, steps = run(SOFTMAX)
    player = play(steps)
    player.get_by_label("Quiz").check()
    go_to(player, "dW = Xᵀ dZ")
    answer, feedback = player.locator(".answer"), player.locator(".feedback")
    expect(player.locator(".result .frame")).to_be_hidden()
    for typed, verdict in (("3x2", "✗ Not 3×2"), ("(2, 3)", "✓ Right: 2×3")):
        answer.fill(typed)
        press(player, "Check")
        expect(feedback).to_contain_text(verdict)
    expect(player.locator(".result .numbers")).to_be_hidden()
    prompt = player.locator(".prompt").text_content()
    assert prompt.startswith("Which row of Xᵀ and which column of dZ went into dW[")
    i, j = map(int, re.findall(r"\d", prompt))
    for typed, verdict in (
        (f"{i}", "Type the number of the row and of the column"),
        (f"{1 - i},{j}", f"✗ Not row {1 - i}, column {j}"),
        (f"col {j} of W1, row {i}", f"✓ Right: row {i}, column {j}"),
    ):
        expect(player.locator(".working")).not_to_contain_text("X[")
        expect(player.locator(".lit rect")).to_have_count(0)
        answer.fill(typed)
        press(player, "Check")
        expect(feedback).to_contain_text(verdict)
    expect(player.locator(".result .numbers")).to_be_hidden()
    expect(player.locator(".working")).to_contain_text(f"X[0][{i}]·dZ[0][{j}]")
    expect(player.locator(".working")).to_contain_text("= ?")
    answer.fill(f"{steps.grad(names['W'])[i, j]:.3g}")
    press(player, "Check")
    expect(feedback).to_contain_text("✓")
    expect(player.locator(".result .numbers")).to_be_visible()


def test_the_quizs_row_and_column_can_be_clicked(play):
    player = play(run(SOFTMAX)[1])
    player.get_by_label("Quiz").check()
    go_to(player, "dW = Xᵀ dZ")
    press(player, "Reveal")
    i, j = map(int, re.findall(r"\d", player.locator(".prompt").text_content()))
    click_cell(player, 3, j, (4, 3), grid=2)
    click_cell(player, i, 2, (2, 4), grid=1)
    expect(player.locator(".lit rect")).to_have_count(2)
    press(player, "Check")
    expect(player.locator(".feedback")).to_contain_text("✓")


TWO_LAYERS = """
X, W1, b1, W2, b2 = V(4, 2, grad=False), V(2, 5), V(5), V(5, 3), V(3); Y = np.eye(3)[[0, 2, 1, 1]]
Z = X @ W1 + b1; H = np.tanh(Z); S = H @ W2 + b2
P = np.array([softmax(s) for s in S]); loss = -np.sum(Y * np.log(P)) / 4
"""
LONG_NAMES = """
X, W1, b1, W2, b2 = V(4, 2, grad=False), V(2, 5), V(5), V(5, 3), V(3)
before = X @ W1 + b1; hidden_layer = np.tanh(before); scores = hidden_layer @ W2 + b2
exp_scores = np.exp(scores); probs = exp_scores / np.sum(exp_scores, axis=1, keepdims=True)
correct_logprobs = -np.log(probs[range(4), [0, 2, 1, 1]]); data_loss = np.sum(correct_logprobs) / 4
reg_loss = 0.05 * np.sum(W1 * W1) + 0.05 * np.sum(W2 * W2); loss = data_loss + reg_loss
"""


@pytest.mark.parametrize(
    "code", [TWO_LAYERS, TWO_LAYERS + "loss += np.sum(W1**2) + np.sum(W2**2)", LONG_NAMES]
)
def test_the_map_of_two_layers_needs_no_panning(play, page, code):
    page.set_viewport_size({"width": 1280, "height": 720})
    player = play(run(code, lr=0.1)[1])
    lost, smallest = survey(player)
    assert not lost and smallest >= 9
    for at in every_frame(player):
        whole, stage = (player.locator(x).bounding_box() for x in (".stage .paper", ".stage"))
        assert whole["width"] <= stage["width"] + 1 and whole["height"] <= stage["height"] + 1, at


def test_a_button_swaps_softmaxs_formula_for_its_jacobian(play, page):
    page.set_viewport_size({"width": 390, "height": 750})
    names, steps = run(TWO_LAYERS)
    player = play(steps)
    go_to(player, "dS = P ⊙")
    press(player, "Show the Jacobian")
    click_cell(player, 0, 1, (12, 12), grid=1)
    slope = steps.jacobian(names["P"], names["S"])[0, 1, 0, 0]
    expect(player.locator(".working")).to_have_text(f"∂P[0][1]/∂S[0][0] = {slope:.4g}")
    press(player, "Show the formula")
    expect(player.locator(".grids")).not_to_contain_text("Jᵀ")
    press(player, "Next")
    expect(player.locator(".swap")).to_be_hidden()


@pytest.mark.parametrize("rows", [3, 12, 40])
def test_all_of_a_jacobian_is_in_sight_on_a_phone(play, page, rows):
    page.set_viewport_size({"width": 390, "height": 664})
    names, steps = run(f"Z = V({rows})" + NO_FORMULA)
    player = play(steps)
    go_to(player, "Jᵀ")
    for frame in player.locator(".grids .frame").all():
        expect(frame).to_be_in_viewport(ratio=0.99)
    click_cell(player, 1, rows - 1, (rows, rows), grid=1)
    slope, number = player.locator(".working").text_content().split(" = ")
    assert slope == f"∂P[{rows - 1}]/∂Z[1]"
    assert float(number) == pytest.approx(steps.jacobian(names["P"], names["Z"])[-1, 1], rel=1e-3)


@pytest.mark.parametrize(("width", "height"), [(1920, 1080), (1366, 650), (390, 750)])
def test_nothing_is_out_of_sight(play, page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    lost, _ = survey(play(run(SOFTMAX, lr=0.1)[1]))
    assert not lost


@pytest.mark.parametrize(
    ("code", "size", "millimetres"),
    [
        (LAYER, (b"594", b"841"), 287),
        ("W = V(9, 14); loss = np.sum(W**3)", (b"841", b"594"), 200),
    ],
)
def test_a_sheet_prints_on_numbered_a4_pages_and_cuts_no_equation(
    page, tmp_path, code, size, millimetres
):
    page.goto(run(code, lr=0.1)[1].worksheet().save(tmp_path / "sheet.svg").as_uri())
    pages = re.findall(rb"/MediaBox \[0 0 (\d+)[.\d]* (\d+)", page.pdf(prefer_css_page_size=True))
    assert len(pages) > 1 and set(pages) == {size}
    page.emulate_media(media="print")
    length = millimetres / 25.4 * 96  # pixels of a page, within its margins
    for place in (grids.bounding_box() for grids in page.locator(".grids").all()):
        assert place["y"] // length == (place["y"] + place["height"]) // length
    for k in range(len(pages)):
        assert page.get_by_text(f"Page {k + 1} of {len(pages)}").bounding_box()["y"] // length == k
