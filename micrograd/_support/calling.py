"""For type checkers only: an Op gives a float for floats, and a Value for Values."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar, cast, overload


class _Value(Protocol):
    """A Value, which cannot be imported here because the engine is built on the Ops."""

    def _apply(self, op: Any, *inputs: Any) -> Any: ...


V = TypeVar("V", bound=_Value)


class _FloatsOrValues(Protocol):
    @overload
    def __call__(self, *inputs: float) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *inputs: V | float) -> V: ...


def floats_or_values(call: Callable[..., Any]) -> _FloatsOrValues:
    return cast(_FloatsOrValues, call)
