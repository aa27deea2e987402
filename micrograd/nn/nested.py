"""Nested lists of Values, which serve the layers as vectors, matrices and images."""

import random
from collections.abc import Callable, Sequence
from typing import Any

from micrograd._support import scalars
from micrograd.engine import Value, as_value
from micrograd.functional import as_list, dot

Row = list[Value]
Matrix = list[Row]
Shape = tuple[int, ...]


def build(shape: Sequence[int], make: Callable[[], Any]) -> Any:
    """Nested lists of this shape, with one `make()` in each place."""
    return [build(shape[1:], make) for _ in range(shape[0])] if shape else make()


def full(shape: Sequence[int], number: float) -> Any:
    """New parameters that all start at `number`."""
    return build(shape, lambda: Value(number))


def uniform(shape: Sequence[int], bound: float) -> Any:
    """New parameters drawn evenly from −bound to bound."""
    return build(shape, lambda: Value(random.uniform(-bound, bound)))


def each(f: Callable[[Value], Any], x: Any) -> Any:
    """`f` of every number in `x`, nested as `x` is."""
    if isinstance(x, Value) or scalars.is_number(x):
        return f(as_value(x))
    return [each(f, part) for part in as_list(x)]


def flatten(x: Any) -> Row:
    """Every number in `x`, row by row."""
    flat: Row = []
    each(flat.append, x)
    return flat


def reshape(flat: Row, shape: Shape) -> Any:
    """The inverse of `flatten`."""
    return build(shape, iter(flat).__next__)


def transpose(rows: Sequence[Row]) -> Matrix:
    return [list(column) for column in zip(*rows)]


def add(a: Any, b: Any) -> Any:
    """a + b, place by place."""
    return a + b if isinstance(a, Value) else [add(p, q) for p, q in zip(a, b, strict=True)]


def mean(x: Sequence[Value]) -> Value:
    return sum(x[1:], x[0]) / len(x)


def affine(weight: Matrix, x: Row, bias: Row | None = None) -> Row:
    """The matrix product weight·x, plus the bias if there is one."""
    return [dot(row, x, bias[i] if bias else None) for i, row in enumerate(weight)]


def shape_of(x: Any) -> Shape:
    """The lengths of nested lists of Values, outermost first."""
    if isinstance(x, Value):
        return ()
    inner = list(dict.fromkeys(map(shape_of, x))) or [()]
    if len(inner) > 1:
        raise ValueError(
            f"Expected parts of one shape, got a {show(inner[0])} beside a {show(inner[1])}."
        )
    return (len(x), *inner[0])


def show(shape: Sequence[int | str]) -> str:
    return f"[{', '.join(map(str, shape))}]"


def read(layer: object, x: Any, *expected: int | str, name: str = "an input") -> Any:
    """`x` as nested lists of Values, if its shape is as expected; a word means any length."""
    x = each(as_value, x)
    found = shape_of(x)
    if expected[-1] == 1 and len(found) == len(expected) - 1 and 0 not in found:
        x, found = each(lambda v: [v], x), (*found, 1)  # a bare number is a list of one
    if len(found) != len(expected) or any(
        n == 0 if isinstance(wanted, str) else n != wanted for n, wanted in zip(found, expected)
    ):
        hint = " A layer takes one example, not a batch." if len(found) > len(expected) else ""
        raise ValueError(
            f"{layer} expected {name} of shape {show(expected)}, got {show(found)}.{hint}"
        )
    return x


def along_last(layer: object, f: Callable[[Any], Any], x: Any, shape: Shape) -> Any:
    """`f` of each innermost part of `x`, which must have this shape: each token, say."""
    x = each(as_value, x)
    outer = shape_of(x)[: -len(shape)]

    def descend(part: Any, depth: int) -> Any:
        return [descend(p, depth - 1) for p in part] if depth else f(part)

    return descend(read(layer, x, *outer, *shape), len(outer))
