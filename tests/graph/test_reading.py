"""Reading, watching and judging the graphs of classes in every style."""

import math
import random
from types import SimpleNamespace

import pytest
from engines import CLOSURES, NAMELESS, RIGHT, STORED, build

from micrograd import Value
from micrograd.graph.readers.observing import observe_backward
from micrograd.graph.readers.reading import Graph, GraphTooLarge, check_node
from micrograd.graph.readers.structure import fields
from micrograd.graph.readers.sweep import gradients

every_style = pytest.mark.parametrize("source", RIGHT.values(), ids=RIGHT)


def true_grads(graph):
    return [gradients(graph)[i] for i in range(len(graph))]


def trusted(graph):
    return [i for i, record in enumerate(graph.records) if record.trusted]


def op_name(node):
    return Graph(node).ops[-1]


def random_graph(cls, seed):
    rng = random.Random(seed)
    nodes = [cls(rng.uniform(-1, 1)) for _ in range(3)]
    for _ in range(8):
        a, b = nodes[-1], rng.choice(nodes)
        nodes.append(rng.choice([lambda: a + b, lambda: b * a, a.tanh])())  # noqa: B023
    return nodes


@every_style
@pytest.mark.parametrize("seed", range(5))
def test_every_style_reads_as_our_own_value_does(source, seed):
    ours, theirs = random_graph(Value, seed), random_graph(build(source), seed)
    ours[-1].backward()
    graph, reference = Graph(theirs[-1]), Graph(ours[-1])
    assert (graph.inputs, graph.ops) == (reference.inputs, reference.ops)

    before = [fields(node) for node in graph.nodes], dict(vars(type(theirs[0])))
    right = pytest.approx([node.grad for node in reference.nodes], rel=1e-4, abs=1e-6)
    seen = observe_backward(graph)
    assert (seen.seed, seen.error, seen.grads) == (1, None, right)
    assert (trusted(graph), true_grads(graph)) == ([], right)
    for i in range(len(graph)):
        true = gradients(graph, of=i, order=[i])
        for j, slope in zip(*graph.claimed(i)):
            assert slope == pytest.approx(true[j], rel=1e-4)
    for turn in seen.turns:
        assert {write.position for write in turn.writes} <= set(graph.inputs[turn.position])
    if "share" not in source:
        assert sorted(t.position for t in seen.turns) == [i for i, x in enumerate(graph.ops) if x]
    for node, held in zip(graph.nodes, before[0]):
        assert fields(node).keys() == held.keys()
        assert all(getattr(node, name) is content for name, content in held.items())
    assert vars(type(theirs[0])).keys() - {"__slotnames__"} == before[1].keys() - {"__slotnames__"}
    theirs[-1].backward()  # a tape, too, is as it was
    assert [node.grad for node in graph.nodes] == right


def diamond(cls):
    a, b = cls(-2.0), cls(3.0)
    graph = Graph((a * b) * (a + b))
    return graph, graph.find(a), graph.find(b)


@pytest.mark.parametrize("source", [CLOSURES, STORED], ids=["closures", "stored"])
@pytest.mark.parametrize("slip", [("+=", "="), ("reversed(order)", "order"), ("= 1.0\n", "\n")])
def test_a_wrong_pass_is_recorded_as_it_happens(source, slip):
    graph, a, b = diamond(build(source, *slip))
    seen = observe_backward(graph)
    graph.nodes[-1].backward()
    assert seen.grads == [node.grad for node in graph.nodes] != true_grads(graph)
    assert (true_grads(graph)[a], true_grads(graph)[b]) == (-3, -8)
    assert all(w.adds != (slip[1] == "=") for turn in seen.turns for w in turn.writes)
    assert len(seen.turns) == 3


