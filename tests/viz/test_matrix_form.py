"""The matrix form: which formulas are found, and that every one of them is true."""

import random
import shutil
import subprocess

import numpy as np
import pytest

from micrograd import Value, backprop, data_of, draw_dot, losses, nn, to_values
from micrograd.functional import softmax
from micrograd.viz import gradients_by_layer
from micrograd.viz.matrices import limits
from micrograd.viz.matrices.recognising import Recogniser


def run(code, fill=None, seed=0, **options):
    """The program's variables, and its steps. `V(3, 4)` is an array of leaves."""
    rng = np.random.default_rng(seed)

    def V(*shape, grad=True):
        return to_values(np.full(shape, fill) if fill else rng.normal(size=shape), grad)

    random.seed(seed)
    names = {"np": np, "nn": nn, "losses": losses, "softmax": softmax, "V": V, "rng": rng}
    exec(code, names)
    model = names.get("model")
    return names, backprop(names["loss"], names=names, model=model, fold="matrices", **options)


def evaluated(steps, array):
    return eval(steps.formula(array), {"np": np}, steps.arrays)


LAYER = "X, W, b = V(3, 3), V(3, 3), V(3); Z = X @ W + b; H = np.tanh(Z); T = V(3, 3, grad=False)\n"
LAYER += "loss = np.mean((H - T) ** 2)"
SQUARES = "A, B, v, u = V(3, 3), V(3, 3), V(3), V(3); Z = {}; loss = np.sum(np.sin(Z))"
SOFTMAX = """
X, W, b = V(4, 2), V(2, 3), V(3); Z = X @ W + b; Y = np.eye(3)[[0, 2, 1, 1]]
P = np.array([softmax(z) for z in Z]); loss = -np.sum(Y * np.log(P)) / 4
"""


@pytest.mark.parametrize("fill", [None, 1.0])
@pytest.mark.parametrize(
    ("forward", "name", "formula"),
    [
        ("A @ B", "A", "dZ @ B.T"),
        ("A @ B", "B", "A.T @ dZ"),
        ("A.T @ B", "A", "B @ dZ.T"),
        ("A @ B.T / 2", "B", "dZ.T @ A / 2"),
        ("A @ A", "A", "dZ @ A.T + A.T @ dZ"),
        ("A + A.T", "A", "dZ + dZ.T"),
        ("A * B", "A", "dZ * B"),
        ("A @ v", "A", "np.outer(dZ, v)"),
        ("v @ A", "A", "np.outer(v, dZ)"),
        ("A @ v", "v", "A.T @ dZ"),
        ("np.outer(v, u)", "v", "dZ @ u"),
        ("A + v", "v", "dZ.sum(axis=0)"),
        ("A - v[:, None]", "v", "-dZ.sum(axis=1)"),
        ("A.mean(axis=0)", "A", "dZ * np.ones((3, 3)) / 3"),
        ("3 * A.reshape(9)", "A", "3 * dZ.reshape(3, 3)"),
        ("A[[2, 0, 2]] + v", "A", "np.eye(3)[[2, 0, 2]].T @ dZ"),
        ("1 / (1 + np.exp(-A))", "A", "dZ * (Z * (1 - Z))"),
        ("u * v[1]", "v", "(dZ * u).sum() * np.eye(3)[1]"),
        ("np.tanh(A)", "A", "dZ * (1 - Z ** 2)"),
        ("np.vectorize(lambda x: x.relu())(A)", "A", "dZ * (A > 0)"),
        ("np.maximum(A, 0) @ B", "B", "np.maximum(A, 0).T @ dZ"),
        ("A[:, 1:]  * 2", "A", "2 * np.pad(dZ, ((0, 0), (1, 0)))"),
    ],
)
def test_formulas_come_from_structure_even_when_every_number_is_1(forward, name, formula, fill):
    names, steps = run(SQUARES.format(forward), fill)
    assert formula in (None, steps.formula(names[name]))
    assert np.allclose(evaluated(steps, names[name]), steps.grad(names[name]))


def test_plain_loops_give_the_same_formulas_and_their_variables_get_no_box():
    names, steps = run("""
X, W, b, H = V(4, 3).tolist(), V(3, 2).tolist(), V(2).tolist(), []
for x in X:
    row = []
    for j in range(2):
        s = b[j]
        for k in range(3):
            s = s + W[k][j] * x[k]
        row.append(s.tanh())
    H.append(row)
loss = sum(h * h for row in H for h in row)
parameters = [w for row in W for w in row] + b
""")
    assert steps.formula(names["W"]) == "X.T @ (dH * (1 - H ** 2))"
    assert set(steps.arrays) == {"X", "W", "b", "H", "loss", "dX", "dW", "db", "dH"}


