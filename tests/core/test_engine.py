"""What a Value accepts, how it fails, and how gradients flow and add up."""

import gc
import math
import operator
import threading
import weakref
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from micrograd import Op, Value, dot, grad, losses, maximum, minimum, no_grad, ops, softmax
from micrograd.engine import topological_order

ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow]


def run(f, *numbers):
    """The value of f, then its gradient."""
    xs = [Value(x) for x in numbers]
    y = f(*xs)
    y.backward()
    return y.data, *(x.grad for x in xs)


# What goes in


@pytest.mark.parametrize(
    "one",
    [1, 1.0, True, Fraction(1), Decimal(1), np.array(1.0), np.True_]
    + [kind(1) for kind in (np.uint8, np.int64, np.float16, np.float32, np.float64, np.longdouble)],
    ids=repr,
)
def test_any_real_number_is_stored_as_a_float(one):
    for value in (Value(one), Value(1) * one, one * Value(1), Value(1) ** one):
        assert type(value.data) is float
        assert value.data == 1


@pytest.mark.parametrize("kind", [np.uint8, np.float16, np.float32, np.float64, int])
def test_data_assigned_from_numpy_still_computes_as_a_float(kind):
    x, zero = Value(0), Value(0)
    x.data, zero.data = kind(200), kind(0)
    y = x * x * x / 3
    y.backward()
    assert (y.data, type(x.grad)) == (200**3 / 3, float)
    with pytest.raises(ZeroDivisionError):
        x / zero


@pytest.mark.parametrize(
    "data", ["3", b"3", None, [3], (3,), 3j, np.complex128(3), np.ones(1), Value(3)], ids=repr
)
def test_anything_else_is_refused(data):
    with pytest.raises(TypeError, match="holds one real number"):
        Value(data)


@pytest.mark.parametrize("operand", ["3", None, [3], 3j], ids=repr)
@pytest.mark.parametrize("operation", ARITHMETIC)
def test_a_bad_operand_is_refused_on_either_side(operation, operand):
    for pair in [(Value(2), operand), (operand, Value(2))]:
        with pytest.raises(TypeError, match="holds one real number"):
            operation(*pair)


def test_a_label_in_the_place_of_the_children_is_refused():
    with pytest.raises(TypeError, match="label='x'"):
        Value(2.0, "x")


def test_a_plain_number_becomes_a_constant():
    x = Value(3)
    y = 2 * x
    y.backward()
    constant, same = y._prev
    assert (constant.data, constant.grad, constant.requires_grad) == (2, 0, False)
    assert same is x


@pytest.mark.parametrize("container", [np.array, pd.Series])
@pytest.mark.parametrize("operation", ARITHMETIC)
def test_arrays_work_element_by_element_in_either_order(operation, container):
    array = container([1.0, 3.0])
    assert [y.data for y in operation(Value(2), array)] == list(operation(2.0, array))
    assert [y.data for y in operation(array, Value(2))] == list(operation(array, 2.0))


def test_numpy_functions_of_object_arrays_keep_the_gradient():
    matrix, point = np.array([[1.0, 2.0], [3.0, -4.0]]), np.array([0.1, 0.2])
    xs = np.array([Value(x) for x in point])
    y = np.mean(np.exp(matrix @ xs)) + np.sum(xs * xs)
    y.backward()
    assert y.data == approx(np.exp(matrix @ point).mean() + point @ point)
    assert [x.grad for x in xs] == approx(np.exp(matrix @ point) @ matrix / 2 + 2 * point)


def test_a_function_of_numbers_refuses_an_array():
    for call in (ops.maximum, Value.leaky_relu):
        with pytest.raises(TypeError, match="array"):
            call(Value(1), np.ones(2))


# What comes out


@pytest.mark.parametrize("convert", [float, math.exp, lambda v: np.array([v], dtype=float)])
def test_no_silent_conversion_cuts_the_graph(convert):
    with pytest.raises(TypeError, match=r"v\.data.*v\.exp\(\)"):
        convert(Value(1))


def test_formatting():
    assert f"{Value(2 / 3):.2f}" == "0.67"
    assert f"{Value(2)}" == "Value(data=2.0, grad=0.0)"
    assert repr(Value(2, label="x")) == "Value(data=2.0, grad=0.0, label='x')"


def test_order_compares_numbers_and_two_values_are_equal_only_as_one_node():
    a, b, twin = Value(1), Value(2), Value(1)
    assert a < b and a <= twin and b > a and a >= twin and 0 < a < 1.5
    assert not (a < twin or a > twin or b <= a or a >= b)
    assert max([a, b]) is b
    assert sum([a, b]).data == 3
    assert a != twin and a == a and [twin, a].index(a) == 1
    assert len({a, twin, a}) == 2


