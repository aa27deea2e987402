"""Each layer and optimiser against answers stored from PyTorch, so that PyTorch is not needed."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from micrograd import data_of, grad_of, nn, optim, to_values
from micrograd.nn.state_dicts import named_grids


def stored(name):
    return json.loads(Path(__file__).with_name(name).read_text())


def flattened(result):
    if isinstance(result, tuple):
        return [array for part in result for array in flattened(part)]
    return [result]


def assert_close(found, expected):
    assert_allclose(found, np.array(expected), rtol=1e-10, atol=1e-12, strict=True)


LAYERS = stored("layer-reference.json")


@pytest.mark.parametrize("row", LAYERS, ids=lambda row: row["layer"])
def test_layer(row):
    layer = getattr(nn, row["layer"])(*row["args"], **row["options"])
    layer.load_state_dict(row["weights"])
    inputs = [to_values(x) for x in row["inputs"]]
    outputs = flattened(layer(*inputs, **row["call"]))
    for y, expected in zip(outputs, row["outputs"], strict=True):
        assert_close(data_of(y), expected)

    sum(np.sum(np.array(y) * g) for y, g in zip(outputs, row["upstream"])).backward()
    for x, expected in zip(inputs, row["input_grads"]):
        assert_close(grad_of(x), expected)
    for name, grid in named_grids(layer).items():
        assert_close(grad_of(grid), row["weight_grads"][name])


def test_every_layer_with_arithmetic_of_pytorchs_is_stored():
    ours_alone = {"Neuron", "Layer", "MLP", "Residual", "RBM", "Value", "random"}
    no_fixed_arithmetic = {"Module", "Sequential", "Flatten", "Dropout"}
    assert {row["layer"] for row in LAYERS} == set(nn.__all__) - ours_alone - no_fixed_arithmetic


@pytest.mark.parametrize("row", stored("start-reference.json"), ids=lambda row: row["layer"])
def test_starting_weights(row):
    for name, array in getattr(nn, row["layer"])(*row["args"]).state_dict().items():
        mean, spread = row["spreads"][name]
        by_chance = 4 * spread / np.sqrt(array.size)
        assert array.mean() == pytest.approx(mean, abs=by_chance + 1e-3), name
        assert array.std() == pytest.approx(spread, abs=by_chance / 1.5 + 1e-3), name


@pytest.mark.parametrize("row", stored("optimiser-reference.json"), ids=lambda r: r["optimiser"])
def test_optimiser(row):
    start, *path = row["path"]
    weights = to_values(start)
    optimiser = getattr(optim, row["optimiser"])(list(weights), **row["options"])
    for grads, expected in zip(row["grads"], path, strict=True):
        for w, g in zip(weights, grads):
            w.grad = g
        optimiser.step()
        assert_close(data_of(weights), expected)


def numbers_in(thing):
    if isinstance(thing, dict | list):
        parts = thing.values() if isinstance(thing, dict) else thing
        return [x for part in parts for x in numbers_in(part)]
    return [thing] if isinstance(thing, int | float) else []


@pytest.mark.torch
def test_the_script_gives_the_stored_answers():
    from write_references import references

    for name, rows in references().items():
        assert numbers_in(rows) == pytest.approx(numbers_in(stored(name)), rel=1e-10, abs=1e-14)
