"""A place for what we keep about a user's object, such as its traces, that dies with the object.

An attribute would show up in a loop over `vars(model)`, and a table of weak references would never
let go, because a trace refers to its model. So the shelf is attached to the object's `__dict__`.
"""

from contextlib import suppress
from typing import Any


class Opaque:
    """Marks our own caches, which change without changing any answer."""


class _Shelf(dict[Any, Any], Opaque):
    owner = 0  # its id, since two objects can share a __dict__


class _DictWithShelf(dict[str, Any]):
    shelf: _Shelf

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (), None, None, iter(self.items())  # a copy leaves the shelf behind


def shelf_of(owner: Any) -> dict[Any, Any]:
    """An object that cannot hold a shelf gets an empty one each time."""
    space = getattr(owner, "__dict__", None)
    if type(space) is _DictWithShelf and space.shelf.owner == id(owner):
        return space.shelf
    shelf = _Shelf()
    if type(space) in (dict, _DictWithShelf):
        space = _DictWithShelf(vars(owner))
        space.shelf, shelf.owner = shelf, id(owner)
        with suppress(AttributeError):  # as for a SimpleNamespace, whose __dict__ is fixed
            object.__setattr__(owner, "__dict__", space)
    return shelf
