"""scikit-learn estimators over `fit`, for tables as they come: any scale, and any labels."""

import copy
import math
import random
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from micrograd import losses, nn, optim
from micrograd._shared.array_types import Array
from micrograd._support.arguments import check_inputs, check_size
from micrograd.engine import Value
from micrograd.functional import as_list
from micrograd.training import columns, loop
from micrograd.training.eager import Loss
from micrograd.training.history import History

try:
    from scipy.special import softmax
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError('The estimators need: pip install "scikit-learn>=1.6"') from error

__all__ = ["Classifier", "Regressor"]

FEWEST_BATCHES = 12  # in an epoch
SMALL_TABLE = 400  # rows
FAR = 1e8  # a mean over this many spreads from 0 would lose half its digits if folded into a bias


class _Shift(nn.Module):
    """Subtracts a fixed number from each input."""

    def __init__(self, means: Array) -> None:
        self.means = [Value(mean, requires_grad=False) for mean in means.tolist()]

    def __call__(self, x: Any) -> list[Value]:
        return [xi - mean for xi, mean in zip(check_inputs(as_list(x), self.means), self.means)]


def _standardised(table: Array) -> tuple[Array, Array, Array]:
    """The table at about ±1, and each column's mean and spread. A constant column has spread 0."""
    near = table - table[0]  # exact for a column that lies far from 0, such as one of timestamps
    means, spreads = table[0] + near.mean(axis=0), near.std(axis=0)
    return (table - means) / np.where(spreads, spreads, 1), means, spreads


class _Network(BaseEstimator):  # type: ignore[misc]
    """An MLP, trained on standardised columns by Adam at a rate that falls to zero.

    The scaling is then folded into the weights, so `model_` takes rows as they come.
    `alpha` is the weight decay for the whole table, so it matters less as the rows grow.
    """

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] = (32,),
        activation: str = "relu",
        *,
        alpha: float = 1.0,
        batch_size: int = 32,
        learning_rate_init: float = 0.003,
        max_iter: int = 100,
        random_state: Any = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate_init = learning_rate_init
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from scratch. After an error or Ctrl-C, the estimator is as it was before."""
        fresh = copy.copy(self)
        fresh._learn(X, y)
        self.__dict__ = fresh.__dict__
        return self

    def _train(self, X: Array, y: Any, outputs: int, loss: Loss, alpha: float) -> None:
        check_size("max_iter", self.max_iter)
        check_size("batch_size", self.batch_size)
        # A small table would otherwise get too few steps, and a decay that flattens the model.
        batch_size = min(self.batch_size, math.ceil(len(X) / FEWEST_BATCHES))
        decay = alpha / max(len(X), SMALL_TABLE)
        generator = check_random_state(self.random_state)
        model = self._new_model(X.shape[1], outputs, generator)
        optimizer = optim.Adam(model.parameters(), self.learning_rate_init, weight_decay=decay)

        def slow_down(history: History) -> None:
            done = len(history.loss) / self.max_iter
            optimizer.lr = self.learning_rate_init * (1 + math.cos(math.pi * done)) / 2

        vars(slow_down)["_sets_only_the_rate"] = True  # so fit can skip copying the weights out
        X, means, spreads = _standardised(X)
        self.history_ = loop.fit(
            model, X, y, loss, optimizer, self.max_iter, batch_size,
            seed=generator.randint(2**31 - 1), progress=False, compiled=True, callback=slow_down,
        )  # fmt: skip
        self.model_, self.n_iter_ = model, self.max_iter
        self._absorb_input_scaling(means, np.where(spreads, spreads, math.inf))

    def _absorb_input_scaling(self, means: Array, scales: Array) -> None:
        """w·(x − mean)/scale + b is (w/scale)·x + (b − w·mean/scale)."""
        neurons = self.model_.layers[0].neurons
        if (abs(means) / FAR > scales).any():
            self.model_.layers.insert(0, _Shift(means))  # type: ignore[arg-type]
            means = np.zeros_like(means)
        for neuron in neurons:
            for w, mean, scale in zip(neuron.w, means.tolist(), scales.tolist()):
                w.data /= scale
                neuron.b.data -= w.data * mean
        columns.remember(self.model_, tuple(getattr(self, "feature_names_in_", ())), None)

    def _absorb_output_scaling(self, means: Array, scales: Array) -> None:
        last = self.model_.layers[-1].neurons
        for neuron, mean, scale in zip(last, means.tolist(), scales.tolist()):
            for p in neuron.parameters():
                p.data *= scale
            neuron.b.data += mean

    def __setstate__(self, stored: dict[str, Any]) -> None:
        """Pickles of 0.2.0 keep the scaling beside the model."""
        super().__setstate__(stored)
        if inputs := self.__dict__.pop("scaler_", None):
            self.model_ = copy.deepcopy(self.model_)  # something else in the pickle may share it
            self._absorb_input_scaling(inputs.mean_, inputs.scale_)
        if targets := self.__dict__.pop("target_scaler_", None):
            self._absorb_output_scaling(targets.mean_, targets.scale_)

    def _new_model(self, inputs: int, outputs: int, generator: Any) -> nn.MLP:
        """Its weights come from `generator`, and Python's `random` is left as it was."""
        untouched = random.getstate()
        model = nn.MLP(inputs, [*as_list(self.hidden_layer_sizes), outputs], self.activation)
        random.setstate(untouched)
        for layer in model.layers:
            for neuron in layer.neurons:
                bound = math.sqrt(6 / (len(neuron.w) + len(layer.neurons)))  # as in init="xavier"
                weights = generator.uniform(-bound, bound, len(neuron.w) + 1).tolist()
                for p, weight in zip([*neuron.w, neuron.b], weights):
                    p.data = weight
        return model

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self, "model_")
        X = validate_data(self, X, reset=False, dtype=float)
        return loop.predict(self.model_, X, compiled=True)


class Classifier(ClassifierMixin, _Network):  # type: ignore[misc]
    """Learns labels of any type. After `fit`, `model_` is the MLP and `history_` its History."""

    def _learn(self, X: Any, y: Any) -> None:
        X, y = validate_data(self, X, y, dtype=float)
        check_classification_targets(y)
        self.classes_, indices = np.unique(y, return_inverse=True)
        self._train(X, indices, len(self.classes_), losses.cross_entropy, self.alpha)

    def predict_proba(self, X: Any) -> Array:
        """Each row's probability for each of `classes_`."""
        chances: Array = softmax(self._outputs(X).reshape(-1, len(self.classes_)), axis=1)
        return chances

    def predict(self, X: Any) -> Any:
        best = self._outputs(X).reshape(-1, len(self.classes_)).argmax(axis=1)
        return self.classes_[best]


class Regressor(RegressorMixin, _Network):  # type: ignore[misc]
    """Learns one or several numbers, of any scale."""

    def _learn(self, X: Any, y: Any) -> None:
        X, y = validate_data(self, X, y, dtype=float, multi_output=True, y_numeric=True)
        self._row_shape, y = y.shape[1:], y.reshape(len(y), -1).astype(float)
        y, means, spreads = _standardised(y)
        alpha = 10 * self.alpha  # squared error overfits more than cross-entropy does
        self._train(X, y, y.shape[1], losses.mse, alpha)
        self._absorb_output_scaling(means, spreads)

    def predict(self, X: Any) -> Array:
        y = self._outputs(X)
        return y.reshape(len(y), *self._row_shape)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
