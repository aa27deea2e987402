"""Matrix products, where most of the time goes.

Each keeps a block of results in registers while the weights stream past in the order they are
stored. With a tile of several examples the vectors run across the tile; with a tile of one
they run across a panel's rows.
"""

from collections.abc import Callable
from functools import reduce
from operator import add

from llvmlite import binding

from micrograd.compiler.runners.native.elementwise import chain
from micrograd.compiler.runners.native.emitter import (
    Expr,
    Pointer,
    Variable,
    in_blocks,
    joined,
    loop,
    vector,
    when,
)
from micrograd.compiler.runners.native.operands import Operands
from micrograd.compiler.runners.native.placement import PANEL

MulAdd = Callable[[Expr, Expr, Expr], Expr]

# Panels whose results for a wide tile fit in the processor's registers together.
AT_ONCE = 2 if binding.get_host_cpu_features().get("avx512f") else 1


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
    single = step.width == 1
    for rows in in_blocks(step.output_count, PANEL, 4 if single else AT_ONCE):
        panels = [step.weights + offset + row * columns for row in rows]
        if single:
            totals = [Variable(step.zeros(PANEL)) for _ in panels]
            with loop(columns) as i:
                x = step.memory.broadcast(step.inputs[i], PANEL)
                for panel, total in zip(panels, totals):
                    total.value = panel.load(i * PANEL, PANEL).mul_add(x, total.value)
            results = [lane for total in totals for lane in total.value.lanes()]
        else:
            totals = [Variable(step.zeros(step.width)) for _ in range(PANEL * len(panels))]
            with loop(columns) as i:
                x = step.read(i)
                for r, total in enumerate(totals):
                    w = panels[r // PANEL].broadcast(i * PANEL + r % PANEL, step.width)
                    total.value = w.mul_add(x, total.value)
            results = [total.value for total in totals]
        for r, result in enumerate(results):
            step.write(rows[0] + r, result)


@_in_two_forms
def dense_back(step: Operands, mul_add: MulAdd) -> None:
    """outputs = Wᵀ · inputs"""
    offset, columns = step.matrix()
    single = step.width == 1
    for column, *more in in_blocks(step.output_count, PANEL, 2 if single else AT_ONCE):
        count = PANEL * (1 + len(more))
        totals = [Variable(step.zeros(PANEL if single else step.width)) for _ in range(count)]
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
    quick = mul_add is Expr.mul_add  # the careful form is rare, so it is kept short
    for rows in in_blocks(step.input_count - columns, PANEL, 2 if quick else 1):
        panels = [step.gradients + offset + row * columns for row in rows]
        by_row = [step.read(columns + row + r) for row in rows for r in range(PANEL)]
        by_example = [vector([g[e] for g in by_row]) for e in range(len(by_row[0]))]
        for block in in_blocks(columns, 1, 4 * AT_ONCE if quick else 1):
            _add_outer_product(step, mul_add, panels, block, by_example)


def _add_outer_product(
    step: Operands, mul_add: MulAdd, panels: list[Pointer], columns: list[Expr], gs: list[Expr]
) -> None:
    """One block of W.grad. A vector holds one column of all the panels."""
    xs = [step.places(i) for i in columns]
    totals = [joined([panel.load(i * PANEL, PANEL) for panel in panels]) for i in columns]
    for example, g in enumerate(gs):
        totals = [mul_add(g, x[example].broadcast(0, len(g)), t) for x, t in zip(xs, totals)]
    for i, total in zip(columns, totals):
        for k, panel in enumerate(panels):
            panel[i * PANEL] = total.part(k * PANEL, PANEL)
