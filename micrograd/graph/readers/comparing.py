"""The one way to ask whether two numbers are the same."""

import math
from functools import partial


def close(a: float, b: float, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    """As `math.isclose`, except that nan matches nan."""
    return math.isclose(a, b, rel_tol=rel_tol, abs_tol=abs_tol) or (a != a and b != b)


# As far as float32 can tell, since a learner's class may use it.
roughly = partial(close, rel_tol=1e-5, abs_tol=1e-6)
