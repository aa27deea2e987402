"""The textbook's picture, worksheets that can be solved, and the steps as LaTeX."""

import math
import random
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from courses import PROGRAMS
from screen_arithmetic import false_sums
from test_course_formulas import run as run_course
from test_matrix_form import LAYER, run
from viz_examples import AWKWARD_LABELS, NO_FORMULA, SVG, boxes, neuron, texts

from micrograd import Value, backprop, dot, draw_dot, losses, nn, to_values
from micrograd.ops import Op


def mazur(**options):
    """The network of Matt Mazur's "A Step by Step Backpropagation Example"."""
    model = nn.Sequential(*(nn.Layer(2, 2, activation="sigmoid") for _ in range(2)))
    neurons = [*model[0].neurons, *model[1].neurons]
    weights = [w for n in neurons for w in n.w]
    for k, x in enumerate([0.15, 0.2, 0.25, 0.3, 0.4, 0.45, 0.5, 0.55]):
        weights[k].data, weights[k].label = x, f"w{k + 1}"
    for n, bias in zip(neurons, [0.35, 0.35, 0.6, 0.6]):
        n.b.data, n.b.requires_grad = bias, False
    error = losses.mse(model([0.05, 0.1]), [0.01, 0.99])
    return backprop(error, model=model, names={"E": error}, lr=0.5, **options)


def points(sheet):
    """The size of its 13 px type on paper."""
    millimetres, pixels = re.search(r"width: ([\d.]+)mm", sheet), re.search(r'width="(\d+)', sheet)
    return 13 * float(millimetres[1]) / int(pixels[1]) / 25.4 * 72


def test_mazurs_published_figures():
    steps = mazur(digits=9)
    key = texts(steps.worksheet(blank=()))
    assert boxes(steps.worksheet())["E"][-3] == "0.298371109"
    published = {"w1": "0.149780716", "w5": "0.35891648", "w6": "0.408666186", "w8": "0.561370121"}
    rows = key[key.index("parameter") :]
    assert {w: rows[rows.index(w) + 2] for w in published} == published
    assert "0.35891648" in str(steps) and "0.35891648" in steps.latex()
    assert not false_sums(mazur())


@pytest.mark.parametrize("loss", [losses.mse, losses.cross_entropy])
@pytest.mark.parametrize("sizes", [[2, 2], [3, 2], [4, 3]])
def test_a_sheet_can_be_solved_from_its_text_alone(sizes, loss):
    random.seed(0)
    model = nn.MLP(2, sizes, activation="tanh")
    for p in model.parameters():
        p.data = round(random.uniform(-1, 1), 2)
    y = loss(model([0.5, -1]), [0.25, 0.75, 0][: sizes[-1]] if loss is losses.mse else 1)
    sheet = backprop(y, model=model).worksheet(blank=("data", "grad"))
    shown = boxes(sheet)
    values, named = [float(title) for title, lines in shown.items() if lines == ["input"]], {}
    for layer in "L0", "L1":
        inputs, values = values, []
        for title, lines in shown.items():
            if title.startswith(layer):
                row = dict(zip(lines[::2], lines[1::2]))
                assert row["data"] == row["grad"] == ""
                z = sum(float(row[f"w.{k}"]) * x for k, x in enumerate(inputs)) + float(row["bias"])
                values.append(math.tanh(z) if "tanh" in title else z)
                named[title] = values[-1]
    formulas = " ".join(shown["result"][:-4]).translate(str.maketrans("−·", "-*"))
    formulas = re.sub(r"L1\.n\d", lambda x: f"({named[x[0]]})", formulas).replace("²", "**2")
    result, *parts = re.split(r" (?=v\d+ =)", formulas)
    scope = dict(vars(math))
    exec("\n".join([*parts, f"result {result}"]), scope)
    assert scope["result"] == pytest.approx(y.data)
    assert f"{y.data:.4g}" not in sheet
    assert points(sheet) >= 8


def test_the_lectures_network_prints_at_eight_points():
    random.seed(0)
    model = nn.MLP(3, [4, 4, 1], activation="tanh")
    assert points(backprop((model([2, 3, -1]) - 1) ** 2, model=model).worksheet()) >= 8


