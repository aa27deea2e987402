import random
import shutil
import sys
from functools import partial
from xml.etree import ElementTree

import graphviz
import pytest
from student import Student
from viz_examples import AWKWARD_LABELS, SVG, batch_loss, boxes, diamond, neuron, texts

from micrograd import Value, backprop, dot, draw_dot, nn, no_grad, optim
from micrograd.viz import graphviz_process
from micrograd.viz.player import geometry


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


def test_after_a_step_the_recorded_number_shows_and_the_change_is_marked():
    w, x = Value(0.5, label="w"), Value(2, label="x")
    y = w * x
    y.backward()
    optim.SGD([w], lr=0.4).step()
    shown = boxes(draw_dot(y).pipe())
    assert shown["w"] == ["data", "0.5", "changed to", "-0.3", "grad", "2"]
    assert shown["x"] == ["data", "2", "grad", "0.5"]


def test_a_class_with_names_of_its_own_draws():
    class Scalar:
        def __init__(self, data, parents=()):
            self.data, self.parents, self.grad = data, parents, None

    shown = boxes(draw_dot(Scalar(21, (Scalar(3), Scalar(7)))).pipe())
    assert shown["v3 = v1 * v2"] == ["data", "21", "grad", "0"]


@pytest.fixture(params=["pygraphviz", "the system's dot"])
def either_graphviz(request, monkeypatch):
    if request.param != "pygraphviz":
        if not shutil.which("dot"):
            pytest.skip("Graphviz is not installed on the system.")
        monkeypatch.setitem(sys.modules, "pygraphviz", None)
    geometry._laid_out.cache_clear()


@pytest.mark.parametrize("rankdir", ["LR", "RL", "TB", "BT"])
def test_neurons_stand_in_order(either_graphviz, rankdir):
    model = nn.MLP(3, [4, 5, 1])
    loss = batch_loss(model, 2, width=3)
    options = {"model": model, "fold": "neurons", "rankdir": rankdir}
    axis = "y" if rankdir in ("LR", "RL") else "x"
    for svg in (draw_dot(loss, **options).pipe(), backprop(loss, **options).svg()):
        lines = ElementTree.fromstring(svg).iter(f"{SVG}text")
        places = {text.text.split()[0]: float(text.get(axis)) for text in lines if text.text}
        for layer, size in [(0, 4), (1, 5)]:
            found = [places[f"L{layer}.n{k}"] for k in range(size)]
            assert found == sorted(set(found))


def test_with_no_graphviz_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(ImportError, match="(?s)pip install pygraphviz.*apt install graphviz"):
        draw_dot(Value(1)).pipe()


def test_a_pygraphviz_on_sys_path_is_used_and_its_missing_library_named(monkeypatch, tmp_path):
    (tmp_path / "pygraphviz").mkdir()
    (tmp_path / "pygraphviz" / "__init__.py").write_text("raise ImportError('no libX11.so.6')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "pygraphviz", raising=False)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(ImportError, match="(?s)no libX11.so.6.*apt install libglib"):
        draw_dot(Value(1)).pipe()


def test_slides_are_of_one_size_and_hold_their_text():
    slides = [ElementTree.fromstring(slide) for slide in backprop(neuron()["o"], lr=0.1).slides()]
    ((width, height),) = {(int(slide.get("width")), int(slide.get("height"))) for slide in slides}
    for text in (text for slide in slides for text in slide.iter(f"{SVG}text")):
        assert 0 < float(text.get("x")) < width and 10 < float(text.get("y")) < height


@pytest.mark.parametrize("rankdir", ["LR", "TB"])
def test_a_steady_geometry_is_laid_out_once_for_any_numbers(monkeypatch, rankdir):
    layouts, run = [], graphviz_process.run_graphviz
    monkeypatch.setattr(graphviz_process, "run_graphviz", lambda *a: layouts.append(a) or run(*a))
    geometry._laid_out.cache_clear()
    places = []
    for number in (0, 1, -2 / 3, 12345.678, -1.2345e-7):
        w, x = Value(number, label="w"), Value(-number / 7, label="x")
        y = dot([w, x], [x, w * w], w).tanh() * x
        steady = geometry.Geometry(backprop(y, lr=0.1, rankdir=rankdir)._timeline, steady=True)
        places.append((steady.width, steady.height, steady.boxes))
    assert len(layouts) == 1
    assert all(place == places[0] for place in places)


def test_unknown_arguments_are_refused(tmp_path):
    drawing = draw_dot(Value(1) * 2)
    with pytest.raises(TypeError, match="fromat"):
        drawing.render(tmp_path / "graph", fromat="png")
    with pytest.raises(TypeError, match="dpi"):
        drawing.pipe("png", dpi=300)
    assert not list(tmp_path.iterdir())
