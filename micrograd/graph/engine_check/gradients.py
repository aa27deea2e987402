"""Each operation's gradient, alone and in a larger graph, and the slip behind a wrong one."""

import re
from contextlib import suppress

from micrograd.graph.engine_check import order
from micrograd.graph.engine_check.exam import Exam, leaves, names
from micrograd.graph.engine_check.features import ARITHMETIC, BY_NAME, Operation, Point
from micrograd.graph.engine_check.report import GRADIENTS, ORDER, TWICE
from micrograd.graph.engine_check.trial import Trial, agree
from micrograd.graph.readers import observing, reading, rules, structure
from micrograd.graph.readers.structure import Node, fields, is_node, is_written, listed_inputs

PAIR = (3.0, 5.0)
SEEDED = "y.grad = 1.0\ny.backward()"
MISPLACED = {
    "called early": "y holds None in place of its rule",
    "wrong owner": "a holds a new rule, and y holds none",
}


def check_gradients(exam: Exam) -> None:
    """First the operations with rules of their own, then the pass, then those built on others."""
    if "grad" in exam.missing and "backward" in exam.missing:
        return
    if "backward" in exam.missing:
        exam.backward = "run_each_rule(y)"
    if not _check_start(exam):
        return
    basic = [op for op, uses in exam.uses.items() if not uses]
    for op in basic:
        if exam.sound(op.name):
            _check_alone(exam, op)
    if not all(BY_NAME[name] in exam.uses for name in "+*"):
        exam.missing.add("rules")
    if any(fault.slip in ("seeded again", "wrong pass") for fault in exam.faults):
        return
    flows = exam.sound("*") and order.check_direction(exam)
    can_add = flows and exam.sound("+") and _adds_products(exam)
    for op in basic:
        _check_in_company(exam, op, flows, can_add)
    if flows and exam.sound("+", "*") and not order.check_order(exam):
        return
    for op in sorted(exam.uses.keys() - basic, key=lambda op: (len(exam.uses[op]), op.name)):
        if flows and exam.sound("+", "*", op.name):
            _check_alone(exam, op)
            _check_in_company(exam, op, flows, can_add)
    for symbol, method in (ARITHMETIC | {"**": "pow"}).items():
        if flows and is_written(exam.cls, f"__i{method}__") and exam.sound("+", "*", symbol):
            _check_in_place(exam, symbol)


def _check_start(exam: Exam) -> bool:
    """False if no later check can work. A missing seed of 1 is supplied from here on."""
    trial = exam.run("a = Value(3.0)")
    if wrong := trial.first_wrong("a"):
        exam.report(GRADIENTS, "starts above zero", trial, wrong)
        return False
    whole = exam.style.backward
    if whole and is_written(exam.cls, whole) and whole in fields(trial.theirs["a"]):
        exam.report(GRADIENTS, "hidden pass", trial, f"a.{whole} is not the class's method")
        return False
    lines = [f"y = a {symbol} b" for symbol in "*+" if exam.sound(symbol)]
    trials = [exam.differentiate(PAIR, line) for line in lines]
    if "backward" in exam.missing or not trials:
        return True
    places = {frame and (frame.filename, frame.lineno) for frame in map(Trial.their_frame, trials)}
    same_error = all(trial.error for trial in trials) and len(places) == 1
    if same_error and not _misplaced_rule(exam, trials[0]):
        exam.report_error(GRADIENTS, trials[0])
        return False
    for line, trial in zip(lines, trials):
        if trial.first_wrong("ab") and (wrong := trial.first_wrong("y")):
            expected, actual = trial.gradients("ab")
            if all(agree(wrong[2] * right, got) for right, got in zip(expected, actual)):
                exam.report(GRADIENTS, "no seed", trial, wrong)
                exam.backward = SEEDED
                return exam.differentiate(PAIR, line).is_right("y")
    for line, trial in zip(lines, trials):
        if not trial.error and not any(trial.gradients("ab")[1]):
            again = exam.run(f"{leaves(PAIR)}\n{line}\n{SEEDED}")
            if not again.error and any(again.gradients("ab")[1]):
                exam.report(GRADIENTS, "late seed", trial, trial.first_wrong("ab"))
                exam.backward = SEEDED
                return True
    doubled = (agree(2 * x, y) for trial in trials for x, y in zip(*trial.gradients("ab")))
    if len(trials) > 1 and not any(trial.error for trial in trials) and all(doubled):
        exam.report(ORDER, "a turn for each input", trials[0], trials[0].first_wrong("ab"))
        return False
    return True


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
        if slip := _misplaced_rule(exam, trial):
            exam.report(GRADIENTS, slip, trial, MISPLACED[slip], op)
        elif "backward" in exam.missing and _has_no_rule(trial, inputs):
            del exam.uses[op]  # not written yet
        elif trial.error:
            exam.report_error(GRADIENTS, trial, op)
        elif _has_node_for_gradient(trial, inputs):
            exam.report(GRADIENTS, "gradient is a node", trial, "a .grad holds a node", op)
        elif wrong := trial.first_wrong(inputs):
            exam.report(GRADIENTS, _slip_alone(exam, op, trial, inputs), trial, wrong, op)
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
        checks.append((GRADIENTS, "no upstream", (*point, -4.0), lines, inputs))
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
            exam.report(stage, _slip_twice(trial.theirs["y"]), trial, wrong, op)
        elif wrong and slip == "input left out" and not wrong[2]:
            exam.report(stage, "input left out", trial, wrong, op)
        elif wrong and slip == "no upstream" and (wrong[2] or _needs_positive(exam, at, lines)):
            exam.report(stage, "no upstream", trial, wrong, op)
        exam.reached.add(stage)


