"""Training mode or evaluation mode for a stretch of code, whichever modules it calls.

`fit` and `predict` set it as `no_grad` sets recording, so they need not find the modules.
"""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple


class Mode(NamedTuple):
    training: bool | None  # None leaves each module in its own mode
    on: frozenset[int] = frozenset()  # the ids of modules that are in training mode regardless
    off: frozenset[int] = frozenset()  # and of those in evaluation mode regardless

    def but(self, modules: Iterable[object], training: bool) -> "Mode":
        ids = frozenset(map(id, modules))
        if training:
            return Mode(self.training, self.on | ids, self.off - ids)
        return Mode(self.training, self.on - ids, self.off | ids)


mode: ContextVar[Mode | None] = ContextVar("mode", default=None)


@contextmanager
def using(chosen: Mode | None) -> Iterator[None]:
    token = mode.set(chosen)
    try:
        yield
    finally:
        mode.reset(token)


def evaluation() -> AbstractContextManager[None]:
    return using(Mode(training=False))


def training() -> AbstractContextManager[None]:
    """Training mode, unless the surrounding code has asked for evaluation."""
    now = mode.get() or Mode(None)
    return using(now._replace(training=True) if now.training is None else now)


class TrainingFlag:
    """`Module.training`: what the surrounding code asks for, or else the module's own mode."""

    def __init__(self, default: bool = True) -> None:
        self._default = default

    def __get__(self, module: object, kind: Any = None) -> bool:
        own: bool = getattr(module, "__dict__", {}).get("training", self._default)
        now = mode.get()
        if now is None:
            return own
        if id(module) in now.on or id(module) in now.off:
            return id(module) in now.on
        return own if now.training is None else now.training

    def __set__(self, module: object, training: bool) -> None:
        vars(module)["training"] = training
        if now := mode.get():  # so an eval() in a callback, or in the model, overrides fit's mode
            mode.set(now.but([module], training))
