"""Which arrays get a box: those with names, such that each node is in at most one."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import chain, count
from keyword import iskeyword
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from micrograd._shared.array_types import Array
from micrograd.graph.readers.reading import Graph, label_of
from micrograd.graph.readers.structure import is_node
from micrograd.viz.matrices.limits import MOST_ARRAYS, MOST_NUMBERS, TooLarge

Cells = NDArray[np.intp]  # positions in the graph
Named = tuple[str, NDArray[Any]]  # an array of nodes
DEEPEST = 3  # lists or dicts within one another, on the way to an array


@dataclass(eq=False)
class Matrix:
    """A named array of nodes, with any number of axes. A single Value has none."""

    name: str
    cells: Cells
    made_of: list[int] = field(default_factory=list)  # its computed cells and the unnamed nodes
    inputs: list["Matrix"] = field(default_factory=list)

    @property
    def positions(self) -> list[int]:
        return [int(i) for i in self.cells.flat]


class Arrays:
    """`matrices` has inputs before their users, and the root last. `graph` is the root's graph,
    followed by any cells that the root does not use."""

    def __init__(self, graph: Graph, namespace: Mapping[str, Any], layers: list[Named]) -> None:
        self.root = len(graph) - 1
        things = [(str(name), x) for name, x in namespace.items() if not str(name).startswith("_")]
        self._plain = [(name, x) for name, x in things if isinstance(_first(x), Real | np.bool_)]
        things += [(label, node) for node in graph.nodes if (label := label_of(node))]
        found = [*layers, *_arrays_in(things, graph)]
        root = graph.nodes[-1]
        names = (name for name, nodes in found if not nodes.shape and nodes.item() is root)
        found = [
            (name, nodes) for name, nodes in found if all(x is not root for x in nodes.flat)
        ] + [(next(names, "loss"), np.array(root, object))]
        chosen = _without_overlaps(found)
        if sum(nodes.size for _, nodes in chosen) > MOST_NUMBERS:
            raise TooLarge(MOST_NUMBERS, "numbers in its arrays")
        self.graph = graph.extended(x for _, nodes in chosen for x in nodes.flat)
        self.data = np.array(self.graph.data)
        self.taken = {"np"}
        self.matrices = [Matrix(self.new_name(name), self.cells_of(x)) for name, x in chosen]
        self._drop_leftovers()
        self._put_in_order()

    def cells_of(self, nodes: NDArray[Any]) -> Cells:
        return np.array([self.graph.find(x) for x in nodes.flat], np.intp).reshape(nodes.shape)

    def new_name(self, wanted: str) -> str:
        """One that can stand in a formula, and is no other array's, nor a gradient's."""
        name = (
            wanted if wanted.isidentifier() else re.sub(r"\W+", "_", wanted, flags=re.A).strip("_")
        )
        name = name if name.isidentifier() else f"v{name}"
        names = chain([name], (f"{name}_{k}" for k in count(2)))
        name = next(x for x in names if not iskeyword(x) and self.taken.isdisjoint((x, f"d{x}")))
        self.taken |= {name, f"d{name}"}
        return name

    def plain_names(self, numbers: Array) -> list[str]:
        """The variables that hold just these plain numbers."""
        fitting = ((name, x) for name, x in self._plain if hasattr(x, "__len__") and numbers.shape)
        return [
            name for name, x in fitting if len(x) == len(numbers) and np.array_equal(x, numbers)
        ]

    def behind(self, cells: Iterable[int]) -> tuple[list[int], list[Matrix]]:
        """These nodes with the unnamed ones that they are made from, and the arrays beyond."""
        inputs, owner = self.graph.inputs, self.owner
        nodes, reached = list(cells), dict[Matrix, None]()
        seen = set(nodes)
        for i in nodes:
            for j in inputs[i]:
                if j in owner:
                    reached[owner[j]] = None
                elif j not in seen:
                    seen.add(j)
                    nodes.append(j)
        return [i for i in nodes if inputs[i]], list(reached)

    def _assign(self) -> None:
        self.owner = {i: matrix for matrix in self.matrices for i in matrix.positions}

    def _drop_leftovers(self) -> None:
        """A loop's variable still names its last number or row. It shows by having unnamed twins:
        nodes made by the same operations from the same arrays."""
        self._assign()
        inputs = self.graph.inputs
        suspects = [
            matrix
            for matrix in self.matrices
            if matrix.cells.ndim < 2
            and inputs[first := matrix.cells.flat[0]]
            and first != self.root
        ]
        if not suspects:
            return
        recipes: list[int] = []
        for i, op in enumerate(self.graph.ops):
            made = (op, *(recipes[j] for j in inputs[i])) if inputs[i] else self.owner.get(i)
            recipes.append(hash(made))
        unnamed = Counter(recipe for i, recipe in enumerate(recipes) if i not in self.owner)
        for matrix in suspects:
            if unnamed[recipes[matrix.cells.flat[0]]] >= 2 * matrix.cells.size:
                self.matrices.remove(matrix)

    def _put_in_order(self) -> None:
        """An array that is made from itself, such as an RNN's states, is taken row by row."""
        while True:
            if len(self.matrices) > MOST_ARRAYS:
                raise TooLarge(MOST_ARRAYS, "arrays")
            self._assign()
            for matrix in self.matrices:
                matrix.made_of, matrix.inputs = self.behind(matrix.positions)
            try:
                order = list(TopologicalSorter({m: m.inputs for m in self.matrices}).static_order())
            except CycleError as error:
                knot = max(error.args[1], key=lambda matrix: matrix.cells.ndim)
                self.matrices.remove(knot)
                for k, row in enumerate(knot.cells if knot.cells.ndim > 1 else []):
                    self.matrices.append(Matrix(self.new_name(f"{knot.name}_{k}"), row))
            else:
                self.matrices = sorted(order, key=lambda matrix: matrix is self.owner[self.root])
                return


