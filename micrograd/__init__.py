"""A scalar autograd engine for learning backpropagation.

The core is three short files. Read them in this order:

    ops.py      each operation's result and its slopes
    engine.py   Value, and the backward pass
    nn/mlp.py   a neuron, a layer and a network

All the rest is a tool built on the core, which you may ignore:

    to compute   functional, arrays, value_arrays, calculus, noise
    to learn     nn, models, losses, optim, training, estimators
    to see       viz, plots
    to check     gradient_check, graph, marking
    to go fast   compiler
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from micrograd import losses, nn, noise, ops, optim
from micrograd._shared import moved
from micrograd._support import pickling
from micrograd.calculus import grad, jacobian
from micrograd.engine import Value, no_grad
from micrograd.errors import DivergenceError, TraceError
from micrograd.functional import argmax, dot, log_softmax, maximum, minimum, softmax, take, where
from micrograd.ops import Op

if TYPE_CHECKING:
    from micrograd import models, plots
    from micrograd.arrays import data_of, grad_of, to_values
    from micrograd.compiler.jit import jit
    from micrograd.gradient_check import gradcheck
    from micrograd.graph.engine_check import check_engine
    from micrograd.nn.weights import load, save
    from micrograd.training.batched import batched
    from micrograd.training.descent import minimize
    from micrograd.training.loop import History, fit, predict
    from micrograd.viz import backprop, draw_dot, forward_mode

# These load on first use, so that `import micrograd` needs only the standard library.
_HOMES = {
    "arrays": {"data_of", "grad_of", "to_values"},
    "compiler.jit": {"jit"},
    "gradient_check": {"gradcheck"},
    "graph.engine_check": {"check_engine"},
    "nn.weights": {"load", "save"},
    "training.batched": {"batched"},
    "training.descent": {"minimize"},
    "training.loop": {"History", "fit", "predict"},
    "viz": {"backprop", "draw_dot", "forward_mode"},
}

__all__ = [
    "DivergenceError", "History", "Op", "TraceError", "Value",
    "argmax", "dot", "log_softmax", "maximum", "minimum", "softmax", "take", "where",
    "grad", "jacobian", "no_grad",
    "data_of", "grad_of", "to_values",
    "check_engine", "gradcheck",
    "batched", "fit", "jit", "load", "minimize", "predict", "save",
    "backprop", "draw_dot", "forward_mode",
    "losses", "models", "nn", "noise", "ops", "optim", "plots",
]  # fmt: skip


def _numpy_ufunc(value: Value, *call: Any, **options: Any) -> Any:
    return import_module("micrograd.value_arrays.value_array").on_ufunc(*call, **options)


def _numpy_function(value: Value, function: Any, types: Any, *call: Any) -> Any:
    return import_module("micrograd.value_arrays.value_array").on_function(function, *call)


# NumPy treats a single Value as it does an array of them, as in np.maximum(v, 0).
Value.__array_ufunc__ = _numpy_ufunc  # type: ignore[attr-defined]
Value.__array_function__ = _numpy_function  # type: ignore[attr-defined]
pickling.install()
moved.install()


def _load(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"micrograd.{home}"), name)
    if name in __all__:
        return import_module(f"micrograd.{name}")
    raise AttributeError(f"module 'micrograd' has no attribute {name!r}")


if not TYPE_CHECKING:  # or a type checker would accept any name, typos included
    __getattr__ = _load


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
