"""What is trained, and on what. JAX writes its own model from these sizes."""

import time
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

LEARNING_RATE = 0.01
CLASSES = 10


class Curve(list):
    """The mean loss of each epoch, and when it came: so a timing can leave out the set-up."""

    def __init__(self):
        self.times = []

    def append(self, loss):
        super().append(float(loss))
        self.times.append(time.perf_counter())


@dataclass(frozen=True)
class Workload:
    title: str
    kind: str  # mlp, cnn, lstm or transformer
    sizes: tuple[int, ...]
    batch: int
    target: float | None = None  # the speed wanted, against peers that are called once a step
    batches: int = 50

    @property
    def is_regression(self) -> bool:
        """One output is trained on squared error, and several on cross-entropy."""
        return self.kind == "mlp" and self.sizes[-1] == 1

    def data(self) -> tuple[np.ndarray, np.ndarray]:
        shape = {"mlp": self.sizes[:1], "cnn": (1, self.sizes[0])}.get(self.kind, self.sizes[:2])
        generator = np.random.default_rng(0)
        rows = self.batch * self.batches
        X = generator.normal(size=(rows, *shape))
        if self.is_regression:
            return X, generator.normal(size=rows)
        return X, generator.integers(self.sizes[-1] if self.kind == "mlp" else CLASSES, size=rows)

    def model(self, nn, lstm, transformer):
        """The network from micrograd's `nn` or PyTorch's, whose layers take the same arguments."""
        if self.kind == "mlp":
            pairs = pairwise(self.sizes)
            layers = [part for a, b in pairs for part in (nn.Linear(a, b), nn.ReLU())]
            return nn.Sequential(*layers[:-1])
        if self.kind == "cnn":
            length, c = self.sizes
            layers = []
            for channels, kernel in (1, 5), (c, 3), (c, 3):
                layers += [nn.Conv1d(channels, c, kernel, 2, 1), nn.ReLU()]
                length = (length + 2 - kernel) // 2 + 1
            return nn.Sequential(*layers, nn.Flatten(), nn.Linear(c * length, CLASSES))
        return (lstm if self.kind == "lstm" else transformer)(*self.sizes[1:])


def mlp(*sizes: int, batch: int, **more) -> Workload:
    return Workload(f"MLP {'-'.join(map(str, sizes))}", "mlp", sizes, batch, **more)


def cnn(length: int, channels: int, **more) -> Workload:
    """MNIST-1D's: kernels of 5, 3 and 3, stride 2, padding 1, then a linear layer."""
    return Workload(f"CNN, {length} long, {channels} channels", "cnn", (length, channels), **more)


def lstm(steps: int, hidden: int, **more) -> Workload:
    """Eight features a step, and a linear layer on the last output."""
    return Workload(f"LSTM, hidden {hidden}, {steps} steps", "lstm", (steps, 8, hidden), **more)


def transformer(tokens: int, width: int, heads: int, **more) -> Workload:
    """One encoder block, 4 × width in its feed-forward part, then a mean and a linear layer."""
    title = f"Transformer, width {width}, {heads} heads, {tokens} tokens"
    return Workload(title, "transformer", (tokens, width, heads), **more)


MAIN = {
    "moons": mlp(2, 16, 16, 1, batch=100, target=3),
    "digits": mlp(64, 32, 10, batch=32, target=2),
    "cnn": cnn(40, 25, batch=100, target=2),
    "lstm": lstm(20, 16, batch=32, target=1.5),
    "transformer": transformer(16, 16, 4, batch=32, target=1.5),
    "transformer-1": transformer(16, 16, 4, batch=1, target=1),
    "mnist": mlp(784, 128, 10, batch=64, target=1),
}
NEARBY = {  # awkward sizes, to show that nothing is tuned to the round ones
    "near-moons": mlp(3, 18, 13, 1, batch=90),
    "near-digits": mlp(70, 29, 7, batch=35),
    "near-cnn": cnn(45, 21, batch=85),
    "near-lstm": lstm(17, 19, batch=27),
    "near-transformer": transformer(13, 18, 3, batch=37),
    "near-transformer-1": transformer(13, 18, 3, batch=1),
    "near-mnist": mlp(700, 110, 10, batch=70),
}
SCALING = {
    "base": mlp(100, 90, 10, batch=32),
    "10× parameters": mlp(100, 900, 10, batch=32),
    "10× data": mlp(100, 90, 10, batch=32, batches=500),
}
ALL = MAIN | NEARBY | SCALING
