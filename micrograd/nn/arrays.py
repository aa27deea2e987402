"""Groups a model's scalar parameters into the named arrays that PyTorch would hold."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from micrograd.engine import Value
from micrograd.nn.containers import Sequential
from micrograd.nn.mlp import Layer
from micrograd.nn.module import Module, members
from micrograd.nn.recurrent import Recurrent

Grid = NDArray[Any]  # an array of the model's own Values


def named_grids(model: Module) -> dict[str, Grid]:
    """Each parameter in its array. As in PyTorch, a shared array appears under all its names."""
    grids: dict[str, Grid] = {}

    def walk(thing: Any, prefix: str, ancestors: set[int]) -> None:
        for key, part in _parts(thing):
            name = f"{prefix}{key}"
            if _grid_shape(part, ancestors) is not None:
                if name in grids:
                    raise ValueError(f"Two of the model's parameters are both named {name!r}.")
                grids[name] = np.array(part, dtype=object)
            elif id(part) not in ancestors:  # a child may point back to its parent
                walk(part, f"{name}.", ancestors | {id(part)})

    walk(model, "", {id(model)})
    named = {id(p) for grid in grids.values() for p in grid.flat}
    if hidden := set(map(id, model.parameters())) - named:
        raise ValueError(
            f"parameters() lists {len(hidden)} Value(s) that no attribute leads to, so they have "
            "no name. Keep them on the model's `self`, in lists, dicts or modules."
        )
    return grids


def _parts(thing: Any) -> Iterable[tuple[Any, Any]]:
    """`members`, rearranged for the layers that PyTorch stores differently."""
    for key, part in members(thing):
        if isinstance(thing, Sequential) and key == "layers":
            yield from enumerate(part)
        elif isinstance(thing, Layer) and key == "neurons" and all(map(_is_plain, part)):
            yield "weight", [neuron.w for neuron in part]
            yield "bias", [neuron.b for neuron in part]
        elif isinstance(thing, Recurrent) and key == "cells":
            for k, cell in enumerate(part):
                layer, backwards = divmod(k, thing.directions)
                for name, array in members(cell):
                    yield f"{name}_l{layer}{'_reverse' if backwards else ''}", array
        else:
            yield key, part


def _is_plain(neuron: Any) -> bool:
    """True unless someone gave the neuron parameters besides `w` and `b`."""
    return set(neuron.parameters()) <= {*neuron.w, neuron.b}


def _grid_shape(part: Any, ancestors: set[int]) -> tuple[int, ...] | None:
    """The shape of a parameter or of evenly nested lists of them; None for anything else."""
    if isinstance(part, Value):
        return None if part._prev or part._op else ()
    if isinstance(part, Mapping) or hasattr(part, "parameters") or id(part) in ancestors:
        return None
    ancestors = ancestors | {id(part)}
    shapes = [_grid_shape(item, ancestors) for _, item in members(part)]
    if len(set(shapes)) != 1 or shapes[0] is None:
        return None
    return (len(shapes), *shapes[0])
