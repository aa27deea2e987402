"""Each backend against eager mode, through the interface that the rest of the package uses."""

import copy
import itertools
import math
import subprocess
import sys
import tracemalloc
from functools import partial
from inspect import signature

import numpy as np
import pytest
from both_backends import (
    assert_close,
    assert_rows_agree,
    assert_totals_agree,
    evaluators,
    learner_for,
    on,
    traced,
)

from micrograd import Value, dot, fit, losses, models, nn, ops, optim, softmax, take, where
from micrograd.compiler.passes.lower import lower
from micrograd.compiler.runners import backend_name
from micrograd.compiler.runners.backends import Evaluator
from micrograd.compiler.runners.portable.instructions import PLAIN, WITH_PARAMETERS
from micrograd.compiler.tape import CAN_FAIL, PRIMITIVE

RNG = np.random.default_rng(0)
ODD = [0.0, 1.0, -1.0, 0.5, -2.5, 2.0, 800.0, -800.0, 1e200, math.inf, -math.inf, math.nan]
OPS = {name: op for name, op in vars(ops).items() if isinstance(op, ops.Op)}


@pytest.fixture(params=["numpy", "native"])
def backend(request):
    with on(request.param):
        yield


def test_both_backends_know_every_instruction():
    from micrograd.compiler.runners.native.interpreter import OPCODES

    assert {*PLAIN, *WITH_PARAMETERS} == {op for op, _ in OPCODES} >= PRIMITIVE - {ops.detach}
    assert {op for op, checked in OPCODES if checked} == CAN_FAIL


@pytest.mark.parametrize("name", OPS)
def test_every_operation_on_odd_numbers(name):
    op = OPS[name]
    arity = 3 if name in ("dot", "take") else len(signature(op.derivatives).parameters) - 1
    X = np.array(list(itertools.product(ODD if arity < 3 else ODD[:3] + ODD[-3:], repeat=arity)))
    assert_rows_agree(lambda x: op(*x), traced(lambda x: op(*x), [1, 1, 1][:arity]), X)


