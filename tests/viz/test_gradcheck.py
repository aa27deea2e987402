import math
import random

import pytest
from student import Student, with_fault
from viz_examples import batch_loss

from micrograd import Op, Value, dot, gradcheck, losses, maximum, nn, softmax, take, where
from micrograd.gradient_check import GradientError

UNARY = "exp log sqrt sin cos tanh sigmoid relu leaky_relu gelu softplus __abs__ __neg__".split()  # noqa: SIM905
SCALES = [0.0, 1e-300, 1e-100, 1e-20, 1e-9, 1e-4, 0.7, 1, 9, 18, 40, 700, 1e6, 1e12, 1e20, 1e300]
POINTS = [sign * x for x in SCALES for sign in (1, -1)]
wrong_cube = Op("cube", lambda x: x**3, lambda out, x: [2 * x**2])


def defined(f, xs):
    try:
        return math.isfinite(f([Value(x) for x in xs]).data)
    except (ArithmeticError, ValueError):
        return False


@pytest.mark.parametrize("name", UNARY)
def test_right_rules_pass_at_every_scale(name):
    def f(v):
        return getattr(v[0], name)()

    assert all(gradcheck(f, [x]) for x in POINTS if defined(f, [x]))


@pytest.mark.parametrize(
    "f",
    [
        lambda v: v[0] + v[1],
        lambda v: v[0] * v[1],
        lambda v: v[0] / v[1],
        lambda v: abs(v[0]) ** v[1],
        lambda v: (v[0] + v[1]) - v[1],
        lambda v: (v[0] * v[1]).tanh(),
        lambda v: (v[0] * v[1]).sin(),
        lambda v: dot(v, v[::-1], v[0]),
        lambda v: losses.cross_entropy(v, 0),
    ],
)
def test_right_rules_pass_when_scales_are_mixed(f):
    rng = random.Random(0)
    pairs = [rng.choices(POINTS, k=2) for _ in range(60)]
    assert all(gradcheck(f, xs) for xs in pairs if defined(f, xs))


@pytest.mark.parametrize(
    ("f", "xs"),
    [
        (lambda v: v[0].relu() - (-v[0]).relu(), [0]),
        (lambda v: v[0].relu().relu(), [0]),
        (lambda v: abs(v[0].sqrt()).cos(), [0]),
        (lambda v: softmax([v[0], v[0] * 1])[0] * v[0], [6e12]),
        (lambda v: maximum(*v), [1, 1]),
        (lambda v: max(v) * 2, [1, 1]),
        (lambda v: where(v[0], v[1], 5), [0, 1]),
        (lambda v: v[0] ** 3, [0]),
        (lambda v: v[0] ** 1.5, [0]),
        (lambda v: v[0].relu().sqrt(), [-1]),
        (lambda v: take(v[:2], v[2]), [3, 4, 1]),
        (lambda v: v[0] * 2 if v[0] > 0 else v[0].sin() + 1, [0]),
        (lambda v: v[0] * 2, [1, 2]),
        (softmax, [1, 1, -2]),
    ],
)
def test_kinks_edges_and_unused_inputs_pass(f, xs):
    assert gradcheck(f, xs)


@pytest.mark.parametrize("x", [1e-60, 1e-9, 0.3, -2, 1e9, 1e60])
def test_names_the_wrong_node_at_every_scale(x):
    with pytest.raises(GradientError, match="rule of 'cube' is wrong") as caught:
        gradcheck(lambda v: wrong_cube(v[0] * v[1]) * 5 + v[1], [x, 2.0])
    assert caught.value.node._op == "cube"
    assert caught.value.expected == pytest.approx(3 * (2 * x) ** 2, rel=1e-4, abs=0)
    assert caught.value.actual == pytest.approx(2 * (2 * x) ** 2, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("forward", "slope", "x"),
    [
        (math.sin, lambda x: 1.001 * math.cos(x), 1.0),
        (math.sin, lambda x: 0.0, 1.0),
        (math.sin, lambda x: math.nan, 1.0),
        (math.sin, lambda x: math.inf, 1.0),
        (math.exp, lambda x: 2.0, 1e-30),
        (lambda x: x * x, lambda x: 1.0, 0.0),
        (abs, lambda x: 2.0, 0.0),
        (lambda x: max(x, 0.0), lambda x: 1.0, -1.0),
    ],
)
def test_catches_subtle_faults_even_behind_a_zero(forward, slope, x):
    op = Op("mine", forward, lambda out, x: [slope(x)])
    with pytest.raises(GradientError, match="'mine'"):
        gradcheck(lambda v: op(v[0]) * 0, [x])


