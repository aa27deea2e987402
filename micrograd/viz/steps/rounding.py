"""Rounding noise: what floats leave of a sum that cancels, as 0.1 + 0.2 − 0.3 leaves 5.6e-17."""

from collections.abc import Iterable, Sequence

from micrograd.graph.readers.reading import Graph
from micrograd.viz.steps.update import Move
from micrograd.viz.text import Numerals

TINY, CANCELLED = 1e-9, 1e-13  # a number that may be noise, and its share of the largest term
CORNERED, COMPARED = ("ReLU", "leaky_relu", "abs"), (">", "<", ">=", "<=")


def hide_noise(
    graph: Graph, grads: Sequence[float], numeral: Numerals, moves: Sequence[Move] = ()
) -> dict[int, int]:
    """Have noise written as 0, though never a number that is truly tiny.

    Return the corners: each node whose choice was made by noise, with the input that made it.
    """
    data, in_data, in_grads = graph.data, set[int](), set[int]()
    for i in (i for i, x in enumerate(data) if 0 < abs(x) < TINY):
        terms = (slope * data[j] for j, slope in zip(*graph.slopes(i)))
        is_sum = graph.ops[i] in ("+", "-", "dot")
        if not in_data.isdisjoint(graph.inputs[i]) or (is_sum and _cancels(data[i], terms)):
            in_data.add(i)
    for j in (j for j in reversed(range(len(grads))) if 0 < abs(grads[j]) < TINY):
        users = graph.users[j]
        terms = (x * grads[i] for i in users for k, x in zip(*graph.slopes(i)) if k == j)
        near = (k for i in users for k in (i, *graph.inputs[i]))
        is_inherited = not (in_grads.isdisjoint(users) and in_data.isdisjoint(near))
        if is_inherited or _cancels(grads[j], terms):
            in_grads.add(j)
    noise = {abs(data[i]) for i in in_data} | {abs(grads[j]) for j in in_grads}
    noise |= {abs(move.after) for move in moves if _cancels(move.after, [move.before])}
    # 16 times, since a formula adds in another order than the graph.
    numeral.floor = max(numeral.floor, 16 * max(noise, default=0))
    numbers = (*data, *grads, *(move.after for move in moves if move.before))
    numeral.truly_tiny |= {abs(x) for x in numbers if abs(x) <= numeral.floor} - noise
    return {
        i: j
        for j in sorted(in_data)
        for i in graph.users[j]
        if graph.ops[i] in CORNERED or (graph.ops[i] in COMPARED and not data[graph.inputs[i][1]])
    }


def _cancels(total: float, terms: Iterable[float]) -> bool:
    return abs(total) <= CANCELLED * max(map(abs, terms), default=0)


def at_a_corner(place: str, op: str) -> str:
    return (
        f"{place} is 0 but for rounding, which is a corner of {op}. There, exact arithmetic and "
        "the computer can choose different slopes. Change an input a little to avoid it."
    )
