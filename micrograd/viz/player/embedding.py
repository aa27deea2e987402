"""The player as HTML: a picture that works anywhere, and a script that brings it to life.

A page of your own can load `script()` as a file, and call `new MicrogradPlayer(element, data)`
with the JSON of `data(...)`.
"""

import json
import re
from html import escape
from typing import Any
from zlib import crc32

from micrograd.viz.player.geometry import Geometry
from micrograd.viz.player.svg import asset, gathered, overlay, picture
from micrograd.viz.steps.timeline import Frame, Timeline

SCRIPTS = (
    "camera.js",
    "graph.js",
    "board.js",
    "panel.js",
    "quiz.js",
    "surroundings.js",
    "player.js",
    "start.js",
)


def script() -> str:
    """The parts, in a scope of their own. It defines `MicrogradPlayer`."""
    markup = json.dumps(f"<style>{asset('player.css')}</style>{asset('player.html')}")
    parts = [f'"use strict";\nconst MARKUP = {markup};', *map(asset, SCRIPTS)]
    return "\n".join(["(() => {", *parts, "})();"])


def data(timeline: Timeline, geometry: Geometry) -> dict[str, Any]:
    """All that the script needs. Two players with one `structure` differ only in their numbers."""
    course = [(frame.phase, frame.box) for frame in timeline.frames]
    structure = timeline.diagram.edges, timeline.slots, course, geometry.heading
    return {
        "svg": picture(timeline, geometry, len(timeline.frames) - 1, captioned=False),
        "structure": crc32(repr(structure).encode()),
        "title": timeline.title,
        "start": timeline.turning_point if timeline.title else 0,
        "skipTo": timeline.skip_to,
        "frames": [_frame_data(timeline, geometry, frame) for frame in timeline.frames],
        "explanations": timeline.explanations(),
    }


def fragment(timeline: Timeline, geometry: Geometry) -> str:
    """For a notebook cell. Where scripts do not run, the finished graph stays in view."""
    content = data(timeline, geometry)
    still = content.pop("svg")  # the script reads it back from the <img>
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    text = re.sub("(?i)<(?=!|/?script)", r"\\u003c", text)  # so that no label can end the element
    scripts = (
        f'<script class="micrograd-data" type="application/json">{text}</script>'
        f"<script>{script()}</script>"
    )
    return f'<div class="micrograd-player">{still.html(scripts)}</div>'


def page(timeline: Timeline, geometry: Geometry) -> str:
    """One file that needs no network."""
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(timeline.subject)}</title><style>"
        ":root { color-scheme: light dark; --micrograd-font: max(15px, min(1.15vw, 2.2vh)) }"
        "body { margin: 0; height: 100dvh }"
        f'</style></head><body class="micrograd-page">{fragment(timeline, geometry)}'
        "</body></html>\n"
    )


def _frame_data(timeline: Timeline, geometry: Geometry, frame: Frame) -> dict[str, object]:
    """The fields that the script reads. It fills in the empty ones."""
    curves = [] if frame.box is None else geometry.curves[frame.box]
    fields = {
        **vars(frame),
        "callouts": None,
        "pieces": None,
        "inputs": sorted({a for a, _ in curves}) if frame.phase != "update" else [],
        "overlay": overlay(geometry, frame).replace('"', "'"),  # JSON would escape each quote
        "gathered": gathered(timeline, frame).replace('"', "'"),
    }
    return {key: x for key, x in fields.items() if x not in (None, "", [])}
