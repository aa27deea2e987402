"""Pictures of learning. Each function draws on `ax`, or on a new figure, and returns the Axes."""

import math
from collections.abc import Mapping, Sequence, Sized
from importlib import import_module
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from micrograd import losses
from micrograd._shared.array_types import Array
from micrograd._support import ieee, scalars
from micrograd._support.arguments import check_size
from micrograd.engine import Value, number
from micrograd.functional import as_list
from micrograd.training import columns
from micrograd.training.data import check_aligned, read_examples, read_table
from micrograd.training.descent import Descent
from micrograd.training.loop import predict
from micrograd.training.monitors import RUNAWAY

__all__ = ["confusion_matrix", "decision_boundary", "descent_path", "loss_curves"]

Bounds = Sequence[tuple[float, float]]  # (low, high) for each axis

MARKERS = "os^DvPX<>*"  # classes differ in shape as well as in colour
LARGEST = 1e100  # of the numbers that matplotlib is given: near 1e300 its own arithmetic overflows


def loss_curves(history: Any, *, ax: Axes | None = None, log: bool = False) -> Axes:
    """The loss over time, from a History, a list of losses, or a dict of either, by name.

    Validation is dashed, and one History's metrics get an axis of their own on the right.
    `log=True` spreads out the small losses at the end. A run that diverged is named as such.
    """
    runs = _by_name(history)
    curves = {name: _floats(getattr(run, "loss", run)) for name, run in runs.items()}
    unit = "epoch" if all(hasattr(run, "loss") for run in runs.values()) else "step"

    ax = ax or _new_axes()
    in_view: list[float] = []
    tops = [0.0]
    advice = ""
    for name, run in runs.items():
        curve, held_out = curves[name], _floats(getattr(run, "val_loss", []))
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
    return _with_legend(ax, *_draw_metrics(ax, getattr(history, "metrics", {})), advice=advice)


def _floats(curve: Any) -> Array:
    return np.array([scalars.to_float(number(x)) for x in as_list(curve)])


def _sound_steps(curve: Array) -> int:
    """How many losses come before the first that has run away. A nan in the middle is a gap."""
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
    frame = _frame_around(np.vstack(paths), 0.25) if bounds is None else np.reshape(bounds, (-1, 2))
    if bounds is None and any(descent.reason == "diverged" for descent in runs.values()):
        least = np.ptp(frame, axis=1).max() / 2  # or a leap along one axis flattens the picture
        frame = [(min(a, (a + b) / 2 - least), max(b, (a + b) / 2 + least)) for a, b in frame]
    if len(frame) != size:
        raise ValueError(f"Expected bounds to hold {size} (low, high) pair(s), got {bounds!r}.")

    ax = ax or _new_axes()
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
    across, up, grid = _grid_over(frame, 60)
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
            heights.append(height if abs(height) < LARGEST else math.nan)
    return np.array(heights)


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

    across, up, grid = _grid_over(_frame_around(points, margin=0.12), resolution)
    if is_estimator:
        scores = estimator.predict_proba(grid if order is None else _named(grid, order))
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

    ax = ax or _new_axes()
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
    return _with_legend(ax)


def _named(grid: Array, names: Any) -> Any:
    pandas = import_module("pandas")  # an estimator that learnt from a DataFrame expects one
    return pandas.DataFrame(grid, columns=names)


def _draw_regions(ax: Axes, across: Array, up: Array, scores: Array) -> None:
    for k in range(scores.shape[2]):
        lead = scores[:, :, k] - np.delete(scores, k, axis=2).max(axis=2, initial=-LARGEST)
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

    ax = ax or _new_axes()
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
    """One number a row is a score if the task is yes or no, and otherwise a class."""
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


def _frame_around(points: Array, margin: float) -> Bounds:
    low, high = points.min(axis=0), points.max(axis=0)
    span = np.where(high > low, high - low, np.maximum(1, abs(low)))
    return list(zip(low - margin * span, high + margin * span))


def _grid_over(frame: Bounds, resolution: int) -> tuple[Array, Array, Array]:
    across, up = np.meshgrid(*(np.linspace(low, high, resolution) for low, high in frame))
    return across, up, np.column_stack([across.ravel(), up.ravel()])


def _by_name(runs: Any) -> dict[str, Any]:
    if not isinstance(runs, Mapping):
        return {"": runs}
    if not runs:
        raise ValueError("Expected at least one run to plot, got an empty dict.")
    return {str(name): run for name, run in runs.items()}


def _new_axes() -> Axes:
    import matplotlib.pyplot as plt  # it picks a backend, which drawing on a given Axes needs not

    return plt.subplots(figsize=(6, 4), layout="constrained")[1]


def _with_legend(ax: Axes, *twins: Axes, advice: str = "") -> Axes:
    lines = [line for axes in (ax, *twins) for line in axes.get_legend_handles_labels()[0]]
    if advice:
        lines.append(Line2D([], [], linestyle="", label=advice))
    if lines:
        # Losses end low and scores high, so with a twin the gap is in the middle.
        top = twins[-1] if twins else ax
        legend = top.legend(handles=lines, fontsize="small", loc="right" if twins else "best")
        legend.set_in_layout(False)  # or a wide one squeezes the plot beside it
        for text in legend.get_texts():
            text.set_parse_math(False)  # a name with $ in it stays as typed
    return ax
