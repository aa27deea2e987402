"""Traces a function, and makes sure that replaying the tape is the same as calling it again."""

import gc
import math
import random
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

import numpy as np

from micrograd import noise
from micrograd._support import ieee
from micrograd.compiler.tracing import refusals
from micrograd.compiler.tracing.contents import seeds_a_generator
from micrograd.compiler.tracing.state import State
from micrograd.compiler.tracing.tracer import Function, Trace, Tracer
from micrograd.engine import recording
from micrograd.errors import TraceError

T = TypeVar("T")
Eagerly = Callable[[], Sequence[float]]


@contextmanager
def collection_paused() -> Iterator[None]:
    """Compiling makes many objects and no cycles; looking for cycles would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def as_defined(run: Callable[[], T], draw: Callable[[], float] = random.random) -> T:
    """Call `run` with its noise from `draw`, free of any no_grad() that the caller is in."""

    def reset_and_run() -> T:
        recording.set(True)
        ieee.active.set(False)
        noise.source.set(draw)
        return run()

    return copy_context().run(reset_and_run)


@collection_paused()
def trace(
    function: Function,
    example: Sequence[float],
    *,
    inputs_take_gradient: bool,
    eager_runs: Sequence[Eagerly],
    roots: dict[str, Any],
) -> Trace:
    """The trace of `function` at `example`, or a TraceError.

    Each of `eager_runs` makes the same call untraced, and the first that works is the check on
    the trace. If none works, the last gives the usual error of a mistake that has nothing to do
    with compiling. `roots` are the user's own functions, by name.
    """

    def on_sample_noise(run: Callable[[], T]) -> T:
        return as_defined(run, random.Random(0).random)  # the user's generator stays where it is

    def once(draws: int) -> Trace:
        tracer = Tracer(len(example), draws)
        return on_sample_noise(partial(tracer.run, function, example, inputs_take_gradient))

    def eagerly() -> Sequence[float]:
        for run in eager_runs[:-1]:
            with suppress(Exception), np.errstate(all="ignore"):
                return list(on_sample_noise(run))
        return list(on_sample_noise(eager_runs[-1]))

    try:
        state = State(roots)
        first = once(0)
        # The first call may fill a cache, and it shows how many inputs the noise needs.
        if first.draws or state.change() or state.draw():
            state = State(roots)
            first = once(first.draws)
            _check_unchanged(state)
        second = once(first.draws)
        if state.reaches_generators and seeds_a_generator(partial(once, first.draws)):
            raise refusals.refusal(refusals.definitions(roots.values()), refusals.NEW_GENERATOR)
    except TraceError:
        raise
    except Exception as error:
        failure = error
    else:
        _check_unchanged(state)
        if not (first.tape.same_as(second.tape) and first.draws == second.draws):
            raise refusals.refusal(refusals.definitions(roots.values()), refusals.UNREPEATABLE)
        if _differs(first.results, eagerly):
            raise refusals.refusal(refusals.definitions(roots.values()), refusals.DIFFERS_EAGERLY)
        return first
    eagerly()
    place = refusals.line_in(reversed(list(traceback.walk_tb(failure.__traceback__))))
    raise refusals.refusal(place, refusals.NEEDS_NUMBER.format(failure)) from failure


def _check_unchanged(state: State) -> None:
    for place, problem in (state.draw(), refusals.DRAWS), (state.change(), refusals.CHANGES_STATE):
        if place:
            where = refusals.definitions([place.code] if place.code else state.roots.values())
            raise refusals.refusal(where, problem.format(place.name))


def _differs(results: list[float], eagerly: Eagerly) -> bool:
    if not all(map(math.isfinite, results)):
        return False  # the replay meets the same fault, and hands it to eager mode
    try:
        expected = eagerly()
    except (ArithmeticError, ValueError, IndexError):
        return False  # likewise
    close = partial(math.isclose, rel_tol=1e-6, abs_tol=1e-9)
    return len(results) != len(expected) or not all(map(close, results, expected))
