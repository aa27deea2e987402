"""The gradients that a learner derives: the answers are right, and the likely slips are named."""

import ast
import re

import numpy as np
import pytest
from lesson import Lesson
from scipy.signal import convolve

from micrograd import data_of

approx = pytest.approx

# For each exercise: its lesson, its function, the heading of its answers, the forward function,
# and the variable that holds the forward function's arrays.
EXERCISES = [
    (6, "through_softmax", "Softmax", "forward", "net"),
    (6, "my_gradients", "Two layers", "forward", "net"),
    ("6b", "normalise_backward", "Batch normalisation", "normalise", "normalised"),
    ("6b", "model_backward", "The whole model", "language_model", "model"),
    *[(number, "backward", "Your turn", "forward", "net") for number in (10, 11, 12, 13, 14)],
]


def up_to(number, cell):
    lesson = Lesson(number)
    return lesson.run(range(lesson.index(cell) + 1))


def type_in(it, cell, heading, **instead):
    """Put the answers under this heading in the place of the cell's own lines, and run it."""
    answers = re.search(f"(?m)^{heading}: .*", it.prose)[0]
    i = it.index(cell)
    for name, formula in (dict(re.findall(r"`(\w+) = (.*?)`", answers)) | instead).items():
        it.sources[i], found = re.subn(rf"\b{name} = .*", f"{name} = {formula}", it.sources[i])
        assert found == 1
    return it.run([i]).outputs[i].text


def by_nudging(it, function, arrays, name):
    """The gradient of one of a function's arrays, from central differences on plain numbers."""
    cell = ast.parse(it.sources[it.index(f"def {function}(")])
    (tree,) = [x for x in cell.body if getattr(x, "name", "") == function]
    made = [k for k, line in enumerate(tree.body) if ast.unparse(line).startswith(f"{name} = ")]
    tree.body.insert(made[0] + 1 if made else 0, ast.parse(f"{name} = {name} + nudge").body[0])
    scope = dict(it.variables)
    exec(ast.unparse(tree), scope)
    given = {x.arg: np.asarray(arrays[x.arg]) for x in tree.args.args}
    given = {key: data_of(x) if x.dtype == object else x for key, x in given.items()}

    def loss(nudge):
        scope["nudge"] = nudge
        return scope[function](**given)["loss"]

    shape = np.shape(arrays[name])
    nudges = 1e-6 * np.eye(np.prod(shape)).reshape(-1, *shape)
    return np.reshape([(loss(nudge) - loss(-nudge)) / 2e-6 for nudge in nudges], shape)


@pytest.mark.parametrize(("number", "function", "heading", "forward", "arrays"), EXERCISES)
def test_the_answers_get_ticks_and_agree_with_nudging(number, function, heading, forward, arrays):
    it = up_to(number, cell := f"def {function}(")
    assert "✗" in it.output(cell).text
    verdicts = type_in(it, cell, heading).splitlines()
    assert all(re.fullmatch(r"✓ \w+ is right, in every cell\.", line) for line in verdicts)

    calls = [x for x in ast.walk(ast.parse(it.sources[it.index(cell)])) if isinstance(x, ast.Call)]
    (call,) = [x for x in calls if ast.unparse(x.func) == function]
    gradients = it.new_cell(ast.unparse(call)).value
    assert len(gradients) == len(verdicts)
    for name, gradient in gradients.items():
        expected = by_nudging(it, forward, it.variables[arrays], name)
        assert gradient == approx(expected, rel=1e-5, abs=1e-7), name


SLIPS = [
    (6, "Softmax", "dP", "-Y / P", "6 times too large"),
    (6, "Softmax", "dS", "P * (1 - P) * dP", "only the diagonal"),
    (6, "Two layers", "dS", "P / len(X)", "subtract the targets"),
    (6, "Two layers", "dZ", "dH", "slope of ReLU"),
    (6, "Two layers", "dZ", "dH * (dH > 0)", "mask from the gradient"),
    (6, "Two layers", "dW1", "dZ.T @ X", "transposed"),
    (6, "Two layers", "db1", "dZ", "not summed"),
    ("6b", "Batch normalisation", "dD", "dN / std", "var as a constant"),
    ("6b", "Batch normalisation", "dD", "dN / std + D * dvar / len(D)", "factor 2"),
    ("6b", "Batch normalisation", "dstd", "(dN * D / std**2).sum(axis=0)", "wrong sign"),
    ("6b", "Batch normalisation", "dZ", "dD", "mu as a constant"),
    ("6b", "The whole model", "dB", "dS @ W2.T", "slope of tanh"),
    ("6b", "The whole model", "dZ", "dN / std", "constant"),
    (11, "Your turn", "dX", "dZ @ W1.T", "use"),
    (11, "Your turn", "dX", "dY", "use"),
    (11, "Your turn", "dZ", "dH", "slope of ReLU"),
    (12, "Your turn", "dz2", "dz3 @ W * (1 - h2**2)", "transpose"),
    (12, "Your turn", "dz2", "dz3 @ W.T", "slope of tanh"),
    (12, "Your turn", "dW", "np.outer(h2, dz3) + np.outer(h1, dz2)", "use"),
    (13, "Your turn", "dV", "A @ dH", "transpose"),
    (13, "Your turn", "dS", "A * (1 - A) * dA", "only the diagonal"),
    (13, "Your turn", "dQ", "dS @ K", "2 times too large"),
    (13, "Your turn", "dK", "dS @ Q / d**0.5", "transpose"),
    (14, "Your turn", "dZ2", "dH2", "slope of tanh"),
    (14, "Your turn", "dW2", "dZ2.T @ H1", "transposed"),
]


