"""The wording of the engine's errors, kept apart so that the engine stays short."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from micrograd import ops
from micrograd.ops import Op

NOT_A_FLOAT = (
    "A Value does not turn into a float by itself, because that would cut it out of the graph. "
    "For the bare number use v.data; to keep the gradient use methods such as v.exp() in place "
    "of math.exp(v), and take(values, v) in place of values[int(v)]. An array of floats cannot "
    "hold Values: make it with dtype=object."
)

NOT_AMONG_FLOATS = (
    "An array of floats cannot hold Values. Make it with dtype=object, or write a = a + b in place "
    "of a += b. To drop the gradient on purpose, use data_of()."
)

TRUTH_OF_ZERO = (
    "This Value holds 0, so it is unclear whether it counts as true. To ask about its number, "
    "write v.data != 0 (for an array, x != 0). To ask whether there is a Value, write "
    "v is not None."
)

EXPLAINED = (ArithmeticError, ValueError, IndexError, AttributeError)

_REMEDIES = {
    ops.log: (
        "log() needs a positive number, got {0}. For the log of a probability, use log_softmax "
        "or losses.cross_entropy."
    ),
    ops.sqrt: "sqrt() needs a number that is not negative, got {0}. Guard it with abs() or relu().",
    ops.div: (
        "Division by zero: {0} was divided by {1}. If the divisor can be zero, add a small "
        "number to it, such as 1e-12."
    ),
    ops.exp: (
        "exp() overflows above 709.78, got {0}. Use softmax, log_softmax, sigmoid() or "
        "softplus(), which are safe at any size; in training, try a smaller learning rate."
    ),
}
_POWER_REMEDIES: dict[type, str] = {
    ValueError: "A negative base has no real fractional power; take abs() of the base first.",
    ZeroDivisionError: "A negative power of zero is a division by zero; add a small number first.",
    OverflowError: "It overflows a float; in training, try a smaller learning rate.",
}


def explain(error: Exception, op: Op, inputs: Sequence[Any]) -> Exception:
    """Python's own exception, reworded to name the operation, its operands and a remedy."""
    got = [f"{x.data!r} from {x.label!r}" if x.label else repr(x.data) for x in inputs[:4]]
    if op in _REMEDIES:
        message = _REMEDIES[op].format(*got)
    elif op in (ops.power, ops.fixed_power):
        message = f"The power ({got[0]}) ** ({got[1]}) fails. {_POWER_REMEDIES[type(error)]}"
    elif op is ops.take:
        message = f"take() has an index out of range: {error}."
    else:
        message = f"{op.name}() fails on {', '.join(got)}: {error}."
        if isinstance(error, AttributeError):
            message += " An Op's functions also run on floats: write ops.exp(x), not x.exp()."
    error.args = (message,)
    return error


def check_not_a_label(data: object, children: object) -> None:
    if isinstance(children, str):
        raise TypeError(f"A label goes by name: Value({data}, label={children!r}).")


def one_per_input(slopes: Sequence[Any], node: Any) -> Sequence[Any]:
    """`slopes`, or an error unless there is one for each of the node's inputs."""
    try:
        if len(slopes) == len(node._prev):
            return slopes
    except TypeError:  # a bare number has no length
        pass
    raise TypeError(
        f"The derivatives of the Op {node._op!r} must be a list with one entry for each of its "
        f"{len(node._prev)} input(s), as in lambda out, x: [3 * x**2]."
    )


def no_gradient(node: Any) -> RuntimeError:
    if node._rule is ops.detach:
        cause = "it came from detach(). Use the Value from before detach()"
    elif node._op and not node._prev:
        cause = "it was computed inside no_grad(). Compute it outside the `with` block"
    else:
        cause = (
            "everything it was made from is a constant, frozen (requires_grad=False), cut off by "
            "detach() or computed inside no_grad(). Make it from a Value that takes a gradient"
        )
    return RuntimeError(f"No gradient can flow back from this Value: {cause}.")


def hand_written(node: Any, who: str) -> str:
    return (
        f"{who} cannot look inside the hand-written _backward of {node._op or 'a node'!r}. Define "
        "the operation as an Op, as in Op('cube', lambda x: x**3, lambda out, x: [3 * x**2])."
    )


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` in front of the message of any error, keeping its type and traceback."""
    try:
        yield
    except Exception as error:
        if error.args == (str(error),):
            error.args = (f"{place}: {error}",)
        else:  # its arguments are data, as with KeyError, and must stay as they are
            error.add_note(place)
        raise
