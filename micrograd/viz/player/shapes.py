"""What pictures are made of: arrows, rectangles, text, and a board's row of grids.

graph.css gives each `style` its looks.
"""

import math
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

from micrograd.viz.steps.timeline import Frame
from micrograd.viz.text import columns

CHARACTER, ROW, PADDING, MARGIN = 7.9, 20, 8, 28  # in pixels, for a 13 px monospace font
SMALL_CHARACTER, SMALL_ROW = 7.3, 15  # 12 px
GAP = 8  # pixels between two pieces

Point = tuple[float, float]


class Rectangle(NamedTuple):
    x: float
    y: float
    width: float
    height: float


def arrow(curve: list[Point], style: str) -> str:
    """A Bézier curve with an arrowhead at its end."""
    (x, y), size = curve[-1], 8 if style == "edge" else 12
    x0, y0 = next((p for p in reversed(curve) if math.dist(p, (x, y)) > 3), curve[0])
    angle = math.atan2(y0 - y, x0 - x)
    wings = [(x + size * math.cos(angle + t), y + size * math.sin(angle + t)) for t in (-0.4, 0.4)]
    head = " ".join(f"{x:.1f},{y:.1f}" for x, y in [(x, y), *wings])
    neck = (x + 0.7 * size * math.cos(angle), y + 0.7 * size * math.sin(angle))
    return (
        f'<g class="{style}"><path d="M{_points(curve[:1])}C{_points([*curve[1:-1], neck])}"/>'
        f'<polygon points="{head}"/></g>'
    )


def rectangle(place: Rectangle, style: str, radius: int) -> str:
    x, y, width, height = place
    return (
        f'<rect{_class(style)} x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" '
        f'rx="{radius}"/>'
    )


def text(x: float, y: float, words: str, style: str) -> str:
    keep_spaces = ' xml:space="preserve"' if "  " in words else ""
    return f'<text{_class(style)} x="{x:.0f}" y="{y:.0f}"{keep_spaces}>{escape(words)}</text>'


def lines(x: float, y: float, texts: list[str], style: str) -> str:
    return "".join(text(x, y + k * ROW, line, style) for k, line in enumerate(texts))


def card_size(lines: list[str]) -> Point:
    return SMALL_CHARACTER * max(map(columns, lines)) + 10, SMALL_ROW * len(lines) + 5


def card(lines: list[str], left: float, top: float, centred: bool) -> str:
    """Small text on a rectangle, as in a callout."""
    width, height = card_size(lines)
    x = left + (width / 2 if centred else 5)
    texts = [text(x, top + 14 + k * SMALL_ROW, line, "") for k, line in enumerate(lines)]
    return rectangle(Rectangle(left, top, width, height), "", 5) + "".join(texts)


def _points(points: list[Point]) -> str:
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in points)


def _class(style: str) -> str:
    return style and f' class="{style}"'


class Piece(NamedTuple):
    """A grid or a sign."""

    svg: str
    width: float
    height: float
    cells: Rectangle | None = None  # the place of a grid's first cell


@dataclass
class BoardFrame(Frame):
    """A frame with an equation set out as grids, which viz/matrices has painted."""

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
