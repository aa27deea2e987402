"""Draws the record of a run, for `history.plot()` and `run.plot()`. `plots` exports both charts."""

import math
from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from micrograd._shared.array_types import Array
from micrograd._support import ieee
from micrograd.engine import Value, number
from micrograd.functional import as_floats
from micrograd.training.eager import RUNAWAY

Bounds = Sequence[tuple[float, float]]  # (low, high) for each axis

LARGEST = 1e100  # the largest number to draw: matplotlib's own arithmetic overflows near 1e300


def loss_curves(history: Any, *, ax: Axes | None = None, log: bool = False) -> Axes:
    """The loss over time, from a History, a list of losses, or a dict of either, by name.

    Validation is dashed, and one History's metrics get an axis of their own on the right.
    `log=True` spreads out the small losses at the end. A run that diverged is named as such.
    """
    runs = _by_name(history)
    curves = {name: np.array(as_floats(getattr(run, "loss", run))) for name, run in runs.items()}
    unit = "epoch" if all(hasattr(run, "loss") for run in runs.values()) else "step"

    ax = ax or new_axes()
    in_view: list[float] = []
    tops = [0.0]
    advice = ""
    for name, run in runs.items():
        curve, held_out = curves[name], as_floats(getattr(run, "val_loss", []))
        start = 1 if hasattr(run, "loss") else 0  # the first epoch is number 1
        times = start + np.arange(len(curve))
        if not name and getattr(run, "metrics", None):
            name = "loss"
        label = name or ("training" if len(held_out) else "")
        sound = _sound_steps(curve)
        if sound < len(curve) or getattr(run, "_diverged_after", None) == len(curve):
            label = f"{label or 'the loss'} diverged at {unit} {start + sound}"
            advice = "Try a smaller learning rate."
            ax.update_datalim([(start + sound, 1)], updatey=False)
            tops += [(RUNAWAY if log else 10) * abs(x) for x in curve[: min(1, sound)] if x == x]
        else:
            tops += [1.1 * x for x in curve if x == x]
        style: dict[str, Any] = {"marker": _marker(curve)}
        (line,) = ax.plot(times, _drawable(curve), label=label, **style)
        if len(held_out):
            style |= {"color": line.get_color(), "label": f"{name}, validation".lstrip(", ")}
            ax.plot(times[: len(held_out)], _drawable(held_out), "--", **style)
        in_view += [*curve[:sound], *held_out[:sound]]

    positive = [x for x in in_view if 0 < x < LARGEST]
    if log and positive:
        ax.set_yscale("log")
    if advice:  # a diverged curve leaves by the top, so that the rest stays in view
        low = min(positive) / 2 if log and positive else np.nanmin([0, *in_view])
        ax.set_ylim(low, min(LARGEST / 10, max(tops) or 1))
    ax.set(xlabel=unit, ylabel="loss")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.grid(alpha=0.25)
    return with_legend(ax, *_draw_metrics(ax, getattr(history, "metrics", {})), advice=advice)


def _sound_steps(curve: Array) -> int:
    """How many losses come before the run diverged. A nan between finite losses is only a gap."""
    finite = curve[np.isfinite(curve)]
    ceiling = min(LARGEST, RUNAWAY * max([1.0, *abs(finite[:1]).tolist()]))
    lost = abs(curve) > ceiling
    lost[np.flatnonzero(~np.isnan(curve)).max(initial=-1) + 1 :] = True
    return int(lost.argmax()) if lost.any() else len(curve)


def _drawable(heights: Any) -> Any:
    return np.clip(heights, -LARGEST, LARGEST)


def _marker(curve: Sized) -> str:
    return "." if len(curve) <= 30 else ""


def _draw_metrics(ax: Axes, metrics: dict[str, list[float]]) -> list[Axes]:
    if not metrics:
        return []
    right = ax.twinx()
    names = [name for name in metrics if name[4:] not in metrics or name[:4] != "val_"]
    for k, name in enumerate(names, start=len(ax.lines)):
        for key, label, dashes in (name, name, "-"), (f"val_{name}", f"{name}, validation", "--"):
            if curve := metrics.get(key):
                style = _marker(curve) + dashes
                right.plot(
                    range(1, len(curve) + 1), _drawable(curve), style, color=f"C{k}", label=label
                )
    right.set_ylabel(", ".join(names), parse_math=False)
    return [right]


