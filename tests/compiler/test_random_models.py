"""Random models give one answer in eager mode, with NumPy and in native code.

Sizes come from a few small numbers, so that unrelated matrices often agree in one of them.
For a longer search: python tests/compiler/test_random_models.py FIRST_SEED STOP
"""

import copy
import math
import random
import sys
from functools import partial
from unittest import mock

import numpy as np
import pytest
from both_backends import (
    TWO_SHARDS_FROM,
    assert_close,
    assert_rows_agree,
    assert_totals_agree,
    on,
    traced,
)

from micrograd import Value, dot, fit, losses, nn, optim, softmax, take, where
from micrograd.training import eager

OPTIMIZERS = [
    partial(optim.SGD, lr=0.02),
    partial(optim.SGD, lr=0.01, momentum=0.9, weight_decay=0.1),
    partial(optim.Adam, lr=0.01, eps=1e-3),  # a small eps would magnify rounding errors
]


def size():
    return random.choice([1, 2, 2, 3, 3, 4, 4, 5, 6, 8, 9, 17])


def flat(nested):
    return [x for part in nested for x in flat(part)] if isinstance(nested, list) else [nested]


def windows(x, width, count):
    return [[x[(i * width + j) % len(x)] for j in range(width)] for i in range(count)]


class Part(nn.Module):
    """A function of some layers and a list of numbers, which gives a list of numbers."""

    def __init__(self, function, *layers):
        self.function, self.layers = function, list(layers)

    def __call__(self, x):
        return flat(self.function(x, *self.layers))


def linear(n):
    return Part(lambda x, layer: layer(x), nn.Linear(n, size(), bias=random.random() < 0.7))


def activation(n):
    name = random.choice(["tanh", "relu", "sigmoid", "gelu", "softplus", "leaky_relu", "sin"])
    return Part(lambda x: [getattr(v, name)() for v in x])


def recurrent(n):
    width, steps = size(), random.randint(1, 3)
    options = {"num_layers": random.randint(1, 2), "bidirectional": random.random() < 0.4}
    layer = random.choice([nn.RNN, nn.GRU, nn.LSTM])(width, min(size(), 5), **options)
    return Part(lambda x, layer: layer(windows(x, width, steps))[0][-1], layer)


def convolution(n):
    channels = random.randint(1, 3)
    layer = nn.Conv1d(channels, min(size(), 5), random.randint(1, 3), random.randint(1, 2), 1)
    pool = random.choice([nn.MaxPool1d, nn.AvgPool1d])(2)
    return Part(lambda x, layer: pool(layer(windows(x, 4, channels))), layer)


def attention(n):
    heads, tokens, causal = random.randint(1, 2), random.randint(1, 3), random.random() < 0.5
    layer = nn.TransformerEncoderLayer(4, heads, size())
    return Part(lambda x, layer: layer(windows(x, 4, tokens), is_causal=causal), layer)


def embedding(n):
    def look_up(x, table):
        return [table(where(v, 2, where(x[0], 1, 0))) for v in x[:2]] + [take(x, 0 * x[0])]

    return Part(look_up, nn.Embedding(3, size()))


def branches(n):
    """Parts side by side, each on its own stretch of the input."""
    cuts = [sorted(random.sample(range(n + 1), 2)) for _ in range(random.randint(2, 3))]
    parts = [random.choice([linear, linear, recurrent, shared])(b - a) for a, b in cuts]
    return Part(lambda x, *parts: [f(x[a:b]) for f, (a, b) in zip(parts, cuts)], *parts)


def shared(n):
    """One matrix used twice, then transposed, and some of its weights singly."""

    def reuse(x, layer):
        hidden = [a * b for a, b in zip(layer(x), layer(x[::-1]))]
        back = [dot(column, hidden, v) for column, v in zip(zip(*layer.weight), x)]
        return [v.tanh() * w for v, w in zip(back, layer.weight[0])]

    return Part(reuse, nn.Linear(n, size()))


def by_hand(n):
    def written_out(x, layer):
        x = [v.detach() if i % 3 == 2 else v for i, v in enumerate(x)]
        sums = [sum(w * v for w, v in zip(row, x)) - 0.5 * x[0] for row in layer.weight]
        return softmax([a + b for a, b in zip(sums, layer.bias)])

    return Part(written_out, nn.Linear(n, size()))


def residual(n):
    return Part(lambda x, layer: [a + b for a, b in zip(x, layer(x))], nn.Linear(n, n))


MAKERS = [linear, activation, recurrent, convolution, attention, embedding, shared, by_hand]
MAKERS += [residual, linear, activation, branches, branches]


def random_model(inputs):
    parts, x = [], [Value(0.5)] * inputs
    for maker in [*random.choices(MAKERS, k=random.randint(1, 4)), linear]:
        parts.append(maker(len(x)))
        x = parts[-1](x)
    if random.random() < 0.3:
        random.choice(parts[:-1]).freeze()
    model, share = nn.Sequential(*parts), random.choice([0, 0, 0.3])
    for p in model.parameters()[:-1]:
        p.requires_grad &= random.random() >= share
    return model, len(x)


def trained(model, X, y, make_optimizer, batch_size, compiled):
    twin = copy.deepcopy(model)
    optimizer = make_optimizer(twin.parameters())
    options = {"validation": (X[:3], y[:3]), "progress": False, "compiled": compiled}
    history = fit(twin, X, y, losses.mse, optimizer, 1, batch_size, **options)
    numbers = [(p.data, p.grad) for p in twin.parameters()]
    return np.hstack([*numbers, *optimizer.state, history.loss, history.val_loss])


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.quick_cases(5)
def test_training_agrees(seed):
    random.seed(seed)
    inputs, rows = size(), random.choice([3, 5, 11, 19])
    model, outputs = random_model(inputs)
    X, y = np.hsplit(np.random.default_rng(seed).normal(size=(rows, inputs + outputs)), [inputs])
    batch_size = random.choice([1, 2, 3] if rows < 11 else [7, 9, 17])
    train = partial(trained, model, X, y, random.choice(OPTIMIZERS), batch_size)
    expected = train(compiled=False)
    for backend in ("numpy", "native"):
        with (
            on(backend),
            mock.patch(TWO_SHARDS_FROM, random.choice([0, 10**18])),
            mock.patch.object(eager.Trainer, "step", side_effect=AssertionError("ran eagerly")),
        ):
            assert_close(train(compiled=True), expected, backend)


@pytest.mark.parametrize("seed", range(25))
def test_zeros_infinities_and_nans_agree(seed):
    random.seed(seed)
    inputs = size()
    model, _ = random_model(inputs)
    ending = random.choice([Value.tanh, Value.relu, lambda y: y.relu().sqrt(), Value.log])

    def f(x):
        return ending(model(x)[0])

    X = np.random.default_rng(seed).normal(size=(3, inputs))
    tape = traced(f, X[0])
    odd = partial(random.choice, [0.0, 0.0, math.inf, -math.inf, math.nan])
    X[1, random.randrange(inputs)], X[2] = odd(), 0.0
    if random.random() < 0.5:
        random.choice(model.parameters()).data = odd()
    assert_rows_agree(f, tape, X)
    assert_totals_agree(f, tape, X)


if __name__ == "__main__":
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        for test in (test_training_agrees, test_zeros_infinities_and_nans_agree):
            try:
                test(seed)
            except Exception as error:
                print(f"{test.__name__}({seed}): {error!r:.500}", flush=True)
