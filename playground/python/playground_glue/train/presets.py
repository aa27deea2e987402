"""The data that come with the page."""

import math
import random
from collections.abc import Callable

import numpy as np

from playground_glue.running import SEED
from playground_glue.train.columns import Column
from playground_glue.train.datasets import Data

TRAINING, HELD_OUT = 100, 60  # points in a preset


def _polar(radius: float, turns: float) -> tuple[float, float]:
    return radius * math.cos(math.tau * turns), radius * math.sin(math.tau * turns)


def _moons(kind: int, t: float, u: float) -> tuple[float, float]:
    x1, x2 = _polar(1.2, (t + kind) / 2)
    return x1 + (0.6 if kind else -0.6), x2 + (0.3 if kind else -0.3)


def _xor(kind: int, t: float, u: float) -> tuple[float, float]:
    x1 = math.copysign(0.15 + 1.45 * abs(2 * t - 1), t - 0.5)
    return x1, math.copysign(0.15 + 1.45 * u, -x1 if kind else x1)


# The number of classes, and a place for a point of a class: t runs along the shape, u across it.
CLASSES: dict[str, tuple[int, Callable[[int, float, float], tuple[float, float]]]] = {
    "moons": (2, _moons),
    "circles": (2, lambda kind, t, u: _polar(0.7 * math.sqrt(u) if kind else 1.3 + 0.3 * u, t)),
    "xor": (2, _xor),
    "spiral": (2, lambda kind, t, u: _polar(0.2 + 1.55 * t, 1.4 * t + kind / 2)),
    "three": (3, lambda kind, t, u: _polar(0.25 + 1.45 * t, 0.55 * t + kind / 3 + 0.08 * u)),
}
# The features' names, and the target as a function of them.
NUMBERS: dict[str, tuple[list[str], Callable[..., float]]] = {
    "curve": (["x"], lambda x: math.sin(2.5 * x) + 0.4 * x),
    "hills": (["x₁", "x₂"], lambda x1, x2: 1.5 * math.sin(1.5 * x1) * math.cos(x2)),
}


def preset(name: str, noise: float) -> Data:
    draw = random.Random(SEED)
    classes, place = CLASSES.get(name, (0, _moons))
    names, height = NUMBERS.get(name, (["x₁", "x₂"], math.hypot))

    def row(i: int, count: int) -> list[float]:
        t, u = (i + draw.random()) / count, draw.random()
        if classes:
            return [*(x + noise * draw.gauss(0, 1) for x in place(i % classes, t, u)), i % classes]
        spot = [4 * t - 2, 4 * u - 2][: len(names)]
        return [*spot, height(*spot) + noise * draw.gauss(0, 1)]

    rows = [row(i, count) for count in (TRAINING, HELD_OUT) for i in range(count)]
    *features, target = np.array([[round(x, 3) for x in row] for row in rows]).T
    columns = [*map(Column, names, features), Column("y", target, range(classes))]
    return Data("preset", columns, name=name, held=np.arange(len(rows)) >= TRAINING)
