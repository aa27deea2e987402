"""The optimisers' own rules, from optim.py, run over arrays of weights."""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from micrograd._shared.array_types import Array
from micrograd.compiler.runners.native.compilation import native
from micrograd.optim import SGD, Adam

DESCENT, ADAM = range(2)

_sgd: Any = njit(SGD.rule, inline="always")
_adam: Any = njit(Adam.rule, inline="always")


@native
def update(
    rule: int,
    settings: Array,
    old: Array,
    new: Array,
    gradients: Array,
    trained: NDArray[np.bool_],
    first: int,
    stop: int,
) -> bool:
    """Write the next weights (row 0) and memory (further rows) to `new`. True if all finite.

    `old` stays as it is, so that a step which is not finite can be dropped whole.
    """
    moves, g = trained[first:stop], gradients[first:stop]
    w, w_next = old[0, first:stop], new[0, first:stop]
    a, b, c, d, e = settings[0], settings[1], settings[2], settings[3], settings[4]
    not_finite = 0
    if rule == DESCENT and b == 0:  # no momentum, so no memory
        for i in range(len(w)):
            stepped, _ = _sgd(w[i], g[i], (0.0,), (a, 0.0, c))
            w_next[i], not_finite = _settle(stepped, w[i], moves[i], not_finite)
    elif rule == DESCENT:
        v, v_next = old[1, first:stop], new[1, first:stop]
        for i in range(len(w)):
            stepped, (v_next[i],) = _sgd(w[i], g[i], (v[i],), (a, b, c))
            w_next[i], not_finite = _settle(stepped, w[i], moves[i], not_finite)
    else:
        m1, m2, m3, m4 = _rows(old, first, stop)
        n1, n2, n3, n4 = _rows(new, first, stop)
        for i in range(len(w)):
            stepped, (n1[i], n2[i], n3[i], n4[i]) = _adam(
                w[i], g[i], (m1[i], m2[i], m3[i], m4[i]), (a, b, c, d, e)
            )
            w_next[i], not_finite = _settle(stepped, w[i], moves[i], not_finite)
    if not_finite:  # a frozen weight may be -inf; testing for that above would slow the loops
        for i in range(len(w)):
            if moves[i] and not math.isfinite(w_next[i]):
                return False
    return True


@native
def _settle(stepped: float, kept: float, moves: bool, not_finite: int) -> tuple[float, int]:
    weight = stepped if moves else kept
    return weight, not_finite + (not abs(weight) < math.inf)


@native
def _rows(state: Array, first: int, stop: int) -> tuple[Array, Array, Array, Array]:
    return state[1, first:stop], state[2, first:stop], state[3, first:stop], state[4, first:stop]
