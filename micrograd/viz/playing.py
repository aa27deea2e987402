"""What `backprop` and `forward_mode` both return: steps that print, play and make slides.

The player is a picture that works anywhere, and a script that brings it to life. A page of your own
can load `script()`, and call `new MicrogradPlayer(element, data)` with the JSON of `data(...)`.
"""

import json
import os
import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any, TypeVar, overload
from zlib import crc32

from micrograd.viz.player.geometry import Geometry
from micrograd.viz.player.sheet import Sheet, blanks
from micrograd.viz.player.svg import Picture, asset, gathered, overlay, picture, write
from micrograd.viz.steps.timeline import Frame, Timeline

STEPS_IN_REPR = 20  # print() shows them all
LEGIBLE_STILL = 100  # boxes; a second copy of a larger picture would only swell the notebook
SCRIPTS = ("camera", "graph", "board", "panel", "quiz", "surroundings", "player", "start")

AnyStep = TypeVar("AnyStep")


class Playable(Sequence[AnyStep]):
    """A list of steps. At the end of a notebook cell, it is the player."""

    _steps: list[AnyStep]

    @cached_property
    @abstractmethod
    def _timeline(self) -> Timeline:
        """The frames of the player, which are worked out when first needed."""

    @abstractmethod
    def _table(self, limit: int | None) -> str:
        """The first `limit` steps as text."""

    @overload
    def __getitem__(self, index: int) -> AnyStep: ...
    @overload
    def __getitem__(self, index: slice) -> list[AnyStep]: ...
    def __getitem__(self, index: int | slice) -> AnyStep | list[AnyStep]:
        return self._steps[index]

    def __len__(self) -> int:
        return len(self._steps)

    def __str__(self) -> str:
        return self._table(None)

    def __repr__(self) -> str:
        return self._table(STEPS_IN_REPR)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the player as one HTML file that works offline."""
        return write(path, self._page().encode(), ".html", ".htm")

    def svg(self, step: int | None = None, *, dark: bool = False) -> Picture:
        """`self[step]` with its arithmetic, for a slide; by default, the finished graph."""
        if step is None:
            return picture(self._timeline, self._geometry, -1, False, dark)
        if not -len(self) <= step < len(self):
            raise IndexError(f"Expected a step from 0 to {len(self) - 1}, got {step}.")
        at = self._timeline.frame_of_step.get(step % len(self))
        if at is None:
            raise ValueError(f"Step {step} lies outside the part chosen with near=.")
        return picture(self._timeline, self._geometry, at, True, dark)

    def slides(self, *, dark: bool = False) -> Iterator[Picture]:
        """Every frame of the player in turn, the forward pass included."""
        for at in range(len(self._timeline.frames)):
            yield picture(self._timeline, self._geometry, at, True, dark)

    def worksheet(self, blank: str | Collection[str] = ("grad",)) -> Picture:
        """The graph for one A4 page, with its derivatives ("grad") or its "data" left blank."""
        return Sheet(self._timeline, blanks(blank)).picture()

    @cached_property
    def _geometry(self) -> Geometry:
        return Geometry(self._timeline)

    def _repr_html_(self) -> str:
        """For a notebook cell. Where scripts do not run, the finished graph stays in view."""
        content = data(self._timeline, self._geometry)
        still = content.pop("svg")  # the script reads it back from the <img>
        text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
        text = re.sub("(?i)<(?=!|/?script)", r"\\u003c", text)  # so no label can end the element
        scripts = (
            f'<script class="micrograd-data" type="application/json">{text}</script>'
            f"<script>{script()}</script>"
        )
        return f'<div class="micrograd-player">{still.html(scripts)}</div>'

    def _page(self) -> str:
        """One file that needs no network."""
        return (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{escape(self._timeline.subject)}</title><style>"
            ":root { color-scheme: light dark; --micrograd-font: max(15px, min(1.15vw, 2.2vh)) }"
            "body { margin: 0; height: 100dvh }"
            f'</style></head><body class="micrograd-page">{self._repr_html_()}</body></html>\n'
        )

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """A plain SVG too, for viewers such as GitHub that show no HTML with scripts."""
        bundle = {"text/html": self._repr_html_()}
        if len(self._timeline.diagram.boxes) <= LEGIBLE_STILL:
            bundle["image/svg+xml"] = str(self.svg())
        return bundle

    def _mime_(self) -> tuple[str, str]:
        """marimo runs scripts only inside an iframe."""
        source = escape(self._page())
        return "text/html", f'<iframe srcdoc="{source}" width="100%" height="720"></iframe>'


def script() -> str:
    """The player's SCRIPTS, in a scope of their own. It defines `MicrogradPlayer`."""
    markup = json.dumps(f"<style>{asset('player.css')}</style>{asset('player.html')}")
    parts = [f'"use strict";\nconst MARKUP = {markup};', *(asset(f"{name}.js") for name in SCRIPTS)]
    return "\n".join(["(() => {", *parts, "})();"])


def data(timeline: Timeline, geometry: Geometry) -> dict[str, Any]:
    """All that the script needs. Two players with one `structure` differ only in their numbers."""
    course = [(frame.phase, frame.box) for frame in timeline.frames]
    structure = timeline.diagram.edges, timeline.slots, course, geometry.heading
    return {
        "svg": picture(timeline, geometry, -1, captioned=False),
        "structure": crc32(repr(structure).encode()),
        "title": timeline.title,
        "start": timeline.turning_point if timeline.title else 0,
        "skipTo": timeline.skip_to,
        "frames": [_frame_data(timeline, geometry, frame) for frame in timeline.frames],
        "explanations": timeline.explanations(),
    }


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
