"""jit against the eager engine, the reference rows and SciPy."""

import json
import math
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.optimize
from hypothesis import given, settings
from hypothesis import strategies as st

from micrograd import (
    Op,
    Value,
    dot,
    fit,
    grad,
    jacobian,
    jit,
    log_softmax,
    losses,
    maximum,
    minimum,
    nn,
    no_grad,
    ops,
    optim,
    predict,
    softmax,
    take,
    where,
)  # fmt: skip

TESTS = Path(__file__).parents[1]
ROWS = json.loads(next(TESTS.rglob("op-reference.json")).read_text())
TABLE = [Value(1), Value(2)]
BUILT_IN = {name: op for name, op in vars(ops).items() if isinstance(op, Op)}


def eager(f, point):
    xs = [Value(x) for x in point]
    y = f(xs)
    if y.requires_grad:
        y.backward()
    return y.data, [x.grad for x in xs]


def close(expected, rel=1e-12, abs=1e-15):
    return pytest.approx(expected, rel=rel, abs=abs, nan_ok=True)


REFERENCE = {
    "abs": lambda p: abs(p[0]),
    "leaky_relu": lambda p: p[0].leaky_relu(),
    **dict.fromkeys(("pow", "pow_const_exp"), lambda p: p[0] ** p[1]),
    "pow_const_base": lambda p: p[1] ** p[0],
    "bce_with_logits": lambda p: losses.binary_cross_entropy_with_logits(*p),
    "log_softmax": lambda p: take(log_softmax(p[:-1]), p[-1]),
    "cross_entropy": lambda p: losses.cross_entropy(p[:-1], p[-1]),
}


@pytest.mark.parametrize("name", sorted({row["op"] for row in ROWS}))
def test_reference_rows(name):
    function = REFERENCE.get(name, lambda p: BUILT_IN[name](*p))
    fast = jit(function)
    fine = []
    for row in (row for row in ROWS if row["op"] == name):
        point = np.hstack(row["args"]).tolist()[:: -1 if name == "pow_const_base" else 1]
        if row.get("raises"):
            with pytest.raises((ArithmeticError, ValueError)):
                fast(point)
            continue
        value, gradient = fast.value_and_grad(point)
        assert value == close(row["value"])
        assert all(want is None or got == close(want) for got, want in zip(gradient, row["grads"]))
        fine.append((point, row["value"]))
    points, values = zip(*[pair for pair in fine if len(pair[0]) == len(fine[0][0])])
    assert predict(function, points * 3, compiled=True) == close(values * 3)  # the wide kernels


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_operation_compiles(name):
    op = BUILT_IN[name]
    arity = op.derivatives.__code__.co_argcount - 1
    points = {"dot": [1, 2, 3, 4, 5], "take": [1, 5, 7], "require": [2, -1], "shift": [1, 3, 2]}
    point = points.get(name, [0.7, 1.3, -0.4][:arity])
    value, gradient = jit(lambda p: op(*p)).value_and_grad(point)
    assert [value, *gradient] == close(np.hstack(eager(lambda p: op(*p), point)))


@pytest.mark.parametrize("name", ["exp", "tanh", "sigmoid", "softplus"])
def test_vector_functions_are_right_to_the_last_few_bits(name):
    sizes = np.geomspace(1e-300, 700, 1500)
    xs = np.hstack([sizes, -sizes, np.linspace(-745, 709.7, 3001), np.linspace(-25, 25, 3001)])
    expected = [BUILT_IN[name](x) for x in xs.tolist()]
    assert predict(BUILT_IN[name], xs, compiled=True) == close(expected, rel=1e-15, abs=1e-320)


@pytest.mark.parametrize("name", ["exp", "tanh", "sigmoid", "relu", "absolute"])
def test_infinity_and_nan_pass_as_in_eager_mode(name):
    fast = jit(BUILT_IN[name])
    for x in (math.inf, -math.inf, math.nan):
        assert fast(x) == close(BUILT_IN[name](x))


