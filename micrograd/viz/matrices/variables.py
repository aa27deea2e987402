"""The arrays among the user's variables, and in the lists, dicts and objects that those hold."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Real
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from micrograd.graph.readers.reading import Graph
from micrograd.graph.readers.structure import is_node
from micrograd.value_arrays.masks import in_a_graph

Named = tuple[str, NDArray[Any]]
Variables = tuple[list[Named], list[Named], set[str]]
DEEPEST, MOST_PARTS = 5, 1000  # containers within one another, and items that are opened of each


class _Held(NamedTuple):
    name: str
    thing: Any
    series: int | None = None  # the id of the list that numbers it, as in hs[t]; 0 for a tuple
    is_in_object: bool = False  # there, a list of Values is a neuron's, and no array of a course


def variables_in(namespace: Mapping[str, Any], graph: Graph) -> Variables:
    """Arrays of the graph's nodes, best name first; those of plain numbers; names like cache_5."""
    level = [_Held(str(name), x) for name, x in namespace.items() if name not in ("In", "Out")]
    arrays, plain, seen = list[tuple[_Held, NDArray[Any]]](), list[Named](), set[int]()
    for _ in range(DEEPEST):
        within: list[_Held] = []
        for held in (x for x in level if not x.name.startswith("_")):
            thing = in_a_graph(held.thing)
            if (nodes := _nodes_of(thing, held.is_in_object)) is not None:
                if is_used(nodes, graph):
                    arrays.append((held, nodes))
            elif id(thing) not in seen:
                seen.add(id(thing))
                if isinstance(_first(thing), Real | np.bool_) and hasattr(thing, "__len__"):
                    with suppress(ValueError):  # its rows differ in length
                        plain.append((held.name, np.asarray(thing)))
                within += _parts(held, namespace)
        level = within
    # A word beats a number, but the last `z` of a loop should not stand out from `zs[0]` before it.
    worded = {id(held.thing) for held, _ in arrays if held.series is None}
    numbered, ranks = set[int](), {}
    for held, _ in arrays:
        if held.series and id(held.thing) not in worded:
            numbered.add(held.series)
        ranks[id(held)] = held.series not in numbered, held.series is not None
    arrays.sort(key=lambda pair: ranks[id(pair[0])])
    in_tuples = {held.name for held, _ in arrays if held.series == 0}
    return [(held.name, nodes) for held, nodes in arrays], plain, in_tuples


def is_used(nodes: NDArray[Any], graph: Graph) -> bool:
    return any(id(x) in graph.index for x in nodes.flat)


def _nodes_of(thing: Any, is_in_object: bool) -> NDArray[Any] | None:
    """A list of matrices is several arrays, and Z[Z > 0] would be another for other numbers."""
    first = _first(thing)
    if isinstance(first, Real | type) or not is_node(first) or getattr(thing, "chosen_by", None):
        return None
    is_a_stack = isinstance(thing, list | tuple) and getattr(thing[0], "ndim", 0) > 1
    is_a_neurons = is_in_object and not isinstance(thing, np.ndarray)
    return None if is_a_stack or is_a_neurons else as_nodes(thing)


def _parts(held: _Held, namespace: Mapping[str, Any]) -> Iterable[_Held]:
    thing, is_in_object = held.thing, held.is_in_object
    parts: Mapping[Any, Any] = {}
    if isinstance(thing, dict) or hasattr(type(thing), "_asdict"):
        parts = thing if isinstance(thing, dict) else thing._asdict()
    elif isinstance(thing, list | tuple):
        parts = dict(enumerate(thing[: MOST_PARTS + 1]))
    elif not isinstance(thing, type | ModuleType | np.ndarray) and not is_node(thing):
        parts, is_in_object = getattr(thing, "__dict__", {}), True
    for key, part in list(parts.items()) if len(parts) <= MOST_PARTS else []:
        name = key if isinstance(key, str) else f"{held.name}_{key}".replace("-", "minus")
        if isinstance(key, str) and held.series:  # layers[1].W
            name += f"_{held.name.rpartition('_')[2]}"
        while namespace.get(name, part) is not part:
            name = f"{held.name}_{name}"
        series = None if isinstance(key, str) else 0 if isinstance(thing, tuple) else id(thing)
        if not isinstance(part, int | float | str):
            yield _Held(name, part, series, is_in_object)


def _first(thing: Any) -> Any:
    """The first number of nested lists or of an array."""
    for _ in range(DEEPEST):
        if isinstance(thing, np.ndarray) and thing.size:
            thing = thing.flat[0]
        elif isinstance(thing, list | tuple) and thing:
            thing = thing[0]
    return thing


def as_nodes(thing: Any) -> NDArray[Any] | None:
    """The thing as an array of nodes, if it is one: even, and with nothing else in it."""
    try:
        nodes = np.asanyarray(in_a_graph(thing), object)
    except ValueError:
        return None
    return nodes if nodes.size and all(map(is_node, nodes.flat)) else None
