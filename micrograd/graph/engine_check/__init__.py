"""Checking a Value class that you wrote, in the order in which one builds it.

Each check is a line of Python that runs twice: on your class, and on micrograd's own Value.
"""

from collections.abc import Iterable

from micrograd.graph.engine_check.exam import Exam
from micrograd.graph.engine_check.features import BASICS, feature_names, listed
from micrograd.graph.engine_check.forward import check_forward
from micrograd.graph.engine_check.gradients import check_gradients
from micrograd.graph.engine_check.learning import check_depth, check_learning
from micrograd.graph.engine_check.report import FORWARD, STAGES, Fault, Report
from micrograd.graph.engine_check.shared_state import SharedState

__all__ = ["Fault", "Report", "check_engine", "wrong_results"]


def check_engine(cls: type, require: Iterable[str] = ()) -> Report:
    """Say what is wrong with a Value class, and what it lacks so far.

    The class needs only `cls(number)`, `.data`, `.grad` and `.backward()`. To pass, it must have no
    faults, and have `+`, `*`, `backward` and whatever is in `require`, such as "tanh" or "**".

    >>> from micrograd import Value
    >>> check_engine(Value, require=["tanh", "**"]).passed
    True
    """
    if not isinstance(cls, type):
        raise TypeError(f"check_engine needs the class itself, got a {type(cls).__name__} object.")
    required = feature_names(require)
    exam = Exam(cls)
    with SharedState(exam) as shared:
        check_forward(exam)
        if FORWARD in exam.reached and not shared.links_every_node():
            check_gradients(exam)
            if "backward" not in exam.missing and exam.sound("+", "*") and not exam.faults:
                check_learning(exam)
                check_depth(exam)
            shared.explain_faults()
    exam.merge_common_faults()
    faults = sorted(exam.faults, key=lambda fault: STAGES.index(fault.stage))
    stages = dict.fromkeys(STAGES, "not reached")
    stages |= dict.fromkeys(exam.reached, "right") | {f.stage: "wrong" for f in faults}
    missing = listed(exam.missing, required)
    needs = [name for name in missing if name in (*BASICS, *required)]
    return Report(cls.__name__, faults, missing, required, needs, stages, exam.remarks)


def wrong_results(cls: type) -> list[Fault]:
    """Only the operations that give a wrong number, such as 2 for `1 - cls(3)`."""
    exam = Exam(cls)
    with SharedState(exam):
        check_forward(exam)
    return [fault for fault in exam.faults if fault.slip in ("wrong result", "swapped operands")]