cube = Op("cube", lambda x: x**3, lambda out, x: [3 * x**2])
sinh = Op("sinh", lambda x: (ops.exp(x) - ops.exp(-x)) / 2, lambda out, x: [cosh(x)])
cosh = Op("cosh", lambda x: (ops.exp(x) + ops.exp(-x)) / 2, lambda out, x: [sinh(x)])
straight_through = Op("sign", lambda x: where(x, 1.0, -1.0), lambda out, x: [1.0])


def frozen_product(a, b):
    with no_grad():
        return a * b


MOVES = [
    lambda a, b, c: a + b,
    lambda a, b, c: a - b,
    lambda a, b, c: a * b,
    lambda a, b, c: a * b + c,
    lambda a, b, c: sum([a * b, c, b * c, 2.0, a]),
    lambda a, b, c: a / (1 + b**2),
    lambda a, b, c: (1 + a * a) ** b.tanh(),
    lambda a, b, c: (1 + abs(a)).log() + (1 + b * b).sqrt(),
    lambda a, b, c: a.sin() * b.cos(),
    lambda a, b, c: a.tanh().exp() - b.sigmoid(),
    lambda a, b, c: a.relu() + b.leaky_relu(0.2),
    lambda a, b, c: a.gelu() - b.softplus(),
    lambda a, b, c: maximum(a, b) + minimum(b, c),
    lambda a, b, c: where(a, b, -c),
    lambda a, b, c: take([b, c], where(a, 1, 0)),
    lambda a, b, c: dot([a, b, c, a], [c, c, 0.5, b], a),
    lambda a, b, c: softmax([a, b, c])[1],
    lambda a, b, c: a.detach() * b + c,
    lambda a, b, c: frozen_product(a, b) + c,
    lambda a, b, c: cube(a.tanh()) + sinh(b.sin()) * straight_through(c),
    lambda a, b, c: grad((a * b).sin() + cube(a.tanh()), [a])[0],
]
programs = st.lists(
    st.tuples(st.sampled_from(MOVES), *[st.integers(0, 99)] * 3), min_size=1, max_size=12
)


