"""What the compiler says when code cannot be replayed, and where in the user's code."""

import inspect
import linecache
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from micrograd.errors import TraceError

_PACKAGE = Path(__file__).parents[2]
_LIBRARIES = *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), "<frozen"

READS_NUMBER = (
    "reads the number in a Value (through .data, a comparison, max(), print() or the like). "
    "Python would use that number once, while tracing, and every later example would replay the "
    "same choice. Write where(v, a, b) for `if v > 0`, maximum(a, b) for max(), take(values, v) "
    "for values[v], v.exp() for math.exp(v), and v.detach() for Value(v.data); for a hand-written "
    "_backward, define an Op"
)
NEEDS_NUMBER = (
    "needs a plain number, but while tracing every input, target and result is a Value. Write "
    "a.sin() for math.sin(a), and likewise for exp, log, sqrt, cos and tanh; take(values, a) for "
    "values[int(a)]; or [ops.equal(k, i) for i in range(n)] for a one-hot list"
)
NEEDS_INDEX = (
    "uses a Value as an index or a count. Write take(values, k) for values[k], and "
    "[ops.equal(k, i) for i in range(n)] for a one-hot list"
)
WRITES_NUMBER = (
    "changes the .data of a Value, which a replay would not do again. Compute a new Value, or "
    "change it outside the compiled function"
)
USES_GRAD = "uses .grad or backward(), which a replay would not do again. Write grad(y, [x])"
HAND_WRITTEN = (
    "has a hand-written _backward, which the compiler cannot look inside. Define the operation "
    "as an Op, as in Op('cube', lambda x: x**3, lambda out, x: [3 * x**2])"
)
OWN_BACKWARD = (
    "uses a {} with its own _backward, which a replay would skip. Define the operation as an Op, "
    "or change the gradients after backward() in a loop of your own"
)
DRAWS = (
    "draws a random number from {}, and every replay would reuse that one draw. Use "
    "noise.uniform() or noise.normal(), which are drawn afresh each time"
)
CHANGES_STATE = (
    "changes {} each time it is called, which a replay would not do again. Keep a result in a "
    "local variable, or return it; change a counter or a setting between calls or in a callback"
)
UNREPEATABLE = (
    "computes something different each time it is called, as with a random draw or a clock. Use "
    "noise.uniform() or noise.normal(), or pass whatever changes in as an input"
)
DIFFERS_EAGERLY = (
    "gives another answer when traced than in eager mode. While tracing, every input and target is "
    "a Value, so a test such as isinstance(target, int) goes the other way. Write one formula that "
    "serves both numbers and Values"
)

# These two are warnings: the answer is right, but slow.
UNKNOWN_STATE = (
    "The compiler cannot tell whether `{}` has changed, so it traces again on every call (in fit, "
    "every epoch), which is slow. Read what you need from it outside the compiled function, into "
    "a number, a list or a NumPy array."
)
RESTLESS_STATE = (
    "`{}` changes between calls, so they keep tracing again, which is slow. Keep a changing number "
    "in a Value and set its .data, or pass it as an argument."
)


def refusal(place: str, problem: str) -> TraceError:
    return TraceError(f"Cannot compile: {place} {problem}. (Or run it without compiling.)")


def is_ours(code: CodeType) -> bool:
    return Path(code.co_filename).is_relative_to(_PACKAGE)


def line_in(frames: Iterable[tuple[FrameType, int]]) -> str:
    """The user's innermost line, or else a library's. `frames` run from the innermost outwards."""
    outside = [(frame.f_code, line) for frame, line in frames if not is_ours(frame.f_code)]
    if not outside:
        return "the function"
    code, line = min(outside, key=lambda entry: entry[0].co_filename.startswith(_LIBRARIES))
    source = linecache.getline(code.co_filename, line).strip()
    return f"{code.co_filename}:{line}" + (f", `{source}`," if source else "")


def definition(code: CodeType) -> str:
    return f"{code.co_qualname} at {code.co_filename}:{code.co_firstlineno}"


def definitions(functions: Iterable[Any]) -> str:
    """Where the user's functions, modules and code among `functions` are defined."""
    plain = [f if inspect.isroutine(f) or not callable(f) else type(f).__call__ for f in functions]
    found = [getattr(f, "__code__", f) for f in plain]
    codes = [code for code in found if isinstance(code, CodeType)]
    return " or ".join(definition(code) for code in codes if not is_ours(code)) or "the model"
