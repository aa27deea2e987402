"""Catching what the reader's code would show in a notebook, and turning it into plain data."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import wraps
from types import ModuleType
from typing import Any

from micrograd import viz
from micrograd.graph.engine_check import Report
from micrograd.viz import playing
from micrograd.viz.drawing import Drawing
from micrograd.viz.player.geometry import Geometry
from micrograd.viz.playing import Playable
from playground_glue.origins import Origins


class Screen:
    """Holds the last graph and the last report. `choices` are the page's options for backprop.

    On a `narrow` screen a player's graph runs down the page, unless the code says otherwise.
    """

    def __init__(self, namespace: dict[str, Any], narrow: bool = False, **choices: object) -> None:
        self.graph: Playable[Any] | Drawing | None = None
        self.root: Any = None  # of that graph
        self.report: Report | None = None
        self._namespace, self._narrow = namespace, narrow
        self._choices = {name: x for name, x in choices.items() if x is not None}

    def display(self, *things: object) -> None:
        for thing in things:
            if isinstance(thing, Report):
                self.report = thing
            elif not isinstance(thing, Playable | Drawing):  # these are shown already
                print(thing)

    @contextmanager
    def catching(self) -> Iterator[None]:
        for name in ("IPython", "IPython.display"):  # so that a notebook's cells run as they are
            sys.modules[name] = ModuleType(name)
            vars(sys.modules[name])["display"] = self.display
        real = {name: getattr(viz, name) for name in ("backprop", "forward_mode", "draw_dot")}
        vars(viz).update({name: self._caught(function) for name, function in real.items()})
        try:
            yield
        finally:
            vars(viz).update(real)
            del sys.modules["IPython"], sys.modules["IPython.display"]

    def _caught(self, function: Callable[..., Any]) -> Callable[..., Any]:
        choices = self._choices if function is viz.backprop else {}
        still = function is viz.draw_dot

        @wraps(function)
        def call(*arguments: Any, **options: Any) -> Any:
            if still:  # the code may go on to change its drawing, so that is the one to show
                options.setdefault("names", self._namespace)
            self.graph = result = function(*arguments, **options)
            self.root = arguments[0] if arguments else options.get("root", options.get("y"))
            defaults: dict[str, object] = {"names": self._namespace}
            if self._narrow and not still and options.get("fold") != "matrices":
                defaults["rankdir"] = "TB"
            if choices or defaults.keys() - options:  # they change the picture, and not the result
                arguments = arguments[:1] if "mistake" in choices else arguments
                with redirect_stdout(io.StringIO()):
                    self.graph = function(*arguments, **defaults | options | choices)
            return result

        return call


def picture(
    graph: Playable[Any] | Drawing | None, origins: Origins | None = None, steady: bool = False
) -> dict[str, object] | None:
    if graph is None:
        return None
    if isinstance(graph, Drawing):
        return {"drawing": graph.pipe("svg", encoding="utf-8")}
    timeline = graph._timeline
    nodes = timeline.selection.graph.nodes
    found = [origins and f.node is not None and origins.of(nodes[f.node]) for f in timeline.frames]
    return {
        "player": playing.data(timeline, Geometry(timeline, steady)),
        "lines": [origin.line if origin else None for origin in found],
    }
