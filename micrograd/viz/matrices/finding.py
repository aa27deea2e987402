"""Which arrays get a box. Each node belongs to at most one, and others are views of those."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import chain, count, groupby
from keyword import kwlist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from micrograd.engine import Value
from micrograd.graph.readers.reading import Graph, label_of, takes_gradient
from micrograd.value_arrays.computing import mapped, note_on
from micrograd.viz.matrices.limits import MOST_ARRAYS, MOST_NODES, MOST_NUMBERS, TooLarge
from micrograd.viz.matrices.variables import Named, variables_in

Cells = NDArray[np.intp]  # positions in the graph
Owners = dict[int, "Matrix"]


@dataclass(eq=False)
class Matrix:
    """A named array of nodes, with any number of axes. A single Value has none."""

    name: str
    cells: Cells
    made_of: list[int] = field(default_factory=list)  # its computed cells and the unnamed nodes
    inputs: list["Matrix"] = field(default_factory=list)
    is_view: bool = False  # its nodes are another array's, as in E[ids] or W.reshape(6)

    @property
    def positions(self) -> list[int]:
        return [int(i) for i in self.cells.flat]


class Arrays:
    """`matrices` has inputs before their users, and the root last. `graph` is the root's graph,
    followed by any cells that the root does not use. `views` have no box until they are used."""

    def __init__(self, graph: Graph, namespace: Mapping[str, Any], layers: list[Named]) -> None:
        self.root = len(graph) - 1
        self._variables, self._taken = set(map(str, namespace)), {"np", "range", "float", *kwlist}
        theirs, self.plain, self.in_tuples = variables_in(namespace, graph)
        theirs += [(label, np.array(x, object)) for x in graph.nodes if (label := label_of(x))]
        root = graph.nodes[-1]
        names = (name for name, nodes in theirs if nodes.size == 1 and nodes.item() is root)
        last = next(names, "loss"), np.array(root, object)
        found = [(name, x) for name, x in layers + theirs if all(y is not root for y in x.flat)]
        chosen = [*_without_overlaps(found), last]
        if sum(nodes.size for _, nodes in chosen) > MOST_NUMBERS:
            raise TooLarge(MOST_NUMBERS, "numbers in its arrays")
        self.graph = _with_operands(graph.extended(x for _, nodes in chosen for x in nodes.flat))
        self.data = np.array(self.graph.data)
        own = {(name, nodes.tobytes()) for name, nodes in theirs}

        def matrix(name: str, nodes: NDArray[Any], is_view: bool = False) -> Matrix:
            cells = self.cells_of(nodes)
            # The X of a model may be the user's X, if that holds the same plain numbers.
            is_theirs = np.array_equal(dict(self.plain).get(name, ()), self.data[cells])
            is_theirs |= (name, nodes.tobytes()) in own
            return Matrix(self.new_name(name, is_theirs), cells, is_view=is_view)

        self.matrices = [matrix(name, nodes) for name, nodes in chosen]
        self._drop_leftovers()
        self._put_in_order()
        # Another class may have no constants, and wrap every plain number in a leaf.
        weights = [isinstance(x, Value) and x.requires_grad for x in self.graph.nodes]
        self.is_plain = np.array([x.is_leaf for x in self.graph.records]) & ~np.array(weights)
        self.is_plain[list(self.owner)] = False
        self.views, known = [], {(nodes.shape, nodes.tobytes()) for _, nodes in chosen}
        for name, nodes in theirs:
            positions = [self.graph.index.get(id(x)) for x in nodes.flat]
            key = nodes.shape, nodes.tobytes()  # for objects, the bytes are their addresses
            is_new = 1 < nodes.size < MOST_NUMBERS and key not in known
            if is_new and None not in positions and not self.owner.keys().isdisjoint(positions):
                known.add(key)
                self.views.append(matrix(name, nodes, is_view=True))
        # After `if` or `max`, the graph has only the branch taken, so other numbers may use what
        # Python has `compared` in another way. It may also have been `chosen` in the place of
        # something else, unless the small and the large cells of its array went different ways.
        self.compared = {i for i, x in enumerate(self.graph.nodes) if hasattr(x, "_compared")}
        self.chosen, ops, users = set(self.compared), self.graph.ops, self.graph.users
        for cells in (self.compared.intersection(m.positions) for m in self.matrices):
            rising = sorted(cells, key=lambda i: self.data[i])
            ways = [tuple(sorted((ops[j], not self.data[j]) for j in users[i])) for i in rising]
            if 1 < len(set(ways)) == len(list(groupby(ways))):
                self.chosen -= cells

    def cells_of(self, nodes: NDArray[Any]) -> Cells:
        return np.array([self.graph.find(x) for x in nodes.flat], np.intp).reshape(nodes.shape)

    def new_name(self, wanted: str, is_theirs: bool = False) -> str:
        """One that can stand in a formula. It is no other array's, gradient's or variable's."""
        name = wanted
        if not name.isidentifier():
            name = re.sub(r"[\W_]+", "_", name, flags=re.A).strip("_")
        name = name if name.isidentifier() else f"v{name}"
        avoided = self._taken | self._variables - ({wanted} if is_theirs else set())
        names = chain([name], (f"{name}_{k}" for k in count(2)))
        name = next(x for x in names if x not in avoided and f"d{x}" not in self._taken)
        self._taken |= {name, f"d{name}"}
        return name

    def adopt(self, cells: Cells) -> None:
        """A box for leaves that learn but have no name, which must not pass for constants."""
        if len(self.matrices) == MOST_ARRAYS:
            raise TooLarge(MOST_ARRAYS, "arrays")
        cells = cells if np.unique(cells).size == cells.size else np.unique(cells)
        self.matrices.insert(0, matrix := Matrix(self.new_name("U"), cells))
        self.owner.update(dict.fromkeys(matrix.positions, matrix))
        self.is_plain[cells] = False

    def _drop_leftovers(self) -> None:
        """A loop's variable still names its last number or row. It shows by having unnamed twins:
        nodes made by the same operations from the same arrays."""
        inputs, owner = self.graph.inputs, {i: m for m in self.matrices for i in m.positions}
        rows = {matrix: matrix.cells.flat[0] for matrix in self.matrices if matrix.cells.ndim < 2}
        suspects = [row for row, first in rows.items() if inputs[first] and first != self.root]
        if not suspects:
            return
        recipes: list[int] = []
        for i, op in enumerate(self.graph.ops):
            made = (op, *(recipes[j] for j in inputs[i])) if inputs[i] else owner.get(i)
            recipes.append(hash(made))
        unnamed = Counter(recipe for i, recipe in enumerate(recipes) if i not in owner)
        for matrix in suspects:
            if unnamed[recipes[matrix.cells.flat[0]]] >= 2 * matrix.cells.size:
                self.matrices.remove(matrix)

    def _put_in_order(self) -> None:
        """An array that is made from itself, such as an RNN's states, is split into its steps."""
        while True:
            if len(self.matrices) > MOST_ARRAYS:
                raise TooLarge(MOST_ARRAYS, "arrays")
            self.owner = {i: matrix for matrix in self.matrices for i in matrix.positions}
            for matrix in self.matrices:
                matrix.made_of, matrix.inputs = behind(self.graph, matrix.positions, self.owner)
            try:
                order = list(TopologicalSorter({m: m.inputs for m in self.matrices}).static_order())
            except CycleError as error:
                knot = max(error.args[1], key=lambda matrix: matrix.cells.ndim)
                self.matrices.remove(knot)
                notes = mapped(lambda i: id(note_on(self.graph.nodes[i])), cells := knot.cells)
                time = next((k for k in range(cells.ndim) if len({*notes.take(0, k).flat}) == 1), 0)
                for k, row in enumerate(np.moveaxis(cells, time, 0) if cells.ndim > 1 else []):
                    self.matrices.append(Matrix(self.new_name(f"{knot.name}_{k}"), row))
            else:
                self.matrices = sorted(order, key=lambda matrix: matrix is self.owner[self.root])
                return


