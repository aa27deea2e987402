"""`jit`: a function of Values as a fast function of floats."""

import copy
import inspect
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import partial, update_wrapper
from itertools import tee
from numbers import Integral
from types import FunctionType, MethodType
from typing import Any, Self

import numpy as np

from micrograd import noise
from micrograd._shared.array_types import Array
from micrograd._shared.collecting import collection_paused
from micrograd._shared.nesting import Nesting, flatten, nest, shape_of
from micrograd._shared.shelves import shelf_of
from micrograd._support import ieee, messages, scalars
from micrograd.calculus import grad, jacobian
from micrograd.compiler.executable import Executable
from micrograd.compiler.passes.jacobian import Jacobian, gradient_of, jacobian_of
from micrograd.compiler.passes.lower import lower
from micrograd.compiler.tape import EXPANDED, Tape
from micrograd.compiler.tracing.cache import Cache
from micrograd.compiler.tracing.tracer import Function, Trace, values_in
from micrograd.compiler.tracing.verified import Example, as_defined, check_further, trace
from micrograd.engine import Value
from micrograd.functional import as_floats

Keywords = tuple[str, ...]  # the names of the last few arguments

# From the outputs and the inputs to differentiate by, to the numbers that were asked for.
Answer = Callable[[list[Value], list[Value]], Any]


class Wrapper:
    """What `jit` and `batched` share: they stand in for a function, as a method or by keyword."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"Compiling needs a function or a model, got {function!r:.40}.")
        update_wrapper(self, function, updated=())  # type: ignore[arg-type]
        self._function = function
        self._cache = Cache[Any]({"function": function})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._function,)  # a copy starts with no traces

    def __get__(self, instance: Any, kind: type | None = None) -> Self:
        """As a method, it has traces of its own for each instance."""
        if instance is None or not isinstance(self._function, FunctionType):
            return self
        shelf = shelf_of(instance)
        if self not in shelf:
            shelf[self] = type(self)(MethodType(self._function, instance))
        bound: Self = shelf[self]
        return bound

    def _spread(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Keywords]:
        """All the arguments in one tuple, in the order of the function's parameters."""
        if not kwargs:
            return args, ()
        bound = inspect.signature(self._function).bind(*args, **kwargs)
        return (*bound.args, *bound.kwargs.values()), tuple(bound.kwargs)

    def _call(self, arguments: Sequence[Any], names: Keywords) -> Any:
        """Call the plain function on arguments that `_spread` has laid out."""
        by_position = len(arguments) - len(names)
        return self._function(*arguments[:by_position], **dict(zip(names, arguments[by_position:])))


class Compiled(Wrapper):
    """What `jit` returns. It traces once for each shape of its arguments."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """The result as floats, in the lists, tuples or arrays that the function gives."""
        call = _Call(self, args, kwargs)
        if not call.all_floats and any(issubclass(kind, Value) for kind in call.kinds):
            return self._function(*args, **kwargs)  # so that the caller's graph stays whole
        compiled = call.compiled()
        results = call.run(compiled, 0)
        if compiled.array_shape:
            return results.reshape(compiled.array_shape)
        return nest(iter(results.tolist()), compiled.trace.nesting)

    def value_and_grad(self, /, *args: Any, **kwargs: Any) -> tuple[float, Any]:
        """f(x, …) and its gradient with respect to x, shaped like x. No `.grad` changes."""
        call = _Call(self, args, kwargs)
        nesting, count = call.first_argument()
        executable = call.compiled()
        _check_one_output(executable)
        results = call.run(executable, count)
        if isinstance(call.arguments[0], np.ndarray):
            return float(results[0]), results[1:].reshape(call.arguments[0].shape)
        return float(results[0]), nest(iter(results[1:].tolist()), nesting)

    def jacobian(self, /, *args: Any, **kwargs: Any) -> Array:
        """∂f/∂x for the first argument x: an array with the shape of the result, then that of x."""
        return _Call(self, args, kwargs).derivatives(order=1)

    def hessian(self, /, *args: Any, **kwargs: Any) -> Array:
        """The second derivatives of f's one output, as an array with the shape of x twice."""
        return _Call(self, args, kwargs).derivatives(order=2)

    def tape(self, /, *args: Any, gradient: str | None = None, **kwargs: Any) -> Tape:
        """What the compiler makes for arguments of this shape; print it.

        With `gradient="inputs"` or `"parameters"` it includes that backward pass.
        """
        call = _Call(self, args, kwargs)
        executable = call.compiled()
        traced = executable.trace.tape
        inputs = range(len(call.leaves))
        wanted = {None: None, "inputs": inputs, "parameters": list(traced.parameters)}
        if gradient not in wanted:
            raise ValueError(f'Expected gradient to be "inputs" or "parameters", got {gradient!r}.')
        if gradient:
            _check_one_output(executable)
        return lower(traced, wanted[gradient])


def jit(function: Callable[..., Any]) -> Compiled:
    """Compile a function of Values, or a model, into one that takes and gives floats.

    It traces again whenever Python state that the function can reach has changed. A change to the
    `.data` of a Value needs no new trace.

    >>> fast = jit(lambda p: p[0] ** 2 * p[1])
    >>> fast([3.0, 2.0]), fast.value_and_grad([3.0, 2.0])
    (18.0, (18.0, [12.0, 9.0]))
    """
    return Compiled(function)


class _Traced(Executable):
    """All that has been compiled for one shape of arguments, in one state."""

    def __init__(self, traced: Trace) -> None:
        super().__init__(traced)
        level = traced.nesting
        self.array_shape = level and not (level.container or any(level.items)) and level.lengths
        self.derivatives: dict[int, tuple[Jacobian, Executable]] = {}  # the key is their order
        self.tried: set[object] = set()  # the types and ints of each call that eager mode checked


