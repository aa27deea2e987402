"""The one walk through a model, which finds its parameters, its modules and their names."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from functools import singledispatch
from types import NoneType, SimpleNamespace
from typing import Any

from micrograd._support.walking import is_leaf
from micrograd.engine import Value

Path = tuple[Any, ...]  # the attribute names, indices and keys that lead to a part
Parts = Iterable[tuple[Any, Any]]

_SETTINGS = frozenset((bool, int, float, str, NoneType))  # nothing lies inside these
_all_plain_values = frozenset([Value]).issuperset


def is_module(thing: Any) -> bool:
    """True for our modules, and for a learner's own class with a parameters() method."""
    return callable(getattr(thing, "parameters", None)) and not isinstance(thing, type)


def members(thing: Any) -> Parts:
    """The named parts of a module or a container; none for anything else."""
    if isinstance(thing, (list, tuple, deque)):
        return enumerate(thing)
    if hasattr(thing, "keys") and isinstance(thing, Mapping):  # hasattr is a quick filter
        return thing.items()
    if hasattr(thing, "__dataclass_fields__") and not isinstance(thing, type):
        fields = {name: getattr(thing, name, None) for name in thing.__dataclass_fields__}
        return (fields | getattr(thing, "__dict__", {})).items()
    if is_module(thing) or isinstance(thing, SimpleNamespace):
        return getattr(thing, "__dict__", {}).items()
    if getattr(thing, "dtype", None) == "object":
        return enumerate(thing.tolist() if thing.ndim else [thing.item()])
    return ()


@singledispatch
def saved_parts(thing: Any) -> Parts:
    """The parts as a weights file names them. Some layers rearrange theirs to suit PyTorch."""
    return members(thing)


def walk(
    root: Any,
    parts_of: Callable[[Any], Parts] = members,
    *,
    every_path: bool = False,
    values: dict[Any, Value] | None = None,
) -> list[tuple[Path, Any]]:
    """`root` and all that it holds, each with its path, in the order they were assigned.

    A shared part comes once, or with `every_path` once for each way to it. Given a dict as
    `values`, the Values go there instead, with no paths, which is much faster.
    """
    found: list[tuple[Path, Any]] = []
    seen = set()

    def visit(path: Path, thing: Any) -> None:
        found.append((path, thing))
        seen.add(id(thing))
        for key, part in parts_of(thing):
            kind = type(part)
            if kind in _SETTINGS:
                continue
            if values is not None and kind is list and _all_plain_values(map(type, part)):
                values.update(zip(part, part))
            elif values is not None and isinstance(part, Value):
                values[part if kind is Value else id(part)] = part  # a subclass may redefine ==
            elif id(part) not in seen:
                visit(path + (key,), part)
        if every_path:
            seen.remove(id(thing))

    visit((), root)
    return found


def find_parameters(root: Any) -> list[Value]:
    """Each leaf Value that `root` holds, once. A training loop asks for these at every step."""
    values: dict[Any, Value] = {}
    walk(root, values=values)
    return [x for x in values.values() if not (x._prev or x._op)]  # is_leaf, without the calls


def is_parameter(thing: Any) -> bool:
    return isinstance(thing, Value) and is_leaf(thing)


def dotted(path: Path) -> str:
    return ".".join(map(str, path))
