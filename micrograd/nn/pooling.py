"""Pooling: shrink each channel by keeping one number for each window."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from micrograd import ops
from micrograd.engine import Value
from micrograd.nn.nested import Matrix
from micrograd.nn.windows import Size, Sliding, cut_1d, cut_2d

Window = Sequence[Value | None]  # None stands for padding


def _larger(a: Any, b: Any) -> Any:
    return ops.maximum(a, b)


def _ties_go_first(out: Any, a: Any, b: Any) -> tuple[Any, Any]:
    lead = b - a
    return ops.where(lead, 0.0, 1.0), ops.where(lead, 1.0, 0.0)


_first_maximum = ops.Op("max", _larger, _ties_go_first)


def largest(window: Window) -> Value:
    """The first of the largest numbers, which alone gets the gradient. Padding never wins."""
    return reduce(_first_maximum, [v for v in window if v is not None])


def average(window: Window) -> Value:
    """The mean, in which padding counts as zeros."""
    first, *others = [v for v in window if v is not None]
    return sum(others, first) / len(window)


class Pool(Sliding):
    """By default the windows lie side by side: `stride` is `kernel_size`."""

    def __init__(self, kernel_size: Size, stride: Size | None = None, padding: Size = 0) -> None:
        super().__init__(kernel_size, kernel_size if stride is None else stride, padding)
        if any(2 * p > k for p, k in zip(self.padding, self.kernel_size)):
            raise ValueError(f"Expected padding of at most half the kernel_size, got {self}.")

    @staticmethod
    def pool(window: Window) -> Value:
        raise NotImplementedError("A pooling layer defines pool(window).")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.settings()})"


class Pool1d(Pool):
    axes = ("length",)

    def __call__(self, x: Any) -> Matrix:
        x = self.read(x, "channels")
        spans = self.spans(0, len(x[0]))
        return [[self.pool(cut_1d(channel, span, None)) for span in spans] for channel in x]


class Pool2d(Pool):
    axes = ("height", "width")

    def __call__(self, x: Any) -> list[Matrix]:
        x = self.read(x, "channels")
        down, across = self.spans(0, len(x[0])), self.spans(1, len(x[0][0]))
        return [
            [[self.pool(cut_2d(channel, rows, cols, None)) for cols in across] for rows in down]
            for channel in x
        ]


class MaxPool1d(Pool1d):
    """The largest number in each window of a [channels, length] signal."""

    pool = staticmethod(largest)


class AvgPool1d(Pool1d):
    """The mean of each window of a [channels, length] signal."""

    pool = staticmethod(average)


class MaxPool2d(Pool2d):
    """The largest number in each window of a [channels, height, width] image."""

    pool = staticmethod(largest)


class AvgPool2d(Pool2d):
    """The mean of each window of a [channels, height, width] image."""

    pool = staticmethod(average)
