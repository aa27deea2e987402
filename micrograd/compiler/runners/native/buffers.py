"""Arrays in the form the kernels want them."""

import math

import numpy as np

from micrograd.compiler.runners.native.placement import LINE
from micrograd.compiler.runners.native.tiles import Array


def aligned(*shape: int) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    buffer = np.zeros(size + LINE)
    skip = -buffer.ctypes.data // buffer.itemsize % LINE
    return buffer[skip : skip + size].reshape(shape)


NO_COLUMNS = np.empty((1, 0))  # the targets, where there are none
