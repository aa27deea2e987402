"""The last stage, which makes many passes over the same weights."""

import inspect
from functools import partial

from micrograd.graph.engine_check.exam import Exam
from micrograd.graph.engine_check.report import LEARNING
from micrograd.graph.readers.structure import held_gradient, is_node, is_written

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
weights = w, b = [Value(3.0), Value(-4.0)]
for step in range(2):
    y = w * w + b * b
    {learn}"""


def check_learning(exam: Exam) -> None:
    bend = next((f".{name}()" for name in ("tanh", "relu") if exam.sound(name)), "")
    in_nodes = is_node(held_gradient(exam.differentiate((1.0,), "y = a + a").theirs["a"]))
    zero, grad = ("Value(0.0)", "p.grad.data") if in_nodes else ("0.0", "p.grad")
    exam.reached.add(LEARNING)
    for steps in (3, 30):
        code = partial(NETWORK.format, steps=steps, bend=bend)
        theirs, ours = code(zero=zero, grad=grad), code(zero="0.0", grad="p.grad")
        trial = exam.run(theirs, room=steps, reference=ours)
        loss = trial.wrong_number("y", rel_tol=1e-2)  # rounding errors grow with each step
        if not exam.passes(LEARNING, "does not learn", trial, loss, "training"):
            return


def check_learn_method(exam: Exam) -> None:
    """An engine from lesson 2 takes its own steps, with `loss.learn(weights, rate)`."""
    learn = getattr(exam.cls, "learn", None)
    if not (inspect.isfunction(learn) and is_written(exam.cls, "learn")):
        return
    if list(inspect.signature(learn).parameters)[1:] != ["weights", "rate"]:
        return
    exam.other_methods.add("learn")
    ours = TWO_STEPS.format(learn="for x in weights: x.data -= 0.125 * (2 * x.data)")
    trial = exam.run(TWO_STEPS.format(learn="y.learn(weights, 0.125)"), reference=ours)
    wrong = trial.wrong_number("w") or trial.wrong_number("b")
    exam.passes(LEARNING, "wrong steps", trial, wrong, "learn()")
