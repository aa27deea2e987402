"""Expressions in arrays, which know their numbers and simplify themselves as they are built."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from micrograd._shared.array_types import Array
from micrograd.viz.matrices import notation
from micrograd.viz.matrices.notation import COMPARISONS, NOTATIONS, Axes, Shape, Text


@dataclass(frozen=True, eq=False)
class ArrayExpr:
    """A kind from NOTATIONS, or one with no `args`: a "number", a "list" of indices, an "array"
    with its name as `detail`, or "unknown", which has the positions of its nodes."""

    kind: str
    value: Array
    args: tuple[ArrayExpr, ...] = ()
    detail: Any = None

    @property
    def shape(self) -> Shape:
        return self.value.shape

    @cached_property
    def length(self) -> int:
        return 1 + sum(arg.length for arg in self.args)

    def parts(self, *kinds: str) -> Iterator[ArrayExpr]:
        """Its subexpressions of these kinds."""
        if self.kind in kinds:
            yield self
        for arg in self.args:
            yield from arg.parts(*kinds)

    def has(self, *kinds: str) -> bool:
        return any(self.parts(*kinds))

    def equals(self, x: float) -> bool:
        return self.kind == "number" and float(self.value) == x

    def replacing(self, replacement: Callable[[ArrayExpr], ArrayExpr | None]) -> ArrayExpr:
        """Worked out again, with any subexpression for which there is a replacement replaced."""
        if (new := replacement(self)) or not self.args:
            return new or self
        args = [arg.replacing(replacement) for arg in self.args]
        return make(self.kind, *args, detail=self.detail)

    def swapped(self, part: ArrayExpr, instead: ArrayExpr) -> ArrayExpr:
        return self.replacing(lambda x: instead if x is part else None)

    def of(self, other: ArrayExpr) -> ArrayExpr:
        """For a rearrangement of one array, the same rearrangement of another."""
        return self.swapped(next(self.parts("array")), other)

    def transposed(self) -> ArrayExpr:
        if len(self.shape) < 2:
            return self
        if self.kind in ("T", "each T"):
            return self.args[0]
        if self.kind == "outer":
            return make("outer", *reversed(self.args))
        if self.kind == "@" and all(len(arg.shape) == len(self.shape) for arg in self.args):
            return make("@", *(arg.transposed() for arg in reversed(self.args)))
        whole = make("T" if len(self.shape) == 2 else "each T", self)
        return _shortest(whole, ArrayExpr.transposed)

    def reshaped(self, shape: Shape) -> ArrayExpr:
        x = self.args[0] if self.kind == "reshape" else self
        if x.shape == shape:
            return x
        if not x.shape:
            return times(x, make("ones", detail=shape))
        if x.kind in ("sum", "mean", "largest", "smallest"):
            other = make(x.kind, *x.args, detail=x.detail._replace(keepdims=not x.detail.keepdims))
            if other.shape == shape:
                return other
        whole = make("reshape", x, detail=", ".join(map(str, shape)) or "()")
        return _shortest(whole, lambda part: part.reshaped(shape))

    def stretched(self, shape: Shape) -> ArrayExpr:
        """Broadcast to this shape, for where NumPy would not do that by itself."""
        if self.shape == shape:
            return self
        if self.shape and self.value.size == np.prod(shape):
            return self.reshaped(shape)
        return times(self, make("ones", detail=shape))

    def sliced(self, ends: Sequence[tuple[int, int]], keepdims: bool = True) -> ArrayExpr:
        """The block between these starts and stops, along every axis."""
        words = [
            f"{start or ''}:{stop if stop < n else ''}" if keepdims or stop > start + 1 else start
            for (start, stop), n in zip(ends, self.shape)
        ]
        pads = tuple((start, n - stop) for (start, stop), n in zip(ends, self.shape))
        return make("slice", self, detail=(", ".join(map(str, words)), pads))

    def summed(self, axes: Sequence[int], keepdims: bool = False) -> ArrayExpr:
        if self.kind == "T" and len(axes) == 1 and not keepdims:
            return self.args[0].summed([1 - axes[0]])
        detail = Axes(tuple(axes), len(self.shape), keepdims)
        return make("sum", self, detail=detail) if axes else self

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
            return Text(f"{args[0]:atom}{args[1].text.translate(notation.SUPERSCRIPTS)}", binding)
        if self.kind == "reshape" and self.value.size == 1:
            return args[0]
        if self.kind == "@" and not self.shape:
            maths = "{0:power} · {1:power}"
        binding = "matrix" if self.kind == "outer" else binding
        text = maths.format(*args, detail=self.detail)
        text = text.replace(",)", ")") if self.kind == "ones" else text
        return Text(notation.LONG_LIST.sub(r"\1…]", text), binding)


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


def _shortest(whole: ArrayExpr, rearrange: Callable[[ArrayExpr], ArrayExpr]) -> ArrayExpr:
    """(Aᵀ / Bᵀ)ᵀ is A / B: what works cell by cell may be rearranged in its parts instead."""
    (x,) = whole.args
    if x.kind not in notation.CELL_BY_CELL or any(arg.shape not in ((), x.shape) for arg in x.args):
        return whole
    in_parts = make(x.kind, *(rearrange(arg) if arg.shape else arg for arg in x.args))
    return in_parts if in_parts.length < whole.length else whole