@pytest.mark.quick_cases(6)
@pytest.mark.parametrize(("number", "heading", "name", "slip", "verdict"), SLIPS)
def test_a_likely_slip_is_named(number, heading, name, slip, verdict):
    (function,) = [row[1] for row in EXERCISES if (row[0], row[2]) == (number, heading)]
    it = up_to(number, cell := f"def {function}(")
    assert re.search(f"✗ {name} .*{verdict}", type_in(it, cell, heading, **{name: slip}))


def test_one_example_and_a_batch():
    it = up_to(6, "# nearly")
    assert "dW is transposed" in it.output("one.check(b").text
    assert "1/15 is missing" in it.output("# nearly").text
    for call in re.findall(r"`(one\.check.*?)`", it.prose):
        assert it.new_cell(call).value.passed
    assert "times too" not in str(it.one.check(it.W, np.outer(it.x_, data_of(it.z))))
    assert type_in(it, "# nearly", "A batch").count("✓") == 4

    it.sources.append(
        "def layer(X, W, b):\n"
        "    Z = X @ W + b\n"
        "    H = np.maximum(Z, 0)\n"
        "    return {'loss': np.mean((H - targets) ** 2)}\n"
        "def single(x, W, b):\n"
        "    return {'loss': np.sum((x @ W + b - target) ** 2)}"
    )
    for name in "HZWb":
        assert it.variables[f"d{name}"] == approx(by_nudging(it, "layer", it.variables, name))
    assert np.outer(it.x_, it.dz) == approx(by_nudging(it, "single", it.variables, "W"))
    assert it.W_ @ it.dz == approx(by_nudging(it, "single", it.variables, "x"))


@pytest.mark.slow
def test_training_is_the_same_with_the_graph_and_with_the_answers():
    it = up_to(6, training := "def graph_gradients")
    assert "not right yet" in it.output(training).text
    with_graph = it.curve
    type_in(it, "def my_gradients", "Two layers")
    assert "with your formulas" in it.run([it.index(training)]).output(training).text
    assert np.allclose(it.curve, with_graph)
    assert np.mean(it.guesses == it.species) > 0.9


def test_softmax_and_the_exercises_on_the_matrix_form():
    it = up_to(6, "def my_gradients")
    assert all(len(set(x.shape)) == x.ndim for x in it.net.values() if np.ndim(x))
    J = it.deep.jacobian(it.net["P"], it.net["S"])
    assert np.allclose(J[0, :, 0], np.diag(it.p) - np.outer(it.p, it.p))
    assert it.deep.formula(it.net["S"]) == "(P - Y) / 6"
    opened = it.edited({", requires_grad=False": ""}).run([it.index("batch = ")])
    assert opened.batch.formula(opened.X) == "dZ @ W.T"
    assert re.search(r"forgets.*\nX.T @ dZ \+ 0.2 \* W", it.answer("penalised").text)
    assert "only the diagonal" in it.answer("P_ =").text


def printed_by_pytorch(it):
    return re.search(r"(?s)```text\n(.*?)```", it.prose)[1]


def test_the_numbers_shown_for_pytorch_are_ours():
    it = up_to(6, "def forward")
    assert it.new_cell(it.sources[it.index('["W1"]).T')]).text == printed_by_pytorch(it)


@pytest.mark.torch
def test_the_numbers_shown_for_pytorch_are_pytorchs():
    it = up_to(6, "def forward")
    code = re.search(r"(?s)```python\n(import torch.*?)```", it.prose)[1]
    assert it.new_cell(code).text == printed_by_pytorch(it)


