"""A deep network with and without the shortcuts that make it trainable."""

from typing import Any

from micrograd import nn
from micrograd._support.arguments import check_size
from micrograd.nn.nested import Row


class ResNet(nn.Module):
    """`depth` blocks of Linear, ReLU, Linear, each added to its input: [n_inputs] → [n_outputs].

    `residual=False` gives the plain twin, whose parameters are the same for the same seed.
    """

    def __init__(
        self, n_inputs: int, width: int, n_outputs: int, depth: int, residual: bool = True
    ) -> None:
        check_size("depth", depth)
        self.stem = nn.Linear(n_inputs, width)
        blocks = [
            nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
            for _ in range(depth)
        ]
        self.blocks = nn.Sequential(*(map(nn.Residual, blocks) if residual else blocks))
        self.head = nn.Linear(width, n_outputs)

    def __call__(self, x: Any) -> Row:
        features: Row = self.blocks(self.stem(x))
        return self.head(features)
