"""The first two stages: does each operation give the right number, with nodes and with numbers?"""

from collections.abc import Callable
from functools import partial

from micrograd.graph.engine_check.exam import Exam, examples, leaves, names
from micrograd.graph.engine_check.features import BY_NAME, FEATURES, OPERATIONS, Operation, Point
from micrograd.graph.engine_check.report import FORWARD, NUMBERS
from micrograd.graph.engine_check.trial import Trial, agree
from micrograd.graph.readers.structure import held_number, is_node, is_written

Failures = dict[Operation, tuple[Trial, Callable[[], None]]]  # each with the call that reports it


def check_forward(exam: Exam) -> None:
    exam.missing |= {op.name for op in OPERATIONS if not is_written(exam.cls, op.method)}
    if not exam.style.backward:
        exam.missing.add("backward")
    if not _holds_a_number(exam):
        return
    failures: Failures = {}
    for op in OPERATIONS:
        for point, expression in examples(op) if op.name not in exam.missing else ():
            trial = exam.run(f"{leaves(point)}\ny = {expression}")
            on_a_placeholder = not all(is_written(exam.cls, method) for method, _ in trial.calls)
            if on_a_placeholder or _is_refused(op, trial):
                if not op.takes_a_number:
                    continue  # it may take other numbers, such as only whole powers
                if on_a_placeholder or op not in exam.accepted:
                    break  # x + 2 is not offered. Once it is, refusing a number is a fault
            exam.accepted.setdefault(op, []).append((point, expression))
            exam.uses.setdefault(op, set()).update(trial.calls[1:])
            if report := _judge(exam, op, point, trial):
                failures[op] = trial, report
                break
    exam.missing |= {op.name for op in OPERATIONS if op not in exam.uses}
    if _has_not_begun_on_numbers(exam, failures):
        for op in [op for op in failures if op.takes_a_number]:
            exam.missing.add(op.name)
            del failures[op], exam.uses[op]
    # Report the simplest operations first, so that one built on a faulty one is not blamed too.
    for op in sorted(failures, key=lambda op: (len(set(failures[op][0].calls)), op.plain)):
        trial, report = failures[op]
        with_nodes_too = op.takes_a_number and any(x.call == (op.method, False) for x in failures)
        if not (with_nodes_too or exam.is_spoiled({op.call, *trial.calls})):
            report()
        del exam.uses[op]
    exam.calculates = set(exam.uses)
    exam.reached |= {stage_of(op) for op in exam.uses}


def _holds_a_number(exam: Exam) -> bool:
    trial = exam.run("a = Value(2.5)")
    node = trial.theirs.get("a")
    if trial.error and exam.cls.__init__ is not object.__init__:
        exam.report_error(FORWARD, trial, f"{exam.cls.__name__}(2.5)")
    elif not is_node(node):
        exam.missing.update(FEATURES)
    elif exam.passes(FORWARD, "wrong result", trial, trial.wrong_number("a"), "making a node"):
        exam.reached.add(FORWARD)
        if not hasattr(node, exam.style.gradient):
            exam.missing |= {"grad", "rules"}
        return True
    return False


def _is_refused(op: Operation, trial: Trial) -> bool:
    """True if the class says that it does not offer this, which is no fault."""
    if op.name == "x ** y":  # few classes mean to offer it
        return bool(trial.error) or not is_node(trial.theirs["y"])
    if isinstance(trial.error, NotImplementedError):
        return True
    if not trial.their_frame():  # Python's own complaint, after a method returned NotImplemented
        return isinstance(trial.error, TypeError) and "unsupported operand" in str(trial.error)
    on_purpose = isinstance(trial.error, AssertionError) or trial.refuses()
    return on_purpose and op.plain and len(trial.calls) == 1


def _judge(exam: Exam, op: Operation, point: Point, trial: Trial) -> Callable[[], None] | None:
    """How to report the trial, if it went wrong."""
    report = partial(exam.report, stage_of(op), trial=trial, op=op)
    if trial.error and _took_other_numbers(exam, op):
        return partial(report, "some numbers")
    if trial.error:
        return partial(exam.report_error, stage_of(op), trial, op)
    if not is_node(y := trial.theirs["y"]):
        what, thing = "y", y
        if hasattr(y, exam.style.number):
            what, thing = f"y.{exam.style.number}", held_number(y)
        kind = "None" if thing is None else f"a {type(thing).__name__}"
        return partial(report, "no node", seen=f"{what} is {kind}")
    if changed := next(filter(None, map(trial.wrong_number, names(point))), None):
        return partial(report, "changed input", seen=changed)
    if not (wrong := trial.wrong_number("y")):
        return None
    is_swapped = agree(wrong[2], swapped(op.method, wrong[1])) and not _took_other_numbers(exam, op)
    return partial(report, "swapped operands" if is_swapped else "wrong result", seen=wrong)


def swapped(method: str, result: float) -> float:
    """What the method would give with its operands the other way round, if it is - or /."""
    return -result if "sub" in method else 1 / (result or 1) if "div" in method else result


def _took_other_numbers(exam: Exam, op: Operation) -> bool:
    """True if the last example differs from a right one only in its plain number."""
    *earlier, (point, _) = exam.accepted[op]
    return op.takes_a_number and any(at == point for at, _ in earlier)


def _has_not_begun_on_numbers(exam: Exam, failures: Failures) -> bool:
    """True if x + 2 and the like all treat the number as a node, and nothing else uses them.

    The learner has then not come to plain numbers yet, so they count as missing and not as faults.
    """
    tripped = {op for op, (trial, _) in failures.items() if trial.kind_of_error() == "bare number"}
    on_the_right = {BY_NAME[f"x {symbol} 2"] for symbol in "+*-/"}
    with_numbers = {op for op in exam.uses if op.takes_a_number}
    took_some = any(_took_other_numbers(exam, op) for op in tripped)
    return tripped == with_numbers and tripped <= on_the_right and not took_some


def stage_of(op: Operation) -> str:
    return NUMBERS if op.takes_a_number else FORWARD
