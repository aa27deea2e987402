"""Writes pickles of the models, results and reports that a user of 0.3.0 could store.

python tests/stored/write_results.py FILE, in a checkout of the release that the file stands for.
Each is pickled by itself, with the answers that it then gave.
"""

import pickle
import random
import sys
from functools import partial
from pathlib import Path

import numpy as np
import write_pickle
from write_pickle import X, Y

import micrograd
from micrograd import Op, Value, batched, data_of, fit, grad, jit, losses, nn, optim, to_values, viz
from micrograd.estimators import Classifier, Regressor
from micrograd.gradient_check import GradientError


class Overwriting:
    """A student's engine in the style of lesson 2, with = in place of +=."""

    def __init__(self, data, inputs=(), op="", slopes=()):
        self.data, self.inputs, self.op, self.slopes, self.grad = data, inputs, op, slopes, 0.0

    def __add__(self, other):
        return Overwriting(self.data + other.data, (self, other), "+", (1.0, 1.0))

    def __mul__(self, other):
        return Overwriting(self.data * other.data, (self, other), "*", (other.data, self.data))

    def _backward(self):
        for node, slope in zip(self.inputs, self.slopes):
            node.grad = self.grad * slope

    def backward(self):
        self.grad, waiting = 1.0, [self]
        for node in waiting:
            node._backward()
            waiting += node.inputs


def cubed(x):
    return x**3


def slope_of_cubed(out, x):
    return [3 * x**2]


def loss_of(model, x, y):
    return losses.cross_entropy(model(x), y)


def table():
    import pandas as pd

    return pd.DataFrame(X, columns=["width", "height"])


def used(layer, arguments, compiled):
    """A layer after it has been called, with its outputs."""
    (jit(layer) if compiled else layer)(*arguments)
    return layer, arguments, write_pickle.numbers(layer(*arguments))


def trained(compiled):
    """A run that learnt from named columns, with its predictions."""
    model = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Dropout(0.5), nn.Linear(3, 2))
    optimizer = optim.Adam(model.parameters(), 0.1)
    options = {"validation": (table(), Y), "metrics": [losses.accuracy], "patience": 5}
    options |= {"progress": False, "compiled": compiled}
    history = fit(model, table(), Y, losses.cross_entropy, optimizer, 3, **options)
    return model, optimizer, history, micrograd.predict(model, X).tolist()


def arrays():
    W = to_values([[0.5, -1.0], [2.0, 0.25]])
    hidden = np.tanh(np.array(X) @ W)
    loss = (hidden**2).mean()
    loss.backward()
    return W, hidden, loss, micrograd.grad_of(W).tolist()


def derivative():
    """A slope that goes through an Op of the user's, and a root of 0."""
    x = Value(2.0)
    return x, grad(Op("cube", cubed, slope_of_cubed)(x) + (x * 0).sqrt(), [x])[0]


def mean_loss():
    model = nn.MLP(2, [2, 2], "tanh")
    wrapper = batched(partial(loss_of, model))
    loss = wrapper(X, Y)
    loss.backward()
    return model, wrapper, loss, loss.data, [p.grad for p in model.parameters()]


def estimator(kind):
    fitted = kind((3,), random_state=0).fit(X, Y)
    return fitted, fitted.predict(X).tolist()


def raised(call, *args, **kwargs):
    try:
        call(*args, **kwargs)
    except (GradientError, micrograd.DivergenceError, micrograd.TraceError) as error:
        return error
    raise AssertionError("expected an error")


def square(x):
    return x * x


def reports():
    """Whatever prints."""
    a, b = Value(2.0, label="a"), Value(-3.0, label="b")
    y = (a * b + a).tanh()
    model = nn.MLP(2, [2, 1], "tanh")
    W, _, loss, _ = arrays()
    return {
        "check_engine": micrograd.check_engine(Value),
        "check_engine, faulty": micrograd.check_engine(Overwriting),
        "gradcheck": raised(micrograd.gradcheck, lambda xs: square(xs[0]), [3.0], cls=Overwriting),
        "TraceError": raised(jit(Value.__bool__), 1.0),
        "backprop": micrograd.backprop(y),
        "backprop, with an update": micrograd.backprop(y, lr=0.1),
        "backprop, with a mistake": micrograd.backprop(y, "overwrite"),
        "backprop, by layer": micrograd.backprop(model(X[0]), model=model, fold="layers"),
        "a derived gradient": micrograd.backprop(loss, names={"W": W}).check(W, data_of(W)),
        "backprop, of a student's class": micrograd.backprop(square(Overwriting(3.0))),
        "forward_mode": micrograd.forward_mode(y, a),
        "draw_dot": micrograd.draw_dot(y),
        "gradients_by_layer": viz.gradients_by_layer(model(X[0]), model),
        "first_non_finite": viz.first_non_finite(a * 1e308 * 10),
        "tape": jit(square).tape(2.0),
    }


def everything():
    random.seed(0)
    stored = write_pickle.everything()
    for compiled, how in (False, "eager"), (True, "compiled"):
        layers = write_pickle.layers().items()
        stored[f"layers, {how}"] = {name: used(*layer, compiled) for name, layer in layers}
        stored[f"run, {how}"] = trained(compiled)
    stored |= {"arrays": arrays(), "derivative": derivative(), "batched": mean_loss()}
    stored |= {kind.__name__: estimator(kind) for kind in (Classifier, Regressor)}
    return stored | {name: (report, str(report)) for name, report in reports().items()}


if __name__ == "__main__":
    from write_results import everything  # so that the pickles name this module, not __main__

    pickles = {name: pickle.dumps(thing) for name, thing in everything().items()}
    Path(sys.argv[1]).write_bytes(pickle.dumps(pickles))
