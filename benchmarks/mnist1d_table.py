"""Reproduce the MNIST-1D table of Greydanus and Kobak, beside a PyTorch twin of each model.

    python benchmarks/mnist1d_table.py

The twins start from the same weights and see the same batches, in float64. The command fails if
a median accuracy is more than two points from its twin's. (This file cannot be called
mnist1d.py: it would hide the package that generates the data.)
"""

import argparse
import random
import sys
import time
from statistics import median

import torch
from mnist1d.data import make_dataset

from micrograd import fit, losses, nn, optim, predict

PAPER = {"logistic": 32, "MLP": 68, "CNN": 94, "GRU": 91}
ROW_SHAPES = {"logistic": (40,), "MLP": (40,), "CNN": (1, 40), "GRU": (40, 1)}
RATE, BATCH = 0.01, 100
TOLERANCE = 2.0  # percentage points


class Outputs(nn.Module):
    """A recurrent layer's outputs without its state."""

    def __init__(self, layer):
        self.layer = layer

    def __call__(self, x):
        return self.layer(x)[0]


class TorchOutputs(torch.nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        return self.layer(x.transpose(0, 1))[0].transpose(0, 1)  # the layer wants time first


class TorchResidual(torch.nn.Module):
    def __init__(self, block):
        super().__init__()
        self.block = block

    def forward(self, x):
        return x + self.block(x)


def build(name, lib, residual, outputs):
    """One description serves both libraries, because the layers' arguments are the same."""
    if name == "logistic":
        return lib.Linear(40, 10)
    if name == "MLP":
        second = residual(lib.Sequential(lib.Linear(100, 100), lib.ReLU()))
        return lib.Sequential(lib.Linear(40, 100), lib.ReLU(), second, lib.Linear(100, 10))
    if name == "CNN":
        layers = []
        for channels, kernel in (1, 5), (25, 3), (25, 3):
            layers += [lib.Conv1d(channels, 25, kernel, stride=2, padding=1), lib.ReLU()]
        return lib.Sequential(*layers, lib.Flatten(), lib.Linear(125, 10))
    gru = outputs(lib.GRU(1, 6, bidirectional=True))
    return lib.Sequential(gru, lib.Flatten(), lib.Linear(480, 10))


def train_ours(model, X, y, X_test, epochs):
    optimizer = optim.Adam(model.parameters(), RATE)
    options = {"shuffle": False, "progress": False, "compiled": True}
    fit(model, X, y, losses.cross_entropy, optimizer, epochs, BATCH, **options)
    return predict(model, X_test, compiled=True)


def train_twin(model, X, y, X_test, epochs):
    optimizer = torch.optim.Adam(model.parameters(), RATE)
    batches = list(zip(torch.tensor(X).split(BATCH), torch.tensor(y).split(BATCH)))
    for inputs, targets in batches * epochs:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(inputs), targets).backward()
        optimizer.step()
    return model(torch.tensor(X_test)).detach().numpy()


def run(name, data, seed, epochs):
    """(test accuracy in percent, seconds) for micrograd, and then for PyTorch."""
    random.seed(seed)
    ours = build(name, nn, nn.Residual, Outputs)
    twin = build(name, torch.nn, TorchResidual, TorchOutputs).double()
    twin.load_state_dict({key: torch.tensor(a) for key, a in ours.state_dict().items()})
    X, X_test = (data[part].reshape(-1, *ROW_SHAPES[name]) for part in ("x", "x_test"))
    results = []
    for train, model in (train_ours, ours), (train_twin, twin):
        start = time.perf_counter()
        logits = train(model, X, data["y"], X_test, epochs)
        seconds = time.perf_counter() - start
        results.append((100 * losses.accuracy(logits, data["y_test"]), seconds))
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--models", nargs="+", choices=PAPER, default=list(PAPER))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--epochs", type=int, default=150, help="40 steps each (default: 150)")
    args = parser.parse_args()

    data = make_dataset()
    print("Test accuracy in percent: the median, then each seed. Seconds are the median per run.\n")
    print("| Model | Paper | micrograd | PyTorch twin | micrograd, s | PyTorch, s |")
    print("| --- | --- | --- | --- | --- | --- |")
    misses = []
    for name in args.models:
        sides = list(zip(*[run(name, data, seed, args.epochs) for seed in args.seeds]))
        scores = [[accuracy for accuracy, _ in side] for side in sides]
        cells = [f"{median(s):.1f} ({', '.join(f'{a:.1f}' for a in s)})" for s in scores]
        cells += [f"{median(seconds for _, seconds in side):.1f}" for side in sides]
        print(f"| {name} | {PAPER[name]} | {' | '.join(cells)} |", flush=True)
        if round(abs(median(scores[0]) - median(scores[1])), 6) > TOLERANCE:
            misses.append(name)
    if misses:
        sys.exit(f"More than {TOLERANCE:g} points from the twin: {', '.join(misses)}")


if __name__ == "__main__":
    main()
