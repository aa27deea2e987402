"""Notices when the Python state behind a trace has changed."""

from itertools import chain, zip_longest
from operator import call, is_
from typing import Any

from micrograd._shared.python_state.reach import Location, Reach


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
