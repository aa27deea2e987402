"""A thin layer over LLVM, so that vector code can be written as Python expressions.

Python runs once, while the kernels compile: `a * b` on two Exprs writes a multiplication,
a `for` unrolls, and `with loop(...)` writes a loop. The vectors are LLVM's generic ones, which
it maps to whatever the processor has.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba.core import cgutils

F64, I64, I32 = ir.DoubleType(), ir.IntType(64), ir.IntType(32)


def _binary(on_floats: str, on_ints: str, swap: bool = False) -> Callable[["Expr", Any], "Expr"]:
    def method(self: "Expr", other: Any) -> "Expr":
        write = getattr(self.builder, on_floats if self.is_float else on_ints)
        operands = self.value, self.like(other).value
        return Expr(self.builder, write(*(operands[::-1] if swap else operands)))

    return method


def _comparison(symbol: str) -> Callable[["Expr", Any], "Expr"]:
    def method(self: "Expr", other: Any) -> "Expr":
        build = self.builder
        on_floats = build.fcmp_unordered if symbol == "!=" else build.fcmp_ordered  # as in Python
        write = on_floats if self.is_float else build.icmp_signed
        return Expr(build, write(symbol, self.value, self.like(other).value))

    return method


class Expr:
    """A float, an integer or a truth value, or a vector of them."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value
        self.is_float = getattr(value.type, "element", value.type) == F64

    __add__ = __radd__ = _binary("fadd", "add")
    __mul__ = __rmul__ = _binary("fmul", "mul")
    __sub__, __rsub__ = _binary("fsub", "sub"), _binary("fsub", "sub", swap=True)
    __truediv__, __and__, __or__ = _binary("fdiv", ""), _binary("", "and_"), _binary("", "or_")
    __floordiv__ = _binary("", "udiv")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    equals, differs = _comparison("=="), _comparison("!=")

    def __neg__(self) -> "Expr":
        return Expr(self.builder, self.builder.fneg(self.value))

    def __invert__(self) -> "Expr":
        return Expr(self.builder, self.builder.not_(self.value))

    def __abs__(self) -> "Expr":
        return self.call("fabs")

    def __len__(self) -> int:
        return int(self.value.type.count)

    def __getitem__(self, lane: int) -> "Expr":
        return Expr(self.builder, self.builder.extract_element(self.value, I32(lane)))

    def lanes(self) -> list["Expr"]:
        return [self[lane] for lane in range(len(self))]

    def part(self, first: int, count: int) -> "Expr":
        return _shuffled(self, self, range(first, first + count))

    def any(self) -> "Expr":
        bits = self.builder.bitcast(self.value, ir.IntType(len(self)))
        return Expr(self.builder, bits).differs(0)

    def like(self, x: Any) -> "Expr":
        """A Python number as a constant of this type; an Expr as it is."""
        if isinstance(x, Expr):
            return x
        kind = self.value.type
        return Expr(self.builder, kind([x] * kind.count if isinstance(kind, ir.VectorType) else x))

    def choose(self, a: Any, b: Any) -> "Expr":
        """`a` where this is true, else `b`."""
        like = (a if isinstance(a, Expr) else b).like
        return Expr(self.builder, self.builder.select(self.value, like(a).value, like(b).value))

    def call(self, intrinsic: str, *others: Any) -> "Expr":
        """One of LLVM's functions, such as sqrt, on every lane."""
        return self._call(f"llvm.{intrinsic}.v{len(self)}f64", others)

    def call_libm(self, name: str) -> "Expr":
        return vector([lane._call(name, ()) for lane in self.lanes()])

    def _call(self, name: str, others: Sequence[Any]) -> "Expr":
        values = [self.value, *(self.like(x).value for x in others)]
        signature = ir.FunctionType(self.value.type, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return Expr(self.builder, self.builder.call(function, values))

    def mul_add(self, factor: Any, addend: Any) -> "Expr":
        """self × factor + addend, in one instruction where the processor has it."""
        return self.call("fmuladd", factor, addend)

    def to_int(self) -> "Expr":
        return Expr(self.builder, self.builder.fptosi(self.value, I64))

    def to_float(self) -> "Expr":
        return Expr(self.builder, self.builder.sitofp(self.value, F64))

    def shift_bits_left(self, places: int) -> "Expr":
        bits = Expr(self.builder, self.builder.bitcast(self.value, ir.VectorType(I64, len(self))))
        shifted = self.builder.shl(bits.value, bits.like(places).value)
        return Expr(self.builder, self.builder.bitcast(shifted, self.value.type))


def vector(lanes: Sequence[Expr]) -> Expr:
    builder = lanes[0].builder
    value = ir.VectorType(F64, len(lanes))(ir.Undefined)
    for i, lane in enumerate(lanes):
        value = builder.insert_element(value, lane.value, I32(i))
    return Expr(builder, value)


def joined(parts: Sequence[Expr]) -> Expr:
    """One vector from one, or from two of a length."""
    return _shuffled(parts[0], parts[-1], range(sum(map(len, parts))))


def _shuffled(a: Expr, b: Expr, lanes: range) -> Expr:
    chosen = ir.VectorType(I32, len(lanes))(list(lanes))
    return Expr(a.builder, a.builder.shuffle_vector(a.value, b.value, chosen))


class Pointer:
    """An array: `p + i` moves along it and `p[i]` is one element."""

    def __init__(self, builder: Any, address: Any, element: Any) -> None:
        self.builder, self.address, self.element = builder, address, element

    def __add__(self, offset: Expr | int) -> "Pointer":
        index = offset.value if isinstance(offset, Expr) else I64(offset)
        return Pointer(self.builder, self.builder.gep(self.address, [index], True), self.element)

    def __getitem__(self, offset: Expr | int) -> Expr:
        value = self.builder.load((self + offset).address)
        return Expr(self.builder, self.builder.zext(value, I64) if self.element == I32 else value)

    def __setitem__(self, offset: Expr | int, x: Expr) -> None:
        """Store a number, or a vector in consecutive elements."""
        self.builder.store(x.value, self._as(x.value.type, offset), align=8)

    def load(self, offset: Expr | int, width: int) -> Expr:
        value = self.builder.load(self._as(ir.VectorType(F64, width), offset), align=8)
        return Expr(self.builder, value)

    def broadcast(self, offset: Expr | int, width: int) -> Expr:
        return vector([self[offset]] * width)

    def _as(self, kind: Any, offset: Expr | int) -> Any:
        return self.builder.bitcast((self + offset).address, kind.as_pointer())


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


def when(condition: Expr) -> Any:
    return condition.builder.if_then(condition.value)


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


def rarely(lanes: Expr) -> Any:
    """`if any(lanes)`, laid out for the case that none is true."""
    return lanes.builder.if_then(lanes.any().value, likely=False)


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
