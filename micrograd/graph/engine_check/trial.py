"""Running a few lines on a learner's class: quietly, within bounds, and beside the right answer."""

import math
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from micrograd.engine import Value
from micrograd.graph.engine_check.features import OPERATIONS
from micrograd.graph.engine_check.report import Fault
from micrograd.graph.readers import observing, rules, watching
from micrograd.graph.readers.bounds import FAILURES, Stopped, TooDeep, bounded
from micrograd.graph.readers.comparing import close
from micrograd.graph.readers.reading import Graph
from micrograd.graph.readers.structure import USUAL, Style, is_node, number_of, set_gradient

Call = tuple[str, bool]  # a method's name, and whether it was given a plain number
Numbers = tuple[str, float, float]  # a quantity, what it should be, and what it is
METHODS = {op.method for op in OPERATIONS}

agree = partial(close, rel_tol=1e-4, abs_tol=1e-6)  # loose enough for float32


class Trial:
    """`code` is written for our own Value, and runs on both. Their version of it is `self.code`.

    The variables end up in `right` and `theirs`, which starts with those that are `given`.
    `files` hold the learner's code, and `room` multiplies the bounds on it. `reference` is the
    code for our own Value, where that has to differ.
    """

    def __init__(
        self,
        cls: type,
        files: set[str],
        code: str,
        *,
        style: Style = USUAL,
        room: int = 1,
        reference: str = "",
        given: dict[str, Any] | None = None,
    ) -> None:
        self.cls, self.code, self.files = cls, _for_their_class(code, style), files
        self.theirs: dict[str, Any] = {"Value": cls, "run_each_rule": run_each_rule}
        self.theirs |= {"np": sys.modules.get("numpy"), **(given or {})}
        if style.function:
            self.theirs[style.backward or ""] = style.function
        self.right: dict[str, Any] = {"Value": Value, "run_each_rule": Value.backward}
        self.calls: list[Call] = []
        self.error: BaseException | None = None
        exec(reference or code, self.right)
        try:
            with self._calls_recorded(cls, style), bounded(files, room):
                # By default it would be in "<string>", as the methods that @dataclass writes are.
                exec(compile(self.code, "<example>", "exec"), self.theirs)
        except FAILURES as error:
            self.error = error

    def gradients(self, names: str) -> tuple[list[float], list[float]]:
        """The right gradients of these one-letter variables, and the class's."""
        return [self.right[x].grad for x in names], [_gradient(self.theirs[x]) for x in names]

    def first_wrong(self, names: str) -> Numbers | None:
        """The first wrong gradient. As for `wrong_number`, there is none if the code raised."""
        rows = () if self.error else zip((f"{x}.grad" for x in names), *self.gradients(names))
        return next((row for row in rows if not agree(*row[1:])), None)

    def wrong_number(self, name: str, rel_tol: float = 1e-4) -> Numbers | None:
        node, right = self.theirs.get(name), self.right[name].data
        got = number_of(node) if is_node(node) else math.nan
        fits = self.error or agree(right, got, rel_tol=rel_tol)
        return None if fits else (f"{name}.data", right, got)

    def is_right(self, names: str) -> bool:
        return not (self.error or self.first_wrong(names))

    def rules_give(self, quantity: str, right: float) -> bool:
        """True if the nodes' own rules give this gradient when we run them in a right order."""
        with suppress(Exception):
            node, graph = self.theirs[quantity.removesuffix(".grad")], Graph(self.theirs["y"])
            if all(rules.step_of(x) for x, inputs in zip(graph.nodes, graph.inputs) if inputs):
                grads = observing.observe_backward(graph, in_our_order=True).grads
                return agree(grads[graph.index[id(node)]], right)
        return False

    def kind_of_error(self) -> str:
        """The slip that the exception points to."""
        error, given = self.error, any(plain for _, plain in self.calls)
        if isinstance(error, Stopped | RecursionError):
            return "endless"
        if "unhashable type" in str(error) and self.cls.__hash__ is None:
            return "unhashable"
        if given and isinstance(error, AttributeError) and type(error.obj) in (int, float):
            return "bare number"  # the class looked for a node's attribute on it
        return "exception"

    def their_frame(self) -> traceback.FrameSummary | None:
        """Where the exception left the learner's own code; None if it was never there."""
        frames = traceback.extract_tb(self.error.__traceback__ if self.error else None)
        theirs = [frame for frame in reversed(frames) if frame.filename in self.files]
        return next(iter(theirs[1:] if isinstance(self.error, TooDeep) else theirs), None)

    def refuses(self) -> bool:
        """True if the learner's own `raise` stopped the code, which is then not offered."""
        frame = self.their_frame()
        return frame is not None and (frame.line or "").startswith("raise ")

    def locate(self, fault: Fault) -> None:
        """Give the fault this trial's exception, if it had one, and the line that raised it."""
        if self.error and not isinstance(self.error, Stopped):
            fault.error = _summary(self.error)
        if frame := self.their_frame():
            fault.place, fault.line, fault.source = _place(frame), frame.lineno, frame.line or ""

    def describe_error(self) -> str:
        frame = self.their_frame()
        return _summary(self.error) + (f" ({_place(frame)}, line {frame.lineno})" if frame else "")

    @contextmanager
    def _calls_recorded(self, cls: type, style: Style) -> Iterator[None]:
        def recording(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
            def recorded(node: Any, /, *arguments: Any, **options: Any) -> Any:
                self.calls.append((name, name != "backward" and not all(map(is_node, arguments))))
                return method(node, *arguments, **options)

            return recorded

        attributes = {name: name for name in METHODS}
        if style.backward and not style.takes_root:
            attributes["backward"] = style.backward
        with ExitStack() as stack:
            for name, attribute in attributes.items():
                if callable(method := getattr(cls, attribute, None)):
                    stack.enter_context(watching.replaced(cls, attribute, recording(name, method)))
            yield


def _summary(error: BaseException | None) -> str:
    return traceback.format_exception_only(error)[-1].strip()[:300]


def _place(frame: traceback.FrameSummary) -> str:
    """The function and its file. A notebook's kernel makes up a file name that helps nobody."""
    is_made_up = frame.filename.startswith("<") or "ipykernel_" in frame.filename
    return frame.name if is_made_up else f"{frame.name} of {Path(frame.filename).name}"


def in_their_words(text: str, style: Style) -> str:
    """With the class's own names in place of .data, .grad and backward()."""
    theirs = {".data": f".{style.number}", ".grad": f".{style.gradient}"}
    theirs["backward()"] = f"{style.backward or 'backward'}()"
    return re.sub(r"\.data\b|\.grad\b|\bbackward\(\)", lambda found: theirs[found[0]], text)


def _for_their_class(code: str, style: Style) -> str:
    held = "{}" if style.shape is None else f"np.full({style.shape}, {{}})"
    number = held.format(r"\1") if style.needs_array else r"\1"
    flag = ", requires_grad=True" if style.needs_flag else ""
    code = re.sub(r"Value\(([^()]*)\)", f"Value({number}{flag})", code)
    code = re.sub(r"(?<=\.grad = )[\d.]+", lambda found: held.format(found[0]), code)
    call = rf"\1.{style.backward or 'backward'}"
    if style.function:
        call = rf"{style.backward}(\1)"
    elif style.takes_root:
        call += r"(\1)"
    else:
        call += f"({held.format(1.0)})" if style.takes_seed else "()"
    return in_their_words(re.sub(r"(\w+)\.backward\(\)", call, code), style)


def run_each_rule(y: Any) -> None:
    """Stands in for a backward() that is not written yet."""
    graph = Graph(y)
    seen = observing.observe_backward(graph)
    if seen.error:
        raise seen.error
    for node, grad in zip(graph.nodes, seen.grads):
        set_gradient(node, grad)


def _gradient(node: Any) -> float:
    with suppress(TypeError, ValueError):  # it may be a list, or a complex number
        return rules.gradient_of(node)
    return math.nan
