"""Stage 3: run a lowered tape over rows of numbers.

`backends` is the way in. It hands the work to `portable/`, which needs only NumPy and defines every
instruction, or to `native/`, which is faster.
"""

import os
from importlib import import_module


def backend_name() -> str:
    """What MICROGRAD_BACKEND says; without it, "native" if Numba works here, or else "numpy"."""
    chosen = os.environ.get("MICROGRAD_BACKEND", "")
    if chosen not in ("", "native", "numpy"):
        raise ValueError(f'Expected MICROGRAD_BACKEND to be "native" or "numpy", got {chosen!r}.')
    if chosen == "numpy":
        return chosen
    try:
        if import_module("numba").config.DISABLE_JIT:
            raise ImportError("NUMBA_DISABLE_JIT switches it off")
    except ImportError as error:
        if chosen:
            raise ImportError(
                f"MICROGRAD_BACKEND=native needs a working Numba (pip install numba), but: {error}."
                " Unset MICROGRAD_BACKEND to compile with NumPy alone."
            ) from error
        return "numpy"
    return "native"
