import math
import re

import pytest
from student import Student
from viz_examples import AWKWARD_LABELS, boxes, diamond, neuron, random_graph, texts

from micrograd import Op, Value, backprop, dot, maximum, ops, take, where
from micrograd.engine import topological_order


@pytest.mark.parametrize("seed", range(30))
def test_records_exactly_what_the_engine_does_and_changes_nothing(seed, monkeypatch):
    y = random_graph(seed)
    nodes = topological_order(y)
    for node in nodes:
        node.grad = 7.0
    steps = backprop(y)
    assert all(node.grad == 7.0 for node in nodes)

    seen, original = [], Value._backward

    def watch(node):
        original(node)
        if node._prev:
            seen.append((node, {x: x.grad for x in node._prev if x.requires_grad}))

    for node in nodes:
        node.grad = 0.0
    with monkeypatch.context() as patch:
        patch.setattr(Value, "_backward", watch)
        y.backward()
    assert [(s.node, {f.input: f.after for f in s.flows}) for s in steps] == seen
    for flow in (flow for step in steps for flow in step.flows):
        assert flow.after == flow.before + flow.contribution
        assert flow.contribution == flow.upstream * flow.local
    for node in nodes[:-1]:
        terms = steps.explain(node)
        assert steps.grad(node) == terms.total == node.grad
        assert sum(flow.contribution for flow in terms.flows) == pytest.approx(node.grad)


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (lambda a, b: a.tanh(), ["1 − o²"]),
        (lambda a, b: a.sigmoid(), ["o·(1 − o)"]),
        (lambda a, b: a.relu(), ["1 if o > 0 else 0"]),
        (lambda a, b: a.cos(), ["−sin(a)"]),
        (lambda a, b: a * b, ["b", "a"]),
        (lambda a, b: a * -3, ["-3"]),
        (lambda a, b: a / b, ["1/b", "(−o)/b"]),
        (lambda a, b: a**2, ["2·a"]),
        (lambda a, b: a**3, ["3·a²"]),
        (lambda a, b: a**0, ["0"]),
        (lambda a, b: a**-1, ["(-1)·a⁻²"]),
        (lambda a, b: 2**a, ["o·log(2)"]),
        (lambda a, b: dot([a, 4], [b, a], b), ["b", "a", "4", "1"]),
        (lambda a, b: Op("cube", lambda x: x**3, lambda out, x: [3 * x**2])(a), ["3·a²"]),
    ],
)
def test_formulas_use_the_users_labels(f, expected):
    o = f(Value(0.5, label="a"), Value(2, label="b"))
    o.label = "o"
    flows = backprop(o)[0].flows
    assert [flow.formula for flow in flows] == [
        f"∂o/∂{flow.input.label} = {text}" for flow, text in zip(flows, expected, strict=True)
    ]


BUILT_IN = [op for op in vars(ops).values() if isinstance(op, Op) and op is not ops.detach]


@pytest.mark.parametrize("op", BUILT_IN, ids=repr)
def test_every_formula_evaluates_to_the_local_derivative(op):
    arity = {ops.dot: 3, ops.take: 3, ops.shift: 3}.get(op, op.derivatives.__code__.co_argcount - 1)
    numbers = {ops.take: [1, 2, 3], ops.require: [2, -1]}.get(op, [0.7, 1.3, -0.4])
    inputs = [Value(x, label=name) for x, name in zip(numbers[:arity], "abc")]
    o = op(*inputs)
    o.label = "o"
    scope = {"Φ": ops.normal_cdf, **vars(ops), **{x.label: x.data for x in [o, *inputs]}}
    for flow in backprop(o)[0].flows:
        code = flow.formula.split(" = ", 1)[1].replace(" = ", " == ")
        for written, python in {"−": "-", "·": "*", "²": "**2", "^": "**"}.items():
            code = code.replace(written, python)
        assert eval(code, scope) == pytest.approx(flow.local, rel=1e-3)


@pytest.mark.parametrize("rule", [lambda x: math.cos(x), lambda x: 1.0 if x > 0 else 0.0])
def test_a_rule_that_needs_numbers_has_no_formula(rule):
    (flow,) = backprop(Op("f", abs, lambda out, x: [rule(x)])(Value(1, label="x")))[0].flows
    assert (flow.formula, flow.local) == ("∂v1/∂x", rule(1))


def test_shows_the_pass_that_was_recorded():
    x = Value(3, label="x")
    y = x * x
    x.data = 10.0
    steps = backprop(y)
    assert boxes(steps.svg())["x"] == ["data", "3", "grad", "6"]


def test_infinite_slopes_and_cut_paths():
    x, z = Value(-1), Value(0)
    steps = backprop(x.relu().sqrt() + z.sqrt())
    assert (steps.grad(x), steps.grad(z)) == (0, math.inf)
    assert "Infinity" not in steps._repr_html_()  # which JSON.parse would refuse


def test_the_table_has_a_row_for_each_flow_and_repr_stays_short():
    a, _, y = diamond()
    assert str(backprop(y)).splitlines()[-1].split() == (
        ["3", "h", "=", "a", "*", "2", "a", "∂h/∂a", "=", "2", "2", "2", "4", "0", "4"]
    )
    deep = backprop(sum([a] * 3000))
    assert deep.grad(a) == 3000
    assert len(repr(deep).splitlines()) < 50 < 3000 < len(str(deep).splitlines())
    with pytest.raises(ValueError, match="more than 1,000 nodes"):
        deep.svg()


