"""Layers that slide a window over a signal or an image: convolution and pooling.

A convolution applies one small layer of neurons at every place. As in PyTorch the kernel is not
flipped, so strictly it is a cross-correlation. Pooling keeps one number for each window.
"""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

from micrograd import ops
from micrograd._shared.nesting import Shape
from micrograd._support.arguments import check_size
from micrograd.engine import Value, as_value
from micrograd.nn import init
from micrograd.nn.module import Module
from micrograd.nn.nested import Matrix, affine, measure, read, reshape, show, transpose, values_in

Size = int | Sequence[int]  # one number for every axis, or one for each

Window = Sequence[Value | None]  # None stands for padding


class Sliding(Module):
    """A layer that moves a window of `kernel_size` over a padded input, `stride` at a time."""

    axes: tuple[str, ...]

    def __init__(self, kernel_size: Size, stride: Size, padding: Size) -> None:
        self.kernel_size = self.per_axis("kernel_size", kernel_size)
        self.stride = self.per_axis("stride", stride)
        self.padding = self.per_axis("padding", padding, least=0)

    def per_axis(self, name: str, size: Any, least: int = 1) -> Shape:
        sizes = tuple(size) if isinstance(size, tuple | list) else (size,) * len(self.axes)
        if len(sizes) != len(self.axes):
            raise ValueError(f"Expected {name} to be a number or {show(self.axes)}, got {size}.")
        for n in sizes:
            check_size(name, n, least)
        return sizes

    def read(self, x: Any, channels: int | str) -> Any:
        """`x` as nested Values, if it has these channels and room for one window."""
        x = read(self, x, channels, *self.axes)
        least = [max(k - 2 * p, 1) for k, p in zip(self.kernel_size, self.padding)]
        if any(n < needed for n, needed in zip(measure(x)[1:], least)):
            raise ValueError(
                f"{self} expected an input of shape at least {show([len(x), *least])}, "
                f"got {show(measure(x))}."
            )
        return x

    def spans(self, axis: int, length: int) -> list[range]:
        """The positions under the window at each stop. Those outside the input are padding."""
        size, stride, padding = self.kernel_size[axis], self.stride[axis], self.padding[axis]
        return [range(i, i + size) for i in range(-padding, length + padding - size + 1, stride)]

    def settings(self) -> str:
        sizes = {"kernel_size": self.kernel_size, "stride": self.stride, "padding": self.padding}
        return ", ".join(f"{name}={s[0] if len(set(s)) == 1 else s}" for name, s in sizes.items())


def cut_1d(signal: Sequence[Value], span: range, fill: Any) -> list[Any]:
    """The numbers under a window, with `fill` where it hangs over the edge."""
    return [signal[i] if 0 <= i < len(signal) else fill for i in span]


def cut_2d(image: Matrix, rows: range, columns: range, fill: Any) -> list[Any]:
    """The same for an image, row by row."""
    return [v for i in rows for v in cut_1d(image[i] if 0 <= i < len(image) else [], columns, fill)]


class Conv(Sliding):
    """`weight` is [out_channels, in_channels, *kernel_size] and `bias` is [out_channels]."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size = 0,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(kernel_size, stride, padding)
        check_size("in_channels", in_channels)
        check_size("out_channels", out_channels)
        self.in_channels, self.out_channels = in_channels, out_channels
        bound = 1 / math.sqrt(in_channels * math.prod(self.kernel_size))
        self.weight = init.within([out_channels, in_channels, *self.kernel_size], bound)
        self.bias = init.within([out_channels], bound) if bias else None

    def respond(self, patches: Matrix) -> Matrix:
        """[out_channel][patch]: each kernel's dot product with each patch, plus its bias."""
        kernels = [values_in(kernel) for kernel in self.weight]
        return transpose([affine(kernels, patch, self.bias) for patch in patches])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.in_channels}, {self.out_channels}, {self.settings()})"


class Conv1d(Conv):
    """[in_channels, length] → [out_channels, (length + 2·padding − kernel_size) // stride + 1]"""

    axes = ("length",)

    def __call__(self, x: Any) -> Matrix:
        x, zero = self.read(x, self.in_channels), as_value(0.0)
        patches = [
            [v for channel in x for v in cut_1d(channel, span, zero)]
            for span in self.spans(0, len(x[0]))
        ]
        return self.respond(patches)


class Conv2d(Conv):
    """[in_channels, height, width] → [out_channels, new height, new width], sized as in Conv1d."""

    axes = ("height", "width")

    def __call__(self, x: Any) -> list[Matrix]:
        x, zero = self.read(x, self.in_channels), as_value(0.0)
        down, across = self.spans(0, len(x[0])), self.spans(1, len(x[0][0]))
        patches = [
            [v for channel in x for v in cut_2d(channel, rows, columns, zero)]
            for rows in down
            for columns in across
        ]
        return [reshape(channel, (len(down), len(across))) for channel in self.respond(patches)]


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
