"""Every interface that computes, on its first call and on later ones, beside the fastest peer.

    python benchmarks/interfaces.py [--other-sizes] [words from a row's title]
    python benchmarks/interfaces.py fit hand jit to_values

Run it on an idle machine. Drawing and stepping have no peer, and are timed by drawing.py.
"""

import gc
import random
import sys
import tempfile
import time
import warnings
from functools import partial
from itertools import pairwise
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import safetensors.torch
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from micrograd import (
    Value,
    batched,
    fit,
    grad_of,
    jit,
    load,
    losses,
    minimize,
    nn,
    optim,
    predict,
    save,
    to_values,
)
from micrograd.estimators import Classifier

jax.config.update("jax_enable_x64", True)
torch.set_default_dtype(torch.float64)
warnings.simplefilter("ignore", ConvergenceWarning)

OTHER = "--other-sizes" in sys.argv
NETWORKS = [(2, 16, 16, 2), (64, 32, 8), (64, 128, 16)]
FILES = [(2, 16, 16, 2), (64, 128, 16), (500, 128, 24)]
RESIDUALS, VARIABLES = [50, 500, 5000], [3, 30, 300]
if OTHER:
    NETWORKS = [(5, 11, 3), (37, 41, 19, 7), (90, 70, 45, 5)]
    FILES = [(5, 11, 3), (90, 70, 45, 5), (333, 150, 99, 7)]
    RESIDUALS, VARIABLES = [77, 1234, 3210], [7, 61, 222]
BATCH, ARRAY_ROWS, RATE, FOLDER = 32, 16, 0.01, tempfile.TemporaryDirectory()

# A case takes a size, and returns for each contender a function that sets it up afresh. Setting up
# returns the call to time, and that returns numbers on which the contenders must agree, or None.


def network(sizes, library=nn):
    """The same weights in either library."""
    random.seed(0)
    layers = [part for a, b in pairwise(sizes) for part in (library.Linear(a, b), library.ReLU())]
    model = library.Sequential(*layers[:-1])
    if library is not nn:
        model.load_state_dict({k: torch.tensor(a) for k, a in network(sizes).state_dict().items()})
    return model


def data(sizes, rows=BATCH):
    generator = np.random.default_rng(0)
    return generator.normal(size=(rows, sizes[0])), np.arange(rows) % sizes[-1]


def in_pytorch(set_up):
    """A contender for each number of threads."""

    def with_threads(count):
        torch.set_num_threads(count)
        return set_up()

    return {f"PyTorch ({count})": partial(with_threads, count) for count in (1, 2)}


def stepper(optimizer, loss_of):
    def step():
        optimizer.zero_grad()
        loss = loss_of()
        loss.backward()
        optimizer.step()
        return float(loss.data)

    return step


def pytorch_step(sizes, kind):
    model, (X, y) = network(sizes, torch.nn), map(torch.tensor, data(sizes))
    optimizer = getattr(torch.optim, kind)(model.parameters(), RATE)
    return stepper(optimizer, lambda: torch.nn.functional.cross_entropy(model(X), y))


def plain_mean(score):
    return lambda X, y: sum(map(score, X, y)) / len(X)


def own_loop(kind, mean, sizes):
    def ours():
        model = network(sizes)
        mean_loss = mean(lambda x, t: losses.cross_entropy(model(x), t))
        optimizer = getattr(optim, kind)(model.parameters(), RATE)
        return stepper(optimizer, partial(mean_loss, *data(sizes)))

    return {"micrograd": ours} | in_pytorch(partial(pytorch_step, sizes, kind))


def by_hand(sizes):
    """The loop from Karpathy's lecture, with no optimiser. PyTorch may use either kind of loop."""

    def loop(model, loss_of):
        def step():
            loss = loss_of()
            model.zero_grad()
            loss.backward()
            for p in model.parameters():
                p.data -= RATE * p.grad
            return float(loss.data)

        return step

    def ours():
        model = nn.MLP(sizes[0], sizes[1:])  # a module for each neuron, so the longest walk
        for p, twin in zip(model.parameters(), neuron_by_neuron(network(sizes)), strict=True):
            p.data = twin.data
        mean_loss = batched(lambda x, t: losses.cross_entropy(model(x), t))
        return loop(model, partial(mean_loss, *data(sizes)))

    def theirs():
        model, (X, y) = network(sizes, torch.nn), map(torch.tensor, data(sizes))
        return loop(model, lambda: torch.nn.functional.cross_entropy(model(X), y))

    peers = in_pytorch(partial(pytorch_step, sizes, "SGD")) | {"PyTorch by hand": theirs}
    return {"micrograd": ours} | peers


