"""Orders the steps into runs of one kind, so that one dispatch serves many steps."""

from collections import defaultdict
from collections.abc import Hashable

from micrograd.compiler.tape import Instruction, Tape


def schedule(tape: Tape) -> list[list[Instruction]]:
    """Groups of like steps that do not depend on each other, in an order in which they can run.

    A result is computed as late as it can be, just before its first use, which keeps few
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