@pytest.mark.slow
def test_embeddings_and_batch_normalisation():
    it = Lesson("6b").run()
    expected = by_nudging(it, "look_up", it.looked_up, "C")
    assert not expected[1].any()
    for line, verdict in {
        "dC[ids] = dE": "✗ .* once",
        "dC[ids] += dE": "✗ .* once",
        "np.add.at(dC, ids, dE)": "✓",
        "dC = np.eye(len(C))[ids].T @ dE": "✓",
    }.items():
        tried = it.edited({"dC[ids] = dE": line}).run([it.index("# nearly")])
        assert re.match(verdict, tried.output("# nearly").text)
        dC = tried.look_up_backward(**it.look_up_steps.arrays)["C"]
        assert np.allclose(dC, expected) == (verdict == "✓")

    N = data_of(it.normalised["N"])
    assert np.allclose([N.mean(axis=0), N.var(axis=0) - 1], 0, atol=1e-4)
    assert not it.answer(".round(12)").value.any()
    assert "constant" in str(it.answer("known =").value)
    assert type_in(it, "def model_backward", "The whole model").count("✓") == 11
    assert it.answer("learned =").value == approx(0.198, abs=0.005)
    assert 2 * np.log(2) / len(it.data["ids"]) == approx(0.198, abs=5e-4)


def sizes(steps, *names):
    return np.array([np.linalg.norm(steps.arrays[name]) for name in names])


def test_pooling_routes_the_gradient_and_the_input_gets_a_convolution():
    it = up_to(10, "def forward")
    z, dz, dpooled, k, dx = (it.steps.arrays[name] for name in ("z", "dz", "dpooled", "k", "dx"))
    winners = z == z.reshape(2, 2).max(axis=1).repeat(2)
    assert list(dz[winners]) == list(dpooled.flat) and not dz[~winners].any()
    assert dx == approx(convolve(dz, k))


@pytest.mark.parametrize("kernel", ["[0.5, -1]", "[0.5, -1, 2, 3]"])
def test_a_kernel_may_leave_an_odd_number_of_outputs(kernel):
    it = Lesson(10).edited({"[0.5, -1, 2]": kernel}).run([0])
    assert type_in(it, "def backward", "Your turn").count("✓") == 2


def test_without_its_shortcut_a_block_passes_on_only_its_share():
    it = Lesson(11).edited({"Y = X + ": "Y = "}).run([0])
    assert type_in(it, "def backward", "Your turn", dX="dZ @ W1.T").count("✓") == 3
    assert sizes(it.steps, "dX") < sizes(it.steps, "dY") / 3


def test_a_halved_shortcut_halves_its_part_of_the_gradient():
    it = Lesson(11)
    forward, answer = re.findall(r"`d?[XY] = (0\.5 .*?)`", it.prose)
    it = it.edited({"X + H @ W2": forward}).run([0])
    assert type_in(it, "def backward", "Your turn", dX=answer).count("✓") == 3


def test_a_block_adds_a_small_share():
    known = up_to(11, "def forward").steps.arrays
    share = known["dX"] - known["dY"]
    assert np.linalg.norm(share) / np.linalg.norm(known["dY"]) == approx(0.2, abs=0.02)


def test_the_gradient_shrinks_through_time_but_not_along_an_open_cell():
    it = up_to(12, "def along_the_cell")
    back = sizes(it.steps, "dh3", "dh2", "dh1", "dh0")
    assert all(back[1:] < back[:-1] / 2)
    terms = sizes(it.steps, "h0", "h1", "h2") * sizes(it.steps, "dz1", "dz2", "dz3")
    assert list(terms) == sorted(terms)
    cell = it.output("def along_the_cell").value
    assert cell.grad(it.path["c0"]) == approx([0.86, 0.125], abs=0.003)


def test_the_mask_stops_the_gradient():
    known = up_to(13, "def forward").steps.arrays
    future = np.triu_indices(3, 1)
    assert known["dA"][future].all() and not known["dS"][future].any()
    assert not known["dQ"][0].any() and known["dQ"][1:].all()
    assert known["dV"][2] == approx(known["A"][2, 2] * known["dH"][2])


def test_the_gradient_passes_a_frozen_layer_only_for_one_that_learns():
    it = up_to(14, "def forward")
    assert re.findall(r"(d\w+) = ", str(it.steps)) == ["dY", "dH2", "dZ2", "dW2"]
    thawed = it.edited({"-0.6]], requires_grad=False": "-0.6]]"}).run([0])
    assert re.findall(r"(d\w+) = ", str(thawed.steps))[-2:] == ["dH1", "dW1"]
