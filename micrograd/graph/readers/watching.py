"""Running a learner's code on their nodes, seeing what it touches, and undoing what it set."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from types import FunctionType, MethodType
from typing import Any

from micrograd.engine import Value
from micrograd.graph.readers.structure import PLAIN, Node, fields, is_node

Listener = Callable[[Node, str, Any], None]  # a node, the name of an attribute, and its content
MUTABLE = (list, set, dict)
ABSENT = object()
_watch: ContextVar[object] = ContextVar("watch", default=None)  # other threads are left alone


@contextmanager
def undone(
    nodes: Sequence[Node], on_get: Listener | None = None, on_set: Listener | None = None
) -> Iterator[None]:
    """Afterwards, restore every attribute that was set or deleted on a node of these classes."""
    originals: dict[tuple[int, str], tuple[Node, Any]] = {}

    def hooks(cls: Any) -> dict[str, Any]:
        get, put, delete = cls.__getattribute__, cls.__setattr__, cls.__delattr__

        def getter(node: Node, name: str) -> Any:
            content = get(node, name)
            if on_get and _watch.get() is originals:
                on_get(node, name, content)
            return content

        def remember(node: Node, name: str) -> None:
            if _watch.get() is not originals:
                return
            try:
                old = get(node, name)
            except AttributeError:
                old = ABSENT
            if isinstance(old, MethodType) and name not in fields(node):  # inherited, not set
                old = ABSENT
            originals.setdefault((id(node), name), (node, old))

        def setter(node: Node, name: str, content: Any) -> None:
            remember(node, name)
            if on_set and _watch.get() is originals:
                on_set(node, name, content)
            put(node, name, content)

        def deleter(node: Node, name: str) -> None:
            remember(node, name)
            delete(node, name)

        reading = {"__getattribute__": getter} if on_get else {}
        return {"__setattr__": setter, "__delattr__": deleter, **reading}

    def put_all_back() -> None:
        known = set(map(id, nodes))
        for (key, name), (node, old) in originals.items():
            if key in known or old is not ABSENT:  # new nodes stay whole: a tape may hold them
                _put_back(node, name, old)

    with ExitStack() as stack:
        stack.callback(_watch.reset, _watch.set(originals))
        stack.callback(put_all_back)  # before the reset, so an outer `undone` does not record it
        for cls, methods in [(cls, hooks(cls)) for cls in set(map(type, nodes))]:
            for name, method in methods.items():
                stack.enter_context(replaced(cls, name, method))
        yield


@contextmanager
def containers_kept(nodes: Iterable[Node], classes: list[type] | None = None) -> Iterator[None]:
    """Afterwards, refill each list, set or dict that a pass might change.

    Those are the nodes' own, and those of their classes or of the given ones, such as a tape.
    """
    theirs = [node for node in nodes if type(node) is not Value]
    things = [x for node in theirs for x in fields(node).values()]
    for x in things.copy():  # an operation object holds the inputs on its node's behalf
        if hasattr(x, "__dict__") and not (is_node(x) or isinstance(x, (FunctionType, *PLAIN))):
            things += [vars(x), *vars(x).values()]
    for cls in set(map(type, theirs)) if classes is None else classes:
        for member in (x for base in cls.__mro__[:-1] for x in vars(base).values()):
            things.append(member)
            if isinstance(member, FunctionType):
                things += member.__defaults__ or ()
                things += map(member.__globals__.get, member.__code__.co_names)
    distinct = {id(x): x for x in things if isinstance(x, MUTABLE)}
    saved = [(x, x.copy()) for x in distinct.values()]
    try:
        yield
    finally:
        for container, old in saved:
            if len(container) != len(old) or _contents(container) != _contents(old):
                refill(container, old)


def _contents(container: Any) -> set[int]:
    return set(map(id, container.values() if isinstance(container, dict) else container))


def refill(container: Any, contents: Any) -> None:
    container.clear()
    (container.extend if isinstance(container, list) else container.update)(contents)


@contextmanager
def replaced(cls: type, name: str, method: Any) -> Iterator[None]:
    old = vars(cls).get(name, ABSENT)
    setattr(cls, name, method)
    try:
        yield
    finally:
        _put_back(cls, name, old)


def _put_back(owner: Any, name: str, old: Any) -> None:
    if old is not ABSENT:
        setattr(owner, name, old)
    elif hasattr(owner, name):
        delattr(owner, name)
