"""Arrows, rectangles and text as SVG elements. graph.css gives each `style` its looks."""

import math
from html import escape

from micrograd.viz.player.geometry import ROW, Point, Rectangle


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


def _points(points: list[Point]) -> str:
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in points)


def _class(style: str) -> str:
    return style and f' class="{style}"'
