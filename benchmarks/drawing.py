"""Time and size of drawings and of the player: python benchmarks/drawing.py

Each time is the best of three, and includes starting Graphviz and its layout.
"""

import random
import time

import numpy as np

from micrograd import Value, backprop, draw_dot, losses, nn, to_values
from micrograd.engine import topological_order


def best(job):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def chain(nodes):
    y = Value(0.5)
    for _ in range(nodes // 3):
        y = (y * Value(random.uniform(1, 2))).tanh()
    return y


def batch_loss(model, examples):
    rows = [[random.uniform(-1, 1), random.uniform(-1, 1)] for _ in range(examples)]
    return sum(losses.hinge(model(row), random.choice([-1, 1])) for row in rows) / examples


def two_layers():
    """The loss of a batch of 32 through 64-32-10, and its named arrays."""
    draw = np.random.default_rng(0).normal
    X = to_values(draw(size=(32, 64)), requires_grad=False)
    W1, b1, W2, b2 = (to_values(draw(0, 0.1, shape)) for shape in ((64, 32), 32, (32, 10), 10))
    Z1 = X @ W1 + b1
    H = np.tanh(Z1)
    Z2 = H @ W2 + b2
    loss = sum(losses.cross_entropy(z, i % 10) for i, z in enumerate(Z2)) / len(Z2)
    return loss, {"X": X, "W1": W1, "b1": b1, "Z1": Z1, "H": H, "W2": W2, "b2": b2, "Z2": Z2}


def cell_output(y, **options):
    return "".join(backprop(y, **options)._repr_mimebundle_().values()).encode()


def refusal(y):
    try:
        draw_dot(y)
    except ValueError:
        return b""
    raise AssertionError("The graph was not refused.")


def report(name, y, job, target=""):
    seconds, output = best(job)
    nodes = len(topological_order(y))
    print(f"{name:<38}{nodes:>9,}{seconds:>9.3f}{len(output) / 1000:>9.0f}  {target}")


def main():
    random.seed(0)
    print(f"{'':<38}{'nodes':>9}{'seconds':>9}{'kB':>9}  target")
    for nodes in (150, 300, 600):
        y = chain(nodes)
        target = "1 s, 1,000 kB" if nodes == 300 else "size linear in the nodes"
        report("player, chain", y, lambda y=y: cell_output(y), target)

    small = nn.MLP(2, [13, 13, 1], activation="tanh")
    one = batch_loss(small, 1)
    options = {"model": small, "fold": False}
    report(
        "player, MLP 2-13-13-1 unfolded", one, lambda: cell_output(one, **options), "1 s, 1,000 kB"
    )

    model = nn.MLP(2, [16, 16, 1])
    loss = batch_loss(model, 1370)
    loss.backward()
    report(
        "drawing, MLP 2-16-16-1 batch, folded",
        loss,
        lambda: draw_dot(loss, model=model).pipe(),
        "3 s",
    )
    report("player, the same", loss, lambda: cell_output(loss, model=model))
    report("refusing it without the model", loss, lambda: refusal(loss), "at once")

    y, names = two_layers()
    matrices = {"names": names, "fold": "matrices", "lr": 0.1}
    report("matrices, 32 rows through 64-32-10", y, lambda: cell_output(y, **matrices), "3 s, 3 MB")


if __name__ == "__main__":
    main()
