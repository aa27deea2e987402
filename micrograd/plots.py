"""Pictures of learning. Each function draws on `ax`, or on a new figure, and returns the Axes."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from micrograd._support import ieee, scalars
from micrograd._support.arguments import check_size
from micrograd._support.arrays import Array
from micrograd.engine import Value, number
from micrograd.functional import as_list
from micrograd.training.data import read_examples
from micrograd.training.descent import Descent
from micrograd.training.loop import predict

MARKERS = "os^DvPX<>*"  # classes differ in shape as well as in colour

Bounds = Sequence[tuple[float, float]]  # (low, high) for each axis


def loss_curves(history: Any, *, ax: Axes | None = None, log: bool = False) -> Axes:
    """The loss over time, from a History, a list of losses, or a dict of either, by name.

    Validation losses are dashed. `log=True` spreads out the small losses at the end.
    """
    curves = []
    for name, run in _by_name(history).items():
        losses = as_list(getattr(run, "loss", run))
        curves.append((name, [scalars.to_float(number(loss)) for loss in losses], run))
    in_epochs = all(hasattr(run, "loss") for _, _, run in curves)

    ax = ax or _new_axes()
    for name, losses, run in curves:
        times = np.arange(len(losses)) + hasattr(run, "loss")  # the first epoch is number 1
        held_out = getattr(run, "val_loss", [])
        style: dict[str, Any] = {"marker": "." if len(losses) <= 30 else ""}
        (line,) = ax.plot(times, losses, label=name or ("training" if held_out else ""), **style)
        if held_out:
            label = f"{name}, validation" if name else "validation"
            ax.plot(times, held_out, "--", color=line.get_color(), label=label, **style)
    ax.set(xlabel="epoch" if in_epochs else "step", ylabel="loss")
    ax.set_yscale("log" if log else ax.get_yscale())
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.grid(alpha=0.25)
    return _with_legend(ax)


def decision_boundary(
    model: Callable[[Any], Any],
    X: Any,
    y: Any,
    *,
    ax: Axes | None = None,
    resolution: int = 50,
    threshold: float = 0.0,
    compiled: bool = False,
) -> Axes:
    """The points of a data set with two features, over the regions the model gives each class.

    Several outputs choose the class of the largest. A single output chooses class 1 when it is
    above `threshold`. The model runs on a grid of `resolution` × `resolution` points.
    """
    check_size("resolution", resolution, least=2)
    examples = read_examples(X, y)
    points = examples.inputs.numbers
    if points.shape[1] != 2:
        raise ValueError(f"decision_boundary() needs 2 features in a row, got {points.shape[1]}.")
    if examples.targets is None or examples.targets.nesting is not None:
        raise ValueError("decision_boundary() needs one class for each row in y.")
    labels = examples.targets.numbers[:, 0]

    across, up, grid = _grid(_frame(points, margin=0.12), resolution)
    scores = predict(model, grid, compiled=compiled).reshape(resolution, resolution, -1)
    if scores.shape[2] == 1:
        scores = np.dstack([np.full_like(scores, threshold), scores])
        labels_known = np.isin(labels, [-1, 0, 1])
    else:
        labels_known = np.isin(labels, range(scores.shape[2]))
    if not labels_known.all():
        row = labels_known.argmin()
        raise ValueError(f"y, row {row}: the model has no output for class {labels[row]:g}.")

    ax = ax or _new_axes()
    for k in range(scores.shape[2]):
        lead = scores[:, :, k] - np.delete(scores, k, axis=2).max(axis=2)
        if lead.max() > 0:
            ax.contourf(across, up, lead, [0, 2 * lead.max()], colors=[f"C{k}"], alpha=0.2)
        if lead.max() > 0 > lead.min():
            ax.contour(across, up, lead, [0], colors="0.25", linewidths=1)
    for label in np.unique(labels):
        k = max(0, int(label))
        style: dict[str, Any] = {"color": f"C{k}", "marker": MARKERS[k % len(MARKERS)]}
        xs, ys = points[labels == label].T
        ax.scatter(xs, ys, edgecolors="white", linewidths=0.6, label=f"class {label:g}", **style)
    names = getattr(X, "columns", ["x[0]", "x[1]"])
    ax.set_xlabel(str(names[0]), parse_math=False)
    ax.set_ylabel(str(names[1]), parse_math=False)
    return _with_legend(ax)


def descent_path(
    run: Descent | Mapping[str, Descent], *, ax: Axes | None = None, bounds: Any = None
) -> Axes:
    """The steps of `minimize` on the curve of f (one variable) or on its contours (two).

    A dict compares runs on one function. `bounds` is (low, high) for a curve, and one such pair
    for each axis for contours. Of a diverged run, only the first steps are shown.
    """
    runs = _by_name(run)
    first = next(iter(runs.values()))
    paths = [_visible_path(descent) for descent in runs.values()]
    size = paths[0].shape[1]
    if size > 2:
        raise ValueError(
            f"descent_path() draws functions of 1 or 2 variables, got {size}. "
            "Plot the height instead: loss_curves(run.values)."
        )
    frame = _frame(np.vstack(paths), 0.25) if bounds is None else np.reshape(bounds, (-1, 2))
    if len(frame) != size:
        raise ValueError(f"Expected bounds to hold {size} (low, high) pair(s), got {bounds!r}.")

    ax = ax or _new_axes()
    (_draw_curve if size == 1 else _draw_contours)(ax, first, list(frame))
    for (name, descent), path in zip(runs.items(), paths):
        xs, ys = path[:, 0], path[:, 1] if size == 2 else descent.values[: len(path)]
        outcome = f"{descent.reason} at step {len(descent.path) - 1}"
        label = f"{name}: {outcome}" if name else outcome
        (line,) = ax.plot(xs, ys, ".-", linewidth=1, label=label)
        ax.plot(xs[0], ys[0], "o", color=line.get_color(), markerfacecolor="white")
        if descent.reason != "diverged":
            ax.plot(xs[-1], ys[-1], "*", color=line.get_color(), markersize=13)
    return _with_legend(ax)


def _visible_path(run: Descent) -> Array:
    path = np.array(run.path).reshape(len(run.path), -1)
    if run.reason != "diverged" or len(path) < 3:
        return path
    distance = np.abs(path - path[0]).max(axis=1)
    near = np.logical_and.accumulate(distance <= 4 * distance[1])
    return path[: max(2, near.sum())]


def _draw_curve(ax: Axes, run: Descent, frame: Bounds) -> None:
    xs = np.linspace(*frame[0], 401)
    ax.plot(xs, _heights(run, xs[:, None]), color="0.6")
    ax.set(xlabel="x", ylabel="f(x)", xlim=frame[0])


def _draw_contours(ax: Axes, run: Descent, frame: Bounds) -> None:
    across, up, grid = _grid(frame, 60)
    heights = _heights(run, grid).reshape(across.shape)
    # Quantiles space the lines evenly over the picture, however steep f is at its edges.
    levels = np.unique(np.nanquantile(heights, np.linspace(0.07, 0.98, 13) ** 2))
    ax.contour(across, up, heights, levels, colors="0.7", linewidths=0.8, linestyles="solid")
    ax.set(xlabel="x[0]", ylabel="x[1]", xlim=frame[0], ylim=frame[1])


def _heights(run: Descent, points: Array) -> Array:
    """f at each point; nan, which is drawn as a gap, where it is undefined or infinite."""
    heights = []
    with ieee.arithmetic():
        for point in points:
            xs = [Value(x) for x in point]
            height = number(run.f(xs if isinstance(run.x, list) else xs[0]))
            heights.append(height if math.isfinite(height) else math.nan)
    return np.array(heights)


def _frame(points: Array, margin: float) -> Bounds:
    low, high = points.min(axis=0), points.max(axis=0)
    span = np.where(high > low, high - low, np.maximum(1, abs(low)))
    return list(zip(low - margin * span, high + margin * span))


def _grid(frame: Bounds, resolution: int) -> tuple[Array, Array, Array]:
    across, up = np.meshgrid(*(np.linspace(low, high, resolution) for low, high in frame))
    return across, up, np.column_stack([across.ravel(), up.ravel()])


def _by_name(runs: Any) -> dict[str, Any]:
    if not isinstance(runs, Mapping):
        return {"": runs}
    if not runs:
        raise ValueError("Expected at least one run to plot, got an empty dict.")
    return {str(name): run for name, run in runs.items()}


def _new_axes() -> Axes:
    return plt.subplots(figsize=(6, 4), layout="constrained")[1]


def _with_legend(ax: Axes) -> Axes:
    if ax.get_legend_handles_labels()[0]:
        for text in ax.legend(fontsize="small").get_texts():
            text.set_parse_math(False)  # a name with $ in it stays as typed
    return ax
