import math
import random

import pytest
from screen_arithmetic import false_sums
from viz_examples import batch_loss, boxes, neuron, random_graph, texts

from micrograd import Op, Value, backprop, batched, dot, losses, nn, optim, softmax
from micrograd.engine import topological_order
from micrograd.viz import forward_mode


def test_the_update_is_in_the_data_the_table_and_the_slides():
    w = Value(1, label="w")
    loss = (w * 2 - 5) ** 2
    steps = backprop(loss, lr=0.1, names={"loss": loss})
    (move,) = steps.update.moves
    assert (move.node, move.before, move.grad, move.after) == (w, 1, -12, pytest.approx(2.2))
    assert (steps.update.before, steps.update.after) == pytest.approx((9, 0.36))
    assert (w.data, w.grad, loss.data) == (1, 0, 9)
    assert str(steps).endswith("loss falls from 9 to 0.36.")
    assert any("1 − 0.1 × (-12) = 2.2" in texts(slide) for slide in steps.slides())
    assert boxes(steps.svg())["w"] == ["data", "1 → 2.2", "grad", "-12"]
    assert boxes(steps.worksheet())["w"] == ["data", "1", "grad", ""]
    assert backprop(loss).update is None
    assert "went too far" in backprop(loss, lr=1)._timeline.frames[-1].text


@pytest.mark.parametrize("fold", [False, "neurons", "layers"])
def test_the_update_is_one_step_of_sgd_on_the_models_trainable_parameters(fold):
    random.seed(0)
    model, x = nn.MLP(2, [3, 3], activation="tanh"), [Value(0.5), Value(-1.0)]
    model.layers[0].neurons[0].b.requires_grad = False
    loss = losses.cross_entropy(model(x), 1)
    steps = backprop(loss, lr=0.3, model=model, fold=fold)
    loss.backward()
    optim.SGD(model.parameters(), lr=0.3).step()
    for leaf in [*model.parameters(), *x]:
        assert steps.update.data(leaf) == pytest.approx(leaf.data)
    assert steps.update.after == pytest.approx(losses.cross_entropy(model(x), 1).data)
    assert not false_sums(steps)


def test_an_update_that_leaves_the_domain_says_so():
    x = Value(0.5, label="x")
    y = x.log() * 2
    steps = backprop(y, lr=1)
    assert (steps.update.data(x), steps.update.after) == (-3.5, None)
    assert "cannot be recomputed: v1 = log(x) would be log(-3.5)" in steps._timeline.frames[-1].text
    with pytest.raises(ValueError, match="cannot be recomputed"):
        steps.update.data(y)
    assert "detach()" in str(backprop(x * x.detach(), lr=0.1))


def test_a_node_that_cannot_run_again_gives_its_reason():
    def only_once(x):
        raise ValueError("it was worked out elsewhere")

    op = Op("once", abs, lambda out, x: [1.0])
    y = op(Value(1.0))
    op.forward = only_once
    assert backprop(y, lr=0.1).update.problem.endswith("it was worked out elsewhere.")


def test_an_input_that_was_refilled_keeps_each_of_its_numbers():
    w, x = Value(1.0), Value(2.0, requires_grad=False)
    first = w * x
    x.data = 3.0
    steps = backprop(first + w * x, lr=0.1)
    assert steps.update.after == pytest.approx(0.5 * 2 + 0.5 * 3)
    assert not false_sums(steps)


@pytest.mark.parametrize("lr", [-0.1, math.nan, math.inf, "0.1", Value(0.1)])
def test_a_bad_rate(lr):
    with pytest.raises(ValueError, match="lr to be a finite number"):
        backprop(Value(1) * 2, lr=lr)


