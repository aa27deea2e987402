"""The losses and accuracy."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics

from micrograd import Value, losses

bce = losses.binary_cross_entropy_with_logits
SCORES = [0.3, -1.2, 2.0]


def test_values_match_scikit_learn():
    outputs, p = [Value(x) for x in SCORES], 1 / (1 + np.exp(-np.array(SCORES)))
    classes = np.exp(SCORES) / np.exp(SCORES).sum()
    targets, signs, bits = [1, 0, 2.5], [1, 1, -1], [1, 0, 0]
    assert losses.mse(outputs, targets).data == approx(metrics.mean_squared_error(targets, SCORES))
    assert losses.hinge(outputs, signs).data == approx(metrics.hinge_loss(signs, SCORES))
    assert bce(outputs, bits).data == approx(metrics.log_loss(bits, p))
    expected = metrics.log_loss([1], [classes], labels=[0, 1, 2])
    assert losses.cross_entropy(outputs, 1).data == approx(expected)


@pytest.mark.torch
@pytest.mark.parametrize(
    ("loss", "name", "target"),
    [
        (losses.mse, "mse_loss", [1.0, 0.0, 2.5]),
        (bce, "binary_cross_entropy_with_logits", [1.0, 0.25, 0.0]),
        (losses.cross_entropy, "cross_entropy", 2),
    ],
)
def test_gradients_match_pytorch(loss, name, target):
    import torch

    tensor = torch.tensor(SCORES, dtype=torch.float64, requires_grad=True)
    expected = getattr(torch.nn.functional, name)(tensor, torch.from_numpy(np.array(target)))
    expected.backward()
    outputs = [Value(x) for x in SCORES]
    actual = loss(outputs, target)
    actual.backward()
    assert actual.data == approx(expected.item(), rel=1e-12)
    assert [x.grad for x in outputs] == approx(tensor.grad.tolist(), rel=1e-12)


@pytest.mark.parametrize("loss", [losses.mse, losses.hinge, bce])
def test_a_bare_value_and_a_list_of_one_are_alike(loss):
    outputs = [Value(0.3), [Value(0.3)], np.array([Value(0.3)]), 0.3]
    targets = [1, [1], np.uint8(1), np.ones(1), True, Value(1)]
    assert len({loss(output, target).data for output in outputs for target in targets}) == 1


def test_a_class_may_come_in_any_form():
    targets = [1, 1.0, [1], np.uint8(1), np.ones(1), Value(1)]
    assert len({losses.cross_entropy(SCORES, target).data for target in targets}) == 1


def test_a_target_can_take_a_gradient():
    target = Value(1)
    losses.mse(Value(4), target).backward()
    assert target.grad == -6


@pytest.mark.parametrize(
    ("loss", "output", "target", "words"),
    [
        (losses.mse, SCORES, 1, r"3 output\(s\) and 1 target.*cross_entropy"),
        (losses.mse, [], [], "0 output"),
        (losses.hinge, 0.5, 0, "-1 or 1.*got 0"),
        (losses.hinge, 0.5, Value(2), "-1 or 1.*got 2"),
        (bce, 0.5, -1, "from 0 to 1.*got -1"),
        (losses.cross_entropy, SCORES, 3, "class 3.*from 0 to 2"),
        (losses.cross_entropy, SCORES, -1, "class -1"),
        (losses.cross_entropy, SCORES, Value(0.5), "class 0.5"),
        (losses.cross_entropy, SCORES, [0, 1, 0], "one-hot"),
        (losses.cross_entropy, 0.5, 1, "binary_cross_entropy_with_logits"),
    ],
)
def test_a_target_that_does_not_fit_is_refused(loss, output, target, words):
    with pytest.raises(ValueError, match=words):
        loss(output, target)


@pytest.mark.parametrize("loss", [losses.mse, losses.hinge, bce, losses.cross_entropy])
def test_a_missing_target_is_named(loss):
    with pytest.raises(TypeError, match="needs a target, got None"):
        loss(Value(1), None)


@pytest.mark.parametrize("table", [list, np.array, pd.DataFrame])
@pytest.mark.parametrize("column", [list, np.array, pd.Series, pd.DataFrame])
def test_accuracy_of_several_outputs(table, column):
    outputs, labels = table([[0, 1, 0], [2, 1, 0], [0, 1, 2], [0, 5, 0]]), column([1, 0, 2, 2])
    assert losses.accuracy(outputs, labels) == 0.75
    assert losses.error_rate(outputs, labels) == 0.25


@pytest.mark.parametrize("no", [0, -1, False])
def test_a_single_output_is_a_logit(no):
    assert losses.accuracy([Value(2), Value(-2), Value(0), Value(2)], [1, no, no, no]) == 0.75


@pytest.mark.parametrize(
    ("outputs", "targets", "words"),
    [
        ([], [], "0 outputs"),
        ([[0, 1]], [1, 0], "1 outputs and 2 targets"),
        ([[0, 1], [0, 1]], [1, 2], "row 1.*from 0 to 1"),
        ([[0, 1], [0, np.nan]], [1, 1], "row 1.*nan"),
    ],
)
def test_accuracy_refuses_what_it_cannot_score(outputs, targets, words):
    with pytest.raises(ValueError, match=words):
        losses.accuracy(outputs, targets)


@pytest.mark.parametrize("score", [losses.accuracy, losses.error_rate])
def test_probabilities_are_not_taken_for_logits(score):
    with pytest.raises(ValueError, match="threshold=0.5 for probabilities.*threshold=0 for logits"):
        score([0.1, 0.8], [0, 1])
    assert score([0.1, 0.8], [0, 1], threshold=0.5) == (score is losses.accuracy)
    assert score([0.1, 0.8], [0, 1], threshold=0) == 0.5


def test_outputs_that_raise_no_doubt_need_no_threshold():
    assert losses.accuracy([0, 1, 1, 0], [0, 1, 0, 0]) == 0.75
    assert losses.accuracy([0.1, 0.8], [-1, 1]) == losses.accuracy([0.1, 1.8], [0, 1]) == 0.5


@pytest.mark.parametrize(("outputs", "threshold"), [([[0, 1]], 0.5), ([1], "0.5"), ([1], np.nan)])
def test_a_threshold_that_means_nothing_is_refused(outputs, threshold):
    with pytest.raises(ValueError, match="threshold"):
        losses.accuracy(outputs, [1], threshold)
