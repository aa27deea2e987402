"""Traces a function, and makes sure that replaying the tape is the same as calling it again."""

import copy
import math
import random
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from micrograd import noise
from micrograd._shared.collecting import collection_paused
from micrograd._shared.python_state import randomness
from micrograd._shared.python_state.reach import Location
from micrograd._support import ieee, messages
from micrograd.compiler.passes.lower import tidy
from micrograd.compiler.tape import Tape
from micrograd.compiler.tracing import refusals
from micrograd.compiler.tracing.cache import State
from micrograd.compiler.tracing.tracer import Function, Trace, Tracer
from micrograd.engine import Value, recording
from micrograd.errors import TraceError

T = TypeVar("T")
Eagerly = Callable[[], Sequence[Value]]
Numbered = Iterable[tuple[int, "Example"]]  # number 0 is the example that was traced

# Checking a tape with more steps than this on many examples takes a noticeable time.
LARGE_TAPE = 10_000

ROUNDING = 2.0**-21  # a few times float32's, since eager mode may be given such numbers


class Example(NamedTuple):
    numbers: Sequence[float]
    eager_runs: Sequence[Eagerly]  # each makes the call untraced; the first that works counts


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
    examples: Sequence[Example],
    roots: dict[str, Any],
    inputs_take_gradient: bool = False,
    passed_before: bool = False,
) -> Trace:
    """The trace of `function` at the first example, checked at them all; or a TraceError.

    `roots` are the user's own functions, by name. If they have `passed_before` on rows of another
    length, one example is enough for a large tape, unless they ask what type something is. One is
    also enough for our own layers and losses.
    """
    example, eager_runs = examples[0]

    def once(draws: int) -> Trace:
        tracer = Tracer(len(example), draws)
        try:
            return _on_sample_noise(partial(tracer.run, function, example, inputs_take_gradient))
        except TraceError:
            raise
        except Exception as error:
            failure = error
        _first_answer(eager_runs)
        place = refusals.line_in(reversed(list(traceback.walk_tb(failure.__traceback__))))
        raise refusals.refusal(place, refusals.NEEDS_NUMBER) from failure

    def refusal(problem: str) -> TraceError:
        return refusals.refusal(refusals.definitions(roots.values()), problem)

    def check_repeatable(again: Trace) -> None:
        if not (traced.tape.same_as(again.tape) and traced.draws == again.draws):
            raise refusal(refusals.UNREPEATABLE)

    watch = _Watch(roots)
    traced = once(0)
    # The first call may fill a cache, and it shows how many inputs the noise needs.
    if traced.draws or watch.fault():
        watch = _Watch(roots)
        traced = once(traced.draws)
        watch.check()
    if watch.generators:  # also true whenever the function reaches something unknown
        again, seeded = randomness.with_entropy_watched(partial(once, traced.draws))
        if seeded:
            raise refusal(refusals.DRAWS.format("a new generator with no seed"))
        check_repeatable(again)

    reach = watch.state.reach
    is_large = passed_before and len(traced.tape.steps) > LARGE_TAPE
    if (is_large and not reach.asks_for_types) or not (reach.has_users_code or reach.unknown):
        examples = examples[:1]
    if not _agrees_eagerly(traced, enumerate(examples), reach.asks_for_types):
        watch.check()
        check_repeatable(once(traced.draws))
        raise refusal(refusals.DIFFERS_EAGERLY)
    watch.check()
    tidy(traced.tape)
    return traced


def check_further(traced: Trace, examples: Iterable[Example], roots: dict[str, Any]) -> None:
    """Check a finished trace of code that asks for types, on examples that it has not met."""
    if not _agrees_eagerly(traced, enumerate(examples, 1), asks_for_types=True):
        raise refusals.refusal(refusals.definitions(roots.values()), refusals.DIFFERS_EAGERLY)


class _Watch:
    """Sees whether running the function draws a random number or changes any state."""

    def __init__(self, roots: dict[str, Any]) -> None:
        self.state = State(roots)
        reach = self.state.reach
        found = reach.generators.copy()
        for place in [*reach.may_draw, *dict(reach.unknown)][:1]:
            found += [(Location(name, place.code), g) for name, g in randomness.global_generators()]
        found += [(p, g) for p, thing in reach.unknown for g in randomness.generators_in(thing)]
        self.generators = [(p, g, randomness.position(g)) for p, g in found]

    def fault(self) -> tuple[Location, str] | None:
        for place, generator, before in self.generators:
            if randomness.position(generator) != before:
                return place, refusals.DRAWS
        changed = self.state.change()
        return (changed, refusals.CHANGES_STATE) if changed else None

    def check(self) -> None:
        if fault := self.fault():
            place, problem = fault
            where = refusals.definitions([place.code] if place.code else self.state.roots.values())
            raise refusals.refusal(where, problem.format(f"`{place.name}`"))


