"""The sliding window that convolution and pooling share."""

from collections.abc import Sequence
from typing import Any

from micrograd._shared.nesting import Shape
from micrograd._support.arguments import check_size
from micrograd.engine import Value
from micrograd.nn.module import Module
from micrograd.nn.nested import Matrix, measure, read, show

Size = int | Sequence[int]  # one number for every axis, or one for each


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