@pytest.mark.parametrize("kind", [int, float, np.float32, np.int8, np.bool_, Fraction, Decimal])
def test_a_value_equals_a_plain_number_as_its_number_does(kind):
    one, zero = Value(1), Value(0)
    assert one == kind(1) and kind(1) == one and zero == kind(0)
    assert one != kind(0) and kind(1) != zero and Value(math.nan) != kind(0)
    assert one not in (None, "1", [1])


def test_numpy_sees_the_numbers():
    x = np.array([Value(n) for n in (0, 2, -1, 2)])
    assert [getattr(v, "data", v) for v in np.where(x == 0, 1, x)] == [1, 2, -1, 2]
    assert (x != 0).sum() == 3 and np.sign(x).tolist() == [0, 1, -1, 1]
    assert (x[1] == np.array([2, 3])).tolist() == [True, False]
    assert np.all(x[1:]) and np.count_nonzero(x[1:]) == 3
    assert np.count_nonzero(Value(0)) == 0 and np.count_nonzero(Value(-0.5)) == 1


@pytest.mark.parametrize("ask", [bool, lambda v: np.any(np.array([v]))])
def test_the_truth_of_zero_is_refused(ask):
    assert ask(Value(-0.5)) and ask(Value(math.nan))
    with pytest.raises(ValueError, match=r"v.data != 0.*v is not None"):
        ask(Value(0))


def test_division_is_exact():
    assert (Value(49) / 49).data == (49 / Value(49)).data == 1


# Errors that teach


@pytest.mark.parametrize(
    ("number", "f", "kind", "words"),
    [
        (0, lambda p: p.log(), ValueError, r"log\(\).*0\.0 from 'p'.*log_softmax"),
        (-1, lambda p: p.sqrt(), ValueError, r"sqrt\(\).*-1\.0 from 'p'.*abs"),
        (0, lambda p: 1 / p, ZeroDivisionError, r"Division.*0\.0 from 'p'.*add a small"),
        (2, lambda p: p / 0, ZeroDivisionError, r"Division.*2\.0 from 'p'.*add a small"),
        (-8, lambda p: p ** (1 / 3), ValueError, r"power.*-8\.0 from 'p'.*abs"),
        (0.5, lambda p: (-8) ** p, ValueError, r"power.*0\.5 from 'p'.*abs"),
        (0, lambda p: p**-1, ZeroDivisionError, r"power.*0\.0 from 'p'.*add a small"),
        (10, lambda p: p**400, OverflowError, r"power.*10\.0 from 'p'.*smaller"),
        (1000, lambda p: p.exp(), OverflowError, r"exp\(\).*1000\.0 from 'p'.*softmax"),
        (math.inf, lambda p: p.sin(), ValueError, r"sin\(\).*inf from 'p'"),
    ],
)
def test_an_error_names_the_operation_the_operand_and_a_remedy(number, f, kind, words):
    with pytest.raises(kind, match=words):
        f(Value(number, label="p"))


# Edges


@pytest.mark.parametrize(
    ("f", "point", "expected"),
    [
        (Value.sqrt, [0], (0, math.inf)),
        (lambda x: x**0.5, [0], (0, math.inf)),
        (lambda x: x**-1, [1e-200], (1e200, -math.inf)),
        (Value.tanh, [400], (1, 0)),
        (Value.tanh, [1000], (1, 0)),
        (Value.tanh, [-1000], (-1, 0)),
        (Value.sigmoid, [1000], (1, 0)),
        (Value.sigmoid, [-1000], (0, 0)),
        (Value.softplus, [1000], (1000, 1)),
        (Value.softplus, [-1000], (0, 0)),
        (lambda a, b: softmax([a, b])[0], [1000, -1000], (1, 0, 0)),
        (lambda a, b: softmax([a, b])[0], [-1000, -1000], (0.5, 0.25, -0.25)),
        (lambda a, b: losses.cross_entropy([a, b], 1), [1000, -1000], (2000, 1, -1)),
        (lambda x: losses.binary_cross_entropy_with_logits(x, 0), [1000], (1000, 1)),
        (lambda x: losses.binary_cross_entropy_with_logits(x, 1), [-1000], (1000, -1)),
        (lambda x: losses.hinge(x, 1), [-1000], (1001, -1)),
        (lambda x: losses.mse(x, 0), [-1000], (1e6, -2000)),
        (Value.relu, [0], (0, 0)),
        (abs, [0], (0, 0)),
        (maximum, [2, 2], (2, 0.5, 0.5)),
        (minimum, [2, 2], (2, 0.5, 0.5)),
        (lambda x: x**0, [0], (1, 0)),
        (lambda x: x**0, [5], (1, 0)),
        (lambda x: 2**x, [4], (16, 16 * math.log(2))),
    ],
)
def test_extremes_and_kinks(f, point, expected):
    assert run(f, *point) == approx(expected, rel=1e-15, abs=0)


