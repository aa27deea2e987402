"""How functions are handed to Numba, and how the result is kept on disk."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding
from numba.core import event

from micrograd import optim

F = TypeVar("F", bound=Callable[..., Any])

# Nothing allocates, so reference counting (_nrt) is off: threads would contend for the counts.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_LINKED: list[Any] = []  # keeps alive the code that is called by address


def native(function: F) -> F:
    """Compile a function that only other native functions call."""
    return cast(F, numba.njit(function, no_cpython_wrapper=True, **_OPTIONS))


def entry_point(*argument_types: Any) -> Callable[[F], F]:
    """Compile a function that Python calls."""
    return partial(_cached, partial(numba.njit, [argument_types], **_OPTIONS))


def separately(*argument_types: Any) -> Callable[[F], F]:
    """Compile a large function on its own: Numba would optimise it again within each caller."""
    signature = numba.void(*argument_types)

    def link(function: F) -> F:
        compiled = _cached(partial(numba.cfunc, signature), function)
        name = f"micrograd_{function.__name__}"
        _LINKED.append(compiled)
        binding.add_symbol(name, compiled.address)
        return cast(F, numba.types.ExternalFunction(name, signature))

    return link


def _cached(compiler: Callable[..., Any], function: Callable[..., Any]) -> Any:
    """Compile `function` now, or load it if this install has compiled it before."""
    function.__qualname__ += f"_{_fingerprint()}"  # the name of its file in the cache
    with event.install_listener("numba:run_pass", _NOTICE):
        try:
            return compiler(cache=True)(function)
        except RuntimeError:  # no folder is writable
            return compiler()(function)


@cache
def _fingerprint() -> str:
    """Numba notices edits to a function's own file only, and ours span several."""
    here = Path(__file__).parent
    sources = [*sorted(here.glob("*.py")), Path(optim.__file__)]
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
