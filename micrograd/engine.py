"""A Value is a number that remembers how it was made.

Each Value is a node in a graph, linked to the Values that it was computed from. A leaf is a node
that you made yourself. `backward` walks from a result to the leaves, applying the chain rule.
Read `_make_node`, `backward` and `_backward`, which are the whole idea. You can skip all that
comes from `_support`: it handles rare cases and the wording of errors.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, SupportsFloat

from micrograd import ops
from micrograd._support import ieee, messages, pickling, scalars
from micrograd._support.as_a_number import AsANumber, number
from micrograd._support.recording import is_recording, no_grad, recording
from micrograd.ops import Op

__all__ = ["Value", "as_value", "no_grad", "number", "recording", "topological_order"]


class Value(AsANumber):
    """One number in a computation graph.

    `data` is the number. After `y.backward()`, `grad` is its gradient, ∂y/∂self: how fast
    y changes as this number grows.

    >>> w = Value(3.0)
    >>> loss = (w * 2 - 1) ** 2
    >>> loss.backward()
    >>> loss.data, w.grad
    (25.0, 20.0)
    """

    def __init__(
        self,
        data: SupportsFloat,
        _children: Iterable[Value] = (),
        _op: str = "",
        label: str = "",
        requires_grad: bool = True,
    ) -> None:
        self.data: float = data if type(data) is float else scalars.to_float(data)
        self.grad: float = 0.0
        self.label = label
        self.requires_grad = requires_grad  # False for a constant, whose gradient nobody needs
        self._prev = tuple(_children)  # lesson 2's `inputs`, also called children; a leaf has none
        self._op = _op  # lesson 2's `op`: the name of the operation that made it, such as "+"
        # Lesson 2 stores `slopes`. We store these two, and work out the slopes when we need them.
        self._rule: Op | None = None  # that operation, which knows its own derivatives
        self._numbers: tuple[float, ...] = ()  # the operation's result, then its inputs' numbers
        if type(_children) is not tuple:
            messages.check_not_a_label(data, _children)
        if self._prev and not is_recording():  # `with no_grad():` turns the remembering off
            self._prev, self.requires_grad = (), False

    # The forward pass. Every operation ends up here. For a + b, `op` is ops.add, `inputs` is (a, b)
    # and `numbers` is (a.data, b.data).

    def _make_node(self, op: Op, inputs: tuple[Value, ...], numbers: tuple[float, ...]) -> Value:
        """Compute the result, and return it in a Value that remembers how it was made."""
        out = Value(op.forward(*numbers), inputs, op.name)
        out._rule = op
        out._numbers = (out.data,) + numbers  # kept, as an input's `data` may change later
        return out

    # The backward pass

    def backward(self) -> None:
        """Add ∂self/∂leaf to the `grad` of every leaf that this Value was made from."""
        if not self.requires_grad:
            raise messages.no_gradient(self)
        # This order lists every node after its inputs, and ends with self.
        steps = [node for node in topological_order(self) if node.requires_grad]
        for node in steps:
            if node._prev:  # clear what an earlier backward() left, or it would be passed on twice
                node.grad = 0.0
        self.grad += 1.0  # ∂self/∂self is 1
        for node in reversed(steps):  # a node's turn comes after everything that uses it
            node._backward()

    def _backward(self) -> None:
        """One step of the chain rule: each input gains this node's gradient × the local slope."""
        upstream = self.grad  # what has arrived from the nodes that use this one
        if upstream == 0 or not self._prev:  # nothing to pass on, or nobody to pass it to
            return
        slopes = self._local_derivatives()  # this is self._rule.derivatives(*self._numbers)
        for child, slope in zip(self._prev, slopes):
            # Skip a slope of 0. It passes nothing on, and 0 × infinity would give nan.
            if slope and child.requires_grad:
                child.grad += upstream * slope  # +=, because a Value can be used many times

    # A first reading can skip from here to `topological_order`, below the class.
    # Each method hands its Op to `_apply`, which prepares the inputs and calls `_make_node`.
    # Python calls __rmul__ when the Value is on the right, as in 2 * x.

    def __add__(self, other: Value | float) -> Value:
        return self._apply(ops.add, self, other)

    def __radd__(self, other: float) -> Value:
        return self._apply(ops.add, other, self)

    def __sub__(self, other: Value | float) -> Value:
        return self._apply(ops.sub, self, other)

    def __rsub__(self, other: float) -> Value:
        return self._apply(ops.sub, other, self)

    def __mul__(self, other: Value | float) -> Value:
        return self._apply(ops.mul, self, other)

    def __rmul__(self, other: float) -> Value:
        return self._apply(ops.mul, other, self)

    def __truediv__(self, other: Value | float) -> Value:
        return self._apply(ops.div, self, other)

    def __rtruediv__(self, other: float) -> Value:
        return self._apply(ops.div, other, self)

    def __pow__(self, other: Value | float) -> Value:
        return self._apply(ops.power if isinstance(other, Value) else ops.fixed_power, self, other)

    def __rpow__(self, other: float) -> Value:
        return self._apply(ops.power, other, self)

    def __neg__(self) -> Value:
        return self._apply(ops.neg, self)

    def __abs__(self) -> Value:
        return self._apply(ops.absolute, self)

    def exp(self) -> Value:
        return self._apply(ops.exp, self)

    def log(self) -> Value:
        return self._apply(ops.log, self)

    def sqrt(self) -> Value:
        return self._apply(ops.sqrt, self)

    def sin(self) -> Value:
        return self._apply(ops.sin, self)

    def cos(self) -> Value:
        return self._apply(ops.cos, self)

    def tanh(self) -> Value:
        return self._apply(ops.tanh, self)

    def sigmoid(self) -> Value:
        return self._apply(ops.sigmoid, self)

    def relu(self) -> Value:
        return self._apply(ops.relu, self)

    def leaky_relu(self, negative_slope: float = 0.01) -> Value:
        return self._apply(ops.leaky_relu, self, as_value(negative_slope))

    def gelu(self) -> Value:
        return self._apply(ops.gelu, self)

    def softplus(self) -> Value:
        return self._apply(ops.softplus, self)

    def detach(self) -> Value:
        """The same number, with no way back for the gradient."""
        with no_grad():
            return self._apply(ops.detach, self)

    def __repr__(self) -> str:
        label = f", label={self.label!r}" if self.label else ""
        return f"Value(data={self.data}, grad={self.grad}{label})"

    # Plumbing. docs/architecture.md says what drawing, stepping and compiling rely on.

    def _apply(self, op: Op, *inputs: Any) -> Value:
        """`_make_node`, with the rare cases around it. Every operation goes through here."""
        numbers, requires_grad = [], False
        for x in inputs:
            if not isinstance(x, Value):
                if scalars.handles_values_itself(x):  # an array, whose method Python then tries
                    return NotImplemented  # type: ignore[no-any-return]
                return self._apply(op, *map(as_value, inputs))  # the 2 in w * 2 becomes a Value
            numbers.append(float(x.data))
            requires_grad = requires_grad or x.requires_grad
        try:
            out = self._make_node(op, inputs, tuple(numbers))
        except messages.EXPLAINED as error:  # such as log(0)
            out = self._make_node(ieee.stand_in_or_raise(error, op, inputs), inputs, tuple(numbers))
            out._rule = op
        if not requires_grad:  # what is made from constants alone is a constant
            out.requires_grad = False
        return out

    def _local_derivatives(self) -> Sequence[float]:
        """∂self/∂input for each input, at the numbers of the forward pass."""
        if self._rule is None or not self._prev:
            return ()
        try:
            slopes = self._rule.derivatives(*self._numbers)
        except ieee.FLOATS_FALL_SHORT as error:  # such as the infinite slope of sqrt at 0
            slopes = ieee.slopes_or_raise(error, self._rule, map(as_value, self._numbers))
        return messages.one_per_input(slopes, self)

    # pickle and deepcopy call these, which cope with a graph of any depth.
    __getstate__ = pickling.get_state
    __setstate__ = pickling.set_state

    # Slots keep a node small; __dict__ still lets you attach attributes of your own.
    __slots__ = (
        "data", "grad", "label", "requires_grad",
        "_prev", "_op", "_rule", "_numbers",
        "__dict__", "__weakref__",
    )  # fmt: skip


def topological_order(root: Value) -> list[Value]:
    """Every node that `root` was made from, each after all of its inputs; `root` is last."""
    order = []
    seen = {root}
    path = [(root, iter(root._prev))]  # a stack, since recursion overflows on deep graphs
    while path:
        node, inputs = path[-1]
        for child in inputs:
            if child not in seen:
                seen.add(child)
                path.append((child, iter(child._prev)))
                break
        else:  # no break: all of this node's inputs are listed, so it can be listed too
            order.append(node)
            path.pop()
    return order


def as_value(x: Value | float) -> Value:
    """A plain number becomes a constant: a leaf that takes no gradient."""
    if not isinstance(x, Value):
        x = Value(x)
        x.requires_grad = False
    return x