TABLE, W = [Value(3.0), Value(4.0)], [[Value(w) for w in (0.0, 1.0, math.inf, 2.0)]]
FUNCTIONS = {
    "square": lambda x: x[0] ** 2 + x[1],
    "lookup": lambda x: take(TABLE, x[0]) * x[1],
    "empty dot": lambda x: dot([], [], x[0]) * x[1],
    "mask": lambda x: softmax([(x[0] - math.inf) / 2, x[1] / 2, TABLE[0]])[1],
    "0 × inf": lambda x: where(x[0], dot(W[0], x * 2), x[1]),
    "inf × 0": lambda x: dot(TABLE * 2, x * 2).relu().sqrt(),
    "a fault in one of many": lambda x: sum((x[i % 2] * i).exp() / (x[1] - i) for i in range(6)),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_fused_steps_on_odd_numbers(name):
    f = FUNCTIONS[name]
    tape, X = traced(f, [1, 0.5]), np.array(list(itertools.product(ODD, ODD)))
    assert_rows_agree(f, tape, X)
    for rows in np.split(X, 48):
        assert_totals_agree(f, tape, rows)


def test_a_total_spans_tiles_and_names_the_first_faulty_row():
    model = nn.MLP(3, [5, 1], "tanh")
    model.parameters()[1].requires_grad = False

    def f(x):
        return model(x) * x[0].log()

    X = RNG.uniform(0.1, 2, (601, 3))
    tape = traced(f, X[0])
    assert_totals_agree(f, tape, X)
    X[[590, 595], 0] = -1
    for evaluator in evaluators(tape, list(tape.parameters)):
        before = np.hstack(evaluator.total(X[:5], None))
        assert evaluator.total(X[:, :1].copy(), X[:, 1:].copy()) == 590
        assert np.array_equal(np.hstack(evaluator.total(X[:5], None)), before)
        with pytest.raises(ValueError, match="Expected 3 columns, got 6"):
            evaluator.total(X, X)


def test_a_learner_follows_what_changes_between_calls(backend):
    model = nn.MLP(3, [5, 1], "tanh")
    twin, X = copy.deepcopy(model), np.zeros((20, 3))
    optimizer, reference = (optim.SGD(m.parameters(), 0.1) for m in (model, twin))
    learner = learner_for(traced(lambda x: model(x) ** 2, X[0]), optimizer, X, None, 6)
    for momentum, rows in [(0, 20), (0.9, 7), (0, 13), (0.5, 1), (0.5, 0)]:
        X[:], order = RNG.normal(size=X.shape), RNG.permutation(20)[:rows]
        for each in (optimizer, reference):
            each.momentum, each.lr = momentum, each.lr / 2
            each.params[0].data += 1
        learner.load()
        _, _, steps, _ = learner.train(order, 0)
        assert steps == math.ceil(rows / 6)
        learner.store()
        for start in range(0, rows, 6):
            batch = X[order[start : start + 6]].tolist()
            reference.zero_grad()
            (sum(twin(x) ** 2 for x in batch) / len(batch)).backward()
            reference.step()
        assert_close([p.data for p in optimizer.params], [p.data for p in reference.params])
        assert_close(optimizer.state, reference.state)
    with pytest.raises(IndexError):
        learner.train(np.array([20]), 0)
    learner.close()


def test_zero_times_infinity_does_not_stop_training(backend):
    weights = [Value(1.0) for _ in range(4)]
    X = np.array([[0.0, 0, 0, 0], [1, 1, 1, 1]])  # at the first row, sqrt's slope is infinite
    tape = traced(lambda x: dot(weights, x).sqrt(), X[1])
    learner = learner_for(tape, optim.SGD(weights, 1.0), X, None, 2)
    learner.load()
    assert learner.train(np.arange(2), 0) == (2, 2.0, 1, None)
    learner.close()
    assert [w.data for w in weights] == [1 - 0.25 / 2] * 4


def test_an_infinite_mask_does_not_stop_training(backend):
    w, mask, X = Value(0.0), Value(-math.inf), np.ones((1, 1))
    tape = traced(lambda x: softmax([w * x[0], 0.0, (w + mask) / 2])[0], X[0])
    learner = learner_for(tape, optim.SGD([w], 1.0), X, None, 1)
    learner.load()
    assert learner.train(np.arange(1), 0) == (1, 0.5, 1, None)
    learner.close()
    assert w.data == -0.25


class TwoHeads(nn.Module):
    def __init__(self):
        self.left, self.right = nn.Linear(3, 2), nn.Linear(4, 1)

    def __call__(self, x):
        return [*self.left(x[:3]), *self.right(x)]


def last_output(rnn):
    return nn.Sequential(rnn, lambda out: out[0][-1], nn.Linear(rnn.hidden_size, 3))


def numbers(*shape):
    return RNG.normal(size=(5, *shape)), RNG.integers(3, size=5), losses.cross_entropy


def tokens(*shape):
    X, y = RNG.integers(2, size=(5, *shape)), RNG.integers(2, size=(5, shape[-1]))
    return X, y, models.masked_cross_entropy


MODELS = {
    # In the first four, the rows and columns of two different matrices have the same sum.
    "two heads": (TwoHeads, numbers(4)),
    "RNN(6, 3)": (lambda: last_output(nn.RNN(6, 3, num_layers=2)), numbers(3, 6)),
    "RNN(10, 5)": (lambda: last_output(nn.RNN(10, 5, num_layers=2)), numbers(3, 10)),
    "Seq2Seq": (partial(models.Seq2Seq, 2, 6, 4), tokens(2, 3)),
    "ResNet": (partial(models.ResNet, 4, 5, 3, 2), numbers(4)),
    "CharTransformer": (partial(models.CharTransformer, 3, 3, 4, 2), tokens(3)),
    "VisionTransformer": (partial(models.VisionTransformer, 4, 2, 3, 1, 4, 2), numbers(1, 4, 4)),
    "DeepBeliefNetwork": (partial(models.DeepBeliefNetwork, [4, 5, 2], 3), numbers(4)),
}


@pytest.mark.parametrize("batch_size", [1, 5])
@pytest.mark.parametrize("name", MODELS)
def test_models_train_as_in_eager_mode(name, batch_size):
    make, data = MODELS[name]
    model = make()

    def weights(compiled):
        twin = copy.deepcopy(model)
        optimizer = optim.SGD(twin.parameters(), 0.1)
        fit(twin, *data, optimizer, 1, batch_size, progress=False, compiled=compiled)
        return [p.data for p in twin.parameters()]

    expected = weights(False)
    for backend in ("numpy", "native"):
        with on(backend):
            assert_close(weights(True), expected, backend)


def test_memory_does_not_grow_with_the_rows(backend):
    tape = traced(nn.MLP(5, [100, 1]), np.ones(5))
    evaluator = Evaluator(lower(tape, list(tape.parameters)), 8)

    def peak(X):
        tracemalloc.start()
        evaluator.total(X, None)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(np.ones((50_000, 5))) < peak(np.ones((1000, 5))) + 20_000


@pytest.mark.parametrize(
    "spoil",
    ["import sys; sys.modules['numba'] = None", "os.environ['NUMBA_DISABLE_JIT'] = '1'"],
)
def test_without_a_working_numba_everything_compiles_with_numpy(spoil):
    code = (
        f"import os; os.environ.pop('MICROGRAD_BACKEND', None); {spoil}\n"
        "from micrograd import fit, jit, nn\n"
        "from micrograd.compiler.runners import backend_name\n"
        "fit(nn.MLP(1, [1]), [1], [1], progress=False, compiled=True)\n"
        "print(backend_name(), jit(sum)([1, 2]))\n"
        "os.environ['MICROGRAD_BACKEND'] = 'native'\n"
        "jit(sum)([1, 2])"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "numpy 3.0\n"
    assert "MICROGRAD_BACKEND=native needs a working Numba" in done.stderr


def test_the_backend_is_native_by_default_and_a_misspelt_one_is_refused():
    with on(""):
        assert backend_name() == "native"
    with on("numba"), pytest.raises(ValueError, match='"native" or "numpy", got \'numba\''):
        backend_name()
