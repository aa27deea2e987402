"""What `backprop` and `forward_mode` both return: steps that print, play and make slides."""

import os
from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TypeVar, overload

from micrograd.viz.player import embedding
from micrograd.viz.player.geometry import Geometry
from micrograd.viz.player.sheet import Sheet, blanks
from micrograd.viz.player.still import Picture, write
from micrograd.viz.player.svg import picture
from micrograd.viz.steps.timeline import Timeline

STEPS_IN_REPR = 20  # print() shows them all
LEGIBLE_STILL = 100  # boxes; a second copy of a larger picture would only swell the notebook

AnyStep = TypeVar("AnyStep")


class Playable(Sequence[AnyStep]):
    """A list of steps. At the end of a notebook cell, it is the player."""

    _steps: list[AnyStep]

    @abstractmethod
    def _tell(self) -> Timeline:
        """Work out the frames of the player."""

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
        return write(path, embedding.page(self._timeline, self._geometry).encode(), ".html", ".htm")

    def svg(self, step: int | None = None, *, dark: bool = False) -> Picture:
        """`self[step]` with its arithmetic, for a slide; by default, the finished graph."""
        if step is None:
            return picture(
                self._timeline, self._geometry, len(self._timeline.frames) - 1, False, dark
            )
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
    def _timeline(self) -> Timeline:
        return self._tell()

    @cached_property
    def _geometry(self) -> Geometry:
        return Geometry(self._timeline)

    def _repr_html_(self) -> str:
        return embedding.fragment(self._timeline, self._geometry)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """A plain SVG too, for viewers such as GitHub that show no HTML with scripts."""
        bundle = {"text/html": self._repr_html_()}
        if len(self._timeline.diagram.boxes) <= LEGIBLE_STILL:
            bundle["image/svg+xml"] = str(self.svg())
        return bundle

    def _mime_(self) -> tuple[str, str]:
        """marimo runs scripts only inside an iframe."""
        source = escape(embedding.page(self._timeline, self._geometry))
        return "text/html", f'<iframe srcdoc="{source}" width="100%" height="720"></iframe>'
