"""Finding a class's style by experiment: make a * b * c, run each likely pass, see what changes."""

import dis
import inspect
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from types import CodeType
from typing import Any

from micrograd.engine import Value
from micrograd.graph.readers import structure
from micrograd.graph.readers.bounds import FAILURES, bounded, files_of, functions_beside
from micrograd.graph.readers.structure import Node, Style, fields, is_number, is_written, single
from micrograd.graph.readers.watching import containers_kept, undone

POINT, GRADIENTS = (2.5, 3.0, 7.0), (1.0, 21.0, 17.5, 7.5)  # of y = a * b * c, and of a, b, c
LIKE_A_GRADIENT = re.compile("grad|deriv|adjoint", re.IGNORECASE)
LIKE_A_PASS = re.compile("back|reverse|propagat|grad|deriv|diff", re.IGNORECASE)
SURELY_A_PASS = re.compile(r"back_?(wards?|prop\w*)(_pass)?")  # taken even if it fails
RIGHT = 1 + 3 * len(GRADIENTS)  # the score of a pass that gives every node its right gradient


def find_style(cls: type) -> Style:
    """Find the style and record it for `style_of`. Existing nodes are left as they were."""
    if issubclass(cls, Value):
        return structure.USUAL
    for base in cls.__mro__[:-1]:  # a result may be of a subclass that is not made from a number
        if not (files := files_of(base)):
            continue
        start = Style(needs_flag=_needs_flag(base))
        style, score = _experiment(base, start, files)
        if score < RIGHT and "numpy" in sys.modules and _mentions_arrays(base):
            start = replace(start, shape=(1, 1), needs_array=True)
            in_arrays, better = _experiment(base, start, files)
            style = in_arrays if better > score else style
        if style:
            structure.found[cls] = structure.found[base] = style
            return style
    style = Style(backward="backward" if is_written(cls, "backward") else None)
    structure.found[cls] = style
    return style


def _experiment(cls: type, start: Style, files: set[str]) -> tuple[Style | None, int]:
    """The style, if a leaf holds its number, and how well the pass works in it."""
    leaf: Node = None
    with containers_kept([], [cls]), ExitStack() as stack:
        with suppress(*FAILURES), bounded(files):
            leaf = start.leaf(cls, POINT[0])
        if not (style := _read_off(leaf, start)):
            return None, -1
        stack.enter_context(undone([leaf]))  # a pass over a shared tape reaches older nodes
        result = leaf
        with suppress(*FAILURES), bounded(files):
            result = _product(cls, style)[0]
        best, best_score = style, 0
        numeric = {name for name, x in fields(leaf).items() if _is_numeric(x)} - {style.number}
        for tried in _possible_passes(result, style, numeric):
            name = tried.backward or ""
            is_private = name.startswith("_")
            if best_score and (is_private or tried.function):
                break  # a right helper must not stand in for a wrong public method
            score, gradient = _score(cls, tried, files, numeric)
            if not score and SURELY_A_PASS.fullmatch(name):
                score = int(is_written(cls, name) or _goes_deep(cls, tried, files))
            if is_private and not _goes_deep(cls, replace(tried, gradient=gradient), files):
                continue  # it is one node's rule
            if score > best_score:
                best, best_score = replace(tried, gradient=gradient), score
    return best, best_score


def _read_off(leaf: Node, start: Style) -> Style | None:
    """What a new leaf shows: where its number is, and where its gradient is likely to go."""
    own = fields(leaf)
    if not (numbers := [name for name, x in own.items() if _holds(x, POINT[0])]):
        return None
    number = "data" if "data" in numbers else numbers[0]
    likely = [name for name, x in own.items() if LIKE_A_GRADIENT.search(name) and _is_numeric(x)]
    gradient = "grad" if "grad" in likely else min(likely, key=len, default="grad")
    arrays = [x for x in (own[number], own.get(gradient, 0.0)) if type(x).__name__ == "ndarray"]
    shape = arrays[-1].shape if arrays else None
    return replace(start, number=number, gradient=gradient, backward=None, shape=shape)


def _product(cls: type, style: Style) -> tuple[Node, list[Node]]:
    a, b, c = leaves = [style.leaf(cls, x) for x in POINT]
    return (a * b * c if is_written(cls, "__mul__") else a + b + c), leaves


