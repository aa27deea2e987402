"""Turns runs of small steps into few large ones."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import chain

from micrograd import ops
from micrograd.compiler.tape import DENSE, LOOKUP, SUM, Instruction, Tape

SMALLEST_DENSE = 4  # weights; below this a plain dot is quicker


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


def fuse_sums(tape: Tape) -> None:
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


def fuse_parameters(tape: Tape) -> None:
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
            by_depth[depth].append(
                Instruction(LOOKUP, step.outputs, (index,), step.checked, ((*table,),))
            )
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
