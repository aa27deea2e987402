"""Optimisers: how a gradient becomes a step. They follow PyTorch's, step for step.

Each has a rule, a plain function from one weight, its gradient and its memory to the next
weight and memory.
"""

import math
from collections.abc import Iterable
from typing import Any

from micrograd._shared import array_steps
from micrograd._shared.nesting import flatten
from micrograd._support.scalars import is_number
from micrograd.engine import Value

Floats = tuple[float, ...]


class Optimizer:
    """Holds the parameters and `lr`, the learning rate, which may change between steps."""

    initial_memory: Floats = ()
    state = array_steps.Memories()  # a list with each parameter's memory

    def __init__(self, params: Iterable[Any], lr: float) -> None:
        if hasattr(params, "parameters") or not isinstance(params, Iterable):
            raise TypeError("An optimiser takes a list of Values, such as model.parameters().")
        given, _ = flatten(list(params))  # matrices of Values, as arrays or as lists of lists
        if not given:
            raise ValueError(
                "The optimiser got no parameters. Keep Values on the model's `self`, and make "
                "them directly: Value(r * 0.01) is a parameter, but Value(r) * 0.01 is not."
            )
        for i, p in enumerate(given):
            if not isinstance(p, Value) or p._prev or p._op:
                got = "the result of an operation" if isinstance(p, Value) else type(p).__name__
                raise TypeError(f"Parameter {i} must be a leaf such as Value(0.5), got {got}.")
        self.params = list(dict.fromkeys(given))  # a shared weight takes one step, not two
        self.lr = lr
        self.state = [self.initial_memory] * len(self.params)

    @property
    def lr(self) -> float:
        return self._lr

    @lr.setter
    def lr(self, lr: float) -> None:
        self._lr = _in_range("lr", lr)

    def settings(self) -> Floats:
        return (self.lr,)

    @staticmethod
    def rule(w: float, g: float, memory: Floats, settings: Floats) -> tuple[float, Floats]:
        raise NotImplementedError("An optimiser defines rule(w, g, memory, settings).")

    def step(self) -> None:
        """Move every parameter that is not frozen, using its `grad`, unless that is None."""
        if self.rule in (SGD.rule, Adam.rule) and array_steps.take(self):  # the same rule, faster
            return
        rule, state, settings = self.rule, self.state, self.settings()
        for i, p in enumerate(self.params):
            if p.requires_grad and p.grad is not None:
                p.data, state[i] = rule(float(p.data), p.grad, state[i], settings)

    def zero_grad(self) -> None:
        """Forget the gradients, which would otherwise add up over backward passes."""
        for p in self.params:
            p.grad = 0.0


class SGD(Optimizer):
    """Gradient descent, w ← w − lr·g, with optional momentum and weight decay."""

    initial_memory = (0.0,)

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 0.001,
        momentum: float = 0.0,
        *,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(params, lr)
        self.momentum = _in_range("momentum", momentum)
        self.weight_decay = _in_range("weight_decay", weight_decay)

    def settings(self) -> Floats:
        return self.lr, self.momentum, self.weight_decay

    @staticmethod
    def rule(w: float, g: float, memory: Floats, settings: Floats) -> tuple[float, Floats]:
        lr, momentum, weight_decay = settings
        velocity = g + weight_decay * w
        if momentum == 0:
            return w - lr * velocity, memory
        velocity += momentum * memory[0]
        return w - lr * velocity, (velocity,)

    def step(self) -> None:
        lr, *extras = self.settings()
        if any(extras) or self.rule is not SGD.rule:
            return super().step()
        for p in self.params:  # with no momentum or decay, the rule is just this loop
            if p.requires_grad and p.grad is not None:
                p.data = float(p.data) - lr * p.grad


class Adam(Optimizer):
    """Steps along the recent mean gradient, divided by the gradient's recent size."""

    initial_memory = (0.0, 0.0, 1.0, 1.0)

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 0.001,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(params, lr)
        self.betas = _in_range("betas[0]", betas[0], 1), _in_range("betas[1]", betas[1], 1)
        self.eps = _in_range("eps", eps)
        self.weight_decay = _in_range("weight_decay", weight_decay)

    def settings(self) -> Floats:
        return self.lr, *self.betas, self.eps, self.weight_decay

    @staticmethod
    def rule(w: float, g: float, memory: Floats, settings: Floats) -> tuple[float, Floats]:
        lr, beta1, beta2, eps, weight_decay = settings
        mean, square, beta1_t, beta2_t = memory
        g += weight_decay * w
        mean = beta1 * mean + (1 - beta1) * g
        square = beta2 * square + (1 - beta2) * g * g
        # Both averages start at zero; dividing by 1 − βᵗ takes that bias out.
        beta1_t, beta2_t = beta1_t * beta1, beta2_t * beta2
        size = math.sqrt(square / (1 - beta2_t)) + eps
        return w - lr * mean / ((1 - beta1_t) * size), (mean, square, beta1_t, beta2_t)


def _in_range(name: str, setting: float, below: float = math.inf) -> float:
    if not (is_number(setting) and 0 <= setting < below):
        raise ValueError(f"Expected {name} to be at least 0 and below {below}, got {setting!r}.")
    return float(setting)
