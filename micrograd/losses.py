"""Losses, which score one example, and accuracy, which scores a data set.

Every loss is `loss(output, target)` and treats a bare Value and a list of one alike.
"""

from collections.abc import Iterable
from typing import Any

from micrograd import functional, ops
from micrograd._support import messages, scalars
from micrograd.engine import Value
from micrograd.functional import Vector, argmax, as_floats, as_scalars, as_values, mean


def mse(output: Vector, target: Vector) -> Value:
    """Mean squared error: the mean of (output − target)² over the outputs."""
    return mean([(y - t) ** 2 for y, t in _pairs("mse", output, target)])


def hinge(output: Vector, target: Vector) -> Value:
    """max(0, 1 − target·output) for a target of -1 or 1: zero once right by a margin of 1."""
    terms = []
    for y, t in _pairs("hinge", output, target):
        t = _checked(t, abs(abs(t) - 1), "hinge needs a target of -1 or 1 (from 0 and 1: 2*y - 1)")
        terms.append((1 - t * y).relu())
    return mean(terms)


def binary_cross_entropy_with_logits(output: Vector, target: Vector) -> Value:
    """−t·log(p) − (1 − t)·log(1 − p), where p = sigmoid(output) and the target t is 0 to 1."""
    name = "binary_cross_entropy_with_logits"
    terms = []
    for y, t in _pairs(name, output, target):
        t = _checked(t, t * (t - 1), f"{name} needs a target from 0 to 1 (from ±1: (y + 1) / 2)")
        terms.append(t * (-y).softplus() + (1 - t) * y.softplus())  # softplus(-y) is −log(p)
    return mean(terms)


def cross_entropy(output: Vector, target: Vector) -> Value:
    """−log of the probability that softmax(output) gives to the class with index `target`."""
    logits, classes = as_values(output), _targets("cross_entropy", target)
    if len(classes) != 1:
        raise ValueError(
            f"cross_entropy needs one class index as its target, got {len(classes)} numbers. "
            "For a one-hot target, pass argmax(target)."
        )
    log_probabilities = functional.log_softmax(logits)
    try:
        chosen: Value = functional.take(log_probabilities, classes[0])
    except IndexError:
        raise ValueError(
            f"cross_entropy got class {classes[0]:g}, out of range for a model with {len(logits)} "
            f"output(s): expected a whole number from 0 to {len(logits) - 1}. Give the model one "
            "output for each class; for yes or no, use binary_cross_entropy_with_logits."
        ) from None
    return -chosen


def accuracy(
    outputs: Iterable[Vector], targets: Iterable[Vector], threshold: float | None = None
) -> float:
    """The share of examples classified rightly.

    Several outputs predict the class of the largest. A single output predicts class 1 when above
    `threshold`, and otherwise class 0 or -1. Use 0.5 for a probability; the default is a logit's 0.

    >>> accuracy([[0.1, 2.0], [3.0, 1.0]], [1, 1]), accuracy([0.1, 0.8], [0, 1], threshold=0.5)
    (0.5, 1.0)
    """
    if threshold is not None and not (scalars.is_number(threshold) and threshold == threshold):
        raise ValueError(f"Expected threshold to be a number, got {threshold!r}.")
    scores, labels = _rows(outputs), _rows(targets)
    if len(scores) != len(labels) or not scores:
        raise ValueError(
            f"Expected one target for each of at least one output, got {len(scores)} outputs "
            f"and {len(labels)} targets."
        )
    right = 0
    for i in range(len(scores)):
        with messages.located(f"row {i}"):
            scores[i], labels[i] = as_floats(scores[i]), as_floats(labels[i])
            right += _is_right(scores[i], labels[i], threshold)
    if threshold is None and _could_be_probabilities(scores, labels):
        raise ValueError(
            "Every output lies from 0 to 1, so they could be probabilities or logits. "
            "Pass threshold=0.5 for probabilities, or threshold=0 for logits."
        )
    return right / len(scores)


def error_rate(
    outputs: Iterable[Vector], targets: Iterable[Vector], threshold: float | None = None
) -> float:
    """The share of examples classified wrongly: 1 − accuracy."""
    return 1 - accuracy(outputs, targets, threshold)


def _is_right(scores: list[float], label: list[float], threshold: float | None) -> bool:
    classes = range(len(scores)) if len(scores) > 1 else range(-1, 2)
    if len(label) != 1 or label[0] not in classes:
        raise ValueError(
            f"Expected one class from {classes[0]} to {classes[-1]} as the target of "
            f"{len(scores)} output(s), got {label}."
        )
    if len(scores) == 1:
        return argmax([threshold or 0.0, scores[0]]) == (label[0] == 1)
    if threshold is not None:
        raise ValueError(f"A threshold is for a single output; of {len(scores)}, the largest wins.")
    return argmax(scores) == label[0]


def _could_be_probabilities(scores: list[list[float]], labels: list[list[float]]) -> bool:
    """True if every output lies from 0 to 1, and a threshold of 0.5 would change some answer."""
    if [-1] in labels or not all(len(row) == 1 and 0 <= row[0] <= 1 for row in scores):
        return False
    return any(0 < p <= 0.5 for (p,) in scores) and any(p > 0.5 for (p,) in scores)


def _rows(table: Any) -> list[Any]:
    return list(table.to_numpy() if hasattr(table, "to_numpy") else table)  # pandas yields names


def _targets(name: str, target: Vector | None) -> list[Any]:
    if target is None:
        raise TypeError(f"{name} needs a target, got None. Give fit() a y as well as an X.")
    return as_scalars(target)


def _pairs(name: str, output: Vector, target: Vector) -> Iterable[tuple[Value, Any]]:
    outputs = as_values(output)
    targets = _targets(name, target)
    if len(outputs) != len(targets) or not outputs:
        raise ValueError(
            f"{name} needs one target for each output, got {len(outputs)} output(s) and "
            f"{len(targets)} target(s). For a class index, use cross_entropy."
        )
    return zip(outputs, targets)


def _checked(target: Any, fault: Any, needs: str) -> Any:
    """`target`, unless fault > 0. An operation rather than an `if`, so it can be compiled."""
    try:
        return ops.require(target, fault)
    except ValueError:
        raise ValueError(f"{needs}, got {target:g}.") from None
