"""Derivatives as formulas: an Op's own `derivatives`, run on symbols in place of numbers."""

import re
from collections.abc import Sequence
from functools import reduce
from itertools import zip_longest
from typing import Any

from micrograd import ops
from micrograd.engine import Value
from micrograd.ops import Op
from micrograd.viz.diagram.boxes import Box
from micrograd.viz.diagram.naming import Names, bracketed
from micrograd.viz.text import printable

CHOICE, SUM, PRODUCT, POWER, ATOM = range(5)  # how tightly a formula holds together
LONGEST_REPEAT = 16  # characters; a longer part that is used twice gets a line of its own
CONSTANT = re.compile("\0(.*?)\0")  # marks a number, which is rounded only once the formula is done
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Symbol(Value):
    """A Value with text in place of data: operating on it writes the operation down."""

    def __init__(self, text: str, binding: int = ATOM, constant: float | None = None) -> None:
        self.text, self.binding, self.constant = text, binding, constant

    def _apply(self, op: Op, *operands: Any) -> "Symbol":
        if op.name.startswith("∂"):
            raise TypeError("This slope was worked out elsewhere, and has no formula.")
        return _applied(op, [_symbol(x) for x in operands])

    def detach(self) -> "Symbol":
        return self

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def formulas(names: Names, i: int) -> list[str]:
    """`∂o/∂n = 1 − o²` for each operand of node `i`, or `∂o/∂n` if its rule needs numbers."""
    record = names.graph.records[i]
    lefts = [names.derivative(i, j) for j in record.operands]
    if not record.op:
        return lefts
    symbols = [
        _symbol(x) if j is None or names.is_number(j) else Symbol(bracketed(names[j]))
        for j, x in zip_longest((i, *record.operands), record.numbers)
    ]
    try:
        rights = [_symbol(slope).text for slope in record.op.derivatives(*symbols)]
    except (TypeError, AttributeError):  # the rule uses `if` or `math`, which need numbers
        return lefts
    return [f"{left} = {_finished(names, right)}" for left, right in zip(lefts, rights)]


def written_out(names: Names, nodes: Sequence[int], boxes: Sequence[Box]) -> list[str]:
    """A formula for the last of `nodes` in terms of the other boxes, and any that it needs."""
    graph, own, lines = names.graph, set(nodes), []
    known = {box.outputs[0]: box.name for box in boxes if len(box.outputs) == 1}
    symbols = {i: Symbol(bracketed(name)) for i, name in known.items() if i not in own}
    for i in nodes:
        record, name = graph.records[i], Symbol(bracketed(names[i]))
        inputs = [symbols.get(j, Symbol(bracketed(names[j]))) for j in record.operands]
        if record.op is ops.shift:  # softmax's shift changes no result, so leave it out
            symbols[i] = _symbol(0)
        elif not inputs:
            symbols[i] = name if i in names.given else _symbol(graph.data[i])
            lines += [f"{names[i]} = {names.numeral(graph.data[i])}"] if i in names.given else []
        else:
            inputs += map(_symbol, record.numbers[1 + len(inputs) :])
            symbols[i] = _applied(record.op, inputs) if record.op else _call(record.name, inputs)
            is_shared = sum(graph.inputs[user].count(i) for user in graph.users[i]) > 1
            if is_shared and len(_finished(names, symbols[i].text)) > LONGEST_REPEAT:
                lines.append(f"{names[i]} = {_finished(names, symbols[i].text)}")
                symbols[i] = name
    return [f"= {_finished(names, symbols[nodes[-1]].text)}", *lines]


def _finished(names: Names, text: str) -> str:
    return CONSTANT.sub(lambda found: names.numeral(float(found[1])), text)


def _symbol(x: Any) -> Symbol:
    if isinstance(x, Symbol):
        return x
    x = x.data if isinstance(x, Value) else float(x)
    return Symbol(f"\0{x!r}\0", SUM if x < 0 else ATOM, x)


def _call(name: str, xs: Sequence[Symbol]) -> Symbol:
    return Symbol(f"{printable(name or '?')}({', '.join(x.text for x in xs)})")


def _applied(op: Op, xs: Sequence[Symbol]) -> Symbol:
    """`op` on symbols, with just enough algebra that x² has the slope 2·x, not 2·x^(2 − 1)."""
    constants = [x.constant for x in xs]
    if op in (ops.add, ops.sub, ops.neg, ops.absolute, ops.equal) and None not in constants:
        return _symbol(op.forward(*constants))
    if op is ops.require or (op in (ops.add, ops.sub) and constants[1] == 0):
        return xs[0]
    if op is ops.add and constants[0] == 0:
        return xs[1]
    if op is ops.dot and len(xs) > 1:
        n = len(xs) // 2
        return reduce(ops.add, [*map(ops.mul, xs[:n], xs[n:]), *xs[2 * n :]])
    if op is ops.where and constants[0] is not None:
        return xs[1] if constants[0] > 0 else xs[2]
    if op.name == "**" and constants[1] in (0, 1):
        return xs[0] if constants[1] else _symbol(1)
    if op in (ops.mul, ops.chain) and 0 in constants:
        return _symbol(0)
    if op in (ops.mul, ops.chain) and 1 in constants:
        return xs[1 - constants.index(1)]
    return _written(op, xs)


def _written(op: Op, xs: Sequence[Symbol]) -> Symbol:
    a, b = xs[0], xs[-1]
    if op is ops.add:
        has_sign = b.text.lstrip("\0")[0] in "-−"
        return Symbol(f"{a.within(SUM)} + {b.within(PRODUCT if has_sign else SUM)}", SUM)
    if op is ops.sub:
        return Symbol(f"{a.within(SUM)} − {b.within(PRODUCT)}", SUM)
    if op is ops.neg:
        return Symbol(f"−{a.within(PRODUCT)}", SUM)
    if op in (ops.mul, ops.chain):
        return Symbol(f"{a.within(PRODUCT)}·{b.within(PRODUCT)}", PRODUCT)
    if op is ops.div:
        return Symbol(f"{a.within(PRODUCT)}/{b.within(POWER)}", PRODUCT)
    if op in (ops.power, ops.fixed_power):
        exponent = f"^{b.within(ATOM)}"
        if b.constant is not None and b.constant % 1 == 0 and abs(b.constant) < 1e6:
            exponent = str(int(b.constant)).translate(SUPERSCRIPTS)
        return Symbol(a.within(ATOM) + exponent, POWER)
    if op is ops.where:
        equality = re.fullmatch(r"1 if ((?:(?! if ).)*) else 0", a.text)
        test = equality[1] if equality else f"{a.within(SUM)} > 0"
        return Symbol(f"{xs[1].within(SUM)} if {test} else {b.text}", CHOICE)
    if op is ops.equal:
        return Symbol(f"1 if {a.within(SUM)} = {b.within(SUM)} else 0", CHOICE)
    return _call(op.name, xs)
