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
from types import CodeType, ModuleType
from typing import Any

from playground_glue import freeing

EDITOR = "your code"  # the file name of what is in the editor
MOST_PRINTED = 50_000  # characters
MOST_FRAMES = 8  # of a traceback
SEED = 0

monitoring: Any = vars(sys)["monitoring"]  # newer than the Python that mypy checks for
_files: set[str] = set()


class Advice(BaseException):
    """A message from the playground itself, which `except Exception` should not swallow."""


class Printed(io.TextIOBase):
    def __init__(self, show: Callable[[str], None]) -> None:
        self._show, self._room = show, MOST_PRINTED

    def write(self, text: str) -> int:
        if text and self._room >= 0:
            cut = f"\n… only the first {MOST_PRINTED:,} characters are shown.\n"
            self._show(text[: self._room] + cut * (len(text) > self._room))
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
    if "__add__" in vars(kind):  # an engine, very likely
        freeing.protect(kind)
    return kind


def execute(code: str, namespace: dict[str, Any], file: str = EDITOR) -> None:
    _files.add(file)
    linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)
    exec(compile(code, file, "exec"), namespace)


def describe(error: BaseException) -> dict[str, object]:
    """The error as Python prints it, but with only the reader's own lines in the traceback."""
    if isinstance(error, Advice):
        return {"message": str(error), "trace": "", "line": None}
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in _files]
    lines = [frame.lineno for frame in frames if frame.filename == EDITOR]
    trace = traceback.format_list(frames[-MOST_FRAMES:])
    message = traceback.format_exception_only(error)
    if isinstance(error, SyntaxError):
        lines += [error.lineno] * (error.filename == EDITOR)
        trace, message = trace + message[:-1], message[-1:]
    if isinstance(error, ModuleNotFoundError):
        message = [
            f"ModuleNotFoundError: No module named {error.name!r}. "
            "The playground has micrograd, NumPy and Python's standard library."
        ]
    line = lines[-1] if lines else None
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
    """For runs that nobody asked for, as of a loop that is only half typed."""
    if seconds is None:
        yield
        return
    deadline = time.monotonic() + seconds

    def check(code: CodeType, *_: object) -> object:
        if code.co_filename not in _files:
            return monitoring.DISABLE
        if time.monotonic() > deadline:
            raise Advice("This code takes a while. Press Run to let it finish.")
        return None

    with watching(3, check, "JUMP", "PY_START"):
        yield
