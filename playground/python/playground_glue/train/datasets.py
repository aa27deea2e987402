"""The rows to learn from, wherever they came from, and how they become the model's numbers."""

import math
import random
import zlib
from collections.abc import Sequence
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from micrograd import Value
from micrograd._shared.array_types import Array
from playground_glue.running import SEED, Advice
from playground_glue.train.columns import (
    MOST_CATEGORIES,
    MOST_CLASSES,
    Column,
    UserTable,
    categorical,
    figure,
)
from playground_glue.train.sheet import MOST_COLUMNS, MOST_ROWS

MOST_INPUTS = 200
FEWEST_TO_SPLIT = 20
LARGEST = 1e100  # so that squares and their sums stay finite
FAR, NARROW = 20, 0.02  # an unscaled column that reaches so far, or spans so little, gets a warning
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Data:
    """Each of `rows` holds the features and then the target, in the columns' own units."""

    def __init__(
        self,
        source: str,
        columns: list[Column],
        standardise: bool = False,
        lines: Sequence[int] = (),
        name: str = "",
        held: Any = None,
    ) -> None:
        rows = np.column_stack([column.values for column in columns])
        whole: Any = ~np.isnan(rows).any(axis=1)
        self.source, self.standardised = source, standardise
        self.left_out = int((~whole).sum())
        self.lines = list(compress(lines, whole.tolist()))
        gappiest = min(columns, key=lambda column: len(column.present))
        gaps = len(rows) - len(gappiest.present)
        self._most_gaps = f" “{gappiest.name}” lacks the most: {gaps:,}." if gaps else ""
        self.sampled_from = 0  # the rows of a table that is too long to use whole
        if whole.sum() < 2:
            raise Advice(f"Training needs two rows with no missing cell.{self._most_gaps}")
        self.columns = [_only(column, whole) for column in columns]
        *self.features, self.target = self.columns
        self.classes = self.target.categories  # none if the target is a number
        self._check()
        self.rows = np.column_stack([column.values for column in self.columns])
        self.held = _a_quarter(self.target) if held is None else held
        self.original = len(self.rows)  # clicked points come after these
        self.name = name or f"{source} {zlib.crc32(self.rows.tobytes()):08x}"

        self.shift, self.scale = np.zeros(len(columns)), np.ones(len(columns))
        for k, (column, values) in enumerate(zip(self.columns, self.training.T)):
            if standardise and not column.categories:
                spread = values.std() if np.ptp(values) else 1
                self.shift[k], self.scale[k] = values.mean(), spread

    def _check(self) -> None:
        target, count = self.target, len(self.classes)
        if not np.ptp(target.values):
            only = target.show(target.values[0])
            raise Advice(f"The target {target.name!r} is always {only}: there is nothing to learn.")
        if count > MOST_CLASSES:
            raise Advice(
                f"The target {target.name!r} has {count:,} classes, and the playground takes "
                f"{MOST_CLASSES}. Choose another target, or read this one as numbers."
            )
        for column in self.columns:
            if len(column.categories) > MOST_CATEGORIES:
                raise Advice(
                    f"The feature {column.name!r} has {len(column.categories):,} categories, and "
                    f"the playground takes {MOST_CATEGORIES}. Leave it out."
                )
            if (largest := abs(column.values).max()) > LARGEST:
                raise Advice(f"{column.name!r} reaches {largest:g}, too large to train on.")
        if (inputs := len(self.input_names)) > MOST_INPUTS:
            raise Advice(
                f"These features make {inputs} inputs, one for each category, and the playground "
                f"takes {MOST_INPUTS}. Leave some out."
            )

    @property
    def training(self) -> Array:
        rows: Array = self.rows[~self.held]
        return rows

    @property
    def input_names(self) -> list[str]:
        names = []
        for column in self.features:
            one_hot = [f"{column.name} = {column.show(k)}" for k in range(len(column.categories))]
            names += one_hot or [column.name]
        return names

    @property
    def sizes(self) -> dict[str, int]:
        """The names that the code finds ready."""
        n_outputs = len(self.classes) if len(self.classes) > 2 else 1
        return {"n_inputs": len(self.input_names), "n_outputs": n_outputs}

    def inputs(self, rows: Array) -> Array:
        """What the model is given. recipe.py writes the same arithmetic into the script."""
        parts = []
        for k, column in enumerate(self.features):
            if column.categories:
                parts.append(rows[:, [k]] == np.arange(len(column.categories)))
            else:
                parts.append((rows[:, [k]] - self.shift[k]) / self.scale[k])
        return np.hstack(parts, dtype=float)

    def set_added(self, rows: Sequence[Sequence[float]]) -> None:
        self.rows = np.vstack([self.rows[: self.original], *rows])
        self.held = np.append(self.held[: self.original], np.zeros(len(rows), bool))

    def summary(self) -> str:
        held = int(self.held.sum())
        words = f"{len(self.rows) - held:,} rows for training, and {held:,} held out."
        if self.left_out:
            rows = "row" if self.left_out == 1 else "rows"
            words += f" {self.left_out:,} {rows} with a missing cell left out.{self._most_gaps}"
        if self.sampled_from:
            words += f" These are a fixed random sample of the table's {self.sampled_from:,} rows."
        return words

    def scale_warning(self) -> str:
        numeric = [column for column in self.columns if not column.categories]
        if self.standardised or not numeric:
            return ""
        far = [column for column in numeric if abs(column.values).max() >= FAR]
        far.sort(key=lambda column: -abs(column.values).max())
        for column in far or [c for c in numeric if 0 < np.ptp(c.values) < NARROW]:
            low, high = figure(column.values.min()), figure(column.values.max())
            return (
                f"{column.name} runs from {low} to {high}. A scale so far from ±1 can make "
                "training stall or diverge: turn on Standardise."
            )
        return ""