def test_plain_numbers_go_by_their_variables_name():
    names, steps = run(
        "X, y, W = rng.normal(size=(5, 3)), rng.normal(size=(5, 2)), V(3, 2)\n"
        "loss = np.sum((X @ W - y) ** 2) / 2"
    )
    assert steps.formula(names["W"]) == "X.T @ (X @ W - y)"


def test_another_arrangement_of_an_array_has_a_formula_too():
    names, steps = run(LAYER)
    for view in (names["W"].T, names["W"][1], names["W"].reshape(9), names["W"][[2, 2]]):
        assert np.allclose(evaluated(steps, view), steps.grad(view))


def random_program(rng):
    """Lines that each make an array from earlier ones. Only some of them get a name."""
    shapes, lines = {}, []

    def pick(shape=None):
        known = [name for name in shapes if shape in (None, shapes[name])]
        if known and rng.random() < 0.7:
            return rng.choice(known)
        name, shape = (
            f"L{len(lines)}",
            shape or tuple(rng.choices([1, 2, 3], k=rng.choice([1, 2, 2]))),
        )
        lines.append(f"{name} = V(*{shape})")
        shapes[name] = shape
        return name

    def add_line():
        a = pick()
        shape, n = shapes[a], rng.randint(1, 3)
        axis = rng.randrange(len(shape))
        code = rng.choice([
            lambda: f"{a} @ {pick((shape[-1], n))}",
            lambda: f"{a} @ {pick((n, shape[-1]))}.T",
            lambda: f"{pick((n, shape[0]))} @ {a}",
            lambda: f"{pick((shape[0], n))}.T @ {a}",
            lambda: f"np.outer({pick((n,))}, {pick((shape[0],))})",
            lambda: f"{a} {rng.choice('+-*')} {pick(shape)}",
            lambda: f"{a} {rng.choice('+-*')} {pick(shape[-1:])}",
            lambda: f"{a} * {pick(shape[:1])}[:, None]" if len(shape) > 1 else f"-{a}",
            lambda: f"{a} / (2 + np.cos({pick(shape)}))",
            lambda: f"np.{rng.choice(['tanh', 'sin', 'abs'])}({a}) * 0.7",
            lambda: f"np.vectorize(lambda x: x.{rng.choice(FUNCTIONS)}())({a})",
            lambda: f"{a}.{rng.choice(['sum', 'mean'])}(axis={axis}, keepdims=True) * 2",
            lambda: f"{a}.T.reshape(-1) ** 2",
            lambda: f"{a}[{rng.choices(range(shape[0]), k=n)}] + 1",
            lambda: f"{a} * rng.normal(size={shape})",
            lambda: f"np.apply_along_axis(softmax, -1, {a})",
            lambda: f"np.maximum({rng.choice([a + ', 0', '0, ' + a, a + ', ' + pick(shape)])})",
            lambda: f"np.where({a} > 0, {a}, np.sin({pick(shape)}))",
            lambda: f"{a} * ({pick(shape)} <= 0.2)",
            lambda: f"np.clip({a}, -0.7, 0.6)",
            lambda: f"{a}.{rng.choice(['max', 'min', 'var'])}(axis={axis}, keepdims=True)",
            lambda: f"{a} - {a}.max(axis={axis}, keepdims=True)",
            lambda: f"{a}[{rng.choices(range(shape[0]), k=n)}]",
            lambda: f"{a}.reshape(-1, 1)",
            lambda: f"{a}[..., -1:]",
            lambda: f"rng.normal(size={(n, shape[0])}).dot({a})",
            lambda: f"np.log1p(np.logaddexp({a}, {pick(shape[-1:])}) ** 2)",
        ])()  # fmt: skip
        name = f"{rng.choice(['A', 'A', '_a'])}{len(lines)}"
        lines.append(f"{name} = {code}")
        scope = {"np": np, "softmax": softmax, "rng": np.random.default_rng(0)}
        shapes[name] = eval(
            code, scope | {k: to_values(np.ones(s)) for k, s in shapes.items()}
        ).shape
        return name

    last, penalised = [add_line() for _ in range(rng.randint(1, 6))][-1], pick()
    return "\n".join([*lines, f"loss = np.mean(np.sin({last})) + np.sum({penalised} ** 2)"])


