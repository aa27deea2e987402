"""Training loops written by hand: `batched` beside eager mode and PyTorch. Run it when idle.

python benchmarks/own_loop.py [moons] [gpt] [state]. The exit status is 1 if a target is missed.
"""

import random
import statistics
import sys
import time
import timeit
from functools import partial

import names
import numpy as np
import torch
from sklearn.datasets import make_moons

from micrograd import Value, batched, jit, losses, nn, optim, softmax, take
from micrograd.compiler.tracing.cache import State

ROUNDS = 7
X, Y = make_moons(100, noise=0.1, random_state=0)
Y = 2 * Y - 1


def plain_mean(score):
    return lambda *data: sum(score(*row) for row in zip(*data)) / len(data[0])


def moons(mean, with_optimizer):
    random.seed(0)
    model = nn.MLP(2, [16, 16, 1])
    mean_loss = mean(lambda x, t: losses.hinge(model(x), t))
    optimizer = optim.SGD(model.parameters(), 0.01)

    def step():
        loss = mean_loss(X, Y)
        (optimizer if with_optimizer else model).zero_grad()
        loss.backward()
        if with_optimizer:
            optimizer.step()
        else:
            for p in model.parameters():
                p.data -= 0.01 * p.grad
        return loss.data

    return step


def moons_in_pytorch():
    random.seed(0)
    arrays = nn.MLP(2, [16, 16, 1]).state_dict().values()
    layers = [torch.nn.Linear(a, b).double() for a, b in ((2, 16), (16, 16), (16, 1))]
    model = torch.nn.Sequential(layers[0], torch.nn.ReLU(), layers[1], torch.nn.ReLU(), layers[2])
    model.load_state_dict(dict(zip(model.state_dict(), map(torch.tensor, arrays))))
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    inputs, targets = torch.tensor(X), torch.tensor(Y)

    def step():
        loss = torch.relu(1 - targets * model(inputs)[:, 0]).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def first_names():
    """Each name as tokens from 1 to 26, between two 0s."""
    with open(names.FILES["first:female"], encoding="ascii") as file:
        return [[0, *(ord(c) - 64 for c in line.split()[0]), 0] for line in file]


def student_gpt(mean, batch_size, width=16, heads=4):
    """One block, in lists and sums, with Adam written out."""
    random.seed(0)
    words = first_names()

    def matrix(rows, columns):
        return [[Value(random.gauss(0, 0.08)) for _ in range(columns)] for _ in range(rows)]

    shapes = {"token": (27, width), "place": (16, width), "head": (27, width)}
    shapes |= dict.fromkeys(("query", "key", "value", "mix"), (width, width))
    shapes |= {"up": (4 * width, width), "down": (width, 4 * width)}
    W = {name: matrix(*shape) for name, shape in shapes.items()}
    params = [p for rows in W.values() for row in rows for p in row]

    def linear(name, x):
        return [sum(w * xi for w, xi in zip(row, x)) for row in W[name]]

    def normalise(x):
        scale = (sum(xi * xi for xi in x) / len(x) + 1e-5) ** -0.5
        return [xi * scale for xi in x]

    def attend(query, keys, values):
        size, found = width // heads, []
        for part in (range(h * size, (h + 1) * size) for h in range(heads)):
            shares = softmax([sum(query[i] * key[i] for i in part) / size**0.5 for key in keys])
            found += [sum(s * value[i] for s, value in zip(shares, values)) for i in part]
        return found

    def word_loss(word):
        keys, values, total = [], [], 0
        for place, (token, following) in enumerate(zip(word, word[1:])):
            x = [a + b for a, b in zip(take(W["token"], token), W["place"][place])]
            h = normalise(x)
            keys.append(linear("key", h))
            values.append(linear("value", h))
            x = [a + b for a, b in zip(x, linear("mix", attend(linear("query", h), keys, values)))]
            hidden = [v.relu() for v in linear("up", normalise(x))]
            x = [a + b for a, b in zip(x, linear("down", hidden))]
            total += losses.cross_entropy(linear("head", x), following)
        return total / (len(word) - 1)

    mean_loss, picker = mean(word_loss), random.Random(0)
    means, squares, steps = [0.0] * len(params), [0.0] * len(params), 0

    def step():
        nonlocal steps
        steps += 1
        loss = mean_loss(picker.sample(words, batch_size))
        loss.backward()
        for i, p in enumerate(params):
            means[i] = 0.9 * means[i] + 0.1 * p.grad
            squares[i] = 0.99 * squares[i] + 0.01 * p.grad**2
            size = (squares[i] / (1 - 0.99**steps)) ** 0.5 + 1e-8
            p.data -= 0.01 * means[i] / (1 - 0.9**steps) / size
            p.grad = 0.0
        return loss.data

    return step


