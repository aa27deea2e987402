"""Turns data as people hold it (lists, arrays, pandas) into checked rows of numbers."""

import math
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from micrograd._support import scalars
from micrograd._support.arrays import Array
from micrograd._support.nesting import Nesting, describe, flatten, nest, outline, shape_of
from micrograd.engine import Value


class Datum(Value):
    """One input number of an example: a constant that can also act as the plain number it is.

    It has no gradient to lose, so `table[x]`, `x == 0` and `math.sin(x)` are all safe.
    """

    __slots__ = ()
    __hash__ = Value.__hash__

    def __init__(self, data: float) -> None:
        super().__init__(data, requires_grad=False)

    def __eq__(self, other: object) -> bool:
        return bool(self.data == (other.data if isinstance(other, Datum) else other))

    def __bool__(self) -> bool:
        return self.data != 0

    def __float__(self) -> float:  # type: ignore[override]
        return self.data

    def __int__(self) -> int:
        return int(self.data)

    def __index__(self) -> int:
        if not self.data.is_integer():
            raise TypeError(f"An index must be a whole number, got {self.data}.")
        return int(self.data)


@dataclass(frozen=True)
class Table:
    """Rows that are all nested alike, each stored flat."""

    numbers: Array
    nesting: Nesting

    def __len__(self) -> int:
        return len(self.numbers)

    def row(self, index: int, convert: Callable[[float], Any]) -> Any:
        return nest(map(convert, self.numbers[index].tolist()), self.nesting)


@dataclass(frozen=True)
class Examples:
    """Inputs with their targets. `name` is how errors refer to a row."""

    inputs: Table
    targets: Table | None
    name: str

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        target = None if self.targets is None else self.targets.row(index, _plain)
        return self.inputs.row(index, Datum), target

    @property
    def arrays(self) -> tuple[Array, Array | None]:
        return self.inputs.numbers, None if self.targets is None else self.targets.numbers

    @property
    def nestings(self) -> list[Nesting]:
        return [table.nesting for table in (self.inputs, self.targets) if table is not None]


def _plain(number: float) -> float:
    """Whole targets come as ints, so that a class can index a list."""
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def read_examples(X: Any, y: Any, prefix: str = "") -> Examples:
    inputs = read_table(X, f"{prefix}X")
    if y is None:
        return Examples(inputs, None, f"{prefix}row")
    targets = read_table(y, f"{prefix}y", single_column_is_flat=True)
    if len(inputs) != len(targets):
        raise ValueError(
            f"{prefix}X has {len(inputs)} rows but {prefix}y has {len(targets)}, so row "
            f"{min(len(inputs), len(targets))} has no partner. Give one target for each row."
        )
    return Examples(inputs, targets, f"{prefix}row")


def read_table(data: Any, name: str, single_column_is_flat: bool = False) -> Table:
    """Check `data`, or raise an error that names the first bad row and the cause."""
    columns = list(getattr(data, "columns", ()))
    rows = _as_rows(data, name)
    if len(rows) == 0:
        raise ValueError(f"{name} has no rows.")

    def read_row(index: int) -> tuple[list[float], Nesting]:
        leaves, nesting = flatten(rows[index])
        if not leaves:
            raise ValueError(f"{name}, row {index} is empty.")
        for position, leaf in enumerate(leaves):
            if fault := _fault(leaf):
                column = columns[position] if len(columns) == len(leaves) else position
                place = f"{name}, row {index}" + (f", column {column!r}" if nesting else "")
                raise ValueError(f"{place} holds {fault}")
        if single_column_is_flat and shape_of(nesting) == (1,):
            nesting = None
        return [float(x.data if isinstance(x, Value) else x) for x in leaves], nesting

    first, nesting = read_row(0)
    if type(rows) is np.ndarray and rows.dtype.kind in "biuf":
        numbers = np.require(rows.reshape(len(rows), -1), np.float64, ["C", "A"])
        if not math.isfinite(numbers.min()) or not math.isfinite(numbers.max()):
            read_row(int(np.isfinite(numbers).all(axis=1).argmin()))
        return Table(numbers, nesting)

    numbers = np.empty((len(rows), len(first)))
    for index in range(len(rows)):
        row, found = read_row(index)
        if found != nesting and outline(found) != outline(nesting):
            raise ValueError(
                f"{name} is ragged: row {index} has {describe(found)}, but row 0 has "
                f"{describe(nesting)}. Pad or trim the rows to one shape."
            )
        numbers[index] = row
    return Table(numbers, nesting)


def _as_rows(data: Any, name: str) -> Any:
    if hasattr(data, "toarray"):  # a SciPy sparse matrix
        return data.toarray()
    if np.ma.isMaskedArray(data):
        return data.tolist()  # masked entries become None
    if hasattr(data, "isna") and np.any(data.isna()):
        data = data.astype(object)  # or pandas may cast a missing category to some integer
    if hasattr(data, "__array__") and np.ndim(data) > 0:
        return np.asarray(data)
    if isinstance(data, str | bytes | Mapping | Set) or not np.iterable(data):
        raise TypeError(
            f"{name} must be a list, an array or a pandas object with one row for each example, "
            f"got {type(data).__name__}."
        )
    return list(data)


def _fault(leaf: Any) -> str:
    """Why `leaf` is not usable as a number; empty if it is."""
    if type(leaf) is float and math.isfinite(leaf):
        return ""
    if isinstance(leaf, Value):
        leaf = leaf.data
    if isinstance(leaf, str | bytes):
        return f"text, {leaf!r:.40}. Convert it to a number, and class names to 0, 1, 2, ..."
    if leaf is None or str(leaf).lower() in ("nan", "<na>", "nat"):
        return f"a missing value ({leaf}). Drop the row or fill the value in."
    if not scalars.is_number(leaf):
        return f"a {type(leaf).__name__}, {leaf!r:.40}, which is not a real number."
    return "" if math.isfinite(leaf) else f"an infinite value ({leaf}). Drop or replace it."
