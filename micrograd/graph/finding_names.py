"""Finding a class's names by experiment: make a * b * c, run each likely pass, see what changes."""

import dis
import inspect
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from micrograd.engine import Value
from micrograd.graph.bounds import bounded, files_of
from micrograd.graph.names import USUAL, Names, found, single
from micrograd.graph.structure import Node, fields, is_number, is_written
from micrograd.graph.watching import containers_kept, undone

POINT, GRADIENTS = (2.5, 3.0, 7.0), (21.0, 17.5, 7.5)  # a, b and c, and those of a * b * c
LIKE_A_GRADIENT = re.compile("grad|deriv|adjoint", re.IGNORECASE)
LIKE_A_PASS = re.compile("back|reverse|propagat", re.IGNORECASE)


def find_names(cls: type) -> Names:
    """Find the names and record them for `names_of`. Existing nodes are left as they were."""
    if issubclass(cls, Value):
        return USUAL
    for base in cls.__mro__[:-1]:  # a result may be of a subclass that is not made from a number
        names, works = _experiment(base, USUAL)
        if not works and "numpy" in sys.modules and _mentions_arrays(base):
            in_arrays, works = _experiment(base, Names(shape=(1, 1), needs_array=True))
            names = in_arrays if works else names
        if names:
            found[cls] = found[base] = names
            return names
    found[cls] = Names(backward="backward" if is_written(cls, "backward") else None)
    return found[cls]


def _experiment(cls: type, start: Names) -> tuple[Names | None, bool]:
    """The names, if a leaf holds its number, and whether the pass then gives right gradients."""
    files, leaf = files_of(cls), None
    with ExitStack() as stack:
        stack.enter_context(containers_kept([object.__new__(cls)] if files else []))
        with bounded(files):
            leaf = start.leaf(cls, POINT[0]) if files else None
        numbers = [name for name, x in fields(leaf).items() if _holds(x, POINT[0])]
        if not numbers:
            return None, False
        stack.enter_context(undone([leaf]))  # a pass over a shared tape reaches older nodes
        names = replace(start, number="data" if "data" in numbers else numbers[0])
        own = fields(leaf)
        others = [name for name in own if name not in numbers]
        likely = [x for x in others if LIKE_A_GRADIENT.search(x) and _is_blank(own[x])]
        names = replace(names, gradient="grad" if "grad" in likely or not likely else likely[0])
        for held in (own[names.number], own.get(names.gradient)):
            if type(held).__name__ == "ndarray":
                names = replace(names, shape=held.shape)
        result = leaf
        with bounded(files):
            result = _product(cls, names)[0]
        best, best_score = replace(names, backward=None), 0
        for name in _possible_passes(result, [x for x in others if _is_blank(own[x])]):
            tried = replace(names, backward=name, takes_seed=_takes_seed(getattr(result, name)))
            score, gradient = _score(cls, tried, files)
            if not score and LIKE_A_PASS.search(name) and is_written(cls, name):
                score = 1  # a method of that name is meant as the pass, though it does not work
            if score > best_score:
                best, best_score = replace(tried, gradient=gradient), score
    return best, best_score == 2 + 2 * len(POINT)


def _product(cls: type, names: Names) -> tuple[Node, list[Node]]:
    a, b, c = leaves = [names.leaf(cls, x) for x in POINT]
    return (a * b * c if is_written(cls, "__mul__") else a + b + c), leaves


def _score(cls: type, names: Names, files: set[str]) -> tuple[int, str]:
    """How well this pass works, and the attribute that it fills. 0 if it reaches no leaf."""
    scores = {names.gradient: 0}
    with bounded(files):
        result, leaves = _product(cls, names)
        blank = [name for name, x in fields(leaves[0]).items() if _is_blank(x)]
        names.run_pass(result)
        for name in {*blank, *(fields(leaves[0]).keys() - fields(names.leaf(cls, 1.0)).keys())}:
            now = [_unwrapped(getattr(x, name, None), names) for x in leaves]
            right = sum(map(_holds, now, GRADIENTS))
            reached = sum(is_number(x) and x != 0 for x in now)
            if right or (reached and name == names.gradient):  # and not a count of visits
                scores[name] = 2 + right + reached
    gradient = max(scores, key=scores.__getitem__)
    return scores[gradient], gradient


def _possible_passes(node: Node, gradients: list[str]) -> Iterator[str]:
    """Only methods that are named like a pass or assign to a gradient: others might write files."""
    for name in sorted(dir(node), key=lambda name: name != "backward"):
        method = inspect.getattr_static(node, name, None)
        if name.startswith("_") or not (callable(method) and is_written(node, name)):
            continue
        steps = dis.get_instructions(method) if inspect.isfunction(method) else ()
        assigns = any(x.opname == "STORE_ATTR" and x.argval in gradients for x in steps)
        if assigns or LIKE_A_PASS.search(name) or LIKE_A_GRADIENT.search(name):
            yield name


def _takes_seed(method: Any) -> bool:
    parameters = inspect.signature(method).parameters.values()
    return sum(x.default is x.empty and x.kind is x.POSITIONAL_OR_KEYWORD for x in parameters) == 1


def _mentions_arrays(cls: type) -> bool:
    """A faulty class for plain numbers might work on arrays by luck."""
    methods = [x for x in vars(cls).values() if inspect.isfunction(x)]
    return any({"shape", "ndim", "ndarray", "dtype", "T"} & {*x.__code__.co_names} for x in methods)


def _unwrapped(held: Any, names: Names) -> Any:
    """Some classes keep a gradient in a node of its own."""
    return single(fields(held).get(names.number, held) if hasattr(held, "__dict__") else held)


def _holds(held: Any, number: float) -> bool:
    return is_number(single(held)) and bool(single(held) == number)


def _is_blank(held: Any) -> bool:
    return held is None or (is_number(single(held)) and not isinstance(held, bool))