def descent_path(run: Any, *, ax: Axes | None = None, bounds: Any = None) -> Axes:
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
    if bounds is None and any(descent.reason == "diverged" for descent in runs.values()):
        least = np.ptp(frame, axis=1).max() / 2  # or a leap along one axis flattens the picture
        frame = [(min(a, (a + b) / 2 - least), max(b, (a + b) / 2 + least)) for a, b in frame]
    if len(frame) != size:
        raise ValueError(f"Expected bounds to hold {size} (low, high) pair(s), got {bounds!r}.")

    ax = ax or new_axes()
    (_draw_curve if size == 1 else _draw_contours)(ax, first, list(frame))
    if bounds is not None:  # or steps that leave the bounds would stretch the picture
        ax.set_ylim(ax.get_ylim())
    for (name, descent), path in zip(runs.items(), paths):
        xs, ys = path[:, 0], path[:, 1] if size == 2 else _drawable(descent.values[: len(path)])
        outcome = f"{descent.reason} at step {len(descent.path) - 1}"
        label = f"{name}: {outcome}" if name else outcome
        (line,) = ax.plot(xs, ys, ".-", linewidth=1, label=label)
        ax.plot(xs[0], ys[0], "o", color=line.get_color(), markerfacecolor="white")
        if descent.reason != "diverged":
            ax.plot(xs[-1], ys[-1], "*", color=line.get_color(), markersize=13)
    return with_legend(ax)


def _visible_path(run: Any) -> Array:
    path = np.array(run.path).reshape(len(run.path), -1)
    if run.reason != "diverged" or len(path) < 3:
        return path
    distance = np.abs(path - path[0]).max(axis=1)
    near = np.logical_and.accumulate(distance <= 4 * distance[1])
    return path[: max(2, near.sum())]


def _draw_curve(ax: Axes, run: Any, frame: Bounds) -> None:
    xs = np.linspace(*frame[0], 401)
    ax.plot(xs, _heights(run, xs[:, None]), color="0.6")
    ax.set(xlabel="x", ylabel="f(x)", xlim=frame[0])


def _draw_contours(ax: Axes, run: Any, frame: Bounds) -> None:
    across, up, grid = grid_over(frame, 60)
    heights = _heights(run, grid).reshape(across.shape)
    # Quantiles space the lines evenly over the picture, however steep f is at its edges.
    levels = np.unique(np.nanquantile(heights, np.linspace(0.07, 0.98, 13) ** 2))
    ax.contour(across, up, heights, levels, colors="0.7", linewidths=0.8, linestyles="solid")
    ax.set(xlabel="x[0]", ylabel="x[1]", xlim=frame[0], ylim=frame[1])


def _heights(run: Any, points: Array) -> Array:
    """f at each point; nan, which is drawn as a gap, where it is undefined or infinite."""
    heights = []
    with ieee.arithmetic():
        for point in points:
            xs = [Value(x) for x in point]
            height = number(run.f(xs if isinstance(run.path[0], list) else xs[0]))
            heights.append(height if abs(height) < LARGEST else math.nan)
    return np.array(heights)


def _by_name(runs: Any) -> dict[str, Any]:
    if not isinstance(runs, Mapping):
        return {"": runs}
    if not runs:
        raise ValueError("Expected at least one run to plot, got an empty dict.")
    return {str(name): run for name, run in runs.items()}


# What these and the pictures in `plots` have in common: Axes, a legend and the region in view.


def new_axes() -> Axes:
    import matplotlib.pyplot as plt  # only now, since loading it picks a backend

    return plt.subplots(figsize=(6, 4), layout="constrained")[1]


def with_legend(ax: Axes, *twins: Axes, advice: str = "") -> Axes:
    lines = [line for axes in (ax, *twins) for line in axes.get_legend_handles_labels()[0]]
    if advice:
        lines.append(Line2D([], [], linestyle="", label=advice))
    if lines:
        # With a second axis, losses end low and scores high, so the free space is in the middle.
        top = twins[-1] if twins else ax
        legend = top.legend(handles=lines, fontsize="small", loc="right" if twins else "best")
        legend.set_in_layout(False)  # or a wide legend would squeeze the plot
        for text in legend.get_texts():
            text.set_parse_math(False)  # a name with $ in it stays as typed
    return ax


def frame_around(points: Array, margin: float) -> Bounds:
    low, high = points.min(axis=0), points.max(axis=0)
    span = np.where(high > low, high - low, np.maximum(1, abs(low)))
    return list(zip(low - margin * span, high + margin * span))


def grid_over(frame: Bounds, resolution: int) -> tuple[Array, Array, Array]:
    across, up = np.meshgrid(*(np.linspace(low, high, resolution) for low, high in frame))
    return across, up, np.column_stack([across.ravel(), up.ravel()])