def seconds_each(function, count):
    start = time.perf_counter()
    for _ in range(count):
        function()
    return (time.perf_counter() - start) / count


def check_agreement(steps):
    found = [[step() for _ in range(3)] for step in steps]
    np.testing.assert_allclose(found[1:], [found[0]] * (len(steps) - 1), rtol=1e-7)


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*columns):
    print()
    row(*columns)
    row(*["---"] * len(columns))


def compare_moons():
    columns = "batched", "PyTorch", "Speed-up", "Against eager", "Its target"
    heading("Moons, microseconds a step", *columns)
    for title, with_optimizer, target in ("optim.SGD", True, 60), ("By hand", False, 30):
        ours, eager = (moons(mean, with_optimizer) for mean in (batched, plain_mean))
        theirs = moons_in_pytorch()
        check_agreement([ours, eager, theirs])
        rounds = [
            [seconds_each(ours, 500), seconds_each(eager, 5), *on_one_thread_and_two(theirs)]
            for _ in range(ROUNDS)
        ]
        fast, slow, *by_threads = np.median(rounds, axis=0)
        peer = min(by_threads)
        times = f"{fast * 1e6:,.0f}", f"{peer * 1e6:,.0f}"
        row(title, *times, f"{peer / fast:.2f}×", f"{slow / fast:.0f}×", f"{target}×")
        yield slow / fast >= target and fast < peer


def on_one_thread_and_two(step):
    for threads in 1, 2:
        torch.set_num_threads(threads)
        yield seconds_each(step, 500)


def compare_gpt():
    columns = "batched, ms", "Eager, ms", "Against eager", "Target", "First step, s", "1,000, s"
    heading("Scalar GPT, names a step", *columns)
    for batch_size in 1, 8:
        began = time.perf_counter()
        ours = student_gpt(batched, batch_size)
        times = [seconds_each(ours, 1) for _ in range(1000)]
        whole = time.perf_counter() - began
        eager = student_gpt(plain_mean, batch_size)
        check_agreement([student_gpt(batched, batch_size), eager])
        slow, fast = seconds_each(eager, 40 // batch_size), statistics.median(times)
        cells = (
            f"{fast * 1e3:.1f}",
            f"{slow * 1e3:.0f}",
            f"{slow / fast:.0f}×",
            "50×",
            f"{times[0]:.1f}",
            f"{whole:.0f}",
        )
        row(batch_size, *cells)
        yield slow / fast >= 50


def state_checks():
    heading("The function reaches", "Checking its state, µs", "A whole jit call, µs")
    scale, table = 2.0, np.ones(125_000)
    small, large = nn.MLP(2, [16, 16, 1]), nn.MLP(100, [100, 1])
    for title, function, x in [
        ("one number", lambda x: scale * x, 1.0),
        ("MLP 2-16-16-1", small, [1.0] * 2),
        ("MLP 100-100-1", large, [1.0] * 100),
        ("an array of 1 MB", lambda x: table[0] * x, 1.0),
    ]:
        calls = State({"function": function}).is_untouched, partial(jit(function), x)
        best = (min(timeit.repeat(call, number=100, repeat=ROUNDS)) / 100 for call in calls)
        row(title, *(f"{seconds * 1e6:,.1f}" for seconds in best))


if __name__ == "__main__":
    parts = {"moons": compare_moons, "gpt": compare_gpt, "state": state_checks}
    met = [verdict for name in sys.argv[1:] or parts for verdict in parts[name]() or ()]
    sys.exit(not all(met))
