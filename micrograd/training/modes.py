"""Training mode and evaluation mode, for models that may be plain functions around modules."""

from contextlib import AbstractContextManager
from typing import Any

from micrograd.compiler.tracing.reach import Reach
from micrograd.nn.module import Module, in_mode


class Modes:
    """The modules that `roots`, the user's functions by name, can reach."""

    def __init__(self, roots: dict[str, Any]) -> None:
        reach = Reach(roots)
        self._modules = [thing for thing in reach.things if issubclass(type(thing), Module)]
        self.matter = "training" in reach.words  # or else no code asks for the mode

    def training(self) -> AbstractContextManager[None]:
        return in_mode(self._modules, True)

    def evaluation(self) -> AbstractContextManager[None]:
        return in_mode(self._modules, False)
