"""The plane of the map: which features run across and up it, and where the others are held."""

import numpy as np

from micrograd._shared.array_types import Array
from playground_glue.running import SEED
from playground_glue.train.datasets import Data

SIDE = 49  # places along the map
MOST_POINTS = 2000  # any more would hide the map
PRESET_RANGE = (-2.2, 2.2)
NO_AXIS = {"name": "", "range": (-0.5, 0.5), "extent": (0, 0), "categories": [""]}


class Plane:
    """`kind` is "classes", "curve" (one feature), "shaded", or "fit": predicted against actual."""

    def __init__(self, data: Data, axes: list[int] | None, picture: str | None) -> None:
        self._data, count = data, len(data.features)
        if count <= 2 or not axes or len({*axes} & {*range(count)}) != 2:
            numbers_first = sorted(range(count), key=lambda k: bool(data.features[k].categories))
            axes = sorted(numbers_first[:2])
        self.axes = axes
        if data.classes:
            self.kind = "classes"
        elif count == 1:
            self.kind = "curve"
        else:
            self.kind = "fit" if count > 2 and picture != "map" else "shaded"
        # The columns of the data that the points are placed by. The target is the last one.
        self._shown = {"curve": [0, -1], "fit": [-1, -1]}.get(self.kind, axes)
        self._usual = [self._middle(k) for k in range(count)]

    def _middle(self, k: int) -> float:
        values = self._data.training[:, k]
        if self._data.features[k].categories:
            return float(np.bincount(values.astype(int)).argmax())
        return float(np.median(values))

    def range_of(self, k: int) -> tuple[float, float]:
        column = self._data.columns[k]
        if column.categories:
            return -0.5, len(column.categories) - 0.5
        if self._data.source == "preset" and self._data.classes:
            return PRESET_RANGE
        low, high = float(column.values.min()), float(column.values.max())
        margin = 0.1 * (high - low) or 0.1 * abs(low) or 1.0
        return low - margin, high + margin

    def _along(self, k: int, count: int) -> Array:
        places = np.linspace(*self.range_of(k), count)
        categories = self._data.features[k].categories
        return places.round().clip(0, len(categories) - 1) if categories else places

    def grid(self) -> Array:
        """Rows of features for the places of the map, from its top left."""
        rows = np.tile(self._usual, (SIDE * SIDE, 1))
        rows[:, self.axes[0]] = np.tile(self._along(self.axes[0], SIDE), SIDE)
        for k in self.axes[1:]:
            rows[:, k] = self._along(k, SIDE)[::-1].repeat(SIDE)
        return rows

    def line(self) -> Array:
        """Rows for a curve, which needs finer steps than the grid has."""
        return self._along(0, 5 * SIDE)[:, None]

    @property
    def can_add(self) -> bool:
        """Only where a place says all that a row holds."""
        data = self._data
        wanted = 2 if data.classes else 1
        return len(data.features) == wanted and not any(f.categories for f in data.features)

    def row_at(self, across: float, up: float, kind: int) -> list[float] | None:
        """The row for a clicked place. None if it is off this map, or of a class that it lacks."""
        if not self.can_add or kind >= max(1, len(self._data.classes)):
            return None
        for k, place in zip(self._shown, (across, up)):
            low, high = self.range_of(k)
            slack = 0.1 * (high - low)  # the margin was wider in the first format of saved work
            if not low - slack <= place <= high + slack:
                return None
        return [across, up, kind] if self._data.classes else [across, up]

    def drawn(self) -> list[int]:
        """The rows that get a point: evenly spaced ones if there are too many, and added ones."""
        data = self._data
        spaced = np.linspace(0, data.original - 1, min(data.original, MOST_POINTS)).round()
        return [*spaced.astype(int).tolist(), *range(data.original, len(data.rows))]

    def places(self) -> Array:
        """Where each row lies. Across a category, or with no second feature, they are scattered."""
        data = self._data
        places = np.random.default_rng(SEED).uniform(-0.3, 0.3, (len(data.rows), 2))
        for side, k in enumerate(self._shown):
            scatter = places[:, side] if data.columns[k].categories else 0
            places[:, side] = data.rows[:, k] + scatter
        return places

    def axis(self, k: int) -> dict[str, object]:
        column = self._data.columns[k]
        categories = [column.show(k) for k in range(len(column.categories))]
        return {
            "name": column.name,
            "range": self.range_of(k),
            "extent": (float(column.values.min()), float(column.values.max())),
            "categories": categories,
        }

    def describe(self) -> dict[str, object]:
        data, drawn = self._data, self.drawn()
        across, *up = map(self.axis, self._shown)
        if self.kind == "fit":
            across["name"] = f"Actual {data.target.name}"
            up[0]["name"] = f"Predicted {data.target.name}"
        points = np.column_stack([self.places(), data.rows[:, -1], data.held])[drawn]
        return {
            "kind": self.kind,
            "axes": self.axes,
            "across": across,
            "up": up[0] if up else NO_AXIS,
            "target": self.axis(-1),
            "points": points.tolist(),
            "rows": drawn,
            "canAdd": self.can_add,
            "slice": self._slice(),
        }

    def _slice(self) -> str:
        features = self._data.features
        held = [
            f"{column.name} = {column.show(self._usual[k])}"
            for k, column in enumerate(features)
            if k not in self.axes
        ]
        if not held:
            return ""
        middle = "the other features at their median or commonest"
        if self.kind == "fit":
            across, up = (features[k].name for k in self.axes)
            words = f"The neurons' maps have {across} across and {up} up, and hold {middle}"
        else:
            words = f"A point may be right and yet lie on another colour: the map holds {middle}"
        return f"{words} ({', '.join(held)})."
