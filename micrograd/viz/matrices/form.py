"""The backward pass from array to array: by a formula where one is known, or else by a Jacobian."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from micrograd._shared.array_types import Array
from micrograd._shared.nesting import flatten
from micrograd.graph.readers.reading import Graph
from micrograd.graph.readers.structure import is_node
from micrograd.graph.readers.sweep import gradients
from micrograd.viz.diagram.selection import Selection
from micrograd.viz.matrices import shortcuts
from micrograd.viz.matrices.arranging import PlainNumbers, listed, taken
from micrograd.viz.matrices.derivatives import ONE, added, terms
from micrograd.viz.matrices.expressions import ArrayExpr, array
from micrograd.viz.matrices.finding import Arrays, Cells, Matrix, Owners, behind
from micrograd.viz.matrices.layers import arrays_of, course_name
from micrograd.viz.matrices.limits import MOST_ENTRIES, MOST_NODES, MOST_VISITS, TooLarge
from micrograd.viz.matrices.notation import cell_name
from micrograd.viz.matrices.recognising import Recogniser
from micrograd.viz.matrices.shortcuts import Shortcut
from micrograd.viz.matrices.variables import as_nodes, is_used
from micrograd.viz.text import at_a_corner, hide_noise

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
        self._corners = hide_noise(graph, grads, selection.names.numeral)
        layers = [] if model is None else arrays_of(model, graph)
        # A view has no nodes of its own, so it cannot fall back on a Jacobian.
        for with_views in (True, False):
            self.arrays = Arrays(graph, selection.namespace or {}, layers)
            self.graph, self.matrices = self.arrays.graph, self.arrays.matrices
            self.root, self.plain = self.matrices[-1], PlainNumbers(self.arrays)
            if len(self.matrices) == 1:
                raise ValueError(
                    "The matrix form needs to know the arrays, and found none that the result was "
                    "made from. Pass names=globals(), or names=locals() in a function, or "
                    "model=your_model."
                )
            self.takes = np.array([record.takes_gradient for record in self.graph.records])
            self.grads = np.zeros(len(self.graph))
            self.grads[: len(grads)] = np.where(self.takes[: len(grads)], grads, 0.0)
            self._jacobian = cache(self._jacobian_rows)
            self._define(self.arrays.views if with_views else [])
            self._pass_back()
            if all(x.terms for x in self.links if x.user.is_view or x.source.is_view):
                break

    def _define(self, candidates: list[Matrix]) -> None:
        """Find each array's definition. A view gets a box, just before the first that uses it."""
        reader, found, views = Recogniser(self.arrays, self.plain), {}, list[Matrix]()
        for matrix in [m for m in self.matrices if m.made_of and m.name in self.arrays.in_tuples]:
            expr = reader.definition(matrix, [])
            if not expr.has("unknown") and (name := course_name(expr.maths(str).text)):
                matrix.name = self.arrays.new_name(name)
        for view in candidates:
            found[view] = reader.definition(view, views)
            views = views if found[view].has("unknown") else [*views, view]
        for matrix in [m for m in self.matrices if m.made_of]:
            found[matrix] = reader.definition(matrix, views)
            if found[matrix].has("unknown") and views:
                found[matrix] = reader.definition(matrix, [])
        self._cells_of, owner = reader.cells_of, self.arrays.owner
        boxed = {matrix.name: matrix for matrix in self.matrices + views}
        self.definitions: dict[Matrix, ArrayExpr] = {}

        def place(matrix: Matrix) -> None:
            if not matrix.is_view:  # again, since leaves with no name may have been given boxes
                matrix.made_of, matrix.inputs = behind(self.graph, matrix.positions, owner)
            if not found[matrix].has("unknown"):
                names = dict.fromkeys(found[matrix].names())
                matrix.inputs = [boxed[name] for name in names if name in boxed]
            for view in (m for m in matrix.inputs if m not in self.matrices):
                self.matrices.insert(self.matrices.index(matrix), view)
                place(view)
            self.definitions[matrix] = found[matrix]

        for matrix in [m for m in self.matrices if m.made_of]:
            place(matrix)

    def _pass_back(self) -> None:
        self.links: list[Link] = []  # in the order of the backward pass
        self.gradients = {self.root: ONE}
        for matrix in reversed(self.matrices):
            if matrix is not self.root:
                self.gradients[matrix] = self._gather(matrix)
            if matrix in self.definitions and self.has_gradient(matrix):
                self.links += self._links_from(matrix)

    def _gather(self, source: Matrix) -> ArrayExpr:
        """Its gradient, which is the scalar graph's wherever that has one for the place."""
        links, right = self.into(source), self.grads[source.cells]
        if any(link.terms for link in links) and not source.is_view:
            # A plain number among computed cells has none there, so it gets the formula's.
            is_known = self.takes[source.cells] | (source not in self.definitions)
            wanted = np.where(is_known, right, self._total(links))
            # A formula is true of smooth functions, but the engine has its own rules for 0 × inf
            # and for a leaf that changed half-way. Where those matter, only the Jacobian is true.
            if self._adds_up(links, wanted):
                right = wanted
            else:
                for link in links:
                    link.terms = []
        right = self._total(links) + np.zeros_like(right) if source.is_view else right
        is_one = len(links) == 1 and len(links[0].terms) == 1 and links[0].terms[0].equals(1)
        return ONE if is_one and source in self.definitions else array(f"d{source.name}", right)

    def has_gradient(self, matrix: Matrix) -> bool:
        return bool(self.takes[matrix.cells].any())

    def data(self, matrix: Matrix) -> ArrayExpr:
        return array(matrix.name, self.arrays.data[matrix.cells])

    @cached_property
    def shortcuts(self) -> dict[Matrix, Shortcut]:
        found = {}
        for matrix in (m for m in reversed(self.matrices) if self.into(m) and not m.is_view):
            short = self._cross_entropy(matrix, self.later(matrix))
            if short and not ((long := self.chain(matrix)) and long.code() == short.formula.code()):
                found[matrix] = short
        # In A = sigmoid(X @ W) the scores have no box, so the short form goes into dW itself.
        for link in self.links:
            expr, source = self.definitions[link.user], link.source
            if expr.kind not in ("sigmoid", "softmax") or source in found or not self.chain(source):
                continue
            cells, later = self._cells_of.get(scores := expr.args[0]), self.later(source)
            if cells is not None and (short := self._cross_entropy(Matrix("", cells), later)):
                uses = terms(scores, short.formula, scores)
                own = [term for use, term in uses if use.detail == source.name]
                others = [term for x in self.into(source) if x is not link for term in x.terms]
                found[source] = short._replace(formula=added(own + others))
        return found

    def _cross_entropy(self, scores: Matrix, later: list[Matrix]) -> Shortcut | None:
        trained = {m.name for m in self.matrices if self.has_gradient(m)}
        parts = (x for user in later for x in self.definitions[user].parts("array"))
        given = [x for x in parts if x.detail not in trained]
        return shortcuts.cross_entropy(self.arrays, self.plain, scores, given)

    def later(self, source: Matrix) -> list[Matrix]:
        """The arrays that are made from it, directly or not."""
        found = [source]
        for matrix in self.matrices:
            found += [matrix] * any(x in found for x in matrix.inputs)
        return found[1:]

    def _links_from(self, user: Matrix) -> Iterable[Link]:
        found, unknown = defaultdict(list), set[str]()
        expr = self._without_shift(user)
        result = self.data(user) if expr is self.definitions[user] else expr
        for use, term in terms(expr, self.gradients[user], result):
            if use.kind == "unknown":
                unknown |= self._sources(use.detail, user)
            elif term.has("unknown"):
                unknown.add(use.detail)
            else:
                found[use.detail].append(term)
        sources = sorted(user.inputs, key=lambda m: (m in self.definitions, -m.cells.size))
        for source in filter(self.has_gradient, sources):
            if source.name in unknown or found[source.name]:  # a comparison passes nothing back
                yield Link(user, source, [] if source.name in unknown else found[source.name])

    def _without_shift(self, user: Matrix) -> ArrayExpr:
        """Its definition. Before a softmax, the maximum in S − S.max(…) passes nothing back."""
        expr = self.definitions[user]
        if expr.kind == "-" and expr.args[0].shape == expr.shape:
            top = expr.args[1]
            is_a_shift = top.kind == "largest" and (top.detail.keepdims or not top.shape)
            is_a_shift = is_a_shift and top.args[0].shape == expr.shape
            if is_a_shift and shortcuts.ignores_a_shift(self.arrays, user, top.detail):
                return expr.args[0]
        return expr

    def _sources(self, cells: Cells, user: Matrix) -> set[str]:
        """The arrays that these nodes are in, or were made from."""
        owner, nodes = self.arrays.owner, set(cells.ravel().tolist())
        _, sources = behind(self.graph, [i for i in nodes if owner.get(i, user) is user], owner)
        return {m.name for m in sources} | {owner[i].name for i in nodes if i in owner}

    def _total(self, links: list[Link]) -> Any:
        with np.errstate(all="ignore"):
            return sum(map(self.share, links))

    def _adds_up(self, links: list[Link], right: Array) -> bool:
        sizes = [self.gradients[link.user].value for link in links] + [right]
        noise = 1e-9 * max(np.abs(x[np.isfinite(x)]).max(initial=0) for x in sizes)
        return bool(np.allclose(self._total(links), right, 1e-7, noise, equal_nan=True))

    def share(self, link: Link, upstream: Array | None = None) -> Array:
        """The numbers that the link adds, or would add if its user had another gradient."""
        own = self.gradients[link.user]
        if link.terms and (upstream is None or own is ONE):
            return added(link.terms).value * (1.0 if upstream is None else upstream)
        if link.terms:
            return added(link.terms).swapped(own, array("", np.asarray(upstream))).value
        arriving = np.ravel(own.value if upstream is None else upstream).tolist()
        sums = [
            sum(slope * arriving[k] for k, slope in column if arriving[k])
            for column in self.columns(link)
        ]
        return np.array(sums, float).reshape(link.source.cells.shape)

    def columns(self, link: Link) -> list[list[tuple[int, float]]]:
        """For each cell of the source, the cells of the user that it moves, and how fast."""
        found: dict[int, list[tuple[int, float]]] = {i: [] for i in link.source.positions}
        for k, row in enumerate(self._jacobian(link.user)):
            for i, slope in row.items():
                if i in found and self.takes[i]:
                    found[i].append((k, slope))
        return list(found.values())

    def _jacobian_rows(self, user: Matrix) -> list[Slopes]:
        """The slopes of each cell for those of other arrays, by the paths that cross no array."""
        rows, visits, owner = [], 0, self.arrays.owner
        for top in user.positions:
            slopes = _slopes(self.graph, top, owner)
            if (visits := visits + len(slopes)) > MOST_VISITS:
                raise TooLarge(MOST_VISITS, "steps in the working of one Jacobian")
            rows.append({i: x for i, x in slopes.items() if x and i in owner and i != top})
        return rows

    def into(self, source: Matrix) -> list[Link]:
        return [link for link in self.links if link.source is source]

    def chain(self, matrix: Matrix) -> ArrayExpr | None:
        """Its gradient as the chain rule gives it. A penalty's term comes last."""
        links = sorted(self.into(matrix), key=lambda link: self.gradients[link.user] is ONE)
        if not links or not all(link.terms for link in links):
            return None
        return added([term for link in links for term in link.terms])

    def formula(self, matrix: Matrix) -> ArrayExpr | None:
        short = self.shortcuts.get(matrix)
        return short.formula if short and short.is_exact else self.chain(matrix)

    def view(self, thing: Any) -> tuple[Matrix, ArrayExpr] | None:
        """The thing as an array with a box, or another arrangement of one: W.T, or some rows."""
        nodes = nodes_in(thing, self.graph)
        if any(id(x) not in self.graph.index for x in nodes.flat):
            return None
        cells = self.arrays.cells_of(nodes)
        for matrix in self.matrices:
            if np.array_equal(matrix.cells, cells):
                return matrix, self.data(matrix)
        owners = {self.arrays.owner.get(i) for i in cells.ravel().tolist()}
        if len(owners) > 1 or not (owner := owners.pop()):
            return None
        places = np.argsort(owner.cells, None)[np.searchsorted(np.sort(owner.cells, None), cells)]
        view = taken(self.data(owner), np.asarray(places), listed)
        return (owner, view.stretched(cells.shape)) if view else None

    @property
    def corners(self) -> list[str]:
        """A sentence for each place where rounding noise made a choice."""
        found = []
        for i, j in self._corners.items():
            user = next(m for m in self.definitions if i in m.made_of)
            place = f"A number on the way to {user.name}"
            if matrix := self.arrays.owner.get(j):
                place = cell_name(matrix.name, matrix.cells.shape, matrix.positions.index(j))
            found.append(at_a_corner(place, self.graph.ops[i]))
        return found


