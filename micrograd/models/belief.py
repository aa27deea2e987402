"""A deep belief network: RBMs trained one by one without labels, then used as an MLP."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from micrograd import nn, noise, optim
from micrograd._support.arguments import check_size
from micrograd.engine import Value
from micrograd.nn.nested import Row
from micrograd.training import columns
from micrograd.training.data import read_table
from micrograd.training.loop import fit, predict


class DeepBeliefNetwork(nn.Module):
    """[sizes[0]] numbers from 0 to 1 → [n_classes] logits. Call `pretrain`, then `fit` it."""

    def __init__(self, sizes: Sequence[int], n_classes: int) -> None:
        check_size("the number of sizes", len(sizes), least=2)
        self.rbms = nn.Sequential(*(nn.RBM(below, above) for below, above in pairwise(sizes)))
        self.head = nn.Linear(sizes[-1], n_classes)

    def __call__(self, x: Any) -> Row:
        features: Row = self.rbms(x)
        return self.head(features)

    def reconstruct(self, x: Any) -> Row:
        """Up to the top layer's probabilities, and back down."""
        chances: Row = self.rbms(x)
        for k in reversed(range(len(self.rbms))):
            chances = self.rbms[k].visible(chances)
        return chances

    def pretrain(
        self,
        X: Any,
        epochs: int = 20,
        lr: float = 0.1,
        batch_size: int = 32,
        seed: int = 0,
        compiled: bool = False,
    ) -> None:
        """Train each RBM by one-step contrastive divergence on the outputs of the one below."""
        check_size("epochs", epochs, least=0)
        X = columns.in_order(X, columns.for_inputs(X, self), "X")
        data = read_table(X, "X").numbers
        if data.min() < 0 or data.max() > 1:
            raise ValueError(
                f"Expected X to lie from 0 to 1, got {data.min():g} to {data.max():g}."
            )
        with _seeded(seed):
            for k in range(len(self.rbms)):
                rbm = self.rbms[k]
                optimizer = optim.SGD(rbm.parameters(), lr, momentum=0.9)
                fit(
                    partial(_contrast, rbm), data, None, lambda contrast, _: contrast, optimizer,
                    epochs, batch_size, seed=seed, progress=False, compiled=compiled,
                )  # fmt: skip
                data = predict(rbm, data, compiled=compiled).reshape(len(data), -1)
        columns.remember(self, columns.names_of(X), None)


def _contrast(rbm: nn.RBM, v: Sequence[Value]) -> Value:
    draws = [noise.uniform() for _ in range(rbm.n_hidden + rbm.n_visible)]
    return rbm.contrastive_divergence(v, [draws])


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """`noise` draws from `random`. Seed that for a while, and then give the caller's state back."""
    before = random.getstate()
    random.seed(np.random.default_rng(seed).bytes(16))  # any seed that fit() takes
    try:
        yield
    finally:
        random.setstate(before)
