"""What gradcheck does for one result: each node's rule, then the gradient of the whole.

An Op can be run again by itself, so its rule is checked directly. A hand-written rule cannot, so
we nudge an input and run the whole function again. Every node moves a little, and the chain rule
says how far: the sum of local derivative × the move of each of its inputs. The first node that
moves differently has the wrong rule.
"""

from collections.abc import Callable
from functools import cache, partial

from micrograd.graph.function_check import one_node
from micrograd.graph.function_check.subject import GradientError, Subject
from micrograd.graph.function_check.total import Totals
from micrograd.graph.readers import records, rules
from micrograd.graph.readers.structure import Node, backward_of, takes_gradient

__all__ = ["GradientError", "check_function"]


def check_function(f: Callable[[], Node], inputs: list[Node], rtol: float) -> None:
    subject = Subject(f, inputs, rtol)
    graph, hand_written = subject.graph, []
    for i, node in enumerate(graph.nodes):
        if graph.inputs[i] and records.rule_of(node):
            one_node.check_op(subject, i)
        elif graph.inputs[i]:
            if rules.step_of(node):
                one_node.check_bookkeeping(subject, i)
            hand_written.append(i)
    try:
        _check_by_nudging(subject, hand_written)
    except GradientError:
        if not all(rules.step_of(graph.nodes[i]) for i in hand_written):
            one_node.check_adding(subject)  # a rule that overwrites is the real cause, so say that
        raise
    if not backward_of(subject.y):
        name = type(subject.y).__name__
        raise GradientError(f"Every rule is right, but {name} has no backward() yet.", subject.y)


def _check_by_nudging(subject: Subject, hand_written: list[int]) -> None:
    totals = Totals(subject)
    vague = None  # an error that is held back, in case another input gives a more exact one
    for x in filter(takes_gradient, subject.inputs):
        nudges = cache(partial(subject.nudges, x))
        faults = (one_node.check_moves(subject, i, x, nudges) for i in hand_written)
        vague = next(filter(None, faults), vague)
        if not vague:
            totals.check(x, nudges)
    if vague:
        raise vague
