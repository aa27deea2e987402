"""The one walk through a model, which finds its parameters, its modules and their names."""

import dis
import inspect
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import singledispatch
from itertools import chain
from operator import is_
from types import NoneType, SimpleNamespace
from typing import Any

from micrograd._shared.python_state.source_code import owner_of
from micrograd._shared.shelves import shelf_of
from micrograd._support.walking import inputs_first, is_leaf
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


class Survey:
    """The parameters in a model, and the modules and containers on the way to them."""

    def __init__(self, root: Any) -> None:
        values: dict[Any, Value] = {}
        self.inside = [part for _, part in walk(root, values=values)[1:]]
        self.parameters = [x for x in values.values() if not (x._prev or x._op)]
        self.holds_results = len(self.parameters) < len(values)

    def watch(self, root: Any) -> None:
        """Note every item in every container. Comparing those is far quicker than a new walk."""
        self._lists = [x for part in (root, *self.inside) for x in _items(part) if type(x) is list]
        self._modules = [x for x in self.inside if _has_only_attributes(x)]
        self._others = [x for x in self.inside if not (type(x) is list or _has_only_attributes(x))]
        holders = self._holders(root)
        self._sizes, self._items = [*map(len, holders)], [*chain.from_iterable(holders)]

    def still_holds(self, root: Any) -> bool:
        holders = self._holders(root)
        same = map(is_, chain.from_iterable(holders), self._items)
        return [*map(len, holders)] == self._sizes and all(same)

    def _holders(self, root: Any) -> list[Collection[Any]]:
        attributes = [module.__dict__.values() for module in self._modules]
        return [_items(root), *map(_items, self._others), *attributes, *self._lists]


def _items(thing: Any) -> list[Any]:
    is_array = hasattr(thing, "flat") and getattr(thing, "dtype", None) == "object"
    return [*thing.flat] if is_array else [part for _, part in members(thing)]


def _has_only_attributes(thing: Any) -> bool:
    is_container = isinstance(thing, Collection) or hasattr(thing, "__dataclass_fields__")
    return is_module(thing) and hasattr(thing, "__dict__") and not is_container


def survey(root: Any) -> Survey:
    """A training loop asks for the parameters at every step, so a module keeps its last walk."""
    found: Survey | None = shelf_of(root).get(Survey) if is_module(root) else None
    if not (found and found.still_holds(root)):
        found = Survey(root)
        if is_module(root) and not found.holds_results:  # or it would keep an old graph alive
            found.watch(root)
            shelf_of(root)[Survey] = found
    return found


def is_parameter(thing: Any) -> bool:
    return isinstance(thing, Value) and is_leaf(thing)


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def check_no_weight_is_lost(model: Any, trained: Collection[Value] = ()) -> None:
    """Refuse a weight such as `to_values(numbers) * 0.01`, which is neither trained nor saved."""
    own = set((found := survey(model)).parameters)
    for holder, name, values in _strays(model, found):
        kind = holder if isinstance(holder, type) else type(holder)
        own.update(() if holder is kind else holder.parameters())
        lost = f"{kind.__name__}.{name} has weights that would be neither trained nor saved"
        if {x for x in values if not x._prev}.difference(own, trained):
            raise ValueError(
                f"{lost}: they are in a set, in a plain object or on the class. Keep them on "
                "`self`, in lists, dicts or a subclass of nn.Module. For a constant, use a float."
            )
        if _is_a_weight(kind, name, getattr(holder, str(name), []), values, own):
            raise ValueError(
                f"{lost}: they were computed from Values that are not parameters. Do the "
                "arithmetic on the numbers first: to_values(r * 0.01), not to_values(r) * 0.01."
            )


def _strays(model: Any, found: Survey) -> Iterator[tuple[Any, str, list[Value]]]:
    """Each attribute of a module or its class that leads to trainable Values besides parameters."""
    modules = [*filter(is_module, [model, *found.inside])]
    classes = dict.fromkeys(base for kind in {*map(type, modules)} for base in kind.__mro__)
    has_more = found.holds_results or any(map(_hidden_parts, found.inside))
    known = set(map(id, [*modules, *found.parameters]))

    def inside(thing: Any) -> list[Any]:
        parts = members(thing) or _hidden_parts(thing)
        return [part for _, part in parts if type(part) not in _SETTINGS and id(part) not in known]

    for holder in [*classes, *modules] if has_more else classes:
        for name, part in members(holder) or _hidden_parts(holder):
            held: list[Any] = list(inputs_first([part], inside))
            if values := [x for x in held if isinstance(x, Value) and x.requires_grad]:
                yield holder, name, values


def _hidden_parts(thing: Any) -> Parts:
    """Where `parameters()` does not look: in a set, and in the user's classes and plain objects."""
    kind = thing if isinstance(thing, type) else type(thing)
    if owner_of(kind.__module__) != "user" or isinstance(thing, Value) or members(thing):
        return enumerate(thing) if isinstance(thing, set | frozenset) else ()
    return vars(kind).items() if kind is thing else [("", object.__getstate__(thing))]


def _is_a_weight(kind: type, name: str, part: Any, values: list[Value], own: set[Value]) -> bool:
    """Tells it from an activation that a model keeps, by its leaves and by who assigns it."""
    if (setters := _methods_assigning(kind, name)) & {"__call__", "forward"}:
        return False
    seen: set[int] = set()
    nodes = (node for result in values if result._prev for node in inputs_first(result, seen=seen))
    leaves = {node for node in nodes if node.requires_grad and not node._prev}
    is_fixed = isinstance(part, Value | tuple) or hasattr(part, "flat")  # a list can be added to
    return not leaves <= own and (leaves.isdisjoint(own) or (is_fixed and setters == {"__init__"}))


def _methods_assigning(kind: type, attribute: str) -> set[str]:
    return {
        name
        for base in kind.__mro__
        for name, method in vars(base).items()
        if inspect.isfunction(method)
        for step in dis.get_instructions(inspect.unwrap(method))
        if step.opname == "STORE_ATTR" and step.argval == attribute
    }
