"""Seeing a computation graph: draw it, step through its backward pass, and diagnose it."""

from micrograd.viz.drawing import draw_dot

__all__ = ["draw_dot"]
