"""Telling which operation made a node of a learner's class, from its name and its numbers."""

import operator
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import lru_cache
from typing import Any

from micrograd import ops
from micrograd.graph.readers import rules, structure, watching
from micrograd.graph.readers.comparing import close, roughly
from micrograd.graph.readers.structure import Node, fields, is_node, new_leaf, number_of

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
KINKS = {"relu": (0.0, 0.5, 1.0), "abs": (-1.0, 0.0, 1.0)}  # the slopes that will do at 0
Attempt = tuple[str, ops.Op, Sequence[Any], bool]  # name, Op, operands, and whether those are sure
SUM = ops.Op("sum", lambda *xs: sum(xs), lambda out, *xs: [1.0] * len(xs))
OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add, "*": operator.mul, "-": operator.sub, "/": operator.truediv,
    "**": operator.pow, "neg": operator.neg, "abs": abs,
}  # fmt: skip


@dataclass(frozen=True)
class Candidate:
    """An operation on a node's inputs, with its true slope for each distinct one."""

    name: str
    slopes: tuple[float, ...]
    op: ops.Op | None = field(compare=False)  # None if running it again would be a guess
    operands: Sequence[Any] = field(compare=False)  # nodes, then any plain number
    result: float = field(compare=False)


def identify(node: Node, inputs: Sequence[Node]) -> list[Candidate]:
    """The operations that may have made the node.

    Where several fit its numbers, such as 2 + 2 and 2 * 2, we run each in the node's class,
    and keep those that give an identical node. The result is empty if the class gets the operation
    wrong, or if it may be one that we do not know.
    """
    cls: Any = type(node)
    name, out = plain_name(node), number_of(node)
    methods = (getattr(cls, f"__{x}__", None) for x in ("add", "mul", "sub", "truediv"))
    made = maker(node, inputs) if len(inputs) == 2 and _miscalculates(cls, *methods) else None
    if made and not roughly(made.result, out):
        return []
    if name and name not in (*BINARY, *UNARY, SUM.name):  # its own spelling, such as e^ for exp
        made = maker(node, inputs)
        return [made] if made and roughly(made.result, out) else []
    options = list(candidates(node, name, inputs))
    exact = [x for x in options if close(x.result, out, 1e-12)]
    slack = 1e-6 if name else 0.0  # for float32, in which a formula may lose a small result
    fits = list(dict.fromkeys(exact or [x for x in options if close(x.result, out, 1e-5, slack)]))
    at_zero = len(inputs) == 1 and number_of(inputs[0]) == 0  # many functions agree at 0
    doubtful = not name and len(inputs) == 1 and (at_zero or _hides_constants(cls))
    if len(fits) > 1 or (fits and (doubtful or at_zero)):
        claimed = claimed_or_none(node, inputs)
        if claimed and at_zero:
            fits = [_at_kink(fit, claimed[0]) for fit in fits]
        alike = [fit for fit in fits if _makes(fit, node, inputs, claimed)]
        agreeing = [fit for fit in fits if claimed and all(map(roughly, fit.slopes, claimed))]
        if alike or agreeing:
            return alike or agreeing
    return [] if doubtful else fits


def _at_kink(fit: Candidate, slope: float) -> Candidate:
    """The class may choose another slope there than ours."""
    is_other_choice = slope != fit.slopes[0] and slope in KINKS.get(fit.name, ())
    return replace(fit, slopes=(slope,), op=None) if is_other_choice else fit


def maker(node: Node, inputs: Sequence[Node]) -> Candidate | None:
    """The operation that gives an identical node in this class. One that is right is preferred."""
    claimed = claimed_or_none(node, inputs)
    found = [x for x in candidates(node, "", inputs) if _makes(x, node, inputs, claimed)]
    return max(found, key=lambda x: roughly(x.result, number_of(node)), default=None)


def _makes(fit: Candidate, node: Node, inputs: Sequence[Node], claimed: list[float] | None) -> bool:
    """True if the class's version gives the node's number, name and derivatives, right or wrong."""
    if not (made := remade(node, fit)):
        return False
    twin, leaves = made
    if not roughly(number_of(twin), number_of(node)) or plain_name(twin) != plain_name(node):
        return False
    slopes = claimed_or_none(twin, [leaves[id(x)] for x in inputs])
    return all(map(roughly, slopes, claimed)) if slopes and claimed else slopes == claimed


