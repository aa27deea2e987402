"""Stage 2: turn runs of small steps into few large ones."""

from collections import Counter, defaultdict
from itertools import chain

from micrograd import ops
from micrograd.compiler.tape import DENSE, LOOKUP, SUM, Instruction, Tape

SMALLEST_DENSE = 4  # weights; below this a plain dot is quicker


def fuse_sums(tape: Tape) -> None:
    """Make `a*b + c*d + …` one dot and `a + b + c + …` one sum, adding in the same order."""
    uses = Counter(chain(tape.outputs, *(step.inputs for step in tape.steps)))
    frozen = tape.frozen
    zero = tape.constant(0.0)
    steps: dict[int, Instruction] = {}  # by output, in order
    products: dict[int, tuple[int, ...]] = {}
    dots: dict[int, tuple[list[int], list[int], int]] = {}  # left factors, right factors, start
    sums: dict[int, list[int]] = {}

    def absorbs(out: int, part: int) -> bool:
        return uses[part] == 1 and (part in frozen) == (out in frozen)

    def extends(dot: int, term: int) -> bool:
        """Products of parameters stay apart from others, so that they can become a matrix."""
        left, right, _ = dots[dot]
        has_no_parameter = tape.parameters.keys().isdisjoint
        return has_no_parameter((left[0], right[0])) == has_no_parameter(products[term])

    for step in tape.steps:
        (out,) = step.outputs
        if step.op is ops.sub and (term := step.inputs[1]) in products and absorbs(out, term):
            constant, factor = sorted(products[term])
            if constant in tape.constants:  # a - 2*b is exactly a + -2*b
                products[term] = tape.constant(-tape.constants[constant]), factor
                step = step._replace(op=ops.add)
        steps[out] = step
        if step.op is ops.mul:
            products[out] = step.inputs
        elif step.op is ops.dot and len(step.inputs) % 2 == 0:
            steps[out] = step._replace(inputs=(*step.inputs, zero))
        elif step.op is ops.add:
            base, term = step.inputs
            if term not in products and (base in products or base not in sums and term in sums):
                base, term = term, base
            if term in products and absorbs(out, term):
                del steps[term]
                if base in dots and absorbs(out, base) and extends(base, term):
                    del steps[base]
                    dots[out] = dots.pop(base)
                elif base in products and absorbs(out, base):
                    del steps[base]
                    dots[out] = [products[base][0]], [products[base][1]], zero
                else:
                    dots[out] = [], [], base
                dots[out][0].append(products[term][0])
                dots[out][1].append(products[term][1])
            elif base in sums and absorbs(out, base):
                del steps[base]
                sums[out] = sums.pop(base)
                sums[out].append(term)
            else:
                sums[out] = [base, term]

    for out, (left, right, start) in dots.items():
        steps[out] = Instruction(ops.dot, (out,), (*left, *right, start))
    for out, terms in sums.items():
        if len(terms) > 2:
            steps[out] = Instruction(SUM, (out,), tuple(terms))
    tape.steps = list(steps.values())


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
