"""Running an operation of a learner's class again, on new leaves, to see what it makes."""

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from micrograd.graph.rules import claimed_slopes
from micrograd.graph.structure import Node, is_node, listed_inputs
from micrograd.graph.watching import containers_kept

OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add, "*": operator.mul, "-": operator.sub, "/": operator.truediv,
    "**": operator.pow, "neg": operator.neg, "abs": abs,
}  # fmt: skip


def remade(node: Node, symbol: str, operands: Sequence[Any]) -> tuple[Node, dict[int, Node]] | None:
    """The result in this node's class, and its leaves by the id of the operand that each copies.

    None if the class lacks the operation, or builds it from others.
    """
    function = OPERATORS.get("**" if symbol.startswith("**") else symbol)
    with suppress(Exception), containers_kept([node]):  # their code may raise anything
        leaves = {id(x): type(node)(x.data) for x in operands if is_node(x)}
        arguments = [leaves[id(x)] if is_node(x) else x if x % 1 else int(x) for x in operands]
        result = (function or operator.methodcaller(symbol))(*arguments)
        if is_node(result) and {*map(id, listed_inputs(result))} == {*map(id, leaves.values())}:
            return result, leaves
    return None


def slopes_or_none(node: Node, inputs: Sequence[Node]) -> list[float] | None:
    with suppress(Exception):
        return claimed_slopes(node, inputs)
    return None