def test_a_negative_base_has_a_gradient():
    assert run(operator.pow, -3, 2)[:2] == (9, -6)


@pytest.mark.parametrize(
    ("f", "at"),
    [
        (lambda x: x.relu().sqrt(), -1),
        (lambda x: 0 * x.sqrt(), 0),
        (lambda x: (x * x).sqrt(), 0),
        (lambda x: maximum(x.sqrt(), 1), 0),
    ],
)
def test_a_zero_factor_beats_an_infinite_one(f, at):
    assert run(f, at)[1] == 0
    x = Value(at)
    assert grad(f(x), [x])[0].data == 0


# The backward pass


def test_a_value_used_many_times_collects_every_path():
    assert run(lambda a: a + a, 3) == (6, 2)
    assert run(lambda a: (a * a) * (a + 1), 3) == (36, 33)


def test_shared_nodes_are_visited_once():
    x = y = Value(1)
    for _ in range(200):  # 2²⁰⁰ paths
        y = y + y
    y.backward()
    assert x.grad == 2.0**200


def test_topological_order_puts_inputs_first():
    a = Value(1)
    b = a.exp()
    c = b.sin()
    y = (c + a) * b
    order = topological_order(y)
    assert len(order) == len(set(order)) == 5
    assert all(order.index(x) < order.index(node) for node in order for x in node._prev)


def test_backward_twice_adds_up_in_leaves_only():
    a = Value(3)
    h = a * 2
    y = h * 1
    y.backward()
    y.backward()
    assert (a.grad, h.grad, y.grad) == (4, 1, 1)


def test_two_losses_share_a_node():
    a = Value(3)
    h = a * a
    (h * 1).backward()
    a.grad = 0
    (h * 1).backward()
    assert a.grad == 6
    (h * 5).backward()
    assert (a.grad, h.grad) == (36, 5)


def test_backward_on_a_leaf():
    assert run(lambda x: x, 7) == (7, 1)


def test_the_gradient_is_that_of_the_recorded_pass():
    a, b = Value(2), Value(3)
    product = a * b
    y = product.exp()
    a.data = b.data = product.data = y.data = -100.0
    y.backward()
    assert (a.grad, b.grad) == approx((3 * math.exp(6), 2 * math.exp(6)))
    (da,) = grad(y, [a])
    assert (da.data, grad(da, [a])[0].data) == approx((3 * math.exp(6), 9 * math.exp(6)))


def test_a_sum_of_a_thousand():
    assert run(lambda *xs: sum(xs), *range(1000)) == (499500, *[1] * 1000)


def test_a_graph_is_freed_without_the_garbage_collector():
    gc.disable()
    try:
        inner = Value(1) * 2
        y, alive = inner.tanh(), weakref.ref(inner)
        y.backward()
        del inner, y
        assert alive() is None
    finally:
        gc.enable()


# Stopping gradients


def test_frozen_and_detached_values_take_no_gradient():
    x, frozen = Value(3), Value(2, requires_grad=False)
    (x * frozen + x.detach() * x).backward()
    assert (x.grad, frozen.grad) == (5, 0)


def test_no_grad_keeps_the_number_and_forgets_the_graph():
    x = Value(3)
    with no_grad():
        square, leaf = x * x, Value(1)
    assert (square.data, square._prev, square.requires_grad) == (9, (), False)
    assert leaf.requires_grad
    (square * x).backward()
    assert x.grad == 9


@pytest.mark.parametrize(
    ("f", "cause"),
    [
        (Value.detach, "it came from detach"),
        (no_grad()(Value.exp), "it was computed inside no_grad"),
        (lambda x: x.detach() * 2, "cut off by detach"),
        (lambda x: Value(1, requires_grad=False) * 2, "requires_grad=False"),
    ],
)
def test_backward_with_no_way_back_names_the_cause(f, cause):
    with pytest.raises(RuntimeError, match=cause):
        f(Value(1)).backward()


def test_no_grad_nests_and_ends_after_an_error():
    with pytest.raises(ZeroDivisionError), no_grad():
        with no_grad():
            pass
        assert not (Value(1) * 2).requires_grad
        Value(1) / 0
    assert (Value(1) * 2).requires_grad


