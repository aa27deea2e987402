"""A model's scalar parameters as the named arrays that PyTorch would hold."""

from collections import deque
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from micrograd._shared.array_types import Array
from micrograd._support.scalars import is_number
from micrograd.engine import Value
from micrograd.nn import parts
from micrograd.nn.parts import Parts, dotted, is_module, is_parameter, saved_parts

Grid = NDArray[Any]  # an array of the model's own Values


def named_grids(model: Any) -> dict[str, Grid]:
    """Each parameter in its array. As in PyTorch, a shared array appears under all its names.

    In place of a model it takes an array of Values, or a list or a dict of arrays and models.
    """
    by_id: dict[int, Grid | None] = {}

    def parts_of(thing: Any) -> Parts:
        by_id[id(thing)] = grid = _as_grid(thing)
        return saved_parts(thing) if grid is None else ()

    grids: dict[str, Grid] = {}
    for path, part in parts.walk(model, parts_of, every_path=True):
        name = dotted(path) or "values"
        if (grid := by_id[id(part)]) is not None:
            if name in grids:
                raise ValueError(f"Two of the model's parameters are both named {name!r}.")
            grids[name] = grid
        elif {"weight", "bias"} & {*path} and _is_mixed(part):
            raise ValueError(
                f"{name!r} holds a plain number among its parameters, which would be "
                "lost. Assign a Value there, or set the .data of the one that was there."
            )
    if not _lists_its_attributes(model):
        _check_all_named(model, set(map(id, chain(*(grid.flat for grid in grids.values())))))
    return grids


def _as_grid(part: Any) -> Grid | None:
    """`part` as an array, if it is a parameter or evenly nested lists of them. Otherwise None."""
    level = [part.tolist() if _is_object_array(part) else part]
    above: list[Any] = []  # the first list at each depth
    while level and _is_list(level[0]):
        holds_itself = any(level[0] is row for row in above)
        if holds_itself or not all(_is_list(row) and len(row) == len(level[0]) for row in level):
            return None
        above.append(level[0])
        level = list(chain.from_iterable(level))
    if not level or not all(issubclass(kind, Value) for kind in set(map(type, level))):
        return None
    if [x for x in level if x._op or x._prev]:  # the results of operations are no parameters
        return None
    return np.fromiter(level, object, len(level)).reshape([len(row) for row in above])


def _lists_its_attributes(model: Any) -> bool:
    """True if `parameters` is Module's own, which finds just the Values that have names."""
    method = getattr(model, "parameters", None)
    return getattr(method, "__module__", "") == "micrograd.nn.module"


def _check_all_named(thing: Any, named: set[int], path: tuple[Any, ...] = ()) -> None:
    """Raise if a parameter would go unsaved. Outside a model, every item must be a parameter."""
    if is_module(thing):
        if hidden := set(map(id, thing.parameters())) - named:
            raise ValueError(
                f"parameters() lists {len(hidden)} Value(s) that no attribute leads to, so they "
                "have no name. Keep them on the model's `self`, in lists, dicts or modules."
            )
    elif isinstance(thing, Mapping) or _is_list(thing):
        if not (_is_list(thing) and named.issuperset(map(id, thing))):
            for key, part in saved_parts(thing):
                _check_all_named(part, named, (*path, key))
    elif id(thing) not in named:
        got = "the result of an operation" if isinstance(thing, Value) else f"{thing!r:.40}"
        place = f" at {dotted(path)!r}" if path else ""
        raise ValueError(
            f"Expected a parameter{place}, got {got}, which would be lost. Make "
            "parameters with Value() or to_values(), and update them through their .data."
        )


def _is_mixed(part: Any) -> bool:
    return _is_list(part) and any(map(is_number, part)) and any(map(is_parameter, part))


def _is_list(thing: Any) -> bool:
    if type(thing) is list:  # the usual case, once for each row of each kernel
        return True
    is_array = _is_object_array(thing) and thing.ndim > 0
    return (is_array or isinstance(thing, list | tuple | deque)) and not is_module(thing)


def _is_object_array(thing: Any) -> bool:
    return isinstance(thing, np.ndarray) and thing.dtype == object


def state_dict(model: Any) -> dict[str, Array]:
    """See `Module.state_dict`."""
    parts.check_no_weight_is_lost(model)
    return {
        name: np.fromiter([p.data for p in grid.ravel().tolist()], float).reshape(grid.shape)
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

    places = np.concatenate([[], *(grid.ravel() for grid in grids.values())]).tolist()
    numbers = np.concatenate([[], *(arrays[name].ravel() for name in grids)])
    _check_shared(places, numbers, grids)
    for p, number in zip(places, numbers.tolist()):  # only now, when nothing can fail
        p.data = number


def _check_shared(places: list[Value], numbers: Array, grids: Mapping[str, Grid]) -> None:
    """A Value that stands in several places must be given the same number in each."""
    ids = np.fromiter(map(id, places), np.uint64, len(places))
    order = np.argsort(ids, kind="stable")
    first, second = order[:-1], order[1:]
    differ = (numbers[first] < numbers[second]) | (numbers[first] > numbers[second])
    if (clashes := differ & (ids[first] == ids[second])).any():
        k = clashes.argmax()
        names = [name for name, grid in grids.items() for _ in grid.flat]
        raise ValueError(
            f"{names[first[k]]!r} and {names[second[k]]!r} share parameters here, but differ."
        )


def _mismatches(grids: Mapping[str, Grid], arrays: Mapping[str, Array]) -> Iterator[str]:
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
        if hasattr(numbers, "tolist") and getattr(numbers, "dtype", None) != "float64":
            numbers = numbers.tolist()  # a PyTorch tensor, of any precision on any device
        return np.asarray(numbers).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise ValueError(f"{name!r} is not an array of real numbers.") from None
