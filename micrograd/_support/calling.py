"""What calling an Op does: it computes on floats, and leaves Values to record a node."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar, overload


class Recorder(Protocol):
    """A Value, which cannot be imported here because the engine is built on the Ops."""

    def _apply(self, op: Any, *inputs: Any) -> Any: ...


V = TypeVar("V", bound=Recorder)


class OnFloatsOrValues:
    name: str
    forward: Callable[..., Any]

    @overload
    def __call__(self, *inputs: float) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *inputs: V | float) -> V: ...
    def __call__(self, *inputs: Any) -> Any:
        for x in inputs:
            if hasattr(x, "_apply"):
                node = x._apply(self, *inputs)
                if node is NotImplemented:
                    raise TypeError(f"{self.name}() works on single numbers, and got an array.")
                return node
        return self.forward(*inputs)

    def __repr__(self) -> str:
        return f"Op({self.name!r})"
