"""Loops and branches for the emitter: `with loop(...)` writes a loop into the native code."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from micrograd.compiler.runners.native.emitter import Expr


class Variable:
    """Carries an Expr from one turn of a loop to the next, in a register."""

    def __init__(self, initial: Expr) -> None:
        self._builder = initial.builder
        self._cell = cgutils.alloca_once(self._builder, initial.value.type)
        self.value = initial

    @property
    def value(self) -> Expr:
        return Expr(self._builder, self._builder.load(self._cell))

    @value.setter
    def value(self, x: Expr) -> None:
        self._builder.store(x.value, self._cell)


@contextmanager
def loop(stop: Expr, step: Expr | int = 1) -> Iterator[Expr]:
    """`for i in range(0, stop, step)`, for a range that is never empty."""
    builder = stop.builder
    index = Variable(stop.like(0))
    body, after = builder.append_basic_block(), builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    yield index.value
    index.value += step
    back = builder.cbranch((index.value < stop).value, body, after)
    back.set_metadata("llvm.loop", _leave_as_written(builder.module))
    builder.position_at_end(after)


@contextmanager
def when(condition: Expr) -> Iterator[None]:
    with condition.builder.if_then(condition.value):
        yield


def in_blocks(stop: Expr, step: Expr | int, size: int) -> Iterator[list[Expr]]:
    """Like `loop`, with `size` indices at a time while there are that many, and then one.

    A sum waits for its previous term, so it takes several side by side to fill the processor.
    """
    if size == 1:
        with loop(stop, step) as i:
            yield [i]
        return
    done, last = Variable(stop.like(0)), stop - step * (size - 1)
    with when(last > 0), loop(last, step * size) as i:
        yield [i + step * k for k in range(size)]
        done.value = i + step * size
    with when(done.value < stop), loop(stop - done.value, step) as i:
        yield [done.value + i]


@contextmanager
def rarely(lanes: Expr) -> Iterator[None]:
    """`if any(lanes)`, laid out for the case that none is true."""
    with lanes.builder.if_then(lanes.any().value, likely=False):
        yield


def jump(index: Expr, blocks: Sequence[Any], first: int = 0) -> None:
    """Go to `blocks[index - first]`, by bisection.

    A jump table would be shorter, but virtual machines often switch off the prediction of its
    indirect jump, which then costs three times as much as a small step.
    """
    builder, half = index.builder, len(blocks) // 2
    if not half:
        builder.branch(blocks[0])
        return
    lower, upper = builder.append_basic_block(), builder.append_basic_block()
    builder.cbranch((index < first + half).value, lower, upper)
    builder.position_at_end(lower)
    jump(index, blocks[:half], first)
    builder.position_at_end(upper)
    jump(index, blocks[half:], first + half)


def _leave_as_written(module: Any) -> Any:
    """Most loops here turn few times, and unrolling them would add to the cost of each entry."""
    hint = module.add_metadata([ir.MetaDataString(module, "llvm.loop.disable_nonforced")])
    node = module.add_metadata([ir.MetaDataString(module, str(len(module.metadata)))])
    node.operands = (node, hint)  # LLVM wants a loop's node to begin with itself
    return node
