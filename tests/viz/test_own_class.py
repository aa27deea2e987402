"""The player tells the truth about a learner's class, in any style and with any slip."""

import math
import random
import sys
from pathlib import Path

import pytest
from screen_arithmetic import false_sums, holds, sums_in
from student import Student, with_fault
from viz_examples import boxes

from micrograd import Value, backprop, draw_dot
from micrograd.viz import forward_mode

sys.path.append(str(Path(__file__).parents[1] / "graph"))
from engines import CLOSURES, NAMELESS, RECURSIVE, RIGHT, STORED, build

LATE_SEED = "node._backward()\n        self.grad = 1.0"
SLIPS = {
    "= for +=": (CLOSURES, "+=", "="),
    "= for += with stored slopes": (STORED, "x.grad +=", "x.grad ="),
    "no reversed": (CLOSURES, "reversed(order)", "order"),
    "no reversed with stored slopes": (STORED, "reversed(order)", "order"),
    "a late seed": (CLOSURES, "self.grad = 1.0", "pass", "node._backward()", LATE_SEED),
    "no seed": (CLOSURES, "self.grad = 1.0", "pass"),
    "no visited set": (CLOSURES, "id(node) not in seen", "True"),
    "wrong tanh": (CLOSURES, "1 - out.data ** 2", "1 - out.data"),
    "wrong tanh with no names": (NAMELESS, "1 - out.data ** 2", "1 - out.data"),
    "wrong tanh with recursion": (RECURSIVE, "1 - t * t", "1 - t"),
    "no upstream": (CLOSURES, "other.data * out.grad", "other.data"),
    "never attached": (CLOSURES, "out._backward = back  # mul", "pass"),
}
CAUSES = {
    "+=": "= in place of +=", "reversed": "too early", "seed": "and not at 1",
    "visited": "is passed on", "tanh": "through tanh", "upstream": "not multiplied by upstream",
    "attached": "Nothing is passed back",
}  # fmt: skip


def program(cls, seed, size=7):
    """The result of a random program, and its nodes, which are alike for every class."""
    rng = random.Random(seed)
    nodes = [cls(rng.uniform(0.3, 1.5) * rng.choice([-1, 1])) for _ in range(3)]
    makers = [
        lambda a, b: a + b, lambda a, b: a * b, lambda a, b: (a - b * 0.7).tanh(),
        lambda a, b: a / (b**2 + 1), lambda a, b: a.relu() + b.tanh().exp(),
    ]  # fmt: skip
    for _ in range(size):
        nodes.append(rng.choice(makers)(rng.choice(nodes), rng.choice(nodes)))
    nodes.append(sum(nodes[1:], nodes[0]))
    return nodes[-1], nodes


def lecture(cls):
    a, b = cls(-2.0), cls(3.0)
    d, e = a * b, a + b
    f = d * e
    return {"a": a, "b": b, "d": d, "e": e, "f": f}


def alerts(steps):
    return [frame.alert for frame in steps._timeline.frames if frame.alert]


def test_the_reader_of_sums_catches_a_false_one():
    ((left, right),) = sums_in("∂f/∂a = (-6) × 1 + 1 × 3 = 3")
    assert not holds(left, right) and holds(left, "-3")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("style", RIGHT)
@pytest.mark.quick_cases(12)
def test_a_right_class_raises_no_alarm(style, seed):
    y, nodes = program(build(RIGHT[style]), seed, size=4)
    reference, ours = program(Value, seed, size=4)
    reference.backward()
    steps = backprop(y, lr=0.01)
    assert not any(node.grad for node in nodes)
    assert steps.first_wrong is None and not alerts(steps) and not false_sums(steps)
    expected = pytest.approx([x.grad for x in ours], rel=1e-4, abs=1e-5)
    assert [steps.grad(x) for x in nodes] == expected
    assert [forward_mode(y, x).slope(y) for x in nodes] == expected
    assert draw_dot(y).source.count("->") >= len(nodes)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("slip", SLIPS)
@pytest.mark.quick_cases(16)
def test_a_slip_shows_their_result_beside_the_true_one(slip, seed):
    y, nodes = program(build(*SLIPS[slip]), seed, size=4)
    reference, ours = program(Value, seed, size=4)
    steps = backprop(y)
    assert not any(node.grad for node in nodes)
    y.backward()
    reference.backward()
    theirs, right = [x.grad for x in nodes], pytest.approx([x.grad for x in ours])
    assert [steps.right_grad(x) for x in nodes] == right
    assert [steps.grad(x) for x in nodes] == pytest.approx(theirs)
    assert not false_sums(steps)
    if theirs != right:
        frames = steps._timeline.frames
        marked = [any(change.state == "wrong" for change in frame.changes) for frame in frames]
        assert any(frame.alert for frame in frames[: marked.index(True) + 1])
        assert "First wrong step" in frames[steps._timeline.frame_of_step[steps.first_wrong]].alert
        assert "should be" in frames[-1].text and "complete" not in frames[-1].text
        assert next(said for word, said in CAUSES.items() if word in slip) in str(steps)


