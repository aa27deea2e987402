"""A frame with a board: an equation set out as grids, which viz/matrices has painted."""

from dataclasses import dataclass, field
from typing import NamedTuple

from micrograd.viz.player.geometry import Rectangle
from micrograd.viz.steps.timeline import Frame

GAP = 8  # pixels between two pieces


class Piece(NamedTuple):
    """A grid or a sign."""

    svg: str
    width: float
    height: float
    cells: Rectangle | None = None  # the place of a grid's first cell


@dataclass
class BoardFrame(Frame):
    pieces: list[Piece] = field(default_factory=list)
    board: dict[str, object] | None = None  # for board.js
    jacobian: dict[str, object] | None = None  # another board, which a button swaps in
    asked: int = 0  # the cell that the quiz asks for


def flowed(parts: list[Piece], room: float) -> Piece:
    """Side by side, on as many lines as it takes."""
    lines: list[list[Piece]] = [[]]
    for part in parts:
        if lines[-1] and sum(piece.width + GAP for piece in lines[-1]) + part.width > room:
            lines.append([])
        lines[-1].append(part)
    placed, y, widest = [], 0.0, 0.0
    for line in lines:
        x, height = 0.0, max((piece.height for piece in line), default=0)
        for piece in line:
            at = f"{x:.0f} {y + (height - piece.height) / 2:.0f}"
            placed.append(f'<g transform="translate({at})">{piece.svg}</g>')
            x += piece.width + GAP
        y, widest = y + height + GAP, max(widest, x)
    return Piece(f'<g class="grids">{"".join(placed)}</g>', widest, y)