@pytest.mark.parametrize("cls", [Value, Student])
@pytest.mark.parametrize(
    ("mistake", "gradient", "first"),
    [(None, 4, None), ("overwrite", 2, 2), ("unsorted", 6, 2), ("stale", 8, 3)],
)
def test_mistakes(cls, mistake, gradient, first):
    a, _, y = diamond(cls)
    steps = backprop(y, mistake=mistake)
    if mistake == "stale" and cls is Student:
        first = 1  # its constants take gradients too, so one of those is the first stale leaf
    assert (steps.grad(a), steps.right_grad(a), steps.first_wrong) == (gradient, 4, first)
    assert a.grad == y.grad == 0
    if mistake:
        assert f"a.grad is {gradient} and should be 4" in str(steps)
    if mistake and cls is Value:
        assert boxes(steps.svg())["a"] == ["data", "3", "grad", f"✗ {gradient}", "right", "4"]
        assert ["First wrong step" in steps.svg(k) for k in (first - 1, first)] == [False, True]


@pytest.mark.parametrize("mistake", ["overwrite", "unsorted"])
def test_a_tree_hides_a_mistake(mistake):
    steps = backprop((Value(1) * 2).tanh() + Value(3).exp(), mistake=mistake)
    assert steps.first_wrong is None
    assert "hides the mistake" in str(steps)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("mistake", ["overwrite", "unsorted", "stale"])
def test_a_wrong_result_always_has_a_first_wrong_step(seed, mistake):
    y = random_graph(seed, size=8)
    steps = backprop(y, mistake=mistake)
    right = all(math.isclose(steps.grad(x), steps.right_grad(x)) for x in topological_order(y))
    assert right or steps.first_wrong is not None


def test_recursion_is_capped():
    y = Value(1.0)
    for _ in range(100):
        y = y + y
    steps = backprop(y, mistake="unsorted")
    assert steps.capped and len(steps) == 300
    assert "Recursion needs 1.268e30 steps" in repr(steps)  # 2¹⁰⁰ − 1


def test_static_pictures_tell_not_reached_from_zero(tmp_path):
    nodes = neuron()
    steps = backprop(nodes["o"], names=nodes)
    assert boxes(steps.svg(0))["u"] == ["data", "-1.5", "grad", ""]
    assert boxes(steps.svg(-1))["u"] == ["data", "-1.5", "grad", "0"]
    assert boxes(steps.svg(1))["x"][-1] == "-0.42 + …"
    assert any("∂o/∂n = 1 − o²" in line for line in texts(steps.svg(0)))
    sheet = boxes(steps.worksheet().save(tmp_path / "new" / "sheet.svg").read_bytes())
    assert all(data and not grad for _, data, _, grad in sheet.values())
    slides = list(steps.slides())
    assert len(slides) == 2 * len(steps) + 3
    assert len({tuple(re.findall('<rect class="outline"[^>]*>', s)) for s in slides}) == 1


@pytest.mark.parametrize("rankdir", ["LR", "TB"])
def test_near_plays_only_its_part_with_the_whole_graphs_gradients(rankdir):
    nodes = neuron()
    steps = backprop(nodes["o"], names=nodes, near=nodes["w"], depth=1, rankdir=rankdir)
    shown = boxes(steps.svg())
    assert set(shown) == {"w", "x", "p = w * x", "… 1 user"}
    assert float(shown["x"][-1]) == pytest.approx(steps.grad(nodes["x"]), rel=1e-3)
    with pytest.raises(ValueError, match="outside"):
        steps.svg(0)


def test_labels_stay_text_and_the_page_needs_no_network(tmp_path):
    y = sum(Value(1, label=label) for label in AWKWARD_LABELS)
    y.label = "</title><script>"
    steps = backprop(y)
    assert set(AWKWARD_LABELS) <= set(texts(steps.svg()))
    page = steps.save(tmp_path / "y.html").read_text(encoding="utf-8")
    assert page.count("<script") == page.count("</script>") == 2
    assert "<!--" not in page and "http" not in re.sub(r"base64,[^\"]*", "", page)


@pytest.mark.parametrize(
    "make",
    [
        lambda x: x,
        lambda x: take([x, x * 2], Value(1)),
        lambda x: where(x, maximum(x, 1), 0),
        lambda x: dot([x] * 30, range(30)),
        lambda x: x * math.nan,
    ],
)
def test_unusual_graphs_play(make):
    bundle = backprop(make(Value(2.0, label="x")))._repr_mimebundle_()
    assert "x" in boxes(bundle["image/svg+xml"])
    assert "NaN" not in re.search('json">(.*?)</script>', bundle["text/html"])[1]


def test_size_is_linear_and_300_nodes_stay_under_a_megabyte():
    def size(nodes):
        y = Value(0.5)
        for k in range(nodes // 3):
            y = (y * Value(1 + k / 1000)).tanh()
        return sum(len(text.encode()) for text in backprop(y)._repr_mimebundle_().values())

    small, large = size(150), size(300)
    assert large < 1_000_000 and large < 2.1 * small


def test_bad_input(tmp_path):
    *_, y = diamond()
    with pytest.raises(ValueError, match="'overwrite', 'unsorted', 'stale'"):
        backprop(y, mistake="oops")
    with pytest.raises(RuntimeError, match="detach"):
        backprop(y.detach())
    with pytest.raises(ValueError, match="not in this graph"):
        backprop(y).grad(Value(1))
    with pytest.raises(IndexError, match="from 0 to 3"):
        backprop(y).svg(4)
    with pytest.raises(ValueError, match=r"ends in \.html"):
        backprop(y).save(tmp_path / "notes.py")
    assert not list(tmp_path.iterdir())
