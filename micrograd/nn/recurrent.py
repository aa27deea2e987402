"""Recurrent layers: a cell from cells.py, run along a sequence with the same weights throughout."""

from collections.abc import Callable
from functools import partial
from typing import Any

from micrograd._support.arguments import check_size
from micrograd.nn.cells import Cell, GRUCell, LSTMCell, RNNCell, pair
from micrograd.nn.module import Module
from micrograd.nn.nested import Matrix, Row, read
from micrograd.nn.parts import Parts, members, saved_parts


class Recurrent(Module):
    """`outputs, state = layer(x, hx=None)`, where x is [time, input_size].

    `outputs` is [time, directions · hidden_size]. A state has one row of `hidden_size` for each
    cell: layer by layer, forwards before backwards. It starts at zero unless you pass one.
    """

    make_cell: Callable[[int, int, bool], Cell]

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        *,
        bidirectional: bool = False,
    ) -> None:
        check_size("num_layers", num_layers)
        self.input_size, self.hidden_size, self.num_layers = input_size, hidden_size, num_layers
        self.directions = 2 if bidirectional else 1
        widths = [input_size] + [self.directions * hidden_size] * (num_layers - 1)
        self.cells = [
            self.make_cell(width, hidden_size, bias)
            for width in widths
            for _ in range(self.directions)
        ]

    def __call__(self, x: Any, hx: Any = None) -> tuple[Matrix, Matrix]:
        return self.run(x, self.starts(hx))

    def run(self, x: Any, states: list[Any]) -> tuple[Matrix, list[Any]]:
        x = read(self, x, "time", self.input_size)
        for k in range(0, len(self.cells), self.directions):
            outputs, states[k] = self.unroll(self.cells[k], x, states[k])
            if self.directions == 2:
                backwards, states[k + 1] = self.unroll(self.cells[k + 1], x[::-1], states[k + 1])
                outputs = [[*a, *b] for a, b in zip(outputs, reversed(backwards))]
            x = outputs
        return x, states

    def unroll(self, cell: Cell, x: Matrix, state: Any) -> tuple[Matrix, Any]:
        outputs = []
        for step in x:
            state = cell(step, state)
            outputs.append(self.output(state))
        return outputs, state

    def output(self, state: Any) -> Row:
        return list(state)

    def starts(self, given: Any) -> Any:
        if given is None:
            return [None] * len(self.cells)
        return read(self, given, len(self.cells), self.hidden_size, name="a state")

    def __repr__(self) -> str:
        options = f", num_layers={self.num_layers}" if self.num_layers > 1 else ""
        options += ", bidirectional=True" if self.directions == 2 else ""
        return f"{type(self).__name__}({self.input_size}, {self.hidden_size}{options})"


@saved_parts.register
def _by_place(stack: Recurrent) -> Parts:
    """A cell's arrays are saved with its place in their names: `weight_ih_l1_reverse`."""
    for name, part in members(stack):
        if name != "cells":
            yield name, part
            continue
        for k, cell in enumerate(part):
            layer, backwards = divmod(k, stack.directions)
            for kind, array in members(cell):
                yield f"{kind}_l{layer}{'_reverse' if backwards else ''}", array


class RNN(Recurrent):
    """The plain recurrent layer: `outputs, h = rnn(x)`. See Recurrent for the shapes."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        bias: bool = True,
        *,
        bidirectional: bool = False,
    ) -> None:
        self.make_cell = partial(RNNCell, nonlinearity=nonlinearity)
        super().__init__(input_size, hidden_size, num_layers, bias, bidirectional=bidirectional)


class GRU(Recurrent):
    """Gated recurrent units: `outputs, h = gru(x)`. See Recurrent for the shapes."""

    make_cell = GRUCell


class LSTM(Recurrent):
    """Long short-term memory: `outputs, (h, c) = lstm(x)`. See Recurrent for the shapes."""

    make_cell = LSTMCell

    def __call__(self, x: Any, hx: Any = None) -> tuple[Matrix, tuple[Matrix, Matrix]]:  # type: ignore[override]
        h, c = map(self.starts, pair(self, hx))
        outputs, states = self.run(x, list(zip(h, c)))
        return outputs, ([h for h, _ in states], [c for _, c in states])

    def output(self, state: Any) -> Row:
        return list(state[0])  # h; the cell state c stays inside
