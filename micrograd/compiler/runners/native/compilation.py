"""How functions are handed to Numba, and how the result is kept on disk."""

import hashlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding
from numba.core import caching, ccallback, event

from micrograd import optim
from micrograd.compiler import tape

F = TypeVar("F", bound=Callable[..., Any])

# Nothing allocates, so reference counting (_nrt) is off: threads would contend for the counts.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_LINKED: list[Any] = []  # keeps alive the code that is called by address


def native(function: F) -> F:
    """Compile a function that only other native functions call."""
    return cast(F, numba.njit(function, no_cpython_wrapper=True, **_OPTIONS))


def inlined(function: F) -> F:
    """The same, written out at each call, where its arguments may be constants."""
    return cast(F, numba.njit(function, inline="always", **_OPTIONS))


def entry_point(*argument_types: Any) -> Callable[[F], F]:
    """Compile a function that Python calls."""

    def build(function: F) -> F:
        compiled = numba.njit(function, **_OPTIONS)
        with _cached(compiled, function):
            compiled.compile(argument_types)
        compiled.disable_compile()
        return cast(F, compiled)

    return build


def separately(*argument_types: Any) -> Callable[[F], F]:
    """Compile a large function on its own: Numba would optimise it again within each caller."""

    def link(function: F) -> F:
        compiled = ccallback.CFunc(function, (argument_types, numba.void), {}, {})
        with _cached(compiled, function):
            compiled.compile()
        name = f"micrograd_{function.__name__}"
        _LINKED.append(compiled)
        binding.add_symbol(name, compiled.address)
        return cast(F, numba.types.ExternalFunction(name, numba.void(*argument_types)))

    return link


@contextmanager
def _cached(compiled: Any, function: Callable[..., Any]) -> Iterator[None]:
    """Inside, compiling loads the function if this install has compiled it before."""
    function.__qualname__ += f"_{_fingerprint()}"  # the name of its file in the cache
    with suppress(RuntimeError):  # no folder is writable
        compiled._cache = _Cache(function)
    with _holding_ctrl_c() as pressed, event.install_listener("numba:run_pass", _Passes(pressed)):
        yield


@cache
def _fingerprint() -> str:
    """Numba notices edits to a function's own file only, and ours span several."""
    others = [Path(str(module.__file__)) for module in (optim, tape)]
    sources = [*sorted(Path(__file__).parent.glob("*.py")), *others]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """A cache only saves time, so a broken file or a full disk costs a compile and no more."""

    def load_overload(self, *key: Any) -> Any:
        try:
            return super().load_overload(*key)
        except Exception:  # unpickling a broken file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *entry: Any) -> None:
        with suppress(Exception):  # saving reads the index too, and it may still be broken
            super().save_overload(*entry)


@contextmanager
def _holding_ctrl_c() -> Iterator[list[int]]:
    """Note Ctrl-C and raise it later: inside a callback from LLVM, Python would drop it."""
    pressed: list[int] = []
    ours = threading.current_thread() is threading.main_thread()
    ours = ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if ours:
        signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    try:
        yield pressed
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
    if pressed:
        raise KeyboardInterrupt


class _Passes(event.Listener):  # type: ignore[misc]
    """Runs before each of Numba's passes, so only when the cache has nothing."""

    explained = False

    def __init__(self, pressed: list[int]) -> None:
        self._pressed = pressed

    def on_start(self, _: Any) -> None:
        if self._pressed and threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        if not _Passes.explained:
            print("micrograd: compiling the kernels, once per install ...", file=sys.stderr)
            _Passes.explained = True

    def on_end(self, _: Any) -> None:
        pass
