"""`jit`: a function of Values as a fast function of floats."""

import functools
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from micrograd._support import messages, scalars
from micrograd._support.arrays import Array
from micrograd._support.nesting import Level, Nesting, flatten, nest, shape_of
from micrograd.calculus import grad
from micrograd.compiler.passes.lower import lower
from micrograd.compiler.replay import Replay
from micrograd.compiler.tape import Tape
from micrograd.compiler.tracing.state import Cache
from micrograd.compiler.tracing.verified import trace
from micrograd.engine import Value, as_value
from micrograd.functional import dot

# From the outputs, the inputs to differentiate by, and a direction, to one line of a matrix.
Product = Callable[[list[Value], list[Value], list[Value]], list[Value]]


class Compiled:
    """What `jit` returns. It traces once for each shape of its arguments."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"jit needs a function or a model, got {type(function).__name__}.")
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._replays = Cache[Replay]({"function": function})
        self._lock = threading.RLock()  # calls share their evaluator's memory

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self._function,)  # a copy traces for itself

    def __call__(self, *args: Any) -> Any:
        """The result as floats, in the lists, tuples or arrays that the function gives."""
        leaves, nesting = flatten(args)
        if any(issubclass(kind, Value) for kind in {*map(type, leaves)}):  # keep a graph whole
            return self._function(*args)
        with self._lock:
            replay = self._replay(leaves, nesting)
            results = self._run(replay, leaves, nesting, 0)
        return nest(iter(results.tolist()), replay.trace.nesting)

    def value_and_grad(self, x: Any, *args: Any) -> tuple[float, Any]:
        """f(x, *args) and its gradient with respect to x, shaped like x. No `.grad` changes."""
        leaves, nesting, count = _split(x, args)
        with self._lock:
            replay = self._replay(leaves, nesting)
            _check_one_output(replay)
            results = self._run(replay, leaves, nesting, count)
        if isinstance(x, np.ndarray):
            return float(results[0]), results[1:].reshape(x.shape)
        return float(results[0]), nest(iter(results[1:].tolist()), nesting.items[0])

    def jacobian(self, x: Any, *args: Any) -> Array:
        """∂f/∂x as an array, with the shape of the result and then that of x."""
        leaves, nesting, count = _split(x, args)
        with self._lock:
            plain = self._replay(leaves, nesting).trace
            outputs = len(plain.results)
            if outputs <= count:  # one pass for each output or for each input, whichever are fewer
                matrix = self._matrix(_row, outputs, leaves, nesting, count)
            else:
                matrix = self._matrix(_column, count, leaves, nesting, count).T
        return matrix.reshape(_shape(plain.nesting, outputs) + _shape(nesting.items[0], count))

    def hessian(self, x: Any, *args: Any) -> Array:
        """The second derivatives of f's one output, as an array with the shape of x twice."""
        leaves, nesting, count = _split(x, args)
        with self._lock:
            _check_one_output(self._replay(leaves, nesting))
            matrix = self._matrix(_curvature, count, leaves, nesting, count)
        return matrix.reshape(2 * _shape(nesting.items[0], count))

    def tape(self, *args: Any, gradient: str | None = None) -> Tape:
        """What the compiler makes for arguments of this shape; print it.

        With `gradient="inputs"` or `"parameters"` it includes that backward pass.
        """
        leaves, nesting = flatten(args)
        with self._lock:
            replay = self._replay(leaves, nesting)
        traced = replay.trace.tape
        wanted = {None: None, "inputs": range(len(leaves)), "parameters": list(traced.parameters)}
        if gradient not in wanted:
            raise ValueError(f'Expected gradient to be "inputs" or "parameters", got {gradient!r}.')
        if gradient:
            _check_one_output(replay)
        return lower(traced, wanted[gradient])

    def _on(self, nesting: Nesting, inputs: Sequence[Any]) -> Any:
        return self._function(*nest(iter(inputs), nesting))

    def _replay(self, leaves: list[Any], nesting: Nesting) -> Replay:
        return self._replays.get(nesting, partial(self._trace, partial(self._on, nesting), leaves))

    def _trace(self, function: Callable[[list[Any]], Any], leaves: list[Any]) -> Replay:
        numbers = _as_floats(leaves)
        as_called = partial(_numbers, function, leaves)
        traced = trace(
            function,
            numbers,
            inputs_take_gradient=True,
            eager_runs=[as_called, partial(_eagerly, function, numbers, 0)],
            roots=self._replays.roots,
        )
        return Replay(traced)

    def _run(self, replay: Replay, leaves: list[Any], nesting: Nesting, count: int) -> Array:
        """The outputs, followed by the gradients of the first `count` inputs."""
        numbers = _as_floats(leaves)

        def eagerly(_: int) -> list[float]:
            return _eagerly(partial(self._on, nesting), numbers, count)

        results: Array = replay.outputs(np.array([numbers]), None, eagerly, count)[0]
        return results

    def _matrix(
        self, product: Product, lines: int, leaves: list[Any], nesting: Nesting, count: int
    ) -> Array:
        """One tape gives every line of the matrix: each is an example, with its own direction."""

        def line(inputs: list[Value]) -> list[Value]:
            ys = [as_value(y) for y in flatten(self._on(nesting, inputs))[0]]
            return product(ys, inputs[:count], inputs[len(leaves) :])

        rows = np.hstack([np.tile(_as_floats(leaves), (lines, 1)), np.eye(lines)])
        replay = self._replays.get((nesting, product), lambda: self._trace(line, rows[0].tolist()))
        return replay.outputs(rows, None, lambda i: _eagerly(line, rows[i], 0), same_noise=True)


