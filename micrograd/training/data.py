"""Turns data as people hold it (lists, arrays, pandas) into checked rows of numbers.

This is the one boundary: all data are copied here, so later changes to them have no effect.
"""

import math
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from micrograd._shared.array_types import Array
from micrograd._shared.nesting import Nesting, describe, flatten, nest, outline, shape_of
from micrograd._support import scalars
from micrograd.engine import Value, number
from micrograd.training.columns import Columns, in_order, names_of
from micrograd.training.datum import Datum, plain, plain_array

_PLAIN_ROWS = frozenset((float, int, list, tuple, np.ndarray, np.float64, np.int64))


@dataclass(frozen=True)
class Table:
    """Rows that are all nested alike, each stored flat."""

    numbers: Array
    given: Any  # the same numbers in the types that they came in
    nesting: Nesting
    columns: Columns = None

    def __len__(self) -> int:
        return len(self.numbers)

    def values(self, index: int) -> Any:
        """A row as a model gets it, with a constant Value for each number."""
        return nest(map(Datum, self.numbers[index].tolist()), self.nesting)

    def plain(self, index: int) -> Any:
        """A row as a loss gets its target, with a plain number of the type that was given."""
        return nest(map(plain, self.given[index].tolist()), self.nesting, plain_array)

    @cached_property
    def types(self) -> dict[object, int]:
        """Each type of number that was given, with a row that holds one."""
        if self.given.dtype != object:
            return {self.given.dtype.kind: 0}
        last_places = dict(zip(map(type, self.given.ravel().tolist()), count()))
        return {kind: place // self.given.shape[1] for kind, place in last_places.items()}

    def only(self, rows: Sequence[int]) -> "Table":
        return replace(self, numbers=self.numbers[rows], given=self.given[rows])


@dataclass(frozen=True, eq=False)
class Examples:
    """Inputs with their targets. `name` is how errors refer to a row."""

    inputs: Table
    targets: Table | None
    name: str

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def tables(self) -> list[Table]:
        return [self.inputs] if self.targets is None else [self.inputs, self.targets]

    @property
    def target_columns(self) -> Columns:
        """A single column needs no name."""
        return self.targets.columns if self.targets and self.targets.nesting else None

    @property
    def arrays(self) -> tuple[Array, Array | None]:
        return self.inputs.numbers, None if self.targets is None else self.targets.numbers


def read_examples(
    X: Any, y: Any, prefix: str = "", columns: Columns = None, target_columns: Columns = None
) -> Examples:
    """A DataFrame's columns are put in the order of `columns`, if those are given."""
    inputs = read_table(in_order(X, columns, f"{prefix}X"), f"{prefix}X")
    if y is None:
        return Examples(inputs, None, f"{prefix}row")
    targets = read_table(in_order(y, target_columns, f"{prefix}y"), f"{prefix}y")
    if shape_of(targets.nesting) == (1,):
        targets = replace(targets, nesting=None)
    check_aligned({f"{prefix}X": len(inputs), f"{prefix}y": len(targets)})
    return Examples(inputs, targets, f"{prefix}row")


def check_aligned(lengths: dict[str, int]) -> None:
    (first, rows), *others = lengths.items()
    for name, length in others:
        if length != rows:
            raise ValueError(
                f"{first} has {rows} rows but {name} has {length}, so row {min(rows, length)} "
                "has no partner. Give each one row for each example."
            )


def read_table(data: Any, name: str) -> Table:
    """Check `data`, or raise an error that names the first bad row and the cause."""
    (table, _), *others = read_by_shape(data, name)
    for other, rows in others:
        raise ValueError(
            f"{name} is ragged: row {rows[0]} has {describe(other.nesting)}, but row 0 has "
            f"{describe(table.nesting)}. Pad or trim the rows to one shape, or write a loop with "
            "batched(), which takes rows of any length."
        )
    return table


def read_by_shape(
    data: Any, name: str, constants_only: bool = False
) -> list[tuple[Table, Sequence[int]]]:
    """A table for each shape of row, with the indices of its rows."""
    columns = names_of(data)
    rows = _as_rows(data, name)
    if len(rows) == 0:
        raise ValueError(f"{name} has no rows.")

    def read_row(index: int) -> tuple[list[float], Nesting]:
        leaves, nesting = flatten(rows[index])
        if not leaves:
            raise ValueError(f"{name}, row {index} is empty.")
        for position, leaf in enumerate(leaves):
            if fault := _fault(leaf, constants_only):
                column = columns[position] if columns and len(columns) == len(leaves) else position
                place = f"{name}, row {index}" + (f", column {column!r}" if nesting else "")
                raise ValueError(f"{place} holds {fault}")
        return list(map(number, leaves)), nesting

    if (table := _as_one_table(rows, columns)) is not None:
        if table.numbers.size == 0 or not np.isfinite(table.numbers).all():
            read_row(int(np.isfinite(table.numbers).all(axis=1).argmin()))
        return [(table, range(len(rows)))]

    groups: dict[object, tuple[Nesting, list[list[float]], list[int]]] = {}
    for index in range(len(rows)):
        row, nesting = read_row(index)
        _, alike, indices = groups.setdefault(outline(nesting), (nesting, [], []))
        alike.append(row)
        indices.append(index)
    return [
        (Table(np.array(alike, float), np.array(alike, object), nesting, columns), indices)
        for nesting, alike, indices in groups.values()
    ]


def _as_one_table(rows: Any, columns: Columns) -> Table | None:
    """The quick way, for rows of plain numbers in one shape."""
    if isinstance(rows, list) and not _PLAIN_ROWS.issuperset(map(type, rows)):
        return None
    try:
        given = np.array(rows, order="C")
    except ValueError:  # ragged
        return None
    if given.dtype.kind not in "biuf":
        return None
    numbers = given.astype(float, copy=False).reshape(len(rows), given.size // len(rows))
    if given.dtype.kind == "f":  # a list may mix ints with its floats
        mixed = isinstance(rows, list) and not isinstance(rows[0], np.ndarray)
        given = np.array(rows, object) if mixed else numbers
    return Table(numbers, given.reshape(numbers.shape), flatten(rows[0])[1], columns)


def _as_rows(data: Any, name: str) -> Any:
    if type(data) is np.ndarray and data.ndim:
        return data
    if hasattr(data, "toarray"):  # a SciPy sparse matrix
        return data.toarray()
    if np.ma.isMaskedArray(data):
        return np.array(data.tolist())  # masked entries become None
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


def _fault(leaf: Any, constants_only: bool) -> str:
    """Why `leaf` is not usable as a number; empty if it is."""
    if type(leaf) is float and math.isfinite(leaf):
        return ""
    if isinstance(leaf, Value):
        if constants_only and leaf.requires_grad:
            return (
                "a Value that takes a gradient, which data cannot pass on. Compute it inside the "
                "function, as in batched(lambda z: critic(generator(z))), or give plain numbers."
            )
        leaf = leaf.data
    if isinstance(leaf, str | bytes):
        return f"text, {leaf!r:.40}. Convert it to a number, and class names to 0, 1, 2, ..."
    if leaf is None or str(leaf).lower() in ("nan", "<na>", "nat"):
        return f"a missing value ({leaf}). Drop the row or fill the value in."
    if not scalars.is_number(leaf):
        return f"a {type(leaf).__name__}, {leaf!r:.40}, which is not a real number."
    return "" if math.isfinite(leaf) else f"an infinite value ({leaf}). Drop or replace it."
