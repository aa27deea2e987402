"""What every instruction computes, as vector code. There are no derivatives here."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from inspect import signature
from operator import add

from llvmlite import binding

from micrograd import ops
from micrograd.compiler import tape
from micrograd.compiler.runners.native import emitter
from micrograd.compiler.runners.native.emitter import Expr, Pointer, Variable, loop, vector
from micrograd.ops import Op

_ROUNDER = 1.5 * 2**52  # adding it rounds to a whole number, which lands in the lowest bits
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # k × the first is exact

MulAdd = Callable[[Expr, Expr, Expr], Expr]
Kernel = Callable[["Operands"], Expr | None]  # returns its result, if that is a single one

PANEL = 4  # rows of a matrix that are stored interleaved, and computed together
# Panels whose results for a wide tile fit in the processor's registers together.
AT_ONCE = 2 if binding.get_host_cpu_features().get("avx512f") else 1


@dataclass
class Operands:
    width: int  # examples in a tile
    memory: Pointer
    weights: Pointer
    gradients: Pointer  # laid out like the weights
    outputs: Pointer  # the step's output slots
    output_count: Expr
    inputs: Pointer  # the step's input slots
    input_count: Expr
    careful: Expr  # should matrix products take the time to make 0 × inf be 0?
    fault: Variable | None  # 1 for each example on which eager mode raises; None if unchecked

    def read(self, i: Expr | int) -> Expr:
        return self.memory.load(self.inputs[i], self.width)

    def places(self, i: Expr | int) -> list[Pointer]:
        """Where each lane of an input is."""
        slot = self.memory + self.inputs[i]
        return [slot + lane for lane in range(self.width)]

    def write(self, i: Expr | int, x: Expr) -> None:
        self.memory[self.outputs[i]] = x

    def fail_where(self, lanes: Expr) -> None:
        if self.fault:
            self.fault.value = lanes.choose(1.0, self.fault.value)

    def zeros(self, width: int) -> Expr:
        return self.memory.load(0, width).like(0.0)

    def matrix(self) -> tuple[Expr, Expr]:
        """The offset of the step's weights, and the length of a row."""
        return self.inputs[self.input_count], self.inputs[self.input_count + 1]


@dataclass
class SideBySide(Operands):
    """With a tile of one example, the lanes of a vector can be several steps of the group."""

    distances: list[Expr]  # from the first step's words to each step's

    def read(self, i: Expr | int) -> Expr:
        return vector([place[0] for place in self.places(i)])

    def places(self, i: Expr | int) -> list[Pointer]:
        return [self.memory + self.inputs[far + i] for far in self.distances]

    def write(self, i: Expr | int, x: Expr) -> None:
        for far, lane in zip(self.distances, x.lanes()):
            self.memory[self.outputs[far + i]] = lane

    def fail_where(self, lanes: Expr) -> None:
        super().fail_where(lanes.any())


# The value of each simple operation, on a vector.


def _reduce(x: Expr) -> tuple[Expr, Expr]:
    """k and exp(r) − 1, where x = k·ln 2 + r and |r| ≤ ln 2 / 2: a short series suffices."""
    k = x.mul_add(1 / math.log(2), _ROUNDER) - _ROUNDER
    r = k.mul_add(-_LN2_LOW, k.mul_add(-_LN2_HIGH, x))
    r2 = r * r
    series = r.like(0.0)
    for n in range(12, 0, -2):  # two terms at a time halves the wait for the previous result
        pair = r.mul_add(1 / math.factorial(n + 1), 1 / math.factorial(n))
        series = pair if n == 12 else series.mul_add(r2, pair)
    return k, series.mul_add(r2, r)


def _two_to_the(k: Expr) -> Expr:
    return (k + (_ROUNDER + 1023)).shift_bits_left(52)


def exp(x: Expr) -> Expr:
    k, rest = _reduce((x > 710.0).choose(710.0, (x < -746.0).choose(-746.0, x)))
    half = k.mul_add(0.5, _ROUNDER) - _ROUNDER  # in two halves, as 2ᵏ alone may not be a float
    return (rest + 1.0) * _two_to_the(half) * _two_to_the(k - half)


