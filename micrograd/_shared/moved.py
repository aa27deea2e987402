"""Where to find what stored pickles name under a module that has since moved."""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

_MOVED = {  # the old module: the name that a pickle may hold, and its module now
    "compiler.function": ("Compiled", "compiler.jit"),
    "compiler.guards": ("Traced", "compiler.tracing.guards"),
    "data": ("Datum", "training.datum"),
    "descent": ("Descent", "training.descent"),
    "pickling": ("_refuse", "_support.pickling"),
}


def _find(moved: str, home: str, name: str) -> Any:
    if name != moved:
        raise AttributeError(name)
    return getattr(import_module(f"micrograd.{home}"), name)


def install() -> None:
    for old, (name, home) in _MOVED.items():
        stand_in = sys.modules[f"micrograd.{old}"] = ModuleType(f"micrograd.{old}")
        vars(stand_in)["__getattr__"] = partial(_find, name, home)
