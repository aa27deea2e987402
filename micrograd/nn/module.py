"""The base class of every network, which finds the parameters."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Self

from micrograd.engine import Value

_DATACLASS_FIELDS = "__dataclass_fields__"  # importing dataclasses would slow `import micrograd`


class Module:
    """Anything with parameters. Subclass it, keep Values on `self`, and define `__call__`.

    A parameter is a leaf Value reachable from the attributes, through lists, tuples, dicts,
    object arrays, dataclasses, namespaces and other modules.
    """

    if TYPE_CHECKING:
        __call__: Callable[..., Any]

    def parameters(self) -> list[Value]:
        """Every parameter once, frozen ones included, in the order they were assigned."""
        return list(_find_parameters(self))

    def named_parameters(self) -> list[tuple[str, Value]]:
        """Each parameter with its path, such as `layers.0.neurons.1.w.2`."""
        found = _find_parameters(self).items()
        return [(".".join(map(str, (*path, key))), p) for p, (path, key) in found]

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

    def state_dict(self) -> dict[str, Any]:
        """A copy of the parameters as NumPy arrays, under PyTorch's names and shapes."""
        from micrograd.nn import weights  # NumPy loads only now

        return weights.state_dict(self)

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Set every parameter from arrays or PyTorch tensors. After an error none has changed."""
        from micrograd.nn import weights

        weights.load_state_dict(self, state_dict)


def members(thing: Any) -> Iterable[tuple[Any, Any]]:
    """The named parts of a module or a container; none for anything else."""
    if isinstance(thing, list | tuple | deque):
        return enumerate(thing)
    if isinstance(thing, Mapping):
        return list(thing.items())
    if getattr(thing, "dtype", None) == "object":
        return enumerate(thing.tolist() if thing.ndim else [thing.item()])
    if isinstance(thing, type):
        return ()
    fields = {name: getattr(thing, name, None) for name in getattr(thing, _DATACLASS_FIELDS, ())}
    if fields or isinstance(thing, SimpleNamespace) or callable(getattr(thing, "parameters", None)):
        return (fields | getattr(thing, "__dict__", {})).items()
    return ()


def _find_parameters(module: Module) -> dict[Value, tuple[tuple[Any, ...], Any]]:
    found: dict[Value, tuple[tuple[Any, ...], Any]] = {}
    visited = {}  # holds each container too, so that its id cannot be reused meanwhile

    def walk(thing: Any, path: tuple[Any, ...]) -> None:
        visited[id(thing)] = thing
        for key, part in members(thing):
            if isinstance(part, Value):
                if not (part._prev or part._op or part in found):
                    found[part] = (path, key)
            elif not isinstance(part, int | float | str) and id(part) not in visited:
                walk(part, (*path, key))

    walk(module, ())
    return found
