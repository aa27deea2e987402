"""What each lesson's prose and folded answers say is what its cells give.

A lesson is run once, at full size, so each has one test and the checks follow its order.
"""

import math
import re

import numpy as np
import pytest
from lesson import Lesson
from scipy.signal import correlate2d

from micrograd import TraceError, Value, jacobian, jit, losses, predict

approx = pytest.approx


def numbers(text):
    return [float(x) for x in re.findall(r"-?\d+\.?\d*(?:e[-+]?\d+)?", text)]


def percent(output):
    """The last accuracy that a cell printed."""
    return float(re.findall(r"([\d.]+)%", output.text)[-1])


def test_backprop_by_hand():
    it = Lesson(1).run()
    assert it.dy_dx == approx(42) == it.dy_du * it.du_dx
    assert it.dL_dw == it.formula == -12 == approx(it.nudged, rel=1e-6)
    assert it.output("new_w =").text == "w: 1.00 → 2.20    loss: 9.00 → 0.36\n"
    assert [leaf.grad for leaf in it.leaves] == it.by_hand
    assert it.b.grad == approx(0.7864, abs=1e-4)
    opening = it.outputs[0].value
    assert (opening.update.before, opening.update.after) == approx((9, 0.36))
    assert opening.grad(it.weight) == it.dL_dw
    assert it.a.grad == 4 + 1
    assert it.J == [[3, 2], [1, 6]]
    assert it.through_J == [leaf.grad for leaf in it.inputs]

    first, saturated = it.answer("for start in").text.splitlines()
    assert first == "gradients -4 and -2, loss 1.000 → 0.057"
    assert numbers(saturated)[0] == -0.0015
    w = it.w
    assert it.run([it.index("def exercise")]).output("def exercise").text == "loss 1.000\n"
    assert it.w is w and it.w.data == 1
    it.new_cell("walk(out, s, z, p1, p2)")
    assert [leaf.grad for leaf in it.leaves] == [0, 0, 0, 0, it.by_hand[-1]]


@pytest.mark.slow
def test_gradient_descent():
    it = Lesson(3).run()
    assert it.output("lr=0.25").value.path[6] == it.x.data
    for name, run in it.runs.items():
        assert run.x - 2 == approx(-3 * (1 - 2 * it.rates[name]) ** 12, rel=1e-6)
    reasons = [line.split()[-1] for line in it.output("for lr, tol in").text.splitlines()]
    assert reasons == ["converged", "converged", "max_steps", "diverged"]
    assert numbers(it.output("slow =").text)[-1] < 1
    assert all(math.dist(run.x, (1, -0.5)) < 1e-6 for run in it.bowl_runs.values())
    deeper, shallower = it.dips.values()
    assert deeper.reason == shallower.reason == "converged"
    assert deeper.values[-1] < shallower.values[-1] - 2
    assert it.minimize(it.cusp, 1.0, lr=0.3, max_steps=5000).reason == "max_steps"
    assert abs(it.decaying.data) < abs(it.fixed.x) / 100

    exact, hopping = it.answer("parabola").value
    assert exact.path == [-1, 2] and hopping.path[:3] == [-1, 5, -1]
    left, top, right = it.answer("two_dips").value
    assert (left.x, right.x) == approx((deeper.x, shallower.x))
    assert top.reason == "converged" and top.x == approx(0.170, abs=1e-3)
    steep = it.edited({"5 * (p[1]": "500 * (p[1]"}).run()
    assert {run.reason for run in steep.bowl_runs.values()} == {"diverged"}
    for cell in "bowl_runs =", "lr=0.18":
        (figure,) = steep.output(cell).figures
        figure.draw_without_rendering()
        box = figure.axes[0].get_window_extent()
        assert 0.3 < box.width / box.height < 3
    run = steep.answer("bowl").value
    assert run.reason == "converged" and len(run.path) == approx(5400, abs=100)
    assert steep.minimize(steep.bowl, (-3, 1.5), lr=0.00201, max_steps=9999).reason == "diverged"


