"""Checks on the arguments of layers."""

from collections.abc import Collection
from numbers import Integral


def check_size(name: str, size: object, least: int = 1) -> None:
    if not isinstance(size, Integral) or isinstance(size, bool) or int(size) < least:
        raise ValueError(f"Expected {name} to be a whole number of at least {least}, got {size!r}.")


def check_choice(name: str, choice: object, known: Collection[str]) -> None:
    if not isinstance(choice, str) or choice not in known:
        raise ValueError(f"Expected {name} to be one of {', '.join(known)}; got {choice!r}.")
