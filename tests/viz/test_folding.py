"""Graphs of real networks: folding them, and finding out why they do not learn."""

import math
import random
import re
from statistics import fmean

import pytest
from matplotlib.figure import Figure
from student import Student
from viz_examples import batch_loss, boxes, texts

from micrograd import Value, backprop, dot, draw_dot, losses, nn
from micrograd.viz import first_non_finite, gradients_by_layer


def titles(drawing):
    return re.findall("<b>(.*?)</b>", drawing.source)


def reading(lines, key):
    return pytest.approx(float(lines[lines.index(key) + 1]), rel=1e-3)


def size(values, attribute="grad"):
    return fmean(abs(getattr(x, attribute)) for x in values)


def test_folds_only_as_far_as_it_must():
    def drawn(sizes, **options):
        model = nn.MLP(2, sizes)
        return titles(draw_dot(model([1, 2]), model=model, **options))

    assert "layers.0.neurons.1.w.0" in drawn([2, 1])
    assert "L1.n3 ReLU" in drawn([4, 4, 1])
    assert drawn([16, 16, 1]) == ["inputs", "layers.0", "layers.1", "layers.2"]
    assert "L1.n15 ReLU" in drawn([16, 16, 1], fold="neurons")
    assert "layers.1.neurons.15.b" in drawn([16, 16, 1], fold=False)


@pytest.mark.parametrize(
    "penalty",
    [
        lambda ps: 0,
        lambda ps: 0.01 * sum(p * p for p in ps),
        lambda ps: sum(0.01 * p * p for p in ps),
        lambda ps: sum(abs(p) + p**2 for p in ps),
        lambda ps: dot(ps, ps),
    ],
)
def test_a_layers_numbers_are_those_of_its_outputs_and_parameters(penalty):
    model = nn.MLP(2, [5, 1], activation="tanh")
    hidden = [model.layers[0]([k, 1 - k / 3]) for k in range(4)]
    outputs = [model.layers[1](h) for h in hidden]
    loss = sum(losses.hinge(o, -1) for o in outputs) + penalty(model.parameters())
    played = boxes(backprop(loss, model=model, fold="neurons").svg())
    assert "L0.n4 tanh" in played
    played = boxes(backprop(loss, model=model, fold="layers").svg())
    loss.backward()
    assert played == boxes(draw_dot(loss, model=model, fold="layers").pipe())
    for k, values in enumerate([sum(hidden, []), outputs]):
        lines = played[f"layers.{k}"]
        assert f"{len(values)} outputs" in lines
        assert size(values, "data") == reading(lines, "mean |data|")
        assert size(values) == reading(lines, "mean |grad|")
        assert size(model.layers[k].parameters()) == reading(lines, "mean |param grad|")


def test_between_neurons_the_player_shows_the_chain_rule():
    model = nn.MLP(2, [2, 1], activation="tanh")
    hidden = model.layers[0]([0.5, -1])
    out = model.layers[1](hidden)
    steps = backprop((out - 1) ** 2, model=model, fold="neurons")
    k = [step.node for step in steps].index(out)
    row = next(line for line in texts(steps.svg(k)) if line.startswith("L0.n1  "))
    weight = model.layers[1].neurons[0].w[1].data
    expected = [steps.grad(out), weight, steps.grad(hidden[1]), 0, steps.grad(hidden[1])]
    assert [float(cell) for cell in row.split()[1:]] == pytest.approx(expected, rel=1e-3)


def test_a_mistake_plays_on_a_folded_graph():
    model = nn.MLP(2, [16, 1])
    steps = backprop(batch_loss(model, 3), mistake="stale", model=model, fold="layers")
    lines = boxes(steps.svg())["layers.0"]
    wrong = float(lines[lines.index("mean |param grad|") + 1].removeprefix("✗ "))
    assert wrong / 2 == reading(lines, "mean |param right|")
    assert "First wrong step" in steps.svg(steps.first_wrong)


class Unit:
    def __init__(self, n):
        self.ws, self.bias = [Student(random.uniform(-1, 1)) for _ in range(n)], Student(0.1)

    def __call__(self, xs):
        return sum((w * x for w, x in zip(self.ws, xs)), self.bias).tanh()

    def parameters(self):
        return [*self.ws, self.bias]


