"""Nested lists of Values, which serve the layers as vectors, matrices and images."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar, cast, overload

from micrograd._shared import nesting
from micrograd._shared.nesting import Shape
from micrograd._support import scalars
from micrograd.engine import Value, as_value
from micrograd.functional import Scalar, as_list, dot

Row = list[Value]
Matrix = list[Row]
Nested = TypeVar("Nested")


def each(f: Callable[[Value], Any], x: Any) -> Any:
    """`f` of every number in `x`, nested as `x` is."""
    if isinstance(x, Value) or scalars.is_number(x):
        return f(as_value(x))
    return [each(f, part) for part in as_list(x)]


def values_in(x: Any) -> Row:
    """Every number in nested lists, row by row."""
    return nesting.flatten(x)[0]


def reshape(flat: Row, shape: Shape) -> Any:
    """The inverse of `values_in`."""
    nested: list[Any] = flat
    for n in reversed(shape[1:]):
        nested = [nested[i : i + n] for i in range(0, len(nested), n)]
    return nested


def transpose(rows: Sequence[Row]) -> Matrix:
    return [list(column) for column in zip(*rows)]


def added(a: list[Nested], b: Any) -> list[Nested]:
    """a + b, place by place."""
    pairs: Any = zip(a, b, strict=True)
    sums: list[Any] = [p + q if isinstance(p, Value) else added(p, q) for p, q in pairs]
    return sums


def affine(weight: Matrix, x: Row, bias: Row | None = None) -> Row:
    """The matrix product weight·x, plus the bias if there is one."""
    if bias is None:
        return [dot(row, x) for row in weight]
    if len(bias) != len(weight):
        raise ValueError(f"Expected a bias for each of {len(weight)} rows, got {len(bias)}.")
    return [dot(row, x, b) for row, b in zip(weight, bias)]


def measure(x: Any) -> Shape:
    """The shape of nested lists, which must not be ragged."""
    _, structure = nesting.flatten(x)
    if (shape := nesting.shape_of(structure)) is not None:
        return shape
    first, second, *_ = map(show, dict.fromkeys(map(measure, x)))
    raise ValueError(f"Expected parts of one shape, got a {first} beside a {second}.")


def show(shape: Sequence[int | str]) -> str:
    return f"[{', '.join(map(str, shape))}]"


def read(layer: object, x: Any, *expected: int | str, name: str = "an input") -> Any:
    """`x` as nested lists of Values, if it has this shape. A name in it matches any length."""
    x = each(as_value, x)
    found = measure(x)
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
    """Apply `f` to each innermost part of `x`, such as each token. A part must have this shape."""
    x = each(as_value, x)
    outer = measure(x)[: -len(shape)]

    def descend(part: Any, depth: int) -> Any:
        return [descend(p, depth - 1) for p in part] if depth else f(part)

    return descend(read(layer, x, *outer, *shape), len(outer))


# For type checkers only: how deeply a layer's output is nested follows from its input.


class _Elementwise(Protocol):
    @overload
    def __call__(self, x: Scalar) -> Value: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, x: Sequence[Scalar]) -> Row: ...
    @overload
    def __call__(self, x: Sequence[Sequence[Scalar]]) -> Matrix: ...
    @overload
    def __call__(self, x: object) -> list[Any]: ...


class _Rowwise(Protocol):
    @overload
    def __call__(self, x: Scalar | Sequence[Scalar]) -> Row: ...
    @overload
    def __call__(self, x: Sequence[Sequence[Scalar]]) -> Matrix: ...
    @overload
    def __call__(self, x: object) -> list[Any]: ...


def elementwise(call: Callable[..., Any]) -> _Elementwise:
    """Marks a `__call__` that turns each number into a number."""
    return cast(_Elementwise, call)


def rowwise(call: Callable[..., Any]) -> _Rowwise:
    """Marks a `__call__` that turns each innermost list into a list."""
    return cast(_Rowwise, call)
