"""What happens when an Op is called: numbers give a number, and Values give a Value."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar, overload


class _Value(Protocol):
    """A Value, which cannot be imported here because the engine is built on the Ops."""

    def _apply(self, op: Any, *inputs: Any) -> Any: ...


V = TypeVar("V", bound=_Value)


class OnNumbersOrValues:
    name: str
    forward: Callable[..., Any]

    @overload
    def __call__(self, *inputs: float) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *inputs: V | float) -> V: ...
    def __call__(self, *inputs: Any) -> Any:
        """Compute the result. It is a plain number, unless one of the inputs is a Value."""
        for x in inputs:
            if hasattr(x, "_apply"):  # a Value, or a stand-in for one that records a formula
                result = x._apply(self, *inputs)
                if result is NotImplemented:
                    raise TypeError(f"{self.name}() works on single numbers, and got an array.")
                return result
        return self.forward(*inputs)

    def __repr__(self) -> str:
        return f"Op({self.name!r})"
