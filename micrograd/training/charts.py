"""The plots that a History and a Descent make of themselves. `plots` is their public face."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from micrograd._support import ieee, scalars
from micrograd._support.arrays import Array
from micrograd.engine import Value, number
from micrograd.functional import as_list

Bounds = Sequence[tuple[float, float]]  # (low, high) for each axis


class Descent(Protocol):
    """What `minimize` returns."""

    path: list[Any]
    values: list[float]
    reason: str

    @property
    def f(self) -> Callable[[Any], Any]: ...


def loss_curves(history: Any, *, ax: Axes | None = None, log: bool = False) -> Axes:
    """The loss over time, from a History, a list of losses, or a dict of either, by name.

    Validation is dashed, and one History's metrics get an axis of their own on the right.
    `log=True` spreads out the small losses at the end.
    """
    curves = []
    for name, run in _by_name(history).items():
        losses = as_list(getattr(run, "loss", run))
        curves.append((name, [scalars.to_float(number(loss)) for loss in losses], run))
    in_epochs = all(hasattr(run, "loss") for _, _, run in curves)

    ax = ax or new_axes()
    for name, losses, run in curves:
        times = np.arange(len(losses)) + hasattr(run, "loss")  # the first epoch is number 1
        held_out = getattr(run, "val_loss", [])
        style: dict[str, Any] = {"marker": "." if len(losses) <= 30 else ""}
        name = name or "loss" * bool(getattr(run, "metrics", ()))
        (line,) = ax.plot(times, losses, label=name or ("training" if held_out else ""), **style)
        if held_out:
            label = f"{name}, validation" if name else "validation"
            ax.plot(
                times[: len(held_out)], held_out, "--", color=line.get_color(), label=label, **style
            )
    ax.set(xlabel="epoch" if in_epochs else "step", ylabel="loss")
    ax.set_yscale("log" if log else ax.get_yscale())
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.grid(alpha=0.25)
    return with_legend(ax, *_draw_metrics(ax, getattr(history, "metrics", {})))


def _draw_metrics(ax: Axes, metrics: dict[str, list[float]]) -> list[Axes]:
    if not metrics:
        return []
    right = ax.twinx()
    names = [name for name in metrics if name[4:] not in metrics or name[:4] != "val_"]
    for k, name in enumerate(names, start=len(ax.lines)):
        for key, label, dashes in (name, name, "-"), (f"val_{name}", f"{name}, validation", "--"):
            if curve := metrics.get(key):
                style = "." * (len(curve) <= 30) + dashes
                right.plot(range(1, len(curve) + 1), curve, style, color=f"C{k}", label=label)
    right.set_ylabel(", ".join(names), parse_math=False)
    return [right]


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
    frame = frame_around(np.vstack(paths), 0.25) if bounds is None else np.reshape(bounds, (-1, 2))
    if len(frame) != size:
        raise ValueError(f"Expected bounds to hold {size} (low, high) pair(s), got {bounds!r}.")

    ax = ax or new_axes()
    (_draw_curve if size == 1 else _draw_contours)(ax, first, list(frame))
    if bounds is not None:  # or steps that leave the bounds would stretch the picture
        ax.set_ylim(ax.get_ylim())
    for (name, descent), path in zip(runs.items(), paths):
        xs, ys = path[:, 0], path[:, 1] if size == 2 else descent.values[: len(path)]
        outcome = f"{descent.reason} at step {len(descent.path) - 1}"
        label = f"{name}: {outcome}" if name else outcome
        (line,) = ax.plot(xs, ys, ".-", linewidth=1, label=label)
        ax.plot(xs[0], ys[0], "o", color=line.get_color(), markerfacecolor="white")
        if descent.reason != "diverged":
            ax.plot(xs[-1], ys[-1], "*", color=line.get_color(), markersize=13)
    return with_legend(ax)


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
    across, up, grid = grid_over(frame, 60)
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
            height = number(run.f(xs if isinstance(run.path[0], list) else xs[0]))
            heights.append(height if math.isfinite(height) else math.nan)
    return np.array(heights)


def frame_around(points: Array, margin: float) -> Bounds:
    low, high = points.min(axis=0), points.max(axis=0)
    span = np.where(high > low, high - low, np.maximum(1, abs(low)))
    return list(zip(low - margin * span, high + margin * span))


def grid_over(frame: Bounds, resolution: int) -> tuple[Array, Array, Array]:
    across, up = np.meshgrid(*(np.linspace(low, high, resolution) for low, high in frame))
    return across, up, np.column_stack([across.ravel(), up.ravel()])


def _by_name(runs: Any) -> dict[str, Any]:
    if not isinstance(runs, Mapping):
        return {"": runs}
    if not runs:
        raise ValueError("Expected at least one run to plot, got an empty dict.")
    return {str(name): run for name, run in runs.items()}


def new_axes() -> Axes:
    import matplotlib.pyplot as plt  # it picks a backend, which drawing on a given Axes needs not

    return plt.subplots(figsize=(6, 4), layout="constrained")[1]


def with_legend(ax: Axes, *twins: Axes) -> Axes:
    lines = [line for axes in (ax, *twins) for line in axes.get_legend_handles_labels()[0]]
    if lines:
        # Losses end low and scores high, so with a twin the gap is in the middle.
        top = twins[-1] if twins else ax
        legend = top.legend(handles=lines, fontsize="small", loc="right" if twins else "best")
        for text in legend.get_texts():
            text.set_parse_math(False)  # a name with $ in it stays as typed
    return ax
