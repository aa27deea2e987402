"""What a class's own code takes a node's local derivatives to be, right or wrong."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from micrograd.graph.readers import structure
from micrograd.graph.readers.structure import Node, fields, is_node, is_number, new_leaf, number_of
from micrograd.graph.readers.watching import containers_kept, undone


def gradient_of(node: Node) -> float:
    return as_gradient(structure.held_gradient(node))


def as_gradient(grad: Any) -> float:
    """Some classes start from None, and some keep a gradient in a node of its own."""
    if grad is None:
        return 0.0
    return number_of(grad) if is_node(grad) else structure.as_float(grad)


def clear_gradients(nodes: Iterable[Node]) -> None:
    """Give each node the gradient that a new leaf of its class has, if that is None, or else 0."""
    blank: dict[type, float | None] = {}
    for node in nodes:
        cls = type(node)
        if cls not in blank:
            blank[cls] = 0.0
            with suppress(Exception):
                blank[cls] = None if structure.held_gradient(new_leaf(cls, 1.0)) is None else 0.0
        structure.set_gradient(node, blank[cls])


def step_of(node: Node) -> Callable[[], Any] | None:
    """The function, such as `_backward`, that passes on this node's gradient and no other's."""
    whole_pass = getattr(node, structure.style_of(node).backward or "", None)
    for rule in (getattr(node, "_backward", None), *structure.functions_of(node)):
        if callable(rule) and rule != whole_pass and not structure.arguments_needed(rule):
            return rule  # type: ignore[no-any-return]
    return None


def try_backward(
    node: Node, inputs: Sequence[Node], upstream: float, before: Sequence[float]
) -> list[float]:
    """The gradients that a node's rule leaves on its inputs, from a start that we choose."""
    if not (step := step_of(node)):
        return [grad + upstream * s for grad, s in zip(before, claimed_slopes(node, inputs))]
    with undone([node, *inputs]), containers_kept([node], classes=[]):
        _make_leaves(inputs)
        for x in structure.captured(node):
            structure.set_gradient(x, 0.0)  # or else += would change an array in place
        structure.set_gradient(node, upstream)
        for x, grad in zip(inputs, before):
            structure.set_gradient(x, grad)
        step()
        return [gradient_of(x) for x in inputs]


def claimed_slopes(node: Node, inputs: Sequence[Node]) -> list[float]:
    """∂node/∂input for each of these distinct inputs, according to the class."""
    if step_of(node):
        return try_backward(node, inputs, 1.0, [0.0] * len(inputs))
    if not (backward := structure.backward_of(node)):
        return _stored_slopes(node, inputs)
    # However the class keeps its derivatives, its backward() knows how to use them.
    with undone([node, *inputs]), containers_kept([node]):
        twins = _make_leaves(inputs)
        clear_gradients([node, *inputs, *twins.values()])
        backward()
        if not any(map(gradient_of, (node, *inputs))):  # it forgot the seed
            structure.set_gradient(node, 1.0)
            backward()
        return [gradient_of(x) or gradient_of(twins.get(id(x), x)) for x in inputs]


def unlisted_inputs(node: Node, inputs: Sequence[Node]) -> list[Node]:
    """The nodes that this one's rule passes a gradient to, though they are not among its inputs."""
    listed = {id(x) for x in (node, *inputs)}
    others = [x for x in structure.captured(node) if id(x) not in listed]
    if others and step_of(node):
        with suppress(Exception):
            grads = try_backward(node, others, 1.0, [0.0] * len(others))
            return [x for x, grad in zip(others, grads) if grad]
    return []


def _make_leaves(inputs: Sequence[Node]) -> dict[int, Node]:
    """Within `undone`, make these nodes forget their history, so that a gradient stops there.

    Each borrows the attributes and pass of a new leaf, its twin. The gradient may land on either.
    """
    twins = {}
    for x in inputs:
        for cls in type(x).__mro__[:-1]:  # a result may be of a subclass, such as Sum(a, b)
            with suppress(Exception):  # its constructor may need more than a number
                twins[id(x)] = twin = new_leaf(cls, number_of(x))
                for name, blank in fields(twin).items():
                    if not (is_number(blank) or isinstance(blank, str)):
                        setattr(x, name, blank)
                name = structure.style_of(x).backward or ""
                if name in fields(x) or cls is not type(x):
                    setattr(x, name, getattr(twin, name))
                break
    return twins


def _stored_slopes(node: Node, inputs: Sequence[Node]) -> list[float]:
    """From (input, derivative) pairs, or from numbers in a tuple beside the inputs."""
    rows = [
        list(held.items() if isinstance(held, dict) else held)
        for held in fields(node).values()
        if isinstance(held, (*structure.CONTAINERS, dict)) and held
    ]
    for pairs in (*rows, *(list(zip(a, b)) for a in rows for b in rows if len(a) == len(b))):
        if all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
            ordered: list[Any] = [pair if is_node(pair[0]) else pair[::-1] for pair in pairs]
            if all(is_node(x) and is_number(slope) for x, slope in ordered):
                return [float(sum(as_gradient(s) for y, s in ordered if y is x)) for x in inputs]
    raise TypeError(
        f"Found no derivatives in this {type(node).__name__}. Looked for a function such as "
        "_backward, for a backward() method, and for numbers stored beside the inputs."
    )
