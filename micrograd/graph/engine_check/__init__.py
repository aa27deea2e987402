"""Checking a Value class that you wrote, in the order in which one builds it.

Each check is a line of Python that runs twice: on your class, and on micrograd's own Value.
"""

import inspect
from collections.abc import Iterable, Iterator

from micrograd.engine import Value
from micrograd.graph.engine_check import features, forward, gradients, interface, learning, trial
from micrograd.graph.engine_check.exam import Exam
from micrograd.graph.engine_check.marks import confirm, judge
from micrograd.graph.engine_check.report import FORWARD, ON_ARRAYS, ORDER, STAGES, Fault, Report
from micrograd.graph.engine_check.shared_state import SharedState
from micrograd.graph.readers.structure import fields

__all__ = ["Fault", "Report", "check_engine", "wrong_results"]


def check_engine(cls: type, require: Iterable[str] = ()) -> Report:
    """Say what is wrong with a Value class, and what it lacks so far.

    The class is made with `cls(number)`, and may call its number, gradient and backward pass what
    it likes. To pass, it must have no faults, and have `+`, `*`, a backward pass and whatever is in
    `require`, such as "tanh" or "**".

    >>> from micrograd import Value
    >>> check_engine(Value, require=["tanh", "**"]).passed
    True
    """
    if not isinstance(cls, type):
        raise TypeError(f"check_engine needs the class itself, got a {type(cls).__name__} object.")
    required = features.feature_names(require)
    exam = Exam(cls)
    with SharedState(exam) as shared:
        if problem := interface.why_unreadable(exam):
            stages, marks = judge(exam, required)
            return Report(cls.__name__, [], [], required, [], stages, [], marks, problem)
        forward.check_forward(exam)
        if FORWARD in exam.reached and not shared.links_every_node():
            gradients.check_gradients(exam)
            confirm(exam)
            if ORDER in exam.reached and exam.sound("+", "*") and not exam.faults:
                learning.check_learning(exam)
                learning.check_learn_method(exam)
            shared.explain_faults()
        exam.merge_common_faults()
        stages, marks = judge(exam, required)
        remarks = list(_limits(exam))
    faults = sorted(exam.faults, key=lambda fault: STAGES.index(fault.stage))
    missing = features.listed(exam.missing, required)
    needs = [name for name in missing if name in (*features.BASICS, *required)]
    return Report(cls.__name__, faults, missing, required, needs, stages, remarks, marks)


def _limits(exam: Exam) -> Iterator[str]:
    """What a reader must know in order to trust the ticks: which names, and what was left out."""
    style, cls, leaf = exam.style, exam.cls, exam.run("a = Value(1.0)").theirs.get("a")
    if (style.number, style.gradient, style.backward or "backward") != ("data", "grad", "backward"):
        used = [f".{style.number} as the number"]
        if "grad" not in exam.missing:
            used.append(f".{style.gradient} as the gradient")
        if style.backward:
            used.append(f"{style.backward}() as the backward pass")
        yield f"The check used {', '.join(used)}."
    if style.function:
        yield f"The pass is the function {style.backward}(y), and not a method of the class."
    if not style.backward and "backward" in fields(leaf):
        yield "Each node's backward() takes one step at most. Nothing runs the whole pass yet."
    if style.shape is not None or hasattr(cls, "__matmul__"):
        yield ON_ARRAYS
    hidden = "_" if style.backward else "__"  # with no pass found, list private methods too
    methods = [name for name, _ in inspect.getmembers(cls, inspect.isfunction)]
    tried = {*trial.METHODS, *exam.other_methods, "backward", "_backward", style.backward}
    untried = [name for name in methods if name not in tried and not name.startswith(hidden)]
    if untried and not issubclass(cls, Value):
        yield f"These methods were not checked: {', '.join(untried)}."
    if outside := sorted(exam.outside & exam.missing):
        yield f"These are functions outside the class, and were not checked: {', '.join(outside)}."


def wrong_results(cls: type) -> list[Fault]:
    """Only the operations that give a wrong number, such as 2 for `1 - cls(3)`."""
    exam = Exam(cls)
    with SharedState(exam):
        forward.check_forward(exam)
    return [fault for fault in exam.faults if fault.slip in ("wrong result", "swapped operands")]
