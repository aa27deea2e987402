"""Lets pickle and deepcopy handle a graph of any depth.

Both recurse into an object's state but stop at objects they have met before. So a node's
state begins with its ancestors, inputs first, and by the time its own inputs come up they
have all been met.
"""

import copyreg
import threading
import weakref
from functools import partial
from types import FunctionType
from typing import Any

from micrograd import ops
from micrograd._support import messages
from micrograd._support.walking import inputs_first
from micrograd.ops import Op

_BUILT_IN_NAMES = {op: name for name, op in vars(ops).items() if isinstance(op, Op)}
_thread = threading.local()


class _Listed:
    """The nodes that one pickler has been given, so that many roots still cost linear time.

    Only that pickler's memo keeps this object alive.
    """

    def __init__(self) -> None:
        self.ids: set[int] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        self.ids.clear()  # each pickler calls this once, so a new pickle has begun
        return tuple, ()


class _Ancestors:
    """Pickles as the nodes below `node` that are not listed yet, inputs first."""

    def __init__(self, node: Any, listed: _Listed) -> None:
        self.node, self.listed = node, listed

    def __reduce__(self) -> tuple[Any, ...]:
        if id(self.node) in self.listed.ids:
            return tuple, ()
        *ancestors, _ = inputs_first(self.node, seen=self.listed.ids)
        return len, (ancestors,)  # they only need to be met, so on loading we drop the list


def get_state(node: Any) -> tuple[Any, ...]:
    state: Any = object.__getstate__(node)
    attributes, slots = state
    slots = {name: x for name, x in slots.items() if name not in ("_note", "_compared")}
    if not node._prev:
        return attributes, slots
    if attributes and isinstance(attributes.get("_backward"), FunctionType):
        refusal = partial(_refuse, messages.hand_written(node, "A copy"))
        attributes = attributes | {"_backward": refusal}
    listed = _thread.listed() if hasattr(_thread, "listed") else None
    if listed is None:
        listed = _Listed()
        _thread.listed = weakref.ref(listed)
    return (listed, _Ancestors(node, listed), attributes, slots)


def _refuse(message: str) -> None:
    """A copy's `_backward`, in place of a closure that would send gradients to the original."""
    raise TypeError(message)


def set_state(node: Any, state: tuple[Any, ...]) -> None:
    *_, attributes, slots = state
    for name, value in (slots | (attributes or {})).items():
        setattr(node, name, value)


def _reduce_op(op: Op) -> Any:
    if op in _BUILT_IN_NAMES:
        return _BUILT_IN_NAMES[op]  # by name: pickle cannot store a lambda
    return Op, (op.name, op.forward, op.derivatives)


def install() -> None:
    """Teach pickle about Ops. A Value names its own two methods."""
    copyreg.pickle(Op, _reduce_op)
