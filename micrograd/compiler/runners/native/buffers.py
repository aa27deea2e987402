"""Arrays in the form the kernels want them."""

import math

import numpy as np

from micrograd._shared.array_types import Array
from micrograd.compiler.runners.native.placement import LINE


def aligned(*shape: int) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    buffer = np.zeros(size + LINE)
    skip = -buffer.ctypes.data // buffer.itemsize % LINE
    return buffer[skip : skip + size].reshape(shape)
