"""`fit` takes data as people hold it, and refuses bad data before any weight changes."""

import math
import random

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from micrograd import Value, fit, grad, jit, losses, nn, optim, predict
from micrograd._shared.nesting import flatten

X = [[0, 1], [1, 0], [1, 1], [0, 0]]
Y = [1, 1, 0, 0]
NUMPY_TYPES = sorted({np.dtype(code).name for code in "?bhilBHILefdg"})
PANDAS_TYPES = ["Int8", "UInt64", "Float32", "boolean", "category", "object", "Sparse[int]"]


def trained(X, y, loss=losses.cross_entropy, outputs=2):
    random.seed(0)
    model = nn.MLP(2, [2, outputs], activation="tanh")
    history = fit(model, X, y, loss, epochs=2, batch_size=3, validation=(X, y), progress=False)
    return history.loss, history.val_loss, predict(model, X).tolist()


@pytest.mark.parametrize("dtype", [*NUMPY_TYPES, "object", ">f8"])
def test_numpy_arrays_of_every_numeric_type(dtype):
    assert trained(np.array(X, dtype), np.array(Y, dtype)) == trained(X, Y)


@pytest.mark.parametrize("dtype", PANDAS_TYPES)
def test_pandas_of_every_numeric_type_with_any_index(dtype):
    index = [7, 3, 3, "last"]
    frame = pd.DataFrame(X, index, ["a", "b"]).astype(dtype)
    assert trained(frame, pd.Series(Y, index).astype(dtype)) == trained(X, Y)


@pytest.mark.parametrize(
    "inputs",
    [
        tuple(map(tuple, X)),
        [np.array(row) for row in X],
        [[Value(x) for x in row] for row in X],
        [pd.Series(row) for row in X],
        pd.Series(X),
        pd.DataFrame(X).astype({0: "boolean", 1: "category"}),
        np.asfortranarray(X),
        np.ma.array(X),
        scipy.sparse.csr_array(X),
    ],
    ids=type,
)
def test_other_containers(inputs):
    assert trained(inputs, Y) == trained(X, Y)


@pytest.mark.parametrize(
    "targets",
    [[[t] for t in Y], np.array(Y)[:, None], pd.DataFrame({"y": Y}), pd.Categorical(Y)],
    ids=type,
)
@pytest.mark.parametrize(("loss", "outputs"), [(losses.cross_entropy, 2), (losses.mse, 1)])
def test_targets_flat_or_in_one_column(targets, loss, outputs):
    assert trained(X, targets, loss, outputs) == trained(X, Y, loss, outputs)


def test_one_feature_flat_or_in_one_column():
    model = nn.MLP(1, [3, 1])
    assert predict(model, [1, 2]).tolist() == predict(model, [[1], [2]]).tolist()


def test_the_callers_data_is_left_alone():
    inputs, targets = np.array(X, float), np.array(Y, float)
    trained(inputs, targets)
    assert (inputs.tolist(), targets.tolist()) == (X, Y)


def with_row_2(row):
    return [*X[:2], row, X[3]]


def frame(column, dtype=None):
    return pd.DataFrame({"age": [1, 2, 3, 4], "size": pd.Series(column, dtype=dtype)})


BAD_DATA = {
    "none": (with_row_2([1, None]), Y, "X, row 2, column 1 holds a missing value"),
    "nan": (with_row_2([np.nan, 1]), Y, "X, row 2, column 0 holds a missing value"),
    "nan_array": (np.array(with_row_2([1, np.nan]), "f4"), Y, "row 2, column 1.*missing"),
    "masked": (np.ma.masked_equal(with_row_2([1, 9]), 9), Y, "row 2, column 1.*missing"),
    "nullable": (frame([1, 2, None, 4], "Int64"), Y, "row 2, column 'size'.*missing"),
    "categorical": (frame([1, 2, None, 4], "category"), Y, "row 2, column 'size'.*missing"),
    "infinite": (np.array(with_row_2([1, -np.inf])), Y, "row 2, column 1.*infinite"),
    "text": (with_row_2([1, "3"]), Y, "row 2, column 1 holds text, '3'"),
    "text_column": (frame(list("SMLS")), Y, "row 0, column 'size' holds text, 'S'"),
    "dates": (frame(pd.date_range("2020", periods=4)), Y, "row 0, column 'size'.*not a real"),
    "complex": (np.array(X, complex), Y, "row 0.*complex"),
    "ragged": (with_row_2([1, 2, 3]), Y, "ragged: row 2 has 3 numbers, but row 0 has 2"),
    "bare_row": (with_row_2(1), Y, "ragged: row 2 has a single number"),
    "empty_row": (with_row_2([]), Y, "row 2 is empty"),
    "no_rows": ([], [], "X has no rows"),
    "no_rows_array": (np.empty((0, 2)), np.empty(0), "X has no rows"),
    "no_rows_frame": (frame(Y)[:0], [], "X has no rows"),
    "short_y": (X, Y[:3], "X has 4 rows but .*y has 3, so row 3"),
    "long_y": (X[:3], Y, "X has 3 rows but .*y has 4, so row 3"),
    "missing_target": (X, pd.Series([1, 1, None, 0], dtype="boolean"), "y, row 2.*missing"),
    "class_names": (X, pd.Categorical(list("abab")), "y, row 0 holds text.*class names"),
    "ragged_targets": (X, [1, 1, [0, 1], 0], "y is ragged: row 2"),
}


