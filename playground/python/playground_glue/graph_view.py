"""The Graph view: a player for what the code gives to `backprop` or `forward_mode`."""

import io
import math
from contextlib import redirect_stdout
from typing import Any

from micrograd.graph.readers.reading import Graph, label_of, only_node
from micrograd.graph.readers.rules import gradient_of
from micrograd.viz import Steps, first_non_finite
from micrograd.viz.drawing import Drawing
from micrograd.viz.player import svg
from micrograd.viz.playing import Playable
from playground_glue import running
from playground_glue.origins import Origins
from playground_glue.showing import Screen, picture

_shown: Playable[Any] | Drawing | None = None  # by the last run


def run(
    code: str,
    moved: dict[str, float] | None = None,
    mistake: str | None = None,
    lr: float | None = None,
    seconds: float | None = None,
    narrow: bool = False,
) -> dict[str, object]:
    """If only the sliders make the code fail, they come with the error, to be moved back."""
    try:
        return _run(code, moved or {}, seconds, narrow, mistake=mistake, lr=lr)
    except (Exception, running.Advice) as error:
        if not moved:
            raise
        with redirect_stdout(io.StringIO()):
            as_written = _run(code, {}, seconds, narrow)
        return as_written | {"picture": None, "error": running.describe(error)}


def _run(
    code: str, moved: dict[str, float], seconds: float | None, narrow: bool, **choices: object
) -> dict[str, object]:
    global _shown
    namespace, origins = running.new_namespace(), Origins(moved)
    screen = Screen(namespace, narrow, **choices)
    with screen.catching(), origins.recording(), running.time_limit(seconds):
        running.execute(code, namespace)
    _shown = screen.graph
    graph = _shown._timeline.selection.graph if isinstance(_shown, Playable) else None
    nodes = list(zip(graph.nodes, graph.inputs)) if graph else []
    leaves = [node for node, inputs in nodes if not inputs]
    sliders = _sliders(leaves, origins)
    unlabelled = {id(node) for node in leaves if not label_of(node)}
    backward = isinstance(screen.graph, Steps)
    return {
        "picture": picture(screen.graph, origins, steady=bool(sliders)),
        "leaves": sliders,
        "backward": backward,
        "unlabelled": [name for name, x in namespace.items() if id(x) in unlabelled],
        "gradsAreZero": backward and not any(gradient_of(node) for node, _ in nodes),
        "nonFinite": _non_finite(screen, origins, namespace),
        "error": None,
    }


def slide(at: int) -> str:
    """The last run's picture. For a player, it is the frame `at` with its arithmetic."""
    if isinstance(_shown, Playable):
        return svg.picture(_shown._timeline, _shown._geometry, at, captioned=True)
    return "" if _shown is None else _shown.pipe("svg", encoding="utf-8")


def _non_finite(screen: Screen, origins: Origins, names: dict[str, Any]) -> str:
    """The line of the first nan. An inf that does no harm, as in a mask, is not mentioned."""
    if screen.root is None:
        return ""
    root = only_node(screen.root, "the playground", needs_gradient=False)
    graph = Graph(root)
    nan = next((node for node, x in zip(graph.nodes, graph.data) if math.isnan(x)), None)
    grads = screen.graph.grad(graph.nodes) if isinstance(screen.graph, Steps) else []
    if nan is None and math.isfinite(graph.data[-1]) and not any(map(math.isnan, grads)):
        return ""
    first = first_non_finite(root, names=names)
    if first is None:
        return ""

    def line(node: object) -> str:
        return f"line {origin.line}" if (origin := origins.of(node)) else "a line of micrograd's"

    if nan is None or nan is first.node:
        return f"The first number that is not finite comes from {line(first.node)}. {first}"
    return f"The first nan comes from {line(nan)}, after an inf from {line(first.node)}. {first}"


def _sliders(leaves: list[Any], origins: Origins) -> list[dict[str, object]]:
    """One for each labelled leaf, in the order of the code."""
    labelled = {origin: node for node in leaves if label_of(node) and (origin := origins.of(node))}
    return [
        {"key": origin.key, "label": label_of(node), "value": float(node.data)}
        for origin, node in sorted(labelled.items())
        if math.isfinite(node.data)
    ]
