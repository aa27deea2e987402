"""One measurement for engine.py, on whichever `micrograd` is on the path.

Imports sit inside the functions, so that `import_seconds` starts from a bare interpreter.
"""

import gc
import sys
import time


def moons(X, y, steps, collect):
    """The published moons run: a 2-16-16-1 network, hinge loss, all 100 points in each step."""
    import random

    from micrograd.engine import Value
    from micrograd.nn import MLP

    random.seed(1337)
    model = MLP(2, [16, 16, 1])
    if not collect:
        gc.disable()
    seconds = 0.0
    for step in range(steps):
        start = time.perf_counter()
        scores = [model([Value(number) for number in point]) for point in X]
        margins = [(1 - label * score).relu() for label, score in zip(y, scores)]
        loss = sum(margins) / len(X) + 1e-4 * sum(p * p for p in model.parameters())
        model.zero_grad()
        loss.backward()
        for p in model.parameters():
            p.data -= (1 - 0.9 * step / 100) * p.grad
        seconds += time.perf_counter() - start
        if not collect:
            gc.collect()  # off the clock; without it the original's cycles fill the memory
    return {"seconds": seconds / steps, "loss": loss.data}


def single_operations(lean, passes=200):
    """Forward and backward through a layer written with + and *, where `dot` cannot help."""
    if lean:
        from engine_lean import Lean as Value
    else:
        from micrograd.engine import Value

    x = [Value(i / 16) for i in range(16)]
    rows = [[Value((i - j) / 50) for i in range(16)] for j in range(16)]
    start = time.perf_counter()
    for _ in range(passes):
        sums = [sum((w * xi for w, xi in zip(row, x)), Value(0.0)) for row in rows]
        sum((total.tanh() for total in sums), Value(0.0)).backward()
    operations = passes * 16 * (2 * 16 + 2)
    return {"seconds": (time.perf_counter() - start) / operations, "gradient": x[0].grad}


def chain(nodes):
    from micrograd.engine import Value

    y = factor = Value(1.0000001)
    for _ in range(nodes):
        y = y * factor
    return y


def bytes_per_node(nodes=100_000):
    """Everything Python allocates for one product, as tracemalloc counts it."""
    import tracemalloc

    chain(1)
    tracemalloc.start()
    graph = chain(nodes)
    allocated, _ = tracemalloc.get_traced_memory()
    del graph
    return allocated / nodes


def seconds_per_node(nodes, collect=True):
    """Forward and backward through a chain; None if the engine cannot go that deep."""
    chain(1)
    if not collect:
        gc.disable()
    start = time.perf_counter()
    try:
        chain(nodes).backward()
    except RecursionError:
        return None
    return (time.perf_counter() - start) / nodes


def import_seconds():
    start = time.perf_counter()
    import micrograd.nn  # noqa: F401

    return time.perf_counter() - start


if __name__ == "__main__":
    task = globals()[sys.argv[1]]
    if task is import_seconds:
        print(task())
    else:
        import json

        print(json.dumps(task(**json.load(sys.stdin))))