@pytest.mark.slow
def test_neuron_to_mlp():
    it = Lesson(4).run()
    assert predict(it.layer, [it.numbers])[0] == approx(it.W @ it.numbers + it.b)
    assert np.allclose(jacobian(it.layer(it.x), it.x), it.W)
    assert it.stacked == approx(it.merged)
    assert predict(it.by_hand, it.grid) == approx(np.maximum(abs(it.grid) - 1, 0))
    assert it.curve[-1] < 0.002
    assert it.learner.layers[0].neurons[0].w[0].data < 0  # the neurons have swapped jobs
    assert it.final_losses[8].max() < it.final_losses[2].max() / 5
    assert it.accuracy["linear"] < 0.9 and it.accuracy["relu"] > 0.97

    chosen, network = "chosen = [1, -1, -1, -1, 1, 1, 0]", "by_hand = nn.MLP(1, [2, 1])"
    vee = it.with_answer({chosen: "chosen = [1, 0, -1, 0, 1, 1, 0]"}, ["def show_parts"])
    assert predict(vee.by_hand, it.grid) == approx(abs(it.grid))
    changes = {
        network: "by_hand = nn.MLP(1, [3, 1])",
        chosen: "chosen = [1, 1, 1, 0, 1, -1, 1, -2, 1, 0]",
    }
    tent = it.with_answer(changes, ["def show_parts"])
    assert predict(tent.by_hand, it.grid) == approx(np.maximum(1 - abs(it.grid), 0))
    assert len(it.model.parameters()) == 105
    smooth = it.with_answer({'rivals = ["linear", "relu"]': 'rivals = ["linear", "relu", "tanh"]'})
    assert smooth.accuracy["tanh"] > 0.9


@pytest.mark.slow
def test_classifying_digits():
    it = Lesson(5).run()
    assert np.allclose(it.softmax([10 * z for z in it.scores]), [0, 1, 0], atol=1e-4)
    assert [logit.grad for logit in it.z] == approx(it.difference)
    loss, errors = numbers(it.output("def report").text)
    assert loss == approx(2.3, abs=0.2) and errors == approx(90, abs=3)
    assert [len(batch) for batch in it.batches] == [50] * 26 + [47]
    assert it.history.loss[-1] < it.history.val_loss[-1] < it.history.val_loss[0]
    assert it.accuracy >= 0.95 and it.share > 0.5

    assert divmod(len(it.X), 100) == (13, 47)
    loss, errors, scaled_loss, scaled_errors = numbers(it.answer("10 * outputs").text)
    assert scaled_errors == errors and scaled_loss > 3 * loss
    changes = {'nn.MLP(64, [32, 10], init="he")': 'nn.MLP(64, [10], init="he")'}
    flat = it.with_answer(changes, ["history =", "accuracy =", "wrong[:10]"])
    assert 0 < it.accuracy - flat.accuracy < 0.05


def test_stepping_through_backprop():
    it = Lesson(7).run()
    assert it.w.grad == 0
    it.o.backward()
    assert it.w.grad == it.neuron_steps.grad(it.w) == approx(it.from_w.slope(it.o))
    replays = it.steps, it.overwritten, it.unsorted, it.stale
    assert [steps.grad(it.a) for steps in replays] == [4, 2, 6, 8]
    assert it.output("first_wrong").text == "None\n"
    assert it.runaway.capped
    assert it.learning.update.data(it.weight) == approx(2.2) and it.weight.data == 1
    assert (it.learning.update.before, it.learning.update.after) == approx((9, 0.36))
    assert numbers(it.output("def count_passes").text) == [37, 1, 0]
    assert numbers(it.output("knob =").text) == [1, 20, 0]
    assert "'+'" in it.output("class Scalar").text

    nodes = it.square, it.t, it.s, it.u, it.v
    assert [it.exercise.grad(node) for node in nodes] == [1, -1, 11, 21, 33]
    assert [step.name for step in it.exercise] == ["z", "t", "square", "s"]
    assert it.answer("mistake=name").value == [24, 45, 42]
    repaired = it.with_answer({"other.grad = total.grad": "other.grad += total.grad"})
    assert repaired.output("class Scalar").text == "Every gradient is right.\n"
    for rate, new_loss in (0.125, 0), (0.25, 9):
        moved = it.edited({"lr=0.1, names": f"lr={rate}, names"}).run([it.index("learning =")])
        assert moved.learning.update.after == new_loss


