"""Freeing a long chain of nodes without recursion.

Python frees a node's inputs while it frees the node. A few thousand levels of that overflow a
browser's stack, which ends the interpreter. So a dying node leaves its inputs in a queue.
"""

from typing import Any

from micrograd import Value

_waiting: list[object] = []
_draining = False


def protect(kind: Any) -> None:
    if not hasattr(kind, "__del__"):
        kind.__del__ = _release_inputs if kind is Value else _release_attributes


def _release_inputs(node: Value) -> None:
    if getattr(node, "_prev", None):  # it has none if __init__ raised
        _waiting.append(node._prev)
        node._prev = ()
        _drain()


def _release_attributes(node: object) -> None:
    """In a learner's class, any attribute may hold the inputs."""
    attributes = getattr(node, "__dict__", {})
    _waiting.append(attributes.copy())
    attributes.clear()
    _drain()


def _drain() -> None:
    global _draining
    if not _draining:
        _draining = True
        try:
            while _waiting:
                _waiting.pop()
        finally:
            _draining = False
