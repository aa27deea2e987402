"""Notices random draws, by watching the state of every generator in the process."""

import gc
import pickle
import random
import sys
from collections.abc import Callable
from itertools import compress
from types import CodeType, FrameType
from typing import Any

import numpy as np

from micrograd.compiler.tracing import refusals


class Generators:
    """Python's and NumPy's generators, global or the user's own, and their states."""

    def __init__(self) -> None:
        objects = gc.get_objects()
        kinds = {
            kind
            for kind in set(map(type, objects))
            if issubclass(kind, random.Random | np.random.BitGenerator)
            and not issubclass(kind, random.SystemRandom)  # it has no state
        }
        found = compress(objects, map(kinds.__contains__, map(type, objects)))
        self._states = [(generator, _state(generator)) for generator in found]

    def keep_moved(self) -> bool:
        """Forget those that have not moved since the last look. True if any remain."""
        now = [(generator, _state(generator)) for generator, _ in self._states]
        self._states = [new for new, old in zip(now, self._states) if new[1] != old[1]]
        return bool(self._states)

    def find_drawer(self, run: Callable[[], object]) -> CodeType | None:
        """The user's function that is running when a generator first moves during `run`."""
        running: list[CodeType] = []
        drawers: list[CodeType] = []

        def watch(frame: FrameType, event: str, _: Any) -> None:
            code = frame.f_code
            if drawers or event not in ("call", "return") or not refusals.is_users(code):
                return
            if running and any(_state(generator) != state for generator, state in self._states):
                drawers.append(running[-1])
            elif not code.co_name.endswith(("comp>", "<genexpr>")):  # these are no functions
                running.append(code) if event == "call" else running.pop()

        previous = sys.getprofile()
        sys.setprofile(watch)
        try:
            run()
        finally:
            sys.setprofile(previous)
        return drawers[0] if drawers else None


def _state(generator: Any) -> object:
    if isinstance(generator, random.Random):
        return generator.getstate()
    return pickle.dumps(generator.state)
