"""For type checkers only: how deeply a layer's output is nested follows from its input."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, cast, overload

from micrograd.engine import Value
from micrograd.functional import Scalar
from micrograd.nn.nested import Matrix, Row


class _Elementwise(Protocol):
    @overload
    def __call__(self, x: Scalar) -> Value: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, x: Sequence[Scalar]) -> Row: ...
    @overload
    def __call__(self, x: Sequence[Sequence[Scalar]]) -> Matrix: ...
    @overload
    def __call__(self, x: object) -> list[Any]: ...


class _Rowwise(Protocol):
    @overload
    def __call__(self, x: Scalar | Sequence[Scalar]) -> Row: ...
    @overload
    def __call__(self, x: Sequence[Sequence[Scalar]]) -> Matrix: ...
    @overload
    def __call__(self, x: object) -> list[Any]: ...


def elementwise(call: Callable[..., Any]) -> _Elementwise:
    """Marks a `__call__` that turns each number into a number."""
    return cast(_Elementwise, call)


def rowwise(call: Callable[..., Any]) -> _Rowwise:
    """Marks a `__call__` that turns each innermost list into a list."""
    return cast(_Rowwise, call)
