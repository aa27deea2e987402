"""The backward pass from array to array: by a formula where one is known, or else by a Jacobian."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from micrograd._shared.array_types import Array
from micrograd._shared.nesting import flatten
from micrograd.graph.readers.reading import Graph
from micrograd.graph.readers.structure import is_node
from micrograd.graph.readers.sweep import gradients
from micrograd.viz.diagram.selection import Selection
from micrograd.viz.matrices.derivatives import ONE, added, terms
from micrograd.viz.matrices.expressions import ArrayExpr, array, stretched
from micrograd.viz.matrices.finding import Arrays, Cells, Matrix, as_nodes
from micrograd.viz.matrices.layers import arrays_of
from micrograd.viz.matrices.limits import MOST_ENTRIES, MOST_NODES, MOST_VISITS, TooLarge
from micrograd.viz.matrices.recognising import Recogniser

Slopes = dict[int, float]  # a row of a Jacobian, by position in the graph and without its zeros


@dataclass(eq=False)
class Link:
    """What the gradient of `user` adds to that of `source`, one of its inputs."""

    user: Matrix
    source: Matrix
    terms: list[ArrayExpr]  # one for each use; none if it takes the Jacobian


class MatrixForm:
    def __init__(self, selection: Selection, grads: Sequence[float]) -> None:
        graph, model = selection.graph, selection.model
        if len(graph) > MOST_NODES:
            raise TooLarge(MOST_NODES, "nodes")
        layers = [] if model is None else arrays_of(model, graph)
        self.arrays = Arrays(graph, selection.namespace or {}, layers)
        self.graph, self.matrices = self.arrays.graph, self.arrays.matrices
        self.root = self.matrices[-1]
        if len(self.matrices) == 1:
            raise ValueError(
                "The matrix form needs to know the arrays, and found none that the result was made "
                "from. Pass names=globals(), or names=locals() in a function, or model=your_model."
            )
        self.takes = np.array([record.takes_gradient for record in self.graph.records])
        self.grads = np.zeros(len(self.graph))
        self.grads[: len(grads)] = np.where(self.takes[: len(grads)], grads, 0.0)
        recogniser = Recogniser(self.arrays)
        self.definitions = {m: recogniser.definition(m) for m in self.matrices if m.made_of}
        self._jacobians: dict[Matrix, list[Slopes]] = {}

    def has_gradient(self, matrix: Matrix) -> bool:
        return bool(self.takes[matrix.cells].any())

    def data(self, matrix: Matrix) -> ArrayExpr:
        return array(matrix.name, self.arrays.data[matrix.cells])

    def gradient(self, matrix: Matrix) -> ArrayExpr:
        return ONE if matrix is self.root else array(f"d{matrix.name}", self.grads[matrix.cells])

    @cached_property
    def links(self) -> list[Link]:
        """In the order of the backward pass."""
        links = [link for user in reversed(self.definitions) for link in self._links_from(user)]
        # A formula is true of smooth functions, but the engine has its own rules for 0 × inf and
        # for a leaf that changed half-way. Where those matter, only the Jacobian is true.
        for source in self.matrices:
            own = [link for link in links if link.source is source]
            if any(link.terms for link in own) and not self._adds_up(source, own):
                for link in own:
                    link.terms = []
        return links

    def _links_from(self, user: Matrix) -> Iterable[Link]:
        found, unknown = defaultdict(list), set[str]()
        for use, term in terms(self.definitions[user], self.gradient(user), self.data(user)):
            if use.kind == "unknown":
                unknown |= self._sources(use.detail, user)
            elif term.has("unknown"):
                unknown.add(use.detail)
            else:
                found[use.detail].append(term)
        sources = sorted(user.inputs, key=lambda m: (bool(m.made_of), -m.cells.size))
        for source in filter(self.has_gradient, sources):
            yield Link(user, source, [] if source.name in unknown else found[source.name])

    def _sources(self, cells: Cells, user: Matrix) -> set[str]:
        """The arrays that these nodes are in, or were made from."""
        owner, nodes = self.arrays.owner, set(cells.ravel().tolist())
        _, sources = self.arrays.behind(i for i in nodes if owner.get(i, user) is user)
        return {m.name for m in sources} | {owner[i].name for i in nodes if i in owner}

    def _adds_up(self, source: Matrix, links: list[Link]) -> bool:
        with np.errstate(all="ignore"):
            total, right = sum(map(self.share, links)), self.grads[source.cells]
            sizes = [self.gradient(link.user).value for link in links] + [right]
            noise = 1e-9 * max(np.abs(x[np.isfinite(x)]).max(initial=0) for x in sizes)
            return bool(np.allclose(total, right, rtol=1e-7, atol=noise, equal_nan=True))

    def share(self, link: Link) -> Array:
        """The numbers that the link adds."""
        if link.terms:
            return added(link.terms).value
        upstream = self.gradient(link.user).value.ravel().tolist()
        sums = [
            sum(slope * upstream[k] for k, slope in column if upstream[k])
            for column in self.columns(link)
        ]
        return np.array(sums, float).reshape(link.source.cells.shape)

    def columns(self, link: Link) -> list[list[tuple[int, float]]]:
        """For each cell of the source, the cells of the user that it moves, and how fast."""
        if link.user not in self._jacobians:
            cells = link.user.positions
            self._jacobians[link.user] = jacobian_rows(self.graph, cells, set(self.arrays.owner))
        found: dict[int, list[tuple[int, float]]] = {i: [] for i in link.source.positions}
        for k, row in enumerate(self._jacobians[link.user]):
            for i, slope in row.items():
                if i in found and self.takes[i]:
                    found[i].append((k, slope))
        return list(found.values())

    def into(self, source: Matrix) -> list[Link]:
        return [link for link in self.links if link.source is source]

    def formula(self, matrix: Matrix) -> ArrayExpr | None:
        links = self.into(matrix)
        if not links or not all(link.terms for link in links):
            return None
        return added([term for link in links for term in link.terms])

    def view(self, thing: Any) -> tuple[Matrix, ArrayExpr] | None:
        """The thing as an array with a box, or another arrangement of one: W.T, or some rows."""
        nodes = nodes_in(thing, self.graph)
        if any(id(x) not in self.graph.index for x in nodes.flat):
            return None
        cells = self.arrays.cells_of(nodes)
        owners = {self.arrays.owner.get(i) for i in cells.ravel().tolist()}
        if len(owners) > 1 or not (matrix := owners.pop()):
            return None
        view = Recogniser(self.arrays).view(matrix, cells)
        return None if view is None or view.has("sum") else (matrix, stretched(view, cells.shape))

    def formula_of(self, thing: Any) -> ArrayExpr | None:
        if not (view := self.view(thing)) or not (whole := self.formula(view[0])):
            return None
        return view[1].replacing(lambda x: whole if x.kind == "array" else None)


def nodes_in(thing: Any, graph: Graph) -> Any:
    """The thing as an array of nodes, which the graph must use."""
    nodes = as_nodes(thing)
    if nodes is None and {is_node(x) for x in flatten(thing)[0]} == {True, False}:
        raise TypeError(
            "This array has plain numbers among its Values, and those have no gradient. "
            "If np.maximum(Z, 0) made it, write np.vectorize(Value.relu)(Z) instead."
        )
    if nodes is None:
        raise TypeError(
            f"Expected a Value, or an array or even nested list of Values, got {thing!r:.60}. "
            "Plain numbers have no gradient: make the array with to_values()."
        )
    if not any(id(x) in graph.index for x in nodes.flat):
        raise ValueError(
            "This array is not in the graph: the result was not made from it. If you have made "
            "the array again since, call backprop again too."
        )
    return nodes


def jacobian_rows(graph: Graph, outputs: Sequence[int], stops: set[int]) -> list[Slopes]:
    """The slopes of each output for the nodes in `stops`, by the paths that cross none of them."""
    rows, visits = [], 0
    for top in outputs:
        slopes = gradients(graph, top, _behind(graph, top, stops))
        if (visits := visits + len(slopes)) > MOST_VISITS:
            raise TooLarge(MOST_VISITS, "steps in the working of one Jacobian")
        rows.append({i: x for i, x in slopes.items() if x and i in stops and i != top})
    return rows


def _behind(graph: Graph, top: int, stops: set[int]) -> list[int]:
    """The node and all that it is made from, short of the stops, in backward order."""
    nodes, seen = [top], {top}
    for i in nodes:
        new = set(graph.inputs[i]) - seen
        seen |= new
        nodes += new - stops
    return sorted(nodes, reverse=True)


def jacobian(graph: Graph, outputs: Any, inputs: Any) -> Array:
    """∂outputs/∂inputs by all paths, shaped like the outputs and then like the inputs."""
    ys, xs = nodes_in(outputs, graph), nodes_in(inputs, graph)
    if ys.size * xs.size > MOST_ENTRIES:
        raise TooLarge(MOST_ENTRIES, "numbers in a Jacobian")
    graph = graph.extended([*ys.flat, *xs.flat])
    tops, places = [graph.find(y) for y in ys.flat], [graph.find(x) for x in xs.flat]
    found = np.zeros((ys.size, xs.size))
    for k, top in enumerate(tops):
        slopes = gradients(graph, top, _behind(graph, top, set()))
        found[k] = [slopes.get(i, 0.0) for i in places]
    return found.reshape(ys.shape + xs.shape)
