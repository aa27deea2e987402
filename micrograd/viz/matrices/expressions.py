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


FUNCTIONS = "exp expm1 log log1p log2 log10 sqrt sin cos tan arctan sinh cosh tanh abs sign"
METHODS = {name: name for name in ("sum", "mean", "var", "reshape")}
METHODS |= {"largest": "max", "smallest": "min"}
COMPARISONS = {">": (">", ">"), "<": ("<", "<"), ">=": (">=", "≥"), "<=": ("<=", "≤")}
COMPARISONS |= {"equal": ("==", "=="), "!=": ("!=", "≠")}
LOG_SOFTMAX = "{0} - np.logaddexp.reduce({0}, {detail})"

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
    "each T": Notation("{0:atom}.swapaxes(-1, -2)", "{0:atom}ᵀ"),  # of a stack of matrices
    **{
        kind: Notation(f"{{0:atom}}.{method}({{detail}})", f"{{0:atom}}.{method}({{detail}})")
        for kind, method in METHODS.items()
    },
    "rows": Notation("{0:atom}[{1}]", "{0:atom}[{1}]"),
    "picks": Notation("{0:atom}[range({detail}), {1}]", "{0:atom}[range({detail}), {1}]"),
    "slice": Notation("{0:atom}[{detail[0]}]", "{0:atom}[{detail[0]}]"),
    "pad": Notation("np.pad({0}, {detail})", "pad({0}, {detail})"),
    "onehot": Notation("np.eye({detail})[{0}]", "onehot({0})"),
    "ones": Notation("np.ones({detail})", "ones{detail}"),
    "softmax": Notation(f"np.exp({LOG_SOFTMAX})", "softmax({0}{detail.unless_last})"),
    "log_softmax": Notation(f"({LOG_SOFTMAX})", "log_softmax({0}{detail.unless_last})"),
    **{
        kind: Notation(f"({{0}} {code} {{1}})", f"({{0}} {sign} {{1}})")
        for kind, (code, sign) in COMPARISONS.items()
    },
    "where": Notation("np.where({0}, {1}, {2})", "where({0}, {1}, {2})"),
    "logaddexp": Notation("np.logaddexp({0}, {1})", "logaddexp({0}, {1})"),
    "max": Notation("np.maximum({0}, {1})", "max({0}, {1})"),
    "min": Notation("np.minimum({0}, {1})", "min({0}, {1})"),
    "ReLU": Notation("np.maximum({0}, 0)", "ReLU({0})"),
    "leaky_relu": Notation("np.where({0} > 0, {0}, {1:power} * {0:power})", "leaky_relu({0}, {1})"),
    "sigmoid": Notation("(1 / (1 + np.exp(-{0:atom})))", "sigmoid({0})"),
    "softplus": Notation("np.logaddexp(0, {0})", "softplus({0})"),
    **{name: Notation(f"np.{name}({{0}})", f"{name}({{0}})") for name in FUNCTIONS.split()},
}


@dataclass(frozen=True, eq=False)
class ArrayExpr:
    """A kind from NOTATIONS, or one with no `args`: a "number", a "list" of indices, an "array"
    with its name as `detail`, or "unknown", which has the positions of its nodes."""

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

    def swapped(self, part: "ArrayExpr", instead: "ArrayExpr") -> "ArrayExpr":
        return self.replacing(lambda x: instead if x is part else None)

    def of(self, other: "ArrayExpr") -> "ArrayExpr":
        """For a rearrangement of one array, the same rearrangement of another."""
        return self.swapped(next(self.parts("array")), other)

    def names(self) -> list[str]:
        return [part.detail for part in self.parts("array")]

    def code(self, may_be_boolean: bool = False) -> Text:
        if self.kind == "number":
            digits = repr(float(self.value)).removesuffix(".0")
            return _signed(re.sub("inf|nan", r"np.\g<0>", digits))
        if self.kind in ("array", "list"):
            return Text(self.detail)
        # Booleans act as 1 and 0 only in arithmetic with numbers.
        has_numbers = self.kind in ("+", "-", "*", "/", "scale", "where")
        has_numbers &= any(arg.kind not in COMPARISONS for arg in self.args)
        code, _, binding = NOTATIONS[self.kind]
        code = code.format(*(arg.code(has_numbers) for arg in self.args), detail=self.detail)
        is_boolean = self.kind in COMPARISONS and not may_be_boolean
        return Text(f"{code}.astype(float)" if is_boolean else code, binding)

    def maths(self, numeral: Callable[[float], str]) -> Text:
        if self.kind == "number":
            return _signed(numeral(float(self.value)))
        if self.kind in ("array", "list"):
            return Text(self.detail)
        return self.written([arg.maths(numeral) for arg in self.args])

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
        text = text.replace(",)", ")") if self.kind == "ones" else text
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
    if (a.shape and not b.shape) or (a.kind in COMPARISONS and b.shape):
        a, b = b, a
    if a.kind == "number" and a.value < 0:
        return make("neg", times(number(-float(a.value)), b))
    return make("*" if a.shape else "scale", a, b)


