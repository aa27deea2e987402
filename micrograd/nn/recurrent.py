"""Recurrent networks: a cell takes one time step, and a layer runs that cell along a sequence."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from micrograd._support.arguments import check_choice, check_size
from micrograd.engine import as_value
from micrograd.nn import init
from micrograd.nn.module import Module
from micrograd.nn.nested import Matrix, Row, added, affine, read
from micrograd.nn.parts import Parts, members, saved_parts


class Cell(Module):
    """Two weight matrices, input-to-hidden and hidden-to-hidden, with the gates' rows stacked."""

    gates: int

    def __init__(self, input_size: int, hidden_size: int, bias: bool = True) -> None:
        check_size("input_size", input_size)
        check_size("hidden_size", hidden_size)
        self.input_size, self.hidden_size = input_size, hidden_size
        rows, bound = self.gates * hidden_size, 1 / math.sqrt(hidden_size)
        self.weight_ih = init.within([rows, input_size], bound)
        self.weight_hh = init.within([rows, hidden_size], bound)
        self.bias_ih = init.within([rows], bound) if bias else None
        self.bias_hh = init.within([rows], bound) if bias else None

    def state(self, given: Any) -> Row:
        if given is None:
            return [as_value(0.0)] * self.hidden_size
        row: Row = read(self, given, self.hidden_size, name="a state")
        return row

    def from_input(self, x: Any) -> Matrix:
        """[gate][unit] of weight_ih·x + bias_ih"""
        return self._by_gate(affine(self.weight_ih, read(self, x, self.input_size), self.bias_ih))

    def from_hidden(self, h: Row) -> Matrix:
        """[gate][unit] of weight_hh·h + bias_hh"""
        return self._by_gate(affine(self.weight_hh, h, self.bias_hh))

    def _by_gate(self, sums: Row) -> Matrix:
        return [sums[i : i + self.hidden_size] for i in range(0, len(sums), self.hidden_size)]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.input_size}, {self.hidden_size})"


class RNNCell(Cell):
    """h′ = tanh(W·x + U·h + b): every step rewrites the whole memory."""

    gates = 1

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, nonlinearity: str = "tanh"
    ) -> None:
        check_choice("nonlinearity", nonlinearity, ("tanh", "relu"))
        super().__init__(input_size, hidden_size, bias)
        self.nonlinearity = nonlinearity

    def __call__(self, x: Any, hx: Any = None) -> Row:
        (sums,) = added(self.from_input(x), self.from_hidden(self.state(hx)))
        return [s.tanh() if self.nonlinearity == "tanh" else s.relu() for s in sums]


class LSTMCell(Cell):
    """c′ = forget·c + input·candidate, and h′ = output·tanh(c′). The state is the pair (h, c).

    While the forget gate stays near 1, c carries a memory forwards and a gradient back.
    """

    gates = 4

    def __call__(self, x: Any, hx: Any = None) -> tuple[Row, Row]:
        h, c = map(self.state, pair(self, hx))
        sums = added(self.from_input(x), self.from_hidden(h))
        new_h, new_c = [], []
        for i, f, g, o, old in zip(*sums, c):  # input, forget, candidate, output
            new_c.append(f.sigmoid() * old + i.sigmoid() * g.tanh())
            new_h.append(o.sigmoid() * new_c[-1].tanh())
        return new_h, new_c


class GRUCell(Cell):
    """h′ = (1 − update)·candidate + update·h, where a reset gate hides h from the candidate."""

    gates = 3

    def __call__(self, x: Any, hx: Any = None) -> Row:
        h = self.state(hx)
        new_h = []
        for xr, xz, xn, hr, hz, hn, old in zip(*self.from_input(x), *self.from_hidden(h), h):
            reset, update = (xr + hr).sigmoid(), (xz + hz).sigmoid()
            candidate = (xn + reset * hn).tanh()
            new_h.append(candidate + update * (old - candidate))
        return new_h


def pair(layer: Module, hx: Any) -> tuple[Any, Any]:
    """The two halves of an LSTM's state."""
    if hx is None:
        return None, None
    if len(hx) != 2:
        raise ValueError(f"{layer} expected its state to be a pair (h, c), got {len(hx)} part(s).")
    return hx[0], hx[1]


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
            outputs.append(list(state[0] if isinstance(state, tuple) else state))  # an LSTM's h
        return outputs, state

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
