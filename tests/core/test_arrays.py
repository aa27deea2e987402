"""Arrays of Values: making them, reading them, and keeping them in a file."""

import numpy as np
import pandas as pd
import pytest

from micrograd import Value, data_of, grad_of, load, nn, save, to_values

ROWS = [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    "numbers",
    [ROWS, np.float32(ROWS), pd.DataFrame(ROWS), pd.Series([1, 2]), [True], 2.5, np.ones((0, 2))],
    ids=lambda numbers: type(numbers).__name__,
)
def test_there_and_back(numbers):
    values = to_values(numbers)
    assert values.dtype == object and all(type(v) is Value for v in values.flat)
    np.testing.assert_array_equal(data_of(values), np.array(numbers, float), strict=True)


def test_gradients_in_the_shape_of_their_array():
    X, W = to_values(ROWS, requires_grad=False), to_values(np.ones((3, 1)))
    np.sum(X @ W).backward()
    assert grad_of(W).tolist() == grad_of(W.tolist()).tolist() == [[5], [7], [9]]
    assert not grad_of(X).any()
    assert data_of(np.maximum(to_values([-1, 2]), 0)).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: to_values([[1, 2], [3]]), "rows of one length"),
        (lambda: to_values(["1"]), "the text '1'"),
        (lambda: to_values(to_values(ROWS)), "got a Value"),
        (lambda: grad_of(np.ones(2)), "to_values"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake()


@pytest.mark.parametrize(
    "hold",
    [
        lambda W, b: W,
        lambda W, b: W.tolist(),
        lambda W, b: [W, b],
        lambda W, b: {"W": W, "more": {"b": list(b), "layer": nn.Linear(1, 1)}},
    ],
)
def test_save_and_load(tmp_path, hold):
    W, blank = to_values(ROWS), to_values(np.zeros((2, 3)))
    save(hold(W, to_values([7])), tmp_path / "w")
    load(hold(blank, to_values([0])), tmp_path / "w")
    assert data_of(blank).tolist() == ROWS
    with pytest.raises(ValueError, match=r"expected shape \[3, 2\], got \[2, 3\]"):
        load(hold(blank.T, to_values([0])), tmp_path / "w")


@pytest.mark.parametrize("other", [0.1, np.ones(2), to_values([1]) * 2, [Value(1), 2.0], "text"])
def test_nothing_in_a_dict_is_silently_left_out(tmp_path, other):
    with pytest.raises(ValueError, match="at 'other.*would be lost"):
        save({"W": to_values(ROWS), "other": other}, tmp_path / "w")
    assert not list(tmp_path.iterdir())