class _Call:
    """One call's arguments, taken apart into numbers."""

    def __init__(self, owner: Compiled, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.owner = owner
        self.arguments, self.names = owner._spread(args, kwargs)
        self.leaves, self.nesting = flatten(self.arguments, exact=True)
        self.kinds = frozenset(map(type, self.leaves))
        self.all_floats = self.kinds <= {float}

    def numbers(self) -> list[float]:
        return self.leaves if self.all_floats else _checked_floats(self.leaves)

    def first_argument(self) -> tuple[Nesting, int]:
        """Its nesting, and how many of the leaves are its own."""
        count = len(self.leaves if len(self.arguments) < 2 else flatten(self.arguments[0])[0])
        if count == 0 or self.nesting is None:
            raise ValueError("A derivative needs at least one number in the first argument.")
        return self.nesting.items[0], count

    def function(self, inputs: Sequence[Any]) -> Any:
        return self.owner._call(nest(iter(inputs), self.nesting), self.names)

    def compiled(self) -> _Traced:
        key = self.nesting, self.names, self.kinds  # an int may take another branch than a float
        cache = self.owner._cache
        found: _Traced = cache.get(key, lambda: _Traced(self.trace(self.function)))
        if not self.all_floats and cache.state.reach.asks_for_types:
            ints = tuple([(type(x), isinstance(x, Integral) and x) for x in self.leaves])
            if ints not in found.tried:  # the code may treat any one int in a way of its own
                examples = [_example(self.function, self.leaves)]
                check_further(found.trace, examples, cache.roots)
                found.tried.add(ints)
        return found

    def trace(self, function: Function) -> Trace:
        first = _example(function, self.leaves)
        another = _example(function, [not x if type(x) is bool else x + 1 for x in self.leaves])
        return trace(function, [first, another], self.owner._cache.roots, inputs_take_gradient=True)

    def run(self, executable: Executable, count: int) -> Array:
        """The outputs, followed by the gradients of the first `count` inputs."""
        row, eagerly = np.array([self.numbers()]), lambda _: self.eagerly(_with_gradient, count)
        return executable.outputs(row, None, eagerly, count).ravel()

    def derivatives(self, order: int) -> Array:
        """The Jacobian of the outputs or, for order 2, of the gradient."""
        nesting, count = self.first_argument()
        compiled = self.compiled()
        traced, shape = compiled.trace, _shape(nesting, count)
        if order == 2:
            _check_one_output(compiled)
        if order not in compiled.derivatives:
            with collection_paused():
                tape = traced.tape if order == 1 else self.gradient(traced.tape, count)
                plan = jacobian_of(tape, count)
            compiled.derivatives[order] = plan, Executable(traced._replace(tape=plan.tape))
        plan, executable = compiled.derivatives[order]

        def answer(ys: list[Value], xs: list[Value]) -> Any:
            return jacobian(ys if order == 1 else grad(ys[0], xs), xs)

        after_fault: list[Any] = []

        def eagerly(_: int) -> list[float]:
            """Every row is at the same point, so after a fault one eager run answers for all."""
            if not after_fault:
                after_fault.append(self.eagerly(answer, count))
            return [0.0] * len(plan.tape.outputs)

        points = np.tile(self.numbers(), (len(plan.directions), 1))
        results = executable.outputs(plan.directions, points, eagerly, same_noise=True)
        matrix = np.array(after_fault[0]) if after_fault else plan.matrix(results)
        rows = _shape(traced.nesting, len(traced.results)) if order == 1 else shape
        return matrix.reshape(rows + shape)

    def gradient(self, tape: Tape, count: int) -> Tape:
        """The tape holds only the first derivatives of an expanded Op, so that needs a trace."""

        def slopes(inputs: list[Value]) -> list[Value]:
            return grad(values_in(self.function(inputs))[0], inputs[:count])

        if any(step.op is EXPANDED and step.outputs[0] not in tape.frozen for step in tape.steps):
            return self.trace(slopes).tape
        return gradient_of(tape, count)

    def eagerly(self, answer: Answer, count: int) -> Any:
        """The answer where the replay met a fault: nan if plain floats give nan, or an error."""
        first_draws, second_draws = tee(iter(noise.source.get(), None))
        has_answer = False
        with suppress(Exception):
            plain = partial(self.owner._call, copy.deepcopy(self.arguments), self.names)
            results = values_in(as_defined(plain, first_draws.__next__))  # type: ignore[arg-type]
            has_answer = True
        if has_answer and not count:
            return as_floats(results)
        noise.source.set(second_draws.__next__)
        with ieee.arithmetic() if has_answer else nullcontext():
            inputs = [Value(x) for x in self.numbers()]
            return answer(values_in(self.function(inputs)), inputs[:count])


def _example(function: Function, leaves: list[Any]) -> Example:
    """Eager mode gets the numbers as they came or, if the function needs them, Values."""
    runs = [lambda: values_in(function(leaves)), lambda: values_in(function([*map(Value, leaves)]))]
    return Example(_checked_floats(leaves), runs)


def _with_gradient(ys: list[Value], xs: list[Value]) -> list[float]:
    return as_floats(ys + grad(ys[0], xs) if xs else ys)


def _checked_floats(leaves: list[Any]) -> list[float]:
    with messages.located("A compiled function takes numbers, or lists or arrays of them"):
        return [scalars.to_float(x) for x in leaves]


def _shape(nesting: Nesting, size: int) -> tuple[int, ...]:
    shape = shape_of(nesting)
    return (size,) if shape is None else shape


def _check_one_output(executable: Executable) -> None:
    if (count := len(executable.trace.results)) != 1:
        raise ValueError(
            f"A gradient needs a function with one output, got {count}. Sum them, or use jacobian."
        )