def _score(cls: type, style: Style, files: set[str], numeric: set[str]) -> tuple[int, str]:
    """A score for this pass, which is 0 if it does nothing, and the attribute that it fills."""
    nodes = []
    with suppress(*FAILURES), bounded(files):
        result, leaves = _product(cls, style)
        nodes = [result, *leaves]
        before = fields(result).keys()
        style.run_pass(result)
        numeric = numeric | (fields(result).keys() - before)  # it may have no gradient until now
    scores = {style.gradient: 0}
    for name in [style.gradient] if style.gradient in numeric else sorted(numeric):
        now = [_unwrapped(getattr(x, name, None), style) for x in nodes]
        right = sum(map(_holds, now, GRADIENTS))
        reached = sum(is_number(x) and x != 0 for x in now)
        if right or (reached and name == style.gradient):  # any other name needs a right value
            scores[name] = 1 + 2 * right + reached
    gradient = max(scores, key=scores.__getitem__)
    return scores[gradient], gradient


def _goes_deep(cls: type, style: Style, files: set[str]) -> bool:
    """True if it carries a gradient of 1 through two operations. One node's rule does not."""
    with suppress(*FAILURES), bounded(files):
        result, leaves = _product(cls, style)
        setattr(result, style.gradient, style.held(1.0))
        style.run_pass(result)
        return bool(getattr(leaves[0], style.gradient))
    return False


def _possible_passes(node: Node, style: Style, gradients: set[str]) -> Iterator[Style]:
    """Only what is named like a pass or assigns a gradient: anything else might write files."""
    cls = type(node)
    for name in _public_passes(node, gradients):
        yield _as_method(node, name, style)
    if hasattr(cls, "backward"):
        return  # even if it is only a placeholder so far
    for name, function in functions_beside(cls).items():
        if SURELY_A_PASS.fullmatch(name) and structure.arguments_needed(function) == 1:
            yield replace(style, backward=name, function=function)
    for name, _ in inspect.getmembers(cls, inspect.isfunction):
        if re.match("_[a-z]", name) and LIKE_A_PASS.search(name):
            yield _as_method(node, name, style)


def _as_method(node: Node, name: str, style: Style) -> Style:
    needs_one = structure.arguments_needed(getattr(node, name)) == 1
    if isinstance(inspect.getattr_static(node, name), staticmethod | classmethod):
        return replace(style, backward=name, takes_root=needs_one)
    return replace(style, backward=name, takes_seed=needs_one)


def _public_passes(node: Node, gradients: set[str]) -> Iterator[str]:
    """The likely passes. If there is a `backward`, another method counts only if it calls that."""
    has_usual = is_written(type(node), "backward")
    for name in sorted(dir(node), key=lambda name: name != "backward"):
        method = inspect.getattr_static(node, name, None)
        method = getattr(method, "__func__", method)  # of a static method or a class method
        if name.startswith("_") or not (callable(method) and is_written(node, name)):
            continue
        steps = list(all_instructions(method.__code__)) if inspect.isfunction(method) else []
        if has_usual and "backward" not in (name, *(x.argval for x in steps)):
            continue
        assigns = any(x.opname == "STORE_ATTR" and x.argval in gradients for x in steps)
        if assigns or LIKE_A_PASS.search(name):
            yield name


def all_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in filter(inspect.iscode, code.co_consts):
        yield from all_instructions(inner)


def _needs_flag(cls: type) -> bool:
    with suppress(ValueError):  # a constructor written in C has no signature
        flag = inspect.signature(cls).parameters.get("requires_grad")
        return flag is not None and flag.default is not True
    return False


def _mentions_arrays(cls: type) -> bool:
    """Only such a class is tried on arrays, since a faulty one might work on them by luck."""
    methods = [x for x in vars(cls).values() if inspect.isfunction(x)]
    return any({"shape", "ndim", "ndarray", "dtype", "T"} & {*x.__code__.co_names} for x in methods)


def _unwrapped(held: Any, style: Style) -> Any:
    """Some classes keep a gradient in a node of its own."""
    return single(fields(held).get(style.number, held) if hasattr(held, "__dict__") else held)


def _holds(held: Any, number: float) -> bool:
    return _is_numeric(held) and bool(single(held) == number)


def _is_numeric(held: Any) -> bool:
    """True for a number, or for the None that stands in until there is one."""
    return held is None or (is_number(single(held)) and not isinstance(held, bool))
