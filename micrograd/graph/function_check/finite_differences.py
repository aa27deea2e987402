"""Judging a claimed slope by finite differences, at any scale and at kinks.

No one step size suits every function: a large one feels curvature, and a small one rounding.
So a slope is right if any step size confirms it, and wrong if two miss it by the same amount.
"""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

ROUNDING = 16 * sys.float_info.epsilon
OUT_OF_DOMAIN = (ArithmeticError, ValueError, IndexError, TypeError)  # TypeError: it was complex


@dataclass
class Slope:
    """A slope as one nudge measured it and as it is claimed to be, give or take `noise`."""

    measured: float
    claimed: float
    noise: float
    is_local: bool  # the nudge changes the function only a little


def slope_between(
    old: float, change: float, step: float, claim: float, weight: float
) -> list[Slope]:
    """One slope, or none if the numbers overflow.

    `weight` is the size of the numbers, beyond the result, whose rounding errors the result holds.
    """
    if not (step and math.isfinite(change / step)):
        return []
    noise = ROUNDING * (abs(old) + abs(change) + weight) + sys.float_info.min
    is_local = old == 0 or max(abs(change), abs(claim * step)) <= 0.01 * abs(old)
    return [Slope(change / step, claim, noise / abs(step), is_local)]


def slopes_of(
    f: Callable[..., float], at: Sequence[float], k: int, claim: float, weight: float, h: float
) -> list[Slope]:
    """The right and left slopes of a function of floats, along its argument number `k`."""
    old, sides = f(*at), []
    for moved in (at[k] + h, at[k] - h):
        with suppress(*OUT_OF_DOMAIN):
            new = float(f(*at[:k], moved, *at[k + 1 :]))
            sides += slope_between(old, new - old, moved - at[k], claim, weight)
    return sides


def disproof(
    sides_at: Callable[[float], list[Slope]], x: float, rtol: float
) -> tuple[float, Slope] | None:
    """A step size that shows the claim to be wrong, with the slope there; None if there is none.

    `sides_at(h)` measures from x to x + h and to x − h, as far as the function is defined.
    """
    rows = {}
    for h in _step_sizes(x):
        if sides := sides_at(h):
            if _agrees(_mean(sides), rtol):
                return None
            # A step across 0 may cross a kink, so it counts only if the function barely changes.
            if x == 0 or h < abs(x) or (len(sides) == 2 and _mean(sides).is_local):
                rows[h] = sides
    found = []
    for h, larger in pairwise(sorted(rows)):
        fine, coarse = _mean(rows[h]), _mean(rows[larger])
        miss = _miss(rows[h], rtol)
        same_miss = miss and math.isclose(miss, _miss(rows[larger], rtol), rel_tol=0.05)
        if larger > 2 * h and same_miss and _has_settled(fine, coarse):
            found.append((abs(fine.measured - coarse.measured) + fine.noise, h, fine))
    return min(found, key=lambda row: row[0])[1:] if found else None


def _step_sizes(x: float) -> Iterator[float]:
    powers = (6, 4, 8, 2, 10, 12, 14, 5, 3, 7)  # the likeliest first
    yield from (10.0**-k * (abs(x) or 1.0) for k in powers)
    if 0 < abs(x) < 0.01:  # a tiny input may be added to something much larger
        yield from (10.0**-k for k in powers)


def _mean(sides: Sequence[Slope]) -> Slope:
    a, b = sides[0], sides[-1]
    measured, claimed = a.measured / 2 + b.measured / 2, a.claimed / 2 + b.claimed / 2
    return Slope(measured, claimed, a.noise, a.is_local and b.is_local)


def _agrees(slope: Slope, rtol: float) -> bool:
    if slope.measured == slope.claimed == 0:
        return slope.noise < rtol  # or else the nudge may just have been too small to show
    by_luck = slope.noise > 100 * rtol * abs(slope.claimed)
    return math.isclose(slope.measured, slope.claimed, rel_tol=rtol) and not by_luck


def _miss(sides: Sequence[Slope], rtol: float) -> float:
    """How far the claim lies outside the range from the left slope to the right one."""
    misses = [s.measured - s.claimed for s in sides]
    if not all(map(math.isfinite, misses)):
        return sys.float_info.max
    allowed = max(s.noise + rtol * abs(s.claimed) for s in sides)
    if min(misses) > allowed or max(misses) < -allowed:
        return min(misses, key=abs)
    return 0.0


def _has_settled(fine: Slope, coarse: Slope) -> bool:
    """True if the measurements agree, or shrink towards 0 as those of x³ do at 0."""
    if math.isclose(fine.measured, coarse.measured, rel_tol=1e-3):
        return True
    shrinking = abs(fine.measured) < abs(coarse.measured) and math.isfinite(fine.claimed)
    return shrinking and fine.is_local and coarse.is_local
