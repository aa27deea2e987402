"""What each stage of lesson 2 asks of each method."""

import re
from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any

from micrograd.graph.engine_check import features, forward
from micrograd.graph.engine_check.exam import examples, leaves, names
from micrograd.graph.engine_check.order import EQUAL_NODES, SECOND_PASS, graphs
from micrograd.graph.lesson_check.attempt import Attempt, same
from micrograd.graph.readers.watching import replaced

Task = Callable[[Attempt], None]  # raises Slip if the method does not do what it should
LEAVES = "a, b = Value(2.0), Value(-3.0)\n"
CUBE = 'a = Value(2.0)\ny = Value(8.0, (a,), "cube", (12.0,))'  # a node with one input
OP_NAMES = {"a + b": "+", "a * b": "*", "a.tanh()": "tanh", "a.exp()": "exp"}


def keeps_its_arguments(attempt: Attempt) -> None:
    if attempt.function is object.__init__:
        attempt.run("a = Value()")
        attempt.fail("no init")
    made = attempt.run('a, b = Value(2.5), Value(-3.0)\ny = Value(-7.5, (a, b), "*", (-3.0, 2.5))')
    kept = {"data": -7.5, "inputs": (made["a"], made["b"]), "op": "*", "slopes": (-3.0, 2.5)}
    for name, right in kept.items():
        attempt.subject = name
        if isinstance(attempt.read(f"y.{name}"), set | frozenset):
            attempt.fail("in a set", f"y.{name} is a set")
        attempt.expect(f"y.{name}", right, "not kept")
    for name, right in {"data": 2.5, "inputs": (), "op": "", "slopes": ()}.items():
        attempt.subject = name
        attempt.expect(f"a.{name}", right, "not its own")
    attempt.subject = "grad"
    attempt.expect("y.grad", 0.0, "starts above zero")
    attempt.subject = "data"
    attempt.run("a = Value(0.0000125)")
    attempt.expect("a.data", 0.0000125, "not kept")


def wraps_numbers(attempt: Attempt) -> None:
    for number in (2, 2.5):
        if not attempt.is_node(y := attempt.run(f"y = as_node({number})")["y"]):
            attempt.fail("not wrapped", f"y is {attempt.show(y)}, which is not a node")
        if not isinstance(y, attempt.cls):
            attempt.fail("old class", "y is a node of an earlier stage's class")
        attempt.expect("y.data", number, "not wrapped")
    a = attempt.run("a = Value(2.0)\ny = as_node(a)")["a"]
    attempt.expect("y", a, "wrapped again")


def calculates(attempt: Attempt) -> None:
    """The right number, in a new node that remembers the nodes it came from."""
    for inputs, expression, made in _each_example(attempt):
        y, right = made["y"], attempt.trial.right
        if not (attempt.is_node(y) and isinstance(getattr(y, "data", None), Real)):
            attempt.fail("no node", f"y is {attempt.show(y)}")
        if not isinstance(y, attempt.cls):
            attempt.fail("old class", "y is a node of an earlier stage's class")
        for x in inputs:
            attempt.expect(f"{x}.data", right[x].data, "changed input")
        number = right["y"].data
        mirrored = forward.swapped(attempt.method, number)
        attempt.expect("y.data", number, "wrong result", swapped_operands=mirrored)
        below = _graph(attempt, y)
        if lost := [x for x in inputs if id(made[x]) not in below]:
            attempt.fail("input left out", f"no chain of inputs leads from y back to {lost[0]}")
        if name := OP_NAMES.get(expression):
            nodes = tuple(made[x] for x in inputs)
            if not same(y.inputs, nodes[::-1]):
                attempt.expect("y.inputs", nodes, "not one node")
            attempt.expect("y.op", name, "wrong name")
        elif attempt.method == "__pow__":
            exponent = expression.split()[-1]
            if _names_another_operation(y.op, exponent):
                attempt.expect("y.op", f"**{exponent}", "wrong name")


def _names_another_operation(op: object, exponent: str) -> bool:
    """The task leaves a power's name free, but the pictures would believe a false one."""
    number = re.search(r"-?\d+\.?\d*", str(op))
    return op in ("+", "*") or (number is not None and float(number[0]) != float(exponent))


