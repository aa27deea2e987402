"""Running a learner's code quietly, and stopping it if it would never end."""

import io
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import FrameType, FunctionType
from typing import Any

MOST_LINES = 200_000  # of the learner's code; a right class needs a few hundred
LINES_OF_A_LOOP = 500  # a call that has run this many lines of its own is taken to be the loop
CALLS_OF_A_RECURSION = 10  # and a function with this many calls under way, to be the recursion
MOST_DEPTH = 100  # of calls; a browser's stack overflows before Python's own limit is reached
OURS = str(Path(__file__).parents[1])


class Stopped(BaseException):
    """Not an Exception, so that the code we are running cannot catch it."""


class TooDeep(Stopped):
    """Raised as a call begins, so the line to look at is the caller's."""


FAILURES = (Exception, SystemExit, Stopped)  # all the ways in which a learner's code can end early


@contextmanager
def bounded(files: set[str], room: int = 1) -> Iterator[None]:
    """Raises Stopped if the code in `files` goes on too long. `room` multiplies the bounds."""
    most_lines, lines, depth = room * MOST_LINES, 0, 0

    def on_call(frame: FrameType, *_: Any) -> Any:
        """To name the right line, stop in the call that loops, and not in one that it makes."""
        nonlocal depth
        if frame.f_code.co_filename not in files:
            return None
        depth, own_lines = depth + 1, 0

        def on_line(frame: FrameType, event: str, _: Any) -> Any:
            nonlocal lines, own_lines, depth
            lines, own_lines, depth = lines + 1, own_lines + 1, depth - (event == "return")
            if lines > most_lines and (own_lines > LINES_OF_A_LOOP or lines > 2 * most_lines):
                raise Stopped
            return on_line

        alike = (x for x, _ in traceback.walk_stack(frame) if x.f_code is frame.f_code)
        if depth > room * MOST_DEPTH and len(list(alike)) > CALLS_OF_A_RECURSION:
            raise TooDeep
        return on_line

    previous = sys.gettrace()
    with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        sys.settrace(on_call)
        try:
            yield
        finally:
            sys.settrace(previous)


def functions_beside(cls: type) -> dict[str, FunctionType]:
    """Those that are written outside any class, in the same module or notebook as this one."""
    return {
        name: x
        for method in _methods(cls)
        for name, x in list(method.__globals__.items())
        if isinstance(x, FunctionType) and x.__globals__ is method.__globals__
    }


def _methods(cls: type) -> list[FunctionType]:
    return [x for base in cls.__mro__ for x in vars(base).values() if hasattr(x, "__code__")]


def files_of(cls: type) -> set[str]:
    """Where the class and the functions and classes beside it were written: files, or cells."""
    methods = _methods(cls)
    beside = [
        member
        for namespace in {id(x.__globals__): x.__globals__ for x in methods}.values()
        for thing in list(namespace.values())
        if callable(thing) and getattr(thing, "__module__", None) == cls.__module__
        for member in (vars(thing).values() if isinstance(thing, type) else [thing])
    ]
    files = {x.__code__.co_filename for x in (*methods, *beside) if hasattr(x, "__code__")}
    return {name for name in files if not name.startswith(OURS)}
