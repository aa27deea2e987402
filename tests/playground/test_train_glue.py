"""The Python behind the Train view. The exported script, run eagerly, is the independent answer."""

import json
import math
import random
import re
import runpy
import statistics
import sys

import pytest
from playground_glue import train_view

MLP = "from micrograd import *\nmodel = nn.MLP(n_inputs, [6, n_outputs], 'tanh')\n"
SIGMOID = """\
from micrograd import *
model = nn.Sequential(nn.Linear(2, 6), nn.Tanh(), nn.Linear(6, 1), nn.Sigmoid())
"""
NEURONS = """\
from micrograd import *
class Model(nn.Module):
    def __init__(self):
        self.hidden = [nn.Neuron(2, activation="tanh") for _ in range(3)]
        self.last = nn.Neuron(3, nonlin=False)
    def __call__(self, x):
        return self.last([neuron(x) for neuron in self.hidden])
model = Model()
"""


@pytest.fixture(autouse=True)
def as_in_the_browser(monkeypatch):
    monkeypatch.setenv("MICROGRAD_BACKEND", "numpy")
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.setattr(train_view, "FRAME", math.inf)


class Page:
    """Asks what the page would ask."""

    def __init__(self, code, rate=0.03, **source):
        self.controls = {"optimizer": "adam", "rate": rate, "batch": 0, "added": []}
        source = {"shape": "table" if "text" in source else "moons", "noise": 0.15} | source
        self.note(train_view.start(1, code, source, self.controls, []))

    def note(self, reply):
        self.last = json.loads(json.dumps(reply, allow_nan=False))
        self.scene = self.last.get("scene")

    def advance(self, steps, **controls):
        self.controls |= controls
        self.note(train_view.advance(1, self.controls, steps))
        assert "failure" not in self.last
        return self

    def on_desktop(self, folder, capsys):
        """Runs the exported script, which must print the page's losses."""
        path = folder / "train.py"
        path.write_text(train_view.export(1)["script"], encoding="utf-8")
        capsys.readouterr()
        script = runpy.run_path(str(path))
        printed = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
        shown = [self.last[name]["loss"] for name in ("training", "heldOut") if self.last[name]]
        assert printed == pytest.approx(shown, rel=1e-3)
        return script | script["playground_run"]


def loans(target):
    draw, lines = random.Random(1), ["age,salary,home,outcome"]
    for _ in range(120):
        age, salary = draw.randrange(20, 70), draw.randrange(20_000, 150_000)
        home = draw.choice(["own", "rent", "boat"])
        lines.append(f"{age},{salary},{home},{target(age, salary, home)}")
    return "\n".join(lines)


REPAID = loans(lambda age, salary, home: "yes" if salary / 2000 + age > 80 else "no")
PRICES = loans(lambda age, salary, home: 3 * salary + 900 * age + (50_000 if home == "own" else 0))