FUNCTIONS = ["relu", "sigmoid", "leaky_relu", "softplus", "gelu"]


@pytest.mark.slow
def test_on_random_programs_every_formula_gives_the_gradient(monkeypatch):
    # Without the safety net, which would turn a wrong formula into a Jacobian.
    monkeypatch.setattr("micrograd.viz.matrices.form.MatrixForm._adds_up", lambda *_: True)
    found = total = 0
    for seed in range(300):
        code = random_program(random.Random(seed))
        names, steps = run(code, fill=None if seed % 3 else 0.5, seed=seed)
        for name, array in names.items():
            if f"d{name}" in steps.arrays:
                total += 1
                if steps.formula(array):
                    found += 1
                    mine, right = evaluated(steps, array), steps.grad(array)
                    assert np.shape(mine) == right.shape, code
                    assert np.allclose(mine, right, rtol=1e-9, atol=1e-12), code
        assert steps._repr_html_() if seed % 10 == 0 else str(steps)
    assert found > 0.8 * total


def test_a_formula_that_would_give_nan_is_not_shown():
    x = to_values([0.0, 4.0])
    y = np.sqrt(x)
    steps = backprop(y[1] * 2, names={"x": x, "y": y}, fold="matrices")
    assert steps.formula(x) is None
    assert steps.grad(x).tolist() == [0, 0.5]


def test_softmax_has_a_formula_and_keeps_its_jacobian():
    names, steps = run(SOFTMAX)
    P, Z = names["P"], names["Z"]
    assert steps.formula(Z) == "(P - Y) / 4"
    assert [step.jacobian.equation for step in steps if step.jacobian] == ["dZ = Jᵀ dP"]
    J, p = steps.jacobian(P, Z), data_of(P)
    assert np.allclose(J[1, :, 1, :], np.diag(p[1]) - np.outer(p[1], p[1]))
    assert not J[1, :, 0, :].any()
    assert np.allclose(np.einsum("ijkl,ij->kl", J, steps.grad(P)), steps.grad(Z))
    assert steps.jacobian(P, names["W"]).shape == (4, 3, 2, 3)


@pytest.mark.parametrize(
    "forward",
    ["np.vectorize(lambda x: x.gelu())(A)", "np.convolve(A.ravel(), v, 'valid')", "np.sort(A)"],
)
def test_what_has_no_formula_shows_its_jacobian(forward):
    names, steps = run(SQUARES.format(forward))
    assert steps.formula(names["A"]) is None
    assert "dA = Jᵀ dZ" in str(steps)


def test_a_loss_may_use_only_some_cells():
    names, steps = run(SOFTMAX + "loss = -np.log(P[range(4), [0, 2, 1, 1]]).mean()")
    assert np.allclose(evaluated(steps, names["P"]), steps.grad(names["P"]))


def test_states_that_are_made_from_one_another_are_taken_row_by_row():
    names, steps = run("""
W, hs = V(2, 2), [V(2)]
for _ in range(2):
    hs.append(W @ hs[-1])
loss = hs[-1].sum()
""")
    assert steps.formula(names["W"]) == "np.outer(dhs_2, hs_1) + np.outer(dhs_1, hs_0)"


class OwnNeuron:
    def __init__(self, n):
        self.w, self.b = [Value(random.random()) for _ in range(n)], Value(0.1)

    def parameters(self):
        return [*self.w, self.b]


class OwnLayer:
    def __init__(self, n, m):
        self.neurons = [OwnNeuron(n) for _ in range(m)]

    def parameters(self):
        return [p for neuron in self.neurons for p in neuron.parameters()]

    def __call__(self, x):
        return [sum((w * v for w, v in zip(n.w, x)), n.b).tanh() for n in self.neurons]


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.MLP(3, [4, 2], activation="tanh"),
        lambda: nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2)),
        lambda: OwnLayer(3, 4),
    ],
)
def test_a_model_names_its_layers(make):
    model, rows = make(), to_values(np.random.default_rng(0).normal(size=(5, 3)), False)
    loss = sum(losses.cross_entropy(model(list(x)), 1) for x in rows)
    steps = backprop(loss, model=model, fold="matrices")
    assert "dW1 = dZ1ᵀ X" in str(steps)
    assert "dZ1 = dH1 ⊙ (1 − H1²)" in str(steps)
    assert np.array_equal(steps.arrays["X"], data_of(rows))


