"""Reads and writes of an int64 array that two threads can rely on. For native code only."""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _address(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return builder.gep(
        context.make_array(call.args[0])(context, builder, values[0]).data, [values[1]]
    )


@intrinsic  # type: ignore[untyped-decorator]
def peek(_: Any, array: Any, index: Any) -> Any:
    def write(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return builder.load_atomic(_address(context, builder, call, values), "acquire", 8)

    return types.int64(array, types.int64), write


@intrinsic  # type: ignore[untyped-decorator]
def swap(_: Any, array: Any, index: Any, new: Any) -> Any:
    """Store `new` and return what was there."""

    def write(context: Any, builder: Any, call: Any, values: Any) -> Any:
        address = _address(context, builder, call, values)
        return builder.atomic_rmw("xchg", address, values[2], "acq_rel")

    return types.int64(array, types.int64, types.int64), write
