"""Checks on the arguments of layers."""

from collections.abc import Collection
from numbers import Integral
from typing import Any

from micrograd._support.scalars import is_number

ACTIVATIONS = ("relu", "tanh", "sigmoid", "leaky_relu", "gelu", "softplus", "linear")


def check_size(name: str, size: object, least: int = 1) -> None:
    if not isinstance(size, Integral) or isinstance(size, bool) or int(size) < least:
        raise ValueError(f"Expected {name} to be a whole number of at least {least}, got {size!r}.")


def check_choice(name: str, choice: object, known: Collection[str]) -> None:
    if not isinstance(choice, str) or choice not in known:
        raise ValueError(f"Expected {name} to be one of {', '.join(known)}; got {choice!r}.")


def check_probability(name: str, p: float) -> float:
    if not (is_number(p) and 0 <= p <= 1):
        raise ValueError(f"Expected {name} to be a probability from 0 to 1, got {p!r}.")
    return float(p)


def check_neuron(nin: int, nonlin: object, activation: str, init: str) -> None:
    check_size("the number of inputs", nin)
    if isinstance(nonlin, str):
        raise ValueError(f"Expected nonlin to be True or False. Write activation={nonlin!r}.")
    check_choice("activation", activation, ACTIVATIONS)
    check_choice("init", init, ("uniform", "he", "xavier"))


def check_inputs(x: list[Any], weights: Collection[Any]) -> list[Any]:
    if len(x) != len(weights):
        raise ValueError(f"Expected {len(weights)} inputs, one for each weight, got {len(x)}.")
    return x
