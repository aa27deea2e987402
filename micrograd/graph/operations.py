"""Telling which operation made a node of a learner's class, from its name and its numbers."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from typing import Any

from micrograd import ops
from micrograd.graph.rules import claimed_slopes
from micrograd.graph.structure import Node, example, fields, functions_of, is_node, listed_inputs

BINARY = {"+": ops.add, "*": ops.mul, "-": ops.sub, "/": ops.div, "**": ops.power}
UNARY = {
    "neg": ops.neg, "exp": ops.exp, "log": ops.log, "tanh": ops.tanh, "relu": ops.relu,
    "sigmoid": ops.sigmoid, "sqrt": ops.sqrt, "sin": ops.sin, "cos": ops.cos, "abs": ops.absolute,
}  # fmt: skip
SYMBOLS = {
    "add": "+", "plus": "+", "mul": "*", "multiply": "*", "times": "*", "sub": "-", "subtract": "-",
    "div": "/", "truediv": "/", "divide": "/", "pow": "**", "power": "**", "^": "**", "ln": "log",
}  # fmt: skip
OP_ATTRIBUTE = re.compile(r"_*(op|oper|operation|operator|grad_fn|creator)(_?(name|type|label))?")
UNDEFINED = (ArithmeticError, ValueError, TypeError)


@dataclass(frozen=True)
class Candidate:
    """An operation that would give the node's number, with its slope for each distinct input."""

    name: str
    slopes: tuple[float, ...]


def close(a: float, b: float) -> bool:
    """Equal as far as float32 can tell, since a learner's class may use it."""
    return math.isclose(a, b, rel_tol=1e-5, abs_tol=1e-6) or (a != a and b != b)


def recorded_name(node: Node) -> str:
    """The name that the class gave the operation; for an operation object, that of its class."""
    if isinstance(getattr(node, "_op", None), str):
        return str(node._op)
    for attribute, op in fields(node).items():
        if OP_ATTRIBUTE.fullmatch(attribute) and op and not is_node(op):
            if isinstance(op, Enum):
                op = op.value if isinstance(op.value, str) else op.name
            if isinstance(op, str):
                return op
            name = _plain(getattr(op, "__name__", type(op).__name__))
            return name if name in BINARY or name in UNARY else ""
    return ""


def identify(node: Node, inputs: Sequence[Node]) -> list[Candidate]:
    """The operations that may have made the node.

    The node's own derivatives may choose between those that fit its numbers, such as 2 + 2 and
    2 * 2, but never rule all of them out. The result is empty where they might be right about an
    operation that we do not know.
    """
    name = _plain(recorded_name(node) or _method_name(node))
    distinct = list({id(x): x for x in inputs}.values())
    fits = _fitting(node, name, inputs, 1e-12) or _fitting(node, name, inputs, 1e-5)  # float32
    at_zero = len(inputs) == 1 and inputs[0].data == 0  # where kinks lie, and many functions meet
    if at_zero and any(fit.name in ("relu", "abs") for fit in fits):
        fits += [Candidate(fit.name, (s,)) for fit in fits[:1] if name for s in (0.5, 1.0)]
    doubtful = not name and len(inputs) == 1 and (at_zero or _hides_constants(type(node)))
    if len(fits) > 1 or (fits and doubtful):
        with suppress(Exception):  # their code may raise anything
            claimed = claimed_slopes(node, distinct)
            if agreeing := [fit for fit in fits if all(map(close, fit.slopes, claimed))]:
                return agreeing
    return [] if doubtful else fits


def _fitting(node: Node, name: str, inputs: Sequence[Node], rtol: float) -> list[Candidate]:
    fits = []
    for symbol, op, operands in _attempts(node, name, inputs):
        numbers = [float(x.data if is_node(x) else x) for x in operands]
        with suppress(*UNDEFINED):
            if math.isclose(out := op.forward(*numbers), node.data, rel_tol=rtol):
                slopes = dict.fromkeys(map(id, inputs), 0.0)
                for x, slope in zip(operands, op.derivatives(out, *numbers)):
                    if id(x) in slopes:
                        slopes[id(x)] += slope
                fits.append(Candidate(symbol, tuple(slopes.values())))
    return list(dict.fromkeys(fits))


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


def _method_name(node: Node) -> str:
    """The method in which the node's closure was written: tanh, from Value.tanh.<locals>.back."""
    for rule in functions_of(node):
        written_in = re.search(r"(\w+)\.<locals>\.[\w<>]+$", getattr(rule, "__qualname__", ""))
        if written_in and not written_in[1].startswith("__init") and hasattr(node, written_in[1]):
            name = written_in[1]
            return "" if name.startswith("_") and not name.endswith("__") else name
    return ""


def _plain(name: str) -> str:
    """One spelling for each operation: `*` for mul, __rmul__ and MulBackward; `**` for **2."""
    name = re.sub(r"^__r(?=add|mul|sub|truediv|pow)|_|(backward|op)$", "", name.lower()).strip()
    name = re.sub(r"^(\*\*|\^|pow)[ (]*[-\d.e]+\)?$", "**", name)
    return SYMBOLS.get(name, name)
