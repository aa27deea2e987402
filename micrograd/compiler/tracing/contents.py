"""Reading state that Python keeps out of sight: in closures, arrays, iterators and generators.

Each function gives something that compares equal for as long as that state stays the same.
"""

import gc
import itertools
import operator
import os
import pickle
import random
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import numpy as np

ABSENT = "(absent)"


def of_cell(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # a variable that has no value yet
        return ABSENT


def of_slot(member: Any, thing: Any) -> Any:
    try:
        return member.__get__(thing)
    except AttributeError:
        return ABSENT


def is_array(thing: Any) -> bool:
    kind = type(thing)
    return hasattr(kind, "__array__") and (hasattr(kind, "tolist") or hasattr(kind, "to_numpy"))


def of_array(array: Any) -> object:
    """For NumPy's, pandas' and PyTorch's. An array of objects gives their addresses."""
    if isinstance(array, np.ndarray):
        return array.shape, array.dtype, array.tobytes()
    if not hasattr(array, "to_numpy"):
        return repr(array.tolist())
    numbers, labels = array.to_numpy(), [of_array(axis) for axis in getattr(array, "axes", ())]
    return labels, repr(numbers.tolist()) if numbers.dtype == object else of_array(numbers)


def of_iterator(iterator: Iterator[Any]) -> object:
    if isinstance(iterator, itertools.cycle):
        return object()  # it hides its position, so it counts as moving
    held = [x if isinstance(x, int | float) else id(x) for x in gc.get_referents(iterator)]
    line = getattr(getattr(iterator, "gi_frame", None), "f_lasti", None)
    return repr(iterator), operator.length_hint(iterator), line, held


def is_generator(thing: Any) -> bool:
    """True for a source of random numbers."""
    kinds: list[type] = [random.Random]
    if "numpy.random" in sys.modules:
        kinds += [np.random.Generator, np.random.RandomState, np.random.BitGenerator]
    if torch := sys.modules.get("torch"):
        kinds.append(torch.Generator)
    return issubclass(type(thing), tuple(kinds))


def of_generator(generator: Any) -> object:
    if isinstance(generator, random.SystemRandom):
        return object()  # it has no state, and never repeats
    if isinstance(generator, random.Random):
        return generator.getstate()
    if type(generator).__module__.startswith("torch"):
        return generator.get_state().tolist()
    return pickle.dumps(generator)


def global_generators() -> dict[str, Any]:
    found: dict[str, Any] = {"random": random.random.__self__}  # type: ignore[attr-defined]
    if "numpy.random" in sys.modules:
        found["np.random"] = np.random.rand.__self__  # type: ignore[attr-defined]
    if torch := sys.modules.get("torch"):
        found["torch"] = torch.default_generator
    return found


def seeds_a_generator(run: Callable[[], object]) -> bool:
    """True if `run` makes a generator with no seed, which leaves no state behind to watch."""
    found = False

    def watch(frame: FrameType, event: str, called: Any) -> None:
        nonlocal found
        unseeded = frame.f_code is random.Random.seed.__code__ and frame.f_locals["a"] is None
        found |= unseeded or (event == "c_call" and called is os.urandom)

    if sys.getprofile() is None:  # or else it is a profiler's, and must stay
        sys.setprofile(watch)
    try:
        run()
    finally:
        if sys.getprofile() is watch:
            sys.setprofile(None)
    return found