@pytest.mark.parametrize("seed", range(15))
def test_forward_mode_agrees_with_backward_at_every_node(seed):
    y = random_graph(seed, size=12)
    nodes = [node for node in topological_order(y) if node.requires_grad]
    x = nodes[0]
    steps = forward_mode(y, x)
    assert not any(node.grad for node in nodes)
    for node in nodes:
        x.grad = 0.0
        node.backward()
        assert steps.slope(node) == pytest.approx(x.grad)


def test_forward_mode_prints_and_plays():
    nodes = neuron()
    steps = forward_mode(nodes["o"], nodes["x"], names=nodes)
    assert [step.name for step in steps] == ["p", "s", "n", "o"]
    assert [flow.contribution for flow in steps[2].flows] == [0.5, -1]
    assert str(steps).endswith("∂o/∂x = -0.21")
    shown = boxes(steps.svg(1))
    assert [shown[title][-2:] for title in ("q = u * z", "s = p + q", "n = s - x")] == [
        ["∂/∂x", "0"], ["∂/∂x", "0.5"], ["∂/∂x", ""],
    ]  # fmt: skip
    near = forward_mode(nodes["o"], nodes["x"], names=nodes, near=nodes["o"], depth=1)
    assert boxes(near.svg())["o = tanh(n)"][-1] == "-0.21"


def test_forward_mode_from_a_constant_or_an_inner_node_and_bad_input():
    c = Value(3.0, requires_grad=False)
    h = c * c
    y = h.log()
    assert (forward_mode(y, c).slope(y), forward_mode(y, h).slope(c)) == (pytest.approx(2 / 3), 0)
    assert len(forward_mode(y, y)) == 0
    with pytest.raises(ValueError, match="not in this graph"):
        forward_mode(c, y)
    with pytest.raises(TypeError, match="The x of forward_mode"):
        forward_mode(y, 3.0)


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.quick_cases(4)
def test_no_sum_is_false_on_random_graphs(seed):
    y = random_graph(seed, size=10)
    assert not false_sums(forward_mode(y, topological_order(y)[0]))
    for mistake in None, "overwrite", "unsorted", "stale":
        assert not false_sums(backprop(y, mistake, lr=0.05))


@pytest.mark.parametrize("examples", [1, 3])
@pytest.mark.parametrize("fold", ["neurons", "layers"])
def test_no_sum_is_false_on_folded_networks(fold, examples):
    random.seed(1)
    model = nn.MLP(2, [3, 14, 1], activation="tanh")
    loss = batch_loss(model, examples) + 0.1 * dot(model.parameters(), model.parameters()) * (
        examples > 1
    )
    w = model.layers[0].neurons[1].w[0]
    slopes = forward_mode(loss, w, model=model, fold=fold)
    assert slopes.slope(loss) == pytest.approx(backprop(loss).grad(w))
    assert not false_sums(slopes)
    for mistake in None, "overwrite", "unsorted", "stale":
        assert not false_sums(backprop(loss, mistake, lr=0.05, model=model, fold=fold))


@pytest.mark.parametrize("lr", [0.001, 1, 50])
@pytest.mark.parametrize(
    "score",
    [
        lambda zs: losses.cross_entropy(zs, 0),
        lambda zs: softmax([*zs, 1.0])[0] * -1,
        lambda zs: losses.cross_entropy([p * 900 for p in softmax(zs)], 0),
    ],
)
@pytest.mark.quick_cases(3)
def test_softmax_is_recomputed_exactly(score, lr):
    leaves = [Value(0.0), Value(0.1), Value(-0.05)]
    steps = backprop(score([x * 30 for x in leaves]), lr=lr)
    assert steps.update.after == score([Value(steps.update.data(x)) * 30 for x in leaves]).data
    assert "detach" not in str(steps) + str(steps.svg())
    assert not false_sums(steps)


def test_a_batched_loss_has_slopes_and_no_formula():
    w = Value(2.0, label="w")
    (flow,) = backprop(batched(lambda x: w * x)([1.0, 3.0]))[0].flows
    assert (flow.formula, flow.local) == ("∂v1/∂w", 2)