def _agrees_eagerly(traced: Trace, examples: Numbered, asks_for_types: bool) -> bool:
    draws = _on_sample_noise(lambda: [noise.uniform().data for _ in range(traced.draws)])
    for i, (numbers, eager_runs) in examples:
        inputs = [*numbers, *draws]
        found = interpret(traced.tape, inputs) if i else traced.results
        # A row that raises will raise again when it is replayed. A bug shows on the first row.
        with suppress(Exception if i else ArithmeticError, ValueError, IndexError):
            expected = _first_answer(eager_runs) if any(map(math.isfinite, found)) else found
            if not agrees(traced.tape, inputs, found, expected):
                return False
        if asks_for_types and traced.tape.parameters:  # a weight of 0 can hide the other branch
            with suppress(Exception):  # if the eager path cannot be traced, the check above stands
                eager = _tape_of(eager_runs[0], traced.draws)
                if not agrees_at_other_weights(traced.tape, inputs, eager, draws):
                    return False
    return True


def _first_answer(eager_runs: Sequence[Eagerly]) -> Sequence[float]:
    for run in eager_runs[:-1]:
        with suppress(Exception), np.errstate(all="ignore"):
            return [y.data for y in _on_sample_noise(run)]
    return [y.data for y in _on_sample_noise(eager_runs[-1])]


def _tape_of(run: Eagerly, draws: int) -> Tape:
    """What an eager run does with the parameters. Its example stays plain numbers."""
    return _on_sample_noise(partial(Tracer(0, draws).run, lambda _: run(), [], False)).tape


def _on_sample_noise(run: Callable[[], T]) -> T:
    return as_defined(run, random.Random(0).random)  # draws nothing from the user's generator


def interpret(
    tape: Tape, inputs: Sequence[float], rounded: Callable[[float], float] = float
) -> list[float]:
    """The outputs of a traced tape on one example. Where eager mode raises, they are all nan."""
    memory = [0.0] * (tape.size + len(tape.constants))
    numbers = {register: p.data for register, p in tape.parameters.items()}
    for register, number in (*enumerate(inputs), *tape.constants.items(), *numbers.items()):
        memory[register] = rounded(float(number))
    for step in tape.steps:
        operands = [memory[x] for x in step.inputs]
        try:
            memory[step.outputs[0]] = rounded(step.op.forward(*operands))
        except messages.EXPLAINED:
            if step.checked:
                return [math.nan] * len(tape.outputs)
            memory[step.outputs[0]] = ieee.result(step.op, operands)
    return [memory[y] for y in tape.outputs]


def agrees(
    tape: Tape, inputs: Sequence[float], found: Sequence[float], expected: Sequence[float]
) -> bool:
    """True if what the tape `found` is as near to what was `expected` as rounding allows.

    That depends on the operands: a - b is uncertain by a rounding of a, however small the result.
    So the tape runs again with an error of that size in each number, to see how far it moves.
    """
    if len(found) != len(expected):
        return False
    with np.errstate(all="ignore"):
        gaps = np.where(np.isfinite(found), np.abs(np.subtract(found, expected)), 0.0)
        if (gaps <= ROUNDING * np.nan_to_num(np.abs(found))).all():
            return True
        error = random.Random(0).gauss

        def shaken(x: float) -> float:
            is_exact = abs(x) < 2**24 and x % 1 == 0  # as an index or an exponent must stay
            return x if is_exact else x * error(1.0, ROUNDING)

        runs = np.array([interpret(tape, inputs, shaken) for _ in range(4)])
        moved = np.nan_to_num(np.abs(runs - found), nan=math.inf).max(axis=0)
        return bool((gaps <= 16 * moved + ROUNDING * np.nan_to_num(np.abs(found))).all())


def agrees_at_other_weights(
    tape: Tape, inputs: Sequence[float], eager: Tape, draws: Sequence[float]
) -> bool:
    """Compare two tapes with every parameter moved a little. The real ones stay as they are."""
    shift = random.Random(0).uniform
    parameters = *tape.parameters.values(), *eager.parameters.values()
    moved = {id(p): Value(p.data + shift(0.01, 0.1)) for p in parameters}
    tape, eager = copy.copy(tape), copy.copy(eager)
    for each in tape, eager:
        each.parameters = {register: moved[id(p)] for register, p in each.parameters.items()}
    return agrees(tape, inputs, interpret(tape, inputs), interpret(eager, draws))
