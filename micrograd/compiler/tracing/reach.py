"""Finds the Python state that a function can reach, and the places from which to read it again.

It follows closures, defaults, the globals that code names, containers, and attributes. Of the
user's own objects it follows only the attributes that some reached code names, so that a list of
past losses kept beside the weights does not count.
"""

import gc
import io
import sys
import weakref
from array import array
from collections import deque
from collections.abc import Iterator
from contextvars import ContextVar
from functools import partial
from types import (
    BuiltinMethodType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any

import numpy as np

from micrograd.compiler.tracing import contents, source_code
from micrograd.compiler.tracing.findings import Findings, Place, is_special
from micrograd.compiler.tracing.source_code import owner_of
from micrograd.engine import Value

MOST_INSTALLED = 40  # functions read in other packages, nearest first; they lead on without end

_CODE = (FunctionType, property, classmethod, staticmethod)
_GUARDED = ("_apply", "data", "grad")  # on Value: another thread's trace swaps these in and out
_CONSTRUCTORS = ("__init__", "__post_init__", "__new__")

# The parts of wrappers, which have no attributes to list.
_PARTS: dict[type, tuple[str, ...]] = {
    MethodType: ("__self__", "__func__"),
    BuiltinMethodType: ("__self__", "__name__"),
    MethodWrapperType: ("__self__", "__name__"),
    property: ("fget", "fset"),
    classmethod: ("__func__",),
    staticmethod: ("__func__",),
}


class Opaque:
    """Marks our own caches, which change without changing any answer."""


class Reach(Findings):
    """Knows how to open each kind of object."""

    def __init__(self, roots: dict[str, Any]) -> None:
        super().__init__()
        self._classes: set[type] = set()
        self._installed_functions = 0
        self._class(Place("Value"), Value)  # users may add methods to it
        for name, root in roots.items():
            self._token(Place(name), root)
        while self._queue:
            self._open(*self._queue.popleft())

    def _open(self, place: Place, thing: Any) -> None:
        kind = type(thing)
        if contents.is_generator(thing):
            self.generators.append((place, thing))
            return
        self._library(place, kind.__module__)
        if kind is FunctionType:
            self._function(place, thing)
        elif kind in _PARTS:
            self._library(place, getattr(thing, "__module__", ""))
            for name in _PARTS[kind]:
                self.summary.append((place, self._token(place, getattr(thing, name))))
        elif issubclass(kind, ModuleType):
            self._module(place, thing)
        elif issubclass(kind, type):
            self.summary.append((place, id(thing)))
            self._class(place, thing)
            for name in _CONSTRUCTORS if owner_of(thing.__module__) == "user" else ():
                self._token(place, getattr(thing, name, None))
        elif contents.is_array(thing):
            self.probes.append((place, partial(contents.of_array, thing)))
            if isinstance(thing, np.ndarray) and thing.dtype == object:
                self.things.append(items := tuple(thing.flat))  # so that no address is reused
                self._items(place, items)
        elif kind is list or kind is tuple:
            self.summary.append((place, kind))
            self._items(place, thing)
        elif not issubclass(kind, io.IOBase | Opaque):
            self._object(place, thing)

    def _function(self, place: Place, function: FunctionType) -> None:
        code, space = function.__code__, function.__globals__
        self.summary.append((place, code))
        owner = owner_of(space.get("__name__"))
        self._library(place, space.get("__name__"))
        if owner == "installed":
            self._installed_functions += 1
            owner = owner if self._installed_functions <= MOST_INSTALLED else "library"
        if owner != "library":
            names = source_code.names_in(code)
            self._mention(names.words)
        if owner in ("user", "installed"):
            for name in names.variables:
                where = Place(name, code, foreign=owner == "installed")
                self._follow(where, partial(space.get, name, contents.ABSENT))
        if owner == "user":
            for name in names.modules:
                self._token(Place(name, code), sys.modules.get(name))
                self._token(Place(name, code), sys.modules.get(name.partition(".")[0]))
            if not source_code.BY_ANY_NAME.isdisjoint(names.variables + names.words):
                self._any_name = True
                self._mention([name for name in self._unnamed if not is_special(name)])
            if "globals" in names.variables or "eval" in names.variables:
                self._token(Place("globals()", code), space)
            for name in ("__code__", "__defaults__", "__kwdefaults__"):
                self._follow(place / f".{name}", partial(getattr, function, name))
            self._namespace(place, vars(function))
        for name, cell in zip(code.co_freevars, function.__closure__ or ()):
            if name != "__class__":  # super() needs it, and it leads to no state of its own
                self._follow(
                    Place(name, code) if owner == "user" else place, partial(contents.of_cell, cell)
                )

    def _module(self, place: Place, module: ModuleType) -> None:
        self.summary.append((place, id(module)))
        self._library(place, module.__name__)
        if owner_of(module.__name__) == "user":
            self._namespace(place, vars(module))
        else:
            self._libraries.append((place, vars(module)))
            for name in sorted(self.words.intersection(vars(module))):
                self._follow(place / f".{name}", partial(vars(module).get, name))

    def _class(self, place: Place, kind: type) -> None:
        for base in kind.__mro__:
            if base in self._classes or owner_of(base.__module__) == "library":
                continue
            self._classes.add(base)
            self.sized.append(vars(base))
            for name, member in list(vars(base).items()):
                where, reader = place / f".{name}", partial(vars(base).get, name)
                if base is Value and name in _GUARDED:
                    continue
                if not is_special(name) or name in (*_CONSTRUCTORS, "__repr__"):
                    self._attribute(where, name, reader)
                elif isinstance(member, _CODE) and base is not Value:  # operators go unnamed
                    self._follow(where, reader)

    def _contents(self, place: Place, thing: Any) -> None:
        kind = type(thing)
        if issubclass(kind, dict | MappingProxyType):
            self._items(place, thing.keys())
            self._items(place, thing.values(), thing.keys())
        elif issubclass(kind, list | tuple | set | frozenset | deque):
            self._items(place, thing)
        elif issubclass(kind, bytearray | array | memoryview):
            self.probes.append((place, partial(bytes, thing)))
        elif issubclass(kind, weakref.ref):
            self._follow(place, thing)
        elif kind is ContextVar:
            self._follow(place, partial(thing.get, None))
        elif issubclass(kind, Iterator) and not hasattr(thing, "__dict__"):
            self.probes.append((place, partial(contents.of_iterator, thing)))
            self._items(place, tuple(gc.get_referents(thing)))
        elif hasattr(kind, "cache_clear") or kind is np.ufunc:  # these hide results, or a function
            self._items(place, tuple(gc.get_referents(thing)))
        elif issubclass(kind, Value):
            self.summary.append((place, (id(thing), thing.requires_grad)))

    def _object(self, place: Place, thing: Any) -> None:
        kind = type(thing)
        self._class(place, kind)
        held = len(self.summary)
        self._contents(place, thing)
        named_only = source_code.is_all_read(kind) or issubclass(kind, Value)
        if named_only and hasattr(kind, "parameters"):  # which looks through every attribute
            for name in ("parameters", "named_parameters"):
                self._attribute(place, name, partial(getattr, thing, "__dict__", None))
        if has_attributes := isinstance(getattr(thing, "__dict__", None), dict):
            self._namespace(place, vars(thing), named_only)
        for base in kind.__mro__:
            for name, member in () if base is Value else vars(base).items():
                if type(member) is MemberDescriptorType and name != "__dict__":
                    key = name if named_only else None
                    self._attribute(
                        place / f".{name}", key, partial(contents.of_slot, member, thing)
                    )
        if hasattr(kind, "__func__") and hasattr(thing, "__self__"):  # another kind of method
            self._token(place, thing.__self__)
        readable = has_attributes or len(self.summary) > held
        self.summary.append((place, (id(kind), None if readable else id(thing))))

    def _library(self, place: Place, module_name: object) -> None:
        if source_code.may_draw(module_name):
            for name, generator in contents.global_generators().items():
                self._token(Place(name, place.code), generator)
