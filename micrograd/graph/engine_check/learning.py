"""The last stage, which makes many passes over the same weights, and a remark on deep graphs."""

import inspect
import math
import sys
from functools import partial

from micrograd.graph.engine_check.exam import Exam
from micrograd.graph.engine_check.report import LEARNING
from micrograd.graph.engine_check.trial import agree
from micrograd.graph.readers.structure import held_gradient, is_node, is_written, number_of

# Two hidden neurons, written so that + and * are enough.
NETWORK = """\
w = [Value(x) for x in (0.5, -0.3, 0.2, 0.8, -0.6, 0.4)]
for step in range({steps}):
    y = Value(0.0)
    for x, target in [(-1.0, -0.5), (0.5, 0.7), (1.0, 1.1)]:
        h, k = (w[0] * Value(x) + w[1]){bend}, (w[2] * Value(x) + w[3]){bend}
        error = w[4] * h + w[5] * k + Value(-target)
        y = y + error * error
    for p in w: p.grad = {zero}
    y.backward()
    for p in w: p.data = p.data - 0.05 * {grad}"""
TWO_STEPS = """\
w = Value(3.0)
for step in range(2):
    y = w * w
    {learn}"""
STEPS, CHAIN = 30, 100  # a far longer chain would overflow a browser's stack when it is freed


def check_learning(exam: Exam) -> None:
    bend = next((f".{name}()" for name in ("tanh", "relu") if exam.sound(name)), "")
    in_nodes = is_node(held_gradient(exam.differentiate((1.0,), "y = a + a").theirs["a"]))
    zero, grad = ("Value(0.0)", "p.grad.data") if in_nodes else ("0.0", "p.grad")
    exam.reached.add(LEARNING)
    for steps in (3, STEPS):
        code = partial(NETWORK.format, steps=steps, bend=bend)
        theirs, ours = code(zero=zero, grad=grad), code(zero="0.0", grad="p.grad")
        trial = exam.run(theirs, room=steps, reference=ours)
        if trial.error:
            exam.report_error(LEARNING, trial, "training")
            return
        y = trial.theirs["y"]
        expected, actual = trial.right["y"].data, number_of(y) if is_node(y) else math.nan
        if not (agree(expected, actual) or math.isclose(expected, actual, rel_tol=1e-2)):
            exam.report(LEARNING, "does not learn", trial, ("the loss y.data", expected, actual))
            return


def check_learn_method(exam: Exam) -> None:
    """An engine from lesson 2 takes its own steps, with `loss.learn(weights, rate)`."""
    learn = getattr(exam.cls, "learn", None)
    if not (inspect.isfunction(learn) and is_written(exam.cls, "learn")):
        return
    if list(inspect.signature(learn).parameters)[1:] != ["weights", "rate"]:
        return
    exam.other_methods.add("learn")
    ours = TWO_STEPS.format(learn="w.grad = 0.0; y.backward(); w.data -= 0.125 * w.grad")
    trial = exam.run(TWO_STEPS.format(learn="y.learn([w], 0.125)"), reference=ours)
    if trial.error:
        exam.report_error(LEARNING, trial, "learn()")
        return
    w = trial.theirs["w"]
    expected, actual = trial.right["w"].data, number_of(w) if is_node(w) else math.nan
    if not agree(expected, actual):
        exam.report(LEARNING, "wrong steps", trial, ("w.data", expected, actual), "learn()")


def check_depth(exam: Exam) -> None:
    code = f"y = Value(1.0)\nfor _ in range({CHAIN}): y = y + Value(1.0)\ny.backward()"
    trial = exam.run(code, room=5)
    if calls_per_node := trial.deepest // CHAIN:
        depth = sys.getrecursionlimit() // calls_per_node
        exam.remarks.append(
            f"{exam.style.backward}() is recursive, so a graph more than about {depth:,} nodes "
            "deep, such as a long sum, will raise RecursionError. A loop with a stack of its own "
            "would not."
        )