def remade(node: Node, candidate: Candidate) -> tuple[Node, dict[int, Node]] | None:
    """The operation run again in this node's class, and its new leaves by the id of each operand.

    None if the class lacks the operation, or builds it from others.
    """
    name, operands = candidate.name, candidate.operands
    function = OPERATORS.get("**" if name.startswith("**") else name, operator.methodcaller(name))
    with suppress(Exception), watching.containers_kept([node]):  # their code may raise anything
        leaves = {id(x): new_leaf(type(node), number_of(x)) for x in operands if is_node(x)}
        result = function(*(leaves[id(x)] if is_node(x) else _as_typed(x) for x in operands))
        inputs = structure.listed_inputs(result) if is_node(result) else ()
        if set(map(id, inputs)) == set(map(id, leaves.values())):
            return result, leaves
    return None


def _as_typed(x: float) -> float:
    """A whole number as an int, since a class may take only those as powers."""
    return x if x % 1 else int(x)


def claimed_or_none(node: Node, inputs: Sequence[Node]) -> list[float] | None:
    """The class's own slope for each distinct input, unless its rule raises."""
    with suppress(Exception):
        return rules.claimed_slopes(node, list({id(x): x for x in inputs}.values()))
    return None


@lru_cache(maxsize=8)
def _miscalculates(cls: type, *methods: Any) -> bool:
    """True if one of + * - / gives a wrong number, which another of them might seem to explain.

    The methods are passed so that the answer is not kept once one of them has been replaced.
    """
    for symbol, method in zip("+*-/", methods):
        with suppress(Exception):
            result = method(new_leaf(cls, 3.0), new_leaf(cls, 5.0))
            if not roughly(number_of(result), BINARY[symbol].forward(3.0, 5.0)):
                return True
    return False


def candidates(node: Node, name: str, inputs: Sequence[Node]) -> Iterator[Candidate]:
    """Each operation that the name allows, with each way of arranging its operands."""
    for symbol, op, operands, is_sure in _attempts(node, name, inputs):
        numbers = [number_of(x) if is_node(x) else x for x in operands]
        with suppress(ArithmeticError, ValueError, TypeError):  # it is not defined there
            out, slopes = op.forward(*numbers), dict.fromkeys(map(id, inputs), 0.0)
            for x, slope in zip(operands, op.derivatives(out, *numbers)):
                if id(x) in slopes:
                    slopes[id(x)] += slope
            yield Candidate(symbol, tuple(slopes.values()), op if is_sure else None, operands, out)


def _attempts(node: Node, name: str, inputs: Sequence[Node]) -> Iterator[Attempt]:
    if len(inputs) == 2:
        for symbol, op in BINARY.items():
            if name in ("", symbol):
                yield from ((symbol, op, inputs, True), (symbol, op, inputs[::-1], True))
    if len(inputs) == 1:
        (x,), at, out = inputs, number_of(inputs[0]), number_of(node)
        for function, op in UNARY.items():
            offered = hasattr(node, function) or hasattr(node, f"__{function}__")
            if name == function or (not name and offered):
                yield function, op, inputs, True
        if name in ("", "**"):
            for k in _exponents(recorded_name(node)):
                yield f"**{k:g}", ops.fixed_power, (x, k), True
        if name in ("+", "*"):  # a set lists x + x once, and a plain number may not be listed
            yield name, BINARY[name], (x, x), False
            if name == "+" or at:
                yield name, BINARY[name], (x, out - at if name == "+" else out / at), False
    elif name == SUM.name or (name == "+" and len(inputs) > 2):
        yield name, SUM, inputs, True


def _exponents(recorded: str) -> list[float]:
    if written := re.search(r"-?\d+\.?\d*(e-?\d+)?", recorded):
        return [float(written[0])]
    return [k / 2 for k in range(-8, 17) if k not in (0, 2)]


def _hides_constants(cls: type) -> bool:
    """True if x * 3 has no node for the 3. Any node with one input might then be such a product."""
    made = structure.example(cls, "__mul__", plain=True)
    return made is not None and len(structure.listed_inputs(made[1])) < 2


def plain_name(node: Node) -> str:
    """Our spelling of what the class calls the node's operation, or "" if it does not say."""
    return _plain(recorded_name(node) or _method_name(node))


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


def _method_name(node: Node) -> str:
    """The method in which the node's closure was written: tanh, from Value.tanh.<locals>.back."""
    for rule in structure.functions_of(node):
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
