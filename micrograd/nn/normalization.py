"""Layer normalisation, which needs no batch."""

from collections.abc import Sequence
from typing import Any

from micrograd._support.arguments import check_size
from micrograd.functional import as_list, mean
from micrograd.nn import init
from micrograd.nn.module import Module
from micrograd.nn.nested import along_last, reshape, rowwise, values_in


class LayerNorm(Module):
    """y = (x − mean) / √(variance + eps) · weight + bias, over the last axes of x.

    [..., *normalized_shape] → the same shape.
    """

    def __init__(self, normalized_shape: int | Sequence[int], eps: float = 1e-5) -> None:
        self.normalized_shape = tuple(as_list(normalized_shape))
        for size in self.normalized_shape or [None]:
            check_size("normalized_shape", size)
        if not eps >= 0:
            raise ValueError(f"Expected eps to be at least 0, got {eps!r}.")
        self.eps = eps
        self.weight = init.constant(self.normalized_shape, 1.0)
        self.bias = init.constant(self.normalized_shape, 0.0)

    @rowwise
    def __call__(self, x: Any) -> Any:
        return along_last(self, self.normalize, x, self.normalized_shape)

    def normalize(self, part: Any) -> Any:
        x = values_in(part)
        centre = mean(x)
        deviations = [v - centre for v in x]
        scale = 1 / (mean([d * d for d in deviations]) + self.eps).sqrt()
        terms = zip(deviations, values_in(self.weight), values_in(self.bias))
        return reshape([d * scale * w + b for d, w, b in terms], self.normalized_shape)

    def __repr__(self) -> str:
        shape = self.normalized_shape
        return f"LayerNorm({shape[0] if len(shape) == 1 else shape})"