def jit(function: Callable[..., Any]) -> Compiled:
    """Compile a function of Values, or a model, into one that takes and gives floats.

    It traces again whenever Python state that the function can reach has changed. A change to the
    `.data` of a Value needs no new trace.

    >>> fast = jit(lambda p: p[0] ** 2 * p[1])
    >>> fast([3.0, 2.0]), fast.value_and_grad([3.0, 2.0])
    (18.0, (18.0, [12.0, 9.0]))
    """
    return Compiled(function)


def _row(ys: list[Value], xs: list[Value], direction: list[Value]) -> list[Value]:
    """direction · Jacobian, which is what a backward pass gives."""
    return grad(dot(direction, ys), xs)


def _column(ys: list[Value], xs: list[Value], direction: list[Value]) -> list[Value]:
    """Jacobian · direction: a backward pass is linear in its seeds, so differentiate by those."""
    seeds = [Value(1.0) for _ in ys]
    return _row(_row(ys, xs, seeds), seeds, direction)


def _curvature(ys: list[Value], xs: list[Value], direction: list[Value]) -> list[Value]:
    return _row(grad(ys[0], xs), xs, direction)


def _eagerly(function: Callable[[list[Value]], Any], numbers: Any, count: int) -> list[float]:
    inputs = [Value(x) for x in numbers]
    outputs = [as_value(y) for y in flatten(function(inputs))[0]]
    return [y.data for y in outputs + (grad(outputs[0], inputs[:count]) if count else [])]


def _numbers(function: Callable[[list[Any]], Any], leaves: list[Any]) -> list[float]:
    return [as_value(y).data for y in flatten(function(leaves))[0]]


def _split(x: Any, args: tuple[Any, ...]) -> tuple[list[Any], Level, int]:
    """All the arguments' leaves and nesting, and how many of the leaves are those of x."""
    leaves, nesting = flatten((x, *args))
    assert nesting
    count = len(flatten(x)[0]) if args else len(leaves)
    if count == 0:
        raise ValueError("A derivative needs at least one number in the first argument.")
    return leaves, nesting, count


def _shape(nesting: Nesting, size: int) -> tuple[int, ...]:
    shape = shape_of(nesting)
    return (size,) if shape is None else shape


def _as_floats(leaves: list[Any]) -> list[float]:
    if {float}.issuperset(map(type, leaves)):
        return leaves
    with messages.located("A compiled function takes numbers, or lists or arrays of them"):
        return [scalars.to_float(x) for x in leaves]


def _check_one_output(replay: Replay) -> None:
    if (count := len(replay.trace.results)) != 1:
        raise ValueError(
            f"A gradient needs a function with one output, got {count}. Sum them, or use jacobian."
        )