@pytest.mark.slow
def test_a_node_that_runs_twice_has_two_turns():
    cls = build(CLOSURES, "if id(node) not in seen", "if True", "set(inputs)", "inputs")
    h = cls(0.5).tanh()
    assert [turn.position for turn in observe_backward(Graph(h + h)).turns] == [2, 1, 1]
    for _ in range(60):
        h = h + h
    assert observe_backward(Graph(h)).capped


def test_an_exception_is_kept_with_the_turns_before_it():
    cls = build(CLOSURES, "(1 - out.data ** 2)", "slope")
    seen = observe_backward(Graph(cls(0.5).tanh() * 2))
    assert isinstance(seen.error, NameError)
    assert (len(seen.turns), seen.grads[1]) == (1, 2)


@pytest.mark.parametrize("source", [CLOSURES, STORED, RIGHT["a dataclass of pairs"]])
def test_a_class_with_no_backward_yet_is_run_in_the_right_order(source):
    graph, a, b = diamond(build(source, "def backward", "def _later"))
    seen = observe_backward(graph)
    assert (seen.grads[a], seen.grads[b]) == (-3, -8)


@pytest.mark.parametrize(
    ("source", "slip"),
    [(CLOSURES, "out.data ** 2"), (NAMELESS, "out.data ** 2"), (STORED, "t * t")],
)
def test_the_truth_does_not_depend_on_their_rule(source, slip):
    graph = Graph(build(source, slip, "0.5")(0.3).tanh() ** 2)
    assert true_grads(graph)[0] == pytest.approx(2 * math.tanh(0.3) / math.cosh(0.3) ** 2)
    assert not trusted(graph)


def test_an_unknown_function_is_declared_unknown():
    named = build(CLOSURES, "math.tanh", "math.atan", "tanh", "atan")
    assert trusted(Graph(named(2.0).atan())) == [1]
    assert trusted(Graph(build(STORED, "math.tanh", "math.atan")(2.0).tanh())) == [1]


def test_names_are_guessed_only_where_they_are_clear():
    cls = build(STORED)
    two = cls(2.0)
    assert [op_name(x) for x in (two + 2, two * 2, two**3, two)] == ["+", "*", "**3", ""]
    assert op_name(build(RIGHT["constants without nodes"])(2.0) * 2) == ""
    assert Graph(two + two).inputs[-1] == (0, 0)


def test_a_limit_stops_the_reading():
    y = sum(Value(1.0) for _ in range(10))
    assert len(Graph(y, limit=21)) == 21
    with pytest.raises(GraphTooLarge):
        Graph(y, limit=20)


def test_an_unreadable_class_is_told_what_was_looked_for():
    forgetful = build(STORED, "V(data, inputs, slopes)", "V(data)")
    with pytest.raises(TypeError, match="cannot find the inputs of a V. It looked for an attr"):
        check_node(forgetful(1.0) + 2, "draw_dot")
    with pytest.raises(TypeError, match="lacks data. It keeps numbers in number, grad"):
        check_node(SimpleNamespace(number=1.0, grad=0.0), "draw_dot")


@pytest.mark.parametrize(
    ("source", "old", "freeing"),
    [
        (CLOSURES, "node._backward()", "node._backward = lambda: None; node._prev = set()"),
        (CLOSURES, "node._backward()", "node._prev.clear()"),
        (CLOSURES, "node._backward()", "del node._backward, node._prev"),
        (CLOSURES, "other.grad += self.data * out.grad", "out._prev.clear()"),
        (STORED, "slope * node.grad", "node.sources = node.slopes = ()"),
        (RIGHT["operation objects"], "send(node.grad)", "node.maker.operands = ()"),
    ],
    ids=range(6),
)
def test_a_class_that_frees_its_graph_gets_it_back(source, old, freeing):
    a = build(source, old, f"{old}; {freeing}")(2.0)
    y = a * a * a
    for _ in range(2):
        graph = Graph(y)
        assert observe_backward(graph).grads == true_grads(graph) == [12, 2, 1]
    y.backward()
    assert a.grad == 12