def test_the_lectures_example_with_overwriting():
    nodes = lecture(build(CLOSURES, "+=", "=", "set(inputs)", "tuple(inputs)"))
    steps = backprop(nodes["f"], names=nodes)
    assert [steps.right_grad(nodes[name]) for name in "ab"] == [-3, -8]
    nodes["f"].backward()
    for name, right in ("a", "-3"), ("b", "-8"):
        shown = ["grad", f"✗ {nodes[name].grad:g}", "right", right]
        assert boxes(steps.svg())[name][2:] == shown
    assert "= in place of +=" in alerts(steps)[0]
    assert str(steps.explain(nodes["a"])).endswith("= -3")


def test_their_order_is_the_order_of_the_steps():
    nodes = lecture(build(CLOSURES, "reversed(order)", "order"))
    steps = backprop(nodes["f"], names=nodes)
    assert (steps[-1].name, steps.first_wrong, steps.grad(nodes["a"])) == ("f", 0, 0)
    assert "too early" in alerts(steps)[0]


@pytest.mark.parametrize(("slip", "grad"), [((), 2), (("+=", "="), 1)])
def test_a_plus_a(slip, grad):
    a = build(CLOSURES, *slip)(3.0)
    steps = backprop(a + a)
    assert (steps.grad(a), steps.right_grad(a)) == (grad, 2)
    assert [flow.after for flow in steps[0].flows] == [1, grad]


def test_an_exception_in_their_code_ends_the_steps():
    nodes = lecture(build(CLOSURES, "other.grad += out.grad", "other.grad += oops"))
    steps = backprop(nodes["f"])
    assert steps.capped and "your code raised NameError" in steps._timeline.frames[-1].text


def test_a_runaway_pass_is_stopped():
    y = build(RECURSIVE)(1.0)
    for _ in range(60):
        y = y * 0.5 + y
    assert "unfinished" in repr(backprop(y))


def test_an_input_left_out_gets_no_all_clear():
    nodes = lecture(with_fault("unlisted"))
    steps = backprop(nodes["f"])
    assert "not listed among its inputs" in alerts(steps)[0]
    assert "right" not in boxes(steps.svg())["v1"]
    with pytest.raises(ValueError, match="leaves an input out"):
        steps.right_grad(nodes["a"])


class WithMean(Student):
    def mean(self, other):
        out = WithMean((self.data + other.data) / 2, (self, other), "mean")

        def back():
            self.grad += out.grad / 2
            other.grad += out.grad / 2

        out._backward = back
        return out


def test_an_unknown_operation_is_trusted_openly_and_not_recomputed():
    a = WithMean(1.0, label="a")
    steps = backprop(a.mean(WithMean(4.0)), lr=0.1)
    assert steps.grad(a) == 0.5 and steps.update.after is None
    for text in str(steps), " ".join(frame.text for frame in steps._timeline.frames):
        assert "cannot be checked" in text and "cannot be recomputed" in text
        assert "is complete" not in text


def test_a_value_that_its_inputs_do_not_give_is_no_equation():
    nodes = lecture(Student)
    nodes["a"].data = 5.0
    steps = backprop(nodes["f"], names=nodes)
    assert not false_sums(steps)
    assert any("= 15, but d holds -6" in frame.text for frame in steps._timeline.frames)
    assert "its inputs give 15" in draw_dot(nodes["f"]).source


@pytest.mark.parametrize("source", [CLOSURES, STORED], ids=["closures", "stored"])
def test_a_leaf_that_was_moved_by_hand_is_not_moved_again(source):
    w = build(source)(1.0)
    loss = (w * 2 - 5) ** 2
    loss.backward()
    w.data -= 0.1 * w.grad
    steps = backprop(loss, lr=0.1, names={"w": w})
    assert (steps.update.moves, steps.update.after) == ([], None)
    for text in str(steps), steps._timeline.frames[-1].text:
        assert ".data has changed since the forward pass" in text and "3.4" not in text


def test_their_own_slopes_do_not_break_a_tie_in_their_favour():
    wrong, right = build(STORED, "(other.data, self.data)", "(1.0, 1.0)"), build(STORED)
    a = wrong(2.0)
    for y in a * wrong(2.0), a * a:
        last = backprop(y)._timeline.frames[-1].text
        assert "cannot be checked" in last and "is complete" not in last
    for x, y in (2.0, 2.0), (1.0, 0.0), (0.0, 0.0), (1.0, 1.0):
        for symbol in "+*":
            a, b = right(x), right(y)
            steps = backprop(a + b if symbol == "+" else a * b, names={"a": a, "b": b})
            assert f"v1 = a {symbol} b" in str(steps)
            assert "is complete" in steps._timeline.frames[-1].text


