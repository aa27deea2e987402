"""Convolutions: one small layer of neurons, applied at every place in a signal or an image.

As in PyTorch the kernel is not flipped, so strictly these compute a cross-correlation.
"""

import math
from typing import Any

from micrograd._support.arguments import check_size
from micrograd.engine import as_value
from micrograd.nn import init
from micrograd.nn.nested import Matrix, affine, reshape, transpose, values_in
from micrograd.nn.windows import Size, Sliding, cut_1d, cut_2d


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
