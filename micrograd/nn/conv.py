"""Layers that slide a window over a signal or an image: convolution and pooling.

A convolution applies one small layer of neurons at every place. As in PyTorch the kernel is not
flipped, so strictly it is a cross-correlation. Pooling keeps one number for each window.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import chain, product
from typing import Any, Generic, TypeVar

from micrograd import ops
from micrograd._shared.nesting import Shape
from micrograd._support.arguments import check_size
from micrograd.engine import Value, as_value
from micrograd.nn import init
from micrograd.nn.module import Module
from micrograd.nn.nested import Matrix, affine, measure, read, reshape, show, transpose, values_in

Size = int | Sequence[int]  # one number for every axis, or one for each

Window = Sequence[Value | None]  # None stands for padding
Output = TypeVar("Output")  # one channel of the result: a list, or a list of lists


class Sliding(Module, Generic[Output]):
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

    def windows(self, x: Any, channels: int | str, fill: Any) -> tuple[list[Matrix], Shape]:
        """[channel][stop] of the numbers under the window, and the count of stops on each axis.

        Where the window hangs over the edge, it holds `fill`.
        """
        x = read(self, x, channels, *self.axes)
        lengths = measure(x)[1:]
        spans = [self.spans(axis, length) for axis, length in enumerate(lengths)]
        if not all(spans):
            least = [max(k - 2 * p, 1) for k, p in zip(self.kernel_size, self.padding)]
            raise ValueError(
                f"{self} expected an input of shape at least {show([len(x), *least])}, "
                f"got {show(measure(x))}."
            )
        stops = [list(product(*stop)) for stop in product(*spans)]  # the places under each
        windows = []
        for channel in x:
            by_place = dict(zip(product(*map(range, lengths)), values_in(channel)))
            windows.append([[by_place.get(place, fill) for place in stop] for stop in stops])
        return windows, tuple(map(len, spans))

    def spans(self, axis: int, length: int) -> list[range]:
        """The positions under the window at each stop. Those outside the input are padding."""
        size, stride, padding = self.kernel_size[axis], self.stride[axis], self.padding[axis]
        return [range(i, i + size) for i in range(-padding, length + padding - size + 1, stride)]

    def settings(self) -> str:
        sizes = {"kernel_size": self.kernel_size, "stride": self.stride, "padding": self.padding}
        return ", ".join(f"{name}={s[0] if len(set(s)) == 1 else s}" for name, s in sizes.items())


class Conv(Sliding[Output]):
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

    def __call__(self, x: Any) -> list[Output]:
        """Each output is a kernel's dot product with a patch of all the channels, plus its bias."""
        windows, shape = self.windows(x, self.in_channels, as_value(0.0))
        patches = [list(chain(*at_one_stop)) for at_one_stop in zip(*windows)]
        kernels = [values_in(kernel) for kernel in self.weight]
        channels = transpose([affine(kernels, patch, self.bias) for patch in patches])
        return [reshape(channel, shape) for channel in channels]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.in_channels}, {self.out_channels}, {self.settings()})"


class Conv1d(Conv[list[Value]]):
    """[in_channels, length] → [out_channels, (length + 2·padding − kernel_size) // stride + 1]"""

    axes = ("length",)


class Conv2d(Conv[Matrix]):
    """[in_channels, height, width] → [out_channels, new height, new width], sized as in Conv1d."""

    axes = ("height", "width")


def _ties_go_first(out: Any, a: Any, b: Any) -> tuple[Any, Any]:
    lead = b - a
    return ops.where(lead, 0.0, 1.0), ops.where(lead, 1.0, 0.0)


_larger = ops.maximum  # stored pickles look for this name
_first_maximum = ops.Op("max", _larger, _ties_go_first)


def largest(window: Window) -> Value:
    """The first of the largest numbers, which alone gets the gradient. Padding never wins."""
    return reduce(_first_maximum, [v for v in window if v is not None])


def average(window: Window) -> Value:
    """The mean, in which padding counts as zeros."""
    first, *others = [v for v in window if v is not None]
    return sum(others, first) / len(window)


class Pool(Sliding[Output]):
    """By default the windows lie side by side: `stride` is `kernel_size`."""

    pool: Callable[[Window], Value]

    def __init__(self, kernel_size: Size, stride: Size | None = None, padding: Size = 0) -> None:
        super().__init__(kernel_size, kernel_size if stride is None else stride, padding)
        if any(2 * p > k for p, k in zip(self.padding, self.kernel_size)):
            raise ValueError(f"Expected padding of at most half the kernel_size, got {self}.")

    def __call__(self, x: Any) -> list[Output]:
        windows, shape = self.windows(x, "channels", None)
        return [reshape(list(map(self.pool, channel)), shape) for channel in windows]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.settings()})"


class MaxPool1d(Pool[list[Value]]):
    """The largest number in each window of a [channels, length] signal."""

    axes = ("length",)
    pool = staticmethod(largest)


class AvgPool1d(Pool[list[Value]]):
    """The mean of each window of a [channels, length] signal."""

    axes = ("length",)
    pool = staticmethod(average)


class MaxPool2d(Pool[Matrix]):
    """The largest number in each window of a [channels, height, width] image."""

    axes = ("height", "width")
    pool = staticmethod(largest)


class AvgPool2d(Pool[Matrix]):
    """The mean of each window of a [channels, height, width] image."""

    axes = ("height", "width")
    pool = staticmethod(average)
