"""The workloads in micrograd, trained through the public `fit`."""

import os
from unittest import mock

import numba
from workloads import CLASSES, LEARNING_RATE, Curve

from micrograd import fit, losses, nn, optim
from micrograd.training.history import History

VARIANTS = {  # the backend, and the most threads that it may use
    "micrograd": ("native", 2),
    "One thread": ("native", 1),
    "NumPy": ("numpy", 1),
    "Eager": (None, 1),
}


class LastOutput(nn.Module):
    def __init__(self, features, hidden):
        self.lstm, self.head = nn.LSTM(features, hidden), nn.Linear(hidden, CLASSES)

    def __call__(self, x):
        return self.head(self.lstm(x)[0][-1])


class MeanToken(nn.Module):
    def __init__(self, width, heads):
        self.block = nn.TransformerEncoderLayer(width, heads, 4 * width)
        self.head = nn.Linear(width, CLASSES)

    def __call__(self, x):
        return self.head([sum(feature) / len(x) for feature in zip(*self.block(x))])


def build(workload):
    return workload.model(nn, LastOutput, MeanToken)


def trainer(workload, weights, X, y):
    model = build(workload)
    model.load_state_dict(weights)
    loss = losses.mse if workload.is_regression else losses.cross_entropy
    optimizer = optim.SGD(model.parameters(), LEARNING_RATE)

    def train(epochs, batches, variant):
        backend, threads = VARIANTS[variant]
        rows = batches * workload.batch
        with (
            mock.patch.dict(os.environ, MICROGRAD_BACKEND=backend or ""),
            mock.patch.object(numba.config, "NUMBA_NUM_THREADS", threads),
        ):
            return fit(
                model, X[:rows], y[:rows], loss, optimizer, epochs, workload.batch, shuffle=False,
                progress=False, compiled=bool(backend), history=History(Curve()),
            ).loss  # fmt: skip

    return train
