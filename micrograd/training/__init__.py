"""`fit` and `predict`. The loop is in loop.py, and one step of it in eager.py."""

from micrograd.training.loop import History, fit, predict

__all__ = ["History", "fit", "predict"]
