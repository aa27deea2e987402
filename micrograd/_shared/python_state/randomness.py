"""Notices a draw from a random generator, which a replay would not make again."""

import gc
import os
import pickle
import random
import sys
from collections.abc import Callable
from itertools import islice
from types import FrameType
from typing import Any, TypeVar

import numpy.random

T = TypeVar("T")

NEAREST = 2000  # how many objects inside an unknown one are searched for a generator


def global_generators() -> list[tuple[str, Any]]:
    functions: dict[str, Any] = {"random": random.random, "np.random": numpy.random.rand}
    found = [(name, function.__self__) for name, function in functions.items()]
    torch = sys.modules.get("torch")
    return [*found, ("torch", torch.default_generator)] if torch else found


def is_generator(thing: Any) -> bool:
    ours = random.Random, numpy.random.Generator, numpy.random.RandomState
    kinds = (*ours, numpy.random.BitGenerator, getattr(sys.modules.get("torch"), "Generator", ()))
    return issubclass(type(thing), kinds) and type(thing) is not random.SystemRandom  # no state


def generators_in(unknown: Any) -> list[Any]:
    found = {id(unknown): unknown}
    queue = [unknown]
    for thing in islice(queue, NEAREST):
        is_large = type(thing) in (list, tuple, dict, set) and len(thing) > NEAREST
        if len(queue) < NEAREST and not (is_large or issubclass(type(thing), type)):
            new = {id(x): x for x in gc.get_referents(thing) if id(x) not in found}
            found |= new
            queue += new.values()
    return [thing for thing in queue if is_generator(thing)]


def position(generator: Any) -> object:
    if isinstance(generator, random.Random):
        return generator.getstate()
    if type(generator).__module__.startswith("torch"):
        return generator.get_state().numpy().tobytes()
    return pickle.dumps(generator)


def with_entropy_watched(run: Callable[[], T]) -> tuple[T, bool]:
    """The result, and whether `run` asked the system for randomness, as a new generator does."""
    asked = False

    def watch(frame: FrameType, event: str, called: Any) -> None:
        nonlocal asked
        unseeded = frame.f_code is random.Random.seed.__code__ and frame.f_locals["a"] is None
        asked |= unseeded or (event == "c_call" and called is os.urandom)

    if sys.getprofile() is None:  # never displace a profiler that is running
        sys.setprofile(watch)
    try:
        return run(), asked
    finally:
        if sys.getprofile() is watch:
            sys.setprofile(None)
