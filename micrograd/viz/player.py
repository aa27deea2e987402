"""The player as HTML: a picture that works anywhere, and a script that brings it to life."""

import base64
import json
import math
import re
from html import escape

from micrograd.viz.scene import Scene
from micrograd.viz.story import Frame, Story
from micrograd.viz.svg import asset, overlay, picture


def fragment(story: Story, scene: Scene) -> str:
    """For a notebook cell. Where scripts do not run, the finished graph stays in view."""
    graph = picture(story, scene, len(story.frames) - 1, captioned=False)
    content = {
        "title": story.title,
        "frames": [_as_data(frame, scene) for frame in story.frames],
        "turningPoint": story.turning_point,
        "explanations": story.explanations(),
        "markup": f"<style>{asset('player.css')}</style>{asset('player.html')}",
    }
    data = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    data = re.sub("(?i)<(?=!|/?script)", r"\\u003c", data)  # so that no label can end the element
    return (
        '<div class="micrograd-player" data-lm-suppress-shortcuts="true">'
        f'<img alt="The computation graph of {escape(story.names[story.root])}, with gradients" '
        'style="max-width:100%" '
        f'src="data:image/svg+xml;base64,{base64.b64encode(graph.encode()).decode()}">'
        f'<script type="application/json">{data}</script>'
        f"<script>{asset('player.js')}</script></div>"
    )


def page(story: Story, scene: Scene) -> str:
    """One file that needs no network."""
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Backpropagation from {escape(story.names[story.root])}</title>"
        "<style>:root { color-scheme: light dark; --micrograd-font: max(15px, 1.15vw) }</style>"
        f'</head><body class="micrograd-page">{fragment(story, scene)}</body></html>\n'
    )


def _as_data(frame: Frame, scene: Scene) -> dict[str, object]:
    """The fields that the script reads. It fills in the empty ones."""
    fields = {
        **vars(frame),
        "overlay": overlay(scene, frame).replace('"', "'"),  # JSON would escape each quote
        "questions": [(text, x) for text, x in frame.questions if math.isfinite(x)],
    }
    return {key: x for key, x in fields.items() if x and key not in ("box", "callouts")}
