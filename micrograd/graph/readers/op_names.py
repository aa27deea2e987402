"""The operations that we know, and what a learner's class calls them."""

import re
from enum import Enum

from micrograd import ops
from micrograd.graph.readers.structure import Node, fields, functions_of, is_node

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