@pytest.mark.parametrize("source", [CLOSURES, NAMELESS, STORED], ids=range(3))
@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("tanh(self.data)", "tanh(self.data / 2)", "The forward rule of tanh is wrong"),
        ("self.data * other.data", "self.data + other.data", "The forward rule of * is wrong"),
    ],
)
def test_a_wrong_forward_rule_is_the_first_wrong_step(source, old, new, said):
    cls = build(source, old, new)
    steps = backprop((cls(0.5) * cls(0.75)).tanh() + cls(1.0), lr=0.1)
    frames = steps._timeline.frames
    (marked,) = (frame for frame in frames if frame.alert)
    assert marked is frames[steps._timeline.skip_to[1]] and marked.phase == "forward"
    assert steps.first_wrong is None and not false_sums(steps)
    assert said in marked.text and said in str(steps) and said in frames[-1].text


@pytest.mark.parametrize("twice", [lambda h: h + h, lambda h: h * h, lambda h: (h + h) * (h + h)])
def test_recursion_through_a_node_used_twice_is_not_blamed(twice):
    h = build(RECURSIVE, "1 - t * t", "1 - t")(0.5).tanh()
    y = twice(h)
    steps = backprop(y + y)
    assert steps[steps.first_wrong].node is h and not false_sums(steps)
    assert all("through tanh" in alert for alert in alerts(steps))


def test_recursion_is_not_blamed_where_shares_cancel():
    cls = build(RECURSIVE, "1 - t * t", "1.3")
    a = cls(2.0)
    h = a + a * cls(-1.0)
    k = (h + h).tanh()
    assert all("through tanh" in alert for alert in alerts(backprop((k + k).tanh())))


def test_their_operands_keep_their_order_and_their_rules_get_formulas():
    x = Student(3.0, label="x")
    steps = backprop((1 - x).tanh(), names={"x": x})
    assert steps[0].flows[0].formula == "∂v3/∂v2 = 1 − v3²"
    assert any(frame.text.endswith("= 1 - 3 = -2") for frame in steps._timeline.frames)


def test_the_update_leaves_their_wrapped_numbers_alone():
    w = build(STORED)(1.0)
    update = backprop((w * 2 - 5) ** 2, lr=0.1, names={"w": w}).update
    assert (update.data(w), update.after) == pytest.approx((2.2, 0.36))


def test_a_hand_written_rule_on_our_value_is_checked_too():
    x = Value(0.5)
    y = Value(math.tanh(0.5), (x,), "tanh")
    y._backward = lambda: setattr(x, "grad", x.grad + (1 - y.data) * y.grad)
    steps = backprop(y * 2)
    assert steps.grad(x) == pytest.approx(2 * (1 - y.data)) and steps.first_wrong == 1
    assert steps.right_grad(x) == pytest.approx(2 / math.cosh(0.5) ** 2)


class Network:
    def __init__(self, cls):
        rng = random.Random(1)
        self.layers = [Layer(cls, 2, 3, rng), Layer(cls, 3, 2, rng), Layer(cls, 2, 1, rng)]

    def __call__(self, xs):
        for layer in self.layers:
            xs = [neuron(xs) for neuron in layer.neurons]
        return xs[0]

    def parameters(self):
        return [p for layer in self.layers for p in layer.parameters()]


class Layer:
    def __init__(self, cls, n, m, rng):
        self.neurons = [Neuron(cls, n, rng) for _ in range(m)]

    def parameters(self):
        return [p for neuron in self.neurons for p in neuron.parameters()]


class Neuron:
    def __init__(self, cls, n, rng):
        self.w, self.b = [cls(rng.uniform(-1, 1)) for _ in range(n)], cls(0.1)

    def __call__(self, xs):
        return sum((w * x for w, x in zip(self.w, xs)), self.b).tanh()

    def parameters(self):
        return [*self.w, self.b]


@pytest.mark.parametrize("examples", [1, 2])
@pytest.mark.parametrize("fold", ["neurons", "layers"])
@pytest.mark.parametrize("slip", SLIPS)
@pytest.mark.quick_cases(12)
def test_a_folded_network_shows_the_slip(slip, fold, examples):
    model = Network(build(*SLIPS[slip]))
    loss = sum((model([0.5, k - 2.0]) - 1) ** 2 for k in range(examples))
    steps = backprop(loss, model=model, fold=fold, lr=0.1)
    frames = steps._timeline.frames
    first = next(k for k, frame in enumerate(frames) if frame.alert)
    assert not any(change.state == "wrong" for frame in frames[:first] for change in frame.changes)
    assert not false_sums(steps)
    assert not any("is complete" in frame.text for frame in frames)
