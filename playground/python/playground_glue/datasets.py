"""Points in the plane, each with a class: the presets, and `X` and `y` from the code."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from micrograd.training.data import read_examples
from playground_glue.running import SEED, Advice

TRAINING, HELD_OUT = 100, 60  # points in a preset
MOST_POINTS, MOST_CLASSES = 2000, 6
FEWEST_TO_SPLIT = 20

Point = tuple[float, float, int]  # x₁, x₂ and the class


def _polar(radius: float, turns: float) -> tuple[float, float]:
    return radius * math.cos(math.tau * turns), radius * math.sin(math.tau * turns)


def _moons(kind: int, t: float, u: float) -> tuple[float, float]:
    x1, x2 = _polar(1.2, (t + kind) / 2)
    return x1 + (0.6 if kind else -0.6), x2 + (0.3 if kind else -0.3)


def _xor(kind: int, t: float, u: float) -> tuple[float, float]:
    x1 = math.copysign(0.15 + 1.45 * abs(2 * t - 1), t - 0.5)
    return x1, math.copysign(0.15 + 1.45 * u, -x1 if kind else x1)


# The number of classes, and a place for a point of a class: t runs along the shape, u across it.
PRESETS: dict[str, tuple[int, Callable[[int, float, float], tuple[float, float]]]] = {
    "moons": (2, _moons),
    "circles": (2, lambda kind, t, u: _polar(0.7 * math.sqrt(u) if kind else 1.3 + 0.3 * u, t)),
    "xor": (2, _xor),
    "spiral": (2, lambda kind, t, u: _polar(0.2 + 1.55 * t, 1.4 * t + kind / 2)),
    "three": (3, lambda kind, t, u: _polar(0.25 + 1.45 * t, 0.55 * t + kind / 3 + 0.08 * u)),
}


@dataclass
class Data:
    training: list[Point]
    held_out: list[Point]
    labels: list[float]  # for each class, what `y` calls it
    square: tuple[float, float, float, float] = (-2.2, 2.2, -2.2, 2.2)  # left, right, bottom, top


def preset(name: str, noise: float) -> Data:
    classes, place = PRESETS[name]
    draw = random.Random(SEED)

    def sample(count: int) -> list[Point]:
        points = []
        for i in range(count):
            spot = place(i % classes, (i + draw.random()) / count, draw.random())
            x1, x2 = (round(x + noise * draw.gauss(0, 1), 3) for x in spot)
            points.append((x1, x2, i % classes))
        return points

    return Data(sample(TRAINING), sample(HELD_OUT), list(range(classes)))


def from_code(X: Any, y: Any) -> Data:
    """A quarter is held out, unless there are too few points to spare any."""
    examples = read_examples(X, y)
    rows = examples.inputs.numbers
    if rows.shape[1] != 2:
        raise Advice(f"The map needs two numbers in each row of X, and got {rows.shape[1]}.")
    if len(rows) > MOST_POINTS:
        raise Advice(f"The playground takes {MOST_POINTS:,} points, and X has {len(rows):,}.")
    if examples.targets is None or examples.targets.numbers.shape[1] != 1:
        raise Advice("With X, the code needs a y that has one class for each row, such as 0 or 1.")
    targets = examples.targets.numbers[:, 0].tolist()
    labels = sorted(set(targets))
    if not 2 <= len(labels) <= MOST_CLASSES:
        raise Advice(f"y should hold from 2 to {MOST_CLASSES} classes, and has {len(labels):,}.")
    points = [(x1, x2, labels.index(t)) for (x1, x2), t in zip(rows.tolist(), targets)]
    spared = len(points) // 4 if len(points) >= FEWEST_TO_SPLIT else 0
    held = set(random.Random(SEED).sample(range(len(points)), spared))
    low, high = rows.min(axis=0), rows.max(axis=0)
    margin = 0.2 * (high - low) + (high == low)
    (left, bottom), (right, top) = (low - margin).tolist(), (high + margin).tolist()
    return Data(
        [point for i, point in enumerate(points) if i not in held],
        [point for i, point in enumerate(points) if i in held],
        labels,
        (left, right, bottom, top),
    )
