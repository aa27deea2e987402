"""Writes a pickle of everything that users store, with the answers that each object then gave.

python tests/stored/write_pickle.py FILE, in a checkout of the release that the file stands for.
"""

import copy
import math
import pickle
import random
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

from micrograd import Value, dot, fit, jit, losses, minimize, models, nn, ops, optim, predict
from micrograd.errors import TraceError

X, Y = [[0.5, -1.0], [1.0, 2.0], [-0.3, 0.1]], [0, 1, 1]


def numbers(nested):
    if isinstance(nested, list | tuple):
        return [x for part in nested for x in numbers(part)]
    return [nested.data]


def train(model, optimizer, compiled=False):
    options = {"shuffle": False, "progress": False, "compiled": compiled}
    return fit(model, X, Y, losses.cross_entropy, optimizer, 2, **options)


def layers():
    """Each kind of layer, with arguments to call it on."""
    row, rows = X[0], X
    image = np.arange(16).reshape(1, 4, 4).tolist()
    frozen = nn.Linear(2, 2, bias=False).freeze()
    activations = nn.ReLU(), nn.Tanh(), nn.Sigmoid(), nn.GELU()
    return {
        "Neuron": (nn.Neuron(2, activation="tanh"), [row]),
        "Layer": (nn.Layer(2, 3), [row]),
        "MLP": (nn.MLP(2, [3, 1]), [row]),
        "Linear": (nn.Linear(2, 3), [rows]),
        "Sequential": (nn.Sequential(frozen, frozen, *activations, nn.Flatten()), [rows]),
        "Residual": (nn.Residual(nn.Linear(2, 2)), [row]),
        "Embedding": (nn.Embedding(3, 2), [Y]),
        "LayerNorm": (nn.LayerNorm(2), [rows]),
        "Conv1d": (nn.Conv1d(3, 2, 2, padding=1), [rows]),
        "Conv2d": (nn.Conv2d(1, 2, 2), [image]),
        "MaxPool1d": (nn.MaxPool1d(2), [rows]),
        "AvgPool1d": (nn.AvgPool1d(2), [rows]),
        "MaxPool2d": (nn.MaxPool2d(2), [image]),
        "AvgPool2d": (nn.AvgPool2d(2), [image]),
        "RNN": (nn.RNN(2, 2, 2, "relu", bidirectional=True), [rows]),
        "LSTM": (nn.LSTM(2, 2), [rows]),
        "GRU": (nn.GRU(2, 2), [rows]),
        "RNNCell": (nn.RNNCell(2, 2), [row]),
        "LSTMCell": (nn.LSTMCell(2, 2), [row]),
        "GRUCell": (nn.GRUCell(2, 2), [row]),
        "MultiheadAttention": (nn.MultiheadAttention(2, 2), [rows] * 3),
        "TransformerEncoderLayer": (nn.TransformerEncoderLayer(2, 1, 3), [rows]),
        "RBM": (nn.RBM(2, 2), [row]),
        "ResNet": (models.ResNet(2, 2, 2, 1), [row]),
        "Seq2Seq": (models.Seq2Seq(3, 2, 2), [([2, 0], [2, 1])]),
        "CharTransformer": (models.CharTransformer(3, 3, 2, 1), [Y]),
        "VisionTransformer": (models.VisionTransformer(4, 2, 2, 1, 2, 1), [image]),
        "DeepBeliefNetwork": (models.DeepBeliefNetwork([2, 2], 2), [row]),
    }


def run_in_progress(kind, **settings):
    """A model and its optimiser, and the weights that two more epochs give."""
    model = nn.MLP(2, [3, 2], "tanh")
    optimizer = kind(model.parameters(), 0.1, **settings)
    history = train(model, optimizer)
    later = copy.deepcopy((model, optimizer))
    train(*later)
    return model, optimizer, history, numbers(later[0].parameters())


def graph():
    """A result that uses every built-in operation, its leaves, and their gradients."""
    a, b = Value(0.7, label="a"), Value(1.3, label="b")
    operands = {"dot": [a, b, b, a, a], "take": [1, a, b], "require": [a, -1], "where": [a, a, b]}
    operands["shift"] = [a, b]
    y = dot([a], [b])
    for name, op in vars(ops).items():
        if isinstance(op, ops.Op):
            y += op(*operands.get(name, [a, b][: op.derivatives.__code__.co_argcount - 1]))
    y.backward()
    return y, [a, b], [a.grad, b.grad]


def hand_written():
    x = Value(0.5)
    out = Value(math.sinh(x.data), (x,), "sinh")
    out._backward = lambda: None
    return out


def remembering(compiled):
    """A module that kept what it last saw: a row of `predict`, or a piece of a trace."""
    module = nn.Linear(2, 1)

    def remember(x):
        module.seen = [x[0], x[0] * 2]
        return x[0]

    with suppress(TraceError):  # later releases refuse to compile this, once it has run
        predict(remember, X[:1], compiled)
    return module


def everything():
    random.seed(0)
    stored = {
        "layers": {
            name: (layer, arguments, numbers(layer(*arguments)), layer.state_dict())
            for name, (layer, arguments) in layers().items()
        },
        "SGD": run_in_progress(optim.SGD, momentum=0.9, weight_decay=0.01),
        "Adam": run_in_progress(optim.Adam),
        "graph": graph(),
        "hand-written": hand_written(),
        "remembering": [remembering(False), remembering(True)],
        "descent": minimize(ops.cos, 1.0, max_steps=3),
    }
    fast = jit(nn.MLP(2, [2, 1], "tanh"))
    return stored | {"jit": (fast, fast(X[0]))}


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(pickle.dumps(everything()))