def nodes_in(thing: Any, graph: Graph) -> Any:
    """The thing as an array of nodes, which the graph must use."""
    nodes = as_nodes(thing)
    if nodes is None and {is_node(x) for x in flatten(thing)[0]} == {True, False}:
        raise TypeError(
            "This array has plain numbers among its Values, and those have no gradient. "
            "Gather Values with np.stack, and not np.array, so that NumPy leaves none among them."
        )
    if nodes is None:
        raise TypeError(
            f"Expected a Value, or an array or even nested list of Values, got {thing!r:.60}. "
            "Plain numbers have no gradient: make the array with to_values()."
        )
    if not is_used(nodes, graph):
        raise ValueError(
            "This array is not in the graph: the result was not made from it. If you have made "
            "the array again since, call backprop again too."
        )
    return nodes


def _slopes(graph: Graph, top: int, stops: Owners) -> Slopes:
    return gradients(graph, top, sorted(behind(graph, [top], stops)[0], reverse=True))


def jacobian(graph: Graph, outputs: Any, inputs: Any) -> Array:
    """∂outputs/∂inputs by all paths, shaped like the outputs and then like the inputs."""
    ys, xs = nodes_in(outputs, graph), nodes_in(inputs, graph)
    if ys.size * xs.size > MOST_ENTRIES:
        raise TooLarge(MOST_ENTRIES, "numbers in a Jacobian")
    graph = graph.extended([*ys.flat, *xs.flat])
    tops, places = [graph.find(y) for y in ys.flat], [graph.find(x) for x in xs.flat]
    found = np.zeros((ys.size, xs.size))
    for k, top in enumerate(tops):
        slopes = _slopes(graph, top, {})
        found[k] = [slopes.get(i, 0.0) for i in places]
    return found.reshape(ys.shape + xs.shape)