def _first(thing: Any) -> Any:
    """The first number of nested lists or of an array."""
    for _ in range(2 * DEEPEST):
        if isinstance(thing, np.ndarray) and thing.size:
            thing = thing.flat[0]
        elif isinstance(thing, list | tuple) and thing:
            thing = thing[0]
    return thing


def as_nodes(thing: Any) -> NDArray[Any] | None:
    """The thing as an array of nodes, if it is one: even, and with nothing else in it."""
    try:
        nodes = np.array(thing, object)
    except ValueError:
        return None
    return nodes if nodes.size and all(map(is_node, nodes.flat)) else None


def _arrays_in(things: list[tuple[str, Any]], graph: Graph) -> Iterator[Named]:
    """The arrays that the graph uses. A list or dict of several arrays gives each of them."""
    for _ in range(DEEPEST):
        within: list[tuple[str, Any]] = []
        for name, thing in things:
            if isinstance(thing, dict):
                within += [(key, x) for key, x in thing.items() if isinstance(key, str)]
            elif not isinstance(first := _first(thing), Real | type) and is_node(first):
                is_list = isinstance(thing, list | tuple)
                nodes = None if is_list and getattr(thing[0], "ndim", 0) > 1 else as_nodes(thing)
                if nodes is None and is_list:
                    within += [(f"{name}_{k}", x) for k, x in enumerate(thing)]
                elif nodes is not None and any(id(x) in graph.index for x in nodes.flat):
                    yield name, nodes
        things = [(name, x) for name, x in within if not name.startswith("_")]


def _without_overlaps(found: list[Named]) -> list[Named]:
    """Of W, W.T and W[0], keep W. Of W, b and a list of all parameters, keep W and b."""
    ids = [set(map(id, nodes.flat)) for _, nodes in found]
    arrays = [own for own in ids if len(own) > 1]
    used, kept = set[int](), []
    for k in sorted(range(len(found)), key=lambda k: -len(ids[k])):
        if len(ids[k]) < found[k][1].size or not used.isdisjoint(ids[k]):
            continue
        parts = [own for own in arrays if own < ids[k]]
        singles = [own for own in ids if len(own) == 1] if parts else []
        if not ids[k] <= set().union(*parts, *singles):
            used |= ids[k]
            kept.append(k)
    return [found[k] for k in sorted(kept)]
