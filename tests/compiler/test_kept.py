"""What is kept between calls never goes stale: random edits, against a fresh copy in eager mode."""

import copy
import random
from collections import deque
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from micrograd import Value, fit, losses, nn, optim, to_values
from micrograd.compiler.runners import backends
from micrograd.nn.module import submodules
from micrograd.nn.parts import walk

X, Y = np.random.default_rng(0).normal(size=(12, 2)), np.arange(12) % 2


@dataclass(slots=True)
class Slotted(nn.Module):
    w: object


NEW_PARTS = [
    lambda: Value(1.0),
    lambda: 1.0,  # equal to the Value above, under ==
    lambda: Value(1.0) * 1,
    lambda: [Value(1.0), Value(1.0)],
    lambda: [],
    lambda: ([Value(1.0)], Value(1.0)),
    lambda: deque([Value(1.0)]),
    lambda: {"w": [Value(1.0)]},
    lambda: to_values(np.ones((2, 2))),
    lambda: SimpleNamespace(w=Value(1.0)),
    lambda: Slotted(Value(1.0)),
    lambda: nn.MLP(1, [2]),
]


def edit_anything(model, pick):
    parts = [part for _, part in walk(model)]
    place = pick([part for part in parts if not isinstance(part, Value | tuple)])
    part = pick([pick(NEW_PARTS)(), pick(NEW_PARTS)(), pick(parts)])
    if isinstance(place, np.ndarray):
        place[pick([0, 1]), 0] = pick([Value(1.0), 1.0])
    elif isinstance(place, list | deque):
        action = pick(["append", "set", "pop", "reverse"]) if place else "append"
        {
            "append": lambda: place.append(part),
            "set": lambda: place.__setitem__(-1, part),
            "pop": place.pop,
            "reverse": place.reverse,
        }[action]()
    elif isinstance(place, Slotted):
        place.w = part
    else:
        space, name = place if isinstance(place, dict) else vars(place), pick(["w", "b", "new"])
        if pick([True, False]):
            space.pop(name, None)
        space[name] = part
        if isinstance(place, nn.Module) and pick([True, False]):
            place.__dict__ = dict(reversed(space.items()))


@pytest.mark.parametrize("seed", range(20))
def test_parameters_and_modules_follow_every_edit(seed):
    model, pick = nn.MLP(2, [2, 1]), random.Random(seed).choice
    for _ in range(40):
        model.parameters().clear()  # the list is the caller's own
        edit_anything(model, pick)
        assert [*map(id, model.parameters())] == [id(p) for _, p in model.named_parameters()]
        modules = [id(part) for _, part in walk(model) if isinstance(part, nn.Module)]
        assert [*map(id, submodules(model))] == modules


def edit_training(model, optimizer, options, pick):
    """Returns the optimiser to go on with."""
    neuron, p = pick(model.layers[0].neurons), pick(model.parameters()[1:])
    match pick(range(11)):
        case 0:
            p.requires_grad = not p.requires_grad
        case 1:
            p.data += 0.5
        case 2:
            neuron.w[1] = Value(0.3)
        case 3:
            neuron.activation = pick(["relu", "tanh"])
        case 4:
            optimizer.lr = pick([0.01, 0.1])
        case 5:
            optimizer.params.reverse()
        case 6:
            optimizer.state[-1] = optimizer.initial_memory
        case 7:
            options["batch_size"] = pick([1, 5, 12])
        case 8:
            return optim.Adam(model.parameters()[: pick([4, 99])], 0.05)
        case 9:
            return optim.SGD(model.parameters(), 0.05, pick([0, 0.9]))
    return optimizer


@pytest.mark.parametrize("backend", ["numpy", "native"])
@pytest.mark.parametrize("seed", range(3))
def test_a_later_fit_follows_every_edit(seed, backend, monkeypatch):
    monkeypatch.setenv("MICROGRAD_BACKEND", backend)
    model, pick = nn.MLP(2, [3, 2], "tanh"), random.Random(seed).choice
    optimizer = optim.Adam(model.parameters(), 0.05)
    options = {"epochs": 2, "batch_size": 5, "progress": False}
    for _ in range(20):
        optimizer = edit_training(model, optimizer, options, pick)
        pairs, found = (copy.deepcopy((model, optimizer)), (model, optimizer)), []
        for compiled, (m, o) in enumerate(pairs):
            history = fit(m, X, Y, losses.cross_entropy, o, compiled=bool(compiled), **options)
            memory = copy.copy(o).state  # asking the optimiser itself would turn it into a list
            found.append(np.hstack([history.loss, [p.data for p in m.parameters()], *memory]))
        np.testing.assert_allclose(found[1], found[0], rtol=1e-7, atol=1e-9)


def test_a_second_fit_does_not_differentiate_again(monkeypatch):
    model = nn.MLP(2, [3, 1])
    fit(model, X, Y, epochs=1, progress=False, compiled=True)
    monkeypatch.setattr(backends, "lower", None)
    assert len(fit(model, X[:7], Y[:7], epochs=2, progress=False, compiled=True).loss) == 2
