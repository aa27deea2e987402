"""One class under examination: what is known of it so far, and the writing of a fault."""

import math
import re
from contextlib import suppress
from functools import cache
from typing import Any

from micrograd.engine import Value
from micrograd.graph.engine_check.features import BY_NAME, Operation, Point
from micrograd.graph.engine_check.report import FORWARD, NUMBERS, ORDER, Fault
from micrograd.graph.engine_check.slips import COMMON_CAUSE, HABITS, SLIPS
from micrograd.graph.engine_check.trial import Call, Numbers, Trial, in_their_words
from micrograd.graph.readers import finding_style, reading
from micrograd.graph.readers.bounds import files_of, functions_beside

Evidence = Numbers | str | None  # a wrong number, or words for what happened
Part = Operation | str  # what a fault is in: an operation, or a part such as "backward()"


class Exam:
    def __init__(self, cls: type) -> None:
        if issubclass(cls, float | int):
            raise TypeError(f"{cls.__name__} cannot be checked. {reading.NOT_A_NUMBER}")
        self.cls, self.files = cls, files_of(cls)
        self.style = finding_style.find_style(cls)
        self.outside = functions_beside(cls).keys() & BY_NAME.keys()  # as tanh(x) for x.tanh()
        self.faults: list[Fault] = []
        self.missing: set[str] = set()
        self.reached: set[str] = set()  # the stages in which something was checked
        self.uses: dict[Operation, set[Call]] = {}  # for each that works, the others that it calls
        self.accepted: dict[Operation, list[tuple[Point, str]]] = {}  # the examples that it takes
        self.calculates: set[Operation] = set()  # those seen to give the right number every time
        self.confirmed: set[Operation] = set()  # and those seen to give the right gradient too
        self.other_methods: set[str] = set()  # checked methods, apart from operations and backward
        self.broken: set[Call] = set()
        self.backward = "y.backward()"  # the code that runs the class's backward pass

    def run(self, code: str, **options: Any) -> Trial:
        return Trial(self.cls, self.files, code, style=self.style, **options)

    def differentiate(self, point: Point, lines: str) -> Trial:
        return self.run(f"{leaves(point)}\n{lines}\n{self.backward}")

    def is_spoiled(self, calls: set[Call]) -> bool:
        """True if one of these calls has a known fault. A fault in a + b counts for a + 2 too."""
        return any(
            (method, plain) in self.broken
            or (plain and method != "__pow__" and (method, False) in self.broken)
            for method, plain in calls
        )

    def sound(self, *names: str) -> bool:
        """True if these operations exist, and neither they nor those they use have a fault."""
        ops = [BY_NAME[name] for name in names]
        return all(op in self.uses and not self.is_spoiled({op.call, *self.uses[op]}) for op in ops)

    def report(
        self, stage: str, slip: str, trial: Trial, seen: Evidence = None, op: Part = "backward()"
    ) -> None:
        """Record a fault, or add the operation to an earlier fault with the same root."""
        if isinstance(op, Operation):
            self.broken.add(op.call)
            is_witnessed = slip in ("overwrites", "seeded again")  # we saw it happen
            if isinstance(seen, tuple) and not is_witnessed and trial.rules_give(*seen[:2]):
                stage, slip, op = ORDER, "wrong pass", "backward()"
        name = op if isinstance(op, str) else op.name
        title, cause, hint = (in_their_words(x.format(op=name), self.style) for x in SLIPS[slip])
        code = trial.code.replace("Value(", f"{self.cls.__name__}(")
        code = code.replace("run_each_rule(y)", "# then y.grad = 1, and each node's rule in turn")
        fault = Fault(stage, slip, name, title, code, cause, hint)
        if isinstance(seen, str):
            fault.error = seen
        elif seen:
            fault.quantity, fault.expected, fault.actual = seen
            fault.quantity = in_their_words(fault.quantity, self.style)
        trial.locate(fault)
        lacks = slip == "built on nothing" or isinstance(trial.error, NameError)
        lack = fault.error.split(": '")[0]  # without the types of the operands
        for earlier in self.faults:
            same_line = fault.line and (earlier.line, earlier.source) == (fault.line, fault.source)
            same_lack = lacks and earlier.error.startswith(lack)
            if earlier.slip == slip and (slip in HABITS or same_line or same_lack):
                earlier.also += [name] if name != earlier.operation else []
                return
        self.faults.append(fault)

    def merge_common_faults(self) -> None:
        """One slip in +, in * and elsewhere too is most likely in code that they share."""
        for first in [fault for fault in self.faults if fault.operation == "+"]:
            alike = [f for f in self.faults if f.slip == first.slip and f is not first]
            if len(alike) > 1 and any(fault.operation == "*" for fault in alike):
                first.also += [name for f in alike for name in (f.operation, *f.also)]
                first.cause, first.hint = (in_their_words(x, self.style) for x in COMMON_CAUSE)
                self.faults = [fault for fault in self.faults if fault not in alike]

    def passes(
        self, stage: str, slip: str, trial: Trial, wrong: Numbers | None, op: Part = "backward()"
    ) -> bool:
        """False if the trial raised or a number is `wrong`, and then the fault is recorded."""
        if trial.error:
            self.report_error(stage, trial, op)
        elif wrong:
            self.report(stage, slip, trial, wrong, op)
        return not (trial.error or wrong)

    def report_error(self, stage: str, trial: Trial, op: Part = "backward()") -> None:
        slip = trial.kind_of_error()
        if slip == "bare number" and not isinstance(op, Operation):
            slip = "exception"
        elif slip == "exception" and stage in (FORWARD, NUMBERS) and self._lacks(trial.error):
            slip = "built on nothing"
        self.report(stage, slip, trial, op=op)

    def _lacks(self, error: BaseException | None) -> bool:
        """True if this is Python's complaint about an operation that the class lacks."""
        if isinstance(error, AttributeError):
            return isinstance(error.obj, self.cls) and error.name in self.missing & BY_NAME.keys()
        found = re.search(r"operand type\S* for (unary -|[-+*/]+).*?: '(\w+)'", str(error))
        if not found or found[2] != self.cls.__name__:
            return False
        return found[1].replace("unary -", "neg") in self.missing


def leaves(point: Point) -> str:
    """`a, b = Value(3.0), Value(5.0)`"""
    return f"{', '.join(names(point))} = {', '.join(f'Value({x})' for x in point)}"


def names(point: Point) -> str:
    return "abcd"[: len(point)]


@cache
def examples(op: Operation) -> list[tuple[Point, str]]:
    """Each expression, at each of the points where it has a value and a finite slope."""
    found = []
    for expression in (*op.expressions, *op.special_cases):
        for point in op.points[: 1 if expression in op.special_cases else None]:
            nodes = dict(zip(names(point), map(Value, point)))
            with suppress(ArithmeticError, ValueError):
                eval(expression, {}, nodes).backward()
                if all(math.isfinite(x.grad) for x in nodes.values()):
                    found.append((point, expression))
    return found
