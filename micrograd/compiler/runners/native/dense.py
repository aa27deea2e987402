"""Matrix products, where most of the time goes.

Each keeps a block of results in registers while the weights stream past in the order they are
stored. With a tile of several examples the vectors run across the tile; with a tile of one
they run across a panel's rows.
"""

from collections.abc import Callable
from functools import reduce
from operator import add

from micrograd.compiler.runners.native.elementwise import chain
from micrograd.compiler.runners.native.emitter import Expr, Pointer, Variable, loop, vector, when
from micrograd.compiler.runners.native.operands import Operands
from micrograd.compiler.runners.native.placement import PANEL

MulAdd = Callable[[Expr, Expr, Expr], Expr]


def _in_two_forms(kernel: Callable[[Operands, MulAdd], None]) -> Callable[[Operands], None]:
    """The quick form gives nan for 0 × inf. Callers that meet a nan run the careful one."""

    def both(step: Operands) -> None:
        with when(~step.careful):
            kernel(step, Expr.mul_add)
        with when(step.careful):
            kernel(step, lambda a, b, total: total + chain(a, b))

    return both


def dense(step: Operands) -> None:
    """outputs = W · inputs"""
    offset, columns = step.matrix()
    with loop(step.output_count, PANEL) as row:
        panel = step.weights + offset + row * columns
        if step.width == 1:
            total = Variable(step.zeros(PANEL))
            with loop(columns) as i:
                x = step.memory.broadcast(step.inputs[i], PANEL)
                total.value = panel.load(i * PANEL, PANEL).mul_add(x, total.value)
            results = total.value.lanes()
        else:
            totals = [Variable(step.zeros(step.width)) for _ in range(PANEL)]
            with loop(columns) as i:
                x = step.read(i)
                for r, total in enumerate(totals):
                    w = panel.broadcast(i * PANEL + r, step.width)
                    total.value = w.mul_add(x, total.value)
            results = [total.value for total in totals]
        for r, result in enumerate(results):
            step.write(row + r, result)


@_in_two_forms
def dense_back(step: Operands, mul_add: MulAdd) -> None:
    """outputs = Wᵀ · inputs"""
    offset, columns = step.matrix()
    single = step.width == 1
    with loop(step.output_count, PANEL) as column:
        totals = [Variable(step.zeros(PANEL if single else step.width)) for _ in range(PANEL)]
        with loop(step.input_count, PANEL) as row:
            block = step.weights + offset + row * columns + column * PANEL
            if single:
                g = vector([step.read(row + r)[0] for r in range(PANEL)])
                for c, total in enumerate(totals):
                    total.value = mul_add(block.load(c * PANEL, PANEL), g, total.value)
            else:
                for r in range(PANEL):
                    g = step.read(row + r)
                    for c, total in enumerate(totals):
                        w = block.broadcast(c * PANEL + r, step.width)
                        total.value = mul_add(w, g, total.value)
        for c, total in enumerate(totals):
            step.write(column + c, reduce(add, total.value.lanes()) if single else total.value)


@_in_two_forms
def dense_grad(step: Operands, mul_add: MulAdd) -> None:
    """W.grad += g · xᵀ, summed over the tile. The inputs are x and then g."""
    offset, columns = step.matrix()
    with loop(step.input_count - columns, PANEL) as row:
        panel = step.gradients + offset + row * columns
        by_row = [step.read(columns + row + r) for r in range(PANEL)]
        by_example = [vector([g[lane] for g in by_row]) for lane in range(step.width)]

        # Each sum waits for its previous term, so several columns go side by side.
        blocked = columns // PANEL * PANEL
        with when(blocked > 0), loop(blocked, PANEL) as i:
            _add_outer_product(step, mul_add, panel, by_example, [i + c for c in range(PANEL)])
        with when(blocked < columns), loop(columns - blocked) as i:
            _add_outer_product(step, mul_add, panel, by_example, [blocked + i])


def _add_outer_product(
    step: Operands, mul_add: MulAdd, panel: Pointer, gs: list[Expr], columns: list[Expr]
) -> None:
    xs = [step.memory + step.inputs[i] for i in columns]
    totals = [panel.load(i * PANEL, PANEL) for i in columns]
    for lane, g in enumerate(gs):
        totals = [mul_add(g, x.broadcast(lane, PANEL), total) for x, total in zip(xs, totals)]
    for i, total in zip(columns, totals):
        panel[i * PANEL] = total