def _only(column: Column, rows: Any) -> Column:
    """These rows of a column, without the categories that only the other rows have."""
    if not column.categories:
        return Column(column.name, column.values[rows])
    return categorical(column.name, [column.cell(value) for value in column.values[rows].tolist()])


def _a_quarter(target: Column) -> Any:
    """Which rows are held out: none, if there are too few to spare any.

    Each class gives its own quarter, or a model that learned nothing could beat the baseline.
    """
    count = len(target.values)
    order = random.Random(SEED).sample(range(count), count)
    if target.categories:
        order.sort(key=lambda row: target.values[row])
    return np.isin(np.arange(count), order[3::4] if count >= FEWEST_TO_SPLIT else [])


def from_table(table: UserTable, standardise: bool) -> Data:
    data = Data("table", table.used(), standardise, table.sheet.lines)
    if len(table.sheet.lines) < len(table.whole.lines):
        data.sampled_from = len(table.whole.lines)
    return data


def from_code(X: Any, y: Any, standardise: bool, predicts: str | None) -> Data:
    if y is None:
        raise Advice("With X, the code needs a y that has one class or number for each row.")
    inputs, targets = _cells("X", X), _cells("y", y)
    if len(inputs) != len(targets):
        raise Advice(f"X has {len(inputs):,} rows, but y has {len(targets):,}.")
    if targets.shape[1] != 1:
        raise Advice(f"y needs one class or number for each row, and has {targets.shape[1]}.")
    names = [f"x{k + 1}".translate(SUBSCRIPTS) for k in range(inputs.shape[1])]
    features = list(map(_column, names if len(names) > 1 else ["x"], inputs.T))
    target = _column("y", targets[:, 0])
    if predicts == "category" or (predicts is None and target.looks_like_classes()):
        target = target.as_categories()
    return Data("code", [*features, target], standardise)


def _cells(name: str, rows: Any) -> Any:
    cells = np.array(rows, dtype=object)
    if cells.ndim == 0 or cells.size == 0:
        raise Advice(f"{name} should be a list or an array, with one row for each example.")
    cells = cells.reshape(len(cells), -1)
    if len(cells) > MOST_ROWS or cells.shape[1] > MOST_COLUMNS:
        raise Advice(
            f"The playground takes {MOST_ROWS:,} rows of {MOST_COLUMNS:,} columns, and {name} "
            f"has {len(cells):,} of {cells.shape[1]:,}."
        )
    if any(isinstance(cell, list | tuple | np.ndarray) for cell in cells[:, 0]):
        raise Advice(f"The rows of {name} are not all of the same length.")
    return cells


def _column(name: str, cells: Any) -> Column:
    cells = [math.nan if c is None else c.data if isinstance(c, Value) else c for c in cells]
    present = [cell for cell in cells if cell == cell]
    if present and all(isinstance(cell, str) for cell in present):
        return categorical(name, [str(cell) if cell == cell else cell for cell in cells])
    for row, cell in enumerate(cells):
        if not isinstance(cell, Real | np.bool_):
            raise Advice(
                f"{name} should be all numbers or all text, and row {row} has {cell!r:.40}."
            )
    return Column(name, np.array(cells, float))
