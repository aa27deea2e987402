"""A scalar autograd engine for learning backpropagation. Start with ops.py and engine.py."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from micrograd import losses, nn, ops, optim, pickling
from micrograd.calculus import grad, jacobian
from micrograd.engine import Value, no_grad
from micrograd.errors import DivergenceError, TraceError
from micrograd.functional import argmax, dot, log_softmax, maximum, minimum, softmax, take, where
from micrograd.ops import Op

if TYPE_CHECKING:
    from micrograd import models, plots
    from micrograd.compiler.function import jit
    from micrograd.descent import minimize
    from micrograd.gradient_check import gradcheck
    from micrograd.training import fit, predict
    from micrograd.viz import backprop, draw_dot
    from micrograd.weights import load, save

# These load on first use, so that `import micrograd` needs only the standard library.
_HOMES = {
    "backprop": "viz",
    "draw_dot": "viz",
    "fit": "training",
    "gradcheck": "gradient_check",
    "jit": "compiler.function",
    "load": "weights",
    "minimize": "descent",
    "predict": "training",
    "save": "weights",
}

__all__ = [
    "DivergenceError", "Op", "TraceError", "Value",
    "argmax", "dot", "log_softmax", "maximum", "minimum", "softmax", "take", "where",
    "grad", "gradcheck", "jacobian", "no_grad",
    "fit", "jit", "load", "minimize", "predict", "save",
    "backprop", "draw_dot",
    "losses", "models", "nn", "ops", "optim", "plots",
]  # fmt: skip

pickling.install()


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"micrograd.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"micrograd.{name}")
    raise AttributeError(f"module 'micrograd' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
