"""What `jit` and `batched` share: they stand in for a function, as a method and by keyword too."""

import functools
import inspect
from collections.abc import Callable, Sequence
from types import FunctionType, MethodType
from typing import Any, Self

from micrograd._shared.shelves import shelf_of
from micrograd.compiler.tracing.cache import Cache

Keywords = tuple[str, ...]  # the names of the last few arguments


class Wrapper:
    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"Compiling needs a function or a model, got {function!r:.40}.")
        functools.update_wrapper(self, function, updated=())  # type: ignore[arg-type]
        self._function = function
        self._cache = Cache[Any]({"function": function})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._function,)  # a copy starts with no traces

    def __get__(self, instance: Any, kind: type | None = None) -> Self:
        """As a method, it has traces of its own for each instance."""
        if instance is None or not isinstance(self._function, FunctionType):
            return self
        shelf = shelf_of(instance)
        if self not in shelf:
            shelf[self] = type(self)(MethodType(self._function, instance))
        bound: Self = shelf[self]
        return bound

    def _spread(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Keywords]:
        """All the arguments in one tuple, in the order of the function's parameters."""
        if not kwargs:
            return args, ()
        bound = inspect.signature(self._function).bind(*args, **kwargs)
        return (*bound.args, *bound.kwargs.values()), tuple(bound.kwargs)

    def _call(self, arguments: Sequence[Any], names: Keywords) -> Any:
        """Call the plain function on arguments that `_spread` has laid out."""
        by_position = len(arguments) - len(names)
        return self._function(*arguments[:by_position], **dict(zip(names, arguments[by_position:])))