@pytest.mark.slow
def test_debugging_a_network():
    it = Lesson(8).run()
    assert percent(it.output("trained =")) > 95
    assert percent(it.output("hasty =")) < 70 and len(it.report[1].dead) >= 4
    assert it.quietest.data == 0
    assert percent(it.output("slowed =")) < 70
    assert it.fading[0].size < it.fading[-1].size / 1000
    assert percent(it.output("deep =")) < 70 < 90 < percent(it.output("cured ="))
    assert math.isnan(it.circle.area.data) and "loss nan" in it.output("class Circle").text
    assert it.found.phase == "backward" and it.found.node.label == "radius"
    assert it.first_non_finite(it.batch_loss(it.Circle(0.5))) is None
    assert percent(it.output("mended =")) > 95
    assert percent(it.output("class Bumps")) < 80
    assert "'bump'" in it.output("suspect =").text
    assert it.gradcheck(lambda _: it.repaired(it.points[0]), it.repaired.parameters())
    assert percent(it.output("repaired =")) > 95

    assert numbers(it.answer("leaky").text)[0] < 0.5  # well off the plateau at 0.69
    assert [layer.parameters - layer.zeros for layer in it.answer("blank").value] == [0, 0, 1]
    adam = it.answer("helped")
    assert 60 < percent(adam) < percent(it.output("cured =")) - 10
    assert "vanishing" in repr(adam.value)
    changes = {"[2 * x * out]": "[-2 * x * out]", "self.bump(s)": "self.bump(Value(s.data))"}
    cut = it.with_answer(changes, ["suspect ="])
    assert re.search(r"hidden.*←", cut.output("class Bumps").text)
    assert percent(cut.output("class Bumps")) > 80
    assert "cut" in cut.output("suspect =").text


@pytest.mark.slow
def test_compiling():
    it = Lesson(9).run()
    assert it.fast_loss([2.0, 1.0], 1.0) == approx(it.loss([2.0, 1.0], 1.0).data)
    tape = it.output('gradient="parameters"').text
    for step in "t5 = 2 * t3", "t6 = seed * t5", "t8 = 1 - t7", "accumulate(w1; t9, x0)":
        assert step in tape
    output = math.tanh(0.1)
    t6, t9 = 2 * (output - 1), 2 * (output - 1) * (1 - output**2)
    (bend,) = [step for step in it.output("backprop(loss").value if step.node._op == "tanh"]
    assert (bend.upstream, bend.flows[0].contribution) == approx((t6, t9))
    assert "where(" in it.output("except TraceError").text
    assert numbers(it.output("adjustable =").text) == [-0.5, -2.5]
    calls = []
    with pytest.raises(TraceError):
        jit(lambda x: calls.append(1) or x * len(calls))(1.0)
    assert it.gap < 1e-9
    assert len(it.model.parameters()) == 101_770 and it.accuracy >= 0.92
    assert it.history.loss[-1] < 0.01 and it.history.val_loss[-1] > min(it.history.val_loss)

    assert re.search(r"where\(t\d+, seed, 0\)", it.answer("huber").text)
    assert (it.huber(0.5), it.huber(-3.0)) == (0.125, 2.5)
    decayed = it.with_answer({"lr=0.002": "lr=0.002, weight_decay=1e-3"}, ["history = "])
    gaps = [run.history.val_loss[-1] - run.history.loss[-1] for run in (decayed, it)]
    assert gaps[0] < gaps[1]
    edges = [it.pixel_slopes(run.model, it.X[0], it.y[0])[0] for run in (decayed, it)]
    assert abs(edges[0]).mean() < abs(edges[1]).mean() / 10


