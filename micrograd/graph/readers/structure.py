"""Finding the parts of a node by what they hold, whatever a class calls them."""

import dis
import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from numbers import Real
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from micrograd._support import walking
from micrograd.engine import Value

Node = Any
CONTAINERS = (tuple, list, set, frozenset)
PLAIN = (float, int, str, type(None), type, ModuleType)  # these hold no nodes
DEEPEST = 3  # enough for an operation object that holds a list of (input, derivative) pairs

_user_lists: WeakKeyDictionary[type, set[str]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Style:
    """What a class calls its number, its gradient and its pass, and how it holds and calls them.

    `find_style` fills this in by experiment. Looking it up runs no one's code.
    """

    number: str = "data"
    gradient: str = "grad"
    backward: str | None = "backward"  # None if the class has no whole pass yet
    takes_seed: bool = False  # the pass is called as y.backward(1.0)
    takes_root: bool = False  # it is static, and is called as y.backward(y)
    function: Callable[[Any], object] | None = None  # it is outside the class: backward(y)
    shape: tuple[int, ...] | None = None  # of the NumPy array that holds one number, if any
    needs_array: bool = False  # cls(2.0) will not do
    needs_flag: bool = False  # a leaf takes a gradient only with requires_grad=True

    def held(self, x: float) -> Any:
        """A number as the class would hold it, to be put in a node's number or gradient."""
        return x if self.shape is None else sys.modules["numpy"].full(self.shape, float(x))

    def leaf(self, cls: type, x: float) -> Any:
        options = {"requires_grad": True} if self.needs_flag else {}
        return cls(self.held(x) if self.needs_array else x, **options)

    def run_pass(self, root: Any) -> None:
        run: Any = self.function or getattr(root, self.backward or "backward")
        if self.takes_root or self.function:
            run(root)
        elif self.takes_seed:
            run(self.held(1.0))
        else:
            run()


USUAL = Style()
found: WeakKeyDictionary[type, Style] = WeakKeyDictionary()


def style_for(cls: type) -> Style:
    """The style found for this class or a base of it, or else the usual one."""
    for base in cls.__mro__ if found else ():
        if base in found:
            return found[base]
    return USUAL


def style_of(node: object) -> Style:
    return style_for(type(node))


def single(held: Any) -> Any:
    """The number in an array of one element. Anything else is returned as it is."""
    return held.item() if getattr(held, "size", None) == 1 and hasattr(held, "item") else held


def is_number(thing: object) -> bool:
    """True for a number, and for an array that holds just one."""
    if isinstance(thing, float | Real):
        return True
    shape = getattr(thing, "shape", None)
    return isinstance(shape, tuple) and set(shape) <= {1}


def is_node(thing: object) -> bool:
    """True for an object that keeps one number in `.data`, or whatever its class calls that."""
    if isinstance(thing, Value):
        return True
    if isinstance(thing, PLAIN):
        return False
    data = held_number(thing)
    return is_number(data) and not hasattr(data, "grad") and not isinstance(data, memoryview)


def as_float(number: Any) -> float:
    return float(single(number))


def held_number(node: Node) -> Any:
    return getattr(node, style_of(node).number, None)


def number_of(node: Node) -> float:
    return as_float(held_number(node))


def held_gradient(node: Node) -> Any:
    return getattr(node, style_of(node).gradient, None)


def set_gradient(node: Node, grad: float | None) -> None:
    """A class that works on arrays may ask a gradient for its shape, so it is given an array."""
    if grad is not None and hasattr(data := held_number(node), "__array_interface__"):
        grad = sys.modules["numpy"].full(data.shape, grad, float)
    elif grad is not None:
        grad = style_of(node).held(grad)
    setattr(node, style_of(node).gradient, grad)


def takes_gradient(node: Node) -> bool:
    return bool(getattr(node, "requires_grad", hasattr(node, style_of(node).gradient)))


def backward_of(node: Node) -> Callable[[], object] | None:
    """What runs the whole backward pass from this node, if that is written yet."""
    style = style_of(node)
    exists = style.function or is_written(node, style.backward or "")
    return partial(style.run_pass, node) if exists else None


def new_leaf(cls: type, number: float) -> Node:
    return style_for(cls).leaf(cls, number)


def label_of(node: Node) -> str:
    label = getattr(node, "label", None)
    if callable(label):  # a method that sets the label, which it keeps elsewhere
        label = getattr(node, "_label", None)
    return "" if label is None else str(label)


def fields(thing: object) -> dict[str, Any]:
    """An object's own attributes, in slots or not."""
    state: Any = object.__getstate__(thing)
    if isinstance(state, tuple):
        return {**(state[0] or {}), **state[1]}
    return dict(state or {})


def is_written(owner: object, method: str) -> bool:
    """False if the method is absent, or is a placeholder such as `pass`."""
    function = getattr(owner, method, None)
    code = getattr(function, "__code__", None)
    return _does_something(code) if code else callable(function)


@lru_cache
def _does_something(code: CodeType) -> bool:
    """True if it uses a name, a variable or a loop. `dis` lists those for any version of Python."""
    busy = {*dis.haslocal, *dis.hasfree, *dis.hasjrel}
    uses_a_name = bool(set(code.co_names) - {"NotImplementedError"})
    return uses_a_name or any(step.opcode in busy for step in dis.get_instructions(code))


def arguments_needed(function: Callable[..., Any]) -> int:
    if inspect.isfunction(function):  # the common case, without the cost of a signature
        return function.__code__.co_argcount - len(function.__defaults__ or ())
    parameters = inspect.signature(function).parameters.values()
    return sum(x.default is x.empty and x.kind is x.POSITIONAL_OR_KEYWORD for x in parameters)


def listed_inputs(node: Node) -> Sequence[Node] | set[Node] | frozenset[Node]:
    """A node's inputs as its class keeps them. If that is a set, so is the result."""
    if isinstance(node, Value):
        return node._prev
    own = {"_prev": node._prev} if hasattr(node, "_prev") else _links(node)
    for held in own.values():
        if isinstance(held, set | frozenset) and held and all(map(is_node, held)):
            return held
    found: list[Node] = []
    for held in own.values():  # take both `left` and `right`, but not a second copy of a list
        nodes = list(nodes_within(held))
        if is_node(held) or not set(map(id, nodes)) <= set(map(id, found)):
            found += nodes
    return found if found or "_prev" in own else [x for x in captured(node) if x is not node]


def is_leaf(node: Node) -> bool:
    return walking.is_leaf(node) if isinstance(node, Value) else not listed_inputs(node)


def nodes_within(thing: Any, depth: int = DEEPEST) -> Iterator[Node]:
    if is_node(thing):
        yield thing
    elif depth and not isinstance(thing, PLAIN):
        if isinstance(thing, dict):
            parts = [*thing, *thing.values()]
        else:
            parts = list(thing if isinstance(thing, CONTAINERS) else fields(thing).values())
        for part in parts:
            yield from nodes_within(part, depth - 1)


def captured(node: Node) -> list[Node]:
    """The nodes that a node's hand-written rule refers to, with `self` first."""
    return [x for rule in functions_of(node) for x in nodes_within(_variables(rule))]


def functions_of(node: Node) -> list[Any]:
    return [x for x in fields(node).values() if isinstance(x, FunctionType | MethodType | partial)]


def example(cls: type, *methods: str, plain: bool = False) -> tuple[Node, Node] | None:
    """A new leaf, and a result made from it by the first of these operators that works."""
    for method in methods:
        with suppress(Exception):  # the class may be half written
            leaf = new_leaf(cls, 2.0)
            if is_node(result := getattr(leaf, method)(3.0 if plain else new_leaf(cls, 3.0))):
                return leaf, result
    return None


def _variables(rule: Any) -> list[Any]:
    if isinstance(rule, partial):
        return [*rule.args, *rule.keywords.values()]
    if isinstance(rule, MethodType):
        return [rule.__self__]
    cells = dict(zip(rule.__code__.co_freevars, rule.__closure__ or ()))
    found = list(rule.__defaults__ or ())
    for name in sorted(cells, key=lambda name: name != "self"):
        with suppress(ValueError):  # a variable that was never assigned
            found.append(cells[name].cell_contents)
    return found


def _links(node: Node) -> dict[str, Any]:
    """The attributes that lead to inputs: not a tape or a saved order, nor a list of users."""
    cls, links = type(node), {}
    for name, held in fields(node).items():
        if name == style_of(node).gradient or name in _user_lists.get(cls, ()):
            continue
        nodes = list(nodes_within(held))
        if nodes and not any(x is node for x in nodes):
            if cls not in _user_lists and _attributes_with(nodes[0], node):  # linked both ways
                made = example(cls, "__mul__", "__add__")
                _user_lists[cls] = _attributes_with(*made) if made else set()
                return _links(node)
            links[name] = held
    return links


def _attributes_with(holder: Node, node: Node) -> set[str]:
    own = fields(holder)
    return {name for name in own if any(x is node for x in nodes_within(own[name]))}
