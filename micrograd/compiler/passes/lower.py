"""From a traced tape to the steps that run: the passes in order, the tidying, and the schedule."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from micrograd import ops
from micrograd.compiler.passes.backward import append_backward
from micrograd.compiler.passes.fuse import fuse_parameters, fuse_sums
from micrograd.compiler.tape import EXPANDED, SQUARE, Instruction, Tape


def tidy(tape: Tape) -> None:
    """The passes that every use of a trace needs. They run once, as soon as it has been checked."""
    _prune(tape)
    fuse_sums(tape)


def lower(tidied: Tape, gradients: Sequence[int] | None = None) -> Tape:
    """The tape to run, with a backward pass if the registers that want `gradients` are given.

    The gradients of inputs become further outputs.
    """
    tape = tidied.copy()
    if gradients is None:
        _simplify(tape)
        _prune(tape)
    if tape.parameters:
        fuse_parameters(tape)
    if gradients is not None:
        tape.outputs = tape.outputs + append_backward(tape, gradients)
        _simplify(tape)
        _prune(tape)
    return tape


def _prune(tape: Tape) -> None:
    """Drop steps whose results nobody reads, unless eager mode could raise there."""
    needed = set(tape.outputs)
    kept = []
    for step in reversed(tape.steps):
        if step.checked or not step.outputs or not needed.isdisjoint(step.outputs):
            needed.update(step.inputs)
            kept.append(step)
    tape.steps = kept[::-1]


def _simplify(tape: Tape) -> None:
    """Drop steps that only pass a number on, and multiply in place of squaring."""
    two = tape.constant(2.0)
    original: dict[int, int] = {}
    kept = []
    for step in tape.steps:
        if not original.keys().isdisjoint(step.inputs):
            step = step._replace(inputs=tuple([original.get(x, x) for x in step.inputs]))
        if step.op in (ops.detach, EXPANDED) or (step.op is ops.dot and len(step.inputs) == 1):
            original[step.outputs[0]] = step.inputs[0]
        elif step.op in (ops.power, ops.fixed_power) and step.inputs[1] == two:
            kept.append(step._replace(op=SQUARE, inputs=step.inputs[:1]))
        else:
            kept.append(step)
    tape.steps, tape.outputs = kept, [original.get(y, y) for y in tape.outputs]


def schedule(tape: Tape) -> list[list[Instruction]]:
    """Groups of like steps that do not depend on each other, in an order in which they can run.

    One dispatch then serves many steps. A result is computed as late as it can be, which keeps few
    results waiting in memory. A step whose result no step reads runs as early as it can.
    """
    ready = tape.table(0)
    earliest = []
    for step in tape.steps:
        level = 1 + max(map(ready.__getitem__, step.inputs))
        earliest.append(level)
        for out in step.outputs:
            ready[out] = level

    never = len(tape.steps) + 1
    first_use = tape.table(never)
    levels: defaultdict[int, dict[Hashable, list[Instruction]]] = defaultdict(dict)
    for step, level in zip(reversed(tape.steps), reversed(earliest)):
        due = min(map(first_use.__getitem__, step.outputs), default=never)
        if due != never:
            level = due - 1
        for x in step.inputs:
            if level < first_use[x]:
                first_use[x] = level
        levels[level].setdefault(step.kind, []).append(step)
    return [group[::-1] for level in sorted(levels) for group in levels[level].values()]