def test_matrices_take_the_place_of_mean_sizes_unless_layers_are_asked_for():
    model = nn.MLP(2, [16, 16, 1])
    loss = losses.mse(model([1.0, -2.0]), 1.0)
    steps = backprop(loss, model=model)
    assert "dW2 = dz2 ⊗ h1" in steps._repr_html_()
    assert all("Backward: d" in steps.svg(k) for k in (0, 10, -1))
    assert "mean |data|" in backprop(loss, model=model, fold="layers").svg()


@pytest.mark.parametrize(
    ("name", "answer", "diagnosis"),
    [
        ("W", "X.T @ dZ", "✓"),
        ("W", "(X.T @ dZ).astype('float32').tolist()", "✓"),
        ("W", "(X.T @ dZ).round(4)", "✓"),
        ("W", "dZ.T @ X", "transposed"),
        ("W", "-X.T @ dZ", "wrong sign"),
        ("W", "X.T @ dZ * 9", "a factor 1/9 is missing"),
        ("W", "X.T @ dZ / 2", "a factor 2 is missing"),
        ("b", "dZ", "not summed over the batch"),
        ("b", "dZ[0]", "not summed over the batch"),
        ("W", "X[:, :, None] * dZ[:, None, :]", "not summed over the batch"),
        ("b", "dZ.sum(0, keepdims=True)", "wrong shape"),
        ("W", "X.T @ dH", "leaves out the slope of tanh"),
        ("Z", "dH", "leaves out the slope of tanh"),
        ("W", "X @ dZ", "a transpose missing"),
        ("W", "X * dZ", "dW[0][0] = ∂Z[0][0]/∂W[0][0]·dZ[0][0] + ∂Z[1][0]/∂W[0][0]·dZ[1][0]"),
        ("W", "X.T @ dZ * np.nan", "wrong in 9 of 9 cells"),
        ("W", "np.zeros((3, 3))", "wrong in 9 of 9 cells"),
        ("W", "None", "not written yet"),
    ],
)
def test_check_names_the_slip_and_keeps_the_formula_to_itself(name, answer, diagnosis):
    names, steps = run(LAYER)
    verdict = steps.check(names[name], eval(answer, {"np": np}, steps.arrays))
    assert diagnosis in str(verdict)
    assert verdict.passed == (diagnosis == "✓")
    assert "@" not in str(verdict)


@pytest.mark.parametrize("activation", ["1 / (1 + np.exp(-A))", "A * (A > 0)"])
def test_check_finds_the_missing_slope_of_an_activation_written_in_numpy(activation):
    names, steps = run(SQUARES.format(activation))
    assert "leaves out the slope" in str(steps.check(names["A"], steps.grad(names["Z"])))


def test_check_finds_a_diagonal_jacobian_also_further_back():
    names, steps = run(SOFTMAX)
    a = steps.arrays
    dZ = a["dP"] * a["P"] * (1 - a["P"])
    assert "only the diagonal" in str(steps.check(names["Z"], dZ))
    assert "only the diagonal" in str(steps.check(names["W"], a["X"].T @ dZ))


@pytest.mark.parametrize(
    "code",
    [
        "X, W = V(2, 3), V(3, 3); Z = X @ W; loss = np.sum(np.sin(Z)) + 1e-3 * np.sum(W**2)",
        "X, W = V(2, 3), V(3, 3); Z = X @ W + W[0]; loss = np.sum(np.sin(Z))",
    ],
)
def test_check_finds_a_forgotten_use(code):
    names, steps = run(code)
    mine = steps.arrays["X"].T @ steps.arrays["dZ"]
    assert "forgets a use" in str(steps.check(names["W"], mine))


def test_what_cannot_be_done_says_why(monkeypatch):
    names, steps = run(LAYER)
    with pytest.raises(ValueError, match=r"names=globals\(\)"):
        backprop(names["loss"], fold="matrices")
    with pytest.raises(ValueError, match="right backward pass"):
        run(LAYER, mistake="overwrite")
    with pytest.raises(TypeError, match="to_values"):
        steps.formula(data_of(names["W"]))
    with pytest.raises(ValueError, match="not in the graph"):
        steps.check(to_values([1.0]), [1.0])
    with pytest.raises(ValueError, match="takes no gradient"):
        steps.check(names["T"], np.zeros((3, 3)))
    with pytest.raises(ValueError, match="25,000 numbers"):
        run("W = V(160, 160); loss = W[0, 0] * 2")
    monkeypatch.setattr(limits, "MOST_NODES", 50)
    with pytest.raises(ValueError, match="at most 50 nodes"):
        run(LAYER)


