"""Pictures of learning. Each function draws on `ax`, or on a new figure, and returns the Axes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from micrograd import losses
from micrograd._support.arguments import check_size
from micrograd.training import columns
from micrograd.training.charts import (
    descent_path,
    frame_around,
    grid_over,
    loss_curves,
    new_axes,
    with_legend,
)
from micrograd.training.data import read_examples
from micrograd.training.loop import predict

__all__ = ["confusion_matrix", "decision_boundary", "descent_path", "loss_curves"]

MARKERS = "os^DvPX<>*"  # classes differ in shape as well as in colour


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
    examples = read_examples(X, y, columns=columns.for_inputs(X, model))
    points = examples.inputs.numbers
    if points.shape[1] != 2:
        raise ValueError(f"decision_boundary() needs 2 features in a row, got {points.shape[1]}.")
    if examples.targets is None or examples.targets.nesting is not None:
        raise ValueError("decision_boundary() needs one class for each row in y.")
    labels = examples.targets.numbers[:, 0]

    across, up, grid = grid_over(frame_around(points, margin=0.12), resolution)
    scores = predict(model, grid, compiled=compiled).reshape(resolution, resolution, -1)
    if scores.shape[2] == 1:
        scores = np.dstack([np.full_like(scores, threshold), scores])
        labels_known = np.isin(labels, [-1, 0, 1])
    else:
        labels_known = np.isin(labels, range(scores.shape[2]))
    if not labels_known.all():
        row = labels_known.argmin()
        raise ValueError(f"y, row {row}: the model has no output for class {labels[row]:g}.")

    ax = ax or new_axes()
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
    names = examples.inputs.columns or ("x[0]", "x[1]")
    ax.set_xlabel(names[0], parse_math=False)
    ax.set_ylabel(names[1], parse_math=False)
    return with_legend(ax)


def confusion_matrix(
    outputs: Any,
    targets: Any,
    *,
    ax: Axes | None = None,
    labels: Sequence[Any] | None = None,
    threshold: float | None = None,
) -> Axes:
    """How often each class was taken for each other one. It reads outputs as `accuracy` does.

    `labels` names the classes, in the order of their numbers.
    """
    share = losses.accuracy(outputs, targets, threshold)  # which also checks both
    examples = read_examples(outputs, targets)
    scores, true = examples.inputs.numbers, examples.tables[1].numbers[:, 0].astype(int)
    names = [-1, 1] if true.min() < 0 else list(range(max(2, scores.shape[1])))
    if labels is not None and len(labels) != len(names):
        raise ValueError(f"Expected a label for each of {len(names)} classes, got {len(labels)}.")
    chosen = scores.argmax(axis=1) if scores.shape[1] > 1 else scores[:, 0] > (threshold or 0)
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (true.clip(0), chosen.astype(int)), 1)

    ax = ax or new_axes()
    image = ax.imshow(counts, cmap="Blues", vmin=0)
    ax.figure.colorbar(image, ax=ax, label="examples", ticks=MaxNLocator(integer=True))
    size = min(10, 130 / len(names))
    for (row, column), count in np.ndenumerate(counts):
        if count:
            colour = "white" if count > counts.max() / 2 else "black"
            ax.text(column, row, str(count), ha="center", va="center", color=colour, size=size)
    texts = [str(name) for name in (names if labels is None else labels)]
    slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if max(map(len, texts)) > 3 else {}
    ax.set_xticks(range(len(texts)), texts, parse_math=False, size=size, **slant)
    ax.set_yticks(range(len(texts)), texts, parse_math=False, size=size)
    ax.set(xlabel="predicted class", ylabel="true class", title=f"accuracy {share:.1%}")
    return ax
