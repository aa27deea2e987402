"""What the model, and each neuron inside it, makes of every place in the plane."""

from typing import Any

import numpy as np

from micrograd._shared.array_types import Array
from playground_glue.train.judging import Judge
from playground_glue.train.plane import SIDE, Plane

STRIDE = 3  # a neuron's map takes every third place
FAR = 1e6  # stands in for infinity, which JSON lacks


def field(judge: Judge, plane: Plane, outputs: Array, answers: Array) -> list[list[float | None]]:
    """What is painted, from the outputs on the grid and the answers for the rows.

    A predicted number is given as a share of the target's axis. Each class has a grid, and the
    highest wins; two classes share one, in which the second wins above 0. None stands where the
    model or the loss has no value.
    """
    if plane.kind == "classes":
        return list(map(_listed, _scores(judge.class_losses(outputs).T)))
    if plane.kind == "curve":
        outputs = judge.columns(plane.line())[-1]
    numbers = answers[plane.drawn()] if plane.kind == "fit" else judge.numbers(outputs)
    low, high = plane.range_of(-1)
    return [_listed((numbers - low) / (high - low))]


def why_blank(plane: Plane, outputs: Array, painted: list[list[float | None]]) -> str:
    if None not in painted[0]:
        tied = plane.kind == "classes" and len(painted) == 1 and painted[0].count(0) > SIDE
        return "The map is blank where both classes have the same loss." if tied else ""
    if not np.isfinite(outputs).all():
        return "The map is blank where the model has no value, as with the log of -1."
    return "The map is blank where the loss has no value for the output, as with the log of -1."


def _scores(losses: Array) -> Array:
    """How far each class is behind the winner, enlarged if the whole loss is on a small scale."""
    behind = np.nan_to_num(np.fmin.reduce(losses) - losses, nan=-FAR).clip(-FAR, 0)
    scores: Array = behind / min(1, -behind.min() or 1)
    scores[:, np.isnan(losses).all(axis=0)] = np.nan
    return scores[1:] - scores[0] if len(scores) == 2 else scores


def _listed(numbers: Array) -> list[float | None]:
    listed: Any = numbers.clip(-FAR, FAR).round(3).astype(object)
    listed[np.isnan(numbers)] = None
    return list(listed)


def network(judge: Judge, on_grid: list[Array], on_rows: list[Array]) -> list[dict[str, object]]:
    """For each column, its neurons' maps, and the weights that lead on from it."""
    return [
        {
            "neurons": _neurons(grid, rows, 2 if grid is on_grid[-1] else STRIDE),
            "weights": [[round(w.data, 2) for w in neuron.w] for neuron in neurons],
        }
        for grid, rows, neurons in zip(on_grid, on_rows, judge.links)
    ]


def _neurons(on_grid: Array, on_rows: Array, stride: int) -> list[dict[str, object]]:
    """Maps run from -100 to 100. A neuron is flat only if the data cannot move it either."""
    both = np.vstack([on_grid, on_rows])
    low, high = np.fmin.reduce(both, axis=0), np.fmax.reduce(both, axis=0)
    largest = np.maximum(np.maximum(-low, high), 1e-9)
    small = on_grid.reshape(SIDE, SIDE, -1)[::stride, ::stride]
    shades = np.nan_to_num(100 * (small / largest)).round().astype(int).transpose(2, 0, 1)
    return [
        {"map": shade.ravel().tolist() if np.ptp(shade) else [int(shade[0, 0])], "flat": bool(flat)}
        for shade, flat in zip(shades, high - low < 1e-9)
    ]