def test_names_stay_text():
    W = to_values(np.ones((2, 2)))
    steps = backprop(np.sum(W**2), names={"</script><b>W_$": W}, fold="matrices")
    assert "<b>" not in steps._repr_html_()
    assert np.allclose(evaluated(steps, W), 2)


def test_slides_sheets_latex_and_drawings_show_the_numbers():
    names, steps = run(LAYER, lr=0.1, digits=6)
    dW, z = f"{steps.grad(names['W'])[1, 2]:.6g}", f"{names['Z'][1, 2].data:.6g}"
    k = next(k for k, step in enumerate(steps) if str(step).startswith("dW"))
    assert dW in steps.svg(k)
    assert len({slide.partition(">")[0] for slide in steps.slides()}) == 1  # all of one size
    assert (z in steps.worksheet(), dW in steps.worksheet()) == (True, False)
    assert z not in steps.worksheet(blank=("data", "grad"))
    assert dW in steps.worksheet(blank=())
    assert steps.latex().isascii()
    assert r"\text{X}{}^{\top} \, \text{dZ}" in steps.latex()
    names["loss"].backward()
    assert dW in draw_dot(names["loss"], names=names, fold="matrices", digits=6).source


@pytest.mark.parametrize("activation", ["tanh", "sigmoid"])
def test_gradients_by_layer_remarks_on_saturation(activation):
    random.seed(0)
    model = nn.MLP(3, [8, 1], activation=activation)
    for scale, is_saturated in ((0.3, False), (100, True)):
        loss = sum(model(list(x)) for x in scale * np.eye(3))
        layers = gradients_by_layer(loss, model)
        assert ("← saturated" in repr(layers)) == is_saturated
        assert layers[1].saturated == 0


def test_the_search_for_a_formula_gives_up_early_on_a_tangle(monkeypatch):
    tries, expression = [], Recogniser._expression
    monkeypatch.setattr(Recogniser, "_expression", lambda *x: tries.append(0) or expression(*x))
    run("model = nn.LSTM(2, 4); loss = sum(model(rng.normal(size=(6, 2)).tolist())[0][-1])")
    assert 0 < len(tries) < 1000


def test_an_embedding_is_a_look_up_of_rows():
    names, steps = run("""
model = nn.Sequential(nn.Embedding(3, 2), nn.Flatten(), nn.Linear(4, 3))
loss = sum(losses.cross_entropy(model(tokens), 0) for tokens in [[1, 2], [2, 2]])
""")
    table = names["model"][0].weight
    assert steps.formula(table).startswith("np.eye(3)[[1, 2, 2, 2]].T @ ")
    assert np.allclose(evaluated(steps, table), steps.grad(table))


def test_a_sheet_gives_what_has_no_formula_and_refuses_heat_maps():
    names, steps = run(SOFTMAX.replace("softmax(z)", "[x.gelu() + 1 for x in z]"))
    sheet, P = steps.worksheet(blank=("data", "grad")), names["P"]
    assert f">{P[0, 0].data:.4g}<" in sheet
    assert f">{steps.jacobian(P, names['Z'])[0, 0, 0, 0]:.4g}<" in sheet
    assert f">{names['Z'][0, 0].data:.4g}<" not in sheet
    with pytest.raises(ValueError, match="too large"):
        run("W = V(20, 20); loss = np.sum(W**2)")[1].worksheet()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(tmp_path):
    odd = "θ_1 = V(12, 9); v = V(9); M = np.outer(θ_1[[0, 0]].sum(0), v) ** 0.5e1; loss += M.sum()"
    (tmp_path / "steps.tex").write_text(run(SOFTMAX + odd, lr=1e-9)[1].latex(), "ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "steps.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)


@pytest.mark.parametrize(
    ("loss", "formula"),
    [
        ("sum(0.5 * (h - t) ** 2 for h, t in zip(H.flat, T.flat))", "H - T"),
        ("-np.sum(T * np.log(H) + (1 - T) * np.log(1 - H))", "-T / H + (1 - T) / (1 - H)"),
        ("np.sum(H * np.full((2, 3), 3))", "C"),
    ],
)
def test_the_usual_losses_get_no_made_up_array(loss, formula):
    code = "H = np.exp(-V(2, 3) ** 2); T = np.array([[1, 0, 0], [0, 1, 1]]); loss = "
    names, steps = run(code + loss)
    assert steps.formula(names["H"]) == formula
    assert np.allclose(evaluated(steps, names["H"]), steps.grad(names["H"]))