def test_no_grad_leaves_a_running_thread_alone():
    entered, results = threading.Event(), []
    thread = threading.Thread(target=lambda: entered.wait() and results.append(Value(1) * 2))
    thread.start()
    with no_grad():
        entered.set()
        thread.join()
    assert results[0].requires_grad


# A user's own Op


def test_a_new_op_works_on_floats_and_values():
    hypot = Op("hypot", math.hypot, lambda out, a, b: [a / out, b / out])
    assert hypot(3, 4) == 5
    assert run(hypot, 3, 4) == (5, 0.6, 0.8)
    assert run(lambda b: hypot(3, b), 4) == (5, 0.8)


def test_a_new_op_may_have_an_infinite_slope():
    arcsin = Op("asin", math.asin, lambda out, x: [1 / ops.sqrt(1 - x * x)])
    assert run(arcsin, 1) == (math.pi / 2, math.inf)


def test_derivatives_may_use_the_methods_of_value():
    assert run(Op("expm1", math.expm1, lambda out, x: [x.exp()]), 0) == (0, 1)


def test_a_forward_function_that_uses_methods_is_told_what_to_write():
    with pytest.raises(AttributeError, match=r"ops\.exp\(x\)"):
        Op("mine", lambda x: x.exp(), lambda out, x: [out])(Value(1))


@pytest.mark.parametrize("derivatives", [lambda out, x: 2 * x, lambda out, x: [1, 2]])
def test_a_rule_needs_one_derivative_for_each_input(derivatives):
    with pytest.raises(TypeError, match="'square'.*one entry for each of its 1 input"):
        run(Op("square", lambda x: x * x, derivatives), 3)


def unpacks_wrongly(out, x):
    a, b = x, x, x
    return [a + b]


@pytest.mark.parametrize(
    ("rule", "kind", "words"),
    [
        (unpacks_wrongly, ValueError, "unpack"),
        (lambda out, x: [math.cos(x)] + unpacks_wrongly(out, x), ValueError, "unpack"),
        (lambda out, x: [1 / x] + unpacks_wrongly(out, x), ValueError, "unpack"),
        (lambda out, x: [Op("in", lambda y: unpacks_wrongly(y, y), None)(x)], ValueError, "unpack"),
        (lambda out, x: [math.cos(x) * x.exp()], AttributeError, "exp"),
        (lambda out, x: [x.epx()], AttributeError, "epx"),
    ],
)
def test_a_bug_in_a_derivative_surfaces(rule, kind, words):
    with pytest.raises(kind, match=words) as error:
        run(Op("mine", math.sin, rule), 0)
    assert "Op 'mine'" in error.value.__notes__[0]


@pytest.mark.parametrize(
    ("f", "at"),
    [
        (lambda x: 1 / math.sqrt(x), 0),
        (math.exp, 1000),
        *[(f, -2) for f in (math.log, math.log1p, math.sqrt, math.gamma)],
        *[(f, -2) for f in (math.asin, math.acosh, math.atanh)],
        (math.sin, math.inf),
    ],
)
def test_a_slope_that_math_cannot_give_is_nan(f, at):
    assert math.isnan(run(Op("mine", abs, lambda out, x: [f(x)]), at)[1])


def test_no_grad_covers_a_generators_body_and_not_its_caller():
    x, seen = Value(1), []

    @no_grad()
    def products():
        try:
            factor = yield x * 2
            yield x * factor
        except KeyError:
            yield x * 4
        finally:
            seen.append(x * 5)
        return "done"

    first, second = products(), products()
    seen += [next(first), first.send(3), first.throw(KeyError), next(second)]
    assert (x * 2).requires_grad
    second.close()
    with pytest.raises(StopIteration, match="done"):
        next(first)
    assert [(y.data, y.requires_grad) for y in seen] == [(n, False) for n in (2, 3, 4, 2, 5, 5)]


def test_no_grad_refuses_a_function_that_it_would_not_cover():
    async def later():
        pass

    with pytest.raises(TypeError, match="with no_grad"):
        no_grad()(later)


def test_variance_and_standard_deviation():
    assert run(lambda x: np.var([x, Value(5.0)]), 1) == (4, -2)
    assert run(lambda x: np.std([x, Value(5.0)]), 1) == (2, -0.5)


def test_dot_adds_in_plain_order_on_every_python():
    assert dot([0.1] * 10, [1] * 10) == dot([Value(0.1)] * 10, [1] * 10).data == 0.9999999999999999
    assert dot([1, -1e16], [1, 1], start=1e16) == 0
