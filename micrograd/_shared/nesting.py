"""Taking nested lists, tuples and arrays apart into their leaves, and putting them back."""

from array import array
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from micrograd.engine import Value

Shape = tuple[int, ...]

_LEAF_TYPES = frozenset((float, int, Value))


class Level(NamedTuple):
    """One container: what it is, its own lengths, and how each of its items is nested."""

    container: type | None  # list, tuple or a named tuple; None for an array
    lengths: Shape  # one for each axis
    items: tuple["Level | None", ...]


Nesting = Level | None  # None for a bare leaf


def flatten(nested: Any, exact: bool = False) -> tuple[list[Any], Nesting]:
    """The leaves, row by row, and how they were nested.

    Other kinds of array and list, such as a pandas Series, are read as plain ones. With `exact`
    they are refused, because code that is handed the plain kind may give another answer.

    >>> leaves, nesting = flatten([(1, 2), 3])
    >>> leaves, nest(iter("abc"), nesting)
    ([1, 2, 3], [('a', 'b'), 'c'])
    """
    leaves: list[Any] = []
    return leaves, _gather(nested, leaves, exact)


def _gather(part: Any, leaves: list[Any], exact: bool) -> Nesting:
    kind = type(part)
    container: type | None
    lengths: Shape
    if isinstance(part, (list, range, array)):
        container, lengths = list, (len(part),)
    elif isinstance(part, tuple):
        container, lengths = kind if hasattr(part, "_make") else tuple, (len(part),)
    elif kind not in _LEAF_TYPES and _is_array(part):
        container, lengths, part = None, tuple(part.shape), part.tolist()
        if not lengths:  # a NumPy scalar
            leaves.append(part)
            return None
        for _ in lengths[1:]:
            part = [item for row in part for item in row]
    else:
        leaves.append(part)
        return None
    if exact and kind not in (container, range, array) and not _is_plain_array(kind):
        raise TypeError(
            f"A {kind.__name__} cannot be rebuilt to hold Values, and a plain array may give "
            "other answers, as it does for std(). Convert it first, with np.array(x) or list(x)."
        )
    if _LEAF_TYPES.issuperset(map(type, part)):  # the usual case, at the speed of C
        leaves += part
        return Level(container, lengths, (None,) * len(part))
    return Level(container, lengths, tuple([_gather(item, leaves, exact) for item in part]))


def _is_array(thing: Any) -> bool:
    """True for NumPy's, pandas' and PyTorch's, but not for dates, which tolist() makes ints."""
    kind = getattr(getattr(thing, "dtype", None), "kind", "")
    return hasattr(thing, "tolist") and hasattr(thing, "shape") and kind not in ("M", "m")


def _is_plain_array(kind: type) -> bool:
    name = f"{kind.__module__}.{kind.__name__}"
    return name in ("numpy.ndarray", "numpy.memmap") or name.startswith("micrograd.")


def _as_array(items: list[Any]) -> Any:
    import numpy as np  # loaded already, since an array was taken apart

    if all(issubclass(kind, float | int) for kind in set(map(type, items))):
        return np.array(items)
    from micrograd.value_arrays.value_array import ValueArray

    return np.fromiter(items, object, len(items)).view(ValueArray)


def nest(
    leaves: Iterator[Any], nesting: Nesting, as_array: Callable[[list[Any]], Any] = _as_array
) -> Any:
    """The inverse of `flatten`. `as_array` makes a flat array of some items."""
    if nesting is None:
        return next(leaves)
    container, lengths, inner = nesting
    if any(inner):
        items = [nest(leaves, x, as_array) for x in inner]
    else:
        items = list(islice(leaves, len(inner)))
    if container is list:
        return items
    if container is not None:
        return getattr(container, "_make", container)(items)
    return as_array(items).reshape(lengths)


def shape_of(nesting: Nesting) -> Shape | None:
    """The lengths, outermost first, as of an array; None if the parts differ in shape."""
    if nesting is None:
        return ()
    first, *others = {shape_of(item) for item in set(nesting.items)} or {()}
    return None if first is None or others else (*nesting.lengths, *first)


def outline(nesting: Nesting) -> object:
    """What two nestings have in common if they differ only in the kinds of their containers."""
    shape = shape_of(nesting)
    return tuple(map(outline, nesting.items)) if nesting and shape is None else shape


def describe(nesting: Nesting) -> str:
    if nesting is None:
        return "a single number"
    if (shape := shape_of(nesting)) is None:
        return f"parts of [{', '.join(map(describe, nesting.items[:8]))}]"
    return f"{'×'.join(map(str, shape))} numbers"
