"""Lists, sets and dicts that Python makes once: default arguments, and class attributes."""

import inspect
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

from micrograd.graph.engine_check.exam import Exam
from micrograd.graph.engine_check.order import SECOND_PASS
from micrograd.graph.engine_check.report import FORWARD, ORDER
from micrograd.graph.readers.structure import fields
from micrograd.graph.readers.watching import MUTABLE, refill

PER_NODE = re.compile("prev|child|parent|input|visited|seen|topo")  # unlike a tape, which is shared


class SharedState(AbstractContextManager["SharedState"]):
    """Notices which of them grow during the exam, and empties them of our nodes afterwards."""

    def __init__(self, exam: Exam) -> None:
        self.exam = exam
        self.before = [(name, thing, thing.copy()) for name, thing in _shared(exam.cls)]

    def __exit__(self, *_: object) -> None:
        for _name, thing, old in self.before:
            refill(thing, old)

    def links_every_node(self) -> bool:
        """True, with a fault, if even a new leaf now holds other nodes."""
        leaf = self.exam.run("a = Value(2.0)").theirs.get("a")
        for name, thing, title in self._grown():
            if any(x is thing for x in (*fields(leaf).values(), getattr(leaf, name, None))):
                trial = self.exam.run("y = Value(3.0) * Value(5.0)\nc = Value(2.0)")
                result = f"the new leaf c already holds other nodes, in {name}"
                self.exam.report(FORWARD, "shared default", trial, result, title)
                return True
        return False

    def explain_faults(self) -> None:
        """If one of them spoils a second pass, report that in place of the faults it caused."""
        if (grown := self._grown()) and not (trial := self.exam.run(SECOND_PASS)).is_right("ab"):
            *_, title = grown[0]
            self.exam.faults = [f for f in self.exam.faults if f.stage == FORWARD]
            self.exam.report(ORDER, "shared default", trial, trial.first_wrong("ab"), title)

    def _grown(self) -> list[tuple[str, Any, str]]:
        """Each one's name, the container itself, and what a fault's title calls it."""
        grown = [(name, thing) for name, thing, old in self.before if len(thing) > len(old)]
        return [(name, thing, f"{type(thing).__name__}, {name},") for name, thing in grown]


def _shared(cls: type) -> Iterator[tuple[str, Any]]:
    members = {name: x for base in reversed(cls.__mro__) for name, x in vars(base).items()}
    unwrapped = (getattr(x, "__func__", x) for x in members.values())
    functions = list(filter(inspect.isfunction, unwrapped))
    helpers = [f.__globals__.get(name) for f in functions for name in f.__code__.co_names]
    for function in dict.fromkeys([*functions, *filter(inspect.isfunction, helpers)]):
        for name, parameter in inspect.signature(function).parameters.items():
            if isinstance(parameter.default, MUTABLE):
                yield name, parameter.default
    for name, thing in members.items():
        if isinstance(thing, MUTABLE) and PER_NODE.search(name):
            yield name, thing
