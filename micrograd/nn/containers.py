"""Layers that join other layers."""

from collections.abc import Callable, Iterator
from typing import Any, overload

from micrograd.engine import as_value
from micrograd.nn.module import Module
from micrograd.nn.nested import Row, added, each, elementwise, measure, show, values_in
from micrograd.nn.parts import Parts, members, saved_parts

Stage = Callable[[Any], Any]


class Sequential(Module):
    """Layers or plain functions, each feeding the next. A slice shares their parameters."""

    def __init__(self, *layers: Stage) -> None:
        self.layers = [_checked(layer) for layer in layers]

    def __call__(self, x: Any) -> Any:
        for layer in self.layers:
            x = layer(x)
        return x

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> "Sequential": ...
    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return self.layers[index]
        part = Sequential(*self.layers[index])
        if hasattr(self, "feature_names_in_") and part.layers[:1] == self.layers[:1]:
            vars(part).update(feature_names_in_=self.feature_names_in_)  # same input columns
        return part

    def __setitem__(self, index: int, layer: Stage) -> None:
        self.layers[index] = _checked(layer)

    def __iter__(self) -> Iterator[Stage]:
        return iter(self.layers)

    def __len__(self) -> int:
        return len(self.layers)

    def __repr__(self) -> str:
        return f"Sequential({', '.join(map(repr, self.layers))})"


@saved_parts.register
def _by_number(stack: Sequential) -> Parts:
    """The layers are saved under their numbers alone: `0.weight`."""
    for name, part in members(stack):
        yield from enumerate(part) if name == "layers" else [(name, part)]


class Residual(Module):
    """y = x + block(x): the gradient always has a direct way back."""

    def __init__(self, block: Stage) -> None:
        self.block = _checked(block)

    @elementwise
    def __call__(self, x: Any) -> Any:
        x = each(as_value, x)
        change = each(as_value, self.block(x))
        before, after = measure(x), measure(change)
        if {before, after} == {(), (1,)}:  # a bare Value is a list of one
            return added(values_in(x), values_in(change))
        if before != after:
            raise ValueError(
                f"{self} expected its block to keep the shape {show(before)}, got {show(after)}."
            )
        return added(x, change) if before else x + change

    def __repr__(self) -> str:
        return f"Residual({self.block})"


class Flatten(Module):
    """One list of all the numbers in an example, row by row."""

    def __call__(self, x: Any) -> Row:
        return values_in(each(as_value, x))

    def __repr__(self) -> str:
        return "Flatten()"


def _checked(layer: Stage) -> Stage:
    if isinstance(layer, type):
        raise TypeError(f"Expected a layer, got the class itself. Write {layer.__name__}(...).")
    if not callable(layer):
        raise TypeError(
            f"Expected a layer or a function, got a {type(layer).__name__}. "
            "Unpack a list of layers: Sequential(*layers)."
        )
    return layer
