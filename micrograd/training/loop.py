"""The training loop, `fit`, and its counterpart `predict`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from micrograd import losses
from micrograd._support.arguments import check_size
from micrograd._support.arrays import Array
from micrograd._support.nesting import describe, shape_of
from micrograd.optim import SGD, Optimizer
from micrograd.training.data import Examples, read_examples
from micrograd.training.eager import Loss, Model


@dataclass
class History:
    """The mean loss of each epoch, and why training stopped: "max_epochs" or "converged"."""

    loss: list[float] = field(default_factory=list)
    val_loss: list[float] = field(default_factory=list)
    reason: str = "max_epochs"

    def plot(self, **options: Any) -> Any:
        """Draw the loss curves; see `plots.loss_curves`."""
        from micrograd import plots

        return plots.loss_curves(self, **options)

    def __repr__(self) -> str:
        curves = {"loss": self.loss, "val_loss": self.val_loss}
        last = "".join(f", {name}={curve[-1]:.4g}" for name, curve in curves.items() if curve)
        return f"History(epochs={len(self.loss)}{last}, reason={self.reason!r})"


def fit(
    model: Model,
    X: Any,
    y: Any = None,
    loss: Loss = losses.mse,
    optimizer: Optimizer | None = None,
    epochs: int = 50,
    batch_size: int | None = 32,
    shuffle: bool = True,
    seed: int | None = 0,
    validation: tuple[Any, Any] | None = None,
    tol: float | None = None,
    progress: bool = True,
    compiled: bool = False,
) -> History:
    """Train `model` by mini-batch gradient descent on `loss(model(x), target)`.

    The default optimiser is SGD at a rate of 0.01, and `batch_size=None` takes all rows at
    once. Training stops early when an epoch's mean loss changes by less than `tol`. After an
    error or Ctrl-C, the model and the optimiser hold the last whole, finite step.

    With `compiled=True`, the same code is traced once and replayed natively.
    """
    examples = read_examples(X, y)
    held_out = _read_validation(validation)
    batch_size = len(examples) if batch_size is None else batch_size
    check_size("epochs", epochs, least=0)
    check_size("batch_size", batch_size)
    if tol is not None and not tol >= 0:
        raise ValueError(f"Expected tol to be None or at least 0, got {tol!r}.")
    optimizer = _optimizer_for(model, optimizer)
    trainer = _mode(compiled).Trainer(model, loss, optimizer, examples, held_out, batch_size)

    history = History()
    shuffler = np.random.default_rng(seed)
    with closing(trainer), _progress_bar(epochs, progress) as report:
        for _ in range(epochs):
            order = shuffler.permutation(len(examples)) if shuffle else np.arange(len(examples))
            history.loss.append(trainer.epoch(order))
            if held_out is not None:
                history.val_loss.append(trainer.validation_loss(held_out))
            report(history)
            if tol and len(history.loss) > 1 and abs(history.loss[-1] - history.loss[-2]) < tol:
                history.reason = "converged"
                break
    return history


def predict(model: Model, X: Any, compiled: bool = False) -> Array:
    """The model's outputs for every row: shape (n,) for one output, else (n, k, ...)."""
    examples = read_examples(X, None)
    rows, nesting = _mode(compiled).predict_all(model, examples)
    shape = shape_of(nesting)
    if shape is None:
        raise ValueError(f"predict() needs outputs that form an array, got {describe(nesting)}.")
    outputs: Array = rows.reshape(len(examples), *(() if shape == (1,) else shape))
    return outputs


def _mode(compiled: bool) -> ModuleType:
    return import_module(f"micrograd.training.{'compiled' if compiled else 'eager'}")


def _read_validation(validation: tuple[Any, Any] | None) -> Examples | None:
    if validation is None:
        return None
    if not isinstance(validation, tuple | list) or len(validation) != 2:
        raise ValueError("Expected validation to be a pair, (X_val, y_val).")
    return read_examples(*validation, prefix="validation ")


def _optimizer_for(model: Any, optimizer: Optimizer | None) -> Optimizer:
    own = model.parameters() if hasattr(model, "parameters") else []
    if optimizer is None:
        optimizer = SGD(own, lr=0.01)
    if not isinstance(optimizer, Optimizer):
        raise TypeError(
            "Expected an optimiser such as optim.SGD(model.parameters(), lr=0.1), "
            f"got {optimizer!r:.60}."
        )
    if own and set(own).isdisjoint(optimizer.params):
        raise ValueError(
            "The optimiser holds none of this model's parameters, so the model would not learn. "
            "After making a new model, make a new optimiser from model.parameters()."
        )
    if not any(p.requires_grad for p in optimizer.params):
        raise ValueError("Every parameter is frozen (requires_grad=False), so nothing can learn.")
    return optimizer


@contextmanager
def _progress_bar(epochs: int, shown: bool) -> Iterator[Callable[[History], None]]:
    if not shown:
        yield lambda history: None
        return
    # A text bar suits notebooks too: it needs no widgets and survives saving.
    from tqdm import tqdm

    stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr  # Jupyter paints stderr red
    with tqdm(total=epochs, unit="epoch", file=stream) as bar:

        def report(history: History) -> None:
            held_out = f", val_loss={history.val_loss[-1]:.4g}" if history.val_loss else ""
            bar.set_postfix_str(f"loss={history.loss[-1]:.4g}{held_out}", refresh=False)
            bar.update()

        yield report
