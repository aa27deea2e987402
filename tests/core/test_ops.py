"""Each operation against its formula, finite differences, and PyTorch's reference values."""

import itertools
import json
import math
import operator
import pickle
from pathlib import Path

import pytest
from operation_table import TABLE, slope
from pytest import approx

from micrograd import Op, Value, grad, log_softmax, losses, maximum, minimum, ops

each_entry = pytest.mark.parametrize("entry", TABLE.values(), ids=TABLE)


def test_every_op_has_an_entry():
    defined = {name: op for name, op in vars(ops).items() if isinstance(op, Op)}
    assert defined == {name: entry.op for name, entry in TABLE.items()}


@each_entry
def test_value_and_node(entry):
    for point in entry.points:
        y = entry.build(*map(Value, point))
        assert y.data == approx(entry.formula(*point), rel=1e-13)
        assert type(y.data) is float
        assert (y._rule, y._op) == (entry.op, entry.op.name)
        assert not any(child._prev for child in y._prev), "one operation is one node"


@each_entry
def test_first_derivatives(entry):
    for point in entry.points:
        expected = [0 if entry.flat else slope(entry.formula, point, i) for i in range(len(point))]
        xs = [Value(x) for x in point]
        y = entry.build(*xs) + Value(0.0)
        y.backward()
        assert [x.grad for x in xs] == approx(expected, abs=1e-9)
        assert [dx.data for dx in grad(y, xs)] == approx(expected, abs=1e-9)


@each_entry
def test_second_derivatives(entry):
    for point in entry.points:
        xs = [Value(x) for x in point]
        for i, dx in enumerate(grad(entry.build(*xs) + Value(0.0), xs)):
            first = lambda *p, i=i: slope(entry.formula, p, i, h=1e-3)  # noqa: E731
            expected = [0 if entry.flat else slope(first, point, j) for j in range(len(point))]
            assert [d.data for d in grad(dx, xs)] == approx(expected, abs=1e-6)


@each_entry
def test_backward_never_raises_after_a_valid_forward_pass(entry):
    edges = [0.0, -0.0, 1.0, -1.0, 5e-324, -1e-200, 1e200, -1e308, math.inf, math.nan]
    arity = len(entry.points[0])
    checked = 0
    for a, b in itertools.product(edges, edges if arity > 1 else [0.0]):
        xs = [Value(x) for x in (a, b, a, b, a)[:arity]]
        try:
            y = entry.build(*xs) + Value(0.0)
        except (ArithmeticError, ValueError):
            continue
        y.backward()
        assert all(type(x.grad) is float for x in xs)
        assert [dx.data for dx in grad(y, xs)] == approx([x.grad for x in xs], nan_ok=True)
        checked += 1
    assert checked >= 4


@each_entry
def test_pickles_as_the_same_op(entry):
    y = entry.build(*map(Value, entry.points[0]))
    assert pickle.loads(pickle.dumps(y))._rule is entry.op


# Values and gradients from PyTorch and mpmath; tests/reference/write_references.py makes them.
REFERENCE = json.loads((Path(__file__).parents[1] / "reference" / "op-reference.json").read_text())
OF_VALUES = {
    "neg": operator.neg,
    "abs": abs,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "pow": operator.pow,
    "maximum": maximum,
    "minimum": minimum,
}
OF_ONE_ARGUMENT = {  # which argument holds the Values, and the function
    "pow_const_exp": (0, operator.pow),
    "pow_const_base": (1, operator.pow),
    "log_softmax": (0, lambda logits, index: log_softmax(logits)[index]),
    "cross_entropy": (0, losses.cross_entropy),
    "bce_with_logits": (0, losses.binary_cross_entropy_with_logits),
}


def evaluate(name, args):
    """The result, and the leaves whose gradients the row lists."""
    if name in OF_ONE_ARGUMENT:
        position, function = OF_ONE_ARGUMENT[name]
        args, given = list(args), args[position]
        xs = [Value(x) for x in given] if isinstance(given, list) else [Value(given)]
        args[position] = xs if isinstance(given, list) else xs[0]
        return function(*args), xs
    xs = [Value(x) for x in args]
    return (OF_VALUES.get(name) or getattr(Value, name))(*xs), xs


@pytest.mark.parametrize("row", REFERENCE, ids=lambda row: f"{row['op']}{row['args']}")
def test_reference_row(row):
    if row.get("raises"):
        with pytest.raises((ArithmeticError, ValueError)):
            evaluate(row["op"], row["args"])
        return
    y, xs = evaluate(row["op"], row["args"])
    assert y.data == approx(row["value"], rel=1e-12, abs=1e-15)
    y.backward()
    for x, dx, expected in zip(xs, grad(y, xs), row["grads"], strict=True):
        assert type(x.grad) is float
        if expected is not None:
            assert [x.grad, dx.data] == approx([expected] * 2, rel=1e-12, abs=1e-15)
