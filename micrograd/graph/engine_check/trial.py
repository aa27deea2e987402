"""Running a few lines on a learner's class: quietly, within bounds, and beside the right answer."""

import io
import math
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from types import FrameType
from typing import Any

from micrograd.engine import Value
from micrograd.graph.engine_check.features import OPERATIONS
from micrograd.graph.observing import observe_backward
from micrograd.graph.reading import Graph
from micrograd.graph.rules import gradient_of
from micrograd.graph.structure import is_node, is_written
from micrograd.graph.watching import replaced

Call = tuple[str, bool]  # a method's name, and whether it was given a plain number
METHODS = {op.method for op in OPERATIONS} | {"backward"}
MOST_LINES = 200_000  # of the learner's code; a right class needs a few hundred
MOST_DEPTH = 100  # of calls; a browser's stack overflows before Python's own limit is reached
EXAMPLE = "<example>"
OURS = str(Path(__file__).parents[1])


class Endless(BaseException):
    """Not an Exception, so that the code we are running cannot catch it."""


def agree(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-4, abs_tol=1e-6)  # loose enough for float32


class Trial:
    """`code` makes its nodes with `Value(...)`. Its variables end up in `theirs` and `right`.

    `files` are those that hold the learner's code. `room` multiplies the bounds on it.
    `reference` is the code for our own Value, where that has to differ.
    """

    def __init__(
        self, cls: type, files: set[str], code: str, room: int = 1, reference: str = ""
    ) -> None:
        self.code, self.files = code, files
        self.theirs: dict[str, Any] = {"Value": cls, "run_each_rule": run_each_rule}
        self.right: dict[str, Any] = {"Value": Value, "run_each_rule": Value.backward}
        self.calls: list[Call] = []
        self.error: BaseException | None = None
        self.deepest = 0  # the most calls of the learner's functions under way at once
        program = compile(code, EXAMPLE, "exec")
        exec(reference or program, self.right)
        with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            try:
                with self._calls_recorded(cls), self._bounded(room):
                    exec(program, self.theirs)
            except (Exception, SystemExit, Endless) as error:
                self.error = error

    def gradients(self, names: str) -> tuple[list[float], list[float]]:
        """The right gradients of these one-letter variables, and the class's."""
        return [self.right[x].grad for x in names], [_gradient(self.theirs[x]) for x in names]

    def first_wrong(self, names: str) -> tuple[str, float, float] | None:
        rows = zip((f"{x}.grad" for x in names), *self.gradients(names))
        return next((row for row in rows if not agree(*row[1:])), None)

    def their_frame(self) -> traceback.FrameSummary | None:
        """Where the exception left the learner's own code; None if it was never there."""
        frames = traceback.extract_tb(self.error.__traceback__ if self.error else None)
        return next((frame for frame in reversed(frames) if frame.filename in self.files), None)

    @contextmanager
    def _calls_recorded(self, cls: type) -> Iterator[None]:
        def recording(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
            def recorded(node: Any, /, *arguments: Any, **options: Any) -> Any:
                self.calls.append((name, name != "backward" and not all(map(is_node, arguments))))
                return method(node, *arguments, **options)

            return recorded

        with ExitStack() as stack:
            for name in METHODS:
                # A placeholder for backward() must still look like one to run_each_rule.
                if (is_written if name == "backward" else hasattr)(cls, name):
                    stack.enter_context(replaced(cls, name, recording(name, getattr(cls, name))))
            yield

    @contextmanager
    def _bounded(self, room: int) -> Iterator[None]:
        lines_left, depth = room * MOST_LINES, 0

        def trace(frame: FrameType, event: str, _: Any) -> Any:
            nonlocal lines_left, depth
            if frame.f_code.co_filename not in self.files:
                return None
            lines_left -= 1
            depth += (event == "call") - (event == "return")
            self.deepest = max(self.deepest, depth)
            if lines_left < 0 or depth > room * MOST_DEPTH:
                raise Endless
            return trace

        previous = sys.gettrace()
        sys.settrace(trace)
        try:
            yield
        finally:
            sys.settrace(previous)


def run_each_rule(y: Any) -> None:
    """Stands in for a backward() that is not written yet."""
    graph = Graph(y)
    seen = observe_backward(graph)
    if seen.error:
        raise seen.error
    for node, grad in zip(graph.nodes, seen.grads):
        node.grad = grad


def files_of(cls: type) -> set[str]:
    """Where the class and the functions and classes beside it were written: files, or cells."""
    methods = [x for base in cls.__mro__ for x in vars(base).values() if hasattr(x, "__code__")]
    beside = [
        member
        for namespace in {id(x.__globals__): x.__globals__ for x in methods}.values()
        for thing in list(namespace.values())
        if callable(thing) and getattr(thing, "__module__", None) == cls.__module__
        for member in (vars(thing).values() if isinstance(thing, type) else [thing])
    ]
    files = {x.__code__.co_filename for x in (*methods, *beside) if hasattr(x, "__code__")}
    return {name for name in files if not name.startswith(OURS)}


def _gradient(node: Any) -> float:
    try:
        return gradient_of(node)
    except (TypeError, ValueError):  # such as a list, or a complex number
        return math.nan