@pytest.mark.parametrize(("inputs", "targets", "words"), BAD_DATA.values(), ids=BAD_DATA)
def test_bad_data_is_named_before_any_weight_changes(inputs, targets, words):
    model = nn.MLP(2, [1])
    before = [p.data for p in model.parameters()]
    options = {"batch_size": 1, "shuffle": False, "progress": False}
    with pytest.raises(ValueError, match=words):
        fit(model, inputs, targets, **options)
    with pytest.raises(ValueError, match=f"validation .*{words}"):
        fit(model, X, Y, validation=(inputs, targets), **options)
    assert [p.data for p in model.parameters()] == before


@pytest.mark.parametrize("inputs", ["data.csv", {"a": [1]}, {1, 2}, 3, None], ids=type)
def test_things_that_have_no_rows(inputs):
    with pytest.raises(TypeError, match="one row for each example"):
        predict(nn.MLP(1, [1]), inputs)


def test_predict_checks_its_data_too():
    with pytest.raises(ValueError, match="row 2, column 1 holds a missing value"):
        predict(nn.MLP(2, [1]), with_row_2([1, None]))


def targets_seen(y):
    seen, w = [], Value(1.0)
    options = {"optimizer": optim.SGD([w]), "epochs": 1, "shuffle": False, "progress": False}
    fit(lambda x: w * x, [1] * len(y), y, lambda out, t: seen.append(t) or out, **options)
    return seen


@pytest.mark.parametrize(
    ("y", "kinds"),
    [
        (np.array([2.0, 0.5]), [float, float]),
        (np.array([2, 3], "u1"), [int, int]),
        (pd.Series([2.0, 3.0], dtype="f4"), [float, float]),
        ([2, 2.0, np.int8(1)], [int, float, int]),
        (np.array([True, False]), [bool, bool]),
    ],
)
def test_a_target_keeps_its_type(y, kinds):
    seen = targets_seen(y)
    assert seen == list(y) and all(map(isinstance, seen, kinds))


def test_whole_floats_neither_wrap_around_nor_truncate():
    (large,) = targets_seen(np.array([2.1e11]))
    assert np.square(large) == 2.1e11**2
    row = targets_seen(np.eye(2))[0].copy()
    row[row == 0] = 0.05
    assert row.tolist() == [1, 0.05] and type(row.sum()) is np.float64
    (mask,) = targets_seen(np.array([[True, False, True]]))
    assert np.arange(3)[mask].tolist() == [0, 2]


def test_classes_stored_as_floats_still_index():
    (one,), (row,) = targets_seen([2.0]), targets_seen(np.array([[2.0, 0.0]]))
    assert ("abc"[one], "abc"[one - 1], np.arange(3)[one]) == ("c", "b", 2)
    assert ["abc"[k] for k in (row[0], *row, *row.tolist())] == list("ccaca")
    with pytest.raises(TypeError):
        "abc"[one + 0.5]


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("form", [list, np.float32, np.float64])
def test_data_are_copied_so_a_later_edit_has_no_effect(form, compiled):
    w, inputs, targets = Value(1.0), form([1.0, 2.0]), form([0.0, 0.0])

    def edit(history):
        inputs[0] = targets[1] = 100.0

    options = {"optimizer": optim.SGD([w], 0), "progress": False, "compiled": compiled}
    assert (
        fit(lambda x: w * x, inputs, targets, epochs=2, callback=edit, **options).loss == [2.5] * 2
    )


@pytest.mark.parametrize("sine", [math.sin, lambda x: math.sin(2 * x)])
def test_a_slope_never_leaves_out_a_function_from_math(sine):
    w = Value(1.0)
    assert predict(lambda x: w * sine(x), [0.5]) == pytest.approx([sine(0.5)])
    with pytest.raises(TypeError, match=r"x\.sin\(\)"):
        predict(lambda x: grad(w * x * sine(x), [x])[0], [0.5])


class Row(list):
    pass


@pytest.mark.parametrize("odd", [pd.Series([1.0]), np.ma.array([1.0]), Row([1.0])], ids=type)
def test_a_container_that_cannot_be_rebuilt_is_refused_on_request(odd):
    assert flatten([odd])[0] == [1.0]
    with pytest.raises(TypeError, match=f"{type(odd).__name__} cannot be rebuilt"):
        flatten([odd], exact=True)


def test_a_row_of_float_targets_can_go_to_a_compiled_function():
    (row,) = targets_seen(np.array([[1.0, 4.0]]))
    assert jit(lambda t: np.sqrt(t).sum())(row) == 3


@pytest.mark.parametrize("pick", [lambda a, t: a[t], lambda a, t: a[[0, 1], t], np.take])
def test_a_whole_array_of_float_classes_as_an_index_says_to_convert_it(pick):
    table, targets = np.eye(3), np.array([[2.0, 0.0]])

    def train(convert):
        def loss(output, t):
            return output * pick(table, convert(t)).sum()

        return fit(nn.MLP(1, [1]), [1.0], targets, loss, epochs=1, progress=False)

    with pytest.raises((IndexError, TypeError), match=r"row 0: .*t\.astype\(int\)"):
        train(lambda t: t)
    assert len(train(lambda t: t.astype(int)).loss) == 1
