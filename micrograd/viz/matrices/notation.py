"""How each operation on arrays is written, as NumPy and as maths."""

import re
from typing import NamedTuple

import numpy as np

Shape = tuple[int, ...]
BINDINGS = ("sum", "matrix", "product", "power", "atom")  # from the loosest to the tightest
LONG_LIST = re.compile(r"(\[(?:\d+, ){6})[\d, ]{6,}\]")  # of rows that are looked up
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Text(NamedTuple):
    """In a template, `{0:product}` is bracketed unless it binds as tightly as a product."""

    text: str
    binding: str = "atom"

    def __format__(self, needed: str) -> str:
        is_loose = BINDINGS.index(self.binding) < BINDINGS.index(needed or "sum")
        return f"({self.text})" if is_loose else self.text


class Notation(NamedTuple):
    code: str
    maths: str
    binding: str = "atom"


FUNCTIONS = "exp expm1 log log1p log2 log10 sqrt sin cos tan arctan sinh cosh tanh abs sign"
CELL_BY_CELL = ("+", "-", "neg", "*", "scale", "/", "**", *FUNCTIONS.split())
METHODS = {name: name for name in ("sum", "mean", "var", "reshape")}
METHODS |= {"largest": "max", "smallest": "min"}
COMPARISONS = {">": (">", ">"), "<": ("<", "<"), ">=": (">=", "≥"), "<=": ("<=", "≤")}
COMPARISONS |= {"equal": ("==", "=="), "!=": ("!=", "≠")}
JOINED = "concatenate([{0}, {1}], axis={detail})"
LOG_SOFTMAX = "{0} - np.logaddexp.reduce({0}, {detail})"

NOTATIONS = {
    "+": Notation("{0} + {1:matrix}", "{0} + {1:matrix}", "sum"),
    "-": Notation("{0} - {1:matrix}", "{0} − {1:matrix}", "sum"),
    "neg": Notation("-{0:matrix}", "−{0:matrix}", "matrix"),
    "*": Notation("{0:product} * {1:power}", "{0:product} ⊙ {1:power}", "product"),
    "scale": Notation("{0:product} * {1:matrix}", "{0:product}·{1:matrix}", "product"),
    "/": Notation("{0:matrix} / {1:power}", "{0:matrix} / {1:power}", "product"),
    "**": Notation("{0:atom} ** {1:atom}", "{0:atom}^{1:atom}", "power"),
    "@": Notation("{0:power} @ {1:power}", "{0:power} {1:power}", "matrix"),
    "outer": Notation("np.outer({0}, {1})", "{0:power} ⊗ {1:power}", "atom"),
    "T": Notation("{0:atom}.T", "{0:atom}ᵀ"),
    "each T": Notation("{0:atom}.swapaxes(-1, -2)", "{0:atom}ᵀ"),  # of a stack of matrices
    **{
        kind: Notation(f"{{0:atom}}.{method}({{detail}})", f"{{0:atom}}.{method}({{detail}})")
        for kind, method in METHODS.items()
    },
    "rows": Notation("{0:atom}[{1}]", "{0:atom}[{1}]"),
    "picks": Notation("{0:atom}[range({detail}), {1}]", "{0:atom}[range({detail}), {1}]"),
    "slice": Notation("{0:atom}[{detail[0]}]", "{0:atom}[{detail[0]}]"),
    "joined": Notation(f"np.{JOINED}", JOINED),
    "pad": Notation("np.pad({0}, {detail})", "pad({0}, {detail})"),
    "onehot": Notation("np.eye({detail})[{0}]", "onehot({0})"),
    "ones": Notation("np.ones({detail})", "ones{detail}"),
    "softmax": Notation(f"np.exp({LOG_SOFTMAX})", "softmax({0}{detail.unless_last})"),
    "log_softmax": Notation(f"({LOG_SOFTMAX})", "log_softmax({0}{detail.unless_last})"),
    **{
        kind: Notation(f"({{0}} {code} {{1}})", f"({{0}} {sign} {{1}})")
        for kind, (code, sign) in COMPARISONS.items()
    },
    "where": Notation("np.where({0}, {1}, {2})", "where({0}, {1}, {2})"),
    "logaddexp": Notation("np.logaddexp({0}, {1})", "logaddexp({0}, {1})"),
    "max": Notation("np.maximum({0}, {1})", "max({0}, {1})"),
    "min": Notation("np.minimum({0}, {1})", "min({0}, {1})"),
    "ReLU": Notation("np.maximum({0}, 0)", "ReLU({0})"),
    "leaky_relu": Notation("np.where({0} > 0, {0}, {1:power} * {0:power})", "leaky_relu({0}, {1})"),
    "sigmoid": Notation("(1 / (1 + np.exp(-{0:atom})))", "sigmoid({0})"),
    "softplus": Notation("np.logaddexp(0, {0})", "softplus({0})"),
    **{name: Notation(f"np.{name}({{0}})", f"{name}({{0}})") for name in FUNCTIONS.split()},
}


class Axes(NamedTuple):
    """The arguments of a sum, a maximum or the like."""

    summed: Shape
    of: int
    keepdims: bool
    ddof: int = 0

    def __format__(self, _: str) -> str:
        axes = self.summed[0] if len(self.summed) == 1 else self.summed
        words = [f"axis={axes}"] * (len(self.summed) < self.of or self.keepdims)
        words += ["keepdims=True"] * self.keepdims + [f"ddof={self.ddof}"] * bool(self.ddof)
        return ", ".join(words)

    @property
    def unless_last(self) -> str:
        return "" if self.summed == (self.of - 1,) else f", {self}".removesuffix(", keepdims=True")


def cell_name(name: str, shape: Shape, at: int) -> str:
    """
    >>> cell_name("W", (4, 3), 5)
    'W[1][2]'
    """
    return name + "".join(f"[{k}]" for k in np.unravel_index(at, shape)) if shape else name


def shape_label(shape: Shape) -> str:
    """After a name, where a bare 3 would look like part of it."""
    return f"({shape[0]})" if len(shape) == 1 else shape_text(shape)


def shape_text(shape: Shape) -> str:
    """
    >>> shape_text((4, 3)), shape_text((3,)), shape_text(())
    ('4×3', '3', '')
    """
    return "×".join(map(str, shape))
