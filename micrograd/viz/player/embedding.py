"""The player as HTML: a picture that works anywhere, and a script that brings it to life."""

import base64
import json
import math
import re
from html import escape

from micrograd.viz.player.geometry import Geometry
from micrograd.viz.player.svg import asset, overlay, picture
from micrograd.viz.steps.timeline import Frame, Timeline


def fragment(timeline: Timeline, geometry: Geometry) -> str:
    """For a notebook cell. Where scripts do not run, the finished graph stays in view."""
    graph = picture(timeline, geometry, len(timeline.frames) - 1, captioned=False)
    content = {
        "title": timeline.title,
        "frames": [_as_data(frame, geometry) for frame in timeline.frames],
        "turningPoint": timeline.turning_point,
        "explanations": timeline.explanations(),
        "markup": f"<style>{asset('player.css')}</style>{asset('player.html')}",
    }
    data = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    data = re.sub("(?i)<(?=!|/?script)", r"\\u003c", data)  # so that no label can end the element
    return (
        '<div class="micrograd-player" data-lm-suppress-shortcuts="true">'
        f'<img alt="The computation graph of {escape(timeline.names[timeline.root])}, '
        'with gradients" '
        'style="max-width:100%" '
        f'src="data:image/svg+xml;base64,{base64.b64encode(graph.encode()).decode()}">'
        f'<script type="application/json">{data}</script>'
        f"<script>{asset('player.js')}</script></div>"
    )


def page(timeline: Timeline, geometry: Geometry) -> str:
    """One file that needs no network."""
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Backpropagation from {escape(timeline.names[timeline.root])}</title>"
        "<style>:root { color-scheme: light dark; --micrograd-font: max(15px, 1.15vw) }</style>"
        f'</head><body class="micrograd-page">{fragment(timeline, geometry)}'
        "</body></html>\n"
    )


def _as_data(frame: Frame, geometry: Geometry) -> dict[str, object]:
    """The fields that the script reads. It fills in the empty ones."""
    fields = {
        **vars(frame),
        "overlay": overlay(geometry, frame).replace('"', "'"),  # JSON would escape each quote
        "questions": [(text, x) for text, x in frame.questions if math.isfinite(x)],
    }
    return {key: x for key, x in fields.items() if x and key not in ("box", "callouts")}
