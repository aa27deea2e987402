"""Training mode and evaluation mode, for models that may be plain functions around modules."""

from contextlib import AbstractContextManager
from typing import Any

from micrograd.compiler.tracing.reach import Reach
from micrograd.nn.module import Module, in_mode


def modules_in(function: Any) -> list[Module]:
    """The modules that a function can reach; a module's own among them."""
    return _modules(Reach({"function": function}))


def _modules(reach: Reach) -> list[Module]:
    return [thing for thing in reach.things if issubclass(type(thing), Module)]


class Modes:
    def __init__(self, model: Any, loss: Any = None) -> None:
        of_model, of_loss = Reach({"model": model}), Reach({"loss": loss})
        self.modules, self._in_loss = _modules(of_model), _modules(of_loss)
        self.matter = "training" in of_model.words | of_loss.words  # or no code asks for the mode

    def training(self) -> AbstractContextManager[None]:
        """A module that only the loss uses, such as a teacher, keeps its own mode."""
        return in_mode(self.modules, True)

    def evaluation(self) -> AbstractContextManager[None]:
        return in_mode([*self.modules, *self._in_loss], False)