def neuron_by_neuron(model):
    return [p for layer in model[::2] for neuron in layer.neurons for p in [*neuron.w, neuron.b]]


def on_arrays(peer, sizes):
    """Forward and backward through a ReLU network that is written with matrices."""
    X, y = data(sizes, ARRAY_ROWS)
    Y, numbers = np.eye(sizes[-1])[y], [a.T for a in network(sizes).state_dict().values()]

    def set_up(weights_from, data_from, relu):
        def call():
            h, arrays = data_from(X), [weights_from(a) for a in numbers]
            for i, (W, b) in enumerate(zip(arrays[::2], arrays[1::2])):
                h = (relu(h) if i else h) @ W + b
            ((h - data_from(Y)) ** 2).mean().backward()
            return arrays[0].grad.numpy() if torch.is_tensor(h) else grad_of(arrays[0])

        return call

    numpy = np.asarray, lambda h: np.maximum(h, 0)
    peers = {
        "Plain": partial(set_up, np.frompyfunc(Value, 1, 1), *numpy),
        "PyTorch": partial(
            set_up, partial(torch.tensor, requires_grad=True), torch.tensor, torch.relu
        ),
    }
    return {"micrograd": partial(set_up, to_values, *numpy), peer: peers[peer]}


def short_fit(sizes, epochs=10):
    def ours():
        model = network(sizes)
        task = model, *data(sizes), losses.cross_entropy, optim.SGD(model.parameters(), RATE)
        return lambda: fit(*task, epochs, BATCH, progress=False, compiled=True).loss

    def theirs():
        step = pytorch_step(sizes, "SGD")
        return lambda: [step() for _ in range(epochs)]

    return {"micrograd": ours} | in_pytorch(theirs)


def predicting(rows, sizes):
    X, _ = data(sizes, rows)

    def theirs():
        model = network(sizes, torch.nn)
        return torch.no_grad()(lambda: model(torch.from_numpy(X)).numpy())

    ours = {"micrograd": lambda: partial(predict, network(sizes), X, compiled=True)}
    return ours | in_pytorch(theirs)


def estimators(sizes):
    hidden, epochs = sizes[1:-1], 20
    theirs = MLPClassifier(hidden, max_iter=epochs, batch_size=BATCH, n_iter_no_change=epochs)
    return {
        "micrograd": Classifier(hidden, max_iter=epochs, batch_size=BATCH),
        "scikit-learn": make_pipeline(StandardScaler(), theirs),
    }


def estimator_fit(rows, sizes):
    def set_up(name):
        estimator, task = estimators(sizes)[name], data(sizes, rows)
        return lambda: estimator.fit(*task) and None

    return {name: partial(set_up, name) for name in estimators(sizes)}


def estimator_predict(sizes):
    X, y = data(sizes, 500)

    def set_up(name):
        estimator = estimators(sizes)[name].fit(X, y)
        return lambda: len(estimator.predict(X))

    return {name: partial(set_up, name) for name in estimators(sizes)}


def saving(sizes):
    path = Path(FOLDER.name, "weights")

    def ours():
        model = network(sizes)
        return lambda: save(model, path) or load(model, path)

    def theirs():
        model = network(sizes, torch.nn)
        files = safetensors.torch
        return lambda: files.save_model(model, path) or files.load_model(model, path) and None

    return {"micrograd": ours, "PyTorch": theirs}


def misfit(count):
    """How far a damped wave misses `count` points, and a guess at its four unknowns."""
    t = np.linspace(0, 5, count)

    def residuals(xp, p):
        return p[0] * xp.exp(-p[1] * t) * xp.cos(p[2] * t + p[3]) - np.sin(t)

    return residuals, np.array([1.0, 0.3, 2.0, 0.1])


def rosenbrock(count):
    def height(xp, x):
        return xp.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    return height, np.linspace(-1, 1, count)


def through_jit(problem, method, transform, size):
    function, x = problem(size)

    def theirs():
        compiled = jax.jit(transform(partial(function, jnp)))
        return lambda: jax.tree.map(np.asarray, compiled(x))

    def ours():
        return partial(getattr(jit(partial(function, np)), method), x)

    return {"micrograd": ours, "JAX": theirs}