def test_a_sheet_below_eight_points_says_so():
    y = Value(0.5)
    for _ in range(20):
        y = y.tanh()
    with pytest.warns(UserWarning, match=r"type is only \d\.\d pt"):
        assert points(backprop(y).worksheet()) < 8


def test_a_blank_value_is_not_given_away_by_a_sum_of_products():
    x = Value(0.5, label="x")
    y = dot([x.exp(), x], [2, 3])
    assert "1.649" in backprop(y).worksheet() and "1.649" not in backprop(y).worksheet("data")
    with pytest.raises(ValueError, match="Expected blank to hold"):
        backprop(y).worksheet(blank=["gradient"])


def words(sheet):
    return " ".join(" ".join(texts(sheet)).split())


def test_a_sheet_of_single_values_has_the_update_and_only_the_key_its_result():
    w, x = Value(0.5, label="w"), Value(3, label="x", requires_grad=False)
    steps = backprop((w * x).relu(), lr=0.125)
    assert words(steps.worksheet(blank=())).endswith("parameter grad after lr 0.125 w 3 0.125")
    assert words(steps.worksheet(blank="data")).endswith("parameter grad after lr 0.125 w 3")
    assert words(steps.worksheet()).endswith("parameter grad after lr 0.125 w")
    assert "ReLU(x) is" in words(steps.worksheet()) and "sigmoid" not in words(steps.worksheet())


def test_the_key_has_the_local_derivatives_that_a_sheet_leaves_blank():
    names = neuron()
    steps = backprop(names["o"], names=names)
    assert "∂o/∂n = 1 − o²" in words(steps.worksheet(blank=()))
    sheet = words(steps.worksheet(blank=("grad", "formula")))
    assert "∂o/∂n = ___" in sheet and "o²" not in sheet
    assert "∂" not in words(steps.worksheet())


def test_a_sheet_spells_out_what_its_boxes_cannot():
    cube = Op("cube", lambda x: x**3, lambda out, x: [3 * x**2])
    a, b = Value(2, label="a"), Value(0.5, label="b")
    y = dot([cube(a), a, b, a, b, a, b], range(2, 9))
    sheet = words(backprop(y).worksheet(blank=("data", "grad")))
    assert "Given: cube(2) = 8. Its slope for each input in turn is 12." in sheet
    assert "v2 = v1·2 + a·3 + b·4 + a·5 + b·6 + a·7 + b·8" in sheet


def test_a_loss_too_long_for_its_box_is_written_under_the_graph():
    model = nn.MLP(1, [1], activation="tanh")
    out = model([1])
    sheet = words(backprop(sum((out - k) ** 2 for k in range(1, 31)), model=model).worksheet())
    assert all(f"(L0.n0 − {k})²" in sheet for k in range(1, 31))


def test_too_many_weights_for_the_edges_go_into_arrays():
    random.seed(0)
    model = nn.MLP(5, [8, 1])
    loss = losses.mse(model([1, 2, 3, 4, 5]), 1)
    shown = texts(backprop(loss, model=model).worksheet())
    assert all(f"{p.data:.4g}" in shown for p in model.parameters())
    with pytest.warns(UserWarning, match="cannot be solved"):
        backprop(loss, model=model, fold="neurons").worksheet()


def exercises(sheet):
    """By heading, the grids of a matrix sheet: each one's label, and its numbers or None."""
    found, heading = {}, ""
    for part in ElementTree.fromstring(sheet).find(f"{SVG}svg"):
        if part.get("class") == "title":
            heading += f" {part.text}"
        elif part.tag == f"{SVG}g":
            grids = found[heading.strip()] = []
            for piece in (x for x in part[0] if x.find(f"{SVG}rect") is not None):
                label, size, *numbers = texts(piece)
                shape = [int(n) for n in re.findall(r"\d+", size)]
                grids.append((label, np.array(numbers, float).reshape(shape) if numbers else None))
            heading = ""
    return found


def softmax(z, axis=-1):
    return np.exp(z) / np.exp(z).sum(axis, keepdims=True)


