"""The one walk through a model, which finds its parameters, its modules and their names."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from types import NoneType, SimpleNamespace
from typing import Any

from micrograd._support.walking import is_leaf
from micrograd.engine import Value

Path = tuple[Any, ...]  # the attribute names, indices and keys that lead to a part
Parts = Iterable[tuple[Any, Any]]

_SETTINGS = frozenset((bool, int, float, str, NoneType))  # nothing lies inside these


def is_module(thing: Any) -> bool:
    """True for our modules, and for a learner's own class with a parameters() method."""
    return callable(getattr(thing, "parameters", None)) and not isinstance(thing, type)


def members(thing: Any) -> Parts:
    """The named parts of a module or a container; none for anything else."""
    if isinstance(thing, (list, tuple, deque)):
        return enumerate(thing)
    if isinstance(thing, (Value, type)):
        return ()
    if isinstance(thing, Mapping):
        return thing.items()
    if getattr(thing, "dtype", None) == "object":
        return enumerate(thing.tolist() if thing.ndim else [thing.item()])
    names = getattr(thing, "__dataclass_fields__", ())
    fields = {name: getattr(thing, name, None) for name in names}
    if fields or isinstance(thing, SimpleNamespace) or is_module(thing):
        return (fields | getattr(thing, "__dict__", {})).items()
    return ()


def walk(
    root: Any, parts_of: Callable[[Any], Parts] = members, *, every_path: bool = False
) -> list[tuple[Path, Any]]:
    """`root` and all that it holds, each with its path, in the order they were assigned.

    A shared part comes once, or with `every_path` once for each way to it.
    """
    found: list[tuple[Path, Any]] = [((), root)]
    seen = {id(root)}

    def visit(path: Path, thing: Any) -> None:
        for key, part in parts_of(thing):
            if type(part) not in _SETTINGS and id(part) not in seen:
                seen.add(id(part))
                found.append(((*path, key), part))
                if type(part) is not Value:
                    visit((*path, key), part)
                if every_path:
                    seen.remove(id(part))

    visit((), root)
    return found


def is_parameter(thing: Any) -> bool:
    return isinstance(thing, Value) and is_leaf(thing)


def dotted(path: Path) -> str:
    return ".".join(map(str, path))
