"""The matrix form on programs as courses write them: its formulas, and its judging of slips."""

import random

import numpy as np
import pytest
from courses import PROGRAMS

from micrograd import Value, backprop, draw_dot, losses, nn, softmax, to_values


def run(code, seed=0, scale=1.0, **options):
    rng = np.random.default_rng(seed)
    random.seed(seed)
    names = {"np": np, "nn": nn, "losses": losses, "softmax": softmax, "Value": Value, "rng": rng}
    names["V"] = lambda *shape: to_values(scale * rng.normal(size=shape))
    names["N"] = lambda *shape: rng.normal(size=shape)
    exec(PROGRAMS.get(code, code), names)
    model = names.get("model")
    return names, backprop(names["loss"], names=names, model=model, fold="matrices", **options)


@pytest.mark.parametrize(
    ("program", "lines"),
    [
        (
            "two layers, in stages",
            ["H = ReLU(X W1 + b1)", "dscores = (probs − Y) / 5", "dW2 = Hᵀ dscores + 0.01·W2"],
        ),
        (
            "two layers, with a function",
            ["P = softmax(S)", "dP = −onehot(y) / P / 5", "dS = (P − Y) / 5", "dZ = dH ⊙ (Z > 0)"],
        ),
        ("two layers, in place", ["dS = (P − Y) / 5, where P = softmax(S)", "dW2 = Hᵀ dS  "]),
        ("our cross_entropy", ["dS = (P − Y) / 5", "dZ = dH ⊙ mask", "dmask = dH ⊙ Z"]),
        ("one-hot targets on self", ["loss = −(Y ⊙ log(P)).sum() / 5", "dS = (P − Y) / 5  "]),
        ("a guarded log", ["dS ≈ (P − Y) / 5"]),
        ("a column of ones", ["dH = dHb[:, :3]", "dW1 = Xᵀ (dH ⊙ (1 − H²))"]),
        ("rnn, with one matrix", ["z = concatenate([h, concatenate([x, c]", "dh = dz[:2, :]"]),
        ("svm", ["correct = scores[range(5), y]", "dW = Xᵀ dscores + 0.2·W"]),
        ("svm, by selection", ["dM = (M > 0) / 5"]),
        ("hinge", ["dS = −y ⊙ (1 − y ⊙ S > 0) / 8"]),
        ("examples as columns", ["dZ2 = (A2 − Y) / 5", "dW2 = dZ2 A1ᵀ", "dA1 = W2ᵀ dZ2"]),
        ("examples as columns, with dot", ["A = sigmoid(Z)", "dZ = (A − Y) / 5", "dw = X dZᵀ"]),
        ("logistic regression", ["dw = X (A − Y)ᵀ / 5", "db = (A − Y).sum() / 5"]),
        ("one example", ["dP = −onehot(y) / P"]),
        ("softmax over columns", ["A = softmax(Z, axis=0)", "dZ = (A − Y) / 5"]),
        ("a loop over layers", ["dweights_1 = dzs_1 activations_1ᵀ", "dbiases_0 = dzs_0"]),
        ("batch normalisation, in stages", ["dxmu = dxhat ⊙ ivar + 2·dvar ⊙ xmu / 5"]),
        ("batch normalisation", ["var = x.var(axis=0)", "dgamma = (dout ⊙ xhat).sum(axis=0)"]),
        ("attention, with where", ["dVs = Aᵀ dO", "dS = dmasked ⊙ mask", "dK = dSᵀ Q / 2"]),
        ("attention, in place", ["dS = A ⊙ (dA − (dA ⊙ A).sum(axis=1, keepdims=True))"]),
        ("attention, with two heads", ["A = softmax(Q Kᵀ / 2 + mask)", "dA = dO Vsᵀ"]),
        ("word2vec", ["dscores = y_hat − Y", "dU = dscores ⊗ v_c", "v_c = E[2]"]),
        ("negative sampling", ["du_o = −(1 − sigmoid(u_o · v_c))·v_c"]),
        ("rnn", ["dys_2 = ps_2 − Y", "dWhy = dys_2 hs_2ᵀ + dys_1 hs_1ᵀ + dys_0 hs_0ᵀ"]),
        ("rnn, in a list", ["hs_2 = tanh(X[1] U + hs_1 W)"]),
        (
            "makemore",
            ["emb = C[Xb]", "demb = dembcat.reshape(4, 3, 2)", "dlogits = (probs − Y) / 4"],
        ),
        ("gates in slices", ["g = tanh(a[:, 2:])"]),
        ("layers in caches", ["A1 = ReLU(Z1)", "dW2 = dZ2 A1ᵀ", "dZ2 = (AL − Y) / 5"]),
        ("rnn, with time last", ["a_2 = tanh(", "Waa a_1", "(da_2 ⊙ (1 − a_2²)) a_1ᵀ"]),
        ("attention, split from one product", ["dw = xᵀ dqkv", "dq = (dS ⊙ seen) k"]),
        ("a model", ["dZ2 = (P − Y) / 5", "dW1 = dZ1ᵀ X"]),
    ],
)
def test_it_reads_as_the_course_prints_it(program, lines):
    table = str(run(program)[1])
    assert [line for line in lines if line not in table] == []
    assert "f(" not in table and "Jᵀ" not in table and "= 1  " not in table


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.quick_cases(6)
def test_a_formula_found_at_small_weights_holds_for_other_numbers(program):
    _, steps = run(program, scale=0.01)
    form = steps._matrices.form
    formulas = {m.name: form.formula(m).code().text for m in form.matrices if form.into(m)}
    for seed in (1, 2):
        others = run(program, seed, scale=1.5)[1]
        form = others._matrices.form
        for matrix in (m for m in form.matrices if m.name in formulas):
            mine = eval(formulas[matrix.name], {"np": np}, others.arrays)
            assert np.shape(mine) == matrix.cells.shape
            scalar, takes = form.grads[matrix.cells], form.takes[matrix.cells]
            assert matrix.is_view or np.allclose(np.where(takes, mine, 0), scalar, atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("program", PROGRAMS)
def test_every_program_plays_and_prints(program):
    names, steps = run(program, lr=0.1)
    assert "After the update" in steps._repr_html_()
    assert steps.latex().isascii() and "Page 1" in steps.worksheet()
    assert draw_dot(names["loss"], names=names, model=names.get("model"), fold="matrices").source


def test_formula_is_the_short_one_only_where_that_is_true():
    names, steps = run("two layers, with a function")
    assert steps.formula(names["S"]) == "(P - Y) / 5"
    for guarded in ("P + 1e-8", "np.clip(P, 1e-15, 1)"):
        code = f"S = V(2, 3); P = softmax(S); loss = -np.log(({guarded})[[0, 1], [2, 0]]).sum()"
        names, steps = run(code)
        assert "dP" in steps.formula(names["S"]) and "dS ≈ P − Y" in str(steps)
    names, steps = run("S = V(2, 3); P = softmax(S); loss = -np.sum(N(2, 3) * np.log(P))")
    assert "dP" in steps.formula(names["S"]) and "P − " not in str(steps).replace("dP − ", "")


def test_a_short_formula_rests_on_no_other_weight_and_hides_no_term():
    code = "X, W, b = N(4, 2), V(2, 3), V(3); S = X @ W + b; P = softmax(S)\n"
    code += "loss = -np.log(P[range(4), [0, 2, 1, 0]]).mean()"
    names, steps = run(code, scale=0)
    assert steps.formula(names["b"]) == "dS.sum(axis=0)" and "≈" not in str(steps)
    names, steps = run(code + " + 0.1 * S.sum()")
    assert "Y" not in steps.arrays


def test_a_choice_that_python_made_is_not_taken_for_a_concatenation():
    code = "Z = np.array([Value(1.0), Value(2.0), Value(-1.0)]) * 2\n"
    code += "H = np.array([z if z.data > 0 else 0 for z in Z]); loss = np.sum(np.array(H) ** 2)"
    assert "concatenate" not in str(run(code)[1])


CHOICES = [
    "H = np.array([[max(0, z) for z in row] for row in Z])",
    "H = np.array([[z if z > 0 else 0.1 * z for z in row] for row in Z])",
    "H = np.array([[0.1 * z if z > 0 else z for z in row] for row in Z])",
    "H = np.maximum(np.array(Z), 0)",
    "H = np.array(Z) * (np.array(Z) > 0)",
    "H = np.array([[z if abs(z - 100) < 99.9 else 0.1 * z for z in row] for row in Z])",
    "H = np.array([[z if -2 * z < 0 else 0.1 * z for z in row] for row in Z])",
    "H = Z.copy(); H[Z < 0] *= 0.1",
    "H = Z * 1; H[Z < 0] = np.exp(Z[Z < 0]) - 1",
]


@pytest.mark.parametrize("choice", CHOICES)
@pytest.mark.parametrize("bias", [100, 0])
def test_a_choice_gets_no_formula_even_if_every_cell_went_one_way(choice, bias):
    code = f"X, W, U = N(4, 3), V(3, 2), V(2, 2); Z = X @ W + {bias}\n{choice}\n"
    names, steps = run(code + "S = H @ U; loss = np.sum(S**2)")
    assert steps.formula(names["Z"]) is None and steps.formula(names["S"]) == "2 * S"
    assert steps.check(names["W"], names["X"].T @ steps.grad(names["Z"]))
    if not bias:
        assert steps.formula(names["W"]) == "X.T @ dZ"


def test_an_array_that_python_chose_the_cells_of_has_no_definition():
    code = "X, W = N(4, 3), V(3); H = [max(0.1 * z, z) for z in X @ W + 100]; loss = sum(H)"
    names, steps = run(code)
    assert steps.formula(names["W"]) is None


def test_a_choice_allows_the_short_formula_only_if_both_branches_bear_it_out():
    code = "Z = V(3); A = [min(a, 0.999) for a in 1 / (1 + np.exp(-Z))]\n"
    names, steps = run(code + "loss = -np.log(A[0]) - np.log(A[1]) - np.log(1 - A[2])")
    assert "A − Y" not in str(steps)
    names, steps = run("s = V(3); e = np.exp(s - max(s)); p = e / sum(e); loss = -np.log(p[1])")
    assert steps.formula(names["s"]) == "p - Y"


@pytest.mark.parametrize("penalty", ["0.5 * reg * np.sum(W * W)", "reg / 2 * np.sum(W**2)"])
def test_a_factor_has_its_name_only_if_it_is_a_value(penalty):
    code = f"X, W = N(4, 3), V(3, 2); Z = X @ W; loss = np.sum(Z**2) + {penalty}"
    for reg, factor in (("Value(0.1, requires_grad=False)", "reg"), ("0.1", "0.1")):
        names, steps = run(f"reg = {reg}; {code}")
        assert steps.formula(names["W"]) == f"X.T @ dZ + {factor} * W"


def test_a_word_is_a_better_name_than_a_place():
    _, steps = run("""
saved = {"first": {"W": V(3, 2)}}
cache = (N(4, 3), saved["first"]["W"])
Z = cache[0] @ cache[1]
kept = [Z, np.tanh(Z)]
loss = np.sum(kept[1] ** 2)
""")
    assert {name for name in steps.arrays if name[0] == "d"} == {"dW", "dZ", "dkept_1"}


def test_a_forgotten_factor_is_not_called_a_slope():
    names, steps = run("Z, D = V(3, 2), N(3, 2); A = np.tanh(Z) * D; loss = np.sum(A**2)")
    dA, slope = steps.arrays["dA"], 1 - np.tanh(steps.arrays["Z"]) ** 2
    assert "leaves out a factor" in str(steps.check(names["Z"], dA * slope))
    assert "leaves out the slope of tanh" in str(steps.check(names["Z"], dA * names["D"]))


def test_examples_are_mentioned_only_where_the_program_divides_by_them():
    for total, is_mentioned in (("(r * [1, 3]).sum()", False), ("(r * [1, 3]).mean()", True)):
        names, steps = run(f"v = V(2); r = np.exp(v); loss = {total}")
        verdict = str(steps.check(names["v"], 2 * steps.grad(names["v"])))
        assert "2 times too large" in verdict and ("Some courses" in verdict) == is_mentioned
    names, steps = run("Q, K = V(3, 2), V(3, 2); S = Q @ K.T / 2; loss = np.sum(S**2)")
    verdict = str(steps.check(names["Q"], 2 * steps.grad(names["Q"])))
    assert "2 times too large" in verdict and "examples" not in verdict


def test_a_forgotten_keepdims_is_named():
    names, steps = run("S = V(3, 3); A = softmax(S); loss = np.sum(A * N(3, 3))")
    A, dA = steps.arrays["A"], steps.arrays["dA"]
    assert "keepdims" in str(steps.check(names["S"], A * (dA - (A * dA).sum(axis=1))))


def test_a_made_up_name_is_never_the_users():
    code = "S, Y, P, C = V(2, 3), np.array([2, 0]), 'text', 3\n"
    names, steps = run(code + "loss = -np.log(softmax(S * N(2, 3))[range(2), Y]).sum()")
    assert not {"P", "C"} & set(steps.arrays) and steps.arrays["Y"].tolist() == [2, 0]
    names, steps = run(code + "loss = -np.log(softmax(S)[range(2), Y]).sum()")
    assert steps.formula(names["S"]) == "P_2 - Y_2"


def test_arrays_are_found_in_tuples_and_under_any_key():
    _, steps = run("""
pair, table = (V(2, 3), V(3, 4)), {("w", 1): V(4), 2.5: V(4)}
loss = np.sum(np.sin(pair[0] @ pair[1] * table["w", 1] + table[2.5]))
""")
    assert {"dpair_0", "dpair_1", "dtable_w_1", "dtable_2_5"} <= set(steps.arrays)


def test_a_weight_with_no_name_is_not_shown_as_a_constant():
    _, steps = run("W = V(3, 2); Z = V(4, 3) @ W; loss = np.sum(Z**2)")
    assert "dU = dZ Wᵀ" in str(steps)


def test_a_formula_for_one_cell_is_valid_python():
    names, steps = run("w = V(1); loss = 3 * w[0]")
    assert eval(steps.formula(names["w"]), {"np": np}, steps.arrays).tolist() == [3]


def test_each_place_of_a_look_up_has_its_own_gradient():
    names, steps = run("E, T = V(3, 2), N(3, 2); rows = E[[1, 1, 2]]; loss = np.sum(rows * T)")
    assert np.array_equal(steps.grad(names["rows"]), names["T"])
    assert np.allclose(steps.grad(names["E"])[1], names["T"][0] + names["T"][1])


SQUARE = "A, B, T = V(3, 3), V(3, 2), N(3, 2); O = A @ B; loss = np.sum(np.sin(O) * T)"
CENTRED = "(dxhat - dxhat.mean(0)) / np.sqrt(var + 1e-5)"


@pytest.mark.parametrize(
    ("program", "name", "answer", "diagnosis"),
    [
        (SQUARE, "B", "A @ dO", "transpose"),
        ("examples as columns", "Z1", "dA1 * (1 - Z1**2)", "uses the input of tanh"),
        ("examples as columns", "Z2", "A2 / 5", "subtract the targets"),
        ("examples as columns", "Z2", "A2 - Y", "Some courses divide by the 5"),
        ("two layers, with a function", "Z", "dH * (dH > 0)", "mask from the gradient"),
        ("two layers, with a function", "W1", "X.T @ (dH * (dH > 0))", "mask from the gradient"),
        ("two layers, with a function", "W1", "X.T @ dH", "slope of ReLU"),
        ("two layers, with a function", "W2", "H.T @ P / 5 + 0.1 * W2", "subtract the targets"),
        ("two layers, with a function", "W2", "H.T @ dS + 0.05 * W2", "factor 2"),
        ("two layers, with a function", "W2", "H.T @ dS - 0.1 * W2", "wrong sign in a term"),
        ("two layers, with a function", "b2", "dS", "summed over the batch"),
        ("two layers, in stages", "W1", "X.T @ dH + 0.01 * W1", "slope of ReLU"),
        ("batch normalisation", "x", "dxhat / np.sqrt(var + 1e-5)", "mean and the variance as"),
        ("batch normalisation", "x", CENTRED, "takes var as a constant"),
        ("batch normalisation, in stages", "x", "dxmu", "takes mu as a constant"),
        ("batch normalisation, in stages", "x", "dxhat * ivar", "mean and the variance as"),
        ("two layers, with a function", "W2", "Z.T @ dS + 0.1 * W2", "input of ReLU"),
        ("two layers, with a function", "W2", "5 * H.T @ dS + 0.1 * W2", "factor 5"),
        ("two layers, with a function", "W2", "H.T @ dS", "such as a penalty"),
        ("two layers, with a function", "Z", "dH * (Z < 0)", "wrong way round"),
        ("makemore", "C", "assigned(C, Xb, demb)", "repeated index once"),
        ("attention, with where", "masked", "dA * A * (1 - A)", "only the diagonal"),
        ("attention, with where", "Vs", "A @ dO", "transpose"),
        ("attention, with where", "K", "dS @ Q / 2", "transpose"),
        ("attention, with where", "Wv", "X[:, :, None] * dVs[:, None]", "summed over its uses"),
        ("rnn", "Whh", "(dhs_2 * (1 - hs_2**2)) @ hs_1.T", "only one"),
    ],
)
def test_check_names_the_slip(program, name, answer, diagnosis):
    def assigned(table, ids, rows):
        result = np.zeros_like(table)
        result[ids] += rows
        return result

    names, steps = run(program)
    verdict = steps.check(names[name], eval(answer, {"np": np, "assigned": assigned}, steps.arrays))
    assert not verdict and diagnosis in str(verdict)


@pytest.mark.parametrize("penalty", [0.1, 0.01, 5e-6])
@pytest.mark.parametrize("seed", range(5))
def test_a_forgotten_penalty_gets_no_tick(penalty, seed):
    rng = np.random.default_rng(seed)
    X, T, W = rng.integers(1, 9, (3, 2)), rng.integers(9, 30, (3, 2)), to_values([[1, -1], [2, 3]])
    Z = X @ W
    steps = backprop(np.sum(Z * T) + penalty * np.sum(W**2), names=locals(), fold="matrices")
    for answer in (X.T @ T, (X.T @ T).astype("float32"), (X.T @ T).tolist()):
        assert "forgets a use" in str(steps.check(W, answer))
    assert steps.check(W, X.T @ T + 2 * penalty * np.array([[1, -1], [2, 3]]))


def test_each_cell_keeps_three_digits():
    W = to_values([0, 0])
    steps = backprop(W @ [123.24, 8.8123], names={"W": W}, fold="matrices")
    assert steps.check(W, [123, 8.81]) and steps.check(W, [123.2, 8.812])
    assert not any(
        steps.check(W, x) for x in ([123, 9], [123, 8.8], [123.3, 8.81], [123.24, 8.8124])
    )


def test_rounding_noise_shows_as_0_and_a_corner_is_named():
    X, W, tiny = np.array([[1, 1, -1]]), to_values([[0.1], [0.2], [0.3]]), to_values([1e-20])
    Z = X @ W
    H = np.maximum(Z, 0)
    steps = backprop(np.sum((H - 1) ** 2 + tiny), names=locals(), fold="matrices")
    assert 0 < Z[0, 0].data < 1e-15
    assert "e-17" not in steps._repr_html_() and "1e-20" in steps._repr_html_()
    assert "Z[0][0] is 0 but for rounding" in str(steps.check(W, np.zeros((3, 1))))
    assert "corner" not in str(run(SQUARE)[1]._matrices.form.corners)
