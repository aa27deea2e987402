"""`jit`: a function of Values as a fast function of floats."""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from micrograd._support import messages, scalars
from micrograd._support.arrays import Array
from micrograd._support.nesting import Nesting, flatten, nest
from micrograd.calculus import grad
from micrograd.compiler.passes.lower import lower
from micrograd.compiler.tape import Tape
from micrograd.compiler.tracing.tracer import collection_paused, trace
from micrograd.engine import Value, as_value

if TYPE_CHECKING:
    from micrograd.compiler.runners.evaluator import Evaluator


class Compiled:
    """What `jit` returns. It traces once for each shape of its arguments."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"jit needs a function or a model, got {type(function).__name__}.")
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._tapes: dict[Nesting, tuple[Tape, Nesting]] = {}
        self._evaluators: dict[tuple[Nesting, bool], Evaluator] = {}
        self._lock = threading.RLock()  # calls share their evaluator's memory

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self._function,)  # a copy traces for itself

    def __call__(self, *args: Any) -> Any:
        """The result as floats, nested in lists as the function nests its Values."""
        leaves, nesting = flatten(args)
        if any(isinstance(x, Value) for x in leaves):  # part of a larger graph: keep it whole
            return self._function(*args)
        results = self._run(_as_floats(leaves), nesting, 0)
        return nest(iter(results.tolist()), self._tapes[nesting][1])

    def value_and_grad(self, x: Any, *args: Any) -> tuple[float, Any]:
        """f(x, *args) and its gradient with respect to x, shaped like x. No `.grad` changes."""
        leaves, nesting = flatten((x, *args))
        assert nesting
        count = len(flatten(x)[0]) if args else len(leaves)
        if count == 0:
            raise ValueError("value_and_grad needs at least one number in its first argument.")
        results = self._run(_as_floats(leaves), nesting, count)
        if isinstance(x, np.ndarray):
            return float(results[0]), results[1:].reshape(x.shape)
        return float(results[0]), nest(iter(results[1:].tolist()), nesting.items[0])

    def tape(self, *args: Any, gradient: str | None = None) -> Tape:
        """What the compiler makes for arguments of this shape; print it.

        With `gradient="inputs"` or `"parameters"` it includes that backward pass.
        """
        leaves, nesting = flatten(args)
        traced, _ = self._trace(_as_floats(leaves), nesting)
        wanted = {None: None, "inputs": range(len(leaves)), "parameters": list(traced.parameters)}
        if gradient not in wanted:
            raise ValueError(f'Expected gradient to be "inputs" or "parameters", got {gradient!r}.')
        if gradient:
            _check_one_output(len(traced.outputs))
        return lower(traced, wanted[gradient])

    def _trace(self, numbers: list[float], nesting: Nesting) -> tuple[Tape, Nesting]:
        if nesting not in self._tapes:
            self._tapes[nesting] = trace(
                lambda inputs: self._function(*nest(iter(inputs), nesting)),
                numbers,
                inputs_take_gradient=True,
                run_eagerly=lambda: self._eagerly(numbers, nesting, 0),
                sources=[self._function],
            )
        return self._tapes[nesting]

    def _compile(self, numbers: list[float], nesting: Nesting, wanted: int) -> "Evaluator":
        from micrograd.compiler.runners.evaluator import (
            Evaluator,  # only from here on is Numba needed
        )

        with collection_paused():
            traced, _ = self._trace(numbers, nesting)
            if wanted:
                _check_one_output(len(traced.outputs))
            return Evaluator(lower(traced, range(wanted) if wanted else None), 1)

    def _run(self, numbers: list[float], nesting: Nesting, wanted: int) -> Array:
        """The outputs, followed by the gradients of the first `wanted` inputs."""
        with self._lock:
            evaluator = self._evaluators.get((nesting, wanted > 0))
            if evaluator is None:
                evaluator = self._compile(numbers, nesting, wanted)
                self._evaluators[nesting, wanted > 0] = evaluator
            evaluator.load()
            (results,) = evaluator.run(
                np.array([numbers]), None, lambda _: self._eagerly(numbers, nesting, wanted)
            )
        if wanted and np.isnan(results).any():  # perhaps 0 × inf in a matrix, which should be 0
            return np.array(self._eagerly(numbers, nesting, wanted))
        return results  # type: ignore[no-any-return]

    def _eagerly(self, numbers: list[float], nesting: Nesting, wanted: int) -> Sequence[float]:
        inputs = [Value(x) for x in numbers]
        result = self._function(*nest(iter(inputs), nesting))
        outputs = [as_value(y) for y in flatten(result)[0]]
        if wanted:
            outputs += grad(outputs[0], inputs[:wanted])
        return [y.data for y in outputs]


def jit(function: Callable[..., Any]) -> Compiled:
    """Compile a function of Values, or a model, into one that takes and gives floats.

    Plain Python numbers and structure that it refers to are fixed when it is traced, on the
    first call with each shape. Values that it refers to are read afresh on every call.

    >>> fast = jit(lambda p: p[0] ** 2 * p[1])
    >>> fast([3.0, 2.0]), fast.value_and_grad([3.0, 2.0])
    (18.0, (18.0, [12.0, 9.0]))
    """
    return Compiled(function)


def _as_floats(leaves: list[Any]) -> list[float]:
    with messages.located("A compiled function takes numbers, or lists or arrays of them"):
        return [x if type(x) is float else scalars.to_float(x) for x in leaves]


def _check_one_output(count: int) -> None:
    if count != 1:
        raise ValueError(f"A gradient needs a function with one output, got {count}. Sum them.")