def _needs_positive(exam: Exam, point: Point, lines: str) -> bool:
    """True if the last leaf's sign decides, every time. A pass in a set's order fails by chance."""
    scales = (4.0, -4.0) * 2 * order.REPEATS
    trials = [exam.differentiate((*point[:-1], scale), lines) for scale in scales]
    return all(x.is_right(names(point[:-1])) == (scale > 0) for scale, x in zip(scales, trials))


def _misplaced_rule(exam: Exam, trial: Trial) -> str:
    """Compare the result and its input with a new leaf, for a class that stores functions."""
    if "y" not in trial.theirs:
        return ""
    blank, y, a = exam.run("a = Value(1.0)").theirs["a"], trial.theirs["y"], trial.theirs["a"]
    if _rule_name(a) != _rule_name(blank) == _rule_name(y):
        return "wrong owner"
    emptied = any(callable(x) and getattr(y, name, x) is None for name, x in fields(blank).items())
    return "called early" if emptied and (trial.error or not any(trial.gradients("a")[1])) else ""


def _rule_name(node: Node) -> str:
    return str(getattr(rules.step_of(node), "__qualname__", ""))


def _has_no_rule(trial: Trial, inputs: str) -> bool:
    if trial.error:
        return trial.their_frame() is None
    return not any(trial.gradients(inputs)[1]) and any(trial.gradients(inputs)[0])


def _has_node_for_gradient(trial: Trial, inputs: str) -> bool:
    """True if a gradient is a node by accident. By design, the starting 1 would be a node too."""
    seed, *grads = (structure.held_gradient(trial.theirs[x]) for x in f"y{inputs}")
    return any(map(is_node, grads)) and not is_node(seed)


def _slip_alone(exam: Exam, op: Operation, trial: Trial, inputs: str) -> str:
    expected, actual = trial.gradients(inputs)
    y, nodes = trial.theirs["y"], [trial.theirs[x] for x in inputs]
    if trial.calls.count(("backward", False)) > 1 and all(grad == 1 for grad in actual):
        return "seeded again"
    if not any(actual):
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
    return isinstance(listed_inputs(y), set | frozenset) and not rules.step_of(y)


def _slip_twice(y: Node) -> str:
    with suppress(Exception):
        turns = observing.observe_backward(reading.Graph(y)).turns
        writes = [write for turn in turns for write in turn.writes]
        targets = [id(write.node) for write in writes]
        if any(not write.adds and targets.count(id(write.node)) > 1 for write in writes):
            return "overwrites"
        if writes:
            return "inputs in a set" if _pairs_with_a_set(y) else "used twice"
    return "used twice"