class Row:
    def __init__(self, n, m):
        self.units = [Unit(n) for _ in range(m)]

    def parameters(self):
        return [p for unit in self.units for p in unit.parameters()]


class Net:
    def __init__(self):
        self.first, self.last = Row(3, 4), Row(4, 1)

    def parameters(self):
        return self.first.parameters() + self.last.parameters()


def test_a_students_own_network_folds():
    net = Net()
    hidden = [unit([1.0, 2.0, -1.0]) for unit in net.first.units]
    out = net.last.units[0](hidden)
    loss = (1 - out) * (1 - out)
    loss.backward()
    shown = boxes(draw_dot(loss, model=net).pipe())
    for name, node in [("first.units.2 tanh", hidden[2]), ("last.units.0 tanh", out)]:
        assert node.data == reading(shown[name], "data")
        assert node.grad == reading(shown[name], "grad")
    assert [layer.name for layer in gradients_by_layer(loss, net)] == ["first", "last"]


def test_a_convolutional_network_folds():
    model = nn.Sequential(
        nn.Conv2d(1, 2, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(8, 3)
    )
    image = [[[random.random() for _ in range(6)] for _ in range(6)]]
    loss = losses.cross_entropy(model(image), 1)
    shown = boxes(backprop(loss, model=model, fold="layers").svg())
    assert list(shown) == ["inputs", "layers.0", "layers.4", "result"]
    assert shown["layers.0"][1:3] == ["20 parameters", "8 outputs"]
    assert shown["layers.4"][:3] == ["Linear", "27 parameters", "3 outputs"]
    assert "L0[1] max" in titles(draw_dot(loss, model=model, fold="neurons"))


class Reader(nn.Module):
    def __init__(self, body):
        self.embed, self.body, self.head = nn.Embedding(5, 4), body, nn.Linear(4, 2)

    def __call__(self, tokens):
        sequence = self.body(self.embed(tokens))
        return self.head((sequence[0] if isinstance(sequence, tuple) else sequence)[-1])


@pytest.mark.parametrize(
    ("body", "layers"),
    [
        (lambda: nn.LSTM(4, 4), ["cells.0"]),
        (
            lambda: nn.TransformerEncoderLayer(4, 2, 6, dropout=0.0),
            ["self_attn", "self_attn.out_proj", "norm1", "linear1", "linear2", "norm2"],
        ),
    ],
)
def test_sequence_models_fold(body, layers):
    model = Reader(body())
    loss = losses.cross_entropy(model([1, 3, 1]), 0)
    expected = ["embed", *(f"body.{name}" for name in layers), "head"]
    shown = list(boxes(backprop(loss, model=model, fold="layers").svg()))
    assert [name for name in shown if name != "inputs"] == [*expected, "result"]
    assert [layer.name for layer in gradients_by_layer(loss, model)] == expected
    assert "head[1]" in titles(draw_dot(loss, model=model, fold="neurons"))


def test_gradients_by_layer_finds_dead_relus():
    model = nn.MLP(2, [4, 4, 1])
    for k, neuron in enumerate(n for layer in model.layers for n in layer.neurons):
        neuron.b.data = -500.0 if k in (4, 6) else 20.0
    loss = batch_loss(model, 10)
    report = gradients_by_layer(loss, model)
    assert not any(p.grad for p in model.parameters())
    loss.backward()
    assert [layer.size for layer in report] == pytest.approx(
        [size(layer.parameters()) for layer in model.layers]
    )
    assert [layer.dead for layer in report] == [[], [f"layers.1.neurons.{k}" for k in (0, 2)], []]
    assert repr(report).splitlines()[2].endswith("← dead ReLUs")
    living, means, silent = report.plot(Figure().subplots()).lines
    assert [len(line.get_xdata()) for line in (living, means, silent)] == [7, 3, 2]


@pytest.mark.filterwarnings("error")
def test_a_network_with_no_gradient_at_all_still_plots():
    model = nn.MLP(2, [3, 1])
    report = gradients_by_layer(batch_loss(model, 2) * 0, model)
    assert repr(report).endswith("← no gradient")
    ax = report.plot(Figure().subplots())
    ax.figure.draw_without_rendering()
    assert len(ax.lines[-1].get_xdata()) == 4


def test_gradients_by_layer_finds_vanishing_gradients_and_skips_frozen_layers():
    model = nn.MLP(2, [4] * 8 + [1], activation="sigmoid")
    for p in model.layers[0].parameters():
        p.requires_grad = False
    lines = repr(gradients_by_layer(batch_loss(model, 5), model)).splitlines()
    assert lines[1].startswith("layers.1") and lines[1].endswith("← vanishing")
    assert "←" not in lines[-1]


@pytest.mark.parametrize("cls", [Value, Student])
def test_first_non_finite_value(cls):
    big = cls(1e200) * 1e200
    found = first_non_finite(big * 0 + 1)
    assert (found.node, found.phase) == (big, "forward")
    assert first_non_finite(cls(1e100) * 1e200) is None


def test_first_non_finite_parameter_and_gradient():
    model = nn.MLP(2, [2, 1])
    model.layers[0].neurons[1].w[0].data = math.nan
    assert "layers.0.neurons.1.w.0 is nan" in str(first_non_finite(model([1, 1]), model=model))
    root = (Value(1) - 1).sqrt()
    found = first_non_finite(root * 2)
    assert (found.node, found.phase) == (root, "backward")


def test_gradients_by_layer_lists_a_layer_that_is_cut_off():
    model = nn.MLP(2, [3, 3, 1], activation="tanh")
    hidden = [h.data for h in model.layers[0]([1, 2])]
    report = gradients_by_layer(model.layers[2](model.layers[1](hidden)), model)
    assert [(layer.name, layer.cut) for layer in report] == [
        ("layers.0", True), ("layers.1", False), ("layers.2", False),
    ]  # fmt: skip
    assert repr(report).splitlines()[1].endswith("← cut from the graph")
    assert "cut off" in report.plot(Figure().subplots()).get_xticklabels()[0].get_text()


def test_neurons_stand_in_order_with_their_details_on_a_click():
    model = nn.MLP(2, [12, 3], activation="tanh")
    steps = backprop(losses.cross_entropy(model([1, 2]), 2), model=model)
    diagram = steps._timeline.diagram
    names = [[diagram.boxes[b].name for b in column] for column in diagram.columns]
    assert names == [["1", "2"], [f"L0.n{k}" for k in range(12)], ["L1.n0", "L1.n1", "L1.n2"]]
    assert boxes(steps.svg())["L0.n3 tanh"][::2] == ["data", "grad"]
    clicked = "\n".join(steps._timeline.explanations()[diagram.columns[1][3]])
    assert "layers.0.neurons.3: neuron → tanh, 3 parameters" in clicked and "L0.n3.w.1" in clicked


def test_a_layers_caption_tells_what_it_received_from_what_it_passes_back():
    model = nn.MLP(2, [5, 3, 1], activation="tanh")
    steps = backprop(batch_loss(model, 2), model=model, fold="layers")
    (text,) = (f.text for f in steps._timeline.frames if f.heading == "Backward: layers.1")
    assert "has received 6 gradients" in text and "passes back 10 gradients" in text


@pytest.mark.parametrize("examples", [1, 4])
@pytest.mark.parametrize("fold", ["neurons", "layers"])
@pytest.mark.parametrize("mistake", ["overwrite", "unsorted", "stale"])
def test_the_first_wrong_step_comes_first_and_names_what_is_drawn(mistake, fold, examples):
    model = nn.MLP(2, [3, 3, 1], activation="tanh")
    frames = backprop(batch_loss(model, examples), mistake, model=model, fold=fold)._timeline.frames
    (first,) = (k for k, frame in enumerate(frames) if frame.alert)
    assert frames[first].alert.startswith("First wrong step")
    assert not any(change.state == "wrong" for frame in frames[:first] for change in frame.changes)
    assert not re.search(r"\bv\d", frames[first].alert + frames[-1].text)


@pytest.mark.parametrize("width", [4, 30])
def test_a_neurons_forward_step_shows_its_arithmetic(width):
    neuron = nn.Neuron(width, nonlin=False)
    y = neuron(range(width))
    frame = backprop(y)._timeline.frames[1]
    assert frame.text.count("inputs)") <= 1
    assert float(frame.table[3][3]) == pytest.approx(2 * neuron.w[2].data, rel=1e-3)
    assert float(frame.table[-1][-1]) == pytest.approx(y.data, rel=1e-3)
