"""What a class calls its number, its gradient and its backward pass, and how it holds them.

`finding_names.find_names` fills these in by experiment. Looking them up runs no one's code.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary


@dataclass(frozen=True)
class Names:
    number: str = "data"
    gradient: str = "grad"
    backward: str | None = "backward"  # None if the class has no whole pass yet
    takes_seed: bool = False  # the pass is called as y.backward(1.0)
    takes_root: bool = False  # it is static, and is called as y.backward(y)
    function: Callable[[Any], object] | None = None  # it is outside the class: backward(y)
    shape: tuple[int, ...] | None = None  # of the NumPy array that holds one number, if any
    needs_array: bool = False  # cls(2.0) will not do
    needs_flag: bool = False  # a leaf takes a gradient only with requires_grad=True

    def held(self, x: float) -> Any:
        """A number as the class would hold it, to be put in a node's number or gradient."""
        return x if self.shape is None else sys.modules["numpy"].full(self.shape, float(x))

    def leaf(self, cls: type, x: float) -> Any:
        options = {"requires_grad": True} if self.needs_flag else {}
        return cls(self.held(x) if self.needs_array else x, **options)

    def run_pass(self, root: Any) -> None:
        run = self.function or getattr(root, self.backward or "backward")
        if self.takes_root or self.function:
            run(root)
        elif self.takes_seed:
            run(self.held(1.0))
        else:
            run()


USUAL = Names()
found: WeakKeyDictionary[type, Names] = WeakKeyDictionary()


def names_for(cls: type) -> Names:
    """The names found for this class or a base of it, or else the usual ones."""
    for base in cls.__mro__ if found else ():
        if base in found:
            return found[base]
    return USUAL


def names_of(node: object) -> Names:
    return names_for(type(node))


def single(held: Any) -> Any:
    """The number in an array of one element. Anything else is returned as it is."""
    return held.item() if getattr(held, "size", None) == 1 and hasattr(held, "item") else held
