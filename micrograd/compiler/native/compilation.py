"""How functions are handed to Numba, and how the result is kept on disk."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from micrograd import optim

F = TypeVar("F", bound=Callable[..., Any])

# Nothing allocates, so reference counting (_nrt) is off: threads would contend for the counts.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def native(function: F) -> F:
    """Compile a function that only other native functions call."""
    return cast(F, numba.njit(function, no_cpython_wrapper=True, **_OPTIONS))


def entry_point(*argument_types: Any) -> Callable[[F], F]:
    """Compile a function that Python calls, or load it if this install has done so before."""

    def compile_now(function: F) -> F:
        function.__qualname__ += f"_{_fingerprint()}"  # the name of its file in the cache
        try:
            compiled = numba.njit(function, cache=True, **_OPTIONS)
        except RuntimeError:  # no folder is writable
            compiled = numba.njit(function, **_OPTIONS)
        with event.install_listener("numba:compile", _NOTICE):
            compiled.compile(argument_types)
        compiled.disable_compile()
        return cast(F, compiled)

    return compile_now


@cache
def _fingerprint() -> str:
    """Numba notices edits to a function's own file only, and ours span several."""
    here = Path(__file__).parent
    sources = [*sorted(here.glob("*.py")), here.parent / "layout.py", Path(optim.__file__)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


class _Notice(event.Listener):  # type: ignore[misc]
    """Explains the wait. The event fires only when the cache has nothing."""

    given = False

    def on_start(self, _: Any) -> None:
        if not self.given:
            print("micrograd: compiling the kernels, once per install ...", file=sys.stderr)
            self.given = True

    def on_end(self, _: Any) -> None:
        pass


_NOTICE = _Notice()
