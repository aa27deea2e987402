"""What the matplotlib plots have in common: their Axes, their legend and the region in view."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from micrograd._shared.array_types import Array

Bounds = Sequence[tuple[float, float]]  # (low, high) for each axis

LARGEST = 1e100  # the largest number to draw: matplotlib's own arithmetic overflows near 1e300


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
