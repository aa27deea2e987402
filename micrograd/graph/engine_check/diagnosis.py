"""Naming the slip behind a wrong gradient, from its numbers and from what the nodes hold."""

from contextlib import suppress

from micrograd.graph.engine_check.exam import Exam
from micrograd.graph.engine_check.features import Operation
from micrograd.graph.engine_check.trial import Trial, agree
from micrograd.graph.readers.observing import observe_backward
from micrograd.graph.readers.reading import Graph
from micrograd.graph.readers.rules import claimed_slopes, step_of
from micrograd.graph.readers.structure import Node, fields, held_gradient, is_node, listed_inputs

MISPLACED = {
    "called early": "y holds None in place of its rule",
    "wrong owner": "a holds a new rule, and y holds none",
}


def misplaced_rule(exam: Exam, trial: Trial) -> str:
    """Compare the result and its input with a new leaf, for a class that stores functions."""
    if "y" not in trial.theirs:
        return ""
    blank, y, a = exam.run("a = Value(1.0)").theirs["a"], trial.theirs["y"], trial.theirs["a"]
    if _rule_name(a) != _rule_name(blank) == _rule_name(y):
        return "wrong owner"
    emptied = any(callable(x) and getattr(y, name, x) is None for name, x in fields(blank).items())
    return "called early" if emptied and (trial.error or not any(trial.gradients("a")[1])) else ""


def _rule_name(node: Node) -> str:
    return str(getattr(step_of(node), "__qualname__", ""))


def has_no_rule(trial: Trial, inputs: str) -> bool:
    if trial.error:
        return trial.their_frame() is None
    return not any(trial.gradients(inputs)[1]) and any(trial.gradients(inputs)[0])


def has_node_for_gradient(trial: Trial, inputs: str) -> bool:
    """True if a gradient is a node by accident. By design, the starting 1 would be a node too."""
    seed, *grads = (held_gradient(trial.theirs[x]) for x in f"y{inputs}")
    return any(map(is_node, grads)) and not is_node(seed)


def slip_alone(exam: Exam, op: Operation, trial: Trial, inputs: str) -> str:
    expected, actual = trial.gradients(inputs)
    y, nodes = trial.theirs["y"], [trial.theirs[x] for x in inputs]
    if trial.calls.count(("backward", False)) > 1 and all(grad == 1 for grad in actual):
        return "seeded again"
    if not any(actual):
        with suppress(Exception):
            if step_of(y) and any(claimed_slopes(y, nodes)):
                return "never run"
        return "never attached" if _rule_name(y) == _rule_name(nodes[0]) else "wrong derivative"
    if not exam.uses[op] and 0 < len(listed_inputs(y)) < len(nodes) and not all(actual):
        return "input left out"
    if all(map(agree, expected, actual[::-1])):
        return "inputs in a set" if _pairs_with_a_set(y) else "swapped derivatives"
    if all(agree(abs(x), abs(y)) for x, y in zip(expected, actual)):
        return "wrong sign"
    return "wrong derivative"


def _pairs_with_a_set(y: Node) -> bool:
    """A closure knows its own inputs. Any other rule has to take them from the set."""
    return isinstance(listed_inputs(y), set | frozenset) and not step_of(y)


def slip_twice(trial: Trial) -> str:
    y = trial.theirs["y"]
    with suppress(Exception):
        writes = [write for turn in observe_backward(Graph(y)).turns for write in turn.writes]
        targets = [id(write.node) for write in writes]
        if any(not write.adds and targets.count(id(write.node)) > 1 for write in writes):
            return "overwrites"
        if writes:
            return "inputs in a set" if _pairs_with_a_set(y) else "used twice"
    return "used twice"