@pytest.mark.parametrize("x", [1e-60, 1e-6, 0.3, -2, 1e9, 1e60])
@pytest.mark.parametrize("factor", [2, 1.001, math.nan])
def test_names_a_wrong_closure_at_every_scale(x, factor):
    def cube(v):
        out = Value(v.data**3, (v,), "cube")

        def back():
            v.grad += factor * 3 * v.data**2 * out.grad

        out._backward = back
        return out

    with pytest.raises(GradientError, match="rule of 'cube' is wrong") as caught:
        gradcheck(lambda v: cube(v[0] * v[1]) + v[1], [x, 2.0])
    assert caught.value.expected == pytest.approx(3 * (2 * x) ** 2, rel=1e-4, abs=0)


def test_says_which_input_of_an_operation_is_wrong():
    ratio = Op("ratio", lambda a, b: a / b, lambda out, a, b: [1 / b, a / b**2])
    with pytest.raises(GradientError, match=r"respect to 'b': expected -0\.75, got 0\.75"):
        gradcheck(lambda v: ratio(*v), [Value(3, label="a"), Value(2, label="b")])


@pytest.mark.parametrize("cut", [lambda x: Value(x.data), Value.detach])
def test_names_a_cut_in_the_graph(cut):
    with pytest.raises(GradientError, match="graph is cut.*expected 6, got 3"):
        gradcheck(lambda v: v[0] * cut(v[0]), [3])


def test_a_function_that_ignores_the_graph_fails():
    with pytest.raises(GradientError, match="expected 2, got 0"):
        gradcheck(lambda v: Value(2 * v[0].data), [3])


def expression(v):
    h = v[0] * v[1]
    return (h + v[0]).tanh() * h + (1 - v[1] * v[1])


@pytest.mark.parametrize("x", [0, 1e-20, 1e-7, 0.4, 11, 100])
def test_a_right_student_class_passes(x):
    assert gradcheck(expression, [x, 0.5], cls=Student)
    assert gradcheck(expression, [Student(x), Student(-1)])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("overwrite", r"rule of '\+'.*write \+= and not =.*expected 5, got 1"),
        ("slope", r"rule of 'tanh'.*expected 0\.711578, got 0\.46295"),
        ("upstream", r"rule of 'tanh'.*multiply by out\.grad"),
        ("unlisted", r"rule of '\*'.*not in its _prev"),
        ("unsorted", r"backward\(\) is wrong"),
    ],
)
def test_names_a_students_fault(fault, message):
    with pytest.raises(GradientError, match=message):
        gradcheck(expression, [0.4, 0.5], cls=with_fault(fault))


def test_a_hand_written_backward_on_our_value():
    def double(v):
        out = Value(2 * v[0].data, (v[0],), "double")
        out._backward = lambda: setattr(v[0], "grad", v[0].grad + 3 * out.grad)
        return out

    with pytest.raises(GradientError, match="'double'.*expected 2, got 3"):
        gradcheck(double, [1.0])


def test_leaves_data_and_gradients_as_it_found_them():
    random.seed(0)
    model, x = nn.MLP(2, [3, 1], activation="tanh"), Value(0.5)
    everything = [x, *model.parameters()]
    for k, p in enumerate(everything):
        p.grad = k + 0.5
    before = [(p.data, p.grad) for p in everything]
    assert gradcheck(lambda _: batch_loss(model, 3), model.parameters())
    with pytest.raises(GradientError):
        gradcheck(lambda v: wrong_cube(model([v[0], 1])), [x])
    assert [(p.data, p.grad) for p in everything] == before


@pytest.mark.parametrize(
    ("f", "xs", "error", "message"),
    [
        (Value(1), [1], TypeError, "needs a function"),
        (lambda v: 1.0, [1], TypeError, "needs one Value"),
        (lambda v: v[0], [], ValueError, "at least one input"),
        (lambda v: v[0], ["1"], TypeError, "real number"),
        (lambda v: v[0], [math.nan], ValueError, "finite inputs"),
        (lambda v: v[0] * random.random(), [1], ValueError, "two results"),
    ],
)
def test_bad_input(f, xs, error, message):
    with pytest.raises(error, match=message):
        gradcheck(f, xs)
