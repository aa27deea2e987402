"""One time step of a recurrent network: from an input and the old state to the new state."""

import math
from typing import Any

from micrograd._support.arguments import check_choice, check_size
from micrograd.engine import as_value
from micrograd.nn import init
from micrograd.nn.module import Module
from micrograd.nn.nested import Matrix, Row, added, affine, read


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
