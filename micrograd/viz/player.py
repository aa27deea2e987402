"""The player as HTML: a picture that works anywhere, and a script that brings it to life."""

import base64
import json
import math
from html import escape

from micrograd.viz.scene import Scene
from micrograd.viz.story import Story
from micrograd.viz.svg import asset, overlay, picture


def fragment(story: Story, scene: Scene) -> str:
    """For a notebook cell. Where scripts do not run, the finished graph stays in view."""
    graph = picture(story, scene, len(story.frames) - 1, captioned=False)
    frames = [
        {
            **vars(frame),
            "callouts": None,
            "overlay": overlay(scene, frame),
            "questions": [(text, x) for text, x in frame.questions if math.isfinite(x)],
        }
        for frame in story.frames
    ]
    content = {
        "title": story.title,
        "frames": frames,
        "turningPoint": story.turning_point,
        "explanations": story.explanations(),
        "markup": f"<style>{asset('player.css')}</style>{asset('player.html')}",
    }
    # With no "<" left in it, no label can close the script element.
    data = json.dumps(content, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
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
