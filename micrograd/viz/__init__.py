"""Seeing a computation graph: draw it, step through its backward pass, and diagnose it."""

from micrograd.viz.diagnosis import first_non_finite, gradients_by_layer
from micrograd.viz.drawing import draw_dot
from micrograd.viz.forward import ForwardSteps, forward_mode
from micrograd.viz.stepping import Steps, backprop

__all__ = [
    "ForwardSteps",
    "Steps",
    "backprop",
    "draw_dot",
    "first_non_finite",
    "forward_mode",
    "gradients_by_layer",
]