LEGEND = {  # as a reader who has only the sheet would take it
    "ReLU(x) is": {"ReLU": lambda x: np.maximum(x, 0)},
    "sigmoid(x) =": {"sigmoid": lambda x: 1 / (1 + np.exp(-x))},
    "tanh(x) =": {"tanh": np.tanh},
    "log is": {"log": np.log},
    "softmax(z) = exp": {"softmax": softmax},
    "log_softmax(z) =": {"log_softmax": lambda z: np.log(softmax(z))},
    "ones(m, n) is": {"ones": lambda *shape: np.ones(shape)},
    "where(": {"where": np.where},
    "onehot(k) is": {"onehot": lambda k: np.eye(3)[k]},
    "-inf is": {"inf": np.inf},
}


def solved(sheet):
    """Every array, worked out from a sheet's first grids and its headings alone."""
    text, known = words(sheet), {"exp": np.exp, "sqrt": np.sqrt}
    for sentence, functions in LEGEND.items():
        known |= functions if sentence in text else {}
    (_, inputs), *equations = exercises(sheet).items()
    known |= {name: x if (x % 1).any() else x.astype(int) for name, x in inputs}
    signs = {"−": "-", "⊙": "*", "·": "*", "ᵀ": ".T", "²": "**2", "←": "=", "≈": "="}
    signs |= {"≥": ">=", "≤": "<=", "≠": "!="}
    for heading, _ in equations:
        for short, whole in re.findall(r"(\[[\d, ]+…\]) is short for (\[.*?\])", text):
            heading = heading.replace(short, whole)
        line = re.sub(r" (so far|before)", "", heading.partition(": ")[2])
        line = re.sub(r"(\w+) ⊗ (\w+)", r"\1[:, None] * \2", line.translate(str.maketrans(signs)))
        first, *meanings = re.split(", where | and ", line)
        for equation in (*meanings, first):
            exec(re.sub(r"(?<=[\w)\]]) (?=[\w(])", " @ ", equation), known)
    return known


MODEL = """
model = nn.MLP(2, [3, 3])
loss = sum(losses.cross_entropy(model(x), int(x[0] > 0)) for x in N({}, 2))
"""
SOLVED = [x for x in PROGRAMS if x.startswith(("two layers", "svm", "batch", "attention, in"))]


@pytest.mark.parametrize(
    "program",
    [
        *SOLVED,
        "examples as columns",
        *(pytest.param(MODEL.format(n), id=f"model {n}") for n in (1, 12)),
    ],
)
@pytest.mark.parametrize("blank", [("data", "grad"), ()])
@pytest.mark.quick_cases(4)
def test_a_matrix_sheet_can_be_solved_from_its_text_alone(program, blank):
    steps = run_course(program, lr=0.5, digits=6)[1]
    sheet = steps.worksheet(blank)
    known, updated = solved(sheet), re.findall(r"Update: (\w+)", words(sheet))
    assert updated
    for name in updated:
        right = steps.arrays[name] - 0.5 * steps.arrays[f"d{name}"]
        assert known[name] == pytest.approx(right, abs=1e-3)


@pytest.mark.parametrize("fold", [None, "matrices"])
def test_a_sheet_warns_of_a_corner_and_shows_noise_as_0(fold):
    w = to_values([0.1, 0.2, -0.3])
    z = w @ np.ones((3, 2))
    loss = np.maximum(z, 0).sum()
    steps = backprop(loss, names=locals(), fold=fold)
    with pytest.warns(UserWarning, match=r"z\[\d\] is 0 but for rounding") as caught:
        assert "e-1" not in words(steps.worksheet(blank=()))
    assert {warning.filename for warning in caught} == {__file__}


@pytest.mark.parametrize("fold", [None, "matrices"])
def test_an_update_that_cancels_shows_0_and_a_tiny_number_shows_itself(fold):
    w = to_values([0.3, 1e-300])
    steps = backprop(w @ np.array([3, 1e-300]), names={"w": w}, fold=fold, lr=0.1)
    key = texts(steps.worksheet(blank=()))
    assert steps.update.data(w[0]) != 0 and "e-17" not in " ".join(key)
    assert "1e-300" in key and "9e-301" in key


