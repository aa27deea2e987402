"""Each operation's gradient: alone, inside a larger graph, and with a node used twice."""

import re

from micrograd.graph.engine_check import diagnosis
from micrograd.graph.engine_check.exam import Exam, names
from micrograd.graph.engine_check.features import ARITHMETIC, BY_NAME, Operation, Point
from micrograd.graph.engine_check.order import REPEATS, check_direction, check_order, check_start
from micrograd.graph.engine_check.report import GRADIENTS, TWICE
from micrograd.graph.readers.structure import is_written


def check_gradients(exam: Exam) -> None:
    """First the operations with rules of their own, then the pass, then those built on others."""
    if "grad" in exam.missing and "backward" in exam.missing:
        return
    if "backward" in exam.missing:
        exam.backward = "run_each_rule(y)"
    if not check_start(exam):
        return
    basic = [op for op, uses in exam.uses.items() if not uses]
    for op in basic:
        if exam.sound(op.name):
            _check_alone(exam, op)
    if not all(BY_NAME[name] in exam.uses for name in "+*"):
        exam.missing.add("rules")
    if any(fault.slip in ("seeded again", "never run") for fault in exam.faults):
        return
    flows = exam.sound("*") and check_direction(exam)
    can_add = flows and exam.sound("+") and _adds_products(exam)
    for op in basic:
        _check_in_company(exam, op, flows, can_add)
    if flows and exam.sound("+", "*") and not check_order(exam):
        return
    for op in sorted(exam.uses.keys() - basic, key=lambda op: (len(exam.uses[op]), op.name)):
        if flows and exam.sound("+", "*", op.name):
            _check_alone(exam, op)
            _check_in_company(exam, op, flows, can_add)
    for symbol, method in (ARITHMETIC | {"**": "pow"}).items():
        if flows and is_written(exam.cls, f"__i{method}__") and exam.sound("+", "*", symbol):
            _check_in_place(exam, symbol)


def _check_in_place(exam: Exam, symbol: str) -> None:
    operand = "2" if symbol == "**" else "b * c"
    trial = exam.differentiate((3.0, 5.0, -2.0), f"y = a * b\ny {symbol}= {operand}")
    if not trial.refuses():
        wrong = trial.wrong_number("y") or trial.first_wrong("abc")
        exam.passes(GRADIENTS, "in place", trial, wrong, f"{symbol}=")


def _adds_products(exam: Exam) -> bool:
    """True if a sum reaches both of its terms, whatever else may be wrong with +."""
    trial = exam.differentiate((3.0, 5.0, 2.0, 7.0), "y = a * b + c * d")
    return not trial.error and all(trial.gradients("abcd")[1])


def _check_alone(exam: Exam, op: Operation) -> None:
    for point, expression in exam.accepted[op]:
        trial, inputs = exam.differentiate(point, f"y = {expression}"), names(point)
        if slip := diagnosis.misplaced_rule(exam, trial):
            exam.report(GRADIENTS, slip, trial, op=op, result=diagnosis.MISPLACED[slip])
        elif "backward" in exam.missing and diagnosis.has_no_rule(trial, inputs):
            del exam.uses[op]  # not written yet
        elif trial.error:
            exam.report_error(GRADIENTS, trial, op)
        elif diagnosis.has_node_for_gradient(trial, inputs):
            result = "a .grad holds a node"
            exam.report(GRADIENTS, "gradient is a node", trial, op=op, result=result)
        elif wrong := trial.first_wrong(inputs):
            exam.report(GRADIENTS, diagnosis.slip_alone(exam, op, trial, inputs), trial, wrong, op)
        else:
            exam.reached.add(GRADIENTS)
            continue
        return


def _check_in_company(exam: Exam, op: Operation, flows: bool, can_add: bool) -> None:
    """The operation inside a larger graph. `flows` and `can_add` say if * and + can build one."""
    point, expression = exam.accepted[op][0]
    inputs, scale = names(point), "abcd"[len(point)]
    checks = []
    if flows:
        lines = f"h = {expression}\ny = h * {scale}"
        points = [at for at, accepted in exam.accepted[op] if accepted == expression]
        for at in points[:2]:  # a rule may have a branch for each sign
            checks.append((GRADIENTS, "no upstream", (*at, -4.0), lines, inputs))
        for x in inputs:
            lines = f"h = {x} * {scale}\ny = " + re.sub(rf"\b{x}\b", "h", expression)
            checks.append((GRADIENTS, "input left out", (*point, 0.5), lines, x))
    if op.name in ("+", "*"):
        checks.append((TWICE, "overwrites", point[:1], f"y = a {op.name} a", "a"))
    if can_add:
        checks.append((TWICE, "overwrites", point, f"y = ({expression}) + ({expression})", inputs))
        if op.name == "relu":  # where it is flat, it must still leave a gradient alone
            checks.append((TWICE, "overwrites", op.points[1], f"y = {expression} + a", "a"))
    for stage, slip, at, lines, watched in checks:
        if not exam.sound(op.name):
            return
        trial = exam.differentiate(at, lines)
        wrong = trial.first_wrong(watched)
        if trial.error:
            exam.report_error(stage, trial, op)
        elif wrong and stage == TWICE:
            exam.report(stage, diagnosis.slip_twice(trial), trial, wrong, op)
        elif wrong and slip == "no upstream" and _turns_on_the_sign(exam, at[:-1], lines):
            exam.report(stage, "upstream sign", trial, wrong, op)
        elif wrong and (slip == "no upstream") == bool(wrong[2]):
            # "no upstream" gives a wrong number, and "input left out" gives 0. If not, blame *.
            exam.report(stage, slip, trial, wrong, op)
        exam.reached.add(stage)


def _turns_on_the_sign(exam: Exam, point: Point, lines: str) -> bool:
    """Tried many times, since a pass in the order of a set is right or wrong by chance."""
    scales = (4.0, -4.0) * 2 * REPEATS
    trials = [exam.differentiate((*point, scale), lines) for scale in scales]
    return all(
        not trial.error and bool(trial.first_wrong(names(point))) == (scale < 0)
        for scale, trial in zip(scales, trials)
    )
