"""A number that remembers how it was made, and the backward pass over that memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NoReturn, SupportsFloat

from micrograd import ops
from micrograd._support import ieee, messages, scalars
from micrograd.ops import Op

recording = ContextVar("recording", default=True)  # False inside `no_grad`


class Value:
    """One number in a computation graph.

    `data` is the number. After `y.backward()`, `grad` is ∂y/∂self: how fast y changes as
    this number grows.

    >>> w = Value(3.0)
    >>> loss = (w * 2 - 1) ** 2
    >>> loss.backward()
    >>> loss.data, w.grad
    (25.0, 20.0)
    """

    # Slots keep a node small; __dict__ still lets you attach attributes of your own.
    __slots__ = (
        "data", "grad", "label", "requires_grad",
        "_prev", "_op", "_rule", "_numbers",
        "__dict__", "__weakref__",
    )  # fmt: skip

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
        self.requires_grad = requires_grad
        self._prev = tuple(_children)  # the inputs this was made from; none for a leaf
        self._op = _op  # the operation's name, for people to read
        self._rule: Op | None = None  # the operation itself
        self._numbers: tuple[float, ...] = ()  # its result and its inputs, as they were then
        if isinstance(_children, str):
            raise TypeError(f"A label goes by name: Value({data}, label={_children!r}).")
        if self._prev and not recording.get():
            self._prev, self.requires_grad = (), False

    # The forward pass: every operation goes through here and leaves a node behind.

    def _apply(self, op: Op, *operands: Any) -> Value:
        numbers = []
        requires_grad = False
        for x in operands:
            if not isinstance(x, Value):
                if scalars.handles_values_itself(x):  # such as a NumPy array
                    return NotImplemented  # type: ignore[no-any-return]
                return self._apply(op, *map(as_value, operands))
            numbers.append(float(x.data))  # someone may have set it to a NumPy float32
            if x.requires_grad:
                requires_grad = True
        try:
            result = op.forward(*numbers)
        except messages.EXPLAINED as error:
            if not ieee.active.get():
                raise messages.explain(error, op, operands) from None
            result = ieee.result(op, numbers)
        out = Value(result, operands, op.name, "", requires_grad)
        out._rule = op
        out._numbers = (out.data, *numbers)
        return out

    # The backward pass

    def backward(self) -> None:
        """Add ∂self/∂leaf to the `grad` of every leaf that this Value was made from."""
        if not self.requires_grad:
            raise messages.no_gradient(self)
        steps = [node for node in topological_order(self) if node.requires_grad]
        for node in steps:
            if node._prev:  # only leaves keep their total, or an old pass would flow down again
                node.grad = 0.0
        self.grad += 1.0  # ∂self/∂self
        for node in reversed(steps):  # a node's turn comes after everything that uses it
            node._backward()

    def _backward(self) -> None:
        """One step of the chain rule: each input gains upstream × local."""
        upstream = self.grad
        if upstream == 0:  # skipping zeros, here and below, also keeps 0 × inf from being nan
            return
        for child, local in zip(self._prev, self._local_derivatives()):
            if local and child.requires_grad:
                child.grad += upstream * local  # +=, because a Value can be used many times

    def _local_derivatives(self) -> Sequence[float]:
        """∂self/∂input for each input, at the numbers of the forward pass."""
        if self._rule is None or not self._prev:
            return ()
        try:
            slopes = self._rule.derivatives(*self._numbers)
        except ieee.FLOATS_FALL_SHORT:  # as with the infinite slope of sqrt at 0
            slopes = ieee.derivatives(self._rule, [as_value(x) for x in self._numbers])
        return messages.one_per_input(slopes, self)

    def detach(self) -> Value:
        """The same number, with no way back for the gradient."""
        with no_grad():
            return self._apply(ops.detach, self)

    # Operators. Python calls the __r…__ ones when the Value is on the right, as in 2 * x.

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

    # Functions and activations; ops.py has their formulas.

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

    # Order compares the numbers. == and hash stay identity: equal numbers are still two nodes.

    def __lt__(self, other: Value | float) -> bool:
        return self.data < number(other)

    def __le__(self, other: Value | float) -> bool:
        return self.data <= number(other)

    def __gt__(self, other: Value | float) -> bool:
        return self.data > number(other)

    def __ge__(self, other: Value | float) -> bool:
        return self.data >= number(other)

    def __float__(self) -> NoReturn:
        raise TypeError(messages.NOT_A_FLOAT)

    def __format__(self, spec: str) -> str:
        return format(self.data, spec) if spec else str(self)

    def __repr__(self) -> str:
        label = f", label={self.label!r}" if self.label else ""
        return f"Value(data={self.data}, grad={self.grad}{label})"


def topological_order(root: Value) -> list[Value]:
    """Every node that `root` was made from, each after all of its inputs; `root` is last."""
    order = []
    seen = {root}
    path = [(root, iter(root._prev))]  # our own stack: recursion would overflow on deep graphs
    while path:
        node, inputs = path[-1]
        for child in inputs:
            if child not in seen:
                seen.add(child)
                path.append((child, iter(child._prev)))
                break
        else:  # all of its inputs are in the order, so it may follow
            order.append(node)
            path.pop()
    return order


def as_value(x: Value | float) -> Value:
    """A plain number becomes a constant: a leaf that takes no gradient."""
    return x if isinstance(x, Value) else Value(x, requires_grad=False)


def number(x: Value | float) -> float:
    """The number in a Value; a plain number as it is."""
    return x.data if isinstance(x, Value) else x


@contextmanager
def no_grad() -> Iterator[None]:
    """Inside `with no_grad():`, results forget their inputs and take no gradient."""
    token = recording.set(False)
    try:
        yield
    finally:
        recording.reset(token)
