"""Reaches the runners directly, so that no fallback to eager mode can hide a wrong answer."""

import os
from unittest import mock

import numpy as np

from micrograd import Value
from micrograd.compiler.jit import Compiled
from micrograd.compiler.passes.lower import lower
from micrograd.compiler.runners.backends import Evaluator, Learner, Plan

RUNNERS = [("numpy", 8), ("native", 1), ("native", 8)]
# Given by name, as importing it compiles the kernels, which no test file may do as it loads.
TWO_SHARDS_FROM = "micrograd.compiler.runners.native.machine.TWO_SHARDS_FROM"
RAISED = (ArithmeticError, ValueError, IndexError)


def on(backend):
    return mock.patch.dict(os.environ, MICROGRAD_BACKEND=backend)


def traced(f, example):
    """The tape of `f`, a function of one list of Values, before any pass."""
    with mock.patch(f"{Compiled.__module__}.lower", lambda tape, *_: tape):
        return Compiled(f).tape([float(x) for x in example])


def evaluators(tape, gradients):
    for backend, width in RUNNERS:
        with on(backend):
            evaluator = Evaluator(lower(tape, gradients), width)
        evaluator.load()
        yield evaluator


def eagerly(f, row, parameters=None):
    """f's value and its gradients, by default those of its inputs; None if it raises."""
    inputs = [Value(x) for x in row]
    wanted = inputs if parameters is None else parameters
    for p in wanted:
        p.grad = 0.0
    try:
        y = f(inputs)
    except RAISED:
        return None
    if y.requires_grad:
        y.backward()
    return [y.data, *(p.grad for p in wanted)]


def assert_close(found, expected, note=""):
    """Infinities and nans must match exactly, and the rest to within rounding of the largest."""
    expected = np.asarray(expected, float)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1.0)
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-10 * scale, err_msg=note)


def assert_rows_agree(f, tape, X):
    """Values and input gradients match eager mode, and exactly the rows that raise come back."""
    expected = [eagerly(f, row) for row in X.tolist()]
    mark = [12345.0] * (1 + X.shape[1])
    for evaluator in evaluators(tape, range(X.shape[1])):
        for row, found, wanted in zip(X, evaluator.run(X, None, lambda _: mark), expected):
            (alone,) = evaluator.run(row[None], None, lambda _: mark)
            assert_close([found, alone], [wanted or mark] * 2, f"at {row}")


def assert_totals_agree(f, tape, X):
    parameters = list(tape.parameters.values())
    expected = [eagerly(f, row, parameters) for row in X.tolist()]
    for evaluator in evaluators(tape, list(tape.parameters)):
        found = evaluator.total(X, None)
        if None in expected:
            assert found == expected.index(None)
        else:
            with np.errstate(invalid="ignore"):
                assert_close(np.hstack(found), np.sum(expected, axis=0))


def learner_for(tape, optimizer, *data):
    return Learner(Plan(tape, optimizer), optimizer, *data)
