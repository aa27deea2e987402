"""Which line made each node, for the editor's highlight and for the sliders."""

import sys
from collections import Counter
from contextlib import AbstractContextManager
from types import CodeType, FrameType
from typing import NamedTuple

from micrograd import Value
from playground_glue.running import EDITOR, monitoring, watching


class Origin(NamedTuple):
    line: int
    turn: int  # how many objects the line had made before

    @property
    def key(self) -> str:
        """Links store this."""
        return f"{self.line}:{self.turn}"


class Origins:
    """Watches constructors return, so it serves a learner's class as well as ours.

    The leaves in `moved` get their slider's number before anything is computed from them.
    """

    def __init__(self, moved: dict[str, float]) -> None:
        self._moved = moved
        self._made = Counter[int]()
        self._by_id: dict[int, Origin] = {}  # it keeps no node alive; a reused id is overwritten

    def of(self, node: object) -> Origin | None:
        return self._by_id.get(id(node))

    def recording(self) -> AbstractContextManager[None]:
        return watching(4, self._returned, "PY_RETURN")

    def _returned(self, code: CodeType, *_: object) -> object:
        theirs = code.co_name == "__init__" and code.co_filename == EDITOR and code.co_argcount
        if not (theirs or code is Value.__init__.__code__):
            return monitoring.DISABLE
        constructor = sys._getframe(1)
        node = constructor.f_locals[code.co_varnames[0]]
        if line := _line_outside(constructor, f"{type(node).__qualname__}."):
            self._by_id[id(node)] = origin = Origin(line, self._made[line])
            self._made[line] += 1
            if self._moved and origin.key in self._moved:
                node.data = float(self._moved[origin.key])
        return None


def _line_outside(frame: FrameType | None, methods: str) -> int | None:
    """The editor's line that says `a * b`, rather than the one inside `__mul__`."""
    while frame:
        if frame.f_code.co_filename == EDITOR and not frame.f_code.co_qualname.startswith(methods):
            return frame.f_lineno
        frame = frame.f_back
    return None
