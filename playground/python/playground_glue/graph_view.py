"""The Graph view: a player for what the code gives to `backprop` or `forward_mode`."""

import io
import math
from contextlib import redirect_stdout
from typing import Any

from micrograd.graph.readers.reading import label_of
from micrograd.graph.readers.rules import gradient_of
from micrograd.viz import Steps
from micrograd.viz.playing import Playable
from playground_glue import running
from playground_glue.origins import Origins
from playground_glue.showing import Screen, picture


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
    namespace, origins = running.new_namespace(), Origins(moved)
    screen = Screen(namespace, narrow, **choices)
    with screen.catching(), origins.recording(), running.time_limit(seconds):
        running.execute(code, namespace)
    leaves = _leaves(screen.graph) if isinstance(screen.graph, Playable) else []
    sliders = _sliders(leaves, origins)
    unlabelled = {id(node) for node in leaves if not label_of(node)}
    backward = isinstance(screen.graph, Steps)
    return {
        "picture": picture(screen.graph, origins, steady=bool(sliders)),
        "leaves": sliders,
        "backward": backward,
        "unlabelled": [name for name, x in namespace.items() if id(x) in unlabelled],
        "gradsAreZero": backward and not any(gradient_of(node) for node in _nodes(screen.graph)),
        "error": None,
    }


def _nodes(steps: Any) -> list[Any]:
    return list(steps._timeline.selection.graph.nodes)


def _leaves(steps: Playable[Any]) -> list[Any]:
    graph = steps._timeline.selection.graph
    return [node for node, inputs in zip(graph.nodes, graph.inputs) if not inputs]


def _sliders(leaves: list[Any], origins: Origins) -> list[dict[str, object]]:
    """One for each labelled leaf, in the order of the code."""
    labelled = {origin: node for node in leaves if label_of(node) and (origin := origins.of(node))}
    return [
        {"key": origin.key, "label": label_of(node), "value": float(node.data)}
        for origin, node in sorted(labelled.items())
        if math.isfinite(node.data)
    ]