def play(program, leaves):
    nodes = list(leaves)
    for move, *picks in program:
        nodes.append(move(*(nodes[-1 - pick % len(nodes)] for pick in picks)))
    return nodes[-1] + nodes[len(nodes) // 2]


@settings(max_examples=60)
@given(programs, st.integers(0, 1000))
def test_random_graphs_agree_with_eager(program, seed):
    generator = np.random.default_rng(seed)
    parameters = [Value(x) for x in generator.normal(size=2)]

    def f(xs):
        return play(program, [*parameters, *xs])

    fast = jit(f)
    for point in generator.normal(size=(3, 3)).tolist():  # only the first is traced
        assert np.hstack(fast.value_and_grad(point)) == close(
            np.hstack(eager(f, point)), 1e-9, 1e-9
        )


@settings(max_examples=60)
@given(programs, st.integers(0, 1000), st.integers(1, 5))
@pytest.mark.slow
def test_jacobians_and_hessians_of_random_graphs_agree_with_eager(program, seed, outputs):
    generator = np.random.default_rng(seed)
    weight = Value(generator.normal())

    def f(xs):
        return [play(program, [weight, *xs[i % 3 : i + 3]]) for i in range(outputs)]

    fast, first = jit(f), jit(lambda xs: f(xs)[0])
    for point in generator.normal(size=(2, 4)).tolist():
        xs = [Value(x) for x in point]
        ys = f(xs)
        assert fast.jacobian(point) == close(np.array(jacobian(ys, xs)), 1e-9, 1e-9)
        assert first.hessian(point) == close(np.array(jacobian(grad(ys[0], xs), xs)), 1e-9, 1e-9)


@settings(max_examples=30)
@given(programs, st.integers(0, 1000), st.sampled_from([1, 5, 11]))
def test_random_graphs_train_as_in_eager_mode(program, seed, batch_size):
    X = np.random.default_rng(seed).normal(size=(11, 2))

    def trained(compiled):
        weights = [Value(x) for x in np.random.default_rng(seed).normal(size=8)]

        def model(x):
            mixed = [dot(weights[:2], x, weights[2]), dot(weights[3:5], x, weights[5])]
            return play(program, [*weights[5:], *x, *mixed])

        optimizer = optim.SGD(weights, 0.01)
        fit(
            model,
            X,
            None,
            lambda y, _: y.sin(),
            optimizer,
            1,
            batch_size,
            progress=False,
            compiled=compiled,
        )
        return [w.data for w in weights]

    assert trained(True) == close(trained(False), 1e-9, 1e-9)


def test_scipy_minimises_rosenbrock():
    def rosenbrock(p):
        return sum(100 * (b - a**2) ** 2 + (1 - a) ** 2 for a, b in zip(p, p[1:]))

    fast, start = jit(rosenbrock), np.array([1.3, 0.7, 0.8, 1.9, 1.2])
    assert fast.value_and_grad(start)[1] == close(scipy.optimize.rosen_der(start))
    assert scipy.optimize.minimize(fast.value_and_grad, start, jac=True).x == close(1, rel=1e-5)


def test_further_arguments_are_inputs_too_and_nesting_is_kept():
    fast = jit(lambda p, k: p[0][0] * p[0][1] * k + p[1])
    assert fast.value_and_grad([[2, 3], 1], 10) == (61.0, [[30.0, 20.0], 1.0])
    assert fast.value_and_grad([[2, 3], 1], 1) == (7.0, [[3.0, 2.0], 1.0])
    assert jit(lambda x: [[x, 1], 2 * x])(4) == [[4.0, 1.0], 8.0]


def test_values_stay_live_and_a_new_shape_traces_again():
    w = Value(2.0)
    fast = jit(lambda xs: w * sum(xs))
    assert fast([1, 2]) == 6.0
    w.data = 10.0
    assert (fast([1, 2]), fast(np.arange(4, dtype=np.int8))) == (30.0, 60.0)
    assert fast.value_and_grad([1, 2])[1] == [10.0, 10.0] and w.grad == 0


def test_called_on_values_it_stays_in_the_graph():
    inner, x = jit(lambda x: x * x), Value(3.0)
    inner(x).backward()
    assert x.grad == 6.0
    assert jit(lambda x: inner(x) * x).value_and_grad(2.0) == (8.0, 12.0)


def test_second_derivatives_compile():
    def curvature(x):
        return grad(grad(x.sin() * x, [x])[0], [x])[0]

    value, slope = jit(curvature).value_and_grad(0.5)
    assert value == close(2 * math.cos(0.5) - 0.5 * math.sin(0.5))
    assert slope == close(-3 * math.sin(0.5) - 0.5 * math.cos(0.5))


def test_zero_times_infinity_is_zero():
    weights = [Value(w) for w in (0.0, 1.0, 1.0, 1.0)]
    assert jit(lambda x: x.relu().sqrt()).value_and_grad(-1.0) == (0.0, 0.0)
    assert jit(lambda x: (0 * x).sqrt() + x * x).value_and_grad(1.0) == (1.0, 2.0)
    assert jit(lambda x: grad(x.relu().sqrt(), [x])[0])(-1.0) == 0.0
    through_a_matrix = jit(lambda p: dot(weights, p).sqrt()).value_and_grad([5, 0, 0, 0])
    assert through_a_matrix == (0.0, [0.0, math.inf, math.inf, math.inf])


@pytest.mark.parametrize(
    "f, bad",
    [
        (lambda x: x.log(), -1.0),
        (lambda x: x.sqrt(), -1.0),
        (lambda x: (1 / x).tanh(), 0.0),
        (lambda x: x.exp().tanh(), 1000.0),
        (lambda x: (x**2).tanh(), 1e200),
        (lambda x: x**0.5, -1.0),
        (lambda x: where(x, x.log(), 0), -1.0),
        (lambda x: [x.log(), x][1], -1.0),
        (lambda x: sinh(x), 1000.0),
        *[(lambda x: take([x, x], x), i) for i in (2.0, -1.0, 0.5, 1e18, math.nan, math.inf)],
        *[(lambda x: take(TABLE, x), i) for i in (2.0, -1.0, 1e18, math.nan)],
    ],
)
def test_what_raises_eagerly_raises_the_same(f, bad):
    with pytest.raises((ArithmeticError, ValueError, IndexError)) as expected:
        f(Value(bad))
    fast = jit(f)
    for _ in ("while tracing", "on a replay"):
        with pytest.raises(expected.type) as found:
            fast(bad)
        assert str(found.value) == str(expected.value)
        assert fast(1.0) == close(f(Value(1.0)).data)


def test_a_sum_written_by_hand_gets_the_dense_kernel():
    layer = nn.Layer(5, 4, nonlin=False)

    def by_hand(x):
        return [sum((xi * w for w, xi in zip(n.w, x)), n.b) for n in layer.neurons]

    x = [1.0, 2.0, 3.0, 4.0, 5.0]
    listing = str(jit(by_hand).tape(x))
    assert listing == str(jit(layer).tape(x))
    assert "steps: 1)" in listing and "dense(W0[4×6]" in listing


def test_a_further_product_leaves_the_dense_kernel_in_place():
    layer = nn.Layer(5, 4, nonlin=False)

    def leaky(x):
        return [sum(w * xi for w, xi in zip(n.w, x)) - 0.5 * h for n, h in zip(layer.neurons, x)]

    x = [1.0, 2.0, 3.0, 4.0, 5.0]
    assert "dense(W0[4×5]" in str(jit(leaky).tape(x))
    assert jit(leaky)(x) == pytest.approx([y.data for y in leaky(x)], abs=1e-14)


def test_subtracting_a_multiple_is_one_step_and_exact():
    def f(p):
        return p[0] - p[1] * 0.1

    assert "steps: 1)" in str(jit(f).tape([0.3, 3.0]))
    assert jit(f).value_and_grad([0.3, 3.0]) == (0.3 - 3.0 * 0.1, [1.0, -0.1])


def test_no_gradient_is_computed_for_the_inputs_of_a_model():
    model = nn.MLP(5, [4, 1])
    listing = str(jit(model).tape([0.0] * 5, gradient="parameters"))
    assert (listing.count("dense_grad"), listing.count("dense_back")) == (2, 1)


def test_bad_arguments_are_named():
    with pytest.raises(TypeError, match="text '1'"):
        jit(sum)(["1"])
    with pytest.raises(ValueError, match="one output, got 2"):
        jit(lambda p: p).value_and_grad([1, 2])
    with pytest.raises(ValueError, match="Expected 2 inputs"):
        jit(nn.MLP(2, [1]))([1.0])


def test_a_compiled_model_pickles():
    fast = jit(nn.MLP(2, [3, 1]))
    assert fast([1, 2]) == pickle.loads(pickle.dumps(fast))([1, 2])


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


@pytest.mark.slow
def test_a_second_process_loads_the_kernels_from_the_cache():
    done = run_python("from micrograd import jit; print(jit(sum)([1, 2]))")
    assert (done.stdout, done.stderr) == ("3.0\n", "")


def test_without_numba_everything_still_compiles():
    done = run_python(
        "import sys; sys.modules['numba'] = None\n"
        "from micrograd import batched, fit, jit, nn\n"
        "fit(nn.MLP(1, [1]), [1], [1], progress=False, compiled=True)\n"
        "print(jit(sum)([1, 2]), batched(sum)([[1, 2], [7]]).data)"
    )
    assert done.stdout == "3.0 5.0\n"