@pytest.mark.slow
def test_convolutional_networks():
    it = Lesson(10).run()
    assert np.allclose(it.edges[0], correlate2d(it.images[0, 0], it.kernel, mode="same"))
    cnn, mlp = np.array(it.scores["CNN"]), np.array(it.scores["MLP"])
    assert cnn[2] >= 0.97
    assert all((cnn > mlp + 0.2)[[0, 1, 3, 4]])
    assert min(cnn[[0, 4]]) > max(cnn[[1, 3]]) + 0.03  # the zigzag

    changes = {
        "nn.MaxPool2d(2),  #": "nn.MaxPool2d(2, stride=1),  #",
        "nn.MaxPool2d(6)": "nn.MaxPool2d(11)",
    }
    even = it.edited(changes).run([it.index("cnn = "), *it.long_runs()])
    left, centre, right = (even.accuracy(even.cnn, shift) for shift in (-1, 0, 1))
    assert centre - 0.05 < min(left, right) and centre < cnn[2]
    mean = it.with_answer({"nn.MaxPool2d(6)": "nn.AvgPool2d(6)"})
    assert mean.histories["CNN"].loss[10] > 2 * it.histories["CNN"].loss[10]


@pytest.mark.slow
def test_residual_networks():
    it = Lesson(11).run()
    plain = it.sizes["plain"]
    assert (plain[0] / plain[-1]) ** (1 / 15) == approx(0.2, abs=0.03)
    assert it.sizes["plain"][0] < 1e-6 * it.sizes["plain"][-1]
    assert it.sizes["residual"][0] > 0.1 * it.sizes["residual"][-1]
    assert it.by_depth["plain"][0] > 0.9
    assert it.by_depth["plain"][-2:] == approx([0.1] * 2, abs=0.01)
    assert (
        it.by_depth["plain"][-2] + 0.2
        < it.by_depth["plain, rescaled"][-2]
        < it.by_depth["residual"][-2]
    )
    assert min(it.by_depth["residual"]) > 0.9 > it.by_depth["plain, rescaled"][-1]

    first, last = numbers(it.answer("plot_sizes").text)
    assert last / 20 < first < last


@pytest.mark.slow
def test_recurrent_networks():
    it = Lesson(12).run()
    assert it.before["RNN"][0] < 1e-6 * it.before["RNN"][-1]
    assert it.before["LSTM, gates open"][0] > 1000 * it.before["LSTM"][0]
    assert it.errors["RNN", 8] < 0.03 and it.errors["LSTM", 50] < 0.01
    assert it.errors["RNN", 50] > 0.1
    assert it.after["LSTM"][0] > 0.1 * it.after["LSTM"][-1]
    assert not set(it.test_words) & set(it.train_words)
    assert it.optimizer.lr == approx(0.001) and it.right.mean() >= 0.90
    lengths = np.array([len(word) for word in it.test_words])
    assert lengths[~it.right].mean() > lengths.mean() + 1

    opened, lstm = (it.train_adder(kind, *it.data, 12)[1] for kind in (it.open_lstm, it.nn.LSTM))
    assert sum(opened) < sum(lstm)
    tried = it.new_cell(re.search(r"`(reverse\(.*?)`", it.prose)[1]).value
    assert not {"zzzzzz", "xqxqxq", "jihgfedcba"} & set(tried)


