"""The Graph view: a player for what the code gives to `backprop` or `forward_mode`."""

import math
from typing import Any

from micrograd.graph.reading import label_of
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
) -> dict[str, object]:
    namespace, origins = running.new_namespace(), Origins(moved or {})
    screen = Screen(namespace, mistake=mistake, lr=lr)
    with screen.catching(), origins.recording(), running.time_limit(seconds):
        running.execute(code, namespace)
    leaves = _leaves(screen.graph, origins) if isinstance(screen.graph, Playable) else []
    return {
        "picture": picture(screen.graph, origins, steady=bool(leaves)),
        "leaves": leaves,
        "backward": isinstance(screen.graph, Steps),
    }


def _leaves(steps: Playable[Any], origins: Origins) -> list[dict[str, object]]:
    """The labelled leaves, in the order of the code."""
    graph = steps._timeline.selection.graph
    leaves = {
        origin: node
        for node, inputs in zip(graph.nodes, graph.inputs)
        if not inputs and label_of(node) and (origin := origins.of(node))
    }
    return [
        {"key": origin.key, "label": label_of(node), "value": float(node.data)}
        for origin, node in sorted(leaves.items())
        if math.isfinite(node.data)
    ]
