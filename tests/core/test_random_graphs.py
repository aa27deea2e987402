"""Graphs built by Hypothesis, with shared nodes and constants, against finite differences."""

import pickle

from hypothesis import assume, given, settings
from hypothesis import strategies as st
from operation_table import TABLE, slope
from pytest import approx

from micrograd import Value, grad, jacobian

ENTRIES = [name for name, entry in TABLE.items() if not entry.flat]
numbers = st.integers(-250, 250).map(lambda n: n / 100 + 0.0037)


def run(steps, inputs, how):
    """Each step applies an operation to earlier nodes; every node feeds the result."""
    nodes = list(inputs)
    for name, operands in steps:
        chosen = [nodes[k] if isinstance(k, int) else k for k in operands]
        nodes.append(getattr(TABLE[name], how)(*chosen))
    return nodes


def result(steps, inputs, how):
    return sum(node * (i + 1) for i, node in enumerate(run(steps, inputs, how)))


def is_tame(steps, point):
    """Defined, modest and free of kinks around `point`, judged on plain floats alone."""
    try:
        for i in range(len(point)):
            moved = [[*point[:i], point[i] + k * 2e-3, *point[i + 1 :]] for k in range(-2, 3)]
            for a, b, c, d, e in zip(*(run(steps, p, "formula") for p in moved)):
                wobble = a - 4 * b + 6 * c - 4 * d + e
                if isinstance(wobble, complex) or abs(c) > 50 or abs(wobble) > 1e-8:
                    return False
    except (ArithmeticError, ValueError, TypeError):
        return False
    return True


def is_well_inside_its_domain(step, nodes):
    name, operands = step
    a, b = (nodes[k] if isinstance(k, int) else k for k in (operands[0], operands[-1]))
    return {"power": a, "sqrt": a, "require": -b}.get(name, 1) > 0.05


@st.composite
def programs(draw):
    point = draw(st.lists(numbers, min_size=1, max_size=3, unique=True))
    steps = []
    for _ in range(draw(st.integers(3, 12))):
        name = draw(st.sampled_from(ENTRIES))
        earlier = st.integers(0, len(point) + len(steps) - 1).map(lambda k: -1 - k)
        others = [draw(earlier | numbers) for _ in TABLE[name].points[0][1:]]
        step = (name, [draw(earlier), *others])
        nodes = run(steps, point, "formula")
        if is_well_inside_its_domain(step, nodes) and is_tame([*steps, step], point):
            steps.append(step)
    assume(steps)
    return steps, point


@settings(max_examples=100)
@given(programs())
def test_gradient(program):
    steps, point = program
    xs = [Value(x) for x in point]
    y = result(steps, xs, "build")
    y.backward()

    def f(*p):
        return result(steps, p, "formula")

    assert y.data == approx(f(*point), rel=1e-9, abs=1e-9)
    expected = [slope(f, point, i) for i in range(len(point))]
    assert [x.grad for x in xs] == approx(expected, rel=1e-6, abs=1e-6)
    assert jacobian(y, xs) == [approx(expected, rel=1e-6, abs=1e-6)]


@settings(max_examples=60)
@given(programs())
def test_hessian(program):
    steps, point = program
    xs = [Value(x) for x in point]
    for i, row in enumerate(jacobian(grad(result(steps, xs, "build"), xs), xs)):

        def first(*p, i=i):
            return slope(lambda *q: result(steps, q, "formula"), p, i, h=5e-4)

        expected = [slope(first, point, j, h=5e-4) for j in range(len(point))]
        assert row == approx(expected, rel=1e-4, abs=1e-4)


@settings(max_examples=20)
@given(programs())
def test_a_pickled_graph_gives_the_same_gradient(program):
    steps, point = program
    xs = [Value(x) for x in point]
    y = result(steps, xs, "build")
    y_copy, xs_copy = pickle.loads(pickle.dumps((y, xs)))
    y.backward()
    y_copy.backward()
    assert [x.grad for x in xs_copy] == [x.grad for x in xs]