@pytest.mark.slow
def test_transformers():
    it = Lesson(13).run()
    best = it.history.val_loss[-1]
    assert best < it.bigram - 0.2
    assert np.allclose(it.maps.sum(axis=2), 1) and not np.triu(it.maps, 1).any()
    medians = {name: np.median(row) for name, row in it.scores.items()}
    assert medians["CNN"] >= 0.96 and 0.9 < medians["ViT, 16 patches"] < medians["CNN"]
    assert medians["ViT, 16, no positions"] < medians["ViT, 16 patches"] - 0.1

    samples = it.answer("Peeking").value
    assert it.cheated.loss[-1] < 0.05 and not set(samples) & set(it.words)
    cnn, vit = map(np.median, it.answer("shuffled").value)
    assert medians["CNN"] - 0.05 < cnn < medians["CNN"]
    assert vit == approx(medians["ViT, 16 patches"], abs=0.03)


@pytest.mark.slow
def test_pretraining():
    it = Lesson(14).run()
    assert [p.data for p in it.reader[0].parameters()] == [
        p.data for p in it.source[0].parameters()
    ]
    assert it.accuracy(it.reader) > 0.6
    frozen, scratch = it.means["loaded, frozen"], it.means["from scratch"]
    assert all(frozen[:2] > scratch[:2] + 0.08) and frozen[2] < scratch[2] + 0.06
    assert it.by_backward.any() and np.allclose(it.by_backward, it.by_formula)
    assert it.scores["pre-trained"] > 0.93 and it.scores["no pre-training"] < 0.5
    assert it.scores["no pre-training, well scaled"] > it.scores["pre-trained"] - 0.01

    assert it.answer("new_body().freeze()").value == approx(0.5, abs=0.07)
    assert it.answer("narrow").value == approx(0.5, abs=0.07)


@pytest.mark.slow
def test_your_own_loop():
    it = Lesson(15).run()
    eager, compiled = map(numbers, it.output("one_by_one =").text.splitlines())
    assert eager == compiled
    plain, clipped, scheduled = it.held_out.values()
    assert plain > 1e3 and 3 * scheduled < clipped < 10 and scheduled < 0.015
    assert 0.03 < np.mean(it.normalised[-50:]) < it.normalised[0] / 5
    whole = it.edited({"len(X), 64,": "len(X), len(X),"}).run([it.index("normalised =")])
    assert whole.normalised[-1] < 0.015  # so it is the changing batches that hold the loss up
    mu, sigma, dz = Value(0.5), Value(0.8), 2 * (0.5 + 0.8 * -1.5 - 2)
    assert it.one_draw(mu, sigma, -1.5).grad([mu, sigma]) == approx([dz, dz * -1.5])
    rebuilt = 1 / (1 + np.exp(-predict(it.vae.decoder, it.codes, compiled=True)))
    blur = it.images.mean(axis=0)
    assert np.mean((rebuilt - it.held_images) ** 2) < 0.7 * np.mean((blur - it.held_images) ** 2)
    centres = np.array([it.codes[it.held_labels == digit].mean(axis=0) for digit in range(10)])
    nearness = -np.linalg.norm(it.codes[:, None] - centres, axis=2)
    assert losses.accuracy(nearness, it.held_labels) > 0.5
    swing = math.sqrt(9 - 0.25)
    by_hand = np.exp(-it.ts / 2) * (np.cos(swing * it.ts) + np.sin(swing * it.ts) / (2 * swing))
    assert it.exact(it.ts) == approx(by_hand)
    assert it.worst < 0.03

    bare = it.with_answer({"return rebuilding + penalty": "return rebuilding"}, ["codes ="])
    sigmas = [np.exp(predict(run.vae.encoder, it.held_images[:50])[:, 2:]) for run in (bare, it)]
    assert sigmas[0].mean() < sigmas[1].mean() / 5 and bare.codes.std() > 2 * it.codes.std()
    loss = "return 10 * law(times)"
    still = it.with_answer({f"{loss} + wrong_start(spring)": loss})
    assert abs(predict(still.spring, it.times - 2)).max() < 0.05
