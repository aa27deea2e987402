"""The words for a run that has blown up, with the likeliest cause in the data."""

import numpy as np

from micrograd.errors import DivergenceError
from micrograd.training.data import Examples, Table

FAR = 10  # a column that reaches this is far from ±1


def diverged(symptom: str, step: int, lr: float, examples: Examples) -> DivergenceError:
    causes = [_largest(examples.inputs, "X")]
    if examples.targets is not None and not _holds_classes(examples.targets):
        causes.append(_largest(examples.targets, "the target y"))
    far = ", and ".join(filter(None, causes))
    scaling = f"data scaled to about ±1: {far}" if far else "inputs scaled to about ±1"
    return DivergenceError(
        f"Training diverged at step {step}: {symptom}. Try a smaller learning rate than {lr:g}, "
        f"and {scaling}. The model keeps the weights of the last finite step."
    )


def _largest(table: Table, name: str) -> str:
    low, high = table.numbers.min(axis=0), table.numbers.max(axis=0)
    extremes = np.where(-low > high, low, high)
    k = int(abs(extremes).argmax())
    if len(extremes) > 1:
        name = f"column {table.columns[k] if table.columns else k!r} of {name}"
    return f"{name} reaches {extremes[k]:g}" if abs(extremes[k]) >= FAR else ""


def _holds_classes(targets: Table) -> bool:
    """True for 0, 1, 2 and so on with no gap, which need no scaling."""
    found = np.unique(targets.numbers)
    return np.array_equal(found, np.arange(len(found)))
