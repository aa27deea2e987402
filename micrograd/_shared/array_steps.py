"""Runs an optimiser's rule on all the weights at once, which gives the same numbers sooner."""

import struct
import sys
from collections.abc import Callable
from itertools import chain
from types import FunctionType
from typing import Any

FEWEST = 64  # parameters; for fewer, a plain loop is as quick


class Memories:
    """`Optimizer.state`. Between steps on arrays it stays an array, until someone asks for it."""

    def __get__(self, optimizer: object, kind: object = None) -> list[tuple[float, ...]]:
        if optimizer is None:
            return []
        held = vars(optimizer)
        if hasattr(held["state"], "ndim"):
            held["state"] = list(zip(*held["state"].tolist()))
        return held["state"]  # type: ignore[no-any-return]

    def __set__(self, optimizer: object, state: list[tuple[float, ...]]) -> None:
        vars(optimizer)["state"] = state


def on_arrays(rule: Callable[..., Any]) -> Callable[..., Any]:
    """With NumPy standing in for `math`, the rule for one weight works on all of them."""
    return FunctionType(rule.__code__, {"math": sys.modules["numpy"]})


def memory_of(optimizer: Any) -> Any:
    """`Optimizer.state` as a new array, with a column for each parameter."""
    state, np = vars(optimizer)["state"], sys.modules["numpy"]
    if not isinstance(state, list):
        return state.copy()
    return np.fromiter(chain.from_iterable(state), float).reshape(len(state), -1).T


def take(optimizer: Any) -> bool:
    """Take one step and return True, or change nothing and leave the step to the plain loop."""
    params = optimizer.params
    if len(params) < FEWEST or "numpy" not in sys.modules:  # not worth importing NumPy for
        return False
    import numpy as np

    memory = memory_of(optimizer)
    if memory.shape[-1] != len(params):
        return False
    moving = [p for p in params if p.requires_grad]
    which = slice(None) if len(moving) == len(params) else [p.requires_grad for p in params]
    pack = struct.Struct(f"{len(moving)}d").pack  # it raises on None; NumPy gives nan
    try:
        weights = np.frombuffer(pack(*[p.data for p in moving]))
        gradients = np.frombuffer(pack(*[p.grad for p in moving])).copy()
        with np.errstate(all="raise", under="ignore"):
            rule, settings = on_arrays(optimizer.rule), optimizer.settings()
            weights, remembered = rule(weights, gradients, memory[:, which], settings)
    except (FloatingPointError, struct.error):  # leave these cases to the plain loop
        return False
    for p, weight in zip(moving, weights.tolist()):
        p.data = weight
    memory[:, which] = remembered
    optimizer.state = memory
    return True
