"""The reverse sweep, with the gradients kept beside the graph so that no `.grad` changes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from micrograd.graph.readers.reading import Graph

Slopes = tuple[Sequence[int], Sequence[float]]  # a node's inputs, and ∂node/∂input for each


def sweep(
    order: Iterable[int], slopes_of: Callable[[int], Slopes], grads: list[float] | dict[int, float]
) -> Iterator[tuple[int, Slopes, list[float]]]:
    """Have each node in turn add upstream × local to the `grads` of its inputs.

    After each turn, yield the node, its slopes, and the gradients that its inputs had before.
    """
    for i in order:
        inputs, slopes = slopes_of(i)
        upstream, before = grads[i], [grads[j] for j in inputs]
        for j, local in zip(inputs, slopes):
            if upstream and local:  # a zero passes nothing on, even through an infinite slope
                grads[j] += upstream * local
        yield i, (inputs, slopes), before


def gradients(
    graph: Graph,
    of: int | None = None,
    order: Iterable[int] | None = None,
    slopes_of: Callable[[int], Slopes] | None = None,
) -> dict[int, float]:
    """∂of/∂node, for constants too. By default, of the root through all nodes' true slopes."""
    top = len(graph) - 1 if of is None else of
    grads = defaultdict(float, {top: 1.0})
    order = range(top, -1, -1) if order is None else order
    for _ in sweep(order, slopes_of or graph.slopes, grads):
        pass
    return grads