def test_a_matrix_sheet_has_the_update_and_only_the_key_its_result():
    names, steps = run(LAYER, lr=0.5)
    heading = "Update: W ← W − 0.5·dW"
    for blank in "grad", "data", "formula":
        (_, after), (_, before), _ = exercises(steps.worksheet(blank))[heading]
        assert after is None and before is not None
    right = steps.arrays["W"] - 0.5 * steps.grad(names["W"])
    assert exercises(steps.worksheet(()))[heading][0][1] == pytest.approx(right, rel=1e-3)


def test_blank_formulas_leave_only_each_gradients_own_grid():
    steps = run(LAYER + " + np.sum(W**2)")[1]
    sheet = steps.worksheet(blank=("grad", "formula"))
    backward = {k.rstrip("_"): x for k, x in exercises(sheet).items() if k.startswith("Backward")}
    assert backward == {f"Backward: d{x} = ": [(f"d{x}", None)] for x in "HZWXb"}
    assert "ᵀ" not in words(sheet) + sheet.words and "so far" not in words(sheet)


def test_the_slopes_of_a_function_with_no_formula_are_given():
    names, steps = run("Z = V(3)" + NO_FORMULA + "loss += np.sum(Z**2)")
    sheet = steps.worksheet(blank=("data", "grad", "formula"))
    grids = {label: x for own in exercises(sheet).values() for label, x in own}
    assert np.allclose(grids["Jᵀ"].T, steps.jacobian(names["P"], names["Z"]), rtol=1e-3)
    assert grids["P"] == pytest.approx(steps.arrays["P"], rel=1e-3)
    assert "its results and its slopes are given" in words(sheet) and "2·Z" not in words(sheet)


@pytest.mark.parametrize("rankdir", ["LR", "TB"])
def test_weights_are_drawn_and_follow_the_update(rankdir):
    steps = mazur(fold="neurons", rankdir=rankdir)
    assert "0.4 → 0.3589" in boxes(steps.svg())["L1.n0 sigmoid"]


def test_draw_dot_labels_the_edges_of_one_example_only():
    model = nn.MLP(1, [2, 1], activation="tanh")
    w = model.layers[1].neurons[0].w[1]
    w.data, w.label = 0.125, r"<b>\N"
    assert r"<b>\N = 0.125" in texts(draw_dot(model([2]), model=model, fold="neurons").pipe())
    assert "0.125" not in draw_dot(model([2]) + model([3]), model=model, fold="neurons").source


@pytest.mark.parametrize("digits", [0, 18, 2.0, None])
def test_bad_digits(digits):
    with pytest.raises(ValueError, match="digits to be a whole number"):
        backprop(Value(1) * 2, digits=digits)


def test_digits_reach_every_number():
    x = Value(1 / 3, label="x")
    y = (x * (1 / 7)) ** (1 / 9)
    steps = backprop(y, "stale", lr=1 / 3, digits=2)
    shown = [str(steps), repr(steps[0]), str(steps.explain(x)), steps.latex()]
    shown += [" ".join(texts(x)) for x in (*steps.slides(), draw_dot(y, digits=2).pipe())]
    assert not re.search(r"\.0*[1-9]\d\d", " ".join(shown))


def awkward_steps():
    labels = [*AWKWARD_LABELS, r"\input{x}", "50%", "a_b^c~#", "é--ß", "Σλο"]
    y = sum(Value(1e-7 * k, label=label).sqrt() for k, label in enumerate(labels))
    return backprop(y, "overwrite", lr=0.1)


def test_labels_stay_text_in_latex():
    source = awkward_steps().latex()
    assert source.isascii() and not set("%&#_~") & set(source.replace("10^", ""))
    assert r"\input" not in source and source.count("{") == source.count("}")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(
    "make", [awkward_steps, mazur, lambda: backprop(neuron()["o"], "unsorted")]
)
def test_latex_compiles(make, tmp_path):
    (tmp_path / "steps.tex").write_text(make().latex())
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "steps.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "Missing character" not in log


@pytest.mark.browser
def test_a_sheet_prints_on_one_a4_page(page, tmp_path):
    page.goto(mazur(digits=9).worksheet().save(tmp_path / "sheet.svg").as_uri())
    pdf = page.pdf(prefer_css_page_size=True)
    assert re.findall(rb"/MediaBox \[0 0 (\d+)[.\d]* (\d+)", pdf) == [(b"841", b"594")]
