"""Running the reader's code: its namespace, its output, its errors and a limit on its time."""

import builtins
import io
import linecache
import random
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType, FrameType, ModuleType
from typing import Any

from playground_glue import freeing

EDITOR = "your code"  # the file name of what is in the editor
MOST_PRINTED = 50_000  # characters
MOST_FRAMES = 8  # of a traceback
SEED = 0
SLOW = 3  # seconds after which a run with no limit says where it is
WATCH = 0.25  # seconds for which a slow run is watched, to see which loops go round

monitoring: Any = getattr(sys, "monitoring", None)  # the browser's Python has it, and 3.11 has not
on_slow: Callable[[str, int | None], None] | None = None  # tells the page while the code runs on
_files: set[str] = set()


class Advice(BaseException):
    """A message from the playground itself, which `except Exception` should not swallow."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class Printed(io.TextIOBase):
    def __init__(self, show: Callable[[str], None]) -> None:
        self._show, self._room = show, MOST_PRINTED

    def write(self, text: str) -> int:
        if text and self._room >= 0:
            self._show(text[: self._room])
            if len(text) > self._room:
                self._show(f"\n… only the first {MOST_PRINTED:,} characters are shown.\n")
            self._room -= len(text)
        return len(text)


def new_namespace(**names: object) -> dict[str, Any]:
    """As a script would start, but with the same random numbers each time."""
    random.seed(SEED)
    sys.modules["__main__"] = module = ModuleType("__main__")
    replaced = {"__build_class__": _build_class, "input": _input}
    vars(module).update(names, __builtins__=vars(builtins) | replaced)
    return vars(module)


def _input(prompt: object = "") -> str:
    raise EOFError("input() cannot ask for anything here. Write the value in the code.")


def _build_class(*arguments: Any, **keywords: Any) -> Any:
    kind = builtins.__build_class__(*arguments, **keywords)
    if "__add__" in vars(kind):  # such a class is probably the student's own Value
        freeing.protect(kind)
    return kind


def execute(code: str, namespace: dict[str, Any], file: str = EDITOR) -> None:
    _files.add(file)
    linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)
    exec(compile(code, file, "exec"), namespace)


def describe(error: BaseException, line: int | None = None) -> dict[str, object]:
    """The error as Python prints it, but with only the reader's own lines in the traceback.

    `line` is the one to blame if the traceback has none of the editor's.
    """
    if isinstance(error, Advice):
        return {"message": str(error), "trace": "", "line": error.line or line}
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in _files]
    lines = [frame.lineno for frame in frames if frame.filename == EDITOR]
    trace = traceback.format_list(frames[-MOST_FRAMES:])
    message = traceback.format_exception_only(error)
    if isinstance(error, SyntaxError):
        if error.filename == EDITOR:
            lines.append(error.lineno)
        trace, message = trace + message[:-1], message[-1:]
    if isinstance(error, ModuleNotFoundError):
        message = [
            f"ModuleNotFoundError: No module named {error.name!r}. "
            "The playground has micrograd, NumPy and Python's standard library."
        ]
    line = lines[-1] if lines else line
    return {"message": "".join(message).strip(), "trace": "".join(trace).rstrip(), "line": line}


@contextmanager
def watching(tool: int, callback: Callable[..., object], *events: str) -> Iterator[None]:
    """Call back at these events of `sys.monitoring`, which costs nothing where it is declined."""
    flags = [getattr(monitoring.events, event) for event in events]
    monitoring.use_tool_id(tool, "playground")
    try:
        for flag in flags:
            monitoring.register_callback(tool, flag, callback)
        monitoring.set_events(tool, sum(flags))
        yield
    finally:
        monitoring.free_tool_id(tool)


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Give up after `seconds`, as in a loop that is only half typed. With no limit, only warn."""
    if seconds is None and on_slow is None:
        yield
        return
    with watching(3, _Stopwatch(seconds).check, "JUMP", "PY_START"):
        yield


class _Stopwatch:
    """Finds the loop to blame: the outermost that still goes round once the time is up."""

    def __init__(self, limit: float | None) -> None:
        self._limit = limit
        self._deadline = time.monotonic() + (limit or SLOW)
        self._loops: set[tuple[int, int, str]] = set()  # depth of calls, first line and file
        self._warned = False

    def check(self, code: CodeType, offset: int, target: int | None = None) -> object:
        if self._warned or code.co_filename not in _files or (target or 0) > offset:
            return monitoring.DISABLE
        late = time.monotonic() - self._deadline
        if late > 0:
            frame = sys._getframe(1)
            if target is not None:
                line = next(line for _, end, line in code.co_lines() if end > target and line)
                self._loops.add((len(list(traceback.walk_stack(frame))), line, code.co_filename))
            if late > WATCH:
                self._blame(frame)
        return None

    def _blame(self, frame: FrameType) -> None:
        _, line, file = min(self._loops, default=(0, frame.f_lineno, frame.f_code.co_filename))
        what = "The loop" if self._loops else "The code"
        place = f"{what} on line {line}" if file == EDITOR else f"{what} on line {line} of {file}"
        marked = line if file == EDITOR else None
        if self._limit is not None:
            raise Advice(
                f"{place} was still running after {self._limit:g} seconds. Can it ever end? "
                "If it only needs more time, press Run.",
                marked,
            )
        self._warned = True
        if on_slow:
            advice = "Wait, press Stop, or change the code and press Run."
            on_slow(f"{place} is still running after {SLOW} seconds. {advice}", marked)
