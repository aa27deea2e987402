"""Time and size of drawings and of the player: python benchmarks/drawing.py

Each time is the best of three, and includes starting Graphviz and its layout.
"""

import random
import time

from micrograd import Value, backprop, draw_dot, losses, nn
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


if __name__ == "__main__":
    main()
