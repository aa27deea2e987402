"""A model's scalar parameters as the named arrays that PyTorch would hold."""

from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from micrograd._support.arrays import Array
from micrograd._support.scalars import is_number
from micrograd.nn.parts import Parts, dotted, is_module, is_parameter, members, walk

Grid = NDArray[Any]  # an array of the model's own Values


def named_grids(model: Any) -> dict[str, Grid]:
    """Each parameter in its array. As in PyTorch, a shared array appears under all its names."""
    grids: dict[str, Grid] = {}
    for path, part in walk(model, _arrays_in, every_path=True):
        if _is_grid(part):
            if (name := dotted(path)) in grids:
                raise ValueError(f"Two of the model's parameters are both named {name!r}.")
            grids[name] = np.array(part, dtype=object)
        elif {"weight", "bias"} & {*path} and _is_mixed(part):
            raise ValueError(
                f"{dotted(path)!r} holds a plain number among its parameters, which would be "
                "lost. Assign a Value there, or set the .data of the one that was there."
            )
    named = {id(p) for grid in grids.values() for p in grid.flat}
    if hidden := set(map(id, model.parameters())) - named:
        raise ValueError(
            f"parameters() lists {len(hidden)} Value(s) that no attribute leads to, so they have "
            "no name. Keep them on the model's `self`, in lists, dicts or modules."
        )
    return grids


def _arrays_in(thing: Any) -> Parts:
    if is_module(thing) and hasattr(thing, "_named_parts"):
        return thing._named_parts()  # type: ignore[no-any-return]
    return () if _is_grid(thing) else members(thing)


def _is_grid(part: Any) -> bool:
    """True for a parameter, and for evenly nested lists of them."""
    inside = walk(part, lambda thing: members(thing) if _is_list(thing) else ())
    if not all(_is_list(thing) or is_parameter(thing) for _, thing in inside):
        return False
    try:
        grid = np.array(part, dtype=object)  # where it is uneven, its items are still lists
    except ValueError:
        return False
    return grid.size > 0 and all(map(is_parameter, grid.flat))


def _is_mixed(part: Any) -> bool:
    return _is_list(part) and any(map(is_number, part)) and any(map(is_parameter, part))


def _is_list(thing: Any) -> bool:
    is_array = isinstance(thing, np.ndarray) and thing.dtype == object
    return (is_array or isinstance(thing, list | tuple | deque)) and not is_module(thing)


def state_dict(model: Any) -> dict[str, Array]:
    """See `Module.state_dict`."""
    return {
        name: np.array([p.data for p in grid.flat], dtype=np.float64).reshape(grid.shape)
        for name, grid in named_grids(model).items()
    }


def load_state_dict(model: Any, state: Mapping[str, Any]) -> None:
    """See `Module.load_state_dict`."""
    if not isinstance(state, Mapping):
        raise TypeError(f"Expected a dict such as other.state_dict(), got {type(state).__name__}.")
    grids = named_grids(model)
    arrays = {name: _as_array(name, numbers) for name, numbers in state.items()}
    if faults := list(_mismatches(grids, arrays)):
        more = [f"and {len(faults) - 10} more"] if len(faults) > 10 else []
        raise ValueError("\n  ".join(["The weights do not fit this model:", *faults[:10], *more]))

    updates: dict[int, tuple[Any, float, str]] = {}
    for name, grid in grids.items():
        for p, number in zip(grid.flat, arrays[name].ravel().tolist()):
            _, earlier, source = updates.setdefault(id(p), (p, number, name))
            if abs(earlier - number) > 0:
                raise ValueError(f"{source!r} and {name!r} share parameters here, but differ.")
    for p, number, _ in updates.values():  # only now, when nothing can fail
        p.data = number


def _mismatches(grids: Mapping[str, Any], arrays: Mapping[str, Array]) -> Iterator[str]:
    for name, grid in grids.items():
        if name not in arrays:
            yield f"{name!r} is missing: expected shape {list(grid.shape)}"
        elif arrays[name].shape != grid.shape:
            yield f"{name!r}: expected shape {list(grid.shape)}, got {list(arrays[name].shape)}"
    for name, array in arrays.items():
        if name not in grids:
            yield f"{name!r}, of shape {list(array.shape)}, has no place in the model"


def _as_array(name: str, numbers: Any) -> Array:
    try:
        # tolist() reads a PyTorch tensor of any precision on any device.
        array = np.array(numbers.tolist() if hasattr(numbers, "tolist") else numbers)
        return array.astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise ValueError(f"{name!r} is not an array of real numbers.") from None
