"""Keeps what was compiled for as long as the Python state behind it stays the same."""

import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Hashable, Mapping
from itertools import chain, takewhile, zip_longest
from operator import call, is_
from types import MethodType
from typing import Any, Generic, TypeVar

from micrograd._shared.python_state.reach import Location, Reach
from micrograd._shared.shelves import Opaque, shelf_of
from micrograd.compiler.tracing import refusals

T = TypeVar("T")

STATES_KEPT = 4  # so that switching back and forth, as train() and eval() do, traces nothing new
RESTLESS = 20  # warn if the state changes this many times, with at most this many calls between


class State:
    """All that `roots`, the user's functions by name, can reach at this moment."""

    def __init__(self, roots: dict[str, Any]) -> None:
        self.roots = roots
        self.reach = reach = Reach(roots)
        self._objects, self._readings = self._look()
        self._rows = [row.copy() for row in reach.rows]
        self._learning = self._which_learn()
        self._bare = [space for row in reach.rows for space in map(vars, row) if not space]
        self._summary = [*reach.summary, *zip((p for p, _ in reach.probes), self._readings[0])]

    # These run on every compiled call, so they are written for speed.

    def _look(self) -> tuple[list[Any], tuple[list[Any], ...]]:
        reach = self.reach
        objects = [*map(call, reach.readers), *chain.from_iterable(reach.containers)]
        return objects, ([probe() for _, probe in reach.probes], [*map(len, reach.sized)])

    def _which_learn(self) -> list[bool]:
        return [p.requires_grad for row in self.reach.rows for p in row]

    def is_untouched_apart_from_values(self) -> bool:
        """Like `is_untouched`, without the look at each parameter, which takes most of the time."""
        objects, readings = self._look()
        return readings == self._readings and all(map(is_, objects, self._objects))

    def is_untouched(self) -> bool:
        """True if every known place still holds the very same object."""
        try:
            return (
                self.is_untouched_apart_from_values()
                and self._which_learn() == self._learning
                and self.reach.rows == self._rows
                and not any(self._bare)
            )
        except AttributeError:  # something other than a Value has got into a row
            return False

    def difference(self, later: "State") -> Location | None:
        """The first place that holds something else, and not just an equal copy."""
        for old, new in zip_longest(self._summary, later._summary):
            if old != new:
                place: Location = (new or old)[0]
                return place
        return None

    def change(self) -> Location | None:
        """The first known place that has changed since."""
        return None if self.is_untouched() else self.difference(State(self.roots))


class Cache(Opaque, Generic[T]):
    """What was compiled from `roots`, each thing with the state in which it is right."""

    def __init__(self, roots: dict[str, Any]) -> None:
        self.roots = roots
        self._entries: list[tuple[State, dict[Hashable, T]]] = []  # the latest used first
        self._lock = threading.RLock()
        self._new_states = 0  # how many new states came in quick succession
        self._checks = 0  # calls since the last new state
        self._has_warned = False

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """The thing for `key`, made anew unless it is known to be right in the present state."""
        with self._lock:
            found = self._current().get(key)
            return self.get_many({key: make})[0] if found is None else found

    def get_many(self, makers: Mapping[Any, Callable[[], T]]) -> list[T]:
        with self._lock:
            made = self._current()
            if all(key in made for key in makers):
                return [made[key] for key in makers]
            is_new_state = not made and len(self._entries) > 1
            changed = is_new_state and self._entries[1][0].difference(self.state)
            found = {key: made[key] if key in made else make() for key, make in makers.items()}
            made = self._current()  # tracing may fill a cache of the user's, which is a new state
            if unknown := self.state.reach.unknown:
                self._warn(refusals.UNKNOWN_STATE.format(unknown[0][0].name))
            else:
                made |= found
            if changed:
                self._new_states = self._new_states + 1 if self._checks <= RESTLESS else 1
                self._checks = 0
                if self._new_states == RESTLESS:
                    self._warn(refusals.RESTLESS_STATE.format(changed.name))
            return list(found.values())

    @property
    def state(self) -> State:
        """The state in which the latest thing was given out."""
        return self._entries[0][0]

    def _current(self) -> dict[Hashable, T]:
        """What is right in the present state."""
        entries = self._entries
        self._checks += 1
        for i, (state, made) in enumerate(entries):
            if state.roots is self.roots and state.is_untouched():
                if i:
                    entries.insert(0, entries.pop(i))
                return made
        now = State(self.roots)
        equal = (i for i, (state, _) in enumerate(entries) if state.difference(now) is None)
        index = None if now.reach.unknown else next(equal, None)
        made = {} if index is None else entries.pop(index)[1]
        self._entries = [(now, made), *entries[: STATES_KEPT - 1]]
        return made

    def _warn(self, message: str) -> None:
        if not self._has_warned:
            frames = (frame.f_code for frame, _ in traceback.walk_stack(sys._getframe()))
            ours = len(list(takewhile(refusals.is_ours, frames)))
            warnings.warn(message, RuntimeWarning, stacklevel=ours + 1)
            self._has_warned = True


def cache_for(roots: dict[str, Any]) -> Cache[Any]:
    """The Cache that stays with the first of `roots`, if that is a Module or a method of one.

    A function keeps none, since it may outlive the model that it calls.
    """
    model = next(iter(roots.values()))
    owner = getattr(model, "__self__", model)
    is_ours = any(base.__module__.startswith("micrograd.") for base in type(owner).__mro__)
    shelf = shelf_of(owner) if is_ours else {}
    earlier: Cache[Any] | None = shelf.get(tuple(roots))
    if earlier and all(map(_same, earlier.roots.values(), roots.values())):
        return earlier
    cache = shelf[tuple(roots)] = Cache[Any](roots)
    cache._entries += earlier._entries if earlier else []  # a lambda made afresh may match one
    return cache


def _same(a: object, b: object) -> bool:
    return a is b or (isinstance(a, MethodType) and a == b)  # each `model.encode` is a new object
