"""Notices when the Python state behind a trace changes, from outside or by running the function."""

import warnings
from collections.abc import Callable, Hashable
from itertools import chain, zip_longest
from operator import attrgetter, call, is_
from typing import Any, Generic, TypeVar

from micrograd.compiler.tracing import contents
from micrograd.compiler.tracing.findings import Place
from micrograd.compiler.tracing.reach import Opaque, Reach

T = TypeVar("T")

STATES_KEPT = 4  # so that switching back and forth, as train() and eval() do, traces nothing new
RESTLESS = 20  # calls in a row that each meet a new state, before a warning says why it is slow

_requires_grad = attrgetter("requires_grad")


class State:
    """All that `roots`, the user's functions by name, can reach at this moment."""

    def __init__(self, roots: dict[str, Any]) -> None:
        self.roots = roots
        self._reach = reach = Reach(roots)
        self._objects, self._readings = self._look()
        self._bare = [space for space in map(vars, reach.values) if not space]
        self._summary = [*reach.summary, *zip((p for p, _ in reach.probes), self._readings[0])]
        self._draws = [contents.of_generator(generator) for _, generator in reach.generators]
        self.reaches_generators = bool(reach.generators)

    def _look(self) -> tuple[list[Any], tuple[list[Any], ...]]:
        """This runs on every compiled call, so its loops are left to C."""
        reach = self._reach
        return [*map(call, reach.readers), *chain.from_iterable(reach.containers)], (
            [probe() for _, probe in reach.probes],
            [*map(len, reach.sized)],
            [*map(_requires_grad, reach.values)],
        )

    def is_untouched(self) -> bool:
        """True if every place still holds the very same object. Random generators do not count."""
        objects, readings = self._look()
        return (
            readings == self._readings
            and all(map(is_, objects, self._objects))
            and not any(self._bare)
        )

    def difference(self, later: "State") -> Place | None:
        """The first place that holds something else, and not just an equal copy."""
        for old, new in zip_longest(self._summary, later._summary):
            if old != new:
                place: Place = (new or old)[0]
                return place
        return None

    def change(self) -> Place | None:
        """The first place that has changed since."""
        return None if self.is_untouched() else self.difference(State(self.roots))

    def draw(self) -> Place | None:
        """A random generator that has moved since."""
        for (place, generator), before in zip(self._reach.generators, self._draws):
            if contents.of_generator(generator) != before:
                return place
        return None


class Cache(Opaque, Generic[T]):
    """What was compiled from `roots`, each thing with the state in which it is right."""

    def __init__(self, roots: dict[str, Any]) -> None:
        self.roots = roots
        self._entries: list[tuple[State, dict[Hashable, T]]] = []  # the latest used first
        self._misses = 0  # in a row

    def current(self) -> dict[Hashable, T]:
        """What is right in the present state."""
        entries = self._entries
        for i, (state, made) in enumerate(entries):
            if state.is_untouched():
                if i:
                    entries.insert(0, entries.pop(i))
                return made
        now = State(self.roots)
        equal = (i for i, (state, _) in enumerate(entries) if state.difference(now) is None)
        index = next(equal, None)
        made = {} if index is None else entries.pop(index)[1]
        self._entries = [(now, made), *entries[: STATES_KEPT - 1]]
        return made

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        earlier = self._entries[:1]
        made = self.current()
        self._misses = 0 if made else self._misses + 1
        if self._misses == RESTLESS and (place := earlier[0][0].difference(self._entries[0][0])):
            warnings.warn(
                f"`{place.name}` changes between calls, so each one traces again, which is slow. "
                "Keep a changing number in a Value and set its .data, or pass it as an argument.",
                RuntimeWarning,
                stacklevel=4,
            )
        found = made.get(key)
        if found is None:
            found = make()  # which may fill a cache of the user's, and so reach another state
            self.current()[key] = found
        return found
