"""Walks a graph as `topological_order` does, for the tools and for pickling.

It tells nodes apart by id(), since a learner's class, or a row of data, may define == its own way.
"""

from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import Any, TypeVar

Node = TypeVar("Node")


def inputs_first(
    root: Node,
    inputs_of: Callable[[Node], Iterable[Node]] = attrgetter("_prev"),
    seen: set[int] | None = None,
) -> Iterator[Node]:
    """Each node below `root` after its inputs, and `root` last, as in `topological_order`.

    `inputs_of` is asked once for each node. Nodes whose id is in `seen` are passed over, and the
    others are added to it.
    """
    seen = set() if seen is None else seen
    seen.add(id(root))
    path = [(root, iter(inputs_of(root)))]
    while path:
        for child in path[-1][1]:
            if id(child) not in seen:
                seen.add(id(child))
                path.append((child, iter(inputs_of(child))))
                break
        else:
            yield path.pop()[0]


def is_leaf(node: Any) -> bool:
    """True if no operation made the node. One from no_grad() has no inputs, but is no leaf."""
    return not (node._prev or node._op)
