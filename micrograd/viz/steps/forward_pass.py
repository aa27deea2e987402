"""The arithmetic of the forward pass, written out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from micrograd import ops
from micrograd.viz.diagram.boxes import Box, data_rows
from micrograd.viz.diagram.naming import Names
from micrograd.viz.text import MOST_ROWS, count

LONGEST_CALLOUT = 40  # characters
MOST_IN_A_SENTENCE = 3  # operations

Numbers = Callable[[int], Mapping[int, float]]  # from a node to its number and its inputs' numbers


class Working(NamedTuple):
    text: str
    callout: str
    table: list[list[str]]


def calculation(names: Names, i: int, data: Mapping[int, float]) -> str:
    """`2 * (-3) = -6`"""
    result = names.numeral(data[i])
    if misfit := names.graph.records[i].misfit:
        result = f"{names.numeral(misfit.result)}, but {names[i]} holds {result}"
    return f"{names.expression(i, data)} = {result}"


def equality(names: Names, i: int, data: Mapping[int, float]) -> str:
    """`c = a * b = 2 * (-3) = -6`"""
    if misfit := names.graph.records[i].misfit:
        return f"{calculation(names, i, data)}. {misfit.cause}"
    if names.expression(i) == names.expression(i, data):
        return f"{names[i]} = {calculation(names, i, data)}"
    return f"{names.definition(i)} = {calculation(names, i, data)}"


def misfits(names: Names, only_faults: bool = False) -> Iterator[int]:
    """The nodes that do not hold what their inputs give."""
    for i, record in enumerate(names.graph.records):
        if record.misfit and (record.misfit.is_fault or not only_faults):
            yield i


def first_misfit(names: Names, only_faults: bool = False) -> str:
    found = misfits(names, only_faults)
    return next((equality(names, i, names.graph.recorded(i)) for i in found), "")


def unchecked(names: Names) -> list[str]:
    """A warning if some operation of a class of your own is unknown, so its rule was trusted."""
    if not (trusted := [i for i, record in enumerate(names.graph.records) if record.trusted]):
        return []
    others = f" and {len(trusted) - 1:,} more" if len(trusted) > 1 else ""
    cause = first_misfit(names) or "The numbers do not point to one known operation."
    return [
        f"The derivatives of {names.definition(trusted[0])}{others} cannot be checked, so your "
        f"own rule was taken on trust. {cause}"
    ]


def working(
    names: Names, box: Box, data: Sequence[float], numbers: Numbers, called: Callable[[int], str]
) -> Working:
    """The arithmetic that gives a box its value, or a summary if that would not fit a screen."""
    graph, numeral = names.graph, names.numeral
    computed = [i for i in box.nodes if graph.inputs[i]] or box.nodes  # ops.shift has no inputs
    if len(box.outputs) > 1 or len(computed) > MOST_ROWS:
        found = ", ".join(f"{key} = {text}" for key, text in data_rows(numeral, box, data))
        return Working(f"{box.name} computes its {count(len(computed), 'node')}: {found}.", "", [])
    sums = [calculation(names, i, numbers(i)) for i in computed]
    dots = [i for i in computed if graph.records[i].op is ops.dot]
    table = _products(names, dots[0], numbers(dots[0]), called) if len(dots) == 1 else []
    if len(box.nodes) == 1:
        text = equality(names, computed[0], numbers(computed[0]))
    elif len(computed) <= MOST_IN_A_SENTENCE:
        text = f"{box.name} works out {', then '.join(sums)}."
    else:
        text = f"{box.name} works out its value, {numeral(data[computed[-1]])}, in these steps."
        table = [["arithmetic"], *([line] for line in sums)]
    return Working(text, sums[-1] if len(sums[-1]) < LONGEST_CALLOUT else "", table)


def _products(
    names: Names, i: int, data: Mapping[int, float], called: Callable[[int], str]
) -> list[list[str]]:
    """A row for each term of a `dot`. If there are too many, one row sums the rest."""
    inputs, numeral = names.graph.inputs[i], names.numeral
    n = len(inputs) // 2
    terms = [
        ([called(w), numeral(data[w]), numeral(data[x])], data[w] * data[x])
        for w, x in zip(inputs[:n], inputs[n:])
    ]
    if n >= MOST_ROWS:
        rest = [product for _, product in terms[MOST_ROWS - 2 :]]
        terms[-len(rest) :] = [([f"… {len(rest):,} more", "", ""], sum(rest))]
    terms += [([called(bias), "", ""], data[bias]) for bias in inputs[2 * n :]]
    totals = accumulate(size for _, size in terms)
    rows = [[*cells, numeral(size), numeral(total)] for (cells, size), total in zip(terms, totals)]
    return [["term", "weight", "× input", "= adds", "→ sum so far"], *rows]