def transposed(x: ArrayExpr) -> ArrayExpr:
    if len(x.shape) < 2:
        return x
    if x.kind in ("T", "each T"):
        return x.args[0]
    if x.kind == "outer":
        return make("outer", *reversed(x.args))
    if x.kind == "@" and all(len(arg.shape) == len(x.shape) for arg in x.args):
        return make("@", *map(transposed, reversed(x.args)))
    return _shortest(make("T" if len(x.shape) == 2 else "each T", x), transposed)


def reshaped(x: ArrayExpr, shape: Shape) -> ArrayExpr:
    x = x.args[0] if x.kind == "reshape" else x
    if x.shape == shape:
        return x
    if not x.shape:
        return times(x, make("ones", detail=shape))
    if x.kind in ("sum", "mean", "largest", "smallest"):
        other = make(x.kind, *x.args, detail=x.detail._replace(keepdims=not x.detail.keepdims))
        if other.shape == shape:
            return other
    return _shortest(
        make("reshape", x, detail=_listed(shape) or "()"), lambda y: reshaped(y, shape)
    )


def _shortest(whole: ArrayExpr, rearrange: Callable[[ArrayExpr], ArrayExpr]) -> ArrayExpr:
    """(Aᵀ / Bᵀ)ᵀ is A / B: what works cell by cell may be rearranged in its parts instead."""
    (x,) = whole.args
    is_cell_by_cell = x.kind in ("+", "-", "neg", "*", "scale", "/", "**", *FUNCTIONS.split())
    if not is_cell_by_cell or any(arg.shape not in ((), x.shape) for arg in x.args):
        return whole
    in_parts = make(x.kind, *(rearrange(arg) if arg.shape else arg for arg in x.args))
    return in_parts if in_parts.length < whole.length else whole


def stretched(x: ArrayExpr, shape: Shape) -> ArrayExpr:
    """Broadcast to this shape, for where NumPy would not do that by itself."""
    if x.shape == shape:
        return x
    if x.shape and x.value.size == np.prod(shape):
        return reshaped(x, shape)
    return times(x, make("ones", detail=shape))


class Axes(NamedTuple):
    """The arguments of a sum, a maximum or the like."""

    summed: Shape
    of: int
    keepdims: bool
    ddof: int = 0

    def __format__(self, _: str) -> str:
        axes = self.summed[0] if len(self.summed) == 1 else self.summed
        words = [f"axis={axes}"] * (len(self.summed) < self.of or self.keepdims)
        words += ["keepdims=True"] * self.keepdims + [f"ddof={self.ddof}"] * bool(self.ddof)
        return ", ".join(words)

    @property
    def unless_last(self) -> str:
        return "" if self.summed == (self.of - 1,) else f", {self}".removesuffix(", keepdims=True")


def summed(x: ArrayExpr, axes: Sequence[int], keepdims: bool = False) -> ArrayExpr:
    if x.kind == "T" and len(axes) == 1 and not keepdims:
        return summed(x.args[0], [1 - axes[0]])
    return make("sum", x, detail=Axes(tuple(axes), len(x.shape), keepdims)) if axes else x


def _listed(shape: Shape) -> str:
    return ", ".join(map(str, shape))


def cell_name(name: str, shape: Shape, at: int) -> str:
    """
    >>> cell_name("W", (4, 3), 5)
    'W[1][2]'
    """
    return name + "".join(f"[{k}]" for k in np.unravel_index(at, shape)) if shape else name


def shape_label(shape: Shape) -> str:
    """After a name, where a bare 3 would look like part of it."""
    return f"({shape[0]})" if len(shape) == 1 else shape_text(shape)


def shape_text(shape: Shape) -> str:
    """
    >>> shape_text((4, 3)), shape_text((3,)), shape_text(())
    ('4×3', '3', '')
    """
    return "×".join(map(str, shape))