def test_a_name_for_plain_numbers_is_said_to_be_a_match():
    _, steps = run("X, W = np.eye(2) + 1, V(2, 2); Z = X.T.dot(W); loss = np.sum(Z**2)")
    assert "known only by its numbers, which are also those of Xᵀ" in str(steps)
    assert "known only by its numbers" in next(steps.slides()).words
    assert "known only" not in str(run(LAYER)[1])
    _, steps = run("X, W = np.eye(2) + 1, V(2, 2); Z = X.T @ W; loss = np.sum(Z**2)")
    assert "Z = Xᵀ W" in str(steps) and "known only" not in str(steps)


@pytest.mark.parametrize("fill", [None, 0.1])
@pytest.mark.parametrize(
    "loss",
    [
        "np.maximum(0, 1 - np.array(S)).mean()",
        "sum(max(0, s + 1) for s in S)",
        "np.sum(np.maximum(np.array(S)[:2], np.array(S)[2:]) ** 2)",
    ],
)
def test_a_choice_that_python_made_gets_no_formula(loss, fill):
    names, steps = run(f"S = V(4); loss = {loss}", fill)
    assert steps.formula(names["S"]) is None


def test_check_judges_rounded_answers_cell_by_cell():
    names, steps = run(LAYER)
    W, dW = names["W"], steps.grad(names["W"])
    for rounded in (dW.round(4), np.vectorize(lambda x: float(f"{x:.3g}"))(dW)):
        assert steps.check(W, rounded)
        rounded[2, 1] = 7
        assert "wrong in 1 of 9 cells. The first is dW[2][1]" in str(steps.check(W, rounded))
    for answer, words in ((dW.round(1), "more digits"), (dW * 1.0005, "It is close")):
        verdict = steps.check(W, answer)
        assert not verdict and words in str(verdict)


def test_check_on_look_ups_and_on_arrays_without_a_box():
    names, steps = run("""
E, W = V(3, 2), V(2, 2); rows = E[[0, 0, 2]]; Z = rows @ W; H = np.maximum(np.array(Z), 0)
loss = np.sum(H @ W)
""")
    W = names["W"]
    assert str(steps.check(W[1], steps.grad(W)[1])).startswith("✓ dW[1] is right")
    assert steps.check(names["rows"], steps.grad(names["Z"]) @ data_of(W).T)
    # Without a box, each place would be called wrong, since its Value holds the sum of them all.
    with pytest.raises(ValueError, match="same Value in several places"):
        steps.check(names["E"][[2, 2]], np.zeros((2, 2)))
    with pytest.raises(TypeError, match="np.stack"):
        steps.check(names["H"], np.zeros((3, 2)))


def test_a_sheet_and_its_latex_give_every_input():
    names, steps = run("A, B, C, D, E, F, G = (V(2) for _ in range(7)); loss = sum(A*B*C*D*E*F*G)")
    sheet = steps.worksheet(blank=("data", "grad"))
    assert all(f">{names[name][1].data:.4g}<" in sheet for name in "ABCDEFG")
    assert all(f"{abs(names[name][1].data):.4g}" in steps.latex() for name in "ABCDEFG")


def test_the_sheet_of_a_models_batch_has_its_weights():
    model = nn.MLP(2, [3, 1])
    loss = sum(losses.mse(model(x), 1) for x in ([1, 2], [3, -1], [0, 1]))
    sheet = backprop(loss, model=model).worksheet()
    assert all(f">{p.data:.4g}<" in sheet for p in model.parameters())


def test_many_inputs_to_few_neurons_play_as_matrices():
    model = nn.MLP(49, [4, 3, 1])
    steps = backprop(losses.mse(model(list(range(49))), 1), model=model)
    assert "dW1 = dz1 ⊗ x" in steps._repr_html_()
    with pytest.warns(UserWarning, match="cannot be solved"):
        steps.worksheet()


def test_a_model_whose_weights_form_no_array_still_plays():
    class Triangle(nn.Module):
        def __init__(self):
            self.w = [[Value(0.1 * k) for k in range(n)] for n in range(1, 10)]

    model = Triangle()
    loss = sum(sum(w * x for w in row).tanh() for row in model.w for x in (1, 2))
    assert "mean |data|" in backprop(loss, model=model)._repr_html_()
