"""Pictures of learning. Each function draws on `ax`, or on a new figure, and returns the Axes."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from micrograd import losses
from micrograd._shared.array_types import Array
from micrograd._support.arguments import check_size
from micrograd.engine import number
from micrograd.training import charts, columns
from micrograd.training.charts import descent_path, loss_curves
from micrograd.training.data import check_aligned, read_examples, read_table
from micrograd.training.loop import predict

__all__ = ["confusion_matrix", "decision_boundary", "descent_path", "loss_curves"]

MARKERS = "os^DvPX<>*"  # classes differ in shape as well as in colour


def decision_boundary(
    model: Any,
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
    above `threshold`. The model runs on a grid of `resolution` × `resolution` points. It may also
    be a fitted scikit-learn classifier, such as `estimators.Classifier`, with labels of any type.
    """
    check_size("resolution", resolution, least=2)
    estimator = getattr(model, "__self__", model)
    is_estimator = hasattr(estimator, "get_params")
    if is_estimator:
        order = tuple(getattr(estimator, "feature_names_in_", ())) or None
    else:
        order = columns.for_inputs(X, model)
    inputs = read_table(columns.in_order(X, order, "X"), "X")
    points = inputs.numbers
    if points.shape[1] != 2:
        raise ValueError(f"decision_boundary() needs 2 features in a row, got {points.shape[1]}.")
    labels = _labels(y, "decision_boundary")
    check_aligned({"X": len(points), "y": len(labels)})

    across, up, grid = charts.grid_over(charts.frame_around(points, margin=0.12), resolution)
    if is_estimator:
        if order is not None:  # an estimator that learnt from a DataFrame expects one
            grid = import_module("pandas").DataFrame(grid, columns=order)
        scores = estimator.predict_proba(grid)
        classes = {label: k for k, label in enumerate(estimator.classes_.tolist())}
    else:
        if any(isinstance(label, str) for label in labels):
            raise ValueError(
                "A network knows its classes by number, and y holds text. Pass the Classifier "
                "itself, or classes 0, 1, 2, ..."
            )
        scores = predict(model, grid, compiled=compiled).reshape(len(grid), -1)
        classes = {k: k for k in range(scores.shape[1])}
        if len(classes) == 1:
            scores = np.hstack([np.full_like(scores, threshold), scores])
            classes = {-1: 0, 0: 0, 1: 1}
    for row, label in enumerate(labels):
        if label not in classes:
            raise ValueError(f"y, row {row}: the model has no output for class {_text(label)}.")

    ax = ax or charts.new_axes()
    _draw_regions(ax, across, up, scores.reshape(resolution, resolution, -1))
    for label in sorted(set(labels)):
        k = classes[label]
        style: dict[str, Any] = {"color": f"C{k}", "marker": MARKERS[k % len(MARKERS)]}
        xs, ys = points[[label == other for other in labels]].T
        name = label if isinstance(label, str) else f"class {_text(label)}"
        ax.scatter(xs, ys, edgecolors="white", linewidths=0.6, label=name, **style)
    names = inputs.columns or ("x[0]", "x[1]")
    ax.set_xlabel(names[0], parse_math=False)
    ax.set_ylabel(names[1], parse_math=False)
    return charts.with_legend(ax)


def _draw_regions(ax: Axes, across: Array, up: Array, scores: Array) -> None:
    for k in range(scores.shape[2]):
        lead = scores[:, :, k] - np.delete(scores, k, axis=2).max(axis=2, initial=-charts.LARGEST)
        if lead.max() > 0:
            ax.contourf(across, up, lead, [0, 2 * lead.max()], colors=[f"C{k}"], alpha=0.2)
        if lead.max() > 0 > lead.min():
            ax.contour(across, up, lead, [0], colors="0.25", linewidths=1)


