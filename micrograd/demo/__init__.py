"""Draw a backward pass, then train a small network to tell three species of iris apart."""

import argparse
import csv
import io
import random
import time
from importlib import import_module, resources
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from micrograd import Value, backprop, draw_dot, fit, losses, nn, optim, predict
from micrograd._shared.array_types import Array
from micrograd._shared.writing import write_whole
from micrograd.compiler.runners import backend_name
from micrograd.training.history import History

Split = tuple[Array, NDArray[np.intp]]  # measurements, and the species of each row


def draw_a_neuron(folder: Path) -> dict[str, str]:
    """The files that it wrote, and what each shows."""
    x1, x2 = Value(2.0, label="x1"), Value(-1.0, label="x2")
    w1, w2, b = Value(0.5, label="w1"), Value(1.0, label="w2"), Value(0.5, label="b")
    output = (w1 * x1 + w2 * x2 + b).tanh()
    loss = (output - 1) ** 2
    output.label, loss.label = "output", "loss"

    loss.backward()
    print(f"One neuron: loss = (tanh(w1*x1 + w2*x2 + b) - 1)**2 = {loss:.4f}")
    print(f"Its gradients: w1 {w1.grad:+.4f}, w2 {w2.grad:+.4f}, b {b.grad:+.4f}\n")
    try:
        write_whole(folder / "graph.svg", draw_dot(loss).pipe())
        backprop(loss).save(folder / "backprop.html")
    except ImportError as error:  # training needs no Graphviz
        print(f"{error}\n")
        return {}
    return {
        "graph.svg": "the neuron's graph, with every gradient",
        "backprop.html": "its backward pass, one step at a time",
    }


def load_iris(seed: int) -> tuple[Split, Split]:
    """35 flowers of each species to train on, and the other 15 to test on."""
    lines = (resources.files(__package__) / "iris.csv").read_text(encoding="utf-8").splitlines()
    _, *rows = csv.reader(line for line in lines if not line.startswith("#"))
    X = np.array([row[:4] for row in rows], dtype=float)
    _, y = np.unique([row[4] for row in rows], return_inverse=True)

    shuffler = np.random.default_rng(seed)
    held_out = np.zeros(len(y), dtype=bool)
    for species in range(3):
        held_out[shuffler.permutation(np.flatnonzero(y == species))[:15]] = True
    X = (X - X[~held_out].mean(axis=0)) / X[~held_out].std(axis=0)
    return (X[~held_out], y[~held_out]), (X[held_out], y[held_out])


def train(training: Split, held_out: Split, epochs: int, seed: int, compiled: bool) -> History:
    random.seed(seed)
    model = nn.MLP(4, [8, 3], activation="tanh", init="xavier")
    start = time.perf_counter()
    history = fit(
        model,
        *training,
        loss=losses.cross_entropy,
        optimizer=optim.Adam(model.parameters(), lr=0.01),
        epochs=epochs,
        batch_size=15,
        seed=seed,
        validation=held_out,
        progress=not compiled,
        compiled=compiled,
    )
    seconds = time.perf_counter() - start
    accuracy = losses.accuracy(predict(model, held_out[0]), held_out[1])
    print(
        f"{'compiled' if compiled else 'eager':<8}  {seconds:6.3f} s  "
        f"loss {history.loss[-1]:.6f}  held-out accuracy {accuracy:.1%}",
        flush=True,
    )
    return history


def load_compiler() -> None:
    start = time.perf_counter()
    import_module("micrograd.training.compiled")
    if backend_name() == "native":
        import_module("micrograd.compiler.runners.native.kernels")
        seconds = time.perf_counter() - start
        print(f"Loading the compiler took {seconds:.1f} s, not counted below.\n")
    else:
        print('The compiled run uses NumPy. For native code: pip install "numba<0.69"\n')


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="micrograd",
        description=__doc__,
        epilog="To get the course: micrograd lessons [FOLDER]. "
        "To check a Value class of your own: micrograd check FILE...",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("-o", "--output", type=Path, default="micrograd-demo", help="a folder")
    parser.add_argument("--epochs", type=int, default=50, help="passes over the training data")
    parser.add_argument("--seed", type=int, default=0, help="picks the split and the first weights")
    options = parser.parse_args(arguments)
    if options.epochs < 1 or options.seed < 0:
        parser.error("--epochs must be at least 1, and --seed at least 0")
    try:
        run(options.output, options.epochs, options.seed)
    except OSError as error:
        parser.error(f"cannot write to {options.output} ({error}); choose another --output")


def run(folder: Path, epochs: int, seed: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    pictures = draw_a_neuron(folder)
    load_compiler()
    training, held_out = load_iris(seed)
    print("Iris (Anderson's measurements, from Fisher, 1936): 4 numbers a flower, 3 species.")
    print(f"A 4-8-3 network learns from {len(training[0])}; {len(held_out[0])} are held out.")
    history = train(training, held_out, epochs, seed, compiled=False)
    train(training, held_out, epochs, seed, compiled=True)

    figure = Figure(figsize=(6, 4), layout="constrained")  # not pyplot's, so no window opens
    history.plot(ax=figure.subplots()).set_title("A 4-8-3 network learns Iris")
    figure.savefig(picture := io.BytesIO(), format="png", dpi=150)
    write_whole(folder / "loss.png", picture.getvalue())

    print("\nOpen these in a browser:")
    for name, what in (pictures | {"loss.png": "the Iris network's loss"}).items():
        print(f"  {folder}/{name:<14} {what}")
    print("\nTo get the course, which explains all this: micrograd lessons")
