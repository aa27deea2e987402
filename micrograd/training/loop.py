"""The training loop, `fit`, and its counterpart `predict`."""

from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing, nullcontext
from importlib import import_module
from typing import Any, Literal

import numpy as np

from micrograd import losses
from micrograd._shared import modes
from micrograd._shared.array_types import Array, Indices
from micrograd._shared.shelves import shelf_of
from micrograd._support.arguments import check_size
from micrograd.engine import recording
from micrograd.errors import DivergenceError
from micrograd.nn.module import Module, in_mode
from micrograd.nn.parts import check_no_weight_is_lost, is_module
from micrograd.optim import SGD, Optimizer
from micrograd.training import columns, eager, monitors
from micrograd.training.columns import Columns
from micrograd.training.data import Examples, read_examples
from micrograd.training.eager import Loss, Model
from micrograd.training.history import History, shown
from micrograd.training.monitors import Metric

__all__ = ["History", "fit", "predict"]  # stored pickles look for History here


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
    progress: bool | Literal["plot"] = True,
    compiled: bool = False,
    *,
    callback: Callable[[History], object] | None = None,
    metrics: Iterable[Metric] | Mapping[str, Metric] = (),
    patience: int | None = None,
    history: History | None = None,
) -> History:
    """Train `model` by mini-batch gradient descent on `loss(model(x), target)`.

    The default optimiser is SGD at a rate of 0.01, and `batch_size=None` takes all rows at
    once. After an error or Ctrl-C, the model and the optimiser hold the last whole, finite step.

    tol:      stop when an epoch's mean loss changes by less than this.
    compiled: trace the same code once, and replay it.
    callback: called with the History after each epoch; it returns True to stop.
    metrics:  functions such as `losses.accuracy`, recorded for each epoch.
    patience: stop after this many epochs with no lower validation loss, at the best weights.
    history:  add to this History, in place of a new one.
    """
    names = columns.for_inputs(X, model), columns.for_targets(y, model)
    examples = read_examples(X, y, "", *names)
    names = examples.inputs.columns or names[0], examples.target_columns
    held_out = _read_validation(validation, *names)
    batch_size = len(examples) if batch_size is None else batch_size
    check_size("batch_size", batch_size)
    history = History() if history is None else history
    _check_options(epochs, tol, callback, history)
    measures = monitors.by_name(metrics, loss)
    sees_the_model = callback and not hasattr(callback, "_sets_only_the_rate")
    display = shown(progress, history, epochs)
    keeper = model if optimizer is None else optimizer
    optimizer = _optimizer_for(model, optimizer)

    def end_of_epoch(mean_loss: float) -> str:
        """Record the epoch, and give the reason to stop, if there is one."""
        runaway.check(mean_loss)
        val_loss = None if held_out is None else trainer.mean_loss(held_out)
        if val_loss is not None:
            waiting.consider(val_loss)
        scores = monitors.measure(trainer, measures, examples, held_out)
        history._add(mean_loss, val_loss, scores)
        report()
        if callback:
            with trainer.paused() if sees_the_model else nullcontext():
                verdict = callback(history)
            if verdict is True or verdict is np.True_:
                return "callback"
        if tol and len(history.loss) > 1 and abs(mean_loss - history.loss[-2]) < tol:
            return "converged"
        return "patience" if waiting.is_over else ""

    with (
        modes.using(None),
        in_mode(model, training=True),
        closing(_way(compiled).Trainer(model, loss, optimizer, examples, batch_size)) as trainer,
        closing(_orders(len(examples), shuffle, seed, keeper)) as orders,
        display as report,
    ):
        waiting = monitors.Patience(trainer, patience, held_out, epochs)
        waiting.carry_on(history)
        runaway = monitors.Runaway(trainer)
        history.reason, reason = "interrupted", "patience" if waiting.is_over else ""
        try:
            for epoch in range(epochs):
                if reason:
                    break
                if epoch:
                    trainer.refresh(users_code_ran=bool(sees_the_model or measures))
                reason = end_of_epoch(trainer.epoch(next(orders)))
        except DivergenceError:
            vars(history)["_diverged_after"] = len(history.loss)  # loss_curves reads this
            raise
        finally:
            if trainer.steps:  # a run that took no step may have been given the wrong columns
                columns.remember(model, *names)
    waiting.finish(history)
    history.reason = reason or "max_epochs"
    return history


def predict(model: Model, X: Any, compiled: bool = False) -> Array:
    """The model's outputs for every row: shape (n,) for one output, else (n, k, ...)."""
    examples = read_examples(X, None, columns=columns.for_inputs(X, model))
    with modes.evaluation():
        return monitors.as_array(*_way(compiled).predict_all(model, examples))


def _way(compiled: bool) -> Any:
    """`eager` or `compiled`, which offer the same names. The compiler loads only if asked for."""
    return import_module("micrograd.training.compiled") if compiled else eager


def _orders(
    rows: int, shuffle: bool, seed: int | None, keeper: Any
) -> Generator[Indices, None, None]:
    """An order for each epoch. `keeper` notes where they stop, so the next call carries on."""
    # An attribute survives pickling, but a user's own parameters() may loop over the attributes.
    is_ours = getattr(type(keeper), "parameters", Module.parameters) is Module.parameters
    notes_of = columns.attributes_of if is_ours else shelf_of
    shuffler = np.random.default_rng(seed)
    last_seed, state = notes_of(keeper).get("_shuffling", (None, None))
    if last_seed == repr(seed):
        shuffler.bit_generator.state = state
    try:
        while True:
            yield shuffler.permutation(rows) if shuffle else np.arange(rows)
    finally:
        notes_of(keeper)["_shuffling"] = repr(seed), shuffler.bit_generator.state


def _read_validation(
    validation: tuple[Any, Any] | None, inputs: Columns, targets: Columns
) -> Examples | None:
    if validation is None:
        return None
    if not isinstance(validation, tuple | list) or len(validation) != 2:
        raise ValueError("Expected validation to be a pair, (X_val, y_val).")
    return read_examples(*validation, "validation ", inputs, targets)


def _check_options(epochs: int, tol: float | None, callback: object, history: object) -> None:
    check_size("epochs", epochs, least=0)
    if tol is not None and not tol >= 0:
        raise ValueError(f"Expected tol to be None or at least 0, got {tol!r}.")
    if callback is not None and not callable(callback):
        raise TypeError(f"Expected callback to be a function of the History, got {callback!r:.60}.")
    if not isinstance(history, History):
        raise TypeError(f"Expected history to be a History, got {history!r:.60}.")


def _optimizer_for(model: Any, optimizer: Optimizer | None) -> Optimizer:
    own = model.parameters() if hasattr(model, "parameters") else []
    trained = getattr(optimizer, "params", own)
    check_no_weight_is_lost(model if is_module(model) else columns.modules_in(model), trained)
    if optimizer is None:
        optimizer = SGD(own, lr=0.01)
    if not isinstance(optimizer, Optimizer):
        raise TypeError(
            "Expected an optimiser such as optim.SGD(model.parameters(), lr=0.1), "
            f"got {optimizer!r:.60}."
        )
    if own and own != optimizer.params and set(own).isdisjoint(optimizer.params):
        raise ValueError(
            "The optimiser holds none of this model's parameters, so the model would not learn. "
            "After making a new model, make a new optimiser from model.parameters()."
        )
    if not any(p.requires_grad for p in optimizer.params):
        raise ValueError("Every parameter is frozen (requires_grad=False), so nothing can learn.")
    if not recording.get():
        raise ValueError("Nothing can learn inside no_grad(). Call fit outside the `with` block.")
    return optimizer