def confusion_matrix(
    outputs: Any,
    targets: Any,
    *,
    ax: Axes | None = None,
    labels: Sequence[Any] | None = None,
    threshold: float | None = None,
) -> Axes:
    """How often each class was taken for each other one.

    `outputs` are a model's scores, read as `accuracy` reads them, or a classifier's predicted
    labels. `labels` names the classes, in the order of their numbers.
    """
    true = _labels(targets, "confusion_matrix")
    labels = None if labels is None else np.asarray(labels, object).tolist()
    if threshold is None and _are_labels(outputs, true):
        chosen = _labels(outputs, "confusion_matrix")
        check_aligned({"outputs": len(chosen), "targets": len(true)})
        classes = sorted({*true, *chosen}, key=lambda label: (isinstance(label, str), label))
        if labels is not None and set(labels).issuperset(classes):
            classes = list(labels)
        elif labels is not None and set(range(len(labels))).issuperset(classes):
            classes = list(range(len(labels)))  # these rows may lack some of the classes
    else:
        chosen, true, classes = _choices(outputs, true, labels, threshold)
    if labels is not None and len(labels) != len(classes):
        raise ValueError(f"Expected a label for each of {len(classes)} classes, got {len(labels)}.")
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (list(map(classes.index, true)), list(map(classes.index, chosen))), 1)

    ax = ax or charts.new_axes()
    image = ax.imshow(counts, cmap="Blues", vmin=0)
    ax.figure.colorbar(image, ax=ax, label="examples", ticks=MaxNLocator(integer=True))
    size = min(10, 130 / len(classes))
    for (row, column), count in np.ndenumerate(counts):
        if count:
            colour = "white" if count > counts.max() / 2 else "black"
            ax.text(column, row, str(count), ha="center", va="center", color=colour, size=size)
    texts = list(map(_text, labels or classes))
    slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if max(map(len, texts)) > 3 else {}
    ax.set_xticks(range(len(texts)), texts, parse_math=False, size=size, **slant)
    ax.set_yticks(range(len(texts)), texts, parse_math=False, size=size)
    share = counts.trace() / counts.sum()
    ax.set(xlabel="predicted class", ylabel="true class", title=f"accuracy {share:.1%}")
    return ax


def _are_labels(outputs: Any, true: list[Any]) -> bool:
    """True for predicted labels, not scores. In a yes-or-no task, one number a row is a score."""
    found = np.asarray(outputs)
    if found.ndim != 1:
        return False
    if found.dtype.kind in "biu" and not isinstance(outputs, list | tuple):
        return True
    if any(isinstance(x, str) for x in found.tolist()):
        return True
    yes_or_no = set(true) <= {-1, 0, 1} and not set(true) >= {-1, 0}
    texts = any(isinstance(x, str) for x in true)
    return not (yes_or_no or texts) and found.dtype.kind in "iuf" and not (found % 1).any()


def _choices(
    outputs: Any, true: list[Any], labels: Sequence[Any] | None, threshold: float | None
) -> tuple[list[Any], list[Any], list[Any]]:
    """The class that each row's scores choose, its true class, and all the classes."""
    if any(isinstance(x, str) for x in true) or set(true) <= set(labels or ()):
        if not set(true) <= set(labels or ()):
            raise ValueError(
                "Scores do not say which class each column stands for. List all the classes in "
                "order, as in labels=classifier.classes_, or pass classifier.predict(X)."
            )
        true = list(map(list(labels or ()).index, true))
    losses.accuracy(outputs, true, threshold)  # called only to raise its errors on bad input
    scores = read_examples(outputs, true).inputs.numbers
    if scores.shape[1] > 1:
        return scores.argmax(axis=1).tolist(), true, list(range(scores.shape[1]))
    classes = [-1, 1] if -1 in true else [0, 1]
    chosen = [classes[score > (threshold or 0)] for score in scores[:, 0].tolist()]
    return chosen, [classes[t == 1] for t in true], classes


def _labels(y: Any, plot: str) -> list[Any]:
    found = np.asarray(y, object)
    if found.ndim == 0 or found.size != len(found):
        raise ValueError(f"{plot}() needs one class for each row.")
    labels = [number(x) for x in found.ravel().tolist()]
    read_table([0 if isinstance(x, str) else x for x in labels], "y")  # raises on a missing label
    return labels


def _text(label: Any) -> str:
    return f"{label:g}" if isinstance(label, float) else str(label)