def minimising(size, steps=20, lr=1e-4):
    function, start = rosenbrock(size)

    def theirs():
        slope = jax.grad(partial(function, jnp))
        descend = jax.jit(lambda x: jax.lax.fori_loop(0, steps, lambda _, x: x - lr * slope(x), x))
        return lambda: np.asarray(descend(start))

    def ours():
        return lambda: np.array(
            minimize(lambda x: function(np, np.array(x)), start, lr, 0, steps).x
        )

    return {"micrograd": ours, "JAX": theirs}


CASES = {
    "Own loop, `batched`, SGD": (partial(own_loop, "SGD", batched), NETWORKS),
    "Own loop, `batched`, Adam": (partial(own_loop, "Adam", batched), NETWORKS),
    "Own loop, `batched`, by hand": (by_hand, NETWORKS),
    "Own loop, eager, SGD": (partial(own_loop, "SGD", plain_mean), NETWORKS),
    "`to_values`, against plain arrays of Values": (partial(on_arrays, "Plain"), NETWORKS[:2]),
    "`to_values`, forward and backward": (partial(on_arrays, "PyTorch"), NETWORKS),
    "Compiled `fit` of 10 steps": (short_fit, NETWORKS),
    "Compiled `predict`, 1 row": (partial(predicting, 1), NETWORKS),
    "Compiled `predict`, 1,000 rows": (partial(predicting, 1000), NETWORKS),
    "`Classifier.fit`, 20 epochs, 500 rows": (partial(estimator_fit, 500), NETWORKS),
    "`Classifier.fit`, 20 epochs, 1,800 rows": (partial(estimator_fit, 1800), NETWORKS),
    "`Classifier.predict`, 500 rows": (estimator_predict, NETWORKS),
    "`save` and `load`": (saving, FILES),
    "`jit`, residuals": (partial(through_jit, misfit, "__call__", lambda f: f), RESIDUALS),
    "`jacobian`, residuals": (partial(through_jit, misfit, "jacobian", jax.jacfwd), RESIDUALS),
    "`value_and_grad`, Rosenbrock": (
        partial(through_jit, rosenbrock, "value_and_grad", jax.value_and_grad),
        VARIABLES,
    ),
    "`hessian`, Rosenbrock": (partial(through_jit, rosenbrock, "hessian", jax.hessian), VARIABLES),
    "`minimize`, 20 steps": (minimising, VARIABLES),
}


def timed(call):
    began = time.perf_counter()
    answer = call()
    return time.perf_counter() - began, answer


def later(call, seconds=0.1):
    """The median of at least three calls."""
    times = []
    while len(times) < 3 or sum(times) < seconds:
        times.append(timed(call)[0])
    return np.median(times)


def measure(contenders, rounds=3):
    """Each contender's median seconds for a first call and for a later one. They take turns."""
    seconds, answers = {name: [] for name in contenders}, {}
    for _ in range(rounds):
        for name, set_up in contenders.items():
            call = set_up()
            gc.collect()
            first, answers[name] = timed(call)
            seconds[name].append((first, later(call)))
    for answer in answers.values():
        for found, ours in zip(*map(jax.tree.leaves, (answer, answers["micrograd"]))):
            np.testing.assert_allclose(found, ours, rtol=1e-8, atol=1e-10)
    return {name: np.median(pairs, axis=0) for name, pairs in seconds.items()}


def bare_update(parameters):
    for p in parameters:
        p.data -= RATE * p.grad


def milliseconds(seconds):
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:#.3g}"


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def report(title, case, size):
    seconds = measure(case(size))
    first, again = seconds.pop("micrograd")
    peer = min(seconds, key=lambda name: seconds[name][1])
    updates = ""
    if isinstance(size, tuple):
        parameters = network(size).parameters()
        size, updates = len(parameters), f"{again / later(partial(bare_update, parameters)):,.1f}"
    row(
        title,
        f"{size:,}",
        f"{milliseconds(first)} / {milliseconds(min(pair[0] for pair in seconds.values()))}",
        f"{milliseconds(again)} / {milliseconds(seconds[peer][1])}",
        peer.partition(" ")[0],
        f"{seconds[peer][1] / again:.2g}×",
        updates,
    )


if __name__ == "__main__":
    words = [word for word in sys.argv[1:] if not word.startswith("--")]
    predict(lambda x: x, [0.0], compiled=True)  # so that no timing includes loading the kernels
    gc.freeze()  # or every collection would walk through PyTorch's and JAX's own objects
    columns = "Interface", "Size", "First call, ms", "Later, ms", "Peer", "Speed-up", "Bare updates"
    row(*columns)
    row(*["---"] * len(columns))
    for title, (case, sizes) in CASES.items():
        if not words or any(word in title for word in words):
            for size in sizes:
                report(title, case, size)