@pytest.mark.parametrize(
    "code",
    [
        MLP + "def loss(output, target): return (output - target) ** 2",
        MLP + "def loss(output, target): return (output + target) ** 2",
        MLP + "def loss(output, target): return 1e-4 * (output - 5 - target) ** 2",
        SIGMOID + "def loss(output, target): return (output[0] - target) ** 2",
        SIGMOID + "def loss(p, t): return -(t * p[0].log() + (1 - t) * (1 - p[0]).log())",
    ],
)
@pytest.mark.quick_cases(2)
def test_a_point_s_class_is_the_label_with_the_lowest_loss(code, tmp_path, capsys):
    page = Page(code).advance(150)
    script = page.on_desktop(tmp_path, capsys)

    def class_of(x):
        return min((0, 1), key=lambda label: script["loss"](script["model"](x), label).data)

    right = statistics.mean(class_of(row[:2]) == row[2] for row in script["training"])
    assert page.last["training"]["score"] == pytest.approx(right)
    assert right > 0.8
    (grid,) = page.last["field"]
    for k in range(0, 49 * 49, 37):
        place = [-2.2 + 4.4 * (k % 49) / 48, 2.2 - 4.4 * (k // 49) / 48]
        assert grid[k] == 0 or (grid[k] > 0) == class_of(place)


def test_a_table_is_standardised_on_its_training_rows(tmp_path, capsys):
    page = Page(MLP, text=REPAID).advance(60)
    script = page.on_desktop(tmp_path, capsys)
    assert page.scene["inputs"] == ["age", "salary", "home = boat", "home = own", "home = rent"]
    salaries = [script["inputs_of"](row)[1] for row in script["training"]]
    assert (statistics.mean(salaries), statistics.pstdev(salaries)) == pytest.approx((0, 1))
    commonest = statistics.mode(row[-1] for row in script["training"])
    share = statistics.mean(row[-1] == commonest for row in script["held_out"])
    assert page.scene["baseline"] == {"answer": commonest, "score": pytest.approx(share)}
    assert page.last["heldOut"]["score"] > 0.85 > share
    assert not page.scene["warning"]
    assert "salary runs from" in Page(MLP, text=REPAID, standardise=False).scene["warning"]


def test_regression_is_reported_in_the_target_s_units(tmp_path, capsys):
    page = Page(MLP, text=PRICES).advance(150)
    script = page.on_desktop(tmp_path, capsys)
    prices = [row[-1] for row in script["training"]]
    mean, spread = statistics.mean(prices), statistics.pstdev(prices)

    def predict(row):
        return mean + spread * script["model"](script["inputs_of"](row)).data

    def error(guess):
        return statistics.mean((guess(row) - row[-1]) ** 2 for row in script["held_out"]) ** 0.5

    assert page.scene["kind"] == "fit"
    assert page.last["heldOut"]["score"] == pytest.approx(error(predict))
    assert page.scene["baseline"]["score"] == pytest.approx(error(lambda row: mean))
    assert error(predict) < 0.2 * spread

    page.advance(0, picture="map", axes=[2, 1])
    age = statistics.median(row[0] for row in script["training"])
    assert f"age = {age:g})" in page.scene["slice"]
    assert page.scene["across"]["categories"] == ["boat", "own", "rent"]
    low, high = page.scene["target"]["range"]
    top_middle = [age, page.scene["up"]["range"][1], "own"]
    assert page.last["field"][0][24] == pytest.approx(
        (predict(top_middle) - low) / (high - low), abs=1e-3
    )
    assert "The row on line 9 (age = " in train_view.inspect(1, 7, 0.1)["words"]


@pytest.mark.parametrize(("shape", "kind"), [("curve", "curve"), ("hills", "shaded")])
def test_the_regression_presets_are_learned(shape, kind, tmp_path, capsys):
    page = Page(MLP, shape=shape).advance(400)
    page.on_desktop(tmp_path, capsys)
    assert page.scene["kind"] == kind
    assert page.last["heldOut"]["score"] < 0.5 * page.scene["baseline"]["score"]


def test_cells_stay_text_in_the_script(tmp_path, capsys):
    odd = ["'); raise SystemExit #", "a\nraise SystemExit", "{seed}\\", "'''é"]
    rows = "".join(f'{k},"{odd[k % 4]}","{odd[k % 3]}"\n' for k in range(24))
    page = Page(MLP, text='x,"b\nraise SystemExit",{code}\n' + rows).advance(2)
    assert {row[1] for row in page.on_desktop(tmp_path, capsys)["training"]} == set(odd)


def test_the_sizes_follow_the_code_s_own_data(capsys):
    code = MLP + "print(n_inputs, n_outputs)\nX = [[k, k % 2, 'uv'[k % 2]] for k in range(9)]\n"
    page = Page(code + "y = ['cat', 'dog', 'eel'] * 3", shape="curve")
    assert capsys.readouterr().out == "4 3\n"
    assert page.scene["target"]["categories"] == ["cat", "dog", "eel"]
    assert Page(MLP + "X = [1, 2, 3, 4]\ny = [2, 4, 6, 8]", shape="three").scene["kind"] == "curve"
    counts = MLP + "X = range(30)\ny = [k // 10 for k in X]"
    assert Page(counts).scene["kind"] == "classes"
    assert Page(counts, predicts="number").scene["kind"] == "curve"


def test_the_script_leaves_the_code_s_own_names_alone(tmp_path, capsys):
    code = """\
import numpy as np
from micrograd import nn
X = np.random.randn(40, 2) * 5
y = X[:, 0] > X[:, 1]
train = optimizer = losses = random = 0.5
class Model(nn.Module):
    def __init__(self):
        self.layer = nn.Layer(2, 1, nonlin=False)
    def __call__(self, x):
        scaled = [(a - m) * train * random for a, m in zip(x, X.mean(axis=0).tolist())]
        return self.layer(scaled) * optimizer * losses
model = Model()
"""
    assert Page(code).advance(5).on_desktop(tmp_path, capsys)["X"].shape == (40, 2)


def test_added_points_come_and_go_within_one_run(tmp_path, capsys):
    page = Page(MLP).advance(3, batch=32).advance(6, added=[[0, 2, 1], [1, 2, 0]], addedTo="moons")
    assert (page.scene["added"], len(page.scene["points"])) == (2, 162)
    page.advance(5, added=[]).advance(4, added=[[-1, -2, 1]])
    assert page.last["steps"] == 18
    assert page.on_desktop(tmp_path, capsys)["training"][100:] == [[-1, -2, 1]]


def test_added_points_do_not_outlive_their_data():
    code = MLP + "X = [[k + {}, k % 5] for k in range(12)]\ny = [0, 1] * 6"
    name = Page(code.format(0)).scene["name"]
    assert Page(code.format(0)).advance(0, added=[[5, 2, 1]], addedTo=name).scene["added"] == 1
    assert Page(code.format(1)).advance(0, added=[[5, 2, 1]], addedTo=name).scene["added"] == 0
    assert Page(code.format(99)).advance(0, added=[[5, 2, 1]]).scene["added"] == 0


def test_a_model_of_single_neurons_shows_them():
    def sizes(code):
        return [(len(c["neurons"]), len(c["weights"])) for c in Page(code).last["columns"]]

    assert sizes(NEURONS) == [(2, 3), (3, 1), (1, 0)]
    assert sizes(NEURONS.replace("self.last([", "sum([")) == [(2, 3), (3, 0), (1, 0)]


def test_a_held_input_is_not_called_dead():
    inputs = Page(MLP, text=REPAID).last["columns"][0]["neurons"]
    assert [neuron["flat"] for neuron in inputs] == [False] * 5


def test_the_map_is_blank_where_the_model_has_no_value():
    code = NEURONS.replace("neuron(x)", "neuron([x[0].log(), x[1]])")
    page = Page(code + "X = [[k / 4 + 0.01, k % 3] for k in range(12)]\ny = [0, 1] * 6").advance(2)
    (grid,) = page.last["field"]
    assert grid[0] is None
    assert grid[48] is not None
    assert "where the model has no value" in page.last["blank"]


@pytest.mark.parametrize(
    ("code", "line", "words"),
    [
        ("model = nn.MLP(3, [4, 1])", 2, "The data give 2 inputs"),
        ("model = nn.Sequential(\n nn.Linear(2, 4),\n nn.Linear(5, 1),\n)", 4, "Each later layer"),
        ("model = nn.MLP(2, [4, 5])", 2, "needs 1 output, and it has 5"),
        (NEURONS.replace("return ", ""), 7, "lack a return"),
        (MLP + "def loss(y, t):\n    (y - t) ** 2", 4, "lack a return"),
        (MLP + "def loss(y):\n    return y", 4, "argument"),
        (MLP + "loss = losses.hinge", 4, "target of -1 or 1"),
        (MLP + "loss = 3", 4, "should be a function"),
        (MLP + "def loss(y, t):\n    return y if y.data > t else -y", 5, "Cannot compile"),
        (MLP + "def loss(y, t):\n    return [y]", 4, "one Value"),
        (NEURONS.replace("return self.last(", "return 0.5 or ("), 9, "Keep .data"),
        (NEURONS.replace("return ", "self.n = vars(self).get('n', 0) + 1; return "), 9, "changes"),
        (MLP + "X = [[0, 0], [1, 1]]", 4, "needs a y"),
        (MLP + "X, y = [[0, 0], [1]], [0, 1]", 4, "same length"),
        (MLP + "X, y = [[0, 0], [1, 1]], [0, 1, 1]", 4, "y has 3"),
        (MLP + "X = y = [5, 7, 9]\nloss = lambda y, t: (9 * y - t) ** 2", 5, "output equals"),
        ("model = (", 2, "never closed"),
        ("network = 1", None, "should make a model"),
    ],
)
def test_a_mistake_gets_its_line_and_advice_for_the_page(code, line, words):
    failure = Page(f"from micrograd import *\n{code}").last["failure"]
    assert words in failure["message"]
    assert failure["line"] == line
    assert not re.search("without compiling|your own|callback|new optimiser", failure["message"])


def test_the_code_s_own_data_do_not_silently_replace_a_table():
    failure = Page(MLP + "X, y = [0, 1], [0, 1]", text=REPAID).last["failure"]
    assert "would replace your table" in failure["message"]


def test_a_divergence_says_to_reset_and_names_unscaled_data(tmp_path, capsys):
    code = "from micrograd import nn\nmodel = nn.MLP(n_inputs, [1])"
    page = Page(code, text=PRICES, standardise=False).advance(50, optimizer="sgd")
    assert "press Reset. outcome runs from" in page.last["error"]["message"]
    page.on_desktop(tmp_path, capsys)


def test_a_comment_is_not_a_change():
    Page(MLP)
    assert train_view.recode(1, MLP + "\n# mine") == {"same": True}
    assert train_view.recode(1, MLP.replace("6", "7")) == {"same": False}
    assert train_view.recode(1, MLP + "(") == {"same": False}
    assert "[6, n_outputs], 'tanh')\n\n# mine" in train_view.export(1)["script"]


def test_the_worst_point_may_be_one_that_is_held_out():
    def table(odd):
        return "x,y\n" + "\n".join(f"{k},{500 if k == odd else k}" for k in range(40))

    Page(MLP, text=table(None))
    odd = int(train_view._runs[1].data.held.argmax())
    Page(MLP, text=table(odd))
    assert train_view._runs[1].data.held[odd]
    assert "with y = 500" in train_view.inspect(1, None, 0.03)["words"]


LOG_LOSS = "def loss(p, t): return -(t * p[0].log() + (1 - t) * (1 - p[0]).log())"
ONE_OUTPUT = MLP.replace("n_outputs", "1")
SQUARED = "loss = lambda o, t: (o - t) ** 2"


@pytest.mark.parametrize(
    ("code", "shape", "rule"),
    [
        (MLP, "moons", "class 1 when the output is above 0, or else class 0"),
        (SIGMOID + LOG_LOSS, "moons", "class 1 when the output is above 0.5, or else"),
        (MLP + "loss = lambda o, t: (1 - (2 * t - 1) * o).relu()", "moons", "above 0, or"),
        (MLP + "loss = lambda o, t: (o - 5 - t) ** 2", "moons", "above 5.5, or"),
        (MLP + "loss = lambda o, t: (o - 100 * t) ** 2", "moons", "above 50, or"),
        (MLP, "three", "the class whose output is largest"),
        (ONE_OUTPUT + SQUARED, "three", "above 1.5, or else class 1 when the output is above 0.5"),
        (MLP.replace("6,", "2, 2, 2,").replace("tanh", "relu"), "moons", "above 0, or"),
        (MLP + "loss = lambda o, t: abs(o - t)", "curve", ""),
        (MLP + "loss = lambda o, t: (abs(o - t) - 0.2).relu()", "curve", ""),
        (MLP + "loss = lambda o, t: sum((x - t) ** 2 for x in o)", "three", "the lowest loss"),
    ],
)
def test_a_sound_loss_shows_its_rule_and_no_fault(code, shape, rule):
    scene = Page(code, shape=shape).scene
    assert rule in scene["rule"]
    assert scene["fault"] == ""


@pytest.mark.parametrize(
    ("code", "shape", "line", "words"),
    [
        (SIGMOID + LOG_LOSS.replace("-(", "("), "moons", 3, "upside down"),
        (MLP + "loss = lambda o, t: -losses.cross_entropy(o, t)", "three", 3, "is smallest"),
        (SIGMOID, "moons", 2, "never below 0 or above 1, but class 0 needs it below 0"),
        (SIGMOID.replace("Sigmoid", "ReLU"), "moons", 2, "never below 0, but class 0"),
        (SIGMOID + "loss = lambda o, t: (o[0] - t) ** 2", "three", 2, "class 2 needs it above 1.5"),
        (SIGMOID, "hills", 2, "but the targets run from"),
        (MLP + "loss = lambda o, t: (1 - t * o).relu()", "moons", 3, "class 0 (target = 0) does"),
        (SIGMOID + "loss = lambda p, t: -t * p[0].log()", "moons", 3, "not depend on the output"),
        (MLP + "loss = lambda o, t: (o - 1) ** 2", "moons", 3, "does class 1 have the lowest"),
        (MLP + "loss = lambda o, t: -softmax(o)[0].log()", "three", 3, "same for every class"),
        (MLP + "loss = lambda o, t: -t * take(o, t)", "three", 3, "class 0 (target = 0) does"),
    ],
)
def test_a_loss_that_misleads_is_named_with_its_line(code, shape, line, words):
    fault = Page(code, shape=shape).scene["fault"]
    assert fault.startswith(f"Line {line}: ")
    assert words in fault


@pytest.mark.parametrize(
    "loss", ["abs(o - y) / y", "((o - y) / y) ** 2", "(o - y) ** 2 / y ** 0.5"]
)
def test_standardise_is_blamed_only_when_it_breaks_the_loss(loss):
    code = f"{MLP}loss = lambda o, y: {loss}"
    assert "Turn off Standardise" in json.dumps(Page(code, text=PRICES).last)
    assert Page(code, text=PRICES, standardise=False).scene["fault"] == ""
    wrong_anyway = Page(code.replace("o - y", "o + y"), text=PRICES).last
    assert "Turn off Standardise" not in json.dumps(wrong_anyway)


@pytest.mark.parametrize("loss", ["(o - t).relu()", "(t - o).relu()", "0 * o"])
def test_a_loss_for_numbers_must_rise_on_both_sides(loss):
    failure = Page(f"{MLP}loss = lambda o, t: {loss}", shape="curve").last["failure"]
    assert (failure["line"], "higher on both sides" in failure["message"]) == (3, True)


def test_a_loss_that_takes_a_list_for_one_value_is_told_so():
    assert "output[0]" in Page(SIGMOID + SQUARED).last["failure"]["message"]


def test_a_blank_that_the_loss_makes_is_explained():
    code = "from micrograd import *\nmodel = nn.Linear(2, 1)\n"
    code += "for p, x in zip(model.parameters(), [0.3, 0, 0.5]): p.data = x\n"
    code += "X, y = [[-1.6, 0], [0, 1], [1.6, 2], [1, 0]], [0, 0, 1, 1]\n"
    assert "where the loss has no value" in Page(code + LOG_LOSS).last["blank"]
    assert Page(code).last["blank"] == ""
    assert "the same loss" in Page(code.replace("0.3, 0, 0.5", "0, 0, 0")).last["blank"]
