"""A place for what we keep about a user's object, such as its traces, that dies with the object.

An attribute would show up in a loop over `vars(model)`, and a table of weak references would never
let go, because a trace refers to its model. So the shelf is attached to the object's `__dict__`.
"""

from collections.abc import Hashable
from contextlib import suppress
from typing import Any

from micrograd._shared.python_state.reach import Opaque


class _Shelf(dict[Hashable, Any], Opaque):
    owner: Any


class _DictWithShelf(dict[str, Any]):
    shelf: _Shelf

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (), None, None, iter(self.items())  # a copy leaves the shelf behind


def shelf_of(owner: Any) -> dict[Hashable, Any]:
    """An object that cannot hold a shelf gets an empty one each time."""
    space = getattr(owner, "__dict__", None)
    if isinstance(space, _DictWithShelf) and space.shelf.owner is owner:
        return space.shelf
    if type(space) not in (dict, _DictWithShelf):
        return {}
    space = _DictWithShelf(vars(owner))
    space.shelf = _Shelf()
    space.shelf.owner = owner
    with suppress(AttributeError):  # as for a SimpleNamespace, whose __dict__ is fixed
        object.__setattr__(owner, "__dict__", space)
    return space.shelf