def tanh(x: Expr) -> Expr:
    k, rest = _reduce(2.0 * (abs(x) > 20.0).choose(20.0, abs(x)))
    scale = _two_to_the(k)
    grown = scale.mul_add(rest, scale - 1.0)  # exp(2|x|) − 1, exact near 0
    return (grown / (grown + 2.0)).call("copysign", x)


def sigmoid(x: Expr) -> Expr:
    small = exp(-abs(x))
    return (x > 0.0).choose(1.0, small) / (1.0 + small)


def chain(a: Expr, b: Expr) -> Expr:
    """The plain product is right unless it is nan. Adding 0 turns a product of -0 into 0."""
    product = Variable(a.mul_add(b, 0.0))
    with emitter.rarely(product.value.differs(product.value)):
        product.value = (a.differs(0.0) & b.differs(0.0)).choose(product.value, 0.0)
    return product.value


ELEMENTWISE: dict[Op, Callable[..., Expr]] = {
    **{op: op.forward for op in tape.OPERATORS},
    ops.chain: chain,
    ops.power: lambda a, b: a.call("pow", b),
    ops.fixed_power: lambda a, b: a.call("pow", b),
    ops.where: lambda c, a, b: (c > 0.0).choose(a, b),
    ops.equal: lambda a, b: a.equals(b).choose(a.like(1.0), 0.0),
    ops.maximum: lambda a, b: ((b > a) | b.differs(b)).choose(b, a),
    ops.minimum: lambda a, b: ((b < a) | b.differs(b)).choose(b, a),
    ops.require: lambda x, fault: (fault > 0.0).choose(math.nan, x),
    ops.exp: exp,
    ops.log: lambda x: x.call("log"),
    ops.log1p: lambda x: x.call_libm("log1p"),
    ops.sqrt: lambda x: x.call("sqrt"),
    ops.sin: lambda x: x.call("sin"),
    ops.cos: lambda x: x.call("cos"),
    ops.normal_cdf: lambda x: (x * -math.sqrt(0.5)).call_libm("erfc") * 0.5,
    ops.tanh: tanh,
    ops.sigmoid: sigmoid,
    ops.relu: lambda x: (x <= 0.0).choose(0.0, x),
}


# Matrix products, where most of the time goes. Each keeps a block of results in registers while the
# weights stream past in the order they are stored. With a tile of several examples the vectors run
# across the tile; with a tile of one they run across a panel's rows.


def _in_two_forms(kernel: Callable[[Operands, MulAdd], None]) -> Callable[[Operands], None]:
    """The quick form gives nan for 0 × inf. Callers that meet a nan run the careful one."""

    def both(step: Operands) -> None:
        with emitter.when(~step.careful):
            kernel(step, Expr.mul_add)
        with emitter.when(step.careful):
            kernel(step, lambda a, b, total: total + chain(a, b))

    return both


def dense(step: Operands) -> None:
    """outputs = W · inputs"""
    offset, columns = step.matrix()
    single = step.width == 1
    for rows in emitter.in_blocks(step.output_count, PANEL, 4 if single else AT_ONCE):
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
    for column, *more in emitter.in_blocks(step.output_count, PANEL, 2 if single else AT_ONCE):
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
    for rows in emitter.in_blocks(step.input_count - columns, PANEL, 2 if quick else 1):
        panels = [step.gradients + offset + row * columns for row in rows]
        by_row = [step.read(columns + row + r) for row in rows for r in range(PANEL)]
        by_example = [vector([g[e] for g in by_row]) for e in range(len(by_row[0]))]
        for block in emitter.in_blocks(columns, 1, 4 * AT_ONCE if quick else 1):
            _add_outer_product(step, mul_add, panels, block, by_example)


