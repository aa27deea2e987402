"""What the lesson on the matrix form claims, and that its answers are right."""

import re

import numpy as np
import pytest
from lesson import Lesson

from micrograd import backprop, data_of, to_values


@pytest.fixture
def it():
    lesson = Lesson(6)
    return lesson.run(range(lesson.index("def graph_gradients")))


def type_in(it, cell, heading):
    """Put the answers under this heading in the place of the cell's own lines, and run it."""
    answers = re.search(f"(?m)^{heading}: .*", it.prose)[0]
    i = it.index(cell)
    for name, formula in re.findall(r"`(\w+) = (.*?)`", answers):
        it.sources[i], found = re.subn(rf"\b{name} = .*", f"{name} = {formula}", it.sources[i])
        assert found == 1
    return it.run([i]).outputs[i].text


def test_the_slips_are_named_and_the_answers_pass(it):
    assert "dW is transposed" in it.output("one.check(b").text
    assert "1/15 is missing" in it.output("# nearly").text
    for call in re.findall(r"`(one\.check.*?)`", it.prose):
        assert it.new_cell(call).value.passed
    assert type_in(it, "# nearly", "A batch").count("✓") == 4
    assert type_in(it, "def my_gradients", "Two layers").count("✓") == 7


def test_training_is_the_same_with_the_graph_and_with_the_answers(it):
    training = it.index("def graph_gradients")
    assert "not right yet" in it.run([training]).outputs[training].text
    with_graph = it.curve
    type_in(it, "def my_gradients", "Two layers")
    assert "with your formulas" in it.run([training]).outputs[training].text
    assert np.allclose(it.curve, with_graph)
    assert np.mean(it.guesses == it.species) > 0.9


def test_softmax_ties_units_and_batch_normalisation_ties_examples(it):
    J = it.deep.jacobian(it.net["P"], it.net["Z2"])
    assert np.allclose(J[0, :, 0], np.diag(it.p) - np.outer(it.p, it.p))
    assert np.array_equal(J.any(axis=(1, 3)), np.eye(4))
    it.run([it.index("def normalise"), it.index("def train_normalised")])
    J = it.tied.jacobian(it.N, it.A)
    assert J[:, 0, :, 0].all()
    assert not J[:, 0, :, 1].any()
    assert np.allclose([data_of(it.N).mean(0), data_of(it.N).var(0) - 1], 0, atol=1e-4)
    assert np.allclose(it.tied.grad(it.A).sum(axis=0), 0)
    assert np.mean(it.normalised[-20:]) < it.normalised[0] / 3


def test_the_exercises(it):
    X = to_values(it.X_)
    Z = X @ it.W + it.b
    steps = backprop(np.sum(np.tanh(Z)), names={"X": X, "W": it.W, "Z": Z}, fold="matrices")
    assert steps.formula(X) == "dZ @ W.T"
    assert re.search(r"forgets a use.*\n0.2 \* W \+ X.T @ dZ", it.answer("penalised").text)
    assert "only the diagonal" in it.answer("P_ =").text


def printed_by_pytorch(it):
    return re.search(r"(?s)```text\n(.*?)```", it.prose)[1]


def test_the_numbers_shown_for_pytorch_are_ours(it):
    assert it.new_cell(it.sources[it.index('["W1"]).T')]).text == printed_by_pytorch(it)


@pytest.mark.torch
def test_the_numbers_shown_for_pytorch_are_pytorchs(it):
    code = re.search(r"(?s)```python\n(import torch.*?)```", it.prose)[1]
    assert it.new_cell(code).text == printed_by_pytorch(it)
