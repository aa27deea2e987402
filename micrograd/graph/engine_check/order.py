"""The pass itself: which way it goes, and that each node has one timely turn."""

import random
from collections.abc import Iterator
from contextlib import suppress

from micrograd.graph.engine_check.exam import Exam, names
from micrograd.graph.engine_check.features import BY_NAME, Point
from micrograd.graph.engine_check.report import GRADIENTS, ORDER
from micrograd.graph.engine_check.trial import Trial
from micrograd.graph.readers.observing import observe_backward
from micrograd.graph.readers.reading import Graph
from micrograd.graph.readers.structure import listed_inputs

POINT = (3.0, 5.0, 2.0)
DIAMONDS = (  # h reaches y by two paths, in each order, since a wrong walk may be lucky in one
    "h + h", "h + h * c", "h * c + h", "h * c + h * a", "h + h * c * c", "h * c * c + h",
)  # fmt: skip
EQUAL_NODES = (3.0, 5.0, 3.0, 5.0), "y = (a * b) * (c * d)"  # even the inputs compare equal
SECOND_PASS = """\
a, b = Value(3.0), Value(5.0)
h = a * b
h.backward()
for x in (a, b, h): x.grad = 0.0
y = h * Value(2.0)
y.backward()"""
REPEATS = 4  # a set of inputs comes out in another order each time


def check_direction(exam: Exam) -> bool:
    """True if a gradient gets through one product to the one before it."""
    trials = [exam.differentiate(POINT, f"h = a * b\ny = {y}") for y in ("h * c", "c * h")]
    if failed := [trial for trial in trials if trial.error]:
        exam.report_error(ORDER, failed[0])
        return False
    stuck = [trial for trial in trials if not any(trial.gradients("ab")[1])]
    if stuck:
        y, wrong = stuck[0].theirs["y"], stuck[0].first_wrong("ab")
        listed = len(listed_inputs(y))
        if len(stuck) == 1 or listed == 1 or (not listed and hasattr(y, "_prev")):
            exam.report(GRADIENTS, "input left out", stuck[0], wrong, BY_NAME["*"])
        else:
            exam.report(ORDER, "not reversed", stuck[0], wrong)
        return False
    twins = exam.differentiate(*EQUAL_NODES)
    if twins.error or all(twins.gradients("abcd")[1]):
        return True
    exam.report(ORDER, "equal nodes", twins, twins.first_wrong("abcd"))
    return False


def check_order(exam: Exam) -> bool:
    if "backward" in exam.missing:
        return True
    exam.reached.add(ORDER)
    kept = []  # alive, so that new nodes get new addresses, by which a set orders them
    for point, lines in graphs():
        kept.append(trial := exam.differentiate(point, lines))
        wrong = trial.first_wrong(names(point))
        if not exam.passes(ORDER, _slip(trial) if wrong else "", trial, wrong):
            return False
    return True


def graphs() -> Iterator[tuple[Point, str]]:
    """Graphs in which paths join, from the smallest up."""
    for y in DIAMONDS:
        yield from [(POINT[: 2 + ("c" in y)], f"h = a * b\ny = {y}")] * REPEATS
    draw = random.Random(0)
    for size in (4, 5, 6, 7, 8) * 3:
        made = [*"abc", *(f"h{k}" for k in range(1, size)), "y"]
        lines = []
        for k in range(3, len(made)):
            symbol = draw.choice([" + ", " + ", " * "])
            operands = draw.sample([made[k - 1], draw.choice(made[:k])], 2)
            lines.append(f"{made[k]} = {symbol.join(operands)}")
        yield (0.7, 1.1, 0.3), "\n".join(lines)


def _slip(trial: Trial) -> str:
    with suppress(Exception):
        graph = Graph(trial.theirs["y"])
        turns = [turn.position for turn in observe_backward(graph).turns]
        if len(turns) > len(set(turns)):
            return "visited twice"
        if any(user in turns[k:] for k, i in enumerate(turns) for user in graph.users[i]):
            return "too early"
    return "wrong in a larger graph"
