"""What NumPy was asked to do, kept on the Values that came of it. No gradient depends on a note."""

from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from micrograd._support.recording import is_recording
from micrograd.engine import Value, as_value
from micrograd.ops import Op

Result = TypeVar("Result")


class Note(NamedTuple):
    kind: Op | str  # an Op that worked cell by cell, or a name such as "@" or "sum"
    operands: list[NDArray[Any]]  # copies, since the arrays may be changed in place later
    given: list[Any]  # each operand that was a plain array, by which its name can be found
    detail: Any  # such as the axes of a sum
    shape: tuple[int, ...]
    ids: list[int]  # of the result's cells. Holding the cells themselves would make a cycle


def noted(kind: Op | str, result: Result, *operands: Any, detail: Any = None) -> Result:
    """The result, whose cells must be new Values, with a note on each of them."""
    cells = np.asarray(result).ravel().tolist()
    if is_recording() and cells and isinstance(cells[0], Value):
        if any(getattr(x, "chosen_by", None) for x in operands):
            kind = "unknown"  # other numbers would have chosen other cells
        copies = [np.array(x) for x in operands]
        for x in (x for x in copies if x.dtype == object and {*map(type, x.flat)} != {Value}):
            x.flat[:] = list(map(as_value, x.flat))
        given = [None if copy.dtype == object else x for x, copy in zip(operands, copies)]
        note = Note(kind, copies, given, detail, np.asarray(result).shape, list(map(id, cells)))
        for cell in cells:
            cell._note = note
    return result


def note_on(node: Any) -> Note | None:
    return getattr(node, "_note", None) if isinstance(node, Value) else None
