"""Matrix products, where most of the time goes.

Each keeps a block of results in registers while the weights stream past in the order they are
stored. With a tile of several examples the vectors run across the tile; with a tile of one
they run across a panel's rows.
"""

from functools import reduce
from operator import add

from micrograd.compiler.layout import PANEL
from micrograd.compiler.native.emitter import Variable, loop, vector
from micrograd.compiler.native.frame import Frame


def dense(step: Frame) -> None:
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


def dense_back(step: Frame) -> None:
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
                    total.value = block.load(c * PANEL, PANEL).mul_add(g, total.value)
            else:
                for r in range(PANEL):
                    g = step.read(row + r)
                    for c, total in enumerate(totals):
                        w = block.broadcast(c * PANEL + r, step.width)
                        total.value = w.mul_add(g, total.value)
        for c, total in enumerate(totals):
            step.write(column + c, reduce(add, total.value.lanes()) if single else total.value)


def dense_grad(step: Frame) -> None:
    """W.grad += g · xᵀ, summed over the tile. The inputs are x and then g."""
    offset, columns = step.matrix()
    with loop(step.input_count - columns, PANEL) as row:
        panel = step.gradients + offset + row * columns
        by_row = [step.read(columns + row + r) for r in range(PANEL)]
        by_example = [vector([g[lane] for g in by_row]) for lane in range(step.width)]
        with loop(columns) as i:
            x = step.memory + step.inputs[i]
            total = panel.load(i * PANEL, PANEL)
            for lane, g in enumerate(by_example):
                total = g.mul_add(x.broadcast(lane, PANEL), total)
            panel[i * PANEL] = total
