"""Where each parameter lives in the flat array of weights."""

import numpy as np

from micrograd._shared.array_types import Indices
from micrograd.compiler.tape import Matrix, Tape

LINE = 8  # floats in a cache line
PANEL = 4  # rows of a matrix that are stored interleaved, and computed together


class Placement:
    """Matrices get a block each, in the order the dense kernels read them.

    A parameter that sits in several matrices has a home in the first and copies in the rest.
    Parameters are numbered as in `tape.parameters`; `spare` more may follow that the tape
    does not use.
    """

    def __init__(self, tape: Tape, spare: int = 0) -> None:
        self.count = len(tape.parameters) + spare
        self.number = np.zeros(tape.size, np.int64)  # of the parameter in each register
        self.number[list(tape.parameters)] = np.arange(len(tape.parameters))
        self._blocks: list[Indices] = []
        self._size = 0
        self._offsets: dict[tuple[Matrix, int], int] = {}

    def place(self, matrix: Matrix, panel: int) -> int:
        """The offset of `matrix`, stored as [row // panel][column][row % panel]."""
        offset = self._offsets.setdefault((matrix, panel), self._size)
        if offset == self._size:
            rows = self.number[np.array(matrix)]
            rows = np.pad(rows, ((0, -len(rows) % panel), (0, 0)), constant_values=self.count)
            self._append(rows.reshape(-1, panel, rows.shape[1]).transpose(0, 2, 1).ravel())
        return offset

    def finish(self) -> tuple[Indices, Indices]:
        """The parameter at each offset (`count` for padding), and each parameter's home."""
        placed = np.zeros(self.count + 1, bool)
        for block in self._blocks:
            placed[block] = True
        self._append(np.flatnonzero(~placed[:-1]))
        self._append(np.full(PANEL * PANEL, self.count))  # DENSE_BACK reads whole blocks
        sources = np.concatenate(self._blocks)
        return sources, np.unique(sources, return_index=True)[1][:-1]

    def _append(self, numbers: Indices) -> None:
        block = np.append(numbers, [self.count] * (-len(numbers) % LINE)).astype(np.int64)
        self._blocks.append(block)
        self._size += len(block)