def behind(graph: Graph, cells: list[int], owner: Owners) -> tuple[list[int], list[Matrix]]:
    """These nodes with the unnamed ones that they are made from, and the arrays beyond."""
    nodes, reached = list(cells), dict[Matrix, None]()
    seen = set(nodes)
    for i in nodes:
        for j in graph.inputs[i]:
            if j in owner:
                reached[owner[j]] = None
            elif j not in seen:
                seen.add(j)
                nodes.append(j)
    return [i for i in nodes if graph.inputs[i]], list(reached)


def _with_operands(graph: Graph) -> Graph:
    """With every cell of the arrays that NumPy worked on, even where the root uses only some."""
    done, seen = 0, set[int]()
    while done < len(graph):
        notes = {id(note): note for x in graph.nodes[done:] if (note := note_on(x))}
        operands = [x for key, note in notes.items() if key not in seen for x in note.operands]
        done, seen = len(graph), seen | notes.keys()
        graph = graph.extended(cell for x in operands if x.dtype == object for cell in x.flat)
        if len(graph) > MOST_NODES:
            raise TooLarge(MOST_NODES, "nodes")
    return graph


def _without_overlaps(found: list[Named]) -> list[Named]:
    """Of W, W.T and W[0], keep W. Of W, b and a list of all parameters, keep W and b.
    Of H, and H with a column of 1s, keep H."""
    ids = [set(map(id, nodes.flat)) for _, nodes in found]
    arrays = [own for own, (_, nodes) in zip(ids, found) if len(own) == nodes.size > 1]
    used, kept = set[int](), []
    for k in sorted(range(len(found)), key=lambda k: -len(ids[k])):
        if len(ids[k]) < found[k][1].size or not used.isdisjoint(ids[k]):
            continue
        parts = [own for own in arrays if own < ids[k]]
        singles = [own for own in ids if len(own) == 1] if parts else []
        singles += [{id(x)} for x in found[k][1].flat if parts and not takes_gradient(x)]
        is_original = getattr(found[k][1], "is_original", False)  # from to_values
        is_original |= getattr(note_on(found[k][1].flat[0]), "shape", None) == found[k][1].shape
        if is_original or not ids[k] <= set().union(*parts, *singles):
            used |= ids[k]
            kept.append(k)
    return [found[k] for k in sorted(kept)]
