"""Telling which operation made a node of a learner's class, from its name and its numbers."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from micrograd import ops
from micrograd.graph.op_names import BINARY, UNARY, plain_name, recorded_name
from micrograd.graph.remaking import remade, slopes_or_none
from micrograd.graph.structure import Node, example, is_node, listed_inputs

KINKS = {"relu": (0.0, 0.5, 1.0), "abs": (-1.0, 0.0, 1.0)}  # the slopes that will do at 0
UNDEFINED = (ArithmeticError, ValueError, TypeError)


@dataclass(frozen=True)
class Candidate:
    """An operation on a node's inputs, with its true slope for each distinct one."""

    name: str
    slopes: tuple[float, ...]
    operands: Sequence[Any] = field(compare=False)
    result: float = field(compare=False)


def close(a: float, b: float) -> bool:
    """Equal as far as float32 can tell, since a learner's class may use it."""
    return math.isclose(a, b, rel_tol=1e-5, abs_tol=1e-6) or (a != a and b != b)


def identify(node: Node, inputs: Sequence[Node]) -> list[Candidate]:
    """The operations that may have made the node.

    Where several fit its numbers, such as 2 + 2 and 2 * 2, those are kept from which its class
    makes just such a node. The result is empty where the class works the operation out wrongly, or
    might be right about one that we do not know.
    """
    cls: Any = type(node)
    methods = (getattr(cls, f"__{x}__", None) for x in ("add", "mul", "sub", "truediv"))
    made = maker(node, inputs) if len(inputs) == 2 and _miscalculates(cls, *methods) else None
    if made and not close(made.result, node.data):
        return []
    name = plain_name(node)
    options = list(_candidates(node, name, inputs))
    exact = [x for x in options if math.isclose(x.result, node.data, rel_tol=1e-12)]
    slack = 1e-6 if name else 0.0  # for float32, in which a formula may lose a small result
    rough = [x for x in options if math.isclose(x.result, node.data, rel_tol=1e-5, abs_tol=slack)]
    fits = list(dict.fromkeys(exact or rough))
    at_zero = len(inputs) == 1 and inputs[0].data == 0  # where kinks lie, and many functions meet
    doubtful = not name and len(inputs) == 1 and (at_zero or _hides_constants(cls))
    if len(fits) > 1 or (fits and (doubtful or at_zero)):
        claimed = slopes_or_none(node, _distinct(inputs))
        if claimed and at_zero:
            fits = [
                replace(x, slopes=(*claimed,)) if claimed[0] in KINKS.get(x.name, ()) else x
                for x in fits
            ]
        alike = [fit for fit in fits if _makes(fit, node, inputs, claimed)]
        agreeing = [fit for fit in fits if claimed and all(map(close, fit.slopes, claimed))]
        if alike or agreeing:
            return alike or agreeing
    return [] if doubtful else fits


def maker(node: Node, inputs: Sequence[Node]) -> Candidate | None:
    """The operation from which the class makes just such a node, rightly if there is one."""
    claimed = slopes_or_none(node, _distinct(inputs))
    found = [x for x in _candidates(node, "", inputs) if _makes(x, node, inputs, claimed)]
    return max(found, key=lambda x: close(x.result, node.data), default=None)


def _makes(
    candidate: Candidate, node: Node, inputs: Sequence[Node], claimed: list[float] | None
) -> bool:
    """True if the class's version gives the node's number, name and derivatives, right or wrong."""
    if not (made := remade(node, candidate.name, candidate.operands)):
        return False
    twin, leaves = made
    if not close(twin.data, node.data) or plain_name(twin) != plain_name(node):
        return False
    slopes = slopes_or_none(twin, [leaves[id(x)] for x in _distinct(inputs)])
    return all(map(close, slopes, claimed)) if slopes and claimed else slopes == claimed


@lru_cache(maxsize=8)
def _miscalculates(cls: type, *methods: Any) -> bool:
    """True if one of + * - / gives a wrong number, which another of them might seem to explain.

    The methods are passed so that the answer is not kept once one of them has been replaced.
    """
    for symbol, method in zip("+*-/", methods):
        with suppress(Exception):
            if not close(method(cls(3.0), cls(5.0)).data, BINARY[symbol].forward(3.0, 5.0)):
                return True
    return False


def _distinct(inputs: Sequence[Node]) -> list[Node]:
    return list({id(x): x for x in inputs}.values())


def _candidates(node: Node, name: str, inputs: Sequence[Node]) -> Iterator[Candidate]:
    for symbol, op, operands in _attempts(node, name, inputs):
        numbers = [float(x.data if is_node(x) else x) for x in operands]
        with suppress(*UNDEFINED):
            out, slopes = op.forward(*numbers), dict.fromkeys(map(id, inputs), 0.0)
            for x, slope in zip(operands, op.derivatives(out, *numbers)):
                if id(x) in slopes:
                    slopes[id(x)] += slope
            yield Candidate(symbol, tuple(slopes.values()), operands, out)


def _attempts(
    node: Node, name: str, inputs: Sequence[Node]
) -> Iterator[tuple[str, ops.Op, Sequence[Any]]]:
    """Each operation that the name allows, with each way of arranging its operands."""
    if len(inputs) == 2:
        for symbol, op in BINARY.items():
            if name in ("", symbol):
                yield from ((symbol, op, inputs), (symbol, op, inputs[::-1]))
    elif len(inputs) == 1:
        (x,), out = inputs, float(node.data)
        for function, op in UNARY.items():
            offered = hasattr(node, function) or hasattr(node, f"__{function}__")
            if name == function or (not name and offered):
                yield function, op, inputs
        if name in ("", "**"):
            for k in _exponents(recorded_name(node)):
                yield f"**{k:g}", ops.fixed_power, (x, k)
        if name in ("+", "*"):  # a set lists x + x once, and a plain number may not be listed
            yield name, BINARY[name], (x, x)
            if name == "+" or x.data:
                yield name, BINARY[name], (x, out - x.data if name == "+" else out / x.data)
    elif name in ("+", "sum"):
        yield name, ops.Op(name, lambda *xs: sum(xs), lambda out, *xs: [1.0] * len(xs)), inputs


def _exponents(recorded: str) -> list[float]:
    if written := re.search(r"-?\d+\.?\d*(e-?\d+)?", recorded):
        return [float(written[0])]
    return [k / 2 for k in range(-8, 17) if k not in (0, 2)]


def _hides_constants(cls: type) -> bool:
    """True if x * 3 has no node for the 3. Any node with one input might then be such a product."""
    made = example(cls, "__mul__", plain=True)
    return made is not None and len(listed_inputs(made[1])) < 2
