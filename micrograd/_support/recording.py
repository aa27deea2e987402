"""The switch that stops Values from remembering their inputs. Each thread has its own."""

from collections.abc import Callable, Generator
from contextvars import ContextVar, Token
from functools import wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

recording = ContextVar("recording", default=True)
is_recording = recording.get


class no_grad:
    """Inside `with no_grad():`, results forget their inputs and take no gradient.

    `@no_grad()` does the same for the body of a function or a generator.
    """

    def __init__(self) -> None:
        self._entries: list[Token[bool]] = []

    def __enter__(self) -> None:
        self._entries.append(recording.set(False))

    def __exit__(self, *error: object) -> None:
        recording.reset(self._entries.pop())

    def __call__(self, function: Function) -> Function:
        import inspect  # slow to load, and seldom needed

        def plain(*args: Any, **kwargs: Any) -> Any:
            with no_grad():
                return function(*args, **kwargs)

        def generator(*args: Any, **kwargs: Any) -> Any:
            return (yield from _resumed_without_grad(function(*args, **kwargs)))

        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("In an async function, write `with no_grad():` around the work.")
        wrapper = generator if inspect.isgeneratorfunction(function) else plain
        return cast(Function, wraps(function)(wrapper))


def _resumed_without_grad(body: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """Recording is off while `body` runs, and back on for its caller at each `yield`."""
    resume: Callable[[Any], Any] = body.send
    message = None
    while True:
        try:
            with no_grad():
                item = resume(message)
        except StopIteration as stop:
            return stop.value
        try:
            resume, message = body.send, (yield item)
        except BaseException as error:  # from the caller's throw() or close()
            resume, message = body.throw, error
