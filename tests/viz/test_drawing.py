import random
from functools import partial

import graphviz
import pytest
from student import Student
from viz_examples import AWKWARD_LABELS, boxes, diamond, neuron, texts

from micrograd import Value, dot, draw_dot, nn, no_grad
from micrograd.viz import graphviz_process


def test_shows_label_operation_data_and_gradient_with_no_system_graphviz(monkeypatch):
    monkeypatch.setenv("PATH", "")
    *_, y = diamond()
    y.backward()
    drawing = draw_dot(y)
    assert isinstance(drawing, graphviz.Digraph)
    shown = boxes(drawing._repr_mimebundle_()["image/svg+xml"])
    assert shown["a"] == ["data", "3", "grad", "4"]
    assert shown["h = a * 2"] == ["data", "6", "grad", "2"]
    assert shown["2"] == []


def test_render_and_pipe(tmp_path):
    drawing = draw_dot(diamond()[2], rankdir="TB")
    assert drawing.render(tmp_path / "g", cleanup=True) == str(tmp_path / "g.svg")
    assert (tmp_path / "g.svg").read_bytes() == drawing.pipe()
    drawing.render(outfile=tmp_path / "h.png")
    assert (tmp_path / "h.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(graphviz.FileExistsError):
        drawing.render(tmp_path / "g", raise_if_result_exists=True)


def test_extreme_numbers_stay_legible():
    y = Value(1e-300, label="tiny") * Value(-1.2345e300, label="huge")
    y.backward()
    shown = boxes(draw_dot(y).pipe())
    assert shown["tiny"][1] == shown["huge"][3] == "1e-300"
    assert float(shown["huge"][1]) == pytest.approx(-1.2345e300, rel=1e-3)


def test_labels_appear_as_typed():
    leaves = [Value(1, label=label) for label in [*AWKWARD_LABELS, "two\nlines\x00", 7]]
    shown = texts(draw_dot(sum(leaves)).pipe())
    assert {*AWKWARD_LABELS, r"two\nlines\x00", "7"} <= set(shown)


def test_kinds_of_node_differ_in_more_than_colour():
    model = nn.Neuron(1)
    source = draw_dot(model([Value(1)]) * 2, model=model).source
    nodes = [line for line in source.splitlines() if "class=" in line]
    styles = {line.split("class=")[1].split()[0]: line.split("style=")[1] for line in nodes}
    assert set(styles) == {"leaf", "parameter", "constant", "computed"}
    assert len(set(styles.values())) == 4


@pytest.mark.parametrize("cls", [Value, Student])
def test_a_plus_a_has_two_edges(cls):
    a = cls(1)
    assert draw_dot(a + a).source.count("n0 -> n1") == 2


def test_a_small_dot_lists_its_products_and_a_large_one_counts_them():
    w, x, b = Value(2, label="w"), Value(-3, label="x"), Value(1, label="b")
    lines = boxes(draw_dot(dot([w, x], [x, 4], b)).pipe())["v1 = dot"]
    assert [" ".join(line.split()) for line in lines[:3]] == [
        "w * x 2 × (-3)",
        "+ x * 4 -3 × 4",
        "+ b 1",
    ]
    assert "20 products + bias" in draw_dot(dot([w] * 20, [x] * 20, b)).source


def test_results_without_inputs_say_where_they_came_from():
    with no_grad():
        cut = Value(2) * 3
    assert "= *(…)" in draw_dot(cut + Value(1).detach()).source


def twins(cls, hide_closures):
    leaves = [cls(1.0) for _ in range(6)]
    random.shuffle(leaves)  # their addresses, and so their order in a set, differ on each call
    a, b, c, d, e, f = leaves
    nodes = [a + b, c * d, e * f, a * 2]
    nodes += [nodes[0] * nodes[1], nodes[2] + nodes[3]]
    nodes += [nodes[4] + nodes[5]]
    for node in nodes if hide_closures else ():
        node._backward = partial(node._backward)
    return nodes[-1]


@pytest.mark.parametrize(("cls", "hide"), [(Value, False), (Student, False), (Student, True)])
def test_the_same_graph_gives_the_same_picture(cls, hide):
    graphs = [twins(cls, hide) for _ in range(40)]
    assert len({draw_dot(y).source for y in graphs}) == 1
    assert draw_dot(graphs[0]).pipe() == draw_dot(graphs[1]).pipe()


def test_a_class_with_no_backward_pass_yet_draws():
    class Early:
        def __init__(self, data, inputs=(), op=""):
            self.data, self._prev, self._op = data, set(inputs), op

    shown = boxes(draw_dot(Early(-1, (Early(2), Early(3)), "-")).pipe())
    assert shown == {"2": [], "3": [], "v1 = 2 - 3": ["data", "-1"]}


def test_a_students_subtraction_reads_the_right_way_round():
    assert "v2 = v1 - x" in draw_dot(10 - Student(3, label="x")).source


def test_names_come_from_a_namespace_and_change_no_label():
    xs = [Value(1), Value(2), Value(3, label="mine")]
    y = xs[0] * xs[1] + xs[2]
    namespace = {"_": y, "xs": xs, "v1": xs[1], "other": xs[2], "y": y}
    shown = boxes(draw_dot(y, names=namespace).pipe())
    assert set(shown) == {"xs[0]", "v1", "mine", "v2 = xs[0] * v1", "y = v2 + mine"}
    assert y.label == ""


def test_near_shows_a_part_of_a_graph_too_large_to_draw():
    chain = [Value(0.5)]
    for _ in range(3000):
        chain.append(chain[-1].sin())
    with pytest.raises(ValueError, match="more than 1,000 nodes.*model=.*near="):
        draw_dot(chain[-1])
    assert set(boxes(draw_dot(chain[-1], near=chain[9], depth=1).pipe())) == {
        "… 1 input", "v9 = sin(v8)", "v10 = sin(v9)", "v11 = sin(v10)", "… 1 user",
    }  # fmt: skip


def test_a_slow_layout_is_stopped(monkeypatch):
    monkeypatch.setattr(graphviz_process, "TIME_LIMIT", 0.001)
    with pytest.raises(TimeoutError, match="near="):
        draw_dot(Value(1)).pipe()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"root": 3.0}, TypeError, "lacks data"),
        ({"root": [Value(1)]}, TypeError, "one of its items"),
        ({"rankdir": "up"}, ValueError, "rankdir"),
        ({"fold": "layers"}, ValueError, "pass model="),
        ({"fold": "layer"}, ValueError, "'neurons', 'layers'"),
        ({"near": Value(1)}, ValueError, "not in this graph"),
        ({"depth": -1}, ValueError, "depth"),
        ({"names": ["x"]}, TypeError, "globals"),
        ({"model": "mlp"}, TypeError, "parameters"),
        ({"model": nn.Neuron(1)}, ValueError, "None of this model's parameters"),
    ],
)
def test_bad_input(options, error, message):
    with pytest.raises(error, match=message):
        draw_dot(**{"root": neuron()["o"], **options})
