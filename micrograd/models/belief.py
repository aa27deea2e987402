"""A deep belief network: RBMs trained one by one without labels, then used as an MLP."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from micrograd import nn, optim
from micrograd._support.arguments import check_size
from micrograd.engine import Value
from micrograd.training.data import read_table
from micrograd.training.loop import fit, predict


class DeepBeliefNetwork(nn.Module):
    """[sizes[0]] numbers from 0 to 1 → [n_classes] logits. Call `pretrain`, then `fit` it."""

    def __init__(self, sizes: Sequence[int], n_classes: int) -> None:
        check_size("the number of sizes", len(sizes), least=2)
        self.rbms = nn.Sequential(*(nn.RBM(below, above) for below, above in pairwise(sizes)))
        self.head = nn.Linear(sizes[-1], n_classes)

    def __call__(self, x: Any) -> Any:
        return self.head(self.rbms(x))

    def reconstruct(self, x: Any) -> Any:
        """Up to the top layer's probabilities, and back down."""
        x = self.rbms(x)
        for rbm in self.rbms[::-1]:
            x = rbm.visible(x)
        return x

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
        data = read_table(X, "X").numbers
        if data.min() < 0 or data.max() > 1:
            raise ValueError(
                f"Expected X to lie from 0 to 1, got {data.min():g} to {data.max():g}."
            )
        rng = np.random.default_rng(seed)
        for rbm in self.rbms[:]:
            optimizer = optim.SGD(rbm.parameters(), lr, momentum=0.9)
            for _ in range(epochs):
                # Each row carries its own random numbers, fresh in every epoch.
                noise = rng.random((len(data), rbm.n_hidden + rbm.n_visible))
                rows = rng.permutation(np.hstack([data, noise]))
                fit(
                    partial(_contrast, rbm), rows, None, lambda contrast, _: contrast, optimizer,
                    epochs=1, batch_size=batch_size, progress=False, compiled=compiled,
                )  # fmt: skip
            data = predict(rbm, data, compiled=compiled).reshape(len(data), -1)


def _contrast(rbm: nn.RBM, row: Sequence[Value]) -> Value:
    return rbm.contrastive_divergence(row[: rbm.n_visible], noise=[row[rbm.n_visible :]])
