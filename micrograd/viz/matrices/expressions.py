"""Expressions in arrays, which know their numbers and write themselves as NumPy or as maths."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from micrograd._shared.array_types import Array

Shape = tuple[int, ...]
BINDINGS = ("sum", "matrix", "product", "power", "atom")  # from the loosest to the tightest
LONG_LIST = re.compile(r"(\[(?:\d+, ){6})[\d, ]{6,}\]")  # of rows that are looked up
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Text(NamedTuple):
    """In a template, `{0:product}` is bracketed unless it binds as tightly as a product."""

    text: str
    binding: str = "atom"

    def __format__(self, needed: str) -> str:
        is_loose = BINDINGS.index(self.binding) < BINDINGS.index(needed or "sum")
        return f"({self.text})" if is_loose else self.text


class Notation(NamedTuple):
    code: str
    maths: str
    binding: str = "atom"


NOTATIONS = {
    "+": Notation("{0} + {1:matrix}", "{0} + {1:matrix}", "sum"),
    "-": Notation("{0} - {1:matrix}", "{0} − {1:matrix}", "sum"),
    "neg": Notation("-{0:matrix}", "−{0:matrix}", "matrix"),
    "*": Notation("{0:product} * {1:power}", "{0:product} ⊙ {1:power}", "product"),
    "scale": Notation("{0:product} * {1:matrix}", "{0:product}·{1:matrix}", "product"),
    "/": Notation("{0:matrix} / {1:power}", "{0:matrix} / {1:power}", "product"),
    "**": Notation("{0:atom} ** {1:atom}", "{0:atom}^{1:atom}", "power"),
    "@": Notation("{0:power} @ {1:power}", "{0:power} {1:power}", "matrix"),
    "outer": Notation("np.outer({0}, {1})", "{0:power} ⊗ {1:power}", "atom"),
    "T": Notation("{0:atom}.T", "{0:atom}ᵀ"),
    "sum": Notation("{0:atom}.sum({detail})", "{0:atom}.sum({detail})"),
    "reshape": Notation("{0:atom}.reshape({detail})", "{0:atom}.reshape({detail})"),
    "rows": Notation("{0:atom}[{detail}]", "{0:atom}[{detail}]"),
    "onehot": Notation("np.eye({detail[0]})[{detail[1]}]", "onehot({detail[1]})"),
    "ones": Notation("np.ones({detail})", "ones{detail}"),
    "positive": Notation("({0} > 0)", "({0} > 0)"),
    "where": Notation("np.where({0} > 0, {1}, {2})", "where({0} > 0, {1}, {2})"),
    "equal": Notation("np.where({0} == {1}, 1, 0)", "({0} = {1})"),
    "max": Notation("np.maximum({0}, {1})", "max({0}, {1})"),
    "min": Notation("np.minimum({0}, {1})", "min({0}, {1})"),
    "ReLU": Notation("np.maximum({0}, 0)", "ReLU({0})"),
    "leaky_relu": Notation("np.where({0} > 0, {0}, {1:power} * {0:power})", "leaky_relu({0}, {1})"),
    "sigmoid": Notation("(1 / (1 + np.exp(-{0:atom})))", "sigmoid({0})"),
    "softplus": Notation("np.logaddexp(0, {0})", "softplus({0})"),
    **{
        name: Notation(f"np.{name}({{0}})", f"{name}({{0}})")
        for name in ("exp", "log", "log1p", "sqrt", "tanh", "sin", "cos", "abs")
    },
}


@dataclass(frozen=True, eq=False)
class ArrayExpr:
    """A kind from NOTATIONS, or one with no `args`: a "number", an "array" with its name as
    `detail`, or "unknown", which has the positions of its nodes."""

    kind: str
    value: Array
    args: tuple["ArrayExpr", ...] = ()
    detail: Any = None

    @property
    def shape(self) -> Shape:
        return self.value.shape

    @cached_property
    def length(self) -> int:
        return 1 + sum(arg.length for arg in self.args)

    def parts(self, *kinds: str) -> Iterator["ArrayExpr"]:
        """Its subexpressions of these kinds."""
        if self.kind in kinds:
            yield self
        for arg in self.args:
            yield from arg.parts(*kinds)

    def has(self, *kinds: str) -> bool:
        return any(self.parts(*kinds))

    def equals(self, x: float) -> bool:
        return self.kind == "number" and float(self.value) == x

    def replacing(self, replacement: Callable[["ArrayExpr"], "ArrayExpr | None"]) -> "ArrayExpr":
        """Worked out again, with any subexpression for which there is a replacement replaced."""
        if (new := replacement(self)) or not self.args:
            return new or self
        args = [arg.replacing(replacement) for arg in self.args]
        return make(self.kind, *args, detail=self.detail)

    def code(self) -> Text:
        if self.kind == "number":
            return _signed(repr(float(self.value)).removesuffix(".0").replace("inf", "np.inf"))
        if self.kind == "array":
            return Text(self.detail)
        code, _, binding = NOTATIONS[self.kind]
        return Text(code.format(*(arg.code() for arg in self.args), detail=self.detail), binding)

    def maths(self, numeral: Callable[[float], str], name: Callable[[str], str] = str) -> Text:
        if self.kind == "number":
            return _signed(numeral(float(self.value)))
        if self.kind == "array":
            return Text(name(self.detail))
        return self.written([arg.maths(numeral, name) for arg in self.args])

    def written(self, args: Sequence[Text]) -> Text:
        """As maths, with these in the place of its arguments."""
        _, maths, binding = NOTATIONS[self.kind]
        if self.kind == "**" and args[1].text.lstrip("-").isdecimal():
            return Text(f"{args[0]:atom}{args[1].text.translate(SUPERSCRIPTS)}", binding)
        if self.kind == "reshape" and self.value.size == 1:
            return args[0]
        if self.kind == "@" and not self.shape:
            maths = "{0:power} · {1:power}"
        binding = "matrix" if self.kind == "outer" else binding
        text = maths.format(*args, detail=self.detail)
        return Text(LONG_LIST.sub(r"\1…]", text), binding)


def _signed(digits: str) -> Text:
    return Text(digits, "sum" if digits.startswith("-") else "atom")


def make(kind: str, *args: ArrayExpr, detail: Any = None) -> ArrayExpr:
    """Its numbers come from running its own code, so that the two cannot disagree."""
    values = {f"x{k}": arg.value for k, arg in enumerate(args)}
    code = NOTATIONS[kind].code.format(*map(Text, values), detail=detail)
    with np.errstate(all="ignore"):
        return ArrayExpr(kind, np.asarray(eval(code, {"np": np}, values), float), args, detail)


def number(x: float) -> ArrayExpr:
    return ArrayExpr("number", np.array(float(x)))


def array(name: str, value: Array) -> ArrayExpr:
    return ArrayExpr("array", np.asarray(value), detail=name)


def times(a: ArrayExpr, b: ArrayExpr) -> ArrayExpr:
    """Cell by cell."""
    if a.equals(1) or b.equals(1):
        return b if a.equals(1) else a
    if a is b:
        return make("**", a, number(2))
    if a.shape and not b.shape:
        a, b = b, a
    return make("*" if a.shape else "scale", a, b)


def transposed(x: ArrayExpr) -> ArrayExpr:
    if len(x.shape) < 2:
        return x
    if x.kind == "T":
        return x.args[0]
    if x.kind == "outer":
        return make("outer", *reversed(x.args))
    if x.kind == "@" and len(x.shape) == 2:
        return make("@", *map(transposed, reversed(x.args)))
    return make("T", x)


def reshaped(x: ArrayExpr, shape: Shape) -> ArrayExpr:
    x = x.args[0] if x.kind == "reshape" else x
    return x if x.shape == shape else make("reshape", x, detail=_listed(shape) or "()")


def stretched(x: ArrayExpr, shape: Shape) -> ArrayExpr:
    """Broadcast to this shape, for where NumPy would not do that by itself."""
    if x.shape == shape:
        return x
    if x.shape and x.value.size == np.prod(shape):
        return reshaped(x, shape)
    return times(x, make("ones", detail=shape))


class Axes(NamedTuple):
    """The arguments of a sum."""

    summed: Shape
    of: int
    keepdims: bool

    def __format__(self, _: str) -> str:
        if len(self.summed) == self.of and not self.keepdims:
            return ""
        axes = self.summed[0] if len(self.summed) == 1 else self.summed
        return f"axis={axes}, keepdims=True" if self.keepdims else f"axis={axes}"


def summed(x: ArrayExpr, axes: Sequence[int], keepdims: bool = False) -> ArrayExpr:
    return make("sum", x, detail=Axes(tuple(axes), len(x.shape), keepdims)) if axes else x


def _listed(shape: Shape) -> str:
    return ", ".join(map(str, shape))


def shape_label(shape: Shape) -> str:
    """After a name, where a bare 3 would look like part of it."""
    return f"({shape[0]})" if len(shape) == 1 else shape_text(shape)


def shape_text(shape: Shape) -> str:
    """
    >>> shape_text((4, 3)), shape_text((3,)), shape_text(())
    ('4×3', '3', '')
    """
    return "×".join(map(str, shape))
