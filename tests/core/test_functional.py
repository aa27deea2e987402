"""Functions of several Values."""

import math

import numpy as np
import pandas as pd
import pytest
import scipy.special
from pytest import approx

from micrograd import Value, argmax, dot, log_softmax, maximum, minimum, softmax, take, where


def test_dot_is_one_node_and_leaves_its_lists_alone():
    w, x = [Value(1), Value(2)], [3, 4]
    y = dot(w, x, start=10)
    y.backward()
    assert (y.data, [p.grad for p in w], len(y._prev), x) == (21, [3, 4], 5, [3, 4])
    assert dot(iter(w), np.array(x)).data == 11


def test_dot_of_a_list_with_itself():
    w = [Value(1), Value(2)]
    dot(w, w).backward()
    assert [p.grad for p in w] == [2, 4]


def test_dot_refuses_unequal_lengths():
    with pytest.raises(ValueError, match="got 1 and 2"):
        dot([Value(1)], [1, 2])


def test_plain_numbers_give_floats_whatever_their_type():
    small = np.array([200, 100], dtype=np.uint8)
    results = [dot(small, small), maximum(*small), minimum(*small), where(0, *small), dot([], [])]
    assert results == [50000, 200, 100, 100, 0]
    assert log_softmax(small) == [0, -100]
    assert {type(x) for x in [*results, *softmax(small)]} == {float}


@pytest.mark.parametrize(
    "call",
    [lambda: maximum("a", "b"), lambda: maximum([Value(1)], ["a"]), lambda: dot(np.eye(2), [1, 2])],
)
def test_text_and_batches_are_refused(call):
    with pytest.raises(TypeError, match="one real number"):
        call()


@pytest.mark.parametrize("items", ["12", {1: 2}, {1, 2}, None, pd.DataFrame([[5, 6]])], ids=type)
def test_containers_that_do_not_list_their_numbers_in_order_are_refused(items):
    with pytest.raises(TypeError, match="list of numbers"):
        softmax(items)


def test_nan_is_not_hidden_by_a_choice():
    nan = Value(math.nan)
    results = [maximum(nan, 1), maximum(1, nan), minimum(nan, 1), minimum(1, nan), nan.relu()]
    assert all(math.isnan(y.data) for y in results)


def test_where_computes_both_branches_so_an_operand_needs_a_guard():
    x = Value(-1)
    with pytest.raises(ValueError, match="log"):
        where(x, x.log(), 0)
    y = where(x, where(x, x, 1).log(), 3 * x)
    y.backward()
    assert (y.data, x.grad) == (-3, 3)


@pytest.mark.parametrize("index", [1, 1.0, np.int8(1), Value(1)], ids=repr)
def test_take_sends_the_gradient_to_the_chosen_item(index):
    rows = [[Value(1), Value(2)], [Value(3), Value(4)]]
    y = take(take(rows, index), index)
    y.backward()
    assert (y.data, [[x.grad for x in row] for row in rows]) == (4, [[0, 0], [0, 1]])


@pytest.mark.parametrize("index", [-1, 2, 0.5, math.nan, math.inf])
@pytest.mark.parametrize("kind", [float, Value])
def test_take_refuses_an_index_out_of_range(kind, index):
    with pytest.raises(IndexError, match="from 0 to 1"):
        take([Value(1), Value(2)], kind(index))


def test_take_refuses_empty_ragged_and_textual_lists():
    with pytest.raises(IndexError, match="empty"):
        take([], 0)
    with pytest.raises(ValueError, match=r"lengths \[1, 2\]"):
        take([[1], [1, 2]], Value(0))
    with pytest.raises(TypeError, match="'cat'"):
        take(["cat", "dog"], Value(0))


@pytest.mark.parametrize("logits", [[0.5, -1, 2], [1000, 999, -1000], [7], [0, -math.inf]])
def test_softmax_matches_scipy(logits):
    values = [Value(x) for x in logits]
    assert [p.data for p in softmax(values)] == approx(scipy.special.softmax(logits), rel=1e-12)
    assert [p.data for p in log_softmax(values)] == approx(scipy.special.log_softmax(logits))


def test_argmax_takes_the_first_of_a_tie():
    assert argmax([Value(1), Value(3), 3.0]) == argmax(np.array([0, 1, 0])) == 1


@pytest.mark.parametrize(("f", "items"), [(softmax, []), (argmax, []), (argmax, [1, math.nan])])
def test_no_answer_is_an_error(f, items):
    with pytest.raises(ValueError, match="at least one number"):
        f(items)
