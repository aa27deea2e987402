"""The record of a search for Python state: what stands where, and how to read it again."""

import pickle
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Sized
from functools import partial
from numbers import Number
from types import (
    CodeType,
    FunctionType,
    ModuleType,
)
from typing import Any, NamedTuple

import numpy as np

from micrograd.compiler.tracing import contents
from micrograd.engine import Value

Reader = Callable[[], Any]

_ATOMS = (Number, str, bytes, range, slice, type(None), np.generic, CodeType)
_PLAIN = {list, tuple, dict, set, np.ndarray, FunctionType, ModuleType}


class Place(NamedTuple):
    name: str  # as the user would write it: `model.layers[0].scale`
    code: CodeType | None = None  # the function that names it, if one does
    foreign: bool = False  # is that function another package's?

    def __truediv__(self, step: str) -> "Place":
        return Place(self.name + step, self.code, self.foreign)


class Findings:
    """It queues each new object for `Reach` to open, and keeps attributes back until named."""

    def __init__(self) -> None:
        self.things: list[Any] = []  # every object met, Values and plain numbers aside
        self.values: list[Value] = []
        self.readers: list[Reader] = []  # each gives what a variable or an attribute holds
        self.containers: list[Collection[Any]] = []
        self.sized: list[Sized] = []  # those containers, and namespaces that may gain a name
        self.probes: list[tuple[Place, Reader]] = []  # for arrays and iterators
        self.generators: list[tuple[Place, Any]] = []
        self.words: set[str] = set()
        # What stands where. Objects go by their number, so an equal copy reads the same.
        self.summary: list[tuple[Place, object]] = []

        self._numbers: dict[int, int] = {}
        self._unnamed: defaultdict[str, list[tuple[Place, Reader]]] = defaultdict(list)
        self._libraries: list[tuple[Place, dict[str, Any]]] = []
        self._any_name = False
        self._queue: deque[tuple[Place, Any]] = deque()

    def _token(self, place: Place, thing: Any) -> object:
        """What stands for `thing` in the summary. An object met for the first time is queued."""
        kind = type(thing)
        if issubclass(kind, _ATOMS) and not hasattr(thing, "__dict__"):
            return kind, repr(thing) if isinstance(thing, float) else thing  # nan equals itself
        if thing is sys.modules or (place.foreign and kind not in _PLAIN):  # these lead everywhere
            return id(thing)
        if issubclass(kind, Value):
            self.values.append(thing)
            if kind is Value and not vars(thing):
                return id(thing), thing.requires_grad
        if id(thing) not in self._numbers:
            self._numbers[id(thing)] = len(self.things)
            self.things.append(thing)
            self._queue.append((place, thing))
        return self._numbers[id(thing)]

    def _follow(self, place: Place, reader: Reader) -> None:
        self.readers.append(reader)
        self.summary.append((place, self._token(place, reader())))

    def _items(self, place: Place, items: Collection[Any], keys: Iterable[Any] = ()) -> None:
        if not isinstance(items, tuple | frozenset):
            self.containers.append(items)
            self.sized.append(items)
        items = tuple(items)
        kinds = set(map(type, items))
        tokens: object
        if kinds == {Value} and not any(map(vars, items)):  # a row of weights, at the speed of C
            self.values += items
            tokens = [*map(id, items)], [p.requires_grad for p in items]
        elif kinds <= {float, int, str}:
            tokens = pickle.dumps(items)
        else:
            named = zip(tuple(keys) or range(len(items)), items)
            tokens = [self._token(place / f"[{key!r:.40}]", item) for key, item in named]
        self.summary.append((place, tokens))

    def _namespace(self, place: Place, space: dict[str, Any], named_only: bool = True) -> None:
        self.sized.append(space)
        if named_only:
            for name in list(space):
                self._attribute(place / f".{name}", name, partial(space.get, name, contents.ABSENT))
        else:
            self.containers.append(space.values())
            for name, thing in list(space.items()):
                self.summary.append((where := place / f".{name}", self._token(where, thing)))

    def _attribute(self, place: Place, name: str | None, reader: Reader) -> None:
        """Follow it now or as soon as some code names it; with no `name`, in any case."""
        if name is None or name in self.words or (self._any_name and not is_special(name)):
            self._follow(place, reader)
        else:
            self._unnamed[name].append((place, reader))

    def _mention(self, words: Iterable[str]) -> None:
        for word in words:
            if word in self.words:
                continue
            self.words.add(word)
            for place, reader in self._unnamed.pop(word, ()):
                self._follow(place, reader)
            for place, space in self._libraries:
                if word in space:
                    self._follow(place / f".{word}", partial(space.get, word))


def is_special(name: object) -> bool:
    return str(name).startswith("__")