def has_slopes(attempt: Attempt) -> None:
    """Multiplied along each path, the slopes give the true derivatives. No pass is needed."""
    calculates(attempt)
    for inputs, _, made in _each_example(attempt):
        y = made["y"]
        for node in _graph(attempt, y).values():
            slopes = node.slopes
            result = f"{attempt.show(node)}.slopes is {attempt.show(slopes)}"
            if same(slopes, ()) and node.inputs:
                is_older = attempt.method in ("__radd__", "__rmul__")
                attempt.fail("bypasses stage 3" if is_older else "no slopes", result)
            if not isinstance(slopes, tuple | list) or len(slopes) != len(node.inputs):
                result += f", and its inputs are {attempt.show(node.inputs)}"
                attempt.fail("one slope each", result)
            if not all(isinstance(slope, Real) for slope in slopes):
                attempt.fail("slope is a node", result)
        attempt.trial.right["y"].backward()
        right = tuple(attempt.trial.right[x].grad for x in inputs)
        actual = tuple(_derivative(y, made[x]) for x in inputs)
        slip = "swapped slopes" if same(actual, right[::-1]) else "wrong slope"
        for x, should, got in zip(inputs, right, actual):
            if not same(got, should):
                result = f"the slope of y for {x} should be {should:.6g}, and is {got:.6g}"
                attempt.fail(slip, result)


def _each_example(attempt: Attempt) -> Iterator[tuple[str, str, dict[str, Any]]]:
    for op in features.OPERATIONS:
        if op.method == attempt.method and op is not features.BY_NAME["x ** y"]:
            twice = [((3.0,), f"a {op.name} a")] if op.name in ("+", "*") else []
            for point, expression in examples(op) + twice:
                attempt.subject = expression
                made = attempt.run(f"{leaves(point)}\ny = {expression}", compare=True)
                yield names(point), expression, made


def _graph(attempt: Attempt, root: Any) -> dict[int, Any]:
    """Each node that the root was made from, and the root, by id."""
    found, waiting = {}, [root]
    while waiting:
        node = waiting.pop()
        if id(node) not in found:
            found[id(node)] = node
            inputs = node.inputs
            if not (isinstance(inputs, tuple | list) and all(map(attempt.is_node, inputs))):
                attempt.fail("not inputs", f"{attempt.show(node)}.inputs is {attempt.show(inputs)}")
            if any(x is node for x in inputs):
                attempt.fail("changed input", f"{attempt.show(node)} is one of its own inputs")
            waiting += inputs
    return found


def _derivative(y: Any, x: Any) -> float:
    if y is x:
        return 1.0
    return sum(slope * _derivative(node, x) for node, slope in zip(y.inputs, y.slopes))


def takes_one_step(attempt: Attempt) -> None:
    step = "\ny.grad = 7.0\ny._backward()"
    if "_backward" in getattr(attempt.run("a = Value(2.0)")["a"], "__dict__", ()):
        attempt.fail("hidden", "a._backward is not the method of the class", "__init__")
    shared = LEAVES + "y = a * b\na.grad = 100.0  # from another node" + step
    is_inward = same(attempt.run(shared)["a"].grad, 100.0)
    attempt.expect("y.grad", 7.0, "wrong way" if is_inward else "own gradient changed")
    attempt.run(LEAVES + "y = a * b" + step)
    attempt.expect("a.data", 2.0, "changed number")
    attempt.expect("a.grad", -21.0, "wrong share", no_upstream=-3, no_local=7, no_share=0)
    attempt.expect("b.grad", 14.0, "wrong share", no_share=0)
    attempt.run(shared)
    attempt.expect("a.grad", 79.0, "wrong share", overwrites=-21)
    attempt.run("a = Value(2.0)\ny = a * a" + step)
    attempt.expect("a.grad", 28.0, "wrong share")
    attempt.run(LEAVES + "h = a * b\ny = h * 5" + step)
    attempt.expect("a.grad", 0.0, "goes further")
    attempt.run(CUBE + "\ny.grad = -7.0\ny._backward()")
    attempt.expect("a.grad", -84.0, "wrong share")
    attempt.run('a = Value(2.0)\ny = Value(0.0, (a, a), "-", (1.0, -1.0))' + step)
    attempt.expect("a.grad", 0.0, "wrong share")
    attempt.run("y = Value(2.0)  # it has no inputs" + step)


