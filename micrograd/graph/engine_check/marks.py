"""What may be said to be right. A tick means that the thing was tried, and worked.

The stages stop at a fault and skip what it would spoil, so "no fault" alone is not enough.
"""

from micrograd.graph.engine_check import forward, report
from micrograd.graph.engine_check.exam import Exam, names
from micrograd.graph.engine_check.features import BY_NAME, OPERATIONS, Operation
from micrograd.graph.engine_check.report import FORWARD, GRADIENTS, LEARNING, NUMBERS, ORDER, TWICE


def confirm(exam: Exam) -> None:
    """Try each operation's gradient on all of its examples, whatever else is wrong."""
    if GRADIENTS not in exam.reached or any(fault.slip == "endless" for fault in exam.faults):
        return
    for op in (op for op in OPERATIONS if op in exam.calculates):
        for point, expression in exam.accepted[op]:
            trial = exam.differentiate(point, f"y = ({expression}) * Value(-4.0)")
            if not exam.faults and exam.sound("*", op.name):  # no other fault could be the cause
                exam.passes(GRADIENTS, "no upstream", trial, trial.first_wrong(names(point)), op)
            if not trial.is_right(names(point)):
                break
        else:
            exam.confirmed.add(op)


def judge(exam: Exam, required: list[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The report's `stages` and `marks`."""
    summed = {op for op in exam.confirmed if _adds_up(exam, op)}
    written = {op for op in OPERATIONS if op.name not in exam.missing}
    ticked = exam.reached - {forward.stage_of(op) for op in written - exam.calculates}
    if written - exam.confirmed:
        ticked -= {GRADIENTS}
    if written - summed:
        ticked -= {TWICE}
    states = {stage: "right" if stage in ticked else "not reached" for stage in report.STAGES}
    states |= {fault.stage: "wrong" for fault in exam.faults}
    return states, _marks(exam, states, summed, required)


def _marks(
    exam: Exam, states: dict[str, str], summed: set[Operation], required: list[str]
) -> dict[str, str]:
    """For each stage and each required part: passed, fault, missing or not reached."""
    faulty = {fault.stage for fault in exam.faults}
    for fault in exam.faults:
        named = {fault.operation, *fault.also} & BY_NAME.keys()
        if fault.slip == "starts above zero":
            named = {"grad"}
        elif fault.operation == "learn()":
            continue
        faulty |= named or {"data" if fault.stage == FORWARD else "backward"}
    if faulty & {"+", "*"}:
        faulty.add("rules")

    missing = exam.missing - exam.outside
    if all(op.name in missing for op in OPERATIONS if op.takes_a_number):
        missing.add(NUMBERS)
    if "backward" in missing:
        missing |= {ORDER, LEARNING}
    if "data" in missing:
        missing |= set(report.STAGES)

    passed = {stage for stage, state in states.items() if state == "right"}
    passed |= {op.name for op in summed if exam.sound(op.name)}
    evidence = {
        "data": FORWARD in exam.reached,
        "grad": GRADIENTS in exam.reached,
        "rules": {"+", "*"} <= passed,
        "backward": ORDER in passed,
    }
    passed |= {name for name, is_seen in evidence.items() if is_seen}
    verdicts = {"fault": faulty, "missing": missing, "passed": passed}
    return {
        name: next((mark for mark, those in verdicts.items() if name in those), "not reached")
        for name in report.columns(required)
    }


def _adds_up(exam: Exam, op: Operation) -> bool:
    point, expression = exam.accepted[op][0]
    return exam.differentiate(point, f"y = ({expression}) + ({expression})").is_right(names(point))
