"""The arrays of `to_values`: choices, masks, products, and changes in place."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest

import micrograd
from micrograd import Value, data_of, grad_of, log_softmax, no_grad, optim, softmax, to_values

POINT = np.array([[0.3, -1.2, 2.0], [-0.7, 0.9, 0.1]])
WIDE = np.array([[1.0, 2.0], [3.0, -4.0], [0.5, 1.0]])
HIDDEN = np.array([[False, True, False], [False, False, True]])


def assigned(x, index, new):
    x = x * 1
    x[index(x)] = new
    return x


def floats_softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def by_ours(ours, numpys):
    return lambda x: ours(x) if x.dtype == object else numpys(x)


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.log(np.clip(x, 0.2, 1.5)),
        lambda x: np.exp(np.maximum(0, x)) + np.exp(x.clip(min=0)),
        lambda x: np.minimum(x, x[::-1]),
        lambda x: np.exp(np.where(HIDDEN, -np.inf, x)),
        lambda x: np.exp(assigned(x, lambda x: HIDDEN, -np.inf)),
        lambda x: np.exp(assigned(x, lambda x: x < 0, 0)),
        lambda x: np.exp(np.pad(x, 1)),
        lambda x: np.exp(np.triu(x)),
        lambda x: np.exp(np.where(x > 0, x, 0)),
        lambda x: np.where((x > 0) & ~(x > 1), x, 0.1 * x),
        lambda x: x * (x > 0).astype(float) + (1 - (x > 0)) * np.sin(x),
        lambda x: x * (x == x.max(axis=1, keepdims=True)),
        lambda x: x[x > 0].sum() + x[x < 0].mean(),
        lambda x: x.max(axis=0) + np.min(x) + x.reshape(1, 2, 3).max(axis=(0, 1)),
        lambda x: x.var(axis=0, ddof=1) + x.std() + np.mean(x, axis=-2, keepdims=True),
        lambda x: x @ WIDE + x.dot(WIDE) + WIDE.T.dot(x.T) + np.dot(x, x.T),
        lambda x: x.reshape(2, 1, 3) @ np.stack([WIDE, -WIDE]),
        lambda x: x[0] @ WIDE + x @ x[1] + x[0] @ x[1] + np.dot(2, x[:, 0]),
        lambda x: np.maximum(x[0, 1], 0) + np.log1p(x[0, 0]) + np.log(np.clip(x[0, 2], 0.5, 1)),
        lambda x: 2**x + np.abs(x) ** x + np.float64(3) * x[0, 0],
        lambda x: np.logaddexp(np.where(HIDDEN, -np.inf, x), x[::-1]),
        lambda x: np.logaddexp.reduce(x, axis=1, keepdims=True) + np.maximum.accumulate(x),
        by_ours(softmax, lambda x: floats_softmax(x, 1)),
        by_ours(lambda x: log_softmax(x, dim=0), lambda x: np.log(floats_softmax(x, 0))),
        by_ours(lambda x: micrograd.maximum(x, 0.2), lambda x: np.maximum(x, 0.2)),
        by_ours(lambda x: micrograd.where(x, x, 0), lambda x: np.maximum(x, 0)),
    ],
)
def test_against_finite_differences_and_with_no_plain_number_left(f):
    def score(x):
        outputs = np.ravel(f(x))
        return outputs @ np.cos(np.arange(len(outputs)))

    x = to_values(POINT)
    assert all(type(cell) is Value for cell in np.ravel(f(x)))
    assert np.allclose(data_of(f(x)), f(POINT))
    score(x).backward()
    nudges = 1e-6 * np.eye(6).reshape(6, 2, 3)
    slopes = [(score(POINT + h) - score(POINT - h)) / 2e-6 for h in nudges]
    assert np.allclose(grad_of(x).ravel(), slopes, atol=1e-6)


@pytest.mark.parametrize(
    "relu",
    [
        lambda z: np.maximum(z, 0),
        lambda z: np.maximum(0, z),
        lambda z: np.maximum(np.zeros_like(z), z),
        lambda z: z * (z > 0),
    ],
)
def test_relu_has_slope_0_at_0(relu):
    z = to_values([-1, 0, 2])
    relu(z).sum().backward()
    assert grad_of(z).tolist() == [0, 0, 1]


def test_ties_for_the_largest_share_the_gradient():
    z = to_values([2, 2, 1, 2, 2])
    z.max().backward()
    assert grad_of(z).tolist() == [0.25, 0.25, 0, 0.25, 0.25]


def test_a_product_is_one_node_for_each_cell():
    assert {cell._op for cell in (POINT @ to_values(WIDE)).flat} == {"dot"}
    with pytest.raises(ValueError, match="mismatch"):
        to_values(POINT) @ POINT


def test_a_mask_is_plain_booleans_to_everything_else():
    x = to_values(POINT)
    mask = x > 0
    assert np.mean(mask == (POINT > 0)) == 1 and mask.sum() == 4
    assert mask.astype(int).tolist() == (mask * 1).tolist() == [[1, 0, 1], [0, 1, 1]]
    assert repr(mask) == repr(POINT > 0) == repr(pickle.loads(pickle.dumps(mask)))
    mask[0] = False
    assert data_of(x * mask)[0].tolist() == [0, 0, 0]
    assert x.argmax(axis=1).tolist() == np.argmax(x, axis=1).tolist() == [2, 1]
    assert x[0, 0] in x and Value(0.3) not in x


UPDATES = [
    "W -= 0.5 * step",
    "W[:] = POINT - 0.5 * step",
    "W[[0, 1]] -= 0.5 * step",
    "W.T[:] -= 0.5 * step.T",
    "for row, g in zip(W, step): row -= 0.5 * g",
    "np.subtract(W, 0.5 * step, out=W)",
    "np.add.at(W, [0, 1, 0, 1], -0.25 * np.vstack([step, step]))",
    "W -= 0.5 * to_values(step, requires_grad=False)",
]


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize("how", ["recording", "no_grad", "pickled", "copied"])
def test_an_update_moves_the_leaves_themselves(update, how):
    W = to_values(POINT)
    W = {"pickled": pickle.loads(pickle.dumps(W)), "copied": copy.deepcopy(W)}.get(how, W)
    leaves, before = list(W.flat), W.copy()
    code = f"with no_grad():\n    {update}" if how == "no_grad" else update
    exec(code, globals() | {"W": W, "step": WIDE.T})
    assert all(a is b and a.requires_grad for a, b in zip(W.flat, leaves))
    assert np.allclose(data_of(W), POINT - 0.5 * WIDE.T)
    assert np.array_equal(data_of(before), POINT)


def test_a_copy_can_be_put_back():
    W = to_values(POINT)
    leaves, best = list(W.flat), W.copy()
    W += 9
    W[:] = best
    assert np.array_equal(data_of(leaves), POINT.ravel()) and W[0, 0] is leaves[0]


def test_training_by_hand_matches_the_optimiser():
    A, B = to_values(POINT), to_values(POINT)
    optimizer = optim.SGD([A, B], lr=0.1)
    for _ in range(3):
        optimizer.zero_grad()
        (np.sum(np.sin(A)) + np.sum(np.sin(B))).backward()
        with no_grad():
            A -= 0.1 * grad_of(A)
        optim.SGD(B, lr=0.1).step()
    assert np.allclose(data_of(A), data_of(B)) and not np.allclose(data_of(A), POINT)


def test_no_change_in_place_freezes_a_weight():
    W, other = to_values(POINT), to_values(POINT).copy()
    with no_grad():
        W[0, 0] -= 1
        other -= 1
    (W.sum() + other.sum()).backward()
    assert grad_of(W).all() and grad_of(other).all()


def test_a_change_to_a_copy_leaves_the_weights_alone():
    E = to_values(POINT)
    rows, whole = E[[1, 1]], E.copy()
    rows += 10
    for joined in (np.stack([E[0], E[1]]), np.concatenate([E, E]), np.r_[E[0], E[1]]):
        joined += 1
    whole[0] = 0
    (rows.sum() + whole.sum()).backward()
    assert np.array_equal(data_of(E), POINT)
    assert grad_of(E).tolist() == [[0, 0, 0], [3, 3, 3]]


def test_buffers():
    W = to_values(POINT)
    total, numbers = np.zeros_like(W), np.zeros_like(W)
    total += W
    numbers += POINT**2
    assert np.allclose(np.sqrt(numbers), np.abs(POINT))
    np.exp(total).sum().backward()
    assert np.allclose(grad_of(W), np.exp(POINT))
    floats = np.zeros((2, 3))
    with pytest.raises(TypeError, match="dtype=object"):
        floats += W
    with pytest.raises(TypeError, match="dtype=object"):
        floats[0] = W[0]


@pytest.mark.parametrize("hold", [lambda w: w, list, np.array])
def test_a_polynomial_keeps_its_zero_weights(hold):
    w = to_values([0, 0, 1])
    np.poly1d(hold(w))(2.0).backward()
    assert grad_of(w).tolist() == [4, 2, 1]
    assert [x != 0 for x in w] == [False, False, True]


def test_a_cost_in_an_array_of_one_cell():
    w = to_values([[1, 2]])
    for cost in (w @ w.T, np.squeeze(w @ w.T), np.squeeze(np.sum(w * w))):
        cost.backward()
    assert grad_of(w).tolist() == [[6, 12]]
    with pytest.raises(ValueError, match="one number"):
        w.backward()


def test_notes_die_with_their_values_and_stay_out_of_pickles():
    gc.disable()
    try:
        H = np.tanh(POINT @ to_values(WIDE))
        loss, watched = H.sum(axis=1, keepdims=True).sum(axis=1).mean(), weakref.ref(H[0, 0])
        assert b"note" not in pickle.dumps(loss).lower()
        del H, loss
        assert watched() is None
    finally:
        gc.enable()
    again = pickle.loads(pickle.dumps(np.tan(to_values(POINT)).max()))
    again.backward()
    assert again.data == pytest.approx(np.tan(0.9))


def test_pandas_still_multiplies_by_a_value():
    w = Value(2.0)
    (pd.Series([1.0, 3.0]) * w + w * pd.Series([1.0, 1.0])).sum().backward()
    assert w.grad == 6
    assert data_of((to_values([1, 2]) * pd.DataFrame([[1, 2], [3, 4]])).sum()).tolist() == [4, 12]


def test_questions_about_the_numbers():
    H = np.maximum(to_values(POINT), 0)
    assert np.count_nonzero(H) == len(np.where(H)[0]) == 4 and not np.all(H) and H.any()
    assert np.nan_to_num(H).sum().data == pytest.approx(3.3)
    with pytest.raises(TypeError, match="np.where"):
        np.nansum(H + np.nan)


def test_our_functions_keep_the_kind_of_their_matrix():
    assert np.allclose(softmax(POINT), floats_softmax(POINT, 1)) and softmax(POINT).dtype == float
    assert softmax([[0, 0], [1, 1]]) == [[0.5, 0.5], [0.5, 0.5]]
    assert micrograd.minimum(POINT, 0).dtype == float
