"""Running an example on one method of the lesson's class, and saying how it went wrong."""

import traceback
from numbers import Real
from typing import Any, NoReturn

from micrograd.graph.engine_check.report import Fault
from micrograd.graph.engine_check.trial import Trial, agree
from micrograd.graph.lesson_check.slips import IN_A_GRADIENT, SLIPS
from micrograd.graph.readers.bounds import files_of


class Slip(Exception):
    """Ends the checking of one method."""

    def __init__(self, fault: Fault, method: str, trial: Trial) -> None:
        self.fault, self.method = fault, method
        self.calls = {name for name, _ in trial.calls}
        self.in_a_gradient = fault.slip in IN_A_GRADIENT


class Attempt:
    def __init__(self, variables: dict[str, Any], method: str, stage: int) -> None:
        self.cls, self.method, self.stage = variables["Value"], method, stage
        self._variables = variables
        self._given = {"as_node": variables.get("as_node")}  # the one function outside the class
        self.function = self._given.get(method, getattr(self.cls, method, None))
        self.subject = method  # what a fault's title calls it
        self._files = files_of(self.cls)

    def run(self, code: str, compare: bool = False) -> dict[str, Any]:
        """The example's variables. With `compare`, `trial.right` has those of our own Value."""
        reference = code if compare else "pass"
        self.trial = Trial(self.cls, self._files, code, reference=reference, given=self._given)
        if self.trial.error:
            self.fail(self.trial.kind_of_error())
        return self.trial.theirs

    def read(self, quantity: str) -> Any:
        """The value of something like `y.grad` in the last example."""
        name, _, attribute = quantity.partition(".")
        thing = self.trial.theirs[name]
        if attribute and not hasattr(thing, attribute):
            self.fail("not kept", f"{quantity} does not exist", "__init__")
        return getattr(thing, attribute) if attribute else thing

    def expect(self, quantity: str, right: Any, slip: str, **telltales: Any) -> None:
        """Fail unless it is right. A telltale is the wrong answer that a known slip gives."""
        actual = self.read(quantity)
        if not same(actual, right):
            known = (name.replace("_", " ") for name, x in telltales.items() if same(actual, x))
            shown = self.show(actual)
            result = f"{quantity} should be {self.show(right)}, and is "
            result += "another node" if shown == quantity else shown
            self.fail(next(known, slip), result)

    def fail(self, slip: str, result: str = "", method: str = "") -> NoReturn:
        title, cause, hint = (x.format(op=self.subject, method=self.method) for x in SLIPS[slip])
        fault = Fault("", slip, self.subject, title, self.trial.code, cause, hint, error=result)
        self.trial.locate(fault)
        if self.trial.error and (stages := self._stages_running(self.trial.error)):
            callers = "".join(f", called from stage {k}" for k in stages[1:2])
            fault.place = f"stage {stages[0]}{callers}"
        raise Slip(fault, method or self.method, self.trial)

    def _stages_running(self, error: BaseException) -> list[int]:
        """The stages whose code was under way when this was raised, with the innermost first."""
        classes = {k: self._variables.get(f"Stage{k}") for k in range(1, self.stage)}
        homes = {getattr(self._given["as_node"], "__code__", None): 2}
        for stage, cls in reversed((classes | {self.stage: self.cls}).items()):
            members = vars(cls).values() if cls else ()
            homes |= {x.__code__: stage for x in members if hasattr(x, "__code__")}
        codes = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
        return list(dict.fromkeys(homes[code] for code in reversed(codes) if code in homes))

    def is_node(self, thing: object) -> bool:
        return isinstance(thing, self.cls.__mro__[:-1])  # of this stage's class or an earlier one

    def show(self, thing: Any) -> str:
        """As the example would write it: a node by its variable's name, if it has one."""
        if self.is_node(thing):
            named = (name for name, x in self.trial.theirs.items() if x is thing)
            return next(named, f"Value({self.show(getattr(thing, 'data', None))})")
        if isinstance(thing, list):
            return f"[{', '.join(map(self.show, thing))}]"
        if isinstance(thing, tuple):
            return f"({', '.join(map(self.show, thing))}{',' if len(thing) == 1 else ''})"
        if isinstance(thing, Real):
            return f"{float(thing):.6g}"
        return repr(thing) if isinstance(thing, str | None) else f"a {type(thing).__name__}"


def same(actual: Any, right: Any) -> bool:
    """Numbers agree, nodes are the very same, and a list will do for a tuple."""
    if isinstance(right, tuple):
        fits = isinstance(actual, tuple | list) and len(actual) == len(right)
        return fits and all(map(same, actual, right))
    if isinstance(right, Real):
        return isinstance(actual, Real) and agree(float(actual), float(right))
    return actual is right or (isinstance(actual, str) and actual == right)
