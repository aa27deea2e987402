"""Derivatives as formulas: an Op's own `derivatives`, run on symbols in place of numbers."""

from itertools import zip_longest
from typing import Any

from micrograd import ops
from micrograd.engine import Value
from micrograd.ops import Op
from micrograd.viz.diagram.naming import Names, bracketed
from micrograd.viz.text import numeral, printable

CHOICE, SUM, PRODUCT, POWER, ATOM = range(5)  # how tightly a formula holds together
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Symbol(Value):
    """A Value with text in place of data: operating on it writes the operation down."""

    def __init__(self, text: str, binding: int = ATOM, constant: float | None = None) -> None:
        self.text, self.binding, self.constant = text, binding, constant

    def _apply(self, op: Op, *operands: Any) -> "Symbol":
        if op.name.startswith("∂"):
            raise TypeError("This slope was worked out elsewhere, and has no formula.")
        symbols = [_symbol(x) for x in operands]
        return _simplified(op, *symbols) or _written(op, *symbols)

    def detach(self) -> "Symbol":
        return self

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def formulas(names: Names, i: int) -> list[str]:
    """∂node/∂input for each input of node `i`; none if the rule only works on numbers."""
    if not (operation := names.operations[i]):
        return []
    rule, inputs, numbers = operation
    symbols = [
        _symbol(x) if j is None or names.is_number(j) else Symbol(bracketed(names[j]))
        for j, x in zip_longest((i, *inputs), numbers)
    ]
    try:
        return [_symbol(slope).text for slope in rule.derivatives(*symbols)]
    except (TypeError, AttributeError):  # such as for `if` or `math`
        return []


def _symbol(x: Any) -> Symbol:
    if isinstance(x, Symbol):
        return x
    x = x.data if isinstance(x, Value) else float(x)
    return Symbol(numeral(x), SUM if x < 0 else ATOM, x)


def _simplified(op: Op, *xs: Symbol) -> Symbol | None:
    """Just enough algebra that the slope of x² reads 2·x and not 2·x^(2 − 1)."""
    constants = [x.constant for x in xs]
    if op in (ops.add, ops.sub, ops.neg, ops.absolute, ops.equal) and None not in constants:
        return _symbol(op.forward(*constants))
    if op is ops.where and constants[0] is not None:
        return xs[1] if constants[0] > 0 else xs[2]
    if op.name == "**" and constants[1] in (0, 1):
        return xs[0] if constants[1] else _symbol(1)
    if op in (ops.mul, ops.chain) and 0 in constants:
        return _symbol(0)
    if op in (ops.mul, ops.chain) and 1 in constants:
        return xs[1 - constants.index(1)]
    return None


def _written(op: Op, *xs: Symbol) -> Symbol:
    a, b = xs[0], xs[-1]
    if op is ops.add:
        return Symbol(f"{a.within(SUM)} + {b.within(PRODUCT if b.text[0] in '-−' else SUM)}", SUM)
    if op is ops.sub:
        return Symbol(f"{a.within(SUM)} − {b.within(PRODUCT)}", SUM)
    if op is ops.neg:
        return Symbol(f"−{a.within(PRODUCT)}", SUM)
    if op in (ops.mul, ops.chain):
        return Symbol(f"{a.within(PRODUCT)}·{b.within(PRODUCT)}", PRODUCT)
    if op is ops.div:
        return Symbol(f"{a.within(PRODUCT)}/{b.within(POWER)}", PRODUCT)
    if op in (ops.power, ops.fixed_power):
        whole = b.text.lstrip("-").isdecimal() and b.constant is not None
        exponent = b.text.translate(SUPERSCRIPTS) if whole else f"^{b.within(ATOM)}"
        return Symbol(a.within(ATOM) + exponent, POWER)
    if op is ops.where:
        return Symbol(f"{xs[1].within(SUM)} if {a.within(SUM)} > 0 else {b.text}", CHOICE)
    if op is ops.equal:
        return Symbol(f"1 if {a.within(SUM)} = {b.within(SUM)} else 0", CHOICE)
    return Symbol(f"{printable(op.name)}({', '.join(x.text for x in xs)})")
