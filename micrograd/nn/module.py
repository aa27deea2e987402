"""The base class of every network, which finds the parameters."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

from micrograd._shared import modes
from micrograd.engine import Value
from micrograd.nn.parts import dotted, is_parameter, survey, walk
from micrograd.nn.subclassing import CallOrForward


class Module(CallOrForward):
    """Anything with parameters. Subclass it, keep Values on `self`, and define `__call__`.

    PyTorch's name for that method, `forward`, works too.

    A parameter is a leaf Value reachable from the attributes, through lists, tuples, dicts,
    object arrays, dataclasses, namespaces and other modules.
    """

    training = modes.TrainingFlag()  # False after eval() and in predict(): dropout is then off

    def parameters(self) -> list[Value]:
        """Every parameter once, frozen ones included, in the order they were assigned."""
        return survey(self).parameters.copy()

    def named_parameters(self) -> list[tuple[str, Value]]:
        """Each parameter with its path, such as `layers.0.neurons.1.w.2`."""
        return [(dotted(path), part) for path, part in walk(self) if is_parameter(part)]

    def zero_grad(self) -> None:
        """Forget the gradients, which would otherwise add up over backward passes."""
        for p in self.parameters():
            p.grad = 0.0

    def freeze(self) -> Self:
        """Hold the parameters still: they take no gradient, and optimisers skip them."""
        for p in self.parameters():
            p.requires_grad, p.grad = False, 0.0
        return self

    def unfreeze(self) -> Self:
        """Let every parameter learn again."""
        for p in self.parameters():
            p.requires_grad = True
        return self

    def train(self, mode: bool = True) -> Self:
        """Put this module and all inside it in training mode, where dropout is on."""
        if not isinstance(mode, bool):
            raise TypeError("train() only sets a mode, True or False. To learn, use fit().")
        for module in submodules(self):
            module.training = mode
        return self

    def eval(self) -> Self:
        """Put this module and all inside it in evaluation mode, where dropout is off."""
        Module.train(self, False)  # a learner's subclass may call its training loop `train`
        return self

    def state_dict(self) -> dict[str, Any]:
        """A copy of the parameters as NumPy arrays, under PyTorch's names and shapes."""
        from micrograd.nn import state_dicts  # NumPy loads only now

        return state_dicts.state_dict(self)

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Set every parameter from arrays or PyTorch tensors. After an error none has changed."""
        from micrograd.nn import state_dicts

        state_dicts.load_state_dict(self, state_dict)


def submodules(thing: Any) -> list[Module]:
    """Every Module in `thing` once, `thing` itself included. It may also be a container."""
    return [part for part in (thing, *survey(thing).inside) if isinstance(part, Module)]


@contextmanager
def in_mode(thing: Any, training: bool) -> Iterator[None]:
    """Put every Module in `thing` in this mode, and restore each one's own mode afterwards."""
    modules = submodules(thing)
    with modes.using(None):
        before = [module.training for module in modules]
    try:
        with modes.using((modes.mode.get() or modes.Mode(None)).but(modules, training)):
            yield
    finally:
        with modes.using(None):
            for module, own in zip(modules, before):
                if module.training != own:
                    module.training = own
