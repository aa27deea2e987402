"""What an engine can offer, by the names that `require=` and `.missing` use."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

Point = tuple[float, ...]
PAIRS = ((3.0, 5.0), (-1.5, 0.25), (0.5, -4.0), (0.0, 5.0), (3.0, 0.0))  # where they are defined
ANYWHERE = ((0.5,), (-1.5,), (3.0,), (0.0,))
WHOLE_FIRST = ((3.0,), (-1.5,), (0.5,), (0.0,))
NOT_ZERO = ANYWHERE[:-1]  # at a kink, there is no one right slope
POSITIVE = ((3.0,), (0.25,))
POWERS = ("a ** 3", "a ** 2", "a ** -1", "a ** 0.5", "a ** 3.0", "a ** -1.0")
SPECIAL_NUMBERS = (0, 1, -1, 0.0)  # sum() starts from 0, and code often treats these apart


@dataclass(frozen=True)
class Operation:
    name: str
    method: str
    expressions: tuple[str, ...]  # of the nodes a and b
    points: tuple[Point, ...]
    plain: bool = False  # one operand is a plain number
    extra: bool = False  # checked if the class has it, but listed as missing only if required
    special_cases: tuple[str, ...] = ()  # more expressions, which are tried at the first point only

    @property
    def call(self) -> tuple[str, bool]:
        return self.method, self.plain

    @property
    def takes_a_number(self) -> bool:
        """True for `x + 2`, but not for `x ** 2`, where a number is the usual thing."""
        return self.plain and self.name != "**"


def _function(name: str, points: tuple[Point, ...] = ANYWHERE, extra: bool = False) -> Operation:
    return Operation(name, name, (f"a.{name}()",), points, extra=extra)


def _with_a_number(form: str, method: str) -> Operation:
    usual = tuple(form.format(x="a", k=k) for k in (4, -2.5))
    special = tuple(form.format(x="a", k=k) for k in SPECIAL_NUMBERS)
    name = form.format(x="x", k=2)
    return Operation(name, method, usual, WHOLE_FIRST, plain=True, special_cases=special)


ARITHMETIC = {"+": "add", "*": "mul", "-": "sub", "/": "truediv"}
OPERATIONS = (
    *(Operation(s, f"__{m}__", (f"a {s} b",), PAIRS) for s, m in ARITHMETIC.items()),
    Operation("**", "__pow__", POWERS, WHOLE_FIRST, plain=True, special_cases=("a ** 0", "a ** 1")),
    Operation("neg", "__neg__", ("-a",), ANYWHERE),
    _function("tanh"),
    _function("exp"),
    _function("log", POSITIVE),
    _function("relu", NOT_ZERO),
    *(_with_a_number("{x} " + s + " {k}", f"__{m}__") for s, m in ARITHMETIC.items()),
    *(_with_a_number("{k} " + s + " {x}", f"__r{m}__") for s, m in ARITHMETIC.items()),
    _function("sigmoid", extra=True),
    _function("sqrt", POSITIVE, extra=True),
    _function("sin", extra=True),
    _function("cos", extra=True),
    Operation("abs", "__abs__", ("abs(a)",), NOT_ZERO, extra=True),
    Operation("x ** y", "__pow__", ("a ** b",), ((3.0, 2.0), (0.5, -1.5)), extra=True),
    Operation("2 ** x", "__rpow__", ("2 ** a",), ANYWHERE, plain=True, extra=True),
)
BY_NAME = {op.name: op for op in OPERATIONS}
BASICS = ("data", "+", "*", "grad", "backward")
FEATURES = ("data", *BY_NAME, "grad", "rules", "backward")  # rules: the derivatives of + and *


def feature_names(require: Iterable[str]) -> list[str]:
    """The features that these words ask for. A method's name, such as __rsub__, will do."""
    by_method = {op.method: op.name for op in reversed(OPERATIONS)}
    words = [require] if isinstance(require, str) else list(require)
    names = [by_method.get(word, by_method.get(f"__{word}__", word)) for word in words]
    if unknown := [name for name in names if name not in FEATURES]:
        known = ", ".join(map(repr, FEATURES))
        raise ValueError(f"There is no check for {unknown[0]!r}. You can require: {known}.")
    return list(dict.fromkeys(names))


def listed(missing: Collection[str], required: Collection[str]) -> list[str]:
    """The missing features that are worth a mention, in the order of building."""
    extras = {op.name for op in OPERATIONS if op.extra} | {"rules"}
    unasked = extras - set(required)
    return [name for name in FEATURES if name in missing and name not in unasked]