def makes_a_whole_pass(attempt: Attempt) -> None:
    step, turns = attempt.cls._backward, []

    def recorded(node: Any) -> None:
        if node.inputs:
            turns.append((id(node), node.grad))
        step(node)

    simplest = [((3.0, 5.0), "y = a * b"), ((3.0, 5.0, 7.0, 2.0), EQUAL_NODES[1]), EQUAL_NODES]
    with replaced(attempt.cls, "_backward", recorded):
        for point, lines in [*simplest, *graphs()]:
            turns.clear()
            y = attempt.run(f"{leaves(point)}\n{lines}\ny.backward()", compare=True)["y"]
            attempt.expect("y.grad", 1.0, "no seed")
            right, slip = attempt.trial.right, _slip(attempt, y, turns)
            for x in [*names(point), *({"h"} & right.keys())]:
                attempt.expect(f"{x}.grad", right[x].grad, slip)
        turns.clear()
        y = attempt.run(CUBE + "\ny.backward()")["y"]
        attempt.expect("a.grad", 12.0, _slip(attempt, y, turns))
    attempt.run(SECOND_PASS, compare=True)
    attempt.expect("a.grad", attempt.trial.right["a"].grad, "second pass")


def _slip(attempt: Attempt, y: Any, turns: list[tuple[int, float]]) -> str:
    """Which part of stage 5's task the recorded calls of _backward break."""
    order = [key for key, _ in turns]
    nodes = [node for node in _graph(attempt, y).values() if node.inputs]
    if attempt.trial.calls.count(("backward", False)) > 1:
        return "seeded again"
    if len(order) > len(set(order)):
        return "a turn for each input" if len(nodes) == 1 else "visited twice"
    if left_out := [node.data for node in nodes if id(node) not in order]:
        has_a_twin = any(id(node) in order and node.data in left_out for node in nodes)
        return "equal nodes" if has_a_twin else "no turn"
    edges = [(x, node) for node in nodes for x in node.inputs if x.inputs]
    is_early = [order.index(id(x)) < order.index(id(user)) for x, user in edges]
    if any(is_early):
        return "not reversed" if all(is_early) else "too early"
    return "wrong pass" if same(turns[0][1], 1.0) else "late seed"


def learns(attempt: Attempt) -> None:
    start = "w, b, x = Value(3.0), Value(-4.0), Value(2.0)"
    step = "\nloss = w * x + b * b\nloss.learn([w, b], rate=0.25)"
    attempt.run(start + step)
    attempt.expect("w.data", 2.5, "wrong step", uphill=3.5, no_step=3, no_rate=1)
    attempt.expect("b.data", -2.0, "wrong step", no_step=-4)
    attempt.expect("x.data", 2.0, "moves the data")
    attempt.run(start + step + step)
    attempt.expect("w.data", 2.0, "wrong step", not_zeroed=1.5)
    attempt.expect("b.data", -1.0, "wrong step", not_zeroed=1)


SUMS_AND_PRODUCTS = ("__add__", "__mul__", "__radd__", "__rmul__")
OTHER_ARITHMETIC = ("__pow__", "__neg__", "__sub__", "__truediv__", "__rsub__", "__rtruediv__")
TASKS: dict[str, dict[str, Task]] = {
    "a number with a memory": {"__init__": keeps_its_arguments},
    "add and multiply": {"as_node": wraps_numbers} | dict.fromkeys(SUMS_AND_PRODUCTS, calculates),
    "local derivatives": dict.fromkeys(SUMS_AND_PRODUCTS, has_slopes),
    "one step of the chain rule": {"_backward": takes_one_step},
    "the whole backward pass": {"backward": makes_a_whole_pass},
    "the rest of arithmetic": dict.fromkeys(OTHER_ARITHMETIC, has_slopes),
    "a bend": dict.fromkeys(("tanh", "exp", "relu", "log"), has_slopes),
    "learn": {"learn": learns},
}
OPTIONAL = {"as_node", "relu", "log"}  # checked if they are there