def _add_outer_product(
    step: Operands, mul_add: MulAdd, panels: list[Pointer], columns: list[Expr], gs: list[Expr]
) -> None:
    """One block of W.grad. A vector holds one column of all the panels."""
    xs = [step.places(i) for i in columns]
    totals = [emitter.joined([panel.load(i * PANEL, PANEL) for panel in panels]) for i in columns]
    for example, g in enumerate(gs):
        totals = [mul_add(g, x[example].broadcast(0, len(g)), t) for x, t in zip(xs, totals)]
    for i, total in zip(columns, totals):
        for k, panel in enumerate(panels):
            panel[i * PANEL] = total.part(k * PANEL, PANEL)


# The code for one step of each kind.


def _elementwise(op: Op, step: Operands) -> Expr:
    inputs = [step.read(i) for i in range(ARITY[op])]
    result = ELEMENTWISE[op](*inputs)
    if op in tape.RAISES:
        step.fail_where(tape.RAISES[op](result, *inputs))
    return result


def _sum(step: Operands) -> Expr:
    total = Variable(step.read(0))
    with loop(step.input_count - 1) as i:
        total.value += step.read(i + 1)
    return total.value


def _fold_products(step: Operands, add_product: MulAdd) -> Variable:
    n = step.input_count // 2
    total = Variable(step.read(n + n))
    with loop(n) as i:
        total.value = add_product(step.read(i), step.read(n + i), total.value)
    return total


def _dot(step: Operands) -> Expr:
    """Rounds each product as eager mode does, so that a*b - c is exactly 0 when it is there."""
    return _fold_products(step, lambda a, b, total: total + a * b).value


def _chain_sum(step: Operands) -> Expr:
    """Tries plain products first: 0 × inf, where they differ from chain, shows up as nan."""
    result = _fold_products(step, Expr.mul_add)
    with emitter.rarely(result.value.differs(result.value)):
        result.value = _fold_products(step, lambda a, b, total: total + chain(a, b)).value
    return result.value


def _accumulate(step: Operands) -> Expr:
    return step.memory.load(step.outputs[0], step.width) + chain(step.read(0), step.read(1))


def _indices(step: Operands, size: Expr) -> tuple[Expr, list[Expr]]:
    """Which lanes of the first input are valid indices, and the indices, with 0 for the rest."""
    index = step.read(0)
    in_range = (index >= 0.0) & (index < vector([size.to_float()] * step.width))
    valid = in_range & index.equals(index.call("floor"))
    step.fail_where(~valid)
    return valid, [lane.to_int() for lane in valid.choose(index, 0.0).lanes()]


def _take(step: Operands) -> Expr:
    valid, indices = _indices(step, step.input_count - 1)
    taken = [step.memory[step.inputs[i + 1] + lane] for lane, i in enumerate(indices)]
    return valid.choose(vector(taken), math.nan)


def _lookup(step: Operands) -> Expr:
    offset, size = step.matrix()
    valid, indices = _indices(step, size)
    return valid.choose(vector([step.weights[offset + i] for i in indices]), math.nan)


def _lookup_grad(step: Operands) -> None:
    offset, size = step.matrix()
    valid, indices = _indices(step, size)
    for i, g in zip(indices, valid.choose(step.read(1), 0.0).lanes()):
        step.gradients[offset + i] += g


ARITY = {op: len(signature(f).parameters) for op, f in ELEMENTWISE.items()} | {tape.ACCUMULATE: 2}
WITH_WEIGHTS: dict[Op, Kernel] = {
    tape.DENSE: dense,
    tape.DENSE_BACK: dense_back,
    tape.DENSE_GRAD: dense_grad,
    tape.LOOKUP: _lookup,
    tape.LOOKUP_GRAD: _lookup_grad,
}
KERNELS: dict[Op, Kernel] = {
    **{op: partial(_elementwise, op) for op in ELEMENTWISE},
    **WITH_WEIGHTS,
    ops.dot: _dot,
    ops.take: _take,
    tape.SUM: _sum,
    tape.CHAIN_SUM: _chain_sum,
    tape.ACCUMULATE: _accumulate,
}
