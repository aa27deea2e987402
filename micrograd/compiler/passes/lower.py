"""From a traced tape to the steps that run. `tidy`, `lower` and `schedule` are called in turn."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import chain

from micrograd import ops
from micrograd.compiler.passes.backward import Differentiator
from micrograd.compiler.tape import DENSE, EXPANDED, LOOKUP, SQUARE, SUM, Instruction, Tape

SMALLEST_DENSE = 4  # weights; below this a plain dot is quicker


def tidy(tape: Tape) -> None:
    """The passes that every use of a trace needs. They run once, as soon as it has been checked."""
    _prune(tape)
    _fuse_sums(tape)


def lower(tidied: Tape, gradients: Sequence[int] | None = None) -> Tape:
    """The tape to run, with a backward pass if the registers that want `gradients` are given.

    That differentiates the first output. The gradients of inputs become further outputs.
    """
    tape = tidied.copy()
    if gradients is None:
        _simplify(tape)
        _prune(tape)
    if tape.parameters:
        _fuse_parameters(tape)
    if gradients is not None:
        tape.learned, tape.seed = frozenset(gradients) - tape.frozen, tape.register()
        tape.outputs += Differentiator(tape, gradients).backward([(tape.outputs[0], tape.seed)])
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


@dataclass
class _Sum:
    """A run of additions, which may still grow."""

    terms: list[int]

    def finished(self, out: int) -> Instruction:
        return Instruction(SUM if len(self.terms) > 2 else ops.add, (out,), tuple(self.terms))


@dataclass
class _Dot:
    """A run of products added to `start`, which may still grow."""

    start: int
    products: list[tuple[int, ...]]

    def finished(self, out: int) -> Instruction:
        left, right = zip(*self.products)
        return Instruction(ops.dot, (out,), (*left, *right, self.start))


def _fuse_sums(tape: Tape) -> None:
    """Make `a*b + c*d + …` one dot and `a + b + c + …` one sum, adding in the same order."""
    uses = Counter(chain(tape.outputs, *[step.inputs for step in tape.steps]))
    zero, frozen, plain = tape.constant(0.0), tape.frozen, tape.parameters.keys().isdisjoint
    made: dict[int, Instruction | _Sum | _Dot] = {}  # how each register is computed, in order

    def private(x: int, out: int) -> Instruction | _Sum | _Dot | None:
        """The step that makes x, if only `out` reads x, so that the two can be merged."""
        return made.get(x) if uses[x] == 1 and (x in frozen) == (out in frozen) else None

    def factors(x: int, out: int) -> tuple[int, ...]:
        step = private(x, out)
        return step.inputs if isinstance(step, Instruction) and step.op is ops.mul else ()

    def add_product(base: int, product: tuple[int, ...], out: int) -> _Dot:
        run = private(base, out)
        # Products of parameters stay apart from others, so that they can become a matrix.
        if isinstance(run, _Dot) and plain(run.products[0]) == plain(product):
            del made[base]
            run.products.append(product)
            return run
        if first := factors(base, out):
            del made[base]
            return _Dot(zero, [first, product])
        return _Dot(base, [product])

    def add(a: int, b: int, out: int) -> _Sum | _Dot:
        for base, term in (a, b), (b, a):
            if product := factors(term, out):
                del made[term]
                return add_product(base, product, out)
        for base, term in (a, b), (b, a):
            if isinstance(run := private(base, out), _Sum):
                del made[base]
                run.terms.append(term)
                return run
        return _Sum([a, b])

    for step in tape.steps:
        op, (out,), inputs, _, _, _ = step
        if op is ops.add:
            made[out] = add(inputs[0], inputs[1], out)
        elif op is ops.sub and min(product := factors(inputs[1], out), default=0) < 0:
            constant, factor = sorted(product)  # a - 2*b is exactly a + -2*b
            del made[inputs[1]]
            negated = tape.constant(-tape.constants[constant])
            made[out] = add_product(inputs[0], (negated, factor), out)
        elif op is ops.dot and len(inputs) % 2 == 0:
            made[out] = step._replace(inputs=(*inputs, zero))
        else:
            made[out] = step
    tape.steps = [x if isinstance(x, Instruction) else x.finished(out) for out, x in made.items()]


def _fuse_parameters(tape: Tape) -> None:
    """Make dots of parameters with the same inputs one matrix product, and find lookups."""
    is_parameter = tape.parameters.__contains__
    zero, one = tape.constant(0.0), tape.constant(1.0)
    depths = tape.table(0)
    by_depth: defaultdict[int, list[Instruction]] = defaultdict(list)
    # Dots at one depth cannot depend on each other, so they can be computed together.
    rows: defaultdict[tuple[int, tuple[int, ...]], list[tuple[Instruction, tuple[int, ...]]]]
    rows = defaultdict(list)

    for step in tape.steps:
        depth = depths[step.outputs[0]] = 1 + max(map(depths.__getitem__, step.inputs))
        if step.op is ops.dot and (split := _weights_and_inputs(step, tape)):
            weights, inputs = split
            if is_parameter(step.inputs[-1]):  # a bias is the weight of a constant 1
                weights, inputs = (step.inputs[-1], *weights), (one, *inputs)
            rows[depth, inputs].append((step, weights))
        elif step.op is ops.take and all(map(is_parameter, step.inputs[1:])):
            index, *table = step.inputs
            lookup = step._replace(op=LOOKUP, inputs=(index,), weights=(tuple(table),))
            by_depth[depth].append(lookup)
        else:
            by_depth[depth].append(step)

    for (depth, inputs), members in rows.items():
        if len(members) * len(inputs) < SMALLEST_DENSE:
            by_depth[depth] += [dot for dot, _ in members]
            continue
        outputs, additions = [], []
        for dot, _ in members:
            out, start = dot.outputs[0], dot.inputs[-1]
            if start != zero and not is_parameter(start):
                out = tape.register()
                additions.append(Instruction(ops.add, dot.outputs, (start, out)))
            outputs.append(out)
        matrix = tuple(weights for _, weights in members)
        by_depth[depth] += [Instruction(DENSE, tuple(outputs), inputs, weights=matrix), *additions]
    tape.steps = [step for depth in sorted(by_depth) for step in by_depth[depth]]


def _weights_and_inputs(
    dot: Instruction, tape: Tape
) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    """The dot's factors, parameters first, if each of its products has a parameter."""
    n = len(dot.inputs) // 2
    left, right = dot.inputs[:n], dot.inputs[n : 2 * n]
    is_parameter = tape.parameters.__contains__
    if all(map(is_parameter, left)):
        return (left, right) if n else None
    weights, inputs = zip(*[(a, b) if is_parameter(a) else (b, a) for a, b in zip(left, right)])
    return (weights, inputs) if all(map(is_parameter, weights)) else None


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
